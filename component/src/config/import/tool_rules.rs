//! Reads each client's rules for tools. Most are patterns over names that start with the server's.

use std::collections::{BTreeMap, BTreeSet};

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::{
    config::strings::{covers, invalid, is_glob, items, members},
    text::quote,
};

const MAX_PATTERN_BYTES: usize = 512;

#[derive(Clone, Copy, PartialEq)]
enum Decision {
    Allow,
    Ask,
    Deny,
}

impl Decision {
    fn parse(word: &Value) -> Option<Self> {
        match word.as_str()? {
            "allow" => Some(Self::Allow),
            "ask" | "ask_user" | "confirm" | "prompt" => Some(Self::Ask),
            "deny" => Some(Self::Deny),
            _ => None,
        }
    }
}

/// What the rules in one place make of one server's tools.
#[derive(Default)]
pub struct ToolRules {
    are_others_off: bool,
    /// The names and globs that a rule has, and whether each is on.
    named: BTreeMap<String, bool>,
    /// The globs of the tools that need approval.
    asked: BTreeSet<String>,
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).chain([list]).filter_map(Value::as_str)
}

impl ToolRules {
    /// The error names a rule that would be lost.
    pub fn read(server: &str, rules: &Value) -> Result<Self> {
        let mut tools = Self::default();
        // Several clients respell a server's name within the names of its tools.
        let plain = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        for name in BTreeSet::from([server, &plain]) {
            tools.read_opencode(name, rules)?;
            tools.read_permissions(name, rules)?;
            tools.read_gemini(name, rules)?;
            tools.read_goose_and_amp(name, rules)?;
        }
        tools.read_zed(server, rules)?;
        tools.read_codex(&rules["mcp_servers"][server])?;
        for (tool, _) in
            members(&rules["chat.tools.eligibleForAutoApproval"]).filter(|(_, is_eligible)| **is_eligible == false)
        {
            let prefix = if tool.contains('/') { format!("{server}/") } else { String::new() };
            tools.apply(&prefix, tool, Decision::Ask)?;
        }
        Ok(tools)
    }

    /// The rules that stand in an entry itself.
    pub fn of_entry(entry: &Value) -> Result<Self> {
        let mut tools = Self::default();
        tools.read_codex(entry)?;
        Ok(tools)
    }

    /// Patterns of `SERVER_TOOL`, of which the last that matches counts.
    fn read_opencode(&mut self, server: &str, rules: &Value) -> Result<()> {
        if rules.get("mcpServers").is_some() {
            return Ok(());
        }
        let switch = |is_on: &Value| Some(if is_on.as_bool()? { Decision::Allow } else { Decision::Deny });
        // For an MCP tool, opencode matches only `*` in a rule's own patterns.
        let decision = |action: &Value| Decision::parse(action).or_else(|| Decision::parse(&action["*"]));
        let mut all: Vec<_> =
            members(&rules["tools"]).map(|(pattern, is_on)| (pattern.as_str(), switch(is_on))).collect();
        all.extend(members(&rules["permission"]).map(|(pattern, action)| (pattern.as_str(), decision(action))));
        all.push(("*", Decision::parse(&rules["permission"])));
        let for_any_resource = |rule: &&Value| rule["resource"].as_str().is_none_or(|resource| resource == "*");
        for rule in items(&rules["permissions"]).filter(for_any_resource) {
            all.push((rule["action"].as_str().unwrap_or_default(), Decision::parse(&rule["effect"])));
        }
        let prefix = format!("{server}_");
        for (pattern, decision) in all {
            let Some(decision) = decision else { continue };
            // Only in opencode does a rule to ask undo an earlier denial.
            if decision == Decision::Ask {
                self.apply(&prefix, pattern, Decision::Allow)?;
            }
            self.apply(&prefix, pattern, decision)?;
        }
        Ok(())
    }

