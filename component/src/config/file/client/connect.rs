//! Brings a client's config to what one `connect` asks for, whatever the earlier ones did.

use mcpo_tools_shared::{
    Result,
    clients::{Client, Passing, Syntax, Timeout},
};
use serde_json::Value;

use super::{
    ALLOW_LISTS,
    client_file::{ClientFile, at, object_at, section, unfit},
    disconnect::{earlier_files, undo},
    own_entry, wrapper,
};
use crate::{
    config::strings::{Object, items, members},
    internal::{ClientEdit, ConnectMode},
    text::quote,
};

const NAME: &str = "mcpo";
/// How long a client waits for a call, unless its row says otherwise. It is the official SDK's default.
const USUAL_CALL_SECONDS: u32 = 60;

struct Connection<'a> {
    client: &'a Client,
    edit: &'a ClientEdit,
    /// The file as it is, and as it would be with all of its own servers back.
    old: &'a Value,
    original: Value,
    new: Value,
}

/// The file's new content, which is the old if there is nothing to change.
pub fn connect(content: &[u8], edit: &ClientEdit) -> Result<Vec<u8>> {
    let client = Client::named(&edit.client)?;
    let file = ClientFile::parse(content, client.syntax)?;
    let original = undo(file.value.clone(), client, &edit.steps, &earlier_files(&edit.steps, client)?)?;
    let mut connection = Connection { client, edit, old: &file.value, original, new: file.value.clone() };
    connection.place_servers()?;
    connection.place_entry()?;
    file.with(&connection.new, &[])
}

fn parse(entry: &str) -> Result<Value> {
    serde_json::from_str(entry).map_err(|error| unfit(&error.to_string()))
}

impl Connection<'_> {
    /// Takes the moved servers out or wraps them, and brings the other wrappers up to date.
    fn place_servers(&mut self) -> Result<()> {
        let ours = own_entry::all_in(self.old);
        let is_moved = |path: &Vec<String>| self.edit.moved.iter().any(|moved| moved.source == *path);
        let others = ours.iter().filter(|(path, _)| !is_moved(path));
        let others = others.filter_map(|(path, entry)| Some((path, Some(wrapper::server_of(entry)?))));
        let moved = self.edit.moved.iter().map(|moved| (&moved.source, moved.is_wrapped.then(|| moved.name.clone())));
        for (path, server) in Vec::from_iter(moved.chain(others)) {
            let Some((name, above)) = path.split_last() else { continue };
            let Some(server) = server else {
                object_at(&mut self.new, above)?.shift_remove(name);
                continue;
            };
            let wanted = wrapper::for_server(parse(&self.edit.wrapper)?, &server);
            let mut entry = match at(self.old, path) {
                old if wrapper::is_wrapper(old) => own_entry::merge(old, &[], &wanted, true),
                _ => {
                    let donors = Vec::from_iter(ours.iter().map(|(_, entry)| entry));
                    wrapper::combine(&own_entry::merge(&Value::Null, &donors, &wanted, true), at(&self.original, path))
                }
            };
            self.pass_variables(&mut entry, Some(&server));
            object_at(&mut self.new, above)?.insert(name.clone(), entry);
        }
        Ok(())
    }

    /// Our entry with the few tools. Wrapping adds none, and takes out the one that stood for the servers it has wrapped.
    fn place_entry(&mut self) -> Result<()> {
        let section = section(self.old, self.client);
        let found = members(at(self.old, &section)).find(|(_, entry)| own_entry::is_ours(entry));
        if self.edit.mode == ConnectMode::Wrap {
            let Some((name, _)) = found else { return Ok(()) };
            if self.edit.moved.iter().any(|moved| at(self.old, &moved.source).is_null()) {
                object_at(&mut self.new, &section)?.shift_remove(name);
                return Ok(());
            }
        }
        let (name, old) = found.map_or((NAME, &Value::Null), |(name, entry)| (name, entry));
        // A new entry takes over the options of all wrappers, and an old one those of the wrappers that it replaces.
        let ours = own_entry::all_in(self.old);
        let donors = ours.iter().filter(|(path, _)| old.is_null() || at(&self.new, path).is_null());
        let donors = Vec::from_iter(donors.map(|(_, entry)| entry));
        let mut entry = own_entry::merge(old, &donors, &parse(&self.edit.entry)?, self.edit.is_cap_given);
        self.pass_variables(&mut entry, None);
        self.keep_longest_wait(&mut entry);

        let servers = object_at(&mut self.new, &section)?;
        if old.is_null() && servers.contains_key(NAME) {
            return Err(unfit(&format!("it has another server named {}: rename that", quote(NAME))));
        }
        servers.insert(name.into(), entry);
        for pointer in ALLOW_LISTS {
            if let Some(Value::Array(allowed)) = self.new.pointer_mut(pointer) {
                add_missing(allowed, [name]);
            }
        }
        Ok(())
    }

    /// Has a client that withholds its variables pass on those which `server` names, or which any server does.
    fn pass_variables(&self, entry: &mut Value, server: Option<&str>) {
        let own = self.edit.variables.iter().filter(|(name, _)| server.is_none_or(|server| server == name));
        for name in own.flat_map(|(_, names)| names) {
            match self.client.passing {
                Passing::Listed => {
                    let mut listed = Vec::from_iter(items(&entry["env_vars"]).cloned());
                    add_missing(&mut listed, [name.as_str()]);
                    entry["env_vars"] = listed.into();
                }
                Passing::Referenced if entry["env"].is_null() || entry["env"].is_object() => {
                    if entry["env"].get(name).is_none() {
                        entry["env"][name] = format!("${{{name}}}").into();
                    }
                }
                Passing::Referenced | Passing::All | Passing::Few => {}
            }
        }
    }

    /// The client waits for our entry as long as it did for any server that the entry now stands for.
    fn keep_longest_wait(&self, entry: &mut Value) {
        let (key, per_second) = match (self.client.syntax, self.client.timeout) {
            (Syntax::Toml, _) => ("tool_timeout_sec", 1.0),
            (_, Timeout::Seconds) => ("timeout", 1.0),
            (_, Timeout::Milliseconds) => ("timeout", 1000.0),
            (_, Timeout::RequestMember) => return,
        };
        let usual = f64::from(self.client.call_seconds.unwrap_or(USUAL_CALL_SECONDS)) * per_second;
        for moved in self.edit.moved.iter().filter(|moved| !moved.is_wrapped) {
            let wait = &at(&self.original, &moved.source)[key];
            if wait.as_f64() > entry[key].as_f64().or(Some(usual)) {
                entry[key] = wait.clone();
            }
        }
    }
}

fn add_missing<'a>(list: &mut Vec<Value>, names: impl IntoIterator<Item = &'a str>) {
    for name in names {
        if !list.iter().any(|item| item == name) {
            list.push(name.into());
        }
    }
}

/// A file of settings in which `permissions.allow` has `added`, and none of `removed`.
pub fn edit_allowed(content: &[u8], added: &[String], removed: &[String]) -> Result<Vec<u8>> {
    let file = ClientFile::parse(content, Syntax::Json)?;
    let old = Vec::from_iter(items(&file.value["permissions"]["allow"]).cloned());
    let mut allowed = old.clone();
    allowed.retain(|rule| removed.iter().all(|name| rule != name));
    add_missing(&mut allowed, added.iter().map(String::as_str));
    let mut new = file.value.clone();
    if allowed != old {
        let permissions: &mut Object = object_at(&mut new, &["permissions".into()])?;
        permissions.insert("allow".into(), allowed.into());
    }
    file.with(&new, &[])
}
