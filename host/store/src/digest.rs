//! Stands for a text that cannot be a file's name, or that holds secrets.

use sha2::{Digest, Sha256};

pub fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

pub fn file_for(server: &str) -> String {
    format!("{}.json", &digest(server)[..32])
}
