//! The sessions of browsers that have come to the page without a key. The address that `mcpo-tools open` or `serve`
//! gives may show in a list of processes, so that holds only a ticket, which works once and soon expires.

use std::{
    collections::VecDeque,
    io,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use mcpo_tools_store::{digest, keys::new_key};

use super::user::User;

const TICKET_TIME: Duration = Duration::from_mins(5);
/// A person's session goes on without their provider's word, so it ends.
const PERSONS_SESSION_TIME: Duration = Duration::from_hours(12);
/// Of tickets, and of one user's sessions. The oldest make way.
const MAX_KEPT: usize = 64;

/// What a visitor may approve.
#[derive(Clone)]
pub enum Approves {
    /// Every call and change, if the gateway has the grant.
    All,
    /// The calls of the client with this id.
    CallsOf(String),
    /// The calls of a person who has signed in at their provider.
    OwnCalls,
}

#[derive(Default)]
pub struct PageAuth(Mutex<Issued>);

#[derive(Default)]
struct Issued {
    tickets: VecDeque<Pass>,
    sessions: VecDeque<Pass>,
}

struct Pass {
    digest: String,
    user: User,
    approves: Approves,
    issued: Instant,
}

impl Pass {
    fn new(secret: &str, user: User, approves: Approves) -> Self {
        Self { digest: digest(secret), user, approves, issued: Instant::now() }
    }

    fn is_live(&self) -> bool {
        self.user == User::Owner || (!self.user.is_removed() && self.issued.elapsed() < PERSONS_SESSION_TIME)
    }
}

impl PageAuth {
    fn issued(&self) -> MutexGuard<'_, Issued> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A ticket is the owner's.
    pub fn expect(&self, ticket: &str, approves: Approves) {
        let tickets = &mut self.issued().tickets;
        tickets.truncate(MAX_KEPT - 1);
        tickets.push_front(Pass::new(ticket, User::Owner, approves));
    }

    /// Trades a ticket for a session's token. `None` for a ticket that is unknown, used or expired.
    pub fn redeem(&self, ticket: &str) -> io::Result<Option<String>> {
        let wanted = digest(ticket);
        let found = {
            let tickets = &mut self.issued().tickets;
            tickets.iter().position(|pass| pass.digest == wanted).and_then(|at| tickets.remove(at))
        };
        let found = found.filter(|pass| pass.issued.elapsed() <= TICKET_TIME);
        found.map(|pass| self.open_session(pass.user, pass.approves)).transpose()
    }

    /// Returns its token.
    pub fn open_session(&self, user: User, approves: Approves) -> io::Result<String> {
        let token = new_key()?;
        let sessions = &mut self.issued().sessions;
        let mut own = 0;
        sessions.retain(|pass| {
            own += usize::from(pass.user == user);
            pass.is_live() && (pass.user != user || own < MAX_KEPT)
        });
        sessions.push_front(Pass::new(&token, user, approves));
        Ok(token)
    }

    pub fn session(&self, token: &str) -> Option<(User, Approves)> {
        let wanted = digest(token);
        let issued = self.issued();
        let pass = issued.sessions.iter().find(|pass| pass.digest == wanted && pass.is_live())?;
        Some((pass.user.clone(), pass.approves.clone()))
    }
}
