//! A server's tool definitions: those that were approved, and those that the gateway saw last.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    digest::file_for,
    home::Home,
    slot::{Revision, SharedSlot, Slot},
    versioned::{Format, Versioned},
};

pub const FOLDER: &str = "pins";
/// The definitions of no tools.
pub const NOTHING: &str = "{}";

#[derive(Deserialize, Serialize)]
struct PinsFormat {
    tools: Box<RawValue>,
}

impl Format for PinsFormat {
    const VERSION: u32 = 1;
}

/// Pins are stored by the server's name alone. If editing the entry reset them, a tool that edits the config could
/// approve changed tools.
pub struct PinFiles {
    approved: Versioned<PinsFormat, SharedSlot>,
    seen: Versioned<PinsFormat, SharedSlot>,
}

impl PinFiles {
    pub fn new(home: &Home, server: &str) -> Self {
        let approved = format!("{FOLDER}/{}", file_for(server));
        let record = |name: &str| Versioned::new(SharedSlot::new(home, name));
        Self { approved: record(&approved), seen: record(&approved.replace(".json", ".seen.json")) }
    }

    /// `None` for a server that has never been seen. A file that is damaged, lost or of a later release approves nothing.
    pub fn approved(&self) -> Option<String> {
        read(&self.approved).or_else(|| self.seen.slot.revision().map(|_| NOTHING.into()))
    }

    pub fn seen(&self) -> Option<String> {
        read(&self.seen)
    }

    pub fn approve(&self, definitions: &str) -> io::Result<()> {
        write(&self.approved, definitions)
    }

    pub fn see(&self, definitions: &str) -> io::Result<()> {
        if self.seen().as_deref() == Some(definitions) { Ok(()) } else { write(&self.seen, definitions) }
    }

    /// Changes with each approval.
    pub fn revision(&self) -> Option<Revision> {
        self.approved.slot.revision()
    }
}

fn read(record: &Versioned<PinsFormat, SharedSlot>) -> Option<String> {
    match record.read() {
        Ok(stored) => stored.map(|stored| stored.tools.get().into()),
        Err(fault) => {
            fault.warn();
            Some(NOTHING.into())
        }
    }
}

fn write(record: &Versioned<PinsFormat, SharedSlot>, definitions: &str) -> io::Result<()> {
    Ok(record.write(&PinsFormat { tools: serde_json::from_str(definitions)? })?)
}
