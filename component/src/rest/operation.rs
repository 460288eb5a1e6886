//! All that it takes to make one operation's request. The gateway keeps it as JSON between calls.

use serde::{Deserialize, Serialize};

/// The argument that holds the request body.
pub const BODY: &str = "body";

#[derive(Deserialize, Serialize)]
pub struct Operation {
    pub method: String,
    /// A template, such as `/pets/{id}`.
    pub path: String,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    pub accept: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub struct Parameter {
    pub name: String,
    /// The same as `name`, unless another parameter has that too.
    pub argument: String,
    pub place: Place,
    pub format: Format,
    /// The keys that an object may have, if each key becomes a query parameter of its own.
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Place {
    Path,
    Query,
    Header,
}

/// OpenAPI's `style` and `explode`.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Format {
    pub style: Style,
    pub explodes: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    Delimited(char),
    DeepObject,
    /// A parameter that has JSON `content` in place of a schema.
    Json,
}

#[derive(Deserialize, Serialize)]
pub struct Body {
    pub media_type: String,
    pub encoding: Encoding,
    /// The fields of a form about which the document says something.
    pub fields: Vec<Field>,
}

/// In the order of preference.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Encoding {
    Json,
    Form,
    Multipart,
    Text,
    Bytes,
}

#[derive(Deserialize, Serialize)]
pub struct Field {
    pub name: String,
    pub format: Format,
    pub is_file: bool,
}

impl Format {
    pub const FORM: Self = Self { style: Style::Form, explodes: true };
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
        }
    }
}

impl Encoding {
    pub fn of(media_type: &str) -> Self {
        let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match essence.split_once('/').unwrap_or_default() {
            ("*" | "application", "*") => Self::Json,
            (_, kind) if kind.ends_with("+json") || kind == "json" => Self::Json,
            ("application", "x-www-form-urlencoded") => Self::Form,
            ("multipart", "form-data") => Self::Multipart,
            ("text", _) => Self::Text,
            (_, kind)
                if ["xml", "yaml", "ndjson", "jsonl", "graphql", "javascript"]
                    .iter()
                    .any(|end| kind.ends_with(end)) =>
            {
                Self::Text
            }
            _ => Self::Bytes,
        }
    }
}
