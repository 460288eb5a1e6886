//! mcpo's config file and its server entries.

mod command;
pub mod dialect;
pub mod effect;
pub mod foreign;
pub mod launch;
pub mod lenient;
pub mod masks;
mod secrets;
mod transport;
mod validate;
mod variables;

use std::{io::ErrorKind, time::Duration};

use serde_json::{Map, Value};

use crate::{
    context::Context,
    error::{Code, Error, Result},
    json::Json,
    limits::{self, INPUT_BYTES},
    text::{did_you_mean, near, quote, shorten},
};

pub const SERVERS: &str = "mcpServers";

type Object = Map<String, Value>;

/// One value of `mcpServers`, as it is stored.
#[derive(Clone, Copy)]
pub struct Entry<'a>(pub &'a Value);

impl<'a> Entry<'a> {
    pub fn disabled(self) -> bool {
        self.0["disabled"] == true || self.0["enabled"] == false
    }

    pub fn disabled_tools(self) -> impl Iterator<Item = &'a str> {
        let lists = ["disabledTools", "disabled_tools"].into_iter().filter_map(|key| self.0[key].as_array());
        lists.flatten().filter_map(Value::as_str)
    }
}

#[derive(Default)]
pub struct Config {
    root: Object,
    /// The time since the file was written.
    pub age: Duration,
    /// Whether mcpo can parse the file as it stands.
    strict: bool,
    had_comments: bool,
    /// A repeated key. mcpo takes the last, but writing would lose the other.
    ambiguity: Option<String>,
}

