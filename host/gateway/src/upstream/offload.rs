//! Keeps work that shares no state off the gateway's own thread, which serves all other calls.

use std::{num::NonZero, sync::LazyLock, thread};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::{JoinError, spawn_blocking},
};
use tokio_util::task::AbortOnDropHandle;

/// Below this, the trip to another thread would cost more than it saves.
const LARGE_BYTES: usize = 256 << 10;
/// The gateway's own thread cannot keep more of them busy.
const MAX_WORKERS: usize = 2;

/// `None` on a machine with one core, or with no thread to be had.
static WORKERS: LazyLock<Option<Runtime>> = LazyLock::new(|| {
    let spare_cores = NonZero::new(thread::available_parallelism().ok()?.get() - 1)?;
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(spare_cores.get().min(MAX_WORKERS)).thread_name("sandbox").enable_time().build().ok()
});

/// Work on a message of this size gets a thread of its own if the message is large.
pub async fn offload<T: Send + 'static>(bytes: usize, work: impl Future<Output = T> + Send + 'static) -> T {
    if bytes < LARGE_BYTES {
        return work.await;
    }
    joined(spawn_blocking(|| Handle::current().block_on(work)).await).await
}

/// As [`offload`], for a call's work in the sandbox. While the gateway `is_busy`, small work goes to another core too.
pub async fn share_out<T: Send + 'static>(
    is_busy: bool,
    bytes: usize,
    work: impl Future<Output = T> + Send + 'static,
) -> T {
    match (is_busy && bytes < LARGE_BYTES).then(|| WORKERS.as_ref()).flatten() {
        Some(workers) => joined(AbortOnDropHandle::new(workers.spawn(work)).await).await,
        None => offload(bytes, work).await,
    }
}

async fn joined<T>(outcome: Result<T, JoinError>) -> T {
    match outcome {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down.
        Err(_) => std::future::pending().await,
    }
}
