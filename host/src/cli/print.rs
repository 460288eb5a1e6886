//! `definitions`, `component` and `completions`.

use std::fs;

use mcpo_tools_runtime::{
    settings::Settings,
    tool::{self, Privilege, Tool},
};
use mcpo_tools_shared::Error;
use serde_json::{Value, json};

use super::{
    args::{Format, Print},
    exit::Result,
    grammar::grammar,
    help, output,
};
use crate::{COMPONENT, serve};

pub fn run(command: &Print, settings: &Settings, privilege: Privilege) -> Result {
    match command {
        Print::Definitions { format } => {
            let definitions: Value =
                tool::offered(privilege, settings.allows_scripts()).map(|tool| definition(tool, *format)).collect();
            output::pretty(&definitions.to_string())
        }
        Print::Component { output: Some(path) } => Ok(fs::write(path, COMPONENT).map_err(Error::io("write", path))?),
        Print::Component { output: None } => output::binary(COMPONENT),
        Print::Settings => output::line(help::settings(&grammar()).trim_end()),
        Print::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut grammar(), "mcpo-tools", &mut script);
            output::bytes(&script)
        }
    }
}

fn definition(tool: &Tool, format: Format) -> Value {
    let name = tool.name;
    let description = tool.description;
    let schema = tool.input_schema();
    match format {
        Format::Openai => {
            let function = json!({ "name": name, "description": description, "parameters": schema });
            json!({ "type": "function", "function": function })
        }
        // The Responses API would otherwise make every optional parameter required.
        Format::OpenaiResponses => {
            json!({ "type": "function", "name": name, "description": description, "parameters": schema, "strict": false })
        }
        Format::Anthropic => json!({ "name": name, "description": description, "input_schema": schema }),
        Format::Mcp => json!(serve::definition(tool)),
    }
}
