//! A client's config as a value, and the way back to its text.

use mcpo_tools_shared::{
    Code, Error, Result,
    clients::{Client, Syntax},
};
use serde_json::Value;

use crate::config::{
    entry::keys::is_entry,
    file::{
        decode::{Decoded, mark_of},
        layout,
        lenient::Source,
        pasted::parse_foreign,
        toml_layout, tree,
    },
    strings::Object,
};

pub struct ClientFile<'a> {
    content: &'a [u8],
    decoded: Decoded<'a>,
    syntax: Syntax,
    /// Always an object.
    pub value: Value,
}

impl<'a> ClientFile<'a> {
    pub fn parse(content: &'a [u8], syntax: Syntax) -> Result<Self> {
        let decoded = Decoded::new(content, Code::InvalidJson)?;
        let source = Source { what: "it", ..decoded.source() };
        let has_only_comments =
            || source.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        let value = match syntax {
            Syntax::Toml if has_only_comments() => Value::Null,
            Syntax::Toml => parse_foreign(source.text)?,
            Syntax::Json => read_json(source)?,
            Syntax::Yaml => return Err(unfit("it is YAML, which cannot be edited without losing its layout")),
        };
        match value {
            Value::Null => Ok(Self { content, decoded, syntax, value: Object::new().into() }),
            Value::Object(_) => Ok(Self { content, decoded, syntax, value }),
            _ => Err(unfit("it is not an object")),
        }
    }

    /// The content with a new value. A member that comes back is written as it stood in one of the `earlier` files.
    pub fn with(&self, new: &Value, earlier: &[ClientFile]) -> Result<Vec<u8>> {
        if *new == self.value {
            return Ok(self.content.into());
        }
        let source = self.decoded.source();
        let earlier: Vec<_> = earlier.iter().map(|file| file.decoded.source().text).collect();
        let text = match self.syntax {
            Syntax::Toml => toml_layout::rewrite(source.text, &self.value, new, &earlier),
            Syntax::Json | Syntax::Yaml => layout::restore(source, &self.value, new, &earlier),
        };
        let text = text.ok_or_else(|| unfit("it cannot be changed without losing its layout"))?;
        Ok([mark_of(self.content), &text].concat().into())
    }
}

/// The keys that lead to the servers. opencode 2 has them one level further down.
pub fn section(config: &Value, client: &Client) -> Vec<String> {
    let has_servers_at = |pointer| config.pointer(pointer).is_some_and(|found| found.is_object() && !is_entry(found));
    let nested = client.nested_section.filter(|pointer| has_servers_at(pointer) || config["permissions"].is_array());
    nested.unwrap_or(client.section).split('/').skip(1).map(String::from).collect()
}

pub fn at<'a>(value: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(value, |value, key| &value[key])
}

/// The object at `path`. Missing objects on the way are created.
pub fn object_at<'a>(value: &'a mut Value, path: &[String]) -> Result<&'a mut Object> {
    if value.is_null() {
        *value = Object::new().into();
    }
    let object = value.as_object_mut().ok_or_else(|| unfit("its servers are not an object"))?;
    match path.split_first() {
        Some((key, rest)) => object_at(object.entry(key).or_insert(Value::Null), rest),
        None => Ok(object),
    }
}

pub fn unfit(problem: &str) -> Error {
    Code::InvalidJson.because(problem)
}

fn read_json(source: Source) -> Result<Value> {
    let tree = tree::parse(source)?;
    tree.ambiguity.map_or(Ok(tree.value.unwrap_or_default()), |ambiguity| Err(unfit(&ambiguity)))
}
