//! The config for those who only read it: its text, and where each server stands in that.

use std::{borrow::Cow, time::Duration};

use super::decode::{self, Decoded};
use crate::{
    config::entry::stored::Entry,
    context::Context,
    error::{Code, Error, Result},
    json::{self, Compact, Json, Span},
    text::{did_you_mean, near, quote, shorten},
    words::Words,
};

pub struct Config {
    text: Compact<'static>,
    /// Sorted by name, each name once.
    servers: Vec<Member>,
    /// Whether mcpo can parse the file as it stands.
    pub is_strict: bool,
    /// The time since the file was written, when the clock read `read_at`.
    age: Duration,
    read_at: Duration,
}

struct Member {
    name: Span,
    entry: Span,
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
        Ok(Self { text, servers, is_strict: decode::is_strict(&bytes), age: Duration::ZERO, read_at: Duration::ZERO })
    }

    /// The config, if a path is set and the file exists.
    pub fn current(context: &Context) -> Result<Option<Self>> {
        let Some(path) = context.settings.config_path.as_deref() else { return Ok(None) };
        let Some(file) = decode::read(context, path)? else { return Ok(None) };
        let read_at = context.platform.now();
        let config = Self::parse(file.bytes).map_err(|error| error.with("path", path))?;
        Ok(Some(Self { age: file.age, read_at, ..config }))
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
            (name, Entry(root.at(member.entry)))
        })
    }

    /// A member beside `mcpServers`.
    pub fn section(&self, key: &str) -> Option<Json<'_>> {
        self.text.json().get_last(key).filter(|section| section.as_str() != "null")
    }

    pub fn names(&self) -> Vec<String> {
        self.servers().map(|(name, _)| name.into_owned()).collect()
    }

    pub fn server(&self, name: &str) -> Option<Entry<'_>> {
        let root = self.text.json();
        let quoted = json::to_string(name);
        let index = self.servers.binary_search_by(|member| root.at(member.name).as_str().cmp(&quoted)).ok()?;
        Some(Entry(root.at(self.servers[index].entry)))
    }

    pub fn require_server(&self, name: &str, words: &Words) -> Result<Entry<'_>> {
        self.server(name).ok_or_else(|| server_not_found(name, &self.names(), words))
    }
}

fn index(root: Json, servers: Json) -> Vec<Member> {
    // Counting first spares the copies of a list that grows.
    let mut members = Vec::with_capacity(servers.children().count());
    for child in servers.children() {
        if let Some(name) = child.key {
            members.push(Member { name: root.span_of(name), entry: root.span_of(child.value) });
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
