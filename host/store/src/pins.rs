//! A server's tool definitions: those that were approved, and those that the gateway saw last.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use mcpo_tools_os::{
    atomic,
    files::{self, Fingerprint},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{digest::file_for, home::Home};

const VERSION: u32 = 1;
/// The definitions of no tools.
pub const NOTHING: &str = "{}";

#[derive(Deserialize, Serialize)]
struct PinsFormat<'a> {
    version: u32,
    #[serde(borrow)]
    tools: &'a RawValue,
}

/// Pins are stored by the server's name alone. If editing the entry reset them, a tool that edits the config could
/// approve changed tools.
pub struct PinFiles {
    approved: PathBuf,
    seen: PathBuf,
}

impl PinFiles {
    pub fn new(home: &Home, server: &str) -> Self {
        let approved = home.state.join("pins").join(file_for(server));
        Self { seen: approved.with_extension("seen.json"), approved }
    }

    /// `None` for a server that has never been seen. A file that is damaged or lost approves nothing.
    pub fn approved(&self) -> Option<String> {
        read(&self.approved).or_else(|| self.seen.exists().then(|| NOTHING.into()))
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
        files::fingerprint(&self.approved)
    }
}

fn read(path: &Path) -> Option<String> {
    let content = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        content => content.unwrap_or_default(),
    };
    Some(match serde_json::from_slice(&content) {
        Ok(PinsFormat { version: VERSION, tools }) => tools.get().into(),
        _ => NOTHING.into(),
    })
}

fn write(path: &Path, definitions: &str) -> io::Result<()> {
    atomic::replace_durably(
        path,
        &serde_json::to_vec(&PinsFormat { version: VERSION, tools: serde_json::from_str(definitions)? })?,
    )
}
