//! Writes our one entry into another client's own config, and takes it out again.

use mcpo_tools_shared::{
    Code, Error, Result,
    clients::{Client, Syntax},
};
use serde_json::Value;

use super::{
    decode::{Decoded, mark_of},
    layout,
    lenient::Source,
    own_entry,
    pasted::parse_foreign,
    toml_layout, tree, wrapper,
};
use crate::{
    config::{
        entry::keys::is_entry,
        strings::{Object, items, members},
    },
    internal::{ClientEdit, ConnectStep},
    text::quote,
};

const NAME: &str = "mcpo";
/// If one of these lists exists, Gemini CLI starts only the servers that the list names.
const ALLOW_LISTS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];

struct ClientFile<'a> {
    content: &'a [u8],
    decoded: Decoded<'a>,
    syntax: Syntax,
    /// Always an object.
    value: Value,
}

impl<'a> ClientFile<'a> {
    fn parse(content: &'a [u8], syntax: Syntax) -> Result<Self> {
        let decoded = Decoded::new(content, Code::InvalidJson)?;
        let source = Source { what: "it", ..decoded.source() };
        let has_only_comments =
            || source.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        let value = match syntax {
            Syntax::Toml if has_only_comments() => Value::Null,
            Syntax::Toml => parse_foreign(source.text)?,
            Syntax::Json => read_json(source)?,
        };
        match value {
            Value::Null => Ok(Self { content, decoded, syntax, value: Object::new().into() }),
            Value::Object(_) => Ok(Self { content, decoded, syntax, value }),
            _ => Err(unfit("it is not an object")),
        }
    }

    /// The content with a new value. A member that comes back is written as it stood in one of the `earlier` files.
    fn with(&self, new: &Value, earlier: &[ClientFile]) -> Result<Vec<u8>> {
        if *new == self.value {
            return Ok(self.content.into());
        }
        let source = self.decoded.source();
        let earlier: Vec<_> = earlier.iter().map(|file| file.decoded.source().text).collect();
        let text = match self.syntax {
            Syntax::Toml => toml_layout::rewrite(source.text, &self.value, new, &earlier),
            Syntax::Json => layout::restore(source, &self.value, new, &earlier),
        };
        let text = text.ok_or_else(|| unfit("it cannot be changed without losing its layout"))?;
        Ok([mark_of(self.content), &text].concat().into())
    }
}

/// The file's new content, which is the old if there is nothing to change.
pub fn connect(content: &[u8], edit: &ClientEdit) -> Result<Vec<u8>> {
    let client = Client::named(&edit.client)?;
    let file = ClientFile::parse(content, client.syntax)?;
    let mut new = file.value.clone();
    let section = section(&new, client);
    let parse = |entry: &str| serde_json::from_str::<Value>(entry).map_err(|error| unfit(&error.to_string()));
    for (path, (name, above)) in edit.moved.iter().filter_map(|path| Some((path, path.split_last()?))) {
        let servers = object_at(&mut new, above)?;
        match edit.wrappers.iter().find(|(wrapped, _)| wrapped == path) {
            Some((_, entry)) => servers.insert(name.clone(), wrapper::combine(&parse(entry)?, at(&file.value, path))),
            None => servers.shift_remove(name),
        };
    }
    let Some(entry) = &edit.entry else { return file.with(&new, &[]) };
    let servers = object_at(&mut new, &section)?;
    let name = our_name(servers)?;
    let entry = own_entry::merge(servers.get(&name).unwrap_or(&Value::Null), &parse(entry)?, edit.is_cap_given);
    servers.insert(name.clone(), entry);
    for pointer in ALLOW_LISTS {
        if let Some(Value::Array(allowed)) = new.pointer_mut(pointer)
            && !allowed.iter().any(|item| *item == *name)
        {
            allowed.push(name.as_str().into());
        }
    }
    file.with(&new, &[])
}