    /// Claude Code's `mcp__SERVER__TOOL`, and Cursor's `Mcp(SERVER:TOOL)`.
    fn read_permissions(&mut self, server: &str, rules: &Value) -> Result<()> {
        for (key, decision) in [("ask", Decision::Ask), ("deny", Decision::Deny)] {
            for rule in texts(&rules["permissions"][key]) {
                if let Some(pattern) = rule.strip_prefix("Mcp(").and_then(|rest| rest.strip_suffix(')')) {
                    self.apply(&format!("{server}:"), pattern, decision)?;
                } else if rule == format!("mcp__{server}") {
                    self.apply(&format!("{rule}__"), &format!("{rule}__*"), decision)?;
                } else if rule.starts_with("mcp__") || rule == "*" {
                    // A rule about some of a tool's arguments counts for the whole tool.
                    self.apply(&format!("mcp__{server}__"), rule.split('(').next().unwrap_or(rule), decision)?;
                }
            }
        }
        Ok(())
    }

    /// Gemini CLI's settings, and the files of its policy engine.
    fn read_gemini(&mut self, server: &str, rules: &Value) -> Result<()> {
        let prefixes = [format!("{server}__"), format!("mcp_{server}_")];
        for pattern in texts(&rules["tools"]["exclude"]).chain(texts(&rules["excludeTools"])) {
            prefixes.iter().try_for_each(|prefix| self.apply(prefix, pattern, Decision::Deny))?;
        }
        for rule in items(&rules["rule"]) {
            let Some(decision @ (Decision::Ask | Decision::Deny)) = Decision::parse(&rule["decision"]) else {
                continue;
            };
            let patterns: Vec<_> =
                texts(&rule["toolName"]).chain(rule.get("toolName").is_none().then_some("*")).collect();
            for pattern in patterns {
                match rule["mcpName"].as_str() {
                    Some(name) if name == server || name == "*" => {
                        self.apply(&prefixes[0], &format!("{}{pattern}", prefixes[0]), decision)?;
                    }
                    Some(_) => {}
                    None => prefixes.iter().try_for_each(|prefix| self.apply(prefix, pattern, decision))?,
                }
            }
        }
        Ok(())
    }

    fn read_goose_and_amp(&mut self, server: &str, rules: &Value) -> Result<()> {
        for (key, decision) in [("ask_before", Decision::Ask), ("never_allow", Decision::Deny)] {
            texts(&rules["user"][key]).try_for_each(|tool| self.apply(&format!("{server}__"), tool, decision))?;
        }
        let prefix = format!("mcp__{server}__");
        texts(&rules["amp.tools.disable"]).try_for_each(|pattern| self.apply(&prefix, pattern, Decision::Deny))?;
        for rule in items(&rules["amp.permissions"]) {
            let decision = if rule["action"] == "reject" { Decision::Deny } else { Decision::Ask };
            if let Some(pattern) =
                rule["tool"].as_str().filter(|tool| tool.starts_with("mcp__") && rule["action"] != "allow")
            {
                self.apply(&prefix, pattern, decision)?;
            }
        }
        Ok(())
    }

    fn read_zed(&mut self, server: &str, rules: &Value) -> Result<()> {
        for (tool, rule) in members(&rules["agent"]["tool_permissions"]["tools"]) {
            if let Some(decision @ (Decision::Ask | Decision::Deny)) = Decision::parse(&rule["default"]) {
                self.apply(&format!("mcp:{server}:"), tool, decision)?;
            }
        }
        let profile = &rules["agent"]["profiles"][rules["agent"]["default_profile"].as_str().unwrap_or("write")];
        if profile["enable_all_context_servers"] == false {
            self.are_others_off = true;
            self.named.retain(|_, is_on| !*is_on);
        }
        for (tool, is_on) in members(&profile["context_servers"][server]["tools"]) {
            *self.named.entry(tool.clone()).or_insert(true) &= *is_on == true;
        }
        Ok(())
    }

