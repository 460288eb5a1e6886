//! `definitions`.

use serde_json::json;

use super::{Result, args::Format, output};
use crate::{Privilege, Tool, catalog, mcp};

pub fn print(format: Format, privilege: Privilege) -> Result {
    let definition = |tool: &Tool| {
        let (name, description, schema) = (tool.name, tool.description, tool.input_schema());
        match format {
            Format::Openai => {
                json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema } })
            }
            Format::Anthropic => json!({ "name": name, "description": description, "input_schema": schema }),
            Format::Mcp => json!(mcp::definition(tool)),
        }
    };
    output::pretty(&catalog::offered(privilege).map(definition).collect())
}