/// The file without our entry, and with the servers back that `steps` took out. `reverted` is the host's attempt
/// at the same result, which keeps more of the earlier layout. That attempt is used if it has the same value.
pub fn disconnect(content: &[u8], client: &str, steps: &[ConnectStep], reverted: &[u8]) -> Result<Vec<u8>> {
    let client = Client::named(client)?;
    let earlier: Vec<_> =
        steps.iter().rev().map(|step| ClientFile::parse(&step.before, client.syntax)).collect::<Result<_>>()?;
    let undo = |file: &ClientFile| undo(file.value.clone(), client, steps, &earlier);
    let file = ClientFile::parse(content, client.syntax)?;
    let expected = undo(&file)?;
    match ClientFile::parse(reverted, client.syntax) {
        Ok(reverted) if undo(&reverted).is_ok_and(|value| value == expected) => reverted.with(&expected, &earlier),
        _ => file.with(&expected, &earlier),
    }
}

/// `earlier` has the file before each step, the latest first.
fn undo(mut value: Value, client: &Client, steps: &[ConnectStep], earlier: &[ClientFile]) -> Result<Value> {
    let section = section(&value, client);
    let ours: Vec<_> = members(at(&value, &section))
        .filter(|(_, entry)| own_entry::is_ours(entry))
        .map(|(name, _)| name.clone())
        .collect();
    if ours.is_empty() && steps.is_empty() {
        return Ok(value);
    }
    let first = earlier.last().map_or(&Value::Null, |file| &file.value);
    object_at(&mut value, &section)?.retain(|name, _| !ours.contains(name));
    for pointer in ALLOW_LISTS {
        let was_there = |item: &Value| first.pointer(pointer).is_some_and(|list| items(list).any(|old| old == item));
        if let Some(Value::Array(allowed)) = value.pointer_mut(pointer) {
            allowed.retain(|item| was_there(item) || ours.iter().all(|name| item != name));
        }
    }
    for (step, before) in steps.iter().rev().zip(earlier) {
        for (path, (name, above)) in step.moved.iter().filter_map(|path| Some((path, path.split_last()?))) {
            // If the user has since added a server under that name, that server stays.
            let old = at(&before.value, path);
            let entry = object_at(&mut value, above)?.entry(name).or_insert_with(|| old.clone());
            if wrapper::is_wrapper(entry) {
                *entry = wrapper::combine(old, entry);
            }
        }
    }
    // A section that was made for our entry goes with it.
    for depth in (1..=section.len()).rev().filter(|_| !steps.is_empty()) {
        let path = &section[..depth];
        if at(first, path).is_null() && at(&value, path).as_object().is_some_and(Object::is_empty) {
            object_at(&mut value, &path[..depth - 1])?.shift_remove(&path[depth - 1]);
        }
    }
    Ok(value)
}

/// The keys that lead to the servers. opencode 2 has them one level further down.
fn section(config: &Value, client: &Client) -> Vec<String> {
    let has_servers_at = |pointer| config.pointer(pointer).is_some_and(|found| found.is_object() && !is_entry(found));
    let nested = client.nested_section.filter(|pointer| has_servers_at(pointer) || config["permissions"].is_array());
    nested.unwrap_or(client.section).split('/').skip(1).map(String::from).collect()
}

fn at<'a>(value: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(value, |value, key| &value[key])
}

/// The object at `path`. Missing objects on the way are created.
fn object_at<'a>(value: &'a mut Value, path: &[String]) -> Result<&'a mut Object> {
    if value.is_null() {
        *value = Object::new().into();
    }
    let object = value.as_object_mut().ok_or_else(|| unfit("its servers are not an object"))?;
    match path.split_first() {
        Some((key, rest)) => object_at(object.entry(key).or_insert(Value::Null), rest),
        None => Ok(object),
    }
}

fn unfit(problem: &str) -> Error {
    Code::InvalidJson.because(problem)
}

fn read_json(source: Source) -> Result<Value> {
    let tree = tree::parse(source)?;
    tree.ambiguity.map_or(Ok(tree.value.unwrap_or_default()), |ambiguity| Err(unfit(&ambiguity)))
}

/// An entry that starts us keeps its name. Any other entry is never overwritten.
fn our_name(servers: &Object) -> Result<String> {
    match servers.iter().find(|(_, entry)| own_entry::is_ours(entry)) {
        Some((name, _)) => Ok(name.clone()),
        None if servers.contains_key(NAME) => {
            Err(unfit(&format!("it has another server named {}: rename that", quote(NAME))))
        }
        None => Ok(NAME.into()),
    }
}