    /// Codex keeps its rules for tools in the entry itself.
    fn read_codex(&mut self, entry: &Value) -> Result<()> {
        if entry["default_tools_approval_mode"] == "prompt" {
            self.asked.insert("*".into());
        }
        for (tool, rule) in members(&entry["tools"]) {
            if !rule.is_object() {
                let key = quote(&format!("tools.{tool}"));
                return Err(invalid(format!("its {key} may restrict its tools: write enabledTools or disabledTools")));
            }
            if rule["enabled"] == false {
                self.apply("", tool, Decision::Deny)?;
            } else if matches!(rule["approval_mode"].as_str(), Some("prompt" | "writes")) {
                self.apply("", tool, Decision::Ask)?;
            }
        }
        Ok(())
    }

    /// `pattern` is over whole names, which for this server start with `prefix`.
    fn apply(&mut self, prefix: &str, pattern: &str, decision: Decision) -> Result<()> {
        if is_glob(pattern) && pattern.len() > MAX_PATTERN_BYTES {
            return Err(invalid(format!("the pattern {} is over {MAX_PATTERN_BYTES} bytes", quote(pattern))));
        }
        let globs = after_prefix(pattern, prefix);
        let covers_all = globs.iter().any(|glob| glob.chars().all(|c| c == '*'));
        match decision {
            // A lone `*` is the client's default for everything, and no rule about this server.
            Decision::Ask if pattern == "*" => {}
            Decision::Ask if covers_all => self.asked.extend(["*".into()]),
            Decision::Ask => self.asked.extend(globs.into_iter().map(String::from)),
            Decision::Allow | Decision::Deny if covers_all => {
                self.are_others_off = decision == Decision::Deny;
                self.named.clear();
            }
            Decision::Allow | Decision::Deny => {
                globs.into_iter().try_for_each(|glob| self.switch(glob, decision == Decision::Allow))?;
            }
        }
        Ok(())
    }

    /// Overrides the earlier rules for the tools that a name or glob matches.
    fn switch(&mut self, tools: &str, is_on: bool) -> Result<()> {
        if is_glob(tools) {
            self.named.retain(|earlier, _| !covers(tools, earlier));
        }
        self.named.insert(tools.into(), is_on);
        if is_on && let Some((denied, _)) = self.named.iter().find(|(other, is_on)| !**is_on && covers(other, tools)) {
            let denied = quote(denied);
            return Err(invalid(format!("its rules make an exception to {denied}, and disabledTools takes none")));
        }
        Ok(())
    }

    /// The rules as the keys of an entry. `None` if no tool is left.
    pub fn into_lists(self) -> Option<Vec<(&'static str, Vec<String>)>> {
        let listed = |wanted: bool| -> Vec<String> {
            self.named.iter().filter(|(_, is_on)| **is_on == wanted).map(|(tools, _)| tools.clone()).collect()
        };
        let enabled = if self.are_others_off { listed(true) } else { Vec::new() };
        if self.are_others_off && enabled.is_empty() {
            return None;
        }
        // Among plain names, a tool that is off is already missing from `enabled`.
        let needs_disabled = !self.are_others_off || self.named.keys().any(|tools| is_glob(tools));
        let disabled = if needs_disabled { listed(false) } else { Vec::new() };
        let lists = [("enabledTools", enabled), ("disabledTools", disabled), ("askTools", Vec::from_iter(self.asked))];
        Some(lists.into_iter().filter(|(_, tools)| !tools.is_empty()).collect())
    }
}

/// The globs that together match a tool exactly if `pattern` matches the tool's name with `prefix` before it.
fn after_prefix<'a>(pattern: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let mut rests = BTreeSet::from([pattern]);
    for letter in prefix.chars() {
        for rest in std::mem::take(&mut rests) {
            // A `*` may take this letter and stay, or match nothing.
            if rest.starts_with('*') {
                rests.insert(rest);
            }
            rests.extend(rest.trim_start_matches('*').strip_prefix([letter, '?']));
        }
    }
    rests.remove("");
    rests
}
