//! How a command ends.

use crate::{error::Fault, os::signals};

pub type Result<T = ()> = std::result::Result<T, Exit>;

/// Why a command ends without success.
pub enum Exit {
    /// Said already.
    Failed,
    Fault(Fault),
    Interrupted,
}

impl From<Fault> for Exit {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// Resolves when the process is asked to stop, counted from this call on.
pub fn interruption() -> Result<impl Future<Output = ()>> {
    Ok(signals::interruption().map_err(Fault::internal)?)
}
