//! The names of the servers that an edit, in any process, has given a gateway and not yet seen connect.

use std::{fs, path::PathBuf};

use mcpo_tools_os::atomic;
use serde_json::json;

use crate::home::Home;

fn path(home: &Home, base_url: &str) -> PathBuf {
    let gateway = crc32fast::hash(base_url.trim_end_matches('/').as_bytes());
    home.cache.join(format!("connecting-{gateway:08x}.json"))
}

pub fn read(home: &Home, base_url: &str) -> Vec<String> {
    let Ok(content) = fs::read(path(home, base_url)) else { return Vec::new() };
    serde_json::from_slice(&content).unwrap_or_default()
}

/// The list only adds caution, so a home that cannot be written does not fail the edit.
pub fn write(home: &Home, base_url: &str, names: &[String]) {
    let path = path(home, base_url);
    if names.is_empty() {
        let _ = fs::remove_file(path);
    } else {
        let _ = atomic::replace(&path, json!(names).to_string().as_bytes());
    }
}
