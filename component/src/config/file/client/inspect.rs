//! Answers the host's questions about a client's config.

use mcpo_tools_shared::{Result, clients::Client};

use super::{
    client_file::{ClientFile, at},
    own_entry,
};
use crate::{config::entry::normalise::normalise_stored, internal::OwnEntry};

pub fn own_entries(content: &[u8], client: &str) -> Result<Vec<OwnEntry>> {
    let file = ClientFile::parse(content, Client::named(client)?.syntax)?;
    let describe = |(path, entry): (Vec<String>, _)| {
        Some(OwnEntry {
            name: path.last()?.clone(),
            asks_for_writes: own_entry::asks_for_writes(&entry),
            command: normalise_stored(entry).ok()?["command"].as_str()?.into(),
        })
    };
    Ok(own_entry::all_in(&file.value).into_iter().filter_map(describe).collect())
}

pub fn differ_at(first: &[u8], second: &[u8], client: &str, sources: &[Vec<String>]) -> Result<Vec<bool>> {
    let syntax = Client::named(client)?.syntax;
    let (first, second) = (ClientFile::parse(first, syntax)?, ClientFile::parse(second, syntax)?);
    Ok(sources.iter().map(|source| at(&first.value, source) != at(&second.value, source)).collect())
}
