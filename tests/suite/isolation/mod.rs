//! One server, client or file harms no other. The tests count and measure; how quick other calls stay is in the
//! benchmarks. They read `/proc`.

mod clients;
mod files;
mod servers;

use std::fs;

/// A figure of a process, such as `VmRSS` in KiB from `status`, or `syscw` from `io`.
fn figure(pid: u32, file: &str, name: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}
