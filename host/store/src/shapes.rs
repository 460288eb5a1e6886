//! The shapes of tools' earlier results, one small file for each tool and caller.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use crate::{
    digest::file_for,
    home::Home,
    slot::FileSlot,
    versioned::{Format, Versioned},
};

const MAX_SHAPE_BYTES: usize = 1024;
const MAX_REMEMBERED: usize = 4096;

#[derive(Deserialize, Serialize)]
struct ShapeFormat {
    shape: String,
}

impl Format for ShapeFormat {
    const VERSION: u32 = 1;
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

    fn record(&self, key: &str) -> Versioned<ShapeFormat> {
        Versioned::new(FileSlot::cache(self.folder.join(file_for(key))))
    }

    pub fn read(&self, key: &str) -> Option<String> {
        Some(self.record(key).read().ok()??.shape)
    }

    pub fn keep(&self, key: String, shape: String) {
        let mut remembered = self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if shape.len() > MAX_SHAPE_BYTES || remembered.get(&key) == Some(&shape) {
            return;
        }
        if self.read(&key).as_ref() != Some(&shape) {
            let _ = self.record(&key).write(&ShapeFormat { shape: shape.clone() });
        }
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key, shape);
    }
}
