//! Who is using the page.

use mcpo_tools_runtime::target::Target;
use mcpo_tools_shared::{Code, Error};

use crate::{Caller, User};

pub struct Visitor {
    pub caller: Caller,
    /// With their own key, so that the gateway shows and allows them no more than it does their clients.
    pub target: Target,
    /// Whether the visitor came through `mcpo-tools open`, and so can read the home folder.
    pub has_ticket: bool,
}

impl Visitor {
    pub fn user(&self) -> &User {
        &self.caller.user
    }

    pub fn require_owner(&self) -> Result<(), Error> {
        match self.user() {
            User::Owner => Ok(()),
            User::Named(_) => Err(Code::Forbidden.because("only the gateway's owner may do this")),
        }
    }
}
