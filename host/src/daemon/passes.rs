//! How a browser proves that `mcpo-tools open` sent it. The address that it is given may show in a list
//! of processes, so that holds only a ticket, which works once and soon expires. The browser trades it for a pass.

use std::{
    collections::VecDeque,
    io,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use subtle::ConstantTimeEq;

use crate::store::keys::new_key;

const TICKET_TIME: Duration = Duration::from_mins(5);
/// Of each kind. The oldest make way.
const MAX_KEPT: usize = 64;

#[derive(Default)]
pub struct Passes(Mutex<Issued>);

#[derive(Default)]
struct Issued {
    tickets: VecDeque<(String, Instant)>,
    passes: VecDeque<String>,
}

fn same(secret: &str, given: &str) -> bool {
    secret.as_bytes().ct_eq(given.as_bytes()).into()
}

impl Passes {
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
        let Issued { tickets, passes } = &mut *self.issued();
        let found = tickets.iter().position(|(ticket, _)| same(ticket, given)).and_then(|at| tickets.remove(at));
        if found.is_none_or(|(_, issued)| issued.elapsed() > TICKET_TIME) {
            return Ok(None);
        }
        passes.truncate(MAX_KEPT - 1);
        passes.push_front(new_key()?);
        Ok(passes.front().cloned())
    }

    pub fn has(&self, given: &str) -> bool {
        self.issued().passes.iter().any(|pass| same(pass, given))
    }
}
