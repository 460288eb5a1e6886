//! The shapes of tools' earlier results, one small file for each tool and caller.

use std::{
    collections::HashMap,
    fs,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use mcpo_tools_os::atomic;
use serde::{Deserialize, Serialize};

use crate::{digest::file_for, home::Home};

const VERSION: u32 = 1;
const MAX_SHAPE_BYTES: usize = 1024;
const MAX_REMEMBERED: usize = 4096;

#[derive(Deserialize, Serialize)]
struct ShapeFormat {
    version: u32,
    shape: String,
}

/// A cache of result shapes. A file that is damaged or cannot be written costs only that shape.
pub struct Shapes {
    folder: PathBuf,
    /// What this process has seen on disk, so that most calls touch no file.
    remembered: Mutex<HashMap<String, String>>,
}

impl Shapes {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.cache.join("shapes"), remembered: Mutex::default() }
    }

    pub fn read(&self, key: &str) -> Option<String> {
        let stored: ShapeFormat = serde_json::from_slice(&fs::read(self.folder.join(file_for(key))).ok()?).ok()?;
        (stored.version == VERSION).then_some(stored.shape)
    }

    pub fn keep(&self, key: String, shape: String) {
        let mut remembered = self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if shape.len() > MAX_SHAPE_BYTES || remembered.get(&key) == Some(&shape) {
            return;
        }
        if self.read(&key).as_ref() != Some(&shape)
            && let Ok(content) = serde_json::to_vec(&ShapeFormat { version: VERSION, shape: shape.clone() })
        {
            let _ = atomic::replace(&self.folder.join(file_for(&key)), &content);
        }
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key, shape);
    }
}
