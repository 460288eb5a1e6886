//! The rules, written plainly and apart from the code that enforces them.

/// The tools of `tests/fixtures/ruled.py`.
pub const TOOLS: [&str; 5] = ["get_note", "list_notes", "put_note", "delete_note", "shift"];
pub const LISTS: [&str; 2] = ["resources/list", "prompts/list"];
pub const READS: [&str; 2] = ["resources/read", "prompts/get"];
pub const OWN_METHOD: &str = "vendor/purge";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    Hidden,
    Withheld,
    Ask,
    Allowed,
}

/// What one source says. Each glob is `SERVER/TOOL`, and an empty `allow` is no list.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub ask: Vec<String>,
    pub read_only: bool,
    pub asks_for_writes: bool,
    pub blocks_changed: bool,
    /// True for an entry's or a project's lists, and false for a key's or a flag's.
    pub is_in_config: bool,
}

#[derive(Clone, Debug)]
pub struct Server {
    pub name: String,
    pub entry: Source,
    pub project: Source,
    pub read_only_tools: Vec<String>,
    pub keeps_resources: bool,
    /// Whether `shift` differs from its pin.
    pub has_changed: bool,
}

fn matches(glob: &str, text: &str) -> bool {
    match glob.split_once('*') {
        None => glob == text,
        Some((start, rest)) => {
            text.strip_prefix(start).is_some_and(|text| (0..=text.len()).any(|at| matches(rest, &text[at..])))
        }
    }
}

pub fn tool_part(glob: &str) -> &str {
    glob.split_once('/').unwrap().1
}

impl Server {
    fn is_named(&self, glob: &str, name: &str) -> bool {
        let (server, tool) = glob.split_once('/').unwrap();
        matches(server, &self.name) && matches(tool, name)
    }

    fn is_allowed_by(&self, source: &Source, name: &str) -> bool {
        source.allow.is_empty() || source.allow.iter().any(|glob| self.is_named(glob, name))
    }

    fn is_restricted_by(&self, globs: &[String], name: &str) -> bool {
        globs.iter().any(|glob| self.is_named(&glob.to_lowercase(), name))
    }

    fn is_changed(&self, name: &str) -> bool {
        self.has_changed && name == "shift"
    }

    fn is_read_only(&self, name: &str) -> bool {
        let claims = name == "get_note" || self.is_changed(name) || LISTS.contains(&name) || READS.contains(&name);
        let is_vouched_for = self.read_only_tools.iter().any(|glob| matches(glob, name));
        (claims || is_vouched_for) && !self.is_changed(name)
    }

    fn is_hidden_by(&self, source: &Source, name: &str) -> bool {
        let is_denied = self.is_restricted_by(&source.deny, name);
        if TOOLS.contains(&name) {
            return is_denied || !self.is_allowed_by(source, name);
        }
        let hides_a_tool = TOOLS.iter().any(|tool| self.is_hidden_by(source, tool));
        if name == OWN_METHOD {
            return is_denied || !self.is_allowed_by(source, name) || hides_a_tool;
        }
        let family = name.split('/').next().unwrap();
        let is_let_in = self.is_allowed_by(source, name) || (self.keeps_resources && source.is_in_config);
        let is_named = source.allow.iter().any(|glob| self.is_named(glob, name) && tool_part(glob).starts_with(family));
        is_denied || !is_let_in || (hides_a_tool && !self.keeps_resources && !is_named)
    }

    /// `sources` are all that bind the caller.
    pub fn decide(&self, sources: &[&Source], name: &str) -> Decision {
        let writes = !self.is_read_only(name);
        let any = |says: &dyn Fn(&Source) -> bool| sources.iter().any(|source| says(source));
        if any(&|source| self.is_hidden_by(source, name) || (source.read_only && writes)) {
            Decision::Hidden
        } else if any(&|source| source.blocks_changed && self.is_changed(name)) {
            Decision::Withheld
        } else if any(&|source| self.is_restricted_by(&source.ask, name) || (source.asks_for_writes && writes)) {
            Decision::Ask
        } else {
            Decision::Allowed
        }
    }
}
