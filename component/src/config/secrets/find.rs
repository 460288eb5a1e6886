//! Finds the secrets in an entry's text. Hiding too much costs nothing, since a mask that is sent back keeps its
//! value.

use std::ops::Range;

use crate::config::entry::keys::{self, Shape};

const SECRET_PARTS: [&str; 9] =
    ["token", "secret", "passw", "passphrase", "credential", "apikey", "authorization", "bearer", "cookie"];
const SECRET_WORDS: [&str; 9] = ["key", "keys", "auth", "pass", "pwd", "pat", "dsn", "header", "headers"];
const TOKEN_PREFIXES: [&str; 10] =
    ["sk-", "sk_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA", "AIza", "eyJ"];

/// Whether a key, flag or variable is named like a secret.
pub fn is_secret_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_alphanumeric());
    SECRET_PARTS.iter().any(|part| lower.contains(part))
        || words.any(|word| SECRET_WORDS.contains(&word))
        || name.ends_with("Key")
}

/// Whether the value at `path` is a secret as a whole.
pub fn is_secret_place(path: &[String]) -> bool {
    path.iter().any(|name| keys::find(name).is_some_and(|key| key.shape == Shape::Pairs) || is_secret_name(name))
}

/// Whether the word after this one is a secret: `--token`, `-H`, `Bearer`, `X-Api-Key:`.
fn announces_secret(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']);
    let label = (word.starts_with('-') && !word.contains('=')) || word.ends_with(':');
    (label && is_secret_name(word)) || ["-H", "Bearer", "Basic"].contains(&word)
}

/// The secret parts of `text`, in order. `previous` is the argument before it.
pub fn spans(text: &str, previous: &str) -> Vec<Range<usize>> {
    let announced = announces_secret(previous) && !text.starts_with("--");
    let mut found = Vec::new();
    if announced {
        found.push(text);
    } else if let Some(value) = assigned_secret(text).or_else(|| json_with_secret(text)) {
        found.push(value);
    } else {
        let mut previous = "";
        for word in text.split_whitespace() {
            if announces_secret(previous) && !announces_secret(word) {
                found.push(word);
            } else {
                in_word(word, &mut found);
            }
            previous = word;
        }
    }
    let start = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    found.into_iter().filter(|part| !part.is_empty()).map(|part| start(part)..start(part) + part.len()).collect()
}

/// The JSON of `{…}` or `--config={…}`, if it names a secret.
fn json_with_secret(text: &str) -> Option<&str> {
    let start = if text.starts_with('{') { 0 } else { text.find("={")? + 1 };
    let json = &text[start..];
    json.split('"').any(is_secret_name).then_some(json)
}

/// The value of `--api-key=VALUE` or `TOKEN=VALUE`.
fn assigned_secret(text: &str) -> Option<&str> {
    let (name, value) = text.split_once('=')?;
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_name && is_secret_name(name)).then_some(value)
}

fn in_word<'a>(word: &'a str, found: &mut Vec<&'a str>) {
    if let Some(value) = assigned_secret(word) {
        found.push(value);
        return;
    }
    let Some((before_address, address)) = word.split_once("://") else {
        found.extend(word.split(';').filter_map(in_pair));
        return;
    };
    // A connection string has several pairs, and perhaps a URL among them.
    if let Some((pairs, _scheme)) = before_address.rsplit_once(';') {
        found.extend(pairs.split(';').filter_map(in_pair));
    }
    in_url(address, found);
}

fn in_pair(pair: &str) -> Option<&str> {
    // `--env=TOKEN=VALUE` has one pair inside another.
    let value = pair.split_once('=').map_or(pair, |(_, value)| value);
    if let Some(assigned) = assigned_secret(pair).or(assigned_secret(value)) {
        return Some(assigned);
    }
    if let Some((header, secret)) = pair.split_once(':')
        && is_secret_name(header)
        && !header.contains('/')
    {
        return Some(secret);
    }
    match value.rsplit_once('@') {
        Some((login, _)) if is_login(login) => Some(login),
        _ => is_token(value).then_some(value),
    }
}

/// The `user:password` before an `@` with no scheme, as opposed to `npm:package@1` or `image:tag@digest`.
fn is_login(text: &str) -> bool {
    text.split_once(':')
        .is_some_and(|(user, password)| !["npm", "jsr"].contains(&user) && !user.contains('/') && !password.is_empty())
}

/// `address` is what follows the scheme.
fn in_url<'a>(address: &'a str, found: &mut Vec<&'a str>) {
    // A password pasted without escaping can hold `/`, `?`, `#` and `@`.
    let before_query = address.split('?').next().unwrap_or(address);
    let authority = before_query.split('/').next().unwrap_or(address);
    let has_password = authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let end = if has_password { before_query.rfind('@').or(address.find('@')) } else { authority.rfind('@') };
    let (credentials, rest) = address.split_at(end.unwrap_or(0));
    found.push(credentials);

    let (location, query) = rest.split_once(['?', '#', ';']).unwrap_or((rest, ""));
    found.extend(location.split('/').skip(1).filter(|segment| is_token(segment)));
    found.extend(query.split(['&', ';']).map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value)));
}

/// A known prefix, or a long run of mixed letters and digits.
fn is_token(word: &str) -> bool {
    let mixed =
        |run: &str| run.contains(|c: char| c.is_ascii_digit()) && run.contains(|c: char| c.is_ascii_alphabetic());
    let prefixed = word.len() >= 12 && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    let uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let random = word.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 20 && mixed(run));
    prefixed || uuid || (random && !word.starts_with(['/', '.', '~']) && !word.contains("sha256:"))
}
