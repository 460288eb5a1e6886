//! The private folders of confined servers, and the record of what those servers could write.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use mcpo_tools_os::{
    files,
    project::{real_path, scoped_name},
};
use serde::{Deserialize, Serialize};

use crate::{
    digest::file_for,
    home::Home,
    keys::random_hex,
    slot::FileSlot,
    versioned::{Fault, Format, Versioned},
};

/// Who owns a private folder. The server can write only the folders beside this record.
#[derive(Deserialize, PartialEq, Serialize)]
struct Owner {
    config: PathBuf,
    /// The entry's name in the store.
    entry: String,
    /// The entry's package or program, with no version.
    program: String,
}

impl Format for Owner {
    const VERSION: u32 = 1;
}

#[derive(Default, Deserialize, Serialize)]
struct WritableFormat {
    paths: BTreeSet<PathBuf>,
}

impl Format for WritableFormat {
    const VERSION: u32 = 1;
}

/// What decides whether a local server keeps its private folder.
pub struct LocalServer {
    pub name: String,
    /// The project whose own server it is, as the config spells that.
    pub project: Option<String>,
    /// The server's package or program, with no version.
    pub program: String,
    pub is_confined: bool,
    /// Whether an agent with `CONFINED_EXEC` added the server.
    pub is_from_agent: bool,
}

pub struct ConfinedStore {
    pub folder: PathBuf,
    config: PathBuf,
}

fn owner_record(folder: &Path) -> Versioned<Owner> {
    Versioned::new(FileSlot::durable(folder.join("owner.json")))
}

/// A damaged record counts as none. A folder with a record of a later release is neither used nor set aside.
fn owner_of(folder: &Path) -> Result<Option<Owner>, Fault> {
    match owner_record(folder).read() {
        Err(Fault::Io { .. } | Fault::Damaged { .. }) => Ok(None),
        outcome => outcome,
    }
}

fn store_name(entry: &LocalServer) -> String {
    scoped_name(&entry.name, entry.project.as_deref().map(|folder| real_path(folder.as_ref())).as_deref())
}

impl ConfinedStore {
    pub fn new(home: &Home, config: &Path) -> Self {
        Self { folder: real_path(&home.state).join("confined"), config: real_path(config) }
    }

    fn folder_of(&self, instance: &str) -> PathBuf {
        self.folder.join(file_for(instance)).with_extension("")
    }

    /// The private folder of one instance. One that another program has used is set aside first.
    pub fn claim(&self, instance: &str, entry: &LocalServer) -> io::Result<PathBuf> {
        let folder = self.folder_of(instance);
        let config = self.config.clone();
        let program = entry.program.clone();
        let owner = Owner { config, entry: store_name(entry), program };
        match owner_of(&folder)? {
            Some(old) if old == owner => return Ok(folder),
            Some(old) if old.program != owner.program => self.set_aside(&folder, &old.entry)?,
            // One with no record is from a release that kept none, and in which no agent could add a server.
            None if entry.is_from_agent && folder.exists() => self.set_aside(&folder, &owner.entry)?,
            Some(_) | None => {}
        }
        owner_record(&folder).write(&owner)?;
        Ok(folder)
    }

    /// Sets aside the folders of entries that have left the config, or that run another program now.
    pub fn follow_config(&self, entries: &[LocalServer]) {
        for entry in entries.iter().filter(|entry| entry.is_confined) {
            let folder = self.folder_of(&store_name(entry));
            if folder.exists() && matches!(owner_of(&folder), Ok(None)) {
                let _ = self.claim(&store_name(entry), entry);
            }
        }
        for folder in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|found| found.path()) {
            if let Ok(Some(owner)) = owner_of(&folder)
                && owner.config == self.config
                && !entries.iter().any(|entry| entry.program == owner.program && store_name(entry) == owner.entry)
                && let Err(error) = self.set_aside(&folder, &owner.entry)
            {
                tracing::warn!("cannot set aside {}: {error}", folder.display());
            }
        }
    }

    fn set_aside(&self, folder: &Path, entry: &str) -> io::Result<()> {
        let name: String =
            entry.chars().take_while(|c| *c != '/').filter(char::is_ascii_alphanumeric).take(40).collect();
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
        let shelf = self.folder.join("set-aside");
        files::create_folder(&shelf)?;
        fs::rename(folder, shelf.join(format!("{name}-{time}-{}", random_hex(2)?)))
    }

    /// An empty folder that cannot be written, for a server that works in its caller's project and has none.
    pub fn no_project(&self) -> PathBuf {
        self.folder.join("no-project")
    }

    fn writable_record(&self) -> Versioned<WritableFormat> {
        Versioned::new(FileSlot::durable(self.folder.join("writable.json")))
    }

    /// A link stays where it was planted when its server has left the config.
    pub fn ever_writable(&self) -> io::Result<BTreeSet<PathBuf>> {
        Ok(self.writable_record().read()?.unwrap_or_default().paths)
    }

    pub fn note_writable(&self, granted: &[PathBuf]) -> io::Result<()> {
        let mut paths = self.ever_writable()?;
        if granted.iter().all(|path| paths.contains(path)) {
            return Ok(());
        }
        paths.retain(|path| path.exists());
        paths.extend(granted.iter().cloned());
        Ok(self.writable_record().write(&WritableFormat { paths })?)
    }
}
