//! What signing in to a remote server has given, in private files for each server and person.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcpo_tools_os::{
    atomic,
    files::{self, Fingerprint},
    locks,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{digest::file_for, home::Home};

const VERSION: u32 = 1;
/// Longer than the holder waits for its provider.
const LOCK_TIME: Duration = Duration::from_mins(3);
/// A file is padded to a multiple of this, so that the next tokens fit into it on a full disk.
const ROOM_BYTES: usize = 16 << 10;

#[derive(Clone, Deserialize, Serialize)]
pub struct Credentials {
    pub client_id: String,
    /// The provider's answer.
    pub token_response: Value,
    #[serde(default)]
    pub granted_scopes: Vec<String>,
    /// In seconds since 1970.
    pub token_received_at: Option<u64>,
    /// Or the token endpoint, of a provider that names no issuer.
    pub issuer: Option<String>,
}

impl Credentials {
    pub fn token(&self, kind: &str) -> Option<&str> {
        self.token_response[kind].as_str().filter(|token| !token.is_empty())
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Tokens {
    pub credentials: Option<Credentials>,
    /// The secret of the client that the credentials name.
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

/// What outlasts a logout.
#[derive(Default, Deserialize, Serialize)]
pub struct Identity {
    version: u32,
    /// Whether a person has signed in. Calls are then never made as the application.
    pub is_person: bool,
    pub binding: Option<Binding>,
}

/// The issuer that an entry's own client was first used with.
#[derive(Deserialize, PartialEq, Serialize)]
pub struct Binding {
    pub url: String,
    pub client_id: String,
    pub issuer: String,
}

/// The content of each file that could not be written.
fn unwritten() -> MutexGuard<'static, BTreeMap<PathBuf, Vec<u8>>> {
    static UNWRITTEN: Mutex<BTreeMap<PathBuf, Vec<u8>>> = Mutex::new(BTreeMap::new());
    UNWRITTEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// On a full disk, the old file's own room is used.
fn store(path: &Path, content: &[u8]) -> io::Result<()> {
    let padded = |length: usize| [content, &vec![b' '; length.saturating_sub(content.len())]].concat();
    atomic::replace_durably(path, &padded(content.len().next_multiple_of(ROOM_BYTES))).or_else(|error| {
        let mut file = File::options().write(true).open(path).map_err(|_| error)?;
        file.write_all(&padded(file.metadata()?.len() as usize))?;
        file.sync_all()
    })
}

#[derive(Clone)]
pub struct TokenFile(PathBuf);

impl TokenFile {
    pub fn new(home: &Home, server: &str) -> Self {
        Self(home.state.join("tokens").join(file_for(server)))
    }

    fn stored(&self) -> Option<TokensFormat> {
        let content = unwritten().get(&self.0).cloned().or_else(|| fs::read(&self.0).ok())?;
        serde_json::from_slice(&content).ok().filter(|stored: &TokensFormat| stored.version == VERSION)
    }

    /// Nothing, unless they were given for exactly this address. An edit of the entry cannot redirect them.
    pub fn read(&self, url: &str) -> Tokens {
        self.stored().filter(|stored| stored.url == url).map(|stored| stored.tokens).unwrap_or_default()
    }

    /// After an error, this process still reads them, and [`Self::write_unwritten`] tries again.
    pub fn write(&self, url: &str, tokens: Tokens) -> io::Result<()> {
        let content = serde_json::to_vec(&TokensFormat { version: VERSION, url: url.into(), tokens })?;
        let before = fs::read(&self.0).unwrap_or_default();
        let outcome = store(&self.0, &content);
        match &outcome {
            Err(_) if before.trim_ascii_end() != content => unwritten().insert(self.0.clone(), content),
            _ => unwritten().remove(&self.0),
        };
        outcome
    }

    /// Retries the token files that could not be written. A file that a logout has deleted meanwhile stays deleted.
    pub fn write_unwritten() {
        unwritten().retain(|path, content| path.exists() && store(path, content).is_err());
    }

    /// Deletes the file. Returns whether it held tokens, and not only a challenge.
    pub fn delete(&self) -> io::Result<bool> {
        let credentials = self.stored().and_then(|stored| stored.tokens.credentials);
        if credentials.as_ref().is_some_and(|credentials| credentials.token("refresh_token").is_some()) {
            self.edit_identity(|identity| identity.is_person = true)?;
        }
        match fs::remove_file(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| credentials.is_some()),
        }
    }

    /// A file that is damaged must not turn a person into the application.
    pub fn identity(&self) -> Identity {
        match fs::read(self.0.with_extension("identity.json")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Identity::default(),
            content => serde_json::from_slice(&content.unwrap_or_default())
                .unwrap_or(Identity { is_person: true, ..Identity::default() }),
        }
    }

    pub fn edit_identity(&self, change: impl FnOnce(&mut Identity)) -> io::Result<()> {
        let mut identity = Identity { version: VERSION, ..self.identity() };
        change(&mut identity);
        atomic::replace_durably(&self.0.with_extension("identity.json"), &serde_json::to_vec(&identity)?)
    }

    /// Hold this from reading to writing. A refresh token may be good for one use only.
    pub async fn lock(&self) -> io::Result<File> {
        locks::lock(files::append(&self.0.with_extension("lock"))?, LOCK_TIME).await
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.0)
    }
}
