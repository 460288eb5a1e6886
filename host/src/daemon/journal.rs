//! Where one run of a server writes: its log, and the tail that a failure shows.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memchr::memmem;

use crate::{
    child::{Masks, Tail},
    store::Log,
    text::MIN_HIDDEN_BYTES,
};

/// Older access tokens than these have expired.
const KEPT_TOKENS: usize = 4;

/// Clones share it.
#[derive(Clone)]
pub struct Journal {
    pub tail: Tail,
    masks: Masks,
    tokens: Arc<Mutex<Vec<String>>>,
    log: Arc<Mutex<Log>>,
}

impl Journal {
    pub fn new(log: Log, secrets: &[String]) -> Self {
        Self {
            masks: Masks::new(secrets),
            tail: Tail::default(),
            tokens: Arc::default(),
            log: Arc::new(Mutex::new(log)),
        }
    }

    /// `line` has its own line break.
    pub fn write(&self, line: &str) {
        let line = self.mask(line);
        self.log.lock().unwrap_or_else(PoisonError::into_inner).write(&line);
        self.tail.push(&line);
    }

    /// For a log or an error.
    pub fn mask(&self, text: &str) -> String {
        Masks::new(self.tokens().iter()).apply(&self.masks.apply(text))
    }

    fn tokens(&self) -> MutexGuard<'_, Vec<String>> {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes an access token that the server is about to be sent.
    pub fn add_token(&self, token: &String) {
        let mut tokens = self.tokens();
        if token.len() >= MIN_HIDDEN_BYTES && !tokens.contains(token) {
            tokens.insert(0, token.clone());
            tokens.truncate(KEPT_TOKENS);
        }
    }

    /// Unlike an entry's own secrets, access tokens are kept out of results too.
    pub fn hide_tokens(&self, message: &mut [u8]) {
        for token in self.tokens().iter() {
            for at in memmem::find_iter(message, token).collect::<Vec<_>>() {
                message[at..at + token.len()].fill(b'*');
            }
        }
    }
}
