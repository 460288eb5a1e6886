//! Random keys, and the one that a home folder's gateway keeps.

use std::{
    io::{self, ErrorKind},
    time::Duration,
};

use mcpo_tools_shared::Error;

use crate::{
    home::Home,
    slot::{SharedSlot, Slot},
};

pub(crate) const NAME: &str = "api-key";
const LOCK_TIME: Duration = Duration::from_secs(10);
const KEY_BYTES: usize = 24;

/// Unguessable bytes, in hexadecimal.
pub fn random_hex(bytes: usize) -> io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

pub fn new_key() -> io::Result<String> {
    random_hex(KEY_BYTES)
}

/// The key that the user chose, or else the one that is generated once for this home folder or database.
pub async fn gateway_key(home: &Home, chosen: Option<&str>) -> Result<String, Error> {
    let slot = SharedSlot::new(home, NAME);
    match chosen {
        Some(key) => Ok(key.into()),
        None => read_or_make(&slot).await.map_err(Error::io("keep a key in", slot.name())),
    }
}

async fn read_or_make(slot: &SharedSlot) -> io::Result<String> {
    if let Some(key) = read(slot)? {
        return Ok(key);
    }
    // Of two first runs, only one gets to put its key there.
    let _lock = slot.lock(LOCK_TIME).await?;
    if let Some(key) = read(slot)? {
        return Ok(key);
    }
    let key = new_key()?;
    slot.store(format!("{key}\n").as_bytes())?;
    Ok(key)
}

fn read(slot: &SharedSlot) -> io::Result<Option<String>> {
    let content = slot.load()?.unwrap_or_default();
    match content.trim_ascii() {
        [] => Ok(None),
        key if key.iter().all(u8::is_ascii_graphic) => Ok(Some(String::from_utf8_lossy(key).into())),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}
