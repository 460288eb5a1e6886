//! Reads an operation's parameters.

use http::HeaderName;

use super::{
    document::{Document, is_true, items},
    operation::{BODY, Encoding, Format, Parameter, Place, Style},
};
use crate::{json::Json, text::quote};

/// No argument sets these. They carry credentials, say where a request goes or what it does, or follow from its body.
const OWN_HEADERS: &str = "accept accept-encoding authorization connection content-encoding content-length content-type \
    cookie expect forwarded host keep-alive proxy-authorization proxy-connection te trailer transfer-encoding upgrade \
    x-forwarded-host x-http-method x-http-method-override x-method-override x-original-url x-rewrite-url";

/// The names that the entry sets.
#[derive(Default)]
pub struct Fixed {
    pub headers: Vec<String>,
    pub query: Vec<String>,
}

/// A parameter, and the parts of the document that describe it.
pub struct Declared<'a> {
    pub parameter: Parameter,
    pub source: Json<'a>,
    pub schema: Json<'a>,
}

impl Declared<'_> {
    pub fn is_required(&self) -> bool {
        self.parameter.place == Place::Path || is_true(self.source, "required")
    }
}

/// The operation's own, and those of its path that it does not replace.
pub fn sources<'a>(document: &Document<'a>, path_item: Json<'a>, operation: Json<'a>) -> Result<Vec<Json<'a>>, String> {
    let mut sources = std::collections::BTreeMap::new();
    for (order, source) in items(path_item, "parameters").chain(items(operation, "parameters")).enumerate() {
        let source = document.follow(source)?;
        sources.entry((source.text_at("name"), source.text_at("in"))).or_insert((order, source)).1 = source;
    }
    let mut sources = Vec::from_iter(sources.into_values());
    sources.sort_by_key(|(order, _)| *order);
    Ok(sources.into_iter().map(|(_, source)| source).collect())
}

/// One that cannot be offered is left out, unless the operation needs it.
pub fn read<'a>(
    document: &Document<'a>,
    sources: &[Json<'a>],
    fixed: &Fixed,
    has_body: bool,
) -> Result<Vec<Declared<'a>>, String> {
    let mut all = Vec::new();
    for source in sources {
        match read_one(document, *source, fixed) {
            Ok(declared) => all.extend(declared),
            Err(problem) if is_true(*source, "required") => return Err(problem),
            Err(_) => {}
        }
    }
    all.sort_by_key(|declared| declared.parameter.place);
    let mut taken = std::collections::BTreeSet::from_iter(has_body.then(|| BODY.to_owned()));
    for Declared { parameter, .. } in &mut all {
        while !taken.insert(parameter.argument.clone()) {
            parameter.argument += &format!("_{}", parameter.place.name());
        }
    }
    Ok(all)
}

/// `None` for a part of the body, and for one that the entry or the gateway sets.
fn read_one<'a>(document: &Document<'a>, source: Json<'a>, fixed: &Fixed) -> Result<Option<Declared<'a>>, String> {
    let name = source.text_at("name").ok_or("it has a parameter with no name")?.into_owned();
    let is_among = |mut names: std::str::SplitWhitespace| names.any(|own| own.eq_ignore_ascii_case(&name));
    let place = match source.text_at("in").as_deref() {
        Some("body" | "formData") => return Ok(None),
        Some("path") => Place::Path,
        Some("query") if fixed.query.contains(&name) => return Ok(None),
        Some("query") => Place::Query,
        Some("header") if is_among(OWN_HEADERS.split_whitespace()) => return Ok(None),
        Some("header") if fixed.headers.iter().any(|own| own.eq_ignore_ascii_case(&name)) => return Ok(None),
        Some("header") if HeaderName::try_from(&name).is_ok() => Place::Header,
        Some("cookie") if fixed.headers.iter().any(|own| own.eq_ignore_ascii_case("cookie")) => return Ok(None),
        Some("cookie") => {
            return Err(format!("it needs the cookie {}, which only the entry's headers can set", quote(&name)));
        }
        _ => return Err(format!("its parameter {} has no place in a request", quote(&name))),
    };
    let content = source.get("content").and_then(|content| content.members().next());
    let (schema, format) = match content {
        Some((media_type, content)) if Encoding::of(&media_type) == Encoding::Json => {
            (content.get("schema").unwrap_or(Json::NULL), Format { style: Style::Json, explodes: false })
        }
        _ => (source.get("schema").unwrap_or(source), format_of(source, place, document.is_swagger)),
    };
    let mut keys = Vec::new();
    let spreads = place == Place::Query && format.explodes && format.style != Style::DeepObject;
    if spreads && let Ok(object) = document.follow(schema) {
        let properties = object.get("properties").unwrap_or(Json::NULL).members();
        keys.extend(properties.map(|(key, _)| key.into_owned()).filter(|key| !fixed.query.contains(key)));
        if keys.is_empty() && object.text_at("type").is_some_and(|kind| kind == "object") {
            return Err(format!("its parameter {} could add any other parameter", quote(&name)));
        }
    }
    Ok(Some(Declared { parameter: Parameter { argument: name.clone(), name, place, format, keys }, source, schema }))
}

/// `source` is a parameter, or the `encoding` of a form's field.
pub fn format_of(source: Json, place: Place, is_swagger: bool) -> Format {
    let named = source.text_at(if is_swagger { "collectionFormat" } else { "style" });
    let style = match (named.as_deref(), place) {
        (Some("label"), Place::Path) => Style::Label,
        (Some("matrix"), Place::Path) => Style::Matrix,
        (Some("deepObject"), Place::Query) => Style::DeepObject,
        (Some("spaceDelimited" | "ssv"), _) => Style::Delimited(' '),
        (Some("pipeDelimited" | "pipes"), _) => Style::Delimited('|'),
        (Some("tsv"), _) => Style::Delimited('\t'),
        (_, Place::Query) => Style::Form,
        (_, Place::Path | Place::Header) => Style::Simple,
    };
    let by_default = if is_swagger { named.is_some_and(|named| named == "multi") } else { style == Style::Form };
    Format { style, explodes: source.get("explode").map_or(by_default, |explode| explode.as_str() == "true") }
}
