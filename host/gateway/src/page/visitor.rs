//! Who is using the page.

use std::sync::Arc;

use mcpo_tools_runtime::target::Target;
use mcpo_tools_shared::{Code, Error};

use crate::{
    Caller, PendingView, User,
    users::{loans::Loan, page_auth::Approves},
};

pub struct Visitor {
    pub caller: Caller,
    /// The gateway shows and allows this no more than it does their clients.
    pub target: Target,
    /// Keeps the key of `target` working.
    pub loan: Arc<Loan>,
    /// `None` for a visitor who has entered a key.
    pub ticket: Option<Approves>,
}

impl Visitor {
    pub fn user(&self) -> &User {
        &self.caller.user
    }

    /// Whether the client of this pending call has opened the page.
    pub fn has_ticket_for(&self, call: &PendingView) -> bool {
        matches!(&self.ticket, Some(Approves::CallsOf(client)) if call.client_id.as_ref() == Some(client))
    }

    pub fn require_owner(&self) -> Result<(), Error> {
        match self.user() {
            User::Owner => Ok(()),
            User::Named(_) => Err(Code::Forbidden.because("only the gateway's owner may do this")),
        }
    }
}
