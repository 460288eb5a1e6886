//! A tool with its parameters, read as models really send them.

use std::{collections::BTreeMap, fmt::Display, time::Duration};

use mcpo_tools_protocol::event::Listener;
use mcpo_tools_shared::{Code, Error, encoding::decode, text::clip};
use serde_json::value::RawValue;
use wasmtime::component::Val;

use super::{
    catalog::{self, Kind, Parameter, Tool},
    request::{CallTool, Request},
};
use crate::internal::Origin;

/// Room for a 16 MiB parameter with every character escaped.
pub const MAX_PARAMETER_BYTES: usize = 100 << 20;
/// A name that is more edits than this from every tool's gets no suggestion.
const MAX_SLIP: usize = 5;

#[derive(Clone)]
pub struct Call {
    pub tool: &'static Tool,
    /// In the order of the WIT function.
    pub values: Vec<Val>,
    /// For a caller that wants a server's events.
    pub listener: Option<Listener>,
    /// The origin of the file that an import's text is from.
    pub origin: Option<Origin>,
    /// What a person has allowed the entry of an upsert.
    pub approvals: Vec<String>,
}

impl<R: Request> From<R> for Call {
    fn from(request: R) -> Self {
        Self { tool: R::tool(), values: request.into_values(), listener: None, origin: None, approvals: Vec::new() }
    }
}

impl Call {
    pub fn parse(name: &str, json: &str) -> Result<Self, Error> {
        let tool = catalog::find(name).ok_or_else(|| unknown_tool(name))?;
        if json.len() > MAX_PARAMETER_BYTES {
            return Err(too_large());
        }
        match values(tool, json) {
            Ok(values) => Ok(Self { tool, values, listener: None, origin: None, approvals: Vec::new() }),
            Err(error) => Err(error.hint(usage(tool))),
        }
    }

    fn get(&self, name: &str) -> Option<&Val> {
        let position = self.tool.parameters.iter().position(|parameter| parameter.name == name)?;
        match &self.values[position] {
            Val::Option(value) => value.as_deref(),
            value => Some(value),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let Val::String(text) = self.get(name)? else { return None };
        Some(text)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        let Val::Float64(number) = self.get(name)? else { return None };
        Some(*number)
    }

    /// What the call is about: `server/tool`, or the server alone.
    pub fn subject(&self) -> Option<String> {
        let server = self.text("server_name")?;
        match self.text("tool_name") {
            Some(tool) => Some(format!("{server}/{tool}")),
            None => Some(server.into()),
        }
    }

    /// How long the call's parameters ask it to wait.
    pub fn wait(&self) -> Duration {
        let seconds = self.number("timeout_seconds").or(self.number("wait_seconds")).unwrap_or_default();
        Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
    }
}

pub fn too_large() -> Error {
    Code::TooLarge.because(format!("the parameters are over {} MiB", MAX_PARAMETER_BYTES >> 20))
}

fn unknown_tool(name: &str) -> Error {
    let name = clip(name);
    let distances = catalog::tools().iter().map(|tool| (strsim::damerau_levenshtein(tool.name, &name), tool.name));
    let suggestion = match distances.min() {
        Some((edits, nearest)) if edits <= MAX_SLIP => format!("Did you mean {nearest}? "),
        _ => String::new(),
    };
    Code::UnknownTool
        .because(format!("there is no tool {name:?}"))
        .hint(format!("{suggestion}An MCP server's own tools run through {}.", CallTool::tool().name))
}

fn usage(tool: &Tool) -> String {
    let spell = |parameter: &Parameter| format!("{}{}", parameter.name, if parameter.required { "" } else { "?" });
    let names: Vec<_> = tool.parameters.iter().map(spell).collect();
    format!("{} takes {}.", tool.name, names.join(", "))
}

fn invalid(problem: impl Display) -> Error {
    Code::InvalidParameters.because(problem)
}

/// The error says what is wrong, and never quotes a value.
fn values(tool: &Tool, json: &str) -> Result<Vec<Val>, Error> {
    // A caller that has read the parameters from a file may have left its byte order mark in.
    let json = decode(json.as_bytes()).map_err(|not_text| invalid(format!("the parameters are {not_text}")))?;
    let given = members(&json)?;
    let known = |name: &String| tool.parameters.iter().any(|parameter| parameter.name == name);
    if let Some(unknown) = given.keys().find(|name| !known(name)) {
        return Err(invalid(format!("unknown parameter {:?}", clip(unknown))));
    }
    let mut values = Vec::new();
    for parameter in tool.parameters {
        let Parameter { name, kind, required, .. } = *parameter;
        let value = match given.get(name).map(|raw| raw.get()) {
            None | Some("null") => None,
            Some(raw) => {
                Some(convert(parameter, raw).ok_or_else(|| invalid(format!("{name} must be {}", expected(kind))))?)
            }
        };
        values.push(match value {
            value if !required => Val::Option(value.map(Box::new)),
            Some(value) => value,
            None => return Err(invalid(format!("missing parameter {name}"))),
        });
    }
    Ok(values)
}

fn members(json: &str) -> Result<BTreeMap<String, &RawValue>, Error> {
    match json.trim() {
        "" | "null" => Ok(BTreeMap::new()),
        json => match serde_json::from_str(json) {
            Ok(members) => Ok(members),
            // A type error would quote the value.
            Err(error) if error.is_data() => Err(invalid("the parameters are not a JSON object")),
            Err(error) => Err(invalid(format!("the parameters are not a JSON object: {error}"))),
        },
    }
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
