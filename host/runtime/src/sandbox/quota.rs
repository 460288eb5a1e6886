//! How many instances each kind of work may have at once. Work that waits for another kind has a quota of its own, so
//! that it can never hold the instances which that kind needs.

use std::{sync::Arc, time::Duration};

use mcpo_tools_shared::{Code, Error};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

/// How long a call waits for an instance when all are taken.
pub const QUEUE_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Quota {
    Calls,
    Scripts,
    /// The calls that scripts make.
    ScriptCalls,
    /// Functions that wait for nothing, such as those of the gateway.
    Pure,
}

impl Quota {
    const ALL: [Self; 4] = [Self::Calls, Self::Scripts, Self::ScriptCalls, Self::Pure];
    pub const TOTAL: u32 = Self::Calls.limit() + Self::Scripts.limit() + Self::ScriptCalls.limit() + Self::Pure.limit();

    pub const fn limit(self) -> u32 {
        match self {
            Self::Calls | Self::ScriptCalls => 256,
            Self::Scripts | Self::Pure => 64,
        }
    }
}

pub struct Permits([Arc<Semaphore>; 4]);

impl Permits {
    pub fn new() -> Self {
        Self(Quota::ALL.map(|quota| Arc::new(Semaphore::new(quota.limit() as usize))))
    }

    /// A permit for one instance.
    pub async fn acquire(&self, quota: Quota, wait: Duration) -> Result<OwnedSemaphorePermit, Error> {
        let Ok(Ok(permit)) = timeout(wait, self.0[quota as usize].clone().acquire_owned()).await else {
            let kind = if quota == Quota::Scripts { "scripts" } else { "calls" };
            let problem = format!("{} {kind} are already running, which is the limit", quota.limit());
            let hint = "This call did not start. Try it again when others have finished.";
            return Err(Code::TooLarge.because(problem).hint(hint));
        };
        Ok(permit)
    }
}
