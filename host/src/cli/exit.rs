//! How a command ends.

use mcpo_tools_os::signals;
use mcpo_tools_shared::Error;

pub type Result<T = ()> = std::result::Result<T, Exit>;

/// Why a command ends without success.
pub enum Exit {
    /// Said already.
    Failed,
    Error(Error),
    Interrupted,
}

impl Exit {
    /// Prints an error now, for a command that goes on.
    pub fn said(self) -> Self {
        let Self::Error(error) = self else { return self };
        super::output::error(&error);
        Self::Failed
    }
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Resolves when the process is asked to stop, counted from this call on.
pub fn interruption() -> Result<impl Future<Output = ()>> {
    Ok(signals::interruption().map_err(Error::internal)?)
}
