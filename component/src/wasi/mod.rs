//! The only code that touches WASI: the platform behind the tools, and the exports before them.

mod exports;
mod files;
mod http;

use std::{io, time::Duration};

use self::bindings::wasi::{cli::environment, clocks::monotonic_clock, random::random};
use crate::platform::{File, Platform, Reply, Request, Transport};

#[allow(unsafe_code, missing_docs, clippy::all, reason = "generated")]
mod bindings {
    use super::exports::Component;

    wit_bindgen::generate!({ path: "../wit", world: "tools", generate_all });
    export!(Component);

    const DOCS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/package-docs"));

    #[used]
    #[unsafe(link_section = "package-docs")]
    static PACKAGE_DOCS: [u8; DOCS.len()] = *DOCS.first_chunk().expect("the lengths are equal");
}

/// Unlike the standard library's copy, this one uses the memory that the instance starts with, which
/// spares most calls the system calls of growing it.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

struct Wasi;

/// A time as WASI counts it. Hosts add these to their own clocks, so a year is the most.
fn nanoseconds(time: Duration) -> u64 {
    time.min(Duration::from_hours(365 * 24)).as_nanos() as u64
}

impl Platform for Wasi {
    fn environment(&self) -> Vec<(String, String)> {
        environment::get_environment()
    }

    fn fetch(&self, requests: &[Request], timeout: Duration) -> Vec<Result<Reply, Transport>> {
        http::fetch(requests, timeout)
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<File> {
        files::read(path, limit)
    }

    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        files::write(path, bytes)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(monotonic_clock::now())
    }

    fn sleep(&self, time: Duration) {
        monotonic_clock::subscribe_duration(nanoseconds(time)).block();
    }

    fn random(&self) -> u128 {
        u128::from(random::get_random_u64()) << 64 | u128::from(random::get_random_u64())
    }
}
