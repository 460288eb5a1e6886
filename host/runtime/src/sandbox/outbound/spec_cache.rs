//! Keeps each `openapi.json` for a few seconds, as any HTTP cache would: a hit has an `Age` header,
//! and `Cache-Control: no-cache` goes past it. The guest decides when stale will not do.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri,
    header::{AGE, AUTHORIZATION, CACHE_CONTROL, CONTENT_LENGTH},
};
use http_body_util::{BodyExt, Full};
use hyper::body::Body;
use mcpo_tools_http::TOOLS_CHANGED;
use sha2::{Digest, Sha256};
use wasmtime_wasi_http::{Error, WasiBody};

const LIFETIME: Duration = Duration::from_secs(5);
const MAX_SCHEMAS: usize = 64;
const MAX_SCHEMA_BYTES: usize = 64 << 10;
const MAX_SPEC_BYTES: u64 = 4 << 20;

/// Each API key may be shown other tools.
type SpecKey = (Uri, Option<HeaderValue>);

fn key_of(request: &Request<Bytes>) -> SpecKey {
    (request.uri().clone(), request.headers().get(AUTHORIZATION).cloned())
}

/// Locked while a spec is fetched, so that many calls at once make one GET.
type FetchLock = Arc<tokio::sync::Mutex<()>>;

pub type SpecHash = [u8; 32];

pub struct CachedSpec {
    pub body: Bytes,
    pub fetched: Instant,
    hash: OnceLock<SpecHash>,
    /// What calls have worked out from it, by `server/tool`.
    schemas: Mutex<HashMap<String, String>>,
}

impl CachedSpec {
    pub fn hash(&self) -> SpecHash {
        *self.hash.get_or_init(|| Sha256::digest(&self.body).into())
    }

    pub fn schema(&self, tool: &str) -> Option<String> {
        self.schemas.lock().unwrap_or_else(PoisonError::into_inner).get(tool).cloned()
    }

    pub fn keep_schema(&self, tool: &str, schema: String) {
        let mut schemas = self.schemas.lock().unwrap_or_else(PoisonError::into_inner);
        if schemas.len() < MAX_SCHEMAS && schema.len() <= MAX_SCHEMA_BYTES {
            schemas.insert(tool.into(), schema);
        }
    }

    fn is_fresh(&self) -> bool {
        self.fetched.elapsed() < LIFETIME
    }
}

#[derive(Default)]
pub struct SpecCache(Mutex<State>);

#[derive(Default)]
struct State {
    specs: HashMap<SpecKey, Arc<CachedSpec>>,
    /// By the request's `Prefer` too: one that wants an answer at once must not queue behind one
    /// that the gateway may hold.
    fetch_locks: HashMap<(SpecKey, Option<HeaderValue>), FetchLock>,
    /// Counts the clearings, so that a spec asked for before one is not kept after it.
    generation: u64,
}

impl SpecCache {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear(&self) {
        let mut state = self.state();
        *state = State { generation: state.generation + 1, ..State::default() };
    }

    /// Takes note of any reply's headers.
    pub fn note_changes(&self, headers: &HeaderMap) {
        if headers.contains_key(TOOLS_CHANGED) {
            self.clear();
        }
    }

    pub async fn through<F: Future<Output = Result<Response<WasiBody>, Error>>>(
        &self,
        request: Request<Bytes>,
        fetch: impl FnOnce(Request<Bytes>) -> F,
    ) -> Result<Response<WasiBody>, Error> {
        if request.method() != Method::GET || !request.uri().path().ends_with("/openapi.json") {
            return fetch(request).await;
        }
        let spec_key = key_of(&request);
        let mut leading = None;
        if request.headers().contains_key(CACHE_CONTROL) {
            self.state().specs.remove(&spec_key);
        } else {
            if let Some(hit) = self.hit(&spec_key) {
                return Ok(hit);
            }
            let fetch_lock = self.fetch_lock(&request);
            leading = fetch_lock.clone().try_lock_owned().ok();
            if leading.is_none() {
                // If the fetch ahead gives nothing to keep, those behind it all go on at once.
                drop(fetch_lock.lock().await);
                if let Some(hit) = self.hit(&spec_key) {
                    return Ok(hit);
                }
            }
        }
        let generation = self.state().generation;
        let response = self.keep(spec_key, generation, fetch(request).await?).await;
        drop(leading);
        response
    }

    pub fn get(&self, spec_key: &SpecKey) -> Option<Arc<CachedSpec>> {
        self.state().specs.get(spec_key).filter(|spec| spec.is_fresh()).cloned()
    }

    fn hit(&self, spec_key: &SpecKey) -> Option<Response<WasiBody>> {
        let spec = self.get(spec_key)?;
        let mut response = whole(spec.body.clone());
        response.headers_mut().insert(AGE, spec.fetched.elapsed().as_secs().into());
        Some(response)
    }

    fn fetch_lock(&self, request: &Request<Bytes>) -> FetchLock {
        let mut state = self.state();
        state.fetch_locks.retain(|_, fetch_lock| Arc::strong_count(fetch_lock) > 1);
        let key = (key_of(request), request.headers().get("prefer").cloned());
        state.fetch_locks.entry(key).or_default().clone()
    }

    async fn keep(
        &self,
        spec_key: SpecKey,
        generation: u64,
        response: Response<WasiBody>,
    ) -> Result<Response<WasiBody>, Error> {
        let small = response.body().size_hint().upper().is_some_and(|bytes| bytes <= MAX_SPEC_BYTES);
        if response.status() != StatusCode::OK
            || !small
            || response.headers().get(CACHE_CONTROL).is_some_and(|rule| rule == "no-store")
        {
            return Ok(response);
        }
        let spec = response.into_body().collect().await?.to_bytes();
        let mut state = self.state();
        if state.generation == generation {
            state.specs.retain(|_, spec| spec.is_fresh());
            let cached = CachedSpec {
                body: spec.clone(),
                fetched: Instant::now(),
                hash: OnceLock::new(),
                schemas: Mutex::default(),
            };
            state.specs.insert(spec_key, cached.into());
        }
        Ok(whole(spec))
    }
}

fn whole(body: Bytes) -> Response<WasiBody> {
    let length = body.len();
    let mut response = Response::new(Full::new(body).map_err(|never| match never {}).boxed_unsync());
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response
}
