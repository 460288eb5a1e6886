//! The `manifest.json` of an unpacked MCP bundle, which is a `.mcpb` or `.dxt` file.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::carry::ImportedServer;
use crate::{
    config::strings::{edit_strings, invalid, members},
    internal::Origin,
};

pub fn is_manifest(config: &Value) -> bool {
    config["server"]["mcp_config"].is_object()
}

pub fn server(manifest: &Value, origin: Option<&Origin>) -> Result<ImportedServer> {
    let (origin, folder) = origin
        .and_then(|origin| Some((origin, origin.project.as_deref()?)))
        .ok_or_else(|| invalid("a bundle's paths start at its own folder: import its manifest.json as a file"))?;
    let mut entry = manifest["server"]["mcp_config"].clone();
    let overrides =
        entry.as_object_mut().and_then(|entry| entry.shift_remove("platform_overrides")).unwrap_or_default();
    members(&overrides[&origin.system]).for_each(|(key, value)| entry[key] = value.clone());

    let mut warnings = Vec::new();
    for (key, option) in members(&manifest["user_config"]) {
        let name = key.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let values = match &option["default"] {
            Value::Array(values) if !values.is_empty() => values.iter().map(text_of).collect(),
            Value::Null | Value::Array(_) if option["required"] != true => Vec::new(),
            Value::Null | Value::Array(_) if option["sensitive"] == true => {
                warnings.push(format!("it needs `mcpo-tools secret set {name}`"));
                vec![format!("${{secret:{name}}}")]
            }
            Value::Null | Value::Array(_) => {
                warnings.push(format!(
                    "it is disabled until you let it read the variable {name}, or write the value in its place"
                ));
                entry["disabled"] = true.into();
                vec![format!("${{{name}}}")]
            }
            value => vec![text_of(value)],
        };
        fill(&mut entry, &format!("${{user_config.{key}}}"), &values);
    }
    for (placeholder, value) in [
        ("${__dirname}", folder),
        ("${DESKTOP}", "${HOME}/Desktop"),
        ("${DOCUMENTS}", "${HOME}/Documents"),
        ("${DOWNLOADS}", "${HOME}/Downloads"),
        ("${pathSeparator}", "/"),
        ("${/}", "/"),
    ] {
        fill(&mut entry, placeholder, &[value.into()]);
    }
    entry["cwd"] = folder.into();
    Ok(ImportedServer { entry, warnings, ..ImportedServer::default() })
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// An argument that is only the placeholder becomes one for each value. A variable that would be empty is left out.
fn fill(entry: &mut Value, placeholder: &str, values: &[String]) {
    if let Some(Value::Array(args)) = entry.get_mut("args") {
        let each = |arg: Value| {
            if arg == placeholder { values.iter().map(|value| value.as_str().into()).collect() } else { vec![arg] }
        };
        *args = args.drain(..).flat_map(each).collect();
    }
    if let Some(Value::Object(env)) = entry.get_mut("env").filter(|_| values.is_empty()) {
        env.retain(|_, value| value != placeholder);
    }
    let _ = edit_strings(entry, &mut Vec::new(), &mut |_, text| {
        *text = text.replace(placeholder, &values.join(","));
        Ok(())
    });
}