impl Config {
    /// `invalid` is the code for a file that does not parse.
    fn parse(bytes: &[u8], invalid: Code) -> Result<Self> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed {
            let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            let problem = "the config is neither UTF-8 nor UTF-16 with a byte order mark";
            return Err(lenient::located(invalid, problem, &text, at));
        }
        let document = lenient::parse(lenient::unfenced(&text), "the config", invalid)?;
        let root = match document.value {
            None => Object::new(),
            Some(Value::Object(root)) if root.get(SERVERS).is_none_or(|s| s.is_object() || s.is_null()) => root,
            Some(Value::Object(_)) => {
                let at = text.find(SERVERS).unwrap_or_default();
                return Err(lenient::located(invalid, "the config's mcpServers is not an object", &text, at));
            }
            Some(_) => return Err(lenient::located(invalid, "the config is not a JSON object", &text, 0)),
        };
        let strict = str::from_utf8(bytes).is_ok_and(|text| Json::parse(text).is_ok());
        let (had_comments, ambiguity) = (document.had_comments, document.ambiguity);
        Ok(Self { root, age: Duration::ZERO, strict, had_comments, ambiguity })
    }

    /// `None` if there is no such file.
    pub fn load(context: &Context, path: &str, invalid: Code) -> Result<Option<Self>> {
        match context.platform.read(path, INPUT_BYTES) {
            Ok(file) => {
                let config = Self::parse(&file.bytes, invalid).map_err(|error| error.with("path", path))?;
                Ok(Some(Self { age: file.age, ..config }))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Err(limits::too_many_bytes("the config", INPUT_BYTES))
            }
            Err(error) => Err(Error::io("read", path, &error)),
        }
    }

    /// The config, if a path is set and the file exists.
    pub fn current(context: &Context) -> Result<Option<Self>> {
        context.config_path().map_or(Ok(None), |path| Self::load(context, path, Code::ConfigInvalidJson))
    }

    /// For tools that work without a config: a file being edited must not stop them.
    pub fn if_readable(context: &Context) -> Option<Self> {
        Self::current(context).ok().flatten()
    }

    /// Like [`Self::load`], but refuses a file that writing would damage.
    pub fn load_to_edit(context: &Context, path: &str, invalid: Code) -> Result<Option<Self>> {
        let config = Self::load(context, path, invalid)?;
        match config.as_ref().and_then(|config| config.ambiguity.as_ref()) {
            Some(ambiguity) => Err(invalid.because(ambiguity).hint("Merge the two by hand.")),
            None => Ok(config),
        }
    }

    pub fn has_servers_key(&self) -> bool {
        self.root.get(SERVERS).is_some_and(Value::is_object)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&str, Entry<'_>)> {
        let servers = self.root.get(SERVERS).and_then(Value::as_object);
        servers.into_iter().flatten().map(|(name, entry)| (name.as_str(), Entry(entry)))
    }

    pub fn server(&self, name: &str) -> Option<Entry<'_>> {
        self.root.get(SERVERS)?.get(name).map(Entry)
    }

    pub fn require_server(&self, name: &str) -> Result<Entry<'_>> {
        self.server(name).ok_or_else(|| server_not_found(name, self.servers().map(|(name, _)| name)))
    }

    pub fn insert(&mut self, name: &str, entry: Value) {
        self.root.entry(SERVERS).or_insert(Value::Null)[name] = entry;
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(servers) = self.root.get_mut(SERVERS).and_then(Value::as_object_mut) {
            servers.shift_remove(name);
        }
    }

    /// Whether saving would turn the file into one that mcpo can parse.
    pub fn needs_rewriting(&self) -> bool {
        !self.strict
    }

    /// Writes strict JSON, and returns what the user should know about the file.
    pub fn save(&self, context: &Context, path: &str) -> Result<Vec<String>> {
        let text = format!("{:#}\n", Value::from(self.root.clone()));
        // Never write what could not be read back.
        limits::check_input("the config with this change", &text)?;
        if Json::parse(&text).ok().and_then(Json::compact).is_none() {
            return Err(limits::too_deep("the config with this change"));
        }
        context.platform.write(path, text.as_bytes()).map_err(|error| Error::io("write", path, &error))?;

        let comments =
            self.had_comments.then(|| "The config's comments were removed: mcpo reads only strict JSON.".into());
        Ok(comments.into_iter().chain(self.faulty_entries(context)).collect())
    }

    /// Why plain mcpo would not start on the file as it stands.
    pub fn faults(&self, context: &Context) -> Vec<String> {
        let lenient = "mcpo will not start on this file, as it is not strict JSON in UTF-8. Any edit rewrites it.";
        let lenient = (!self.strict && !context.managed()).then(|| lenient.into());
        lenient.into_iter().chain(self.faulty_entries(context)).collect()
    }

    fn faulty_entries(&self, context: &Context) -> impl Iterator<Item = String> {
        self.servers().filter(|_| !context.managed()).filter_map(|(name, entry)| {
            let fault = validate::stops_mcpo(entry.0)?;
            Some(format!("The entry {} keeps mcpo from starting: {fault}. Upsert or remove it.", quote(name)))
        })
    }
}

pub fn server_not_found<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let known: Vec<_> = known.collect();
    let candidates = near(name, known.iter().copied());
    let otherwise = match known.len() {
        1..=10 if candidates.is_empty() => shorten(&format!("The servers are {}.", known.join(", ")), 400),
        _ => "mcpo_list_servers lists them.".into(),
    };
    Code::ServerNotFound
        .because(format!("there is no server {}", quote(name)))
        .hint(did_you_mean(&candidates, &otherwise))
        .with("candidates", candidates)
}

fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidServerConfig.because(message)
}

/// Calls `visit` on each string within `value`, with the keys that lead to it.
fn each_string(
    value: &mut Value,
    keys: &mut Vec<String>,
    visit: &mut impl FnMut(&[String], &mut String) -> Result<()>,
) -> Result<()> {
    match value {
        Value::String(text) => visit(keys, text),
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_string(item, keys, visit)),
        Value::Object(members) => members.iter_mut().try_for_each(|(key, member)| {
            keys.push(key.clone());
            each_string(member, keys, visit)?;
            keys.pop();
            Ok(())
        }),
        _ => Ok(()),
    }
}

/// Keys as a message names them: `"env.TOKEN"`.
fn place(keys: &[String]) -> String {
    quote(&keys.join("."))
}
