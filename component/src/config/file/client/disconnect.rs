//! Undoes what `connect` has done to a client's config, and keeps what others have done since.

use mcpo_tools_shared::{Result, clients::Client};
use serde_json::Value;

use super::{
    ALLOW_LISTS,
    client_file::{ClientFile, at, object_at, section},
    own_entry, wrapper,
};
use crate::{
    config::strings::{Object, items, members},
    internal::ConnectStep,
};

/// The file without our entry, and with the servers back that `steps` took out. `reverted` is the host's attempt
/// at the same result, which keeps more of the earlier layout. That attempt is used if it has the same value.
pub fn disconnect(content: &[u8], client: &str, steps: &[ConnectStep], reverted: &[u8]) -> Result<Vec<u8>> {
    let client = Client::named(client)?;
    let earlier = earlier_files(steps, client)?;
    let undo = |file: &ClientFile| undo(file.value.clone(), client, steps, &earlier);
    let file = ClientFile::parse(content, client.syntax)?;
    let expected = undo(&file)?;
    match ClientFile::parse(reverted, client.syntax) {
        Ok(reverted) if undo(&reverted).is_ok_and(|value| value == expected) => reverted.with(&expected, &earlier),
        _ => file.with(&expected, &earlier),
    }
}

/// The file before each step, the latest first.
pub fn earlier_files<'a>(steps: &'a [ConnectStep], client: &Client) -> Result<Vec<ClientFile<'a>>> {
    steps.iter().rev().map(|step| ClientFile::parse(&step.before, client.syntax)).collect()
}

pub fn undo(mut value: Value, client: &Client, steps: &[ConnectStep], earlier: &[ClientFile]) -> Result<Value> {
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
            // An earlier step has taken this one out.
            if old.is_null() {
                continue;
            }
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
