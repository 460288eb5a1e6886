//! Reads an operation's request body, and writes one.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use memchr::memmem;

use super::{
    document::{Document, is_true, items},
    names::hash,
    operation::{Body, Encoding, Field, Format, Place},
    parameters::format_of,
    schema::{Converter, FILE_HINT, Members, is_file},
    style::{encode, pairs, plain},
};
use crate::json::{Json, to_string};

const BYTES: &str = "application/octet-stream";
const JSON: &str = "application/json";

pub struct DeclaredBody {
    pub body: Body,
    pub schema: Members,
    pub is_required: bool,
}

/// Of OpenAPI 3.
pub fn read<'a>(
    document: &Document<'a>,
    operation: Json<'a>,
    converter: &mut Converter<'_, 'a>,
) -> Result<Option<DeclaredBody>, String> {
    let Some(source) = operation.get("requestBody").map(|source| document.follow(source)).transpose()? else {
        return Ok(None);
    };
    let contents = source.get("content").unwrap_or(Json::NULL).members();
    let Some((media_type, content)) = contents.min_by_key(|(media_type, _)| Encoding::of(media_type)) else {
        return Ok(None);
    };
    let schema = content.get("schema").unwrap_or(Json::NULL);
    let mut body = Body::new(&media_type)?;
    if [Encoding::Form, Encoding::Multipart].contains(&body.encoding) {
        let properties = document.follow(schema).ok().and_then(|schema| schema.get("properties")).unwrap_or(Json::NULL);
        for (name, property) in properties.members() {
            let encoding = content.get("encoding").and_then(|all| all.get(&name)).unwrap_or(Json::NULL);
            let format = format_of(encoding, Place::Query, false);
            body.fields.push(Field { name: name.into(), format, is_file: holds_file(document, property) });
        }
    }
    Ok(Some(body.declared(source, schema, converter)))
}

/// Of Swagger 2.0, where the body is one parameter, or each field of a form is one.
pub fn read_swagger<'a>(
    consumes: &[Cow<str>],
    parameters: &[Json<'a>],
    converter: &mut Converter<'_, 'a>,
) -> Result<Option<DeclaredBody>, String> {
    let within =
        |place| parameters.iter().copied().filter(move |source| source.text_at("in").is_some_and(|own| own == place));
    if let Some(source) = within("body").next() {
        let media_type = consumes.iter().min_by_key(|media_type| Encoding::of(media_type));
        let body = Body::new(media_type.map_or(JSON, |media_type| media_type))?;
        return Ok(Some(body.declared(source, source.get("schema").unwrap_or(Json::NULL), converter)));
    }
    let mut fields = Vec::new();
    let mut properties = Members::default();
    let mut required = Vec::new();
    for source in within("formData") {
        let name = source.text_at("name").unwrap_or_default().into_owned();
        properties.push(&name, converter.keywords(source).finish());
        required.extend(is_true(source, "required").then(|| name.clone()));
        fields.push(Field { name, format: format_of(source, Place::Query, true), is_file: is_file(source) });
    }
    if fields.is_empty() {
        return Ok(None);
    }
    let takes = |encoding| consumes.iter().any(|media_type| Encoding::of(media_type) == encoding);
    let is_multipart =
        fields.iter().any(|field| field.is_file) || (takes(Encoding::Multipart) && !takes(Encoding::Form));
    let body = Body::new(if is_multipart { "multipart/form-data" } else { "application/x-www-form-urlencoded" })?;
    let mut schema = Members::default();
    schema.set("type", r#""object""#);
    schema.set("properties", properties.finish());
    schema.set("required", to_string(&required));
    Ok(Some(DeclaredBody { body: Body { fields, ..body }, schema, is_required: !required.is_empty() }))
}

/// A file, a list of files, or an optional one of those.
fn holds_file<'a>(document: &Document<'a>, property: Json<'a>) -> bool {
    let property = document.follow(property).unwrap_or(Json::NULL);
    let mut forms = [property].into_iter().chain(items(property, "anyOf"));
    forms.any(|form| is_file(form) || form.get("items").is_some_and(is_file))
}

/// A file as an argument gives it.
struct File<'a> {
    media_type: Option<String>,
    name: Option<String>,
    content: Cow<'a, [u8]>,
}

impl<'a> File<'a> {
    fn read(text: &'a str) -> Result<Self, String> {
        let Some((head, data)) = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) else {
            return Ok(Self { media_type: None, name: None, content: text.as_bytes().into() });
        };
        let content = BASE64_STANDARD.decode(data).map_err(|error| format!("a file is not valid base64: {error}"))?;
        let is_type = |text: &&str| text.contains('/') && text.bytes().all(|byte| byte.is_ascii_graphic());
        let media_type = head.split(';').next().filter(is_type).map(String::from);
        let name = head.split(';').find_map(|part| part.strip_prefix("name=")).map(String::from);
        Ok(Self { media_type, name, content: content.into() })
    }
}

