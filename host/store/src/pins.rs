//! A server's tool definitions: those that were approved, and those that the gateway saw last.

use std::io;

use mcpo_tools_os::files::{self, Fingerprint};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    digest::file_for,
    home::Home,
    slot::FileSlot,
    versioned::{Format, Versioned},
};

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
    approved: Versioned<PinsFormat>,
    seen: Versioned<PinsFormat>,
}

impl PinFiles {
    pub fn new(home: &Home, server: &str) -> Self {
        let approved = home.state.join("pins").join(file_for(server));
        let seen = approved.with_extension("seen.json");
        Self { approved: Versioned::new(FileSlot::durable(approved)), seen: Versioned::new(FileSlot::durable(seen)) }
    }

    /// `None` for a server that has never been seen. A file that is damaged, lost or of a later release approves nothing.
    pub fn approved(&self) -> Option<String> {
        read(&self.approved).or_else(|| self.seen.slot.path.exists().then(|| NOTHING.into()))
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
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.approved.slot.path)
    }
}

fn read(record: &Versioned<PinsFormat>) -> Option<String> {
    match record.read() {
        Ok(stored) => stored.map(|stored| stored.tools.get().into()),
        Err(fault) => {
            fault.warn();
            Some(NOTHING.into())
        }
    }
}

fn write(record: &Versioned<PinsFormat>, definitions: &str) -> io::Result<()> {
    Ok(record.write(&PinsFormat { tools: serde_json::from_str(definitions)? })?)
}
