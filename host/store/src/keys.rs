//! Random keys, and the one that a home folder's gateway keeps.

use std::{
    fs,
    io::{self, ErrorKind},
    path::Path,
};

use mcpo_tools_os::{atomic, commit::resolve};
use mcpo_tools_shared::Error;

use crate::home::Home;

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

/// The key that the user chose, or else the one that is generated once for this home folder.
pub fn gateway_key(home: &Home, chosen: Option<&str>) -> Result<String, Error> {
    let path = home.state.join("api-key");
    match chosen {
        Some(key) => Ok(key.into()),
        None => read_or_make(&path).map_err(Error::io("keep a key in", &path)),
    }
}

fn read_or_make(path: &Path) -> io::Result<String> {
    if !path.exists() {
        // Of two first runs, only one gets to put its key there.
        match atomic::draft(path, format!("{}\n", new_key()?).as_bytes())?.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => return Err(failure.error),
            _ => {}
        }
    }
    if fs::read_to_string(path)?.trim().is_empty() {
        atomic::replace_durably(&resolve(path)?, format!("{}\n", new_key()?).as_bytes())?;
    }
    let key = fs::read_to_string(path)?.trim().to_owned();
    if key.chars().all(|c| c.is_ascii_graphic()) { Ok(key) } else { Err(ErrorKind::InvalidData.into()) }
}