impl Body {
    fn new(media_type: &str) -> Result<Self, String> {
        if !media_type.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
            return Err("its body has a media type that HTTP cannot carry".into());
        }
        Ok(Self { media_type: media_type.into(), encoding: Encoding::of(media_type), fields: Vec::new() })
    }

    fn declared<'a>(self, source: Json, schema: Json<'a>, converter: &mut Converter<'_, 'a>) -> DeclaredBody {
        let description = source.text_at("description");
        let (mut keywords, description) = match self.encoding {
            Encoding::Json | Encoding::Form | Encoding::Multipart => (converter.keywords(schema), description),
            Encoding::Text => (Members::default(), description.or(Some(self.media_type.clone().into()))),
            Encoding::Bytes => (Members::default(), Some(FILE_HINT.into())),
        };
        if self.encoding >= Encoding::Text {
            keywords.set("type", r#""string""#);
        }
        description.into_iter().for_each(|description| keywords.set("description", to_string(&description)));
        DeclaredBody { body: self, schema: keywords, is_required: is_true(source, "required") }
    }

    /// Gives the `Content-Type` and the bytes.
    pub fn write(&self, value: Json) -> Result<(String, Vec<u8>), String> {
        let exact_or = |other: &str| if self.media_type.contains('*') { other.into() } else { self.media_type.clone() };
        match self.encoding {
            Encoding::Json => Ok((exact_or(JSON), value.as_str().into())),
            Encoding::Text => Ok((exact_or("text/plain"), plain(value).as_bytes().into())),
            Encoding::Bytes => {
                let text = plain(value);
                let file = File::read(&text)?;
                Ok((exact_or(file.media_type.as_deref().unwrap_or(BYTES)), file.content.into()))
            }
            Encoding::Form | Encoding::Multipart if !value.is_object() => Err("body must be an object".into()),
            Encoding::Form => {
                let format = |name: &str| self.field(name).map_or(Format::FORM, |field| field.format);
                let all = value.members().flat_map(|(name, value)| pairs(&name, value, format(&name)));
                Ok((self.media_type.clone(), Vec::from_iter(all).join("&").into()))
            }
            Encoding::Multipart => self.write_multipart(value),
        }
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    fn write_multipart(&self, fields: Json) -> Result<(String, Vec<u8>), String> {
        let mut parts = Vec::new();
        for (name, value) in fields.members().filter(|(_, value)| value.as_str() != "null") {
            let is_file = self.field(&name).is_some_and(|field| field.is_file);
            let values = if value.is_array() { value.children().map(|item| item.value).collect() } else { vec![value] };
            for value in values {
                parts.push(part(&name, value, is_file)?);
            }
        }
        let first = hash(fields.as_str());
        let boundaries = (0..u64::MAX).map(|step| format!("mcpo-tools-{:016x}", first.wrapping_add(step)));
        let mut free =
            boundaries.filter(|boundary| parts.iter().all(|part| memmem::find(part, boundary.as_bytes()).is_none()));
        let boundary = free.next().unwrap_or_default();
        let mut body = Vec::new();
        for part in &parts {
            body.extend([format!("--{boundary}\r\n").as_bytes(), part, b"\r\n"].concat());
        }
        body.extend(format!("--{boundary}--\r\n").bytes());
        Ok((format!("multipart/form-data; boundary={boundary}"), body))
    }
}

fn part(name: &str, value: Json, is_file: bool) -> Result<Vec<u8>, String> {
    // As in HTML, and a backslash too, which some parsers take for an escape.
    let quoted = |text: &str| {
        let escape =
            |c: char| if c.is_control() || ['"', '\\'].contains(&c) { encode(&c.to_string()) } else { c.into() };
        String::from_iter(text.chars().map(escape))
    };
    let mut head = format!(r#"Content-Disposition: form-data; name="{}""#, quoted(name));
    let text = plain(value);
    let mut content = Cow::from(text.as_bytes());
    if is_file {
        let file = File::read(&text)?;
        let file_name = quoted(file.name.as_deref().unwrap_or(name));
        head += &format!("; filename=\"{file_name}\"\r\nContent-Type: {}", file.media_type.as_deref().unwrap_or(BYTES));
        content = file.content;
    } else if value.is_object() || value.is_array() {
        head += &format!("\r\nContent-Type: {JSON}");
    }
    Ok([head.as_bytes(), b"\r\n\r\n", &content].concat())
}
