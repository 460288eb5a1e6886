//! Keeps each `openapi.json` for a few seconds, as any HTTP cache would: a hit has an `Age` header,
//! and `Cache-Control: no-cache` goes past it. The guest decides when stale will not do.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{
    Method, Request, Response, StatusCode, Uri,
    header::{AGE, CACHE_CONTROL, CONTENT_LENGTH},
};
use http_body_util::{BodyExt, Full};
use hyper::body::Body;
use wasmtime_wasi_http::{Error, WasiBody};

const LIFETIME: Duration = Duration::from_secs(5);
const MAX_SPEC_BYTES: u64 = 4 << 20;

/// Locked while its spec is fetched, so that many calls at once make one GET.
type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Bytes)>>>;

#[derive(Default)]
pub struct SpecCache(Mutex<HashMap<Uri, Slot>>);

impl SpecCache {
    fn slots(&self) -> MutexGuard<'_, HashMap<Uri, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear(&self) {
        self.slots().clear();
    }

    fn slot(&self, uri: &Uri, replace: bool) -> Slot {
        let mut slots = self.slots();
        if let Some(slot) = slots.get(uri).filter(|_| !replace) {
            return slot.clone();
        }
        let fresh = |slot: &Slot| {
            slot.try_lock().is_ok_and(|spec| spec.as_ref().is_some_and(|(at, _)| at.elapsed() < LIFETIME))
        };
        slots.retain(|_, slot| Arc::strong_count(slot) > 1 || fresh(slot));
        slots.entry(uri.clone()).insert_entry(Slot::default()).get().clone()
    }

    pub async fn through<F: Future<Output = Result<Response<WasiBody>, Error>>>(
        &self,
        request: Request<WasiBody>,
        fetch: impl FnOnce(Request<WasiBody>) -> F,
    ) -> Result<Response<WasiBody>, Error> {
        if request.method() != Method::GET || !request.uri().path().ends_with("/openapi.json") {
            return fetch(request).await;
        }
        let slot = self.slot(request.uri(), request.headers().contains_key(CACHE_CONTROL));
        let queued = slot.try_lock().is_err();
        let mut cached = slot.lock().await;
        if let Some((at, spec)) = cached.as_ref().filter(|(at, _)| at.elapsed() < LIFETIME) {
            let mut response = whole(spec.clone());
            response.headers_mut().insert(AGE, at.elapsed().as_secs().into());
            return Ok(response);
        }
        if queued {
            // The fetch ahead gave nothing to keep, and those behind should not each wait for another.
            drop(cached);
            return fetch(request).await;
        }
        let response = fetch(request).await?;
        let small = response.body().size_hint().upper().is_some_and(|bytes| bytes <= MAX_SPEC_BYTES);
        if response.status() != StatusCode::OK || !small {
            return Ok(response);
        }
        let spec = response.into_body().collect().await?.to_bytes();
        *cached = Some((Instant::now(), spec.clone()));
        Ok(whole(spec))
    }
}

fn whole(body: Bytes) -> Response<WasiBody> {
    let length = body.len();
    let mut response = Response::new(Full::new(body).map_err(|never| match never {}).boxed_unsync());
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response
}
