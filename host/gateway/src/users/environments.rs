//! The variables that the owner's callers have sent: the gateway's side of [`mcpo_tools_protocol::variables`].

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use mcpo_tools_protocol::variables::Variables;
use tokio::sync::watch;

/// A caller whose variables have been forgotten is asked again.
const KEEP_TIME: Duration = Duration::from_mins(1);
/// Beyond those that a request or a session holds.
const MAX_KEPT: usize = 256;

/// One caller's latest answer. A session holds it, and so sees what its client's later requests bring.
pub type Environment = watch::Sender<Variables>;

struct Kept {
    environment: Arc<Environment>,
    last_use: Instant,
}

impl Kept {
    fn is_held(&self) -> bool {
        Arc::strong_count(&self.environment) > 1
    }
}

#[derive(Default)]
pub struct Environments(Mutex<HashMap<Vec<u8>, Kept>>);

impl Environments {
    fn lock(&self) -> MutexGuard<'_, HashMap<Vec<u8>, Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The environment with this id, which is empty if the id is new.
    pub fn get(&self, id: &[u8]) -> Arc<Environment> {
        let mut all = self.lock();
        let last_use = Instant::now();
        if let Some(kept) = all.get_mut(id) {
            kept.last_use = last_use;
            return kept.environment.clone();
        }
        if all.len() >= MAX_KEPT {
            all.retain(|_, kept| kept.is_held());
        }
        let environment = Arc::new(Environment::default());
        all.insert(id.into(), Kept { environment: environment.clone(), last_use });
        environment
    }

    pub fn forget_unused(&self) {
        self.lock().retain(|_, kept| kept.is_held() || kept.last_use.elapsed() < KEEP_TIME);
    }
}
