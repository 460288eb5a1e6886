//! The config for reading: its text, and the position of each server in that text.

use std::{borrow::Cow, time::Duration};

use mcpo_tools_shared::{Code, Error, Result};

use super::decode::{self, Decoded};
use crate::{
    config::{
        entry::stored::Entry,
        projects::{self, Project},
        spelling, team,
    },
    context::Context,
    json::{self, Compact, Json, Span},
    text::{did_you_mean, near, quote, shorten},
    words::Words,
};

const RESTRICTING_SECTIONS: [&str; 4] = ["gateway", projects::PROJECTS, team::GROUPS, team::TOOLSETS];

pub struct Config {
    text: Compact<'static>,
    /// Sorted by name, each name once.
    servers: Vec<Member>,
    /// The keys and the settings of the projects that the caller is in.
    entered: Vec<(Span, Span)>,
    /// Whether mcpo can parse the file as it stands.
    pub is_strict: bool,
    /// The time since the file was written, when the clock read `read_at`.
    age: Duration,
    read_at: Duration,
}

struct Member {
    name: Span,
    entry: Span,
    /// The key of the project that has it.
    project: Option<Span>,
    is_off_here: bool,
}

impl Config {
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let decoded = Decoded::new(&bytes, Code::ConfigInvalidJson)?;
        let strict = decoded.source().to_strict(&mut |_| {})?;
        let servers = match (&strict.json, decoded.servers_in(&strict)?) {
            (Some(root), Some(servers)) => index(root.json(), servers),
            _ => Vec::new(),
        };
        let text = strict.json.unwrap_or_else(|| Compact::of(&()));
        Ok(Self {
            text,
            servers,
            entered: Vec::new(),
            is_strict: decode::is_strict(&bytes),
            age: Duration::ZERO,
            read_at: Duration::ZERO,
        })
    }

    /// The config as the caller's project sees it, if a path is set and the file exists.
    pub fn current(context: &Context) -> Result<Option<Self>> {
        let Some(path) = context.settings.config_path.as_deref() else { return Ok(None) };
        let Some(file) = decode::read(context, path)? else { return Ok(None) };
        let read_at = context.platform.now();
        let config = Self::parse(file.bytes).map_err(|error| error.with("path", path))?;
        Ok(Some(Self { age: file.age, read_at, ..config }.seen_from(context)))
    }

    /// Applies the servers and settings of each project that the caller is in, the innermost last, and then the
    /// restrictions of its further roots' projects. The servers that the caller's key hides are left out.
    fn seen_from(mut self, context: &Context) -> Self {
        let root = self.text.json();
        let around =
            projects::all(root).filter_map(|project| Some((projects::depth(context, &project.folder())?, project)));
        let mut around: Vec<_> = around.collect();
        around.sort_by_key(|(depth, _)| *depth);
        let around = around.into_iter().map(|(_, project)| (project, project.servers()));
        let further = projects::all(root).filter(|project| projects::is_further(context, &project.folder()));
        for (project, own_servers) in around.chain(further.map(|project| (project, Json::NULL))) {
            let key = root.span_of(project.key);
            for member in index(root, own_servers) {
                let member = Member { project: Some(key), ..member };
                match position(root, &self.servers, root.at(member.name).as_str()) {
                    Ok(place) => self.servers[place] = member,
                    Err(place) => self.servers.insert(place, member),
                }
            }
            for name in project.disabled_servers() {
                if let Ok(place) = position(root, &self.servers, &json::to_string(&name)) {
                    self.servers[place].is_off_here = true;
                }
            }
            self.entered.push((key, root.span_of(project.settings)));
        }
        if !context.caller_rules.limits.is_empty() {
            self.servers.retain(|member| context.may_see(&root.at(member.name).text().unwrap_or_default()));
        }
        self
    }

    pub fn root(&self) -> Json<'_> {
        self.text.json()
    }

    /// What the caller's projects add to a server's own restrictions, each with the folder of its project.
    pub fn rules<'a>(&'a self, server: &'a str) -> impl Iterator<Item = (Cow<'a, str>, Entry<'a>)> {
        let root = self.text.json();
        let projects = self
            .entered
            .iter()
            .map(move |(key, settings)| Project { key: root.at(*key), settings: root.at(*settings) });
        projects.flat_map(move |project| {
            project.rules().filter(move |(name, _)| name == server).map(move |(_, rule)| (project.folder(), rule))
        })
    }

    /// A project's own servers, each name once.
    pub fn servers_of<'a>(&'a self, project: Project<'a>) -> impl Iterator<Item = (Cow<'a, str>, Entry<'a>)> {
        let root = self.text.json();
        index(root, project.servers()).into_iter().map(move |member| {
            (
                root.at(member.name).text().unwrap_or_default(),
                Entry { project: Some(project.key), ..member.entry(root) },
            )
        })
    }

    /// For tools that work without a config: a file being edited must not stop them.
    pub fn if_readable(context: &Context) -> Option<Self> {
        Self::current(context).unwrap_or_default()
    }

    /// The time since the file was written, when the platform's clock reads `now`.
    pub fn age(&self, now: Duration) -> Duration {
        self.age + now.saturating_sub(self.read_at)
    }

    /// In the file's order.
    pub fn servers(&self) -> impl Iterator<Item = (Cow<'_, str>, Entry<'_>)> {
        let root = self.text.json();
        let mut members: Vec<_> = self.servers.iter().collect();
        members.sort_unstable_by_key(|member| member.name.start);
        members.into_iter().map(move |member| {
            let name = root.at(member.name).text().unwrap_or_default();
            (name, member.entry(root))
        })
    }

    /// A member beside `mcpServers`.
    pub fn section(&self, key: &str) -> Option<Json<'_>> {
        spelling::get(self.root(), key)
    }

    /// Refuses a file whose top level would lose a restriction to its spelling. Other keys may be another program's.
    pub fn check_spelling(&self) -> Result<()> {
        let root = self.root();
        let fault = spelling::slip(root, &RESTRICTING_SECTIONS)
            .or_else(|| spelling::clash(root, &RESTRICTING_SECTIONS))
            .or_else(|| spelling::clash(root, &[decode::SERVERS]));
        fault.map_or(Ok(()), |fault| Err(Code::ConfigInvalidJson.because(format!("the config {fault}"))))
    }

    /// Refuses a server whose restrictions are not all understood. Our own gateway does not start such a server, but
    /// plain mcpo does.
    pub fn require_understood(&self, server: &str) -> Result<()> {
        self.check_spelling()?;
        let root = self.root();
        for (key, settings) in &self.entered {
            Project { key: root.at(*key), settings: root.at(*settings) }.check()?;
        }
        self.server(server).map_or(Ok(()), Entry::check_spelling)
    }

    pub fn enabled_names(&self) -> Vec<String> {
        self.servers().filter(|(_, entry)| !entry.is_disabled()).map(|(name, _)| name.into_owned()).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.servers().map(|(name, _)| name.into_owned()).collect()
    }

    pub fn server(&self, name: &str) -> Option<Entry<'_>> {
        let root = self.text.json();
        let place = position(root, &self.servers, &json::to_string(name)).ok()?;
        Some(self.servers[place].entry(root))
    }

    pub fn require_server(&self, name: &str, words: &Words) -> Result<Entry<'_>> {
        self.server(name).ok_or_else(|| server_not_found(name, &self.names(), words))
    }
}

