//! A server's tool definitions: those that were approved, and those that the gateway saw last.
//!
//! A server may describe its tools differently in each *place*, which is a project or a person. Each place keeps the
//! definitions that were approved for it, and a tool that matches those of any place counts as approved.

use std::{collections::BTreeMap, io};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    digest::file_for,
    home::Home,
    slot::{Revision, SharedSlot, Slot},
    versioned::{Fault, Format, Versioned},
};

pub const FOLDER: &str = "pins";
/// The place of the instance that all callers share.
const SHARED: &str = "";
/// How many places can wait for approval. Others take their turn after it.
const MAX_CHANGED_PLACES: usize = 64;

/// Each place's definitions, as a JSON object of tools.
pub type Places = BTreeMap<String, String>;

#[derive(Deserialize, Serialize)]
struct PinsFormat {
    /// The latest, from any place.
    tools: Box<RawValue>,
    /// Without this member, `tools` is that of the shared place.
    #[serde(skip_serializing_if = "Option::is_none")]
    places: Option<BTreeMap<String, Box<RawValue>>>,
}

impl Format for PinsFormat {
    const VERSION: u32 = 1;
}

#[derive(PartialEq)]
struct Pins {
    latest: String,
    places: Places,
}

/// Pins are stored by the server's name alone. If editing the entry reset them, a tool that edits the config could
/// approve changed tools.
pub struct PinFiles {
    approved: Versioned<PinsFormat, SharedSlot>,
    /// Its places are those that had a changed tool.
    seen: Versioned<PinsFormat, SharedSlot>,
}

impl PinFiles {
    pub fn new(home: &Home, server: &str) -> Self {
        let approved = format!("{FOLDER}/{}", file_for(server));
        let record = |name: &str| Versioned::new(SharedSlot::new(home, name));
        Self { approved: record(&approved), seen: record(&approved.replace(".json", ".seen.json")) }
    }

    /// Whether the gateway has ever listed this server's tools.
    pub fn exist(&self) -> bool {
        self.revision().or_else(|| self.seen.slot.revision()).is_some()
    }

    /// All approved definitions, and first those that are nearest to what `place` has. A file that is damaged, lost or
    /// of a later release approves nothing.
    pub fn approved(&self, place: &str) -> Vec<String> {
        let Some(Pins { latest, mut places }) = read(&self.approved) else { return Vec::new() };
        let own = places.remove(place);
        own.into_iter().chain([latest]).chain(places.into_values()).collect()
    }

    /// The definitions that were seen last, in any place.
    pub fn last_seen(&self) -> Option<String> {
        read(&self.seen).map(|seen| seen.latest)
    }

    /// The places that had a changed tool when they were seen last.
    pub fn changed(&self) -> Places {
        read(&self.seen).map(|seen| seen.places).unwrap_or_default()
    }

    pub fn approve(&self, accepted: &Places) -> io::Result<()> {
        let Some(latest) = accepted.values().next_back().cloned() else { return Ok(()) };
        let mut places = read(&self.approved).map(|approved| approved.places).unwrap_or_default();
        places.extend(accepted.clone());
        write(&self.approved, &Pins { latest, places })
    }

    pub fn see(&self, place: &str, definitions: &str, has_changed: bool) -> io::Result<()> {
        let before = read(&self.seen);
        let mut places = before.as_ref().map(|seen| seen.places.clone()).unwrap_or_default();
        places.remove(place);
        if has_changed && places.len() < MAX_CHANGED_PLACES {
            places.insert(place.into(), definitions.into());
        }
        let now = Pins { latest: definitions.into(), places };
        if before.as_ref() == Some(&now) { Ok(()) } else { write(&self.seen, &now) }
    }

    /// Changes with each approval.
    pub fn revision(&self) -> Option<Revision> {
        self.approved.slot.revision()
    }
}

fn read(record: &Versioned<PinsFormat, SharedSlot>) -> Option<Pins> {
    let PinsFormat { tools, places } = record.read().map_err(Fault::warn).ok()??;
    let places = places.unwrap_or_else(|| [(SHARED.into(), tools.clone())].into());
    let places = places.into_iter().map(|(place, tools)| (place, tools.get().into())).collect();
    Some(Pins { latest: tools.get().into(), places })
}

fn write(record: &Versioned<PinsFormat, SharedSlot>, Pins { latest, places }: &Pins) -> io::Result<()> {
    let raw = |definitions: &String| RawValue::from_string(definitions.clone());
    let is_only_shared = places.len() == 1 && places.get(SHARED) == Some(latest);
    let places = places.iter().map(|(place, definitions)| Ok((place.clone(), raw(definitions)?)));
    let places = (!is_only_shared).then(|| places.collect::<io::Result<_>>()).transpose()?;
    Ok(record.write(&PinsFormat { tools: raw(latest)?, places })?)
}
