//! A server's tools, whatever document described them. It borrows that document, and reads a schema
//! only when it is asked for.

use std::borrow::Cow;

use mcpo_tools_shared::rules;
use serde_json::Value;

use crate::{
    json::{Compact, Json},
    schema::signature::signature,
};

const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
const MAX_ANNOTATION_CHARS: usize = 400;

pub struct Catalog<'a> {
    pub about: About<'a>,
    pub tools: Vec<Tool<'a>>,
    /// Paths that are listed, but cannot be called.
    pub uncallable: Vec<Cow<'a, str>>,
    /// Whether the document lists nothing at all.
    pub is_blank: bool,
    pub(super) schemas: Box<dyn Schemas<'a> + 'a>,
}

/// What the document says of the server.
#[derive(Default)]
pub struct About<'a> {
    pub title: Option<Cow<'a, str>>,
    pub version: Option<Cow<'a, str>>,
    pub description: Option<Cow<'a, str>>,
    /// Whether the description is the server's own advice on its use, and not a gateway's filler.
    pub has_instructions: bool,
}

#[derive(Default)]
pub struct Tool<'a> {
    pub name: String,
    pub summary: Cow<'a, str>,
    pub description: Cow<'a, str>,
    /// Whether the tool is new, or differs from what was approved.
    pub is_changed: bool,
    /// Whether the gateway withholds the tool because of that change.
    pub is_blocked: bool,
    /// MCP's hints on what the tool does, which only the built-in gateway passes on.
    pub(super) annotations: Option<Json<'a>>,
    /// The parts of the document in which [`Schemas`] finds the tool's schemas.
    pub(super) request: Option<Json<'a>>,
    pub(super) response: Option<Json<'a>>,
}

impl Tool<'_> {
    /// All of its annotations, unless they are too long for a listing.
    pub fn annotations(&self) -> Option<Compact<'static>> {
        match self.annotations.and_then(Json::compact) {
            Some(all) if all.json().fits(MAX_ANNOTATION_CHARS) => Some(all.into_owned()),
            _ => self.true_hints(),
        }
    }

    pub fn true_hints(&self) -> Option<Compact<'static>> {
        let hints: Value = HINTS.into_iter().filter(|hint| self.claims(hint)).map(|hint| (hint, true)).collect();
        hints.as_object().is_some_and(|hints| !hints.is_empty()).then(|| Compact::of(&hints))
    }

    /// By its server's own claim, in a definition that has not changed.
    pub fn is_read_only(&self) -> bool {
        self.claims("readOnlyHint") && !self.is_changed
    }

    pub fn for_rules(&self) -> rules::Tool<'_> {
        rules::Tool { name: &self.name, claims_read_only: self.claims("readOnlyHint"), has_changed: self.is_changed }
    }

    fn claims(&self, hint: &str) -> bool {
        self.annotations.and_then(|all| all.get_last(hint)).is_some_and(|value| value.as_str() == "true")
    }
}

/// How one kind of document holds schemas. Those that it gives stand alone.
pub(super) trait Schemas<'a> {
    fn request(&self, part: Json<'a>) -> Option<Value>;
    fn response(&self, part: Json<'a>) -> Option<Value>;
    /// The `properties` of a request, as they stand in the document.
    fn properties(&self, part: Json<'a>) -> Option<Json<'a>>;
}

impl<'a> Catalog<'a> {
    pub fn tool(&self, name: &str) -> Option<&Tool<'a>> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub fn instructions(&self) -> Option<&str> {
        self.about.description.as_deref().filter(|_| self.about.has_instructions)
    }

    pub fn request_schema(&self, tool: &Tool<'a>) -> Option<Value> {
        self.schemas.request(tool.request?)
    }

    pub fn response_schema(&self, tool: &Tool<'a>) -> Option<Value> {
        self.schemas.response(tool.response?)
    }

    pub fn signature(&self, tool: &Tool<'a>) -> String {
        signature(&tool.name, self.request_schema(tool).as_ref())
    }

    /// The top-level names of a request, without the work of inlining it.
    pub fn argument_names(&self, tool: &Tool<'a>) -> Vec<Cow<'a, str>> {
        match tool.request.and_then(|part| self.schemas.properties(part)) {
            Some(properties) => properties.members().map(|(name, _)| name).collect(),
            None => Vec::new(),
        }
    }
}
