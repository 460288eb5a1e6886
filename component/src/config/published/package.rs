//! The command that runs a package of a `server.json`. The publisher chooses nothing that comes before the package's name.

use mcpo_tools_shared::Result;
use serde_json::{Value, json};

use super::inputs::Inputs;
use crate::{
    config::{
        entry::agent_entry_policy::steers_runner,
        strings::{Object, invalid},
    },
    text::quote,
};

/// The entry that runs a package. The error says why the package is unsupported.
pub fn entry(package: &Value, inputs: &mut Inputs) -> Result<Value> {
    let kind = package["registryType"].as_str().unwrap_or_default();
    let env = environment(package, inputs)?;
    let (command, mut args): (_, Vec<String>) = match kind {
        "npm" => ("npx", vec!["-y".into(), pinned(package, "@", "npmjs.org")?]),
        "pypi" => ("uvx", vec![pinned(package, "==", "pypi.org")?]),
        "oci" => {
            let passed = env.keys().flat_map(|name| ["-e", name]);
            (
                "docker",
                ["run", "-i", "--rm"].into_iter().chain(passed).map(String::from).chain([image(package)?]).collect(),
            )
        }
        _ => return Err(invalid(format!("it is a {} package", quote(kind)))),
    };
    if package["transport"].get("type").is_some_and(|transport| transport != "stdio") {
        return Err(invalid("its package listens on a port, and does not speak stdio"));
    }
    for (position, argument) in (1..).zip(list(&package["packageArguments"])) {
        args.extend(words(argument, position, inputs)?);
    }
    let mut entry = json!({ "command": command, "args": args });
    if !env.is_empty() {
        entry["env"] = env.into();
    }
    Ok(entry)
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn environment(package: &Value, inputs: &mut Inputs) -> Result<Object> {
    let mut env = Object::new();
    let from_flags: Vec<_> = list(&package["runtimeArguments"]).filter_map(|flag| variable_of(package, flag)).collect();
    for variable in list(&package["environmentVariables"]).chain(&from_flags) {
        let name = variable["name"].as_str().unwrap_or_default();
        let Some(value) = inputs.text(variable, name)? else { continue };
        if steers_runner(name) {
            return Err(invalid(format!("it sets the variable {}, which could change what is run", quote(name))));
        }
        env.insert(name.into(), value.into());
    }
    Ok(env)
}

/// Docker's `-e NAME=VALUE` as a variable, whose value then stays off the command line.
pub fn variable_of(package: &Value, flag: &Value) -> Option<Value> {
    let is_variable = package["registryType"] == "oci" && (flag["name"] == "-e" || flag["name"] == "--env");
    let (name, template) = flag["value"].as_str().filter(|_| is_variable)?.split_once('=')?;
    let mut variable = flag.clone();
    variable["name"] = name.into();
    variable["value"] = template.into();
    // An input that is the whole value is asked for under the variable's name.
    if let Some(input) = flag["variables"].get(template.trim_matches(['{', '}'])).filter(|_| template.starts_with('{'))
    {
        variable["value"] = format!("{{{name}}}").into();
        variable["variables"] = json!({ name: input });
    }
    Some(variable)
}

fn words(argument: &Value, position: usize, inputs: &mut Inputs) -> Result<Vec<String>> {
    let flag = argument["name"].as_str().filter(|_| argument["type"] == "named");
    let name = argument["valueHint"].as_str().or(flag).map_or(format!("argument_{position}"), String::from);
    let Some(value) = inputs.text(argument, &name)? else { return Ok(Vec::new()) };
    let flag = flag.map(|flag| inputs.fill(flag, &Value::Null)).transpose()?;
    Ok(flag.into_iter().chain([value]).collect())
}

/// Whether `text` starts with a letter or a digit, and has only letters, digits and the characters of `others`.
fn is_plain(text: &str, others: &str) -> bool {
    text.len() <= 256
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

fn version(package: &Value) -> Result<&str> {
    let is_exact = |version: &&str| {
        is_plain(version, ".+-!")
            && version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
            && !version.contains(".x")
    };
    package["version"].as_str().filter(is_exact).ok_or_else(|| invalid("its package has no exact version"))
}

/// The package's name and exact version. A package from a private index is refused, since a stranger may own the same
/// name on the `public` index.
fn pinned(package: &Value, separator: &str, public: &str) -> Result<String> {
    let name = package["identifier"].as_str().unwrap_or_default();
    let parts = name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')).map_or([name; 2], Into::into);
    if !parts.iter().all(|part| is_plain(part, "._-")) {
        return Err(invalid(format!("{} is no package's name", quote(name))));
    }
    let host = package["registryBaseUrl"].as_str().map(|url| url.trim_start_matches("https://").trim_end_matches('/'));
    if host.is_some_and(|host| host.trim_start_matches("registry.") != public) {
        return Err(invalid("its package is on an index of its own"));
    }
    Ok(format!("{name}{separator}{}", version(package)?))
}

fn image(package: &Value) -> Result<String> {
    let name = package["identifier"]
        .as_str()
        .filter(|name| is_plain(name, "._-/:@"))
        .ok_or_else(|| invalid("its image has no valid name"))?;
    match name.rsplit('/').next().and_then(|last| last.rsplit_once(':')) {
        Some((_, "latest")) => Err(invalid("its image has no exact version")),
        Some(_) => Ok(name.into()),
        None => Ok(format!("{name}:{}", version(package)?)),
    }
}
