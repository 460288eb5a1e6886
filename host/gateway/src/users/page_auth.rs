//! How a browser proves that `mcpo-tools open` sent it. The address that it is given may show in a list
//! of processes, so that holds only a ticket, which works once and soon expires. The browser trades it for a
//! session token.

use std::{
    collections::VecDeque,
    io,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use mcpo_tools_http::server::is_secret;
use mcpo_tools_store::keys::new_key;

const TICKET_TIME: Duration = Duration::from_mins(5);
/// Of each kind. The oldest make way.
const MAX_KEPT: usize = 64;

#[derive(Default)]
pub struct PageAuth(Mutex<Issued>);

#[derive(Default)]
struct Issued {
    tickets: VecDeque<(String, Instant)>,
    sessions: VecDeque<String>,
}

impl PageAuth {
    fn issued(&self) -> MutexGuard<'_, Issued> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, ticket: &str) {
        let tickets = &mut self.issued().tickets;
        tickets.truncate(MAX_KEPT - 1);
        tickets.push_front((ticket.into(), Instant::now()));
    }

    /// `None` for a ticket that is unknown, used or expired.
    pub fn redeem(&self, given: &str) -> io::Result<Option<String>> {
        let Issued { tickets, sessions } = &mut *self.issued();
        let found = tickets.iter().position(|(ticket, _)| is_secret(ticket, given)).and_then(|at| tickets.remove(at));
        if found.is_none_or(|(_, issued)| issued.elapsed() > TICKET_TIME) {
            return Ok(None);
        }
        sessions.truncate(MAX_KEPT - 1);
        sessions.push_front(new_key()?);
        Ok(sessions.front().cloned())
    }

    pub fn has(&self, given: &str) -> bool {
        self.issued().sessions.iter().any(|token| is_secret(token, given))
    }
}
