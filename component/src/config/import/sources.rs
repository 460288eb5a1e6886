//! The places in which a client keeps rules: the imported file, its part for each project, and the files beside it.

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::{
    config::{
        file::pasted::{is_blank, parse_foreign},
        strings::invalid,
    },
    internal::{Origin, RuleFile},
};

pub struct RuleSource {
    /// `None` if the rules hold in every project.
    pub project: Option<String>,
    /// The error says which file cannot be read.
    pub rules: Result<Value>,
    /// Whether this is Gemini CLI's list of servers that are switched off. Only the file's name identifies that list.
    pub is_enablement_list: bool,
}

pub fn collect(config: &Value, origin: Option<&Origin>) -> Vec<RuleSource> {
    let mut sources = Vec::new();
    add(&mut sources, origin.and_then(|origin| origin.project.clone()), Ok(config.clone()), false);
    for RuleFile { path, project, text } in origin.iter().flat_map(|origin| &origin.rule_files) {
        let rules = match text {
            Ok(text) if is_blank(text) => continue,
            Ok(text) => parse_foreign(text),
            Err(cause) => Err(invalid(cause)),
        };
        let rules =
            rules.map_err(|cause| invalid(format!("the rules in {path} cannot be read, and may restrict it: {cause}")));
        add(&mut sources, project.clone(), rules, path.ends_with("mcp-server-enablement.json"));
    }
    sources
}

fn add(sources: &mut Vec<RuleSource>, project: Option<String>, mut rules: Result<Value>, is_enablement_list: bool) {
    if let Some(Value::Object(projects)) =
        rules.as_mut().ok().and_then(|rules| rules.get_mut("projects")).map(Value::take)
    {
        let of_project = |(folder, rules)| RuleSource { project: Some(folder), rules: Ok(rules), is_enablement_list };
        sources.extend(projects.into_iter().map(of_project));
    }
    sources.push(RuleSource { project, rules, is_enablement_list });
}
