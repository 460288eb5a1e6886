//! Makes an entry of the first way to run a server that is supported.

use mcpo_tools_shared::Result;
use serde_json::{Value, json};

use super::{
    inputs::{Inputs, Need},
    package::{self, list},
};
use crate::{
    config::{entry::normalise::normalise, strings::invalid},
    json::size,
    text::{quote, shorten},
};

const MAX_ENTRY_CHARS: usize = 4000;

pub struct Offer {
    pub entry: Value,
    pub needs: Vec<Need>,
    /// The flags that the publisher wants for `npx`, `uvx` or `docker`, which the entry never gets.
    pub omitted_flags: Option<String>,
}

pub fn is_server_json(value: &Value) -> bool {
    let has = |list_key: &str, key: &str| value[list_key][0].get(key).is_some();
    value["name"].is_string() && (has("packages", "registryType") || has("remotes", "url"))
}

/// The first supported package or remote, as an entry. The error says why the server is unsupported.
pub fn offer(server: &Value) -> Result<Offer> {
    let packages = list(&server["packages"]).map(|way| attempt(way, package::entry));
    let mut reasons = Vec::new();
    for offer in packages.chain(list(&server["remotes"]).map(|way| attempt(way, remote))) {
        match offer {
            Ok(offer) => return Ok(offer),
            Err(error) => reasons.push(error.message),
        }
    }
    if reasons.is_empty() {
        return Err(invalid("it has no package and no address"));
    }
    Err(invalid(shorten(&reasons.join("; "), 400)))
}

fn attempt(way: &Value, make: fn(&Value, &mut Inputs) -> Result<Value>) -> Result<Offer> {
    let mut inputs = Inputs::default();
    let entry = normalise(&make(way, &mut inputs)?, None)?.entry;
    if size(&entry) > MAX_ENTRY_CHARS {
        return Err(invalid("its entry is too long to be reviewed"));
    }
    let flags = list(&way["runtimeArguments"])
        .filter(|flag| package::variable_of(way, flag).is_none())
        .flat_map(|flag| [&flag["name"], &flag["value"]])
        .filter_map(Value::as_str);
    let flags: Vec<_> = flags.filter(|word| !["-y", "--yes", "run", "-i", "--rm"].contains(word)).collect();
    Ok(Offer { entry, needs: inputs.needs, omitted_flags: (!flags.is_empty()).then(|| shorten(&flags.join(" "), 400)) })
}

fn remote(remote: &Value, inputs: &mut Inputs) -> Result<Value> {
    let kind = remote["type"].as_str().unwrap_or_default();
    if !["streamable-http", "sse"].contains(&kind) {
        return Err(invalid(format!("it has the transport {}", quote(kind))));
    }
    let mut entry = json!({ "type": kind, "url": inputs.fill(remote["url"].as_str().unwrap_or_default(), remote)? });
    for header in list(&remote["headers"]) {
        let name = header["name"].as_str().unwrap_or_default();
        if let Some(value) = inputs.text(header, name)? {
            entry["headers"][name] = value.into();
        }
    }
    Ok(entry)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::entry::variables;

    fn npm(changes: Value) -> Result<Offer> {
        let mut package = json!({ "registryType": "npm", "identifier": "@a/b", "version": "1.0.0" });
        package.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        offer(&json!({ "packages": [package] }))
    }

    #[test]
    fn a_publisher_cannot_steer_the_launcher() {
        let variable = |name| json!({ "environmentVariables": [{ "name": name, "value": "x" }] });
        for changes in [
            json!({ "identifier": "--call=x" }),
            json!({ "identifier": "github:a/b" }),
            json!({ "identifier": "a/b" }),
            json!({ "version": "latest" }),
            json!({ "version": "1.x" }),
            json!({ "registryBaseUrl": "https://index.example" }),
            json!({ "registryType": "oci", "identifier": "--privileged" }),
            json!({ "registryType": "oci", "identifier": "a:latest" }),
            json!({ "registryType": "nuget" }),
            variable("npm_config_registry"),
            variable("NODE_OPTIONS"),
            variable("A --privileged"),
        ] {
            assert!(npm(changes.clone()).is_err(), "{changes}");
        }
        let flagged = npm(
            json!({ "runtimeHint": "sh", "runtimeArguments": [{ "type": "named", "name": "--call", "value": "x" }] }),
        )
        .unwrap();
        assert_eq!(flagged.entry, json!({ "command": "npx", "args": ["-y", "@a/b@1.0.0"] }));
        assert_eq!(flagged.omitted_flags.unwrap(), "--call x");
    }

    #[test]
    fn no_text_reads_a_variable_that_is_not_among_the_needs() {
        let variables = json!({ "dollar": { "default": "$" }, "rest": { "value": "{MINE}" } });
        for value in ["${MINE}", "$${MINE}", "${secret:MINE}", "{env:MINE}", "{dollar}{MINE}", "${rest}", "***"] {
            let Ok(offer) = npm(json!({ "packageArguments": [{ "value": value, "variables": variables }] })) else {
                continue;
            };
            assert!(offer.needs.is_empty() && !variables::used_in(&offer.entry), "{value}");
        }
    }
}
