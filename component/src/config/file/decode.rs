//! The steps from a path to a config's text, which reading and editing share.

use std::{borrow::Cow, io::ErrorKind};

use mcpo_tools_shared::{Code, Error, Result, encoding::decode};

use super::lenient::{Source, Strict, unfenced};
use crate::{
    config::spelling,
    context::Context,
    json::Json,
    limits::{self, INPUT_BYTES},
    platform::File,
};

pub const SERVERS: &str = "mcpServers";
const WHAT: &str = "the config";

/// `None` if there is no such file.
pub fn read(context: &Context, path: &str) -> Result<Option<File>> {
    let handed_over = context.platform.bundled_host().and_then(|host| host.read_config());
    match handed_over.unwrap_or_else(|| context.platform.read(path, INPUT_BYTES)) {
        Ok(file) if file.bytes.len() > INPUT_BYTES => Err(limits::too_many_bytes(WHAT, INPUT_BYTES)),
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(limits::too_many_bytes(WHAT, INPUT_BYTES)),
        Err(error) => Err(Error::io("read", path)(error)),
    }
}

/// Whether mcpo can parse the file as it stands.
pub fn is_strict(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| Json::parse(text).is_ok())
}

/// The UTF-8 byte order mark if the file starts with one, which an edit then writes back.
pub fn mark_of(bytes: &[u8]) -> &'static str {
    const MARK: &str = "\u{feff}";
    if bytes.starts_with(MARK.as_bytes()) { MARK } else { "" }
}

/// A comment ends only at a line feed. In a text whose lines end in CR, the first comment would hide all that follows.
fn with_line_feeds(text: Cow<str>) -> Cow<str> {
    if text.trim_end().contains('\n') || !text.contains('\r') { text } else { text.replace('\r', "\n").into() }
}

pub struct Decoded<'a> {
    text: Cow<'a, str>,
    invalid: Code,
}

impl<'a> Decoded<'a> {
    /// `invalid` is the code for a file that does not parse.
    pub fn new(bytes: &'a [u8], invalid: Code) -> Result<Self> {
        if bytes.len() > INPUT_BYTES {
            return Err(limits::too_many_bytes(WHAT, INPUT_BYTES));
        }
        let text = decode(bytes).map_err(|not_text| {
            let at = not_text.preview.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            Source { text: &not_text.preview, what: WHAT, invalid }.error_at(&format!("is {not_text}"), at)
        })?;
        Ok(Self { text: with_line_feeds(text), invalid })
    }

    pub fn source(&self) -> Source<'_> {
        Source { text: unfenced(&self.text), what: WHAT, invalid: self.invalid }
    }

    /// The `mcpServers` object of this text's JSON, or an error if the JSON is not shaped like a config.
    pub fn servers_in<'s>(&self, strict: &'s Strict) -> Result<Option<Json<'s>>> {
        let Some(root) = &strict.json else { return Ok(None) };
        let source = Source { text: &self.text, what: WHAT, invalid: self.invalid };
        if !root.json().is_object() {
            return Err(source.error_at("is not a JSON object", 0));
        }
        match spelling::get(root.json(), SERVERS) {
            Some(servers) if servers.is_object() => Ok(Some(servers)),
            Some(_) => {
                let at = self.text.find(SERVERS).unwrap_or_default();
                Err(Source { what: "the config's mcpServers", ..source }.error_at("is not an object", at))
            }
            None => Ok(None),
        }
    }
}
