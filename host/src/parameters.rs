//! Reads a tool's parameters as models really send them.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use wasmtime::component::Val;

use crate::{
    catalog::{Kind, Parameter, Tool},
    outcome::Fault,
};

/// Room for a 16 MiB parameter with every character escaped.
pub const MAX_BYTES: usize = 100 << 20;

/// A call's parameters, in the order of the WIT function.
pub struct Parameters {
    tool: &'static Tool,
    pub values: Vec<Val>,
}

impl Parameters {
    pub fn parse(tool: &'static Tool, json: &str) -> Result<Self, Fault> {
        if json.len() > MAX_BYTES {
            return Err(Fault::new("too_large", format!("the parameters are over {} MiB", MAX_BYTES >> 20)));
        }
        let invalid = |problem: String| {
            let names = tool.parameters.iter().map(|p| format!("{}{}", p.name, if p.required { "" } else { "?" }));
            let usage = format!("{} takes {}.", tool.name, names.collect::<Vec<_>>().join(", "));
            Fault::new("invalid_parameters", problem).hint(usage)
        };
        let json = Some(json.trim_start_matches('\u{feff}').trim()).filter(|json| !json.is_empty()).unwrap_or("{}");
        let given: Option<BTreeMap<String, &RawValue>> = serde_json::from_str(json).map_err(|error| {
            // A type error would quote the value.
            let cause = if error.is_data() { String::new() } else { format!(": {error}") };
            invalid(format!("the parameters are not a JSON object{cause}"))
        })?;
        let given = given.unwrap_or_default();
        if let Some(unknown) = given.keys().find(|name| tool.parameters.iter().all(|p| p.name != *name)) {
            return Err(invalid(format!("unknown parameter {:?}", clip(unknown))));
        }
        let values = tool.parameters.iter().map(|parameter| {
            let name = parameter.name;
            let value = given.get(name).map(|raw| raw.get()).filter(|raw| *raw != "null").map(|raw| {
                convert(parameter, raw).ok_or_else(|| invalid(format!("{name} must be {}", expected(parameter.kind))))
            });
            match (value.transpose()?, parameter.required) {
                (value, false) => Ok(Val::Option(value.map(Box::new))),
                (value, true) => value.ok_or_else(|| invalid(format!("missing parameter {name}"))),
            }
        });
        Ok(Self { tool, values: values.collect::<Result<_, _>>()? })
    }

    fn get(&self, name: &str) -> Option<&Val> {
        match &self.values[self.tool.parameters.iter().position(|p| p.name == name)?] {
            Val::Option(value) => value.as_deref(),
            value => Some(value),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let Val::String(text) = self.get(name)? else { return None };
        Some(text)
    }

    pub fn seconds(&self, name: &str) -> Option<f64> {
        let Val::Float64(seconds) = self.get(name)? else { return None };
        Some(*seconds)
    }

    /// `server/tool`, or the server alone.
    pub fn target(&self) -> Option<String> {
        let server = self.text("server_name")?;
        Some(self.text("tool_name").map_or_else(|| server.to_owned(), |tool| format!("{server}/{tool}")))
    }
}

/// As much of a name as a message or log may hold.
pub fn clip(name: &str) -> String {
    name.chars().take(400).collect()
}

fn expected(kind: Kind) -> &'static str {
    match kind {
        Kind::String => "a string of valid Unicode",
        Kind::Bool => "true or false",
        Kind::U32 => "a whole number from 0 to 4294967295",
        Kind::F64 => "a number",
    }
}

fn convert(parameter: &Parameter, raw: &str) -> Option<Val> {
    let text: Option<String> = if raw.starts_with('"') { Some(serde_json::from_str(raw).ok()?) } else { None };
    let scalar = text.as_deref().unwrap_or(raw).trim();
    match parameter.kind {
        Kind::String => {
            let holds_json = parameter.name.ends_with("_json") || parameter.name == "config_text";
            text.or_else(|| holds_json.then(|| raw.into())).map(Val::String)
        }
        Kind::Bool => scalar.to_lowercase().parse().ok().map(Val::Bool),
        Kind::F64 => scalar.parse().ok().map(Val::Float64),
        Kind::U32 => {
            let number: f64 = scalar.parse().ok()?;
            (f64::from(number as u32) == number).then_some(Val::U32(number as u32))
        }
    }
}
