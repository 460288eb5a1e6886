//! Reads each client's rules for tools. Most are patterns over names that start with the server's.

use std::collections::{BTreeMap, BTreeSet};

use mcpo_tools_shared::Result;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::{
    config::strings::{invalid, items, members},
    text::quote,
};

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
    /// The tools that a rule names, and whether each is on.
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
        for (pattern, decision) in all {
            decision.map_or(Ok(()), |decision| self.apply(&format!("{server}_"), pattern, decision))?;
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
            match rule["approval_mode"].as_str() {
                Some("prompt" | "writes") => self.apply("", tool, Decision::Ask)?,
                _ if rule["enabled"] == false => self.apply("", tool, Decision::Deny)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// `pattern` is over whole names, which for this server start with `prefix`.
    fn apply(&mut self, prefix: &str, pattern: &str, decision: Decision) -> Result<()> {
        let fixed = pattern.split(['*', '?']).next().unwrap_or_default();
        let is_on = decision != Decision::Deny;
        let covers_all = pattern.ends_with('*') && WildMatch::new(pattern).matches(prefix);
        let may_cover_some = fixed != pattern && (fixed.starts_with(prefix) || prefix.starts_with(fixed));
        if fixed == pattern {
            self.named.extend(pattern.strip_prefix(prefix).map(|tool| (tool.into(), is_on)));
        } else if covers_all {
            self.are_others_off = !is_on;
            self.named.clear();
        } else if may_cover_some && !is_on {
            let pattern = quote(pattern);
            return Err(invalid(format!(
                "the pattern {pattern} may switch some of its tools off, and disabledTools takes only names"
            )));
        }
        // A lone `*` is the client's default for everything, and no rule about this server.
        if decision == Decision::Ask && pattern != "*" {
            match pattern.strip_prefix(prefix) {
                Some(glob) => self.asked.extend([glob.into()]),
                // Asking too often is safe.
                None if covers_all || may_cover_some => self.asked.extend(["*".into()]),
                None => {}
            }
        }
        Ok(())
    }

    /// The rules as the keys of an entry. `None` if no tool is left.
    pub fn into_lists(self) -> Option<Vec<(&'static str, Vec<String>)>> {
        // If the other tools are off, the list names the tools that are on, and the other way round.
        let key = if self.are_others_off { "enabledTools" } else { "disabledTools" };
        let exceptions = self.named.into_iter().filter(|(_, is_on)| *is_on == self.are_others_off);
        let listed: Vec<_> = exceptions.map(|(tool, _)| tool).collect();
        if self.are_others_off && listed.is_empty() {
            return None;
        }
        let lists = [(key, listed), ("askTools", self.asked.into_iter().collect())];
        Some(lists.into_iter().filter(|(_, tools)| !tools.is_empty()).collect())
    }
}
