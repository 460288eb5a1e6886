//! The values that are masked in replies and approval prompts. A wrong guess here changes a result, or hides what a
//! user has to judge, so the rules are narrower than those of `find`.

use mcpo_tools_shared::mask::MIN_BYTES_IN_REPLIES;
use serde_json::Value;

use super::{find, masks};
use crate::{
    config::entry::{
        keys::{self, Shape},
        variables::SECRET,
    },
    internal::SecretValues,
};

const SECRET_ENDINGS: [&str; 9] =
    ["token", "secret", "password", "passwd", "passphrase", "authorization", "apikey", "accesskey", "privatekey"];
/// The schemes of HTTP authentication whose name is no part of the secret after it.
const SCHEMES: [&str; 4] = ["bearer", "basic", "token", "bot"];
const PATH_STARTS: [&str; 7] = ["/", "~/", "./", "../", ".\\", "..\\", "\\\\"];
const FILE_ENDINGS: [&str; 9] = [".json", ".txt", ".pem", ".key", ".p8", ".p12", ".yaml", ".yml", ".pickle"];
/// A folder's name is seldom this long and in mixed case, and a part of a random key seldom is not.
const RANDOM_RUN_BYTES: usize = 12;

/// What must not come back from a server. `entry` is expanded, and `used` has what it was expanded with, each stored
/// secret as `secret:NAME`. No other value counts, since masking another's secret would confirm a guess at it.
pub fn values_of(entry: &Value, used: &[(String, String)], shown_in_results: bool) -> SecretValues {
    let named = named_values(entry, used);
    let suspects = used.iter().filter(|(name, _)| find::is_secret_name(name));
    let in_log = suspects.chain(&named).map(|(_, value)| value.clone()).chain(masks::secrets_of(entry)).collect();
    SecretValues { named, in_log, shown_in_results }
}

/// A value with several names takes that of a stored secret, or else the one in the entry.
fn named_values(entry: &Value, used: &[(String, String)]) -> Vec<(String, String)> {
    let variables = used.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let stored = variables.clone().filter_map(|(name, value)| Some((name.strip_prefix(SECRET)?, value)));
    let own = keys::names_of_shape(Shape::Pairs).filter_map(|key| entry[key].as_object()).flatten();
    let own = own.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    let by_name = own.chain(variables.filter(|(name, _)| !name.starts_with(SECRET)));
    let by_name = by_name.filter(|(name, value)| says_secret(name) && may_be_secret(value));

    let mut named: Vec<(String, String)> = Vec::new();
    for (name, value) in stored.chain(by_name.map(|(name, value)| (name, credential(value)))) {
        // A header is sent without the white space around it, and many servers trim a variable.
        for spelling in [value, value.trim()] {
            if spelling.len() >= MIN_BYTES_IN_REPLIES && named.iter().all(|(_, known)| known != spelling) {
                named.push((name.into(), spelling.into()));
            }
        }
    }
    named
}

/// Whether a word of the name ends in one of the endings: `PGPASSWORD` and `apiKeyV2` do, and `TOKENIZER` does not.
fn says_secret(name: &str) -> bool {
    let mut letters = String::new();
    let mut characters = name.chars().peekable();
    while let Some(character) = characters.next() {
        letters.extend(character.is_ascii_alphabetic().then(|| character.to_ascii_lowercase()));
        let continues =
            |next: &char| next.is_ascii_lowercase() || (next.is_ascii_uppercase() && character.is_uppercase());
        let singular = letters.strip_suffix('s').unwrap_or(&letters);
        if !characters.peek().is_some_and(continues) && SECRET_ENDINGS.iter().any(|ending| singular.ends_with(ending)) {
            return true;
        }
    }
    false
}

fn may_be_secret(value: &str) -> bool {
    let value = value.trim();
    value.len() >= MIN_BYTES_IN_REPLIES && !is_number(value) && !is_path(value)
}

/// Of `Bearer TOKEN`, a server may repeat the token alone.
fn credential(value: &str) -> &str {
    match value.trim().split_once(' ') {
        Some((scheme, rest)) if SCHEMES.contains(&&*scheme.to_lowercase()) && may_be_secret(rest) => rest.trim(),
        _ => value,
    }
}

fn is_number(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit() || b"+-.".contains(&byte)) && value.parse::<f64>().is_ok()
}

fn is_path(value: &str) -> bool {
    let has_drive = matches!(value.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    let starts_like_path = has_drive || PATH_STARTS.iter().any(|start| value.starts_with(start));
    let ends_like_file = !value.contains("://") && FILE_ENDINGS.iter().any(|ending| value.ends_with(ending));
    (starts_like_path && !is_random_base64(value)) || ends_like_file
}

/// One in 64 keys in Base64 starts with a slash.
fn is_random_base64(value: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= RANDOM_RUN_BYTES && run.contains(char::is_uppercase) && run.contains(char::is_lowercase)
    };
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        && value.contains(|c: char| c.is_ascii_digit() || "+=".contains(c))
        && value.split('/').any(is_random)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_says_secret_by_its_words() {
        for name in ["GH_TOKEN", "PGPASSWORD", "X-Api-Key", "apiKeyV2", "AWS_ACCESS_KEY_ID", "Authorization", "TOKENS2"]
        {
            assert!(says_secret(name), "{name}");
        }
        for name in ["TOKENIZER", "DEFAULT_DB", "SORT_KEY", "SECRETARY", "AUTH_MODE", "PUBLIC_KEY", "PWD", ""] {
            assert!(!says_secret(name), "{name}");
        }
    }

    #[test]
    fn numbers_paths_and_short_values_are_no_secrets() {
        for value in ["1234567", "100000000", "-0.1234567", "/run/secrets/a", "~/.token", "C:\\keys\\a", "a/token.json"]
        {
            assert!(!may_be_secret(value), "{value}");
        }
        for value in ["12345e678", "/k7MDENGbPxRfiCY/wJalrXUtnFEMI", "https://h.example/t.json", "pass/word"] {
            assert!(may_be_secret(value), "{value}");
        }
    }

    #[test]
    fn a_value_takes_the_name_of_its_stored_secret_or_else_the_entrys() {
        let headers =
            json!({ "Authorization": "Bearer stored-value", "X-Token": "Bearer variable", "X-Db": "production" });
        let variables = [("MY_TOKEN", "variable"), ("secret:WIKI", "stored-value"), ("secret:PIN", "12345678")];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let named = named_values(&json!({ "headers": headers }), &variables);
        assert_eq!(json!(named), json!([["WIKI", "stored-value"], ["PIN", "12345678"], ["X-Token", "variable"]]));
    }
}
