//! Time as WASI counts it.

use std::time::Duration;

/// Hosts add these to their own clocks, so a year is the most.
pub fn nanoseconds(time: Duration) -> u64 {
    time.min(Duration::from_hours(365 * 24)).as_nanos() as u64
}
