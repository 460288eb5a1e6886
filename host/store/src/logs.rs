//! Each server's stderr, in two files of bounded size.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use mcpo_tools_os::files;
use percent_encoding::{AsciiSet, utf8_percent_encode};

use crate::home::Home;

pub const MAX_FILE_BYTES: u64 = 512 << 10;
const ESCAPED: &AsciiSet = &files::UNFIT_FOR_NAMES.add(b'%');

/// The older file and the current one.
fn paths(home: &Home, server: &str) -> [PathBuf; 2] {
    let mut name = utf8_percent_encode(server, ESCAPED).to_string();
    if name.len() > 200 {
        name = format!("{}-{:08x}", &name[..160], crc32fast::hash(server.as_bytes()));
    }
    [".log.1", ".log"].map(|suffix| home.state.join("logs").join(name.clone() + suffix))
}

pub struct Log {
    paths: [PathBuf; 2],
}

impl Log {
    pub fn new(home: &Home, server: &str) -> Self {
        Self { paths: paths(home, server) }
    }

    /// `None` if the server has no log.
    pub fn read(&self) -> Option<String> {
        let parts: Vec<_> = self.paths.iter().filter_map(|path| fs::read(path).ok()).collect();
        (!parts.is_empty()).then(|| String::from_utf8_lossy(&parts.concat()).into_owned())
    }

    /// The file is opened each time, since it may have been deleted.
    pub fn append(&self, lines: &str) -> io::Result<()> {
        let [older, current] = &self.paths;
        let mut file = files::append(current)?;
        if file.metadata()?.len() + lines.len() as u64 > MAX_FILE_BYTES {
            fs::rename(current, older)?;
            file = files::append(current)?;
        }
        file.write_all(lines.as_bytes())
    }
}
