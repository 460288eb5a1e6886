//! `call -o FILE`.

use std::{
    fs::{self, File, OpenOptions},
    path::{Path, PathBuf},
};

use mcpo_tools_runtime::internal::FileContent;
use mcpo_tools_shared::Error;

use super::{exit::Result, output};

/// A file that can be written. It keeps its old content until it is saved.
pub struct Destination {
    path: PathBuf,
    /// Whether the file was created for this call, and so is removed if the call fails.
    is_provisional: bool,
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self> {
        let is_provisional = path != "-" && File::create_new(path).is_ok();
        if path != "-" {
            OpenOptions::new()
                .append(true)
                .open(path)
                .or_else(|_| File::create_new(path))
                .map_err(Error::io("write", path))?;
        }
        Ok(Self { path: path.into(), is_provisional })
    }

    pub fn save(mut self, FileContent { bytes: content, notes, warning }: &FileContent) -> Result {
        for note in notes {
            output::remark("note", note);
        }
        if let Some(warning) = warning {
            output::remark("warning", warning);
        }
        if self.path == Path::new("-") {
            return output::bytes(content);
        }
        fs::write(&self.path, content).map_err(Error::io("write", &self.path))?;
        self.is_provisional = false;
        output::remark("note", &format!("saved {} bytes in {}", content.len(), self.path.display()));
        Ok(())
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if self.is_provisional {
            let _ = fs::remove_file(&self.path);
        }
    }
}
