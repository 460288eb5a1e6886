//! All that a host needs to confine one server.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{
    entry::{
        agent_entry_policy,
        confine::Rules,
        keys::{self, Variables},
        kind::ServerKind,
        program,
        runner::Runner,
        variables,
    },
    strings::{each_string, invalid, items, members},
};
use crate::internal::{Confinement, LocalEntry};

/// Stands for a value that a confined server may have chosen. No path can contain a NUL.
const UNTRUSTED: &str = "\0";

pub fn words(entry: &Value) -> Vec<&str> {
    items(&entry["args"]).filter_map(Value::as_str).collect()
}

/// `entry` is normalised, and its variables are not expanded. `None` for a kind that runs no program here.
pub fn local_entry(name: &str, project: Option<String>, kind: ServerKind, entry: &Value) -> Option<LocalEntry> {
    let command = match kind {
        ServerKind::Local => entry["command"].as_str()?,
        ServerKind::Remote | ServerKind::Rest => return None,
    };
    let is_from_agent = agent_entry_policy::is_marked(entry);
    let program = program::identity(command, &words(entry));
    // A server that an agent added never gets the private folder of the operator's server of the same name.
    let program = if is_from_agent { format!("{program} (added with CONFINED_EXEC)") } else { program };
    let is_confined = super::entry::confine::is_asked_for(entry);
    Some(LocalEntry { name: name.into(), project, program, is_confined, is_from_agent, package: None })
}

/// Expands an entry without trusting its `envFile`, which a confined server can write.
pub fn distrusting(
    mut entry: Value,
    is_from_file: impl Fn(&str) -> bool,
    look_up: impl Fn(&str) -> Option<String>,
) -> Result<Value> {
    variables::expand(&mut entry, |name| if is_from_file(name) { Some(UNTRUSTED.into()) } else { look_up(name) })?;
    let args = words(&entry);
    let runner = Runner::parse(entry["command"].as_str().unwrap_or_default(), &args)?;
    let for_runner = runner.map_or(0, |runner| runner.operand.map_or(args.len(), |(place, _)| place + 1));
    let mut is_steered = args[..for_runner].iter().any(|word| word.contains(UNTRUSTED));
    for key in keys::all().filter(|key| key.variables == Variables::Trusted) {
        each_string(&entry[key.name], &mut Vec::new(), &mut |_, text| is_steered |= text.contains(UNTRUSTED));
    }
    if is_steered {
        return Err(invalid(
            "its program, cwd or confine takes a variable from its envFile, which a confined server can write. Move that \
             file out of every path under write",
        ));
    }
    Ok(entry)
}

/// `trusted` is the expanded entry, without any value that a confined server may have chosen. Access to files is
/// granted only from `trusted`.
pub fn confinement(Rules { project, read, write, hosts }: Rules, entry: LocalEntry, trusted: &Value) -> Confinement {
    let variables =
        members(&trusted["env"]).filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
    Confinement {
        read,
        write,
        project,
        hosts,
        trusted_args: words(trusted).into_iter().map(String::from).collect(),
        trusted_env: variables.filter(|(_, value)| !value.contains(UNTRUSTED) && !entry.is_from_agent).collect(),
        entry,
    }
}