impl Member {
    fn entry<'a>(&self, root: Json<'a>) -> Entry<'a> {
        Entry {
            json: root.at(self.entry),
            project: self.project.map(|key| root.at(key)),
            is_off_here: self.is_off_here,
        }
    }
}

/// `quoted` is a name as JSON.
fn position(root: Json, members: &[Member], quoted: &str) -> Result<usize, usize> {
    members.binary_search_by(|member| root.at(member.name).as_str().cmp(quoted))
}

fn index(root: Json, servers: Json) -> Vec<Member> {
    // Counting first spares the copies of a list that grows.
    let mut members = Vec::with_capacity(servers.children().count());
    for child in servers.children() {
        if let Some(name) = child.key {
            members.push(Member {
                name: root.span_of(name),
                entry: root.span_of(child.value),
                project: None,
                is_off_here: false,
            });
        }
    }
    let name_of = |member: &Member| root.at(member.name).as_str();
    members.sort_unstable_by_key(|member| (name_of(member), member.name.start));
    // As in mcpo, a repeated name has its first place and its last entry.
    members.dedup_by(|later, kept| {
        let is_repeat = name_of(later) == name_of(kept);
        if is_repeat {
            kept.entry = later.entry;
        }
        is_repeat
    });
    members
}

pub fn server_not_found(name: &str, known: &[String], words: &Words) -> Error {
    let candidates = near(name, known.iter().map(String::as_str));
    let otherwise = match known.len() {
        1..=10 if candidates.is_empty() => shorten(&format!("The servers are {}.", known.join(", ")), 400),
        _ => format!("{} lists them.", words.list_servers),
    };
    Code::ServerNotFound
        .because(format!("there is no server {}", quote(name)))
        .hint(did_you_mean(&candidates, &otherwise))
        .with("candidates", candidates)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_ends_at_any_kind_of_line_break() {
        for line_break in ["\n", "\r\n", "\r"] {
            let text = "// mine\n{\"mcpServers\": { // one\n\"a\": {}}}\n".replace('\n', line_break);
            assert_eq!(Config::parse(text.into()).unwrap().names(), ["a"]);
        }
    }

    #[test]
    fn a_repeated_key_has_its_last_value_however_it_is_spelt() {
        let text = r#"{
            "mcpServers": {"x": 1},
            "mcpServers": {"z": 1, "a\"": 2, "\u007a": {"disabled": false, "disabled": true}}
        }"#;
        let config = Config::parse(text.into()).unwrap();
        assert_eq!(config.names(), ["z", "a\""]);
        assert!(config.server("z").unwrap().is_disabled());
        assert!(config.server("a\"").is_some() && config.server("x").is_none());
    }
}
