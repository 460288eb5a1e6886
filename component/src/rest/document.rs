//! An OpenAPI document as JSON text, and its local references.

use std::{borrow::Cow, cell::RefCell, collections::BTreeMap};

use mcpo_tools_shared::{encoding::decode, limits::SERVICE_DOCUMENT_BYTES};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{
    json::{Compact, Json},
    limits,
    text::quote,
};

/// References to references.
const MAX_HOPS: usize = 16;
/// YAML is built into a tree, which takes many times its size.
const MAX_YAML_NODES: usize = 2_000_000;

/// The document as compact JSON, whether it was JSON or YAML.
pub fn parse(bytes: Vec<u8>) -> Result<Compact<'static>, String> {
    if bytes.len() > SERVICE_DOCUMENT_BYTES {
        return Err(limits::too_many_bytes("its document", SERVICE_DOCUMENT_BYTES).message);
    }
    let text = decode(&bytes).map_err(|not_text| format!("its document is {not_text}"))?;
    if !text.trim_start().starts_with('{') {
        return from_yaml(&text).map(|value| Compact::of(&value));
    }
    let json = Json::parse(&text).map_err(|error| format!("its document is not valid JSON: {error}"))?;
    json.compact().map(Compact::into_owned).ok_or_else(|| limits::too_deep("its document").message)
}

fn from_yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_YAML_NODES,
            max_events: 2 * MAX_YAML_NODES,
            max_depth: limits::NESTING,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| format!("its document is not valid YAML: {error}"))
}

type Members<'a> = BTreeMap<Cow<'a, str>, Json<'a>>;

pub struct Document<'a> {
    root: Json<'a>,
    /// Whether it is Swagger 2.0, and not OpenAPI 3.
    pub is_swagger: bool,
    /// The members of each object that a reference has passed, by the object's address. Finding a member in the text
    /// would take time for each that comes before it.
    indexes: RefCell<BTreeMap<usize, Members<'a>>>,
}

impl<'a> Document<'a> {
    pub fn new(root: Json<'a>) -> Result<Self, String> {
        let document = Self { root, is_swagger: false, indexes: RefCell::default() };
        // In YAML, an unquoted version is a number.
        let version = |key| document.get(key).map(|version| version.as_str().trim_matches('"'));
        match (version("openapi"), version("swagger")) {
            (Some(version), _) if version.starts_with('3') => Ok(document),
            (_, Some(version)) if version.starts_with('2') => Ok(Self { is_swagger: true, ..document }),
            _ => Err("its document is neither OpenAPI 3 nor Swagger 2.0, since it names no such version".into()),
        }
    }

    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.member(self.root, key)
    }

    fn member(&self, value: Json<'a>, key: &str) -> Option<Json<'a>> {
        if value.is_array() {
            return value.children().nth(key.parse().ok()?).map(|item| item.value);
        }
        let mut indexes = self.indexes.borrow_mut();
        indexes.entry(value.as_str().as_ptr().addr()).or_insert_with(|| value.members().collect()).get(key).copied()
    }

    /// `None` for a reference to another document, or to nothing.
    pub fn target(&self, reference: &str) -> Option<Json<'a>> {
        let pointer = percent_decode_str(reference.strip_prefix("#/")?).decode_utf8_lossy();
        pointer
            .split('/')
            .try_fold(self.root, |value, step| self.member(value, &step.replace("~1", "/").replace("~0", "~")))
    }

    /// What `value` refers to in the end, or itself if it is no reference.
    pub fn follow(&self, mut value: Json<'a>) -> Result<Json<'a>, String> {
        for _ in 0..MAX_HOPS {
            let Some(reference) = value.text_at("$ref") else { return Ok(value) };
            let place = if reference.starts_with('#') { "which is not there" } else { "which is in another document" };
            value = self.target(&reference).ok_or_else(|| format!("it refers to {}, {place}", quote(&reference)))?;
        }
        Err("its references go round in a circle".into())
    }

    /// The address of the first server, which may be relative to that of the document.
    pub fn first_server(&self) -> String {
        let text = |key| self.get(key).and_then(Json::text).unwrap_or_default();
        if self.is_swagger {
            let host = Some(text("host")).filter(|host| !host.is_empty()).map(|host| format!("//{host}"));
            return format!("{}/{}", host.unwrap_or_default(), text("basePath").trim_start_matches('/'));
        }
        self.get("servers").and_then(first_address).unwrap_or_else(|| "/".into())
    }
}

/// Of a list of `servers`, with the defaults of its variables.
pub fn first_address(servers: Json) -> Option<String> {
    let server = servers.children().next()?.value;
    let variables = server.get("variables").unwrap_or(Json::NULL).members();
    Some(variables.fold(server.text_at("url")?.into_owned(), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), &variable.text_at("default").unwrap_or_default())
    }))
}

pub fn is_true(object: Json, key: &str) -> bool {
    object.get(key).is_some_and(|value| value.as_str() == "true")
}

/// The items of the list under `key`.
pub fn items<'a>(object: Json<'a>, key: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
    object.get(key).filter(|list| list.is_array()).unwrap_or(Json::NULL).children().map(|item| item.value)
}
