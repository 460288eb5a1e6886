//! Tells what a server is meant to do with a path that its entry names.

use std::{
    fs::File,
    io::Read,
    path::{Component, Path},
};

use mcpo_tools_runtime::internal::NamedPath;

const PROGRAM_ENDINGS: &str = "js mjs cjs ts py sh rb jar wasm so node";
const PROGRAM_VARIABLES: &str = "PATH NODE_PATH PYTHONPATH LD_LIBRARY_PATH JAVA_HOME";
/// The gateway grants what these name by itself.
const CERTIFICATE_VARIABLES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE";
const SETTINGS_ENDINGS: &str = "pem key crt cer p12 pfx jks env toml yaml yml ini cfg conf properties";
/// A file with one of these in its name, or in that of its option or variable, holds credentials or settings.
const SETTINGS_WORDS: &str =
    "credential cred secret token password passwd auth account cert config settings id_ .env npmrc netrc";
/// An option or a variable with one of these names a file, even if that has no ending.
const FILE_WORDS: &str = "file db database";

#[derive(PartialEq)]
pub enum Use {
    /// A path that is read, and does not take the place of the project.
    Program,
    /// A path that is read.
    Settings,
    Data,
    /// A folder for data, which has to be made first.
    NewFolder,
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// `None` for what only looks like a path, such as the `/v1/mcp` of an address, and for what needs no grant.
pub fn use_of(NamedPath { path, label, .. }: &NamedPath) -> Option<Use> {
    let path = Path::new(path);
    let top = Path::new("/")
        .join(path.components().find(|part| matches!(part, Component::Normal(_))).unwrap_or(Component::RootDir));
    if !top.exists()
        || ["/dev", "/proc"].iter().any(|special| top == Path::new(special))
        || is_listed(CERTIFICATE_VARIABLES, label)
    {
        return None;
    }
    let lower = |text: Option<&std::ffi::OsStr>| text.unwrap_or_default().to_string_lossy().to_lowercase();
    let ending = lower(path.extension());
    let names = format!("{} {}", label.to_lowercase(), lower(path.file_name()));
    let label_has = |words: &str| label.to_lowercase().split(['-', '_']).any(|part| is_listed(words, part));
    Some(
        if is_listed(PROGRAM_VARIABLES, label)
            || is_listed(PROGRAM_ENDINGS, &ending) && !path.is_dir()
            || is_executable(path)
        {
            path.exists().then_some(Use::Program)?
        } else if !path.exists() {
            let is_file = !label_has("dir directory folder") && (!ending.is_empty() || label_has(FILE_WORDS));
            if is_file && !path.to_string_lossy().ends_with('/') { Use::Data } else { Use::NewFolder }
        } else if !path.is_dir() && looks_like_settings(&names, &ending, label_has("key")) {
            Use::Settings
        } else {
            Use::Data
        },
    )
}

/// A database is data whatever it is called, as `accounts.db` is.
fn looks_like_settings(names: &str, ending: &str, is_key: bool) -> bool {
    let has_word = is_key || SETTINGS_WORDS.split(' ').any(|word| names.contains(word));
    is_listed(SETTINGS_ENDINGS, ending) || (has_word && !is_listed("db sqlite sqlite3 duckdb jsonl csv xlsx", ending))
}

/// By its first bytes, since some file systems mark every file as executable.
fn is_executable(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_read && (start.starts_with(b"#!") || start == *b"\x7fELF")
}
