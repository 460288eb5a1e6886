//! Search indexes, kept under the hash of their spec. Each is built by a fresh instance that sees one spec and its
//! server's name, so nothing else of a call can reach another through it.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use futures::future::BoxFuture;

use super::outbound::{CachedSpec, SpecHash};

const MAX_KEPT_BYTES: usize = 32 << 20;

type Build = Box<dyn Fn(String, Bytes) -> BoxFuture<'static, Option<Vec<u8>>> + Send + Sync>;
type Kept = HashMap<(String, SpecHash), Vec<u8>>;

pub struct SearchIndexes {
    build: Build,
    kept: Mutex<Kept>,
}

impl SearchIndexes {
    pub fn new(build: Build) -> Self {
        Self { build, kept: Mutex::default() }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn of(&self, server: String, spec: &CachedSpec) -> Option<Vec<u8>> {
        let key = (server, spec.hash());
        if let Some(index) = self.kept().get(&key) {
            return Some(index.clone());
        }
        let index = (self.build)(key.0.clone(), spec.body.clone()).await?;
        let size = |name: &str, index: &[u8]| name.len() + index.len();
        let mut kept = self.kept();
        if kept.iter().map(|((name, _), index)| size(name, index)).sum::<usize>() > MAX_KEPT_BYTES {
            kept.clear();
        }
        kept.insert(key, index.clone());
        Some(index)
    }
}
