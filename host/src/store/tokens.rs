//! What signing in to a remote server has given, in a private file for each server.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::PathBuf,
    time::Duration,
};

use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};

use super::{digest::file_for, home::Home};
use crate::os::{
    atomic,
    files::{self, Fingerprint},
    locks,
};

const VERSION: u32 = 1;
/// Longer than the holder waits for its provider.
const LOCK_TIME: Duration = Duration::from_mins(2);

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Tokens {
    pub credentials: Option<StoredCredentials>,
    /// Of the client that the credentials name.
    pub client_secret: Option<String>,
    /// The server's last `WWW-Authenticate`, which says where to sign in and for what scope.
    pub challenge: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct TokensFormat {
    version: u32,
    url: String,
    #[serde(flatten)]
    tokens: Tokens,
}

#[derive(Clone)]
pub struct TokenFile(PathBuf);

impl TokenFile {
    pub fn new(home: &Home, server: &str) -> Self {
        Self(home.state.join("tokens").join(file_for(server)))
    }

    /// Nothing, unless they were given for exactly this address. An edit of the entry cannot redirect them.
    pub fn read(&self, url: &str) -> Tokens {
        match serde_json::from_slice::<TokensFormat>(&fs::read(&self.0).unwrap_or_default()) {
            Ok(stored) if stored.version == VERSION && stored.url == url => stored.tokens,
            _ => Tokens::default(),
        }
    }

    pub fn write(&self, url: &str, tokens: Tokens) -> io::Result<()> {
        let content = serde_json::to_vec(&TokensFormat { version: VERSION, url: url.into(), tokens })?;
        atomic::replace_durably(&self.0, &content)
    }

    /// Whether it held tokens, and not only a challenge.
    pub fn delete(&self) -> io::Result<bool> {
        let stored = serde_json::from_slice::<TokensFormat>(&fs::read(&self.0).unwrap_or_default());
        match fs::remove_file(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| stored.is_ok_and(|stored| stored.tokens.credentials.is_some())),
        }
    }

    /// Hold this from reading to writing. A refresh token may be good for one use only.
    pub async fn lock(&self) -> io::Result<File> {
        locks::lock(files::append(&self.0.with_extension("lock"))?, LOCK_TIME).await
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.0)
    }
}
