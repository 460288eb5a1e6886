//! The config's `projects`: servers and restrictions that hold only in one folder and below it.

use std::borrow::Cow;

use mcpo_tools_shared::{Code, Result};

use super::{
    entry::{keys, stored::Entry},
    spelling,
};
use crate::{context::Context, json::Json, text::quote};

pub const PROJECTS: &str = "projects";
pub const DISABLED_SERVERS: &str = "disabledServers";
pub const RULES: &str = "rules";
const KEYS: [&str; 3] = ["mcpServers", DISABLED_SERVERS, RULES];

/// One member of `projects`.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub key: Json<'a>,
    pub settings: Json<'a>,
}

pub fn all(root: Json<'_>) -> impl Iterator<Item = Project<'_>> {
    let projects = spelling::get(root, PROJECTS).unwrap_or(Json::NULL);
    projects.children().filter_map(|child| Some(Project { key: child.key?, settings: child.value }))
}

/// How many parts the path of `folder` has, if the caller's project is that folder or is below it.
pub fn depth(context: &Context, folder: &str) -> Option<u32> {
    // Only a host can follow links.
    if let Some(host) = context.platform.bundled_host() {
        return host.project_depth(folder);
    }
    let mut own = parts(context.settings.project.as_deref()?);
    parts(folder).try_fold(0, |depth, part| (own.next() == Some(part)).then_some(depth + 1))
}

/// Whether the client has a further root in `folder`, and its own project is elsewhere.
pub fn is_further(context: &Context, folder: &str) -> bool {
    context.platform.bundled_host().is_some_and(|host| host.has_further_root(folder))
        && depth(context, folder).is_none()
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty())
}

/// Whether a path is absolute on any operating system, since a config may be read on another system than the gateway's.
pub fn is_absolute(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    has_drive || path.starts_with(['/', '\\', '~'])
}

impl<'a> Project<'a> {
    pub fn folder(self) -> Cow<'a, str> {
        self.key.text().unwrap_or_default()
    }

    fn member(self, key: &str) -> Json<'a> {
        spelling::get(self.settings, key).unwrap_or(Json::NULL)
    }

    pub fn servers(self) -> Json<'a> {
        self.member(KEYS[0])
    }

    pub fn disabled_servers(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.member(DISABLED_SERVERS).children().filter_map(|item| item.value.text())
    }

    /// Each server's name and rule. A rule is read as an entry, since both have the same keys for tool lists.
    pub fn rules(self) -> impl Iterator<Item = (Cow<'a, str>, Entry<'a>)> {
        self.member(RULES).members().map(|(server, rule)| (server, Entry::global(rule)))
    }

    /// Whether the project has a rule for this server, switches it off, or has its own server of that name.
    pub fn mentions(self, server: &str) -> bool {
        let own = self.servers().members().map(|(name, _)| name);
        own.chain(self.disabled_servers()).chain(self.rules().map(|(name, _)| name)).any(|name| name == server)
    }

    /// Refuses a misspelt restriction, so that it is not ignored. Other unknown keys may belong to another program.
    pub fn check(self) -> Result<()> {
        let refuse = |problem: &str| {
            Err(Code::ConfigInvalidJson.because(format!("the config's project {} {problem}", quote(&self.folder()))))
        };
        let is_unset = |value: Json| value.as_str() == "null";
        let is_names =
            |list: Json| is_unset(list) || (list.is_array() && list.children().all(|item| item.value.is_string()));
        if !is_absolute(&self.folder()) {
            return refuse("is not an absolute path");
        }
        if ![self.settings, self.servers(), self.member(RULES)].iter().all(|part| part.is_object() || is_unset(*part)) {
            return refuse("must be an object, and so must its mcpServers and its rules");
        }
        if !is_names(self.member(DISABLED_SERVERS)) {
            return refuse(&format!("must have a list of names as its {DISABLED_SERVERS}"));
        }
        if let Some(fault) = spelling::slip(self.settings, &KEYS).or_else(|| spelling::clash(self.settings, &KEYS)) {
            return refuse(&fault);
        }
        let lists = Vec::from_iter(keys::tool_rules());
        let is_list = |key: &str| lists.iter().any(|known| spelling::is_same(key, known));
        for (server, rule) in self.member(RULES).members() {
            if let Some(slip) = spelling::slip(rule, &lists) {
                return refuse(&format!("has a rule for {} that {slip}", quote(&server)));
            }
            if !rule.is_object() || !rule.members().all(|(key, list)| is_list(&key) && is_names(list)) {
                let expected = lists.join(", ");
                return refuse(&format!(
                    "has a rule for {} that is not lists of tools under {expected}",
                    quote(&server)
                ));
            }
        }
        Ok(())
    }
}

pub fn check(root: Json) -> Result<()> {
    if spelling::get(root, PROJECTS).is_some_and(|projects| !projects.is_object()) {
        return Err(Code::ConfigInvalidJson.because("the config's projects is not an object"));
    }
    all(root).try_for_each(Project::check)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restriction_that_is_not_understood_is_refused() {
        let checked = |project: &str| check(Json::parse(&format!(r#"{{"projects": {{{project}}}}}"#)).unwrap());
        for (project, cause) in [
            (r#""shop": {}"#, "not an absolute path"),
            (r#""/a": {"disabledServers": "db"}"#, "a list of names"),
            (r#""/a": {"disabledServer": ["db"]}"#, "a slip for disabledServers"),
            (r#""/a": {"rules": {"git": {"askTool": ["x"]}}}"#, "a slip for askTools"),
            (r#""/a": {"rules": {"git": {"disabledTools": "x"}}}"#, "lists of tools"),
        ] {
            assert!(checked(project).unwrap_err().message.contains(cause), "{project}");
        }
        checked(r#""C:\\a": {"history": [], "disabledMcpServers": []}, "~/b": {"rules": {"git": {}}}"#).unwrap();
    }
}
