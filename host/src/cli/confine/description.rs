//! Says in a sentence what a local server may touch.

use mcpo_tools_os::project::link_target;
use mcpo_tools_shared::text::revealed;
use serde_json::Value;

use crate::cli::manage::items;

/// `None` for a remote server.
pub fn describe(server: &str, entry: &Value) -> Option<String> {
    entry.get("command")?;
    let server = revealed(server);
    let confine = &entry["confine"];
    if confine.is_null() || confine == false {
        return Some(format!("{server} is not confined, so it has all of your rights."));
    }
    let paths = |key: &str| Vec::from_iter(items(&confine[key]).filter_map(Value::as_str).map(with_target));
    let has_project = confine["project"] == true && entry["per"] != "all";
    let written = has_project.then(|| "the project that it is called from".into()).into_iter().chain(paths("write"));
    let hosts = match &confine["network"] {
        Value::Null | Value::Bool(true) => vec!["the whole network".into()],
        listed => items(listed).filter_map(Value::as_str).map(revealed).collect(),
    };
    let is_offline = hosts.is_empty();
    let rights = [("read and write", written.collect()), ("read", paths("read")), ("reach", hosts)];
    let rights = rights.iter().filter(|(_, targets)| !targets.is_empty());
    let rights = String::from_iter(rights.map(|(verb, targets)| format!(" It may {verb} {}.", targets.join(" and "))));
    let network = if is_offline { ", and has no network" } else { "" };
    Some(format!("{server} is confined.{rights} It cannot see your other files{network}."))
}

/// A path, and where its links lead.
pub fn with_target(path: &str) -> String {
    match link_target(path) {
        Some(real) => format!("{} (a link to {})", revealed(path), revealed(&real.to_string_lossy())),
        None => revealed(path),
    }
}
