//! Watches servers while the gateway takes up an edit.

use std::time::Duration;

use super::status::Status;
use crate::{internal::State, platform::Platform};

/// A gateway that reloads its config mounts a new server within a second, unless it is still stopping and
/// starting others on a busy machine.
pub const MOUNT_TIME: Duration = Duration::from_secs(10);

pub struct Seen {
    pub name: String,
    pub status: Status,
    pub hint: Option<String>,
}

/// Watches a server's state. Deadlines are readings of the platform's clock.
pub struct Watch<'a> {
    pub platform: &'a dyn Platform,
    /// Waits up to this long for a server. `None` if the config lacks it: another edit may have removed it.
    pub look: &'a dyn Fn(&str, Duration) -> Option<Seen>,
}

impl Watch<'_> {
    pub fn until(&self, name: &str, deadline: Duration) -> Option<Seen> {
        (self.look)(name, deadline.saturating_sub(self.platform.now()))
    }

    /// Waits until `mounted_by` for a server to appear, and until `deadline` for it to start.
    pub fn settled(&self, name: &str, mounted_by: Duration, deadline: Duration) -> Option<Seen> {
        let seen = self.until(name, mounted_by.min(deadline))?;
        if seen.status.state == State::Starting { self.until(name, deadline) } else { Some(seen) }
    }
}
