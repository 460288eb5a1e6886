//! The one OpenAPI document of a toolset.

use mcpo_tools_shared::rules::methods;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::{
    config::strings::{Object, edit_strings, members},
    listed_tools::listed_name,
};

const SCHEMAS: &str = "#/components/schemas/";

/// `specs` has each server's name and spec. `path` is where the document is served.
pub fn merge_specs(title: &str, path: &str, specs: &[(String, Vec<u8>)]) -> String {
    let mut paths = Object::new();
    let mut schemas = Object::new();
    for (number, (server, spec)) in specs.iter().enumerate() {
        let mut spec: Value = serde_json::from_slice(spec).unwrap_or_default();
        // Two servers may have schemas of one name.
        let _ = edit_strings(&mut spec, &mut Vec::new(), &mut |keys, text| {
            if let Some(name) = text.strip_prefix(SCHEMAS).filter(|_| keys.last().is_some_and(|key| key == "$ref")) {
                *text = format!("{SCHEMAS}s{number}_{name}");
            }
            Ok(())
        });
        let own = members(&spec["components"]["schemas"]);
        schemas.extend(own.map(|(name, schema)| (format!("s{number}_{name}"), schema.clone())));
        for (route, item) in members(&spec["paths"]).filter(|(_, item)| item["post"].is_object()) {
            let tool = percent_decode_str(route.strip_prefix('/').unwrap_or(route)).decode_utf8_lossy();
            if !methods::is_for_data(&tool) {
                let name = listed_name(server, &tool);
                let mut operation = item["post"].clone();
                operation["operationId"] = name.as_str().into();
                paths.insert(format!("/{name}"), json!({ "post": operation }));
            }
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": title, "version": "1" },
        "servers": [{ "url": path }],
        "paths": paths,
        "components": { "schemas": schemas, "securitySchemes": { "HTTPBearer": { "type": "http", "scheme": "bearer" } } },
    })
    .to_string()
}
