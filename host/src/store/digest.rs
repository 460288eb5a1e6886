//! Stands for a text that cannot be a file's name, or that holds secrets.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::home::Home;

pub fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

pub fn file_for(server: &str) -> String {
    format!("{}.json", &digest(server)[..32])
}

/// Holds a confined server's home folder and packages.
pub fn private_folder(home: &Home, server: &str) -> PathBuf {
    home.state.join("confined").join(file_for(server)).with_extension("")
}
