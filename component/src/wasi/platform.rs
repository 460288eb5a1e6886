//! The platform over WASI.

use std::{io, time::Duration};

use super::{
    bindings::wasi::{cli::environment, clocks::monotonic_clock, random::random},
    clock::nanoseconds,
    files, http,
};
use crate::{
    context::Context,
    platform::{BundledHost, File, Platform, Reply, Request, Transport},
};

#[cfg(feature = "bundled")]
const BUNDLED_HOST: Option<&dyn BundledHost> = Some(&super::host::Host);
#[cfg(not(feature = "bundled"))]
const BUNDLED_HOST: Option<&dyn BundledHost> = None;

struct Wasi;

pub fn context() -> Context<'static> {
    Context::new(&Wasi)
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

    fn remove(&self, path: &str) {
        files::remove(path).unwrap_or_default();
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

    fn bundled_host(&self) -> Option<&dyn BundledHost> {
        BUNDLED_HOST
    }
}
