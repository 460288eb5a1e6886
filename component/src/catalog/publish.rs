//! Writes a server's `openapi.json` from its MCP tool list, laid out as mcpo lays it out.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    internal::{About, Route, RouteAction},
    json::{Compact, Json},
    names::{encode, matches_exactly},
    schema::relocate::relocate,
};

/// Stands in for a schema that is missing, is no object, or is nested past the limit.
const ANY_OBJECT: &str = r#"{"type":"object"}"#;
const MODELS: &str = "#/components/schemas/";

/// `tools` are the items of `tools/list`. Of two with one name, the first counts. The spec has every tool, and
/// `filter` makes each caller's view of it.
pub fn publish<'a>(
    about: &About,
    tools: impl Iterator<Item = (Json<'a>, RouteAction)>,
    has_changed: impl Fn(&str) -> bool,
) -> (Vec<u8>, Vec<Route>) {
    let mut writer = Writer::default();
    let mut names = BTreeSet::new();
    for (tool, action) in tools {
        let Some(name) = tool.text_at("name") else { continue };
        if !name.is_empty() && names.insert(name.to_string()) {
            writer.add(&name, tool, action, has_changed(&name), matches_exactly(&about.read_only_tools, &name));
        }
    }
    let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
    let title = given(&about.title).unwrap_or_else(|| about.name.clone());
    let description = given(&about.instructions).unwrap_or_else(|| format!("{title} MCP Server"));
    let version = given(&about.version).unwrap_or_else(|| "1.0".into());
    let info = json!({ "title": title, "description": description, "version": version });
    let servers = json!([{ "url": format!("/{}", encode(&about.name)) }]);
    let paths = writer.paths.join(",");
    let models = writer.models.join(",");
    let security =
        r#""securitySchemes":{"HTTPBearer":{"type":"http","scheme":"bearer"}}},"security":[{"HTTPBearer":[]}]"#;
    let spec = format!(
        r#"{{"openapi":"3.1.0","info":{info},"servers":{servers},"paths":{{{paths}}},"components":{{"schemas":{{{models}}},{security}}}"#
    );
    (spec.into(), writer.routes)
}

#[derive(Default)]
struct Writer {
    /// Members of the document, as text.
    paths: Vec<String>,
    models: Vec<String>,
    routes: Vec<Route>,
    /// The stems of the names given so far, and how many tools have wanted each.
    stems: BTreeMap<String, usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Operation<'a> {
    summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    operation_id: String,
    request_body: Value,
    responses: Value,
    #[serde(rename = "x-mcp-title", skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(rename = "x-mcp-annotations", skip_serializing_if = "Option::is_none")]
    annotations: Option<Compact<'a>>,
    #[serde(rename = "x-mcp-changed", skip_serializing_if = "std::ops::Not::not")]
    is_changed: bool,
}

impl Writer {
    /// `is_vouched_for` is whether the operator says that the tool only reads.
    fn add(&mut self, name: &str, tool: Json, action: RouteAction, has_changed: bool, is_vouched_for: bool) {
        let is_for_apps = is_for_apps(tool);
        let published = (self.paths.len(), self.models.len());
        let object = |key| tool.get(key).filter(|value| value.is_object()).and_then(Json::compact);
        let input = object("inputSchema").map_or(ANY_OBJECT.into(), Compact::into_string);
        let input_json = Json::parse(&input).unwrap_or(Json::NULL);
        let stem = self.stem(name);
        let request = self.model(format!("{stem}_form_model"), input_json);
        let response = match object("outputSchema") {
            // The body is made from the result's content, so it need not match.
            Some(output) => json!({ "anyOf": [self.model(format!("{stem}_response_model"), output.json()), {}] }),
            None => json!({}),
        };
        let has_required = input_json.get("required").is_some_and(|names| names.children().next().is_some());

        // mcpo writes a name into its path as it is, and readers know its paths by the `tool_`. These
        // characters would make a template or end the path.
        let (path, prefix) =
            if name.contains(['{', '}', '?', '#', '%']) { (encode(name), "call") } else { (name.to_owned(), "tool") };
        let annotations = object("annotations").filter(|all| all.json().lone_surrogate().is_none());
        let claims_read_only = annotations
            .as_ref()
            .and_then(|all| all.json().get_last("readOnlyHint"))
            .is_some_and(|hint| hint.as_str() == "true");
        let is_read_only = (claims_read_only || is_vouched_for) && !has_changed;
        let operation = Operation {
            summary: title_case(name),
            description: tool.text_at("description").map(String::from),
            operation_id: format!("{prefix}_{stem}_post"),
            request_body: json!({ "content": content(&request), "required": has_required }),
            responses: json!({
                "200": { "description": "Successful Response", "content": content(&response) },
                "422": { "description": "Validation Error" },
            }),
            title: tool.text_at("title").map(String::from),
            annotations: match (claims_read_only, is_read_only) {
                (false, false) | (true, true) => annotations,
                (false, true) | (true, false) => Some(with_read_only_hint(annotations, is_read_only)),
            },
            is_changed: has_changed,
        };
        self.paths.push(format!(
            r#"{}:{{"post":{}}}"#,
            json!(format!("/{path}")),
            Compact::of(&operation).into_string()
        ));
        let task_support = tool.get("execution").and_then(|execution| execution.text_at("taskSupport"));
        let runs_as_task = task_support.is_some_and(|support| support == "required");
        self.routes.push(Route {
            name: name.into(),
            input_schema: input,
            action,
            claims_read_only,
            has_changed,
            runs_as_task,
            is_for_apps,
        });
        if is_for_apps {
            self.paths.truncate(published.0);
            self.models.truncate(published.1);
        }
    }

    /// The tool's name in the characters that an id may have, and unlike any before it.
    fn stem(&mut self, name: &str) -> String {
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let count = self.stems.entry(plain.clone()).or_default();
        *count += 1;
        // No plain stem has a hyphen.
        if *count == 1 { plain } else { format!("{plain}-{count}") }
    }

    /// Adds a schema to the components, and returns a reference to it.
    fn model(&mut self, name: String, schema: Json) -> Value {
        let home = format!("{MODELS}{name}");
        self.models
            .extend(relocate(schema, &home).into_iter().map(|(ending, model)| format!(r#""{name}{ending}":{model}"#)));
        json!({ "$ref": home })
    }
}

/// Whether MCP Apps keeps the tool from the model, for its own interface to call.
pub fn is_for_apps(tool: Json) -> bool {
    let audiences = tool.pointer("/_meta/ui/visibility").filter(|list| list.is_array());
    audiences.is_some_and(|list| list.children().all(|item| item.value.text().as_deref() != Some("model")))
}

fn with_read_only_hint(annotations: Option<Compact>, is_read_only: bool) -> Compact<'static> {
    let mut all =
        annotations.and_then(|all| all.json().to_value().ok()).filter(Value::is_object).unwrap_or_else(|| json!({}));
    all["readOnlyHint"] = is_read_only.into();
    Compact::of(&all)
}

fn content(schema: &Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

/// mcpo's summary, which is Python's `title()` of the name.
fn title_case(name: &str) -> String {
    let mut title = String::new();
    let mut in_word = false;
    for c in name.replace('_', " ").chars() {
        if in_word {
            title.extend(c.to_lowercase())
        } else {
            title.extend(c.to_uppercase())
        }
        in_word = c.is_lowercase() || c.is_uppercase();
    }
    title
}
