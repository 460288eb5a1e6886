//! Each side generates its own `Facts` from `wit/seam`, and both give it this default.

use crate::seam::{Facts, Reader};

impl Default for Facts {
    /// All that can be assumed of a call that the host says nothing about.
    fn default() -> Self {
        Self {
            gateway: None,
            connecting: Vec::new(),
            reader: Reader::Model,
            shows_images: false,
            wants_raw: false,
            runs_scripts: false,
            applies_rules: None,
            origin: None,
            can_confine: false,
            approvals: Vec::new(),
            asks_for_writes: false,
        }
    }
}
