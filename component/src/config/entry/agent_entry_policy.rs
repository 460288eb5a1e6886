//! The entries that `CONFINED_EXEC` may store. Anything that is not known to be harmless is refused.

use mcpo_tools_shared::{Code, Error, Result};
use serde_json::{Value, json};

use super::{confine, keys, runner::split_version, variables};
use crate::{
    config::strings::{each_string, items, members},
    text::quote,
};

/// The key and the value that mark an entry as added with `CONFINED_EXEC`.
const MARK: (&str, &str) = ("addedWith", "confined-exec");
const MAX_PROMPTS: usize = 16;
/// A runner takes a name with one of these endings for a file, and not for a package.
const ARCHIVES: [&str; 7] = [".whl", ".zip", ".tar", ".tgz", ".gz", ".py", ".js"];

/// Variables with one of these prefixes steer `npx`, `uvx`, `docker` or the loader, as a flag would.
const STEERING_STARTS: &str = "NPM_ NODE_OPTIONS NODE_PATH NODE_TLS NODE_EXTRA UV_ PIP_ PYTHONPATH PYTHONHOME PYTHONSTARTUP \
    DOCKER_ LD_ DYLD_ XDG_ SSL_CERT_ BASH_ENV";
const STEERING_NAMES: [&str; 5] = ["PATH", "HOME", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// Variables with one of these prefixes steer the programs that a runner starts. An agent may not set them either.
const INDIRECT_STARTS: &str = "NODE_ NPX PYTHON COREPACK_ GIT_ OPENSSL_ GLIBC_ GCONV_ PERL RUBY VIRTUAL_ENV CONDA_ PYENV_ NVM_ \
    ASDF_ MISE_ VOLTA_ MCPO_ RES_OPTIONS HOSTALIASES LOCALDOMAIN TMP SHELL PREFIX NO_PROXY CURL_CA REQUESTS_CA";

fn starts_with_any(name: &str, starts: &str) -> bool {
    starts.split_whitespace().any(|start| name.to_uppercase().starts_with(start))
}

pub fn steers_runner(name: &str) -> bool {
    starts_with_any(name, STEERING_STARTS)
        || STEERING_NAMES.contains(&&*name.to_uppercase())
        || !variables::is_name(name)
}

pub fn is_marked(entry: &Value) -> bool {
    entry[MARK.0] == MARK.1
}

/// The first key of an entry that is not open to agents.
fn closed_key(entry: &Value) -> Option<&String> {
    members(entry).map(|(name, _)| name).find(|name| !keys::named(name).is_some_and(|key| key.is_open_to_agents))
}

fn refusal(reason: impl AsRef<str>) -> Error {
    Code::Forbidden.because(format!("CONFINED_EXEC does not allow this: {}", reason.as_ref())).hint(
        r#"It adds entries like {"command": "npx", "args": ["-y", "PACKAGE@1.0.0"]} or {"command": "uvx", "args": ["PACKAGE"]}, with plain env values. Paths and hosts go in "confine": {"read": [], "write": [], "network": ["HOST"]}, and your user is asked for each."#,
    )
}

/// Refuses an entry that an agent did not add. An entry to which the operator has added a key is the operator's.
pub fn require_own(stored: &Value) -> Result<()> {
    if is_marked(stored) && closed_key(stored).is_none() {
        return Ok(());
    }
    Err(refusal("only an entry that was added with it can be replaced or removed with it").hint("Use another name."))
}

/// Gives a normalised entry its `confine` and its mark. Returns the prompts that the user has to approve.
/// `link_target` says where a path leads, if that is elsewhere.
pub fn admit(name: &str, entry: &mut Value, link_target: impl Fn(&str) -> Option<String>) -> Result<Vec<String>> {
    if let Some(key) = closed_key(entry) {
        return Err(refusal(format!("the entry has the key {}", quote(key))));
    }
    let mut has_variable = false;
    each_string(entry, &mut Vec::new(), &mut |_, text| has_variable |= text.contains("${"));
    if has_variable {
        return Err(refusal("the entry has a ${…}, which would read the gateway's variables or secrets"));
    }
    let steers = |name: &str| steers_runner(name) || starts_with_any(name, INDIRECT_STARTS);
    if let Some((name, _)) = members(&entry["env"]).find(|(name, _)| steers(name)) {
        return Err(refusal(format!("the variable {} could change what is run", quote(name))));
    }
    let package = package_of(entry)?.to_owned();
    if entry["confine"] == true || entry["confine"] == false || entry["confine"]["network"] == true {
        return Err(refusal("the server would have the whole network"));
    }
    let rules = confine::read(entry)?.unwrap_or_default();
    if rules.read.iter().chain(&rules.write).any(|path| !is_plain_path(path)) {
        return Err(refusal("a path has to start with / or ~/, and can have no .. in it"));
    }
    let hosts: Vec<_> = rules.hosts.iter().flatten().map(confine::spell).collect();
    let shown = |path: &String| match link_target(path) {
        Some(real) => format!("{path}, which leads to {real}"),
        None => path.clone(),
    };
    let read: Vec<_> = rules.read.iter().map(shown).collect();
    let project = rules.project.then(|| "the project of each of its callers".into());
    let write: Vec<_> = rules.write.iter().map(shown).chain(project).collect();
    let wanted = [("read", &read), ("read and write", &write), ("connect to", &hosts)];
    let ask = |verb, target| format!("May the server {name}, which runs the package {package}, {verb} {target} ?");
    let prompts: Vec<_> = wanted.iter().flat_map(|(verb, list)| list.iter().map(|target| ask(*verb, target))).collect();
    if prompts.len() > MAX_PROMPTS {
        return Err(refusal(format!("it lists over {MAX_PROMPTS} paths and hosts")));
    }
    if entry["confine"].is_null() {
        entry["confine"] = json!({});
    }
    if hosts.is_empty() {
        entry["confine"]["network"] = false.into();
    }
    entry[MARK.0] = MARK.1.into();
    Ok(prompts)
}

fn is_plain_path(path: &str) -> bool {
    (path.starts_with('/') || path.starts_with("~/")) && path.len() < 1000 && !path.split('/').any(|part| part == "..")
}

/// The package that an entry runs. The arguments after the package are the server's own, and are not checked.
fn package_of(entry: &Value) -> Result<&str> {
    let args: Vec<_> = items(&entry["args"]).filter_map(Value::as_str).collect();
    let package = match (entry["command"].as_str(), args.as_slice()) {
        (Some("npx"), ["-y" | "--yes", package, ..] | [package, ..]) | (Some("uvx"), [package, ..]) => *package,
        _ => return Err(refusal("the command is not npx or uvx with a package")),
    };
    let is_plain = |text: &str, others: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    let (name, version) = split_version(package);
    let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/')).filter(|_| entry["command"] == "npx");
    let version =
        version.strip_prefix('@').or(version.strip_prefix("==")).map_or(version.is_empty(), |v| is_plain(v, ".+-"));
    let is_interpreter = ["python", "pypy"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let is_file = ARCHIVES.iter().any(|ending| package.to_lowercase().ends_with(ending));
    if version
        && !is_interpreter
        && !is_file
        && scoped.map_or([name; 2], Into::into).iter().all(|part| is_plain(part, "._-"))
    {
        return Ok(package);
    }
    Err(refusal(format!("{} is a flag, a file or an address, and not a package's name", quote(package))))
}
