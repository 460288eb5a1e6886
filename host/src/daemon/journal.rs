//! Where one run of a server writes: its log, and the tail that a failure shows.

use std::sync::{Arc, Mutex, PoisonError};

use crate::{
    child::{Masks, Tail},
    store::Log,
};

/// Clones share it.
#[derive(Clone)]
pub struct Journal {
    pub masks: Masks,
    pub tail: Tail,
    log: Arc<Mutex<Log>>,
}

impl Journal {
    pub fn new(log: Log, secrets: &[String]) -> Self {
        Self { masks: Masks::new(secrets), tail: Tail::default(), log: Arc::new(Mutex::new(log)) }
    }

    /// `line` has its own line break.
    pub fn write(&self, line: &str) {
        let line = self.masks.apply(line);
        self.log.lock().unwrap_or_else(PoisonError::into_inner).write(&line);
        self.tail.push(&line);
    }
}
