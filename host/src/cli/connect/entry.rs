//! The entry with which a client starts us.

use mcpo_tools_os::process::InstalledProgram;
use mcpo_tools_runtime::{
    internal::{ClientEdit, ConnectMode},
    settings::{SETTINGS, Scope, Settings, variable},
};
use mcpo_tools_shared::{
    Error,
    clients::{Client, EntryShape},
};
use serde_json::{Map, Value, json};

/// The variables that say where our own files are. A client may not pass them on.
const FOLDER_VARIABLES: [&str; 3] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];

/// The edit that writes our entries. The caller adds any servers to move.
pub fn edit(settings: &Settings, client: &Client, mode: ConnectMode) -> Result<ClientEdit, Error> {
    let mut capped = settings.clone();
    capped.max_result_chars.get_or_insert(client.result_cap);
    Ok(ClientEdit {
        client: client.name.into(),
        mode,
        entry: entry(settings, client, &arguments(capped))?,
        wrapper: entry(settings, client, &arguments(settings.clone()))?,
        is_cap_given: settings.max_result_chars.is_some(),
        moved: Vec::new(),
        steps: Vec::new(),
        variables: Vec::new(),
    })
}

fn entry(settings: &Settings, client: &Client, arguments: &[String]) -> Result<String, Error> {
    let installed = InstalledProgram::find();
    let program = installed.path().ok_or_else(|| Error::internal("this program cannot find its own file"))?;
    let set = FOLDER_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name.into(), variable(name).filter(|folder| !folder.is_empty())?.into())));
    let variables: Map<String, Value> = set.filter(|_| settings.home.is_none()).collect();
    Ok(shaped(client.entry_shape, &program.to_string_lossy(), arguments, variables).to_string())
}

fn shaped(shape: EntryShape, command: &str, args: &[String], variables: Map<String, Value>) -> Value {
    let (mut entry, variables_key) = match shape {
        EntryShape::Plain => (json!({ "command": command, "args": args }), "env"),
        EntryShape::Typed => (json!({ "type": "stdio", "command": command, "args": args }), "env"),
        EntryShape::WithTools => (json!({ "type": "local", "command": command, "args": args, "tools": ["*"] }), "env"),
        EntryShape::CommandList => {
            let words = [&[command.to_owned()], args].concat();
            (json!({ "type": "local", "command": words }), "environment")
        }
    };
    if !variables.is_empty() {
        entry[variables_key] = variables.into();
    }
    entry
}

/// A client starts us with few variables, so each setting but the key becomes a flag.
fn arguments(mut settings: Settings) -> Vec<String> {
    // The entry is for all of the client's projects.
    settings.project = None;
    let mut args = vec!["serve".to_owned()];
    args.extend(settings.base_url.is_none().then(|| "--up".into()));
    for (variable, value) in settings.variables(&[Scope::Guest, Scope::Host, Scope::Gateway]) {
        let setting = SETTINGS.iter().find(|setting| setting.variable == variable);
        args.extend(setting.map(|setting| format!("--{}", setting.nickname.map_or(setting.flag(), String::from))));
        args.push(value);
    }
    args
}
