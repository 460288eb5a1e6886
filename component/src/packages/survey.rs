//! Finds the paths that an entry tells its server to work on.

use serde_json::{Value, json};

use crate::{
    config::{
        confinement::words,
        entry::{runner::Runner, sharing, variables},
        strings::members,
    },
    internal::{EntrySurvey, NamedPath},
};

/// Addresses that name a file on this machine.
const SCHEMES: [&str; 4] = ["file://", "sqlite://", "sqlite3://", "duckdb://"];

/// `entry` is normalised, as JSON.
pub fn survey(entry: &str, environment: &[(String, String)]) -> EntrySurvey {
    let entry: Value = serde_json::from_str(entry).unwrap_or_default();
    let args = words(&entry);
    let runner = Runner::parse(entry["command"].as_str().unwrap_or_default(), &args);
    let first_own = runner.iter().flatten().find_map(|runner| runner.operand).map_or(0, |(place, _)| place + 1);
    let option_before = |place: usize| args[first_own..place].last().copied().filter(|word| word.starts_with('-'));
    let arguments = (first_own..args.len()).map(|place| match args[place].split_once('=') {
        Some((option, value)) if !option.contains('/') => (option, value),
        _ => (option_before(place).unwrap_or_default(), args[place]),
    });
    let variables = members(&entry["env"]).filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    let paths = arguments.chain(variables).flat_map(|(label, value)| {
        paths_in(value).into_iter().filter_map(|written| {
            let path = expanded(written, environment).filter(|path| path.starts_with('/'))?;
            Some(NamedPath { written: written.into(), path, label: label.into() })
        })
    });
    EntrySurvey {
        runs_package: !matches!(runner, Ok(None)),
        paths: paths.collect(),
        uses_project: variables::uses_project(&entry) || sharing::has_dotted_argument(&entry),
        uses_variables: !variables::environment_names_in(&entry).is_empty(),
    }
}

/// A value may be an address, or a list of paths.
fn paths_in(value: &str) -> Vec<&str> {
    if let Some(rest) = SCHEMES.iter().find_map(|scheme| value.strip_prefix(scheme)) {
        // SQLAlchemy puts a fourth slash before an absolute path.
        let path = if rest.starts_with("//") { &rest[1..] } else { rest };
        return path.split('?').take(1).collect();
    }
    let parts = Vec::from_iter(value.split([',', ':', ';']).map(str::trim));
    if parts.iter().all(|part| part.starts_with('/')) { parts } else { vec![value] }
}

/// `None` if it has a secret, the project, or a variable that is not set.
fn expanded(written: &str, environment: &[(String, String)]) -> Option<String> {
    let mut holder = json!({ "cwd": written });
    let look_up = |name: &str| environment.iter().find(|(set, _)| set == name).map(|(_, value)| value.clone());
    variables::expand(&mut holder, look_up).ok()?;
    holder["cwd"].as_str().map(String::from)
}
