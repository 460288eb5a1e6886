//! Which version of its package an entry names, and how to ask for the latest.

use serde_json::{Value, json};

use crate::{
    config::{
        confinement::words,
        entry::runner::{Role, Runner, is_package_name, split_version},
    },
    internal::{Launch, Package},
};

/// `None` for a file, a URL, or a name with a variable in it. `launch_of` takes the entry that looks the package up.
pub fn package_of(entry: &Value, launch_of: impl FnOnce(Value) -> Launch) -> Option<Package> {
    let args = words(entry);
    let runner = Runner::parse(entry["command"].as_str()?, &args).ok()??;
    let (place, given) = runner.package()?;
    let (name, rest) = split_version(given);
    let (extras, rest) = rest.split_at(rest.find(']').map_or(0, |end| end + 1));
    let is_exact = |version: &&str| {
        version.starts_with(|c: char| c.is_ascii_digit())
            && !version.contains(['*', ','])
            && !version.split('.').any(|part| part.eq_ignore_ascii_case("x"))
            && (!runner.is_npm || version.split('.').count() > 2)
    };
    let argument = args[place];
    let separator = if runner.is_npm { "@" } else { "==" };
    is_package_name(name).then(|| Package {
        is_npm: runner.is_npm,
        name: name.into(),
        version: rest.strip_prefix('@').or(rest.strip_prefix("==")).filter(is_exact).map(Into::into),
        argument: argument.into(),
        prefix: format!("{}{name}{extras}{separator}", &argument[..argument.len() - given.len()]),
        lookup: launch_of(lookup(&runner, name, entry)),
    })
}

fn lookup(runner: &Runner, name: &str, entry: &Value) -> Value {
    let roles = [Role::DefaultIndex, Role::ExtraIndex, Role::Resolution, Role::SettingsFile];
    let options =
        runner.options.iter().filter(|option| roles.contains(&option.role) || option.name.starts_with("--//"));
    let options =
        options.map(|option| option.value.map_or(option.name.into(), |value| format!("{}={value}", option.name)));
    let (command, before, after): (_, &[&str], &[&str]) = match runner.is_npm {
        true => ("npm", &["view"], &["--", name, "version"]),
        false => ("uv", &["pip", "compile", "--quiet", "--no-deps", "--no-header", "--no-annotate"], &["-"]),
    };
    let text = |word: &&str| word.to_string();
    let args = Vec::from_iter(before.iter().map(text).chain(options).chain(after.iter().map(text)));
    // The server's own variables may not be set here, and the package manager needs none of them.
    let mut env = entry["env"].as_object().cloned().unwrap_or_default();
    env.retain(|name, _| ["NPM_", "UV_"].iter().any(|start| name.to_uppercase().starts_with(start)));
    json!({ "command": command, "args": args, "env": env })
}
