//! Keeps work on a large message off the thread that serves all other calls.

use tokio::{runtime::Handle, task::spawn_blocking};

/// Below this, the trip to another thread would cost more than it saves.
const LARGE_BYTES: usize = 256 << 10;

pub async fn offload<T: Send + 'static>(bytes: usize, work: impl Future<Output = T> + Send + 'static) -> T {
    if bytes < LARGE_BYTES {
        return work.await;
    }
    match spawn_blocking(|| Handle::current().block_on(work)).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down.
        Err(_) => std::future::pending().await,
    }
}
