//! Copies all that replicas share between a home folder and a database. The source stays as it is.

use std::{collections::HashMap, fs, io, path::PathBuf, sync::Arc, time::Duration};

use mcpo_tools_shared::{Code, Error};
use serde::Serialize;

use crate::{
    database::Database,
    history::History,
    home::Home,
    keys, named_keys, people, pins,
    results::Results,
    secrets,
    slot::{SharedSlot, Slot},
    tokens,
};

const LOCK_TIME: Duration = Duration::from_secs(10);
/// People come before keys, so that no key ever leads to the data of its name's former holder.
const SINGLE_RECORDS: [&str; 4] = [people::NAME, named_keys::NAME, secrets::NAME, keys::NAME];
const FOLDERS: [&str; 2] = [tokens::FOLDER, pins::FOLDER];
const NAMED_CONFLICTS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    IntoDatabase,
    IntoFiles,
}

/// How many of each the destination lacked.
#[derive(Serialize)]
pub struct Copied {
    pub records: usize,
    pub results: usize,
    pub calls: usize,
}

pub struct Transfer {
    pub direction: Direction,
    /// Whether a record of the destination may be replaced.
    pub overwrites: bool,
    pub results_folder: Option<PathBuf>,
}

impl Transfer {
    /// Running it again copies only what is new.
    pub async fn run(self, home: &Home) -> Result<Copied, Error> {
        let database = home.database.as_ref().ok_or_else(|| Error::usage("MCPO_STORE_URL names no database"))?;
        let files = Home { database: None, ..home.clone() };
        let stored_names = database.record_names().map_err(database.failed())?;
        let (source, destination, names) = match self.direction {
            Direction::IntoDatabase => (&files, home, file_names(&files)?),
            Direction::IntoFiles => (home, &files, stored_names),
        };
        let records = self.copy_records(source, destination, &names).await?;
        let results = self.copy_results(home, database).await.map_err(database.failed())?;
        Ok(Copied { records, results, calls: copy_history(source, destination)? })
    }

    /// Nothing is written if any record is in the way.
    async fn copy_records(&self, source: &Home, destination: &Home, names: &[String]) -> Result<usize, Error> {
        let load = |slot: &SharedSlot| slot.load().map_err(Error::io("read", slot.name()));
        let mut wanted = Vec::new();
        let mut conflicts = Vec::new();
        for name in SINGLE_RECORDS.into_iter().chain(names.iter().map(String::as_str).filter(|name| is_in_folder(name)))
        {
            let Some(content) = load(&SharedSlot::new(source, name))? else { continue };
            let slot = SharedSlot::new(destination, name);
            // A file of tokens is padded with spaces.
            let content = content.trim_ascii_end().to_vec();
            match load(&slot)? {
                Some(present) if present.trim_ascii_end() == content => continue,
                Some(_) if !self.overwrites => conflicts.push(name),
                Some(_) | None => wanted.push((slot, content)),
            }
        }
        if !conflicts.is_empty() {
            return Err(self.refusal(&conflicts));
        }
        for (slot, content) in &wanted {
            let _lock = slot.lock(LOCK_TIME).await.map_err(Error::io("lock", slot.name()))?;
            slot.store(content).map_err(Error::io("write", slot.name()))?;
        }
        Ok(wanted.len())
    }

    fn refusal(&self, conflicts: &[&str]) -> Error {
        let place = if self.direction == Direction::IntoDatabase { "database" } else { "home folder" };
        let mut named = conflicts[..conflicts.len().min(NAMED_CONFLICTS)].join(", ");
        if conflicts.len() > NAMED_CONFLICTS {
            named += &format!(" and {} more", conflicts.len() - NAMED_CONFLICTS);
        }
        Code::BadRequest
            .because(format!("the {place} has other content for {named}, so nothing was copied"))
            .hint(format!("--overwrite replaces those records whole. Or begin with an empty {place}."))
    }

    async fn copy_results(&self, home: &Home, database: &Arc<Database>) -> io::Result<usize> {
        let results = Results::new(home, self.results_folder.clone());
        let mut sides = [results.ids(), database.result_ids().await?];
        if self.direction == Direction::IntoFiles {
            sides.reverse();
        }
        let [mut wanted, mut present] = sides;
        present.sort();
        wanted.retain(|result| present.binary_search(result).is_err() && !result.0.contains(['/', '\\']));
        for (person, id) in &wanted {
            match self.direction {
                Direction::IntoDatabase => results.of_person(person).share(id).await?,
                Direction::IntoFiles => results.of_person(person).fetch(id).await?,
            }
        }
        Ok(wanted.len())
    }
}

/// Also keeps a name from the database within the home folder.
fn is_in_folder(name: &str) -> bool {
    name.split_once('/').is_some_and(|(folder, file)| {
        FOLDERS.contains(&folder)
            && file.ends_with(".json")
            && file.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.')
    })
}

fn file_names(home: &Home) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for folder in FOLDERS {
        let path = home.state.join(folder);
        if path.exists() {
            for entry in fs::read_dir(&path).map_err(Error::io("read", &path))? {
                let entry = entry.map_err(Error::io("read", &path))?;
                names.push(format!("{folder}/{}", entry.file_name().to_string_lossy()));
            }
        }
    }
    Ok(names)
}

fn copy_history(source: &Home, destination: &Home) -> Result<usize, Error> {
    let line = |call: &_| serde_json::to_string(call).unwrap_or_default();
    let destination = History::new(destination);
    let mut present = HashMap::<_, usize>::new();
    for call in destination.read(None, usize::MAX)? {
        *present.entry(line(&call)).or_default() += 1;
    }
    let mut calls = History::new(source).read(None, usize::MAX)?;
    calls.reverse();
    calls.retain(|call| present.get_mut(&line(call)).filter(|count| **count > 0).map(|count| *count -= 1).is_none());
    if !calls.is_empty() {
        destination.adopt(&calls)?;
    }
    Ok(calls.len())
}
