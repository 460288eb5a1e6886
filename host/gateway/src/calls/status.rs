//! The HTTP status of each error of the gateway's own.

use mcpo_tools_runtime::internal::CallError;

/// A fault on the way to a server is always a 502, since a remote server's 401 or 404 would read as the gateway's own.
pub fn status_of(error: &CallError) -> u16 {
    match error {
        CallError::NoProject(_) | CallError::AwaitsRoots | CallError::HoldsPlaceholder(_) => 400,
        CallError::Declined(_) | CallError::Forbidden(_) => 403,
        CallError::ApprovalRequired(_) => 428,
        CallError::NotFound => 404,
        CallError::TooManyCalls(_) => 429,
        CallError::ToolChanged(_) => 409,
        CallError::NeedsBuiltin | CallError::NeedsPins => 501,
        CallError::MethodNotAllowed => 405,
        CallError::Starting
        | CallError::Failed(_)
        | CallError::NeedsLogin(_)
        | CallError::Restarted(_)
        | CallError::Stopping
        | CallError::Withdrawn
        | CallError::Busy
        | CallError::NoTurn
        | CallError::TooManyInstances(_)
        | CallError::Unlisted => 503,
        CallError::Lost(_)
        | CallError::TooLarge(_)
        | CallError::Unreadable(_)
        | CallError::NeedsScope(_)
        | CallError::Remote(_)
        | CallError::InputRequired
        | CallError::Unfinished(_)
        | CallError::Internal(_) => 502,
    }
}
