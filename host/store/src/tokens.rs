//! What signing in to a remote server has given, in records for each server and person.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcpo_tools_os::{atomic, commit::resolve};
use mcpo_tools_shared::{Code, Error};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    digest::file_for,
    home::Home,
    slot::{FileSlot, Revision, SharedSlot, Slot, SlotLock},
    versioned::{Fault, Format, Versioned},
};

pub const FOLDER: &str = "tokens";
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

#[derive(Clone, Deserialize, Serialize)]
struct TokensFormat {
    url: String,
    #[serde(flatten)]
    tokens: Tokens,
}

impl Format for TokensFormat {
    const VERSION: u32 = 1;
}

/// What outlasts a logout.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Identity {
    /// Whether a person has signed in. Calls are then never made as the application.
    pub is_person: bool,
    pub binding: Option<Binding>,
}

impl Format for Identity {
    const VERSION: u32 = 1;
}

/// The issuer that an entry's own client was first used with.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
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
fn store_padded(path: &Path, content: &[u8]) -> io::Result<()> {
    let padded = |length: usize| [content, &vec![b' '; length.saturating_sub(content.len())]].concat();
    atomic::replace_durably(&resolve(path)?, &padded(content.len().next_multiple_of(ROOM_BYTES))).or_else(|error| {
        let mut file = File::options().write(true).open(path).map_err(|_| error)?;
        file.write_all(&padded(file.metadata()?.len() as usize))?;
        file.sync_all()
    })
}

fn store_or_keep(path: &Path, content: &[u8]) -> io::Result<()> {
    let before = fs::read(path).unwrap_or_default();
    let outcome = store_padded(path, content);
    match &outcome {
        Err(_) if before.trim_ascii_end() != content => unwritten().insert(path.into(), content.into()),
        _ => unwritten().remove(path),
    };
    outcome
}

/// A slot whose content this process keeps in memory for as long as it cannot be written, since a provider may not
/// give the same tokens twice.
#[derive(Clone)]
struct TokenSlot(SharedSlot);

impl Slot for TokenSlot {
    type Guard = SlotLock;

    fn name(&self) -> String {
        self.0.name()
    }

    fn load(&self) -> io::Result<Option<Vec<u8>>> {
        if let SharedSlot::File(file) = &self.0
            && let Some(content) = unwritten().get(&file.path)
        {
            return Ok(Some(content.clone()));
        }
        self.0.load()
    }

    fn store(&self, content: &[u8]) -> io::Result<()> {
        match &self.0 {
            SharedSlot::File(file) => store_or_keep(&file.path, content),
            SharedSlot::Row(row) => row.store_or_keep(content),
        }
    }

    fn delete(&self) -> io::Result<bool> {
        self.0.delete()
    }

    async fn lock(&self, limit: Duration) -> io::Result<SlotLock> {
        self.0.lock(limit).await
    }

    fn revision(&self) -> Option<Revision> {
        self.0.revision()
    }
}

#[derive(Clone)]
pub struct TokenFile {
    tokens: Versioned<TokensFormat, TokenSlot>,
    identity: Versioned<Identity, SharedSlot>,
}

impl TokenFile {
    pub fn new(home: &Home, server: &str) -> Self {
        let name = format!("{FOLDER}/{}", file_for(server));
        Self {
            tokens: Versioned::new(TokenSlot(SharedSlot::new(home, &name))),
            identity: Versioned::new(SharedSlot::new(home, &name.replace(".json", ".identity.json"))),
        }
    }

    fn stored(&self) -> Option<TokensFormat> {
        self.tokens.read().map_err(Fault::warn).ok()?
    }

    /// Nothing, unless they were given for exactly this address. An edit of the entry cannot redirect them.
    pub fn read(&self, url: &str) -> Tokens {
        self.stored().filter(|stored| stored.url == url).map(|stored| stored.tokens).unwrap_or_default()
    }

    /// Whether the server has asked for a sign-in, and has not had one.
    pub fn awaits_sign_in(&self) -> bool {
        self.stored().is_some_and(|stored| stored.tokens.credentials.is_none())
    }

    pub fn has_tokens(&self) -> bool {
        self.stored().is_some_and(|stored| stored.tokens.credentials.is_some())
    }

    /// As [`Self::delete`], under the lock.
    pub async fn sign_out(&self) -> Result<bool, Error> {
        let deleting = async {
            let _lock = self.lock().await?;
            self.delete()
        };
        deleting.await.map_err(|error| Code::IoError.because(format!("cannot delete the tokens: {error}")))
    }

    /// If the tokens cannot be written, this process still reads them, and tries again later.
    pub fn write(&self, url: &str, tokens: Tokens) -> io::Result<()> {
        Ok(self.tokens.write(&TokensFormat { url: url.into(), tokens })?)
    }

    /// Retries the token files that could not be written. A file that a logout has deleted meanwhile stays deleted, and
    /// a file that a later release has written stays as it is.
    pub fn write_unwritten() {
        unwritten().retain(|path, content| {
            let on_disk = Versioned::<TokensFormat>::new(FileSlot::durable(path.clone()));
            path.exists() && on_disk.refuse_newer().is_ok() && store_padded(path, content).is_err()
        });
    }

    /// Deletes the file. Returns whether it held tokens, and not only a challenge.
    pub fn delete(&self) -> io::Result<bool> {
        let credentials = self.stored().and_then(|stored| stored.tokens.credentials);
        if credentials.as_ref().is_some_and(|credentials| credentials.token("refresh_token").is_some()) {
            self.edit_identity(|identity| identity.is_person = true)?;
        }
        Ok(self.tokens.delete()? && credentials.is_some())
    }

    /// A file that cannot be read must not turn a person into the application.
    pub fn identity(&self) -> Identity {
        match self.identity.read() {
            Ok(stored) => stored.unwrap_or_default(),
            Err(_) => Identity { is_person: true, ..Identity::default() },
        }
    }

    pub fn edit_identity(&self, change: impl FnOnce(&mut Identity)) -> io::Result<()> {
        let mut identity = self.identity();
        change(&mut identity);
        Ok(self.identity.write(&identity)?)
    }

    /// Hold this from reading to writing. A refresh token may be good for one use only.
    pub async fn lock(&self) -> io::Result<SlotLock> {
        Ok(self.tokens.lock(LOCK_TIME).await?)
    }

    pub fn revision(&self) -> Option<Revision> {
        self.tokens.slot.revision()
    }
}
