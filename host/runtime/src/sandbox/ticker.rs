//! Interrupts guests at intervals, so that a busy one lets others run. With no guest it sleeps.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

/// How long a guest computes before it lets other calls run.
const TIME_SLICE: Duration = Duration::from_millis(20);
/// In place of the count, once the ticker has been dropped.
const STOPPED: usize = usize::MAX / 2;

pub struct Ticker {
    guests: Arc<AtomicUsize>,
    thread: Thread,
}

/// The ticker runs while any of these is held.
pub struct Ticking(Arc<AtomicUsize>);

impl Ticker {
    pub fn new(engine: Engine) -> io::Result<Self> {
        let guests = Arc::new(AtomicUsize::new(0));
        let count = guests.clone();
        let thread = thread::Builder::new().name("epoch".into()).spawn(move || {
            loop {
                match count.load(Ordering::SeqCst) {
                    0 => thread::park(),
                    STOPPED.. => return,
                    _ => {}
                }
                // Sleeping even after a guest that has already ended spares a run of quick calls
                // the cost of waking this thread for each.
                thread::sleep(TIME_SLICE);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { guests, thread: thread.thread().clone() })
    }

    pub fn start(&self) -> Ticking {
        self.guests.fetch_add(1, Ordering::SeqCst);
        self.thread.unpark();
        Ticking(self.guests.clone())
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.guests.fetch_add(STOPPED, Ordering::SeqCst);
        self.thread.unpark();
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
