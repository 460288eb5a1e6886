//! From a document to its tools.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    body::{self, DeclaredBody},
    document::{self, Document, first_address, is_true, items},
    names::{self, Candidate},
    operation::{BODY, Encoding, Operation, Place},
    parameters::{self, Declared, Fixed},
    request::{check_template, placeholders},
    schema::{Converter, Members},
};
use crate::{
    internal::Service,
    json::{Json, to_string},
    text::quote,
};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const MAX_OPERATIONS: usize = 50_000;
/// For the schemas that one tool refers to, and for those of all tools together.
const MAX_DEFINITION_BYTES: usize = 64 << 10;
const MAX_ALL_DEFINITION_BYTES: usize = 16 << 20;
/// A spec has to stay below the limit of a reply.
const MAX_TOOLS_BYTES: usize = 40 << 20;
/// The server's log names all.
const MAX_NAMED_LEFT_OUT: usize = 40;

/// One operation, as the document has it.
struct Source<'a> {
    method: String,
    path: String,
    path_item: Json<'a>,
    operation: Json<'a>,
}

pub fn read_document(bytes: Vec<u8>, fixed: &Fixed) -> Result<Service, String> {
    let text = document::parse(bytes)?;
    let document = Document::new(text.json())?;
    let mut left_out = Vec::new();
    let sources = sources(&document, &mut left_out)?;
    let candidate = |source: &Source| {
        Candidate::new(source.operation.text_at("operationId").as_deref(), &source.method, &source.path)
    };
    let names = names::unique(&Vec::from_iter(sources.iter().map(candidate)));
    let room = MAX_DEFINITION_BYTES.min(MAX_ALL_DEFINITION_BYTES / sources.len().max(1));
    let server = document.first_server();

    let mut tools = String::new();
    let mut operations = Vec::new();
    let mut taken = BTreeSet::new();
    for (source, name) in sources.iter().zip(&names) {
        let is_new = taken.insert(name).then_some(()).ok_or_else(|| "another operation has its name".to_owned());
        match is_new.and_then(|()| source.check(&server)).and_then(|()| source.read(&document, fixed, room)) {
            Ok((operation, schema)) => {
                tools.extend([if tools.is_empty() { "" } else { "," }, &source.tool(name, schema)]);
                operations.push((name.clone(), to_string(&operation)));
            }
            Err(reason) => left_out.push(format!("{} {}: {reason}", source.method, source.path)),
        }
        if tools.len() > MAX_TOOLS_BYTES {
            return Err(format!("its tools are over the limit of {} MiB", MAX_TOOLS_BYTES >> 20));
        }
    }
    let introduction = introduction(&document, &left_out);
    Ok(Service { introduction, server, tools: format!(r#"{{"tools":[{tools}]}}"#), operations, left_out })
}

fn sources<'a>(document: &Document<'a>, left_out: &mut Vec<String>) -> Result<Vec<Source<'a>>, String> {
    let mut sources = Vec::new();
    for (path, path_item) in
        document.get("paths").unwrap_or(Json::NULL).members().filter(|(path, _)| !path.starts_with("x-"))
    {
        let Ok(path_item) = document.follow(path_item).map_err(|reason| left_out.push(format!("{path}: {reason}")))
        else {
            continue;
        };
        for (method, operation) in
            path_item.members().filter(|(key, value)| METHODS.contains(&&**key) && value.is_object())
        {
            sources.push(Source { method: method.to_ascii_uppercase(), path: path.to_string(), path_item, operation });
        }
        if sources.len() + left_out.len() > MAX_OPERATIONS {
            return Err(format!("its document is over the limit of {MAX_OPERATIONS} operations"));
        }
    }
    Ok(sources)
}

fn introduction(document: &Document, left_out: &[String]) -> String {
    let info = |key| document.get("info").and_then(|info| info.get(key)).map(super::style::plain).unwrap_or_default();
    let mut lines = Vec::from_iter(left_out.iter().take(MAX_NAMED_LEFT_OUT).map(|line| format!("Left out {line}.")));
    if left_out.len() > MAX_NAMED_LEFT_OUT {
        lines.push(format!("Left out {} more, which the server's log names.", left_out.len() - MAX_NAMED_LEFT_OUT));
    }
    lines.push(info("description").into());
    let about = json!({ "name": info("title"), "version": info("version") });
    json!({ "capabilities": { "tools": {} }, "serverInfo": about, "instructions": lines.join("\n").trim() }).to_string()
}

impl<'a> Source<'a> {
    fn check(&self, server: &str) -> Result<(), String> {
        let own_servers = self.operation.get("servers").or(self.path_item.get("servers"));
        match own_servers.and_then(first_address) {
            _ if self.method == "TRACE" => Err("its reply would repeat the request's credentials".into()),
            Some(own) if own != server => Err(format!("it is served at another address, {}", quote(&own))),
            Some(_) | None => check_template(self.template()),
        }
    }

    /// Some documents tell operations on one path apart by a fragment.
    fn template(&self) -> &str {
        self.path.split('#').next().unwrap_or_default()
    }

    /// Also gives the input schema. `room` is for the schemas that it refers to.
    fn read(&self, document: &Document<'a>, fixed: &Fixed, room: usize) -> Result<(Operation, String), String> {
        let mut converter = Converter::new(document);
        let sources = parameters::sources(document, self.path_item, self.operation)?;
        let body = match document.is_swagger {
            true => body::read_swagger(&self.media_types(document, "consumes"), &sources, &mut converter)?,
            false => body::read(document, self.operation, &mut converter)?,
        };
        let mut declared = parameters::read(document, &sources, fixed, body.is_some())?;
        let in_path = Vec::from_iter(placeholders(self.template()));
        declared
            .retain(|Declared { parameter, .. }| parameter.place != Place::Path || in_path.contains(&&*parameter.name));
        let is_declared =
            |name: &str| declared.iter().any(|own| own.parameter.place == Place::Path && own.parameter.name == name);
        if let Some(name) = in_path.iter().find(|name| !is_declared(name)) {
            return Err(format!("its path has {}, which is no parameter", quote(name)));
        }

        let mut properties = Members::default();
        let mut required = Vec::new();
        for declared in &declared {
            let mut keywords = converter.keywords(declared.schema);
            let description = declared.source.get("description").filter(|text| text.is_string());
            description.into_iter().for_each(|description| keywords.set("description", description.as_str()));
            properties.push(&declared.parameter.argument, keywords.finish());
            required.extend(declared.is_required().then_some(&*declared.parameter.argument));
        }
        let body = body.map(|DeclaredBody { body, schema, is_required }| {
            properties.push(BODY, schema.finish());
            required.extend(is_required.then_some(BODY));
            body
        });
        let mut schema = Members::default();
        schema.set("type", r#""object""#);
        schema.set("properties", properties.finish());
        schema.set("required", to_string(&required));
        schema.set("additionalProperties", "false");
        converter.definitions(room).into_iter().for_each(|definitions| schema.set("$defs", definitions));
        let operation = Operation {
            method: self.method.clone(),
            path: self.template().into(),
            parameters: declared.into_iter().map(|declared| declared.parameter).collect(),
            body,
            accept: self.accept(document),
        };
        Ok((operation, schema.finish()))
    }

    /// Swagger's `consumes` or `produces`.
    fn media_types(&self, document: &Document<'a>, key: &str) -> Vec<std::borrow::Cow<'a, str>> {
        let list = self.operation.get(key).or_else(|| document.get(key)).unwrap_or(Json::NULL);
        list.children().filter_map(|item| item.value.text()).collect()
    }

    /// Asks for JSON first, if a successful reply can be that.
    fn accept(&self, document: &Document<'a>) -> Option<String> {
        let replies = self.operation.get("responses").unwrap_or(Json::NULL).members();
        let successes =
            replies.filter(|(status, _)| status.starts_with('2')).filter_map(|(_, reply)| document.follow(reply).ok());
        let offered = successes
            .filter_map(|reply| reply.get("content"))
            .flat_map(Json::members)
            .map(|(media_type, _)| media_type);
        let mut all = offered.chain(self.media_types(document, "produces"));
        let is_plain = |media_type: &str| media_type.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'*');
        all.find(|own| Encoding::of(own) == Encoding::Json && is_plain(own)).map(|json| format!("{json}, */*;q=0.5"))
    }

    /// The description has the method and the path, so that a pin covers them.
    fn tool(&self, name: &str, schema: String) -> String {
        let summary = self.operation.text_at("summary").filter(|summary| !summary.is_empty());
        let details = self.operation.text_at("description").filter(|details| Some(details) != summary.as_ref());
        let tags = Vec::from_iter(items(self.operation, "tags").filter_map(Json::text)).join(", ");
        let notes = [tags.as_str(), if is_true(self.operation, "deprecated") { "deprecated" } else { "" }];
        let notes = String::from_iter(notes.iter().filter(|note| !note.is_empty()).map(|note| format!(" ({note})")));
        let route = format!("{} {}{notes}", self.method, self.path);
        let paragraphs = [summary.as_deref(), details.as_deref(), Some(&route)].into_iter().flatten().map(str::trim);
        let annotations = match self.method.as_str() {
            "GET" | "HEAD" => r#"{"readOnlyHint":true}"#,
            "DELETE" => r#"{"readOnlyHint":false,"destructiveHint":true}"#,
            _ => r#"{"readOnlyHint":false}"#,
        };
        let mut tool = Members::default();
        tool.set("name", to_string(name));
        tool.set("description", to_string(&Vec::from_iter(paragraphs.filter(|text| !text.is_empty())).join("\n\n")));
        tool.set("inputSchema", schema);
        tool.set("annotations", annotations);
        tool.finish()
    }
}
