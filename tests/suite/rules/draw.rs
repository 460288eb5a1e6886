//! Rules drawn from a seed, and the config and flags that say them.

use fastrand::Rng;
use serde_json::{Value, json};

use super::model::{Server, Source, tool_part};

const SERVERS: usize = 4;
const ALLOWING: [&str; 9] = ["*", "*", "*_note*", "get_*", "shift", "PUT_NOTE", "resources/*", "prompts/get", "*e*"];
const DENYING: [&str; 7] = ["delete_*", "DELETE_*", "Put_Note", "shift", "resources/*", "prompts/get", "nothing"];
const ASKING: [&str; 6] = ["*", "put_*", "GET_note", "*_notes", "resources/read", "prompts/*"];
const VOUCHING: [&str; 4] = ["list_*", "list_notes", "shift", "PUT_NOTE"];

/// One gateway's rules.
#[derive(Debug)]
pub struct Rules {
    pub section: Source,
    pub up: Source,
    pub servers: Vec<Server>,
}

/// A route leaves out what it cannot carry, such as flags over plain HTTP.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub key: Option<Source>,
    pub flags: Source,
    pub is_in_project: bool,
}

pub struct Draw(pub Rng);

impl Draw {
    fn one_in(&mut self, count: u32) -> bool {
        self.0.u32(..count) == 0
    }

    /// One time in `count` gives up to `most` globs, and otherwise none.
    fn globs(&mut self, count: u32, most: usize, prefix: &str, pool: &[&str]) -> Vec<String> {
        let length = if self.one_in(count) { self.0.usize(1..=most) } else { 0 };
        (0..length).map(|_| format!("{prefix}{}", pool[self.0.usize(..pool.len())])).collect()
    }

    fn lists(&mut self, server: &str) -> Source {
        let prefix = format!("{server}/");
        Source {
            allow: self.globs(4, 3, &prefix, &ALLOWING),
            deny: self.globs(3, 2, &prefix, &DENYING),
            ask: self.globs(2, 2, &prefix, &ASKING),
            is_in_config: true,
            ..Source::default()
        }
    }

    fn limits(&mut self) -> Source {
        let mut source =
            Source { read_only: self.one_in(6), deny: self.globs(5, 1, "*/", &DENYING), ..Source::default() };
        let has_allow_list = self.one_in(3);
        for prefix in (0..SERVERS).map(|number| format!("s{number}/")) {
            source.deny.extend(self.globs(4, 1, &prefix, &DENYING));
            if has_allow_list && !self.one_in(5) {
                source.allow.extend(self.globs(1, 3, &prefix, &ALLOWING));
            }
        }
        source
    }

    fn modes(&mut self, source: Source) -> Source {
        Source { asks_for_writes: self.one_in(4), blocks_changed: self.one_in(4), ..source }
    }

    fn server(&mut self, name: String) -> Server {
        Server {
            entry: self.lists(&name),
            project: self.lists(&name),
            read_only_tools: self.globs(2, 2, "", &VOUCHING),
            keeps_resources: self.one_in(3),
            has_changed: self.one_in(2),
            name,
        }
    }

    pub fn rules(&mut self) -> Rules {
        let limits = self.limits();
        Rules {
            section: self.modes(Source::default()),
            up: self.modes(limits),
            servers: (0..SERVERS).map(|number| self.server(format!("s{number}"))).collect(),
        }
    }

    pub fn caller(&mut self, has_key: bool) -> Caller {
        let limits = self.limits();
        Caller { key: has_key.then(|| self.limits()), flags: self.modes(limits), is_in_project: !self.one_in(3) }
    }
}

impl Rules {
    pub fn binding<'a>(&'a self, server: &'a Server, caller: &'a Caller) -> Vec<&'a Source> {
        let project = caller.is_in_project.then_some(&server.project);
        [&self.section, &self.up, &server.entry, &caller.flags].into_iter().chain(project).chain(&caller.key).collect()
    }

    /// `entry` makes a server's entry from its name and its further keys.
    pub fn config(&self, project: &str, entry: impl Fn(&str, Value) -> Value) -> Value {
        let mut config = json!({ "gateway": {} });
        if self.section.asks_for_writes {
            config["gateway"]["ask"] = "writes".into();
        }
        if self.section.blocks_changed {
            config["gateway"]["pinTools"] = "block".into();
        }
        for server in &self.servers {
            let mut keys = server.entry.keys();
            keys["readOnlyTools"] = json!(server.read_only_tools);
            if server.keeps_resources {
                keys["resources"] = true.into();
            }
            config["mcpServers"][&server.name] = entry(&server.name, keys);
            config["projects"][project]["rules"][&server.name] = server.project.keys();
        }
        config
    }
}

impl Source {
    fn keys(&self) -> Value {
        let lists = [("enabledTools", &self.allow), ("disabledTools", &self.deny), ("askTools", &self.ask)];
        let written = lists.into_iter().filter(|(_, globs)| !globs.is_empty());
        written.map(|(key, globs)| (key, Value::from_iter(globs.iter().map(|glob| tool_part(glob))))).collect()
    }

    fn list_flags(&self) -> Vec<String> {
        let lists = [("--allow-tools", &self.allow), ("--deny-tools", &self.deny)];
        let written = lists.into_iter().filter(|(_, globs)| !globs.is_empty());
        written.flat_map(|(flag, globs)| [flag.to_owned(), globs.join(",")]).collect()
    }

    pub fn key_flags(&self) -> Vec<String> {
        self.list_flags().into_iter().chain(self.read_only.then(|| "--read-only".into())).collect()
    }

    /// For `up` or `serve`.
    pub fn flags(&self) -> Vec<String> {
        let modes = [
            (self.read_only, ["--read-only", "true"]),
            (self.asks_for_writes, ["--ask", "writes"]),
            (self.blocks_changed, ["--pin-tools", "block"]),
        ];
        let set = modes.into_iter().filter(|(is_set, _)| *is_set).flat_map(|(_, words)| words.map(String::from));
        self.list_flags().into_iter().chain(set).collect()
    }
}
