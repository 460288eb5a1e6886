//! The sessions of browsers that have come to the page without a key. The address that `mcpo-tools open` or `serve`
//! gives may show in a list of processes, so that holds only a ticket, which works once and soon expires.

use std::{path::PathBuf, time::Duration};

use mcpo_tools_shared::Error;
use mcpo_tools_store::{Board, Home, digest, keys::new_key};
use serde::{Deserialize, Serialize};

use super::{
    registry::Users,
    user::{PersonId, User},
};

const TICKET_TIME: Duration = Duration::from_mins(5);
/// A person's session goes on without their provider's word, so it ends soon.
const PERSONS_SESSION_TIME: Duration = Duration::from_hours(12);
const OWNERS_SESSION_TIME: Duration = Duration::from_hours(30 * 24);
/// Of tickets, and of one user's sessions. The oldest make way.
const MAX_KEPT: usize = 64;
/// A session's token starts with so much of a digest of its user, under which the session is kept.
const GROUP_CHARS: usize = 16;

/// What a visitor may approve.
#[derive(Clone, Deserialize, Serialize)]
pub enum Approves {
    /// Every call and change, if the gateway has the grant.
    All,
    /// The calls of the client with this id.
    CallsOf(String),
    /// The calls of a person who has signed in at their provider.
    OwnCalls,
}

pub struct PageAuth {
    tickets: Board<Ticket>,
    sessions: Board<Session>,
}

#[derive(Deserialize, Serialize)]
struct Ticket {
    approves: Approves,
    project: Option<PathBuf>,
}

/// What a browser gets for its ticket.
#[derive(Serialize)]
pub struct Entrance {
    pass: String,
    /// The project that the page opens at.
    project: Option<PathBuf>,
}

#[derive(Deserialize, Serialize)]
struct Session {
    /// `None` for the owner.
    person: Option<PersonId>,
    claims: Vec<String>,
    approves: Approves,
}

impl PageAuth {
    pub fn new(home: &Home) -> Self {
        Self { tickets: Board::new(home, "tickets-1"), sessions: Board::new(home, "page-sessions-1") }
    }

    /// A ticket is the owner's.
    pub async fn expect(&self, ticket: &str, approves: Approves, project: Option<PathBuf>) -> Result<(), Error> {
        self.tickets.post(User::Owner.group(), ticket, &Ticket { approves, project }, TICKET_TIME).await?;
        self.tickets.trim(User::Owner.group(), MAX_KEPT).await
    }

    /// Trades a ticket for a session's token. `None` for a ticket that is unknown, used or expired.
    pub async fn redeem(&self, ticket: &str) -> Result<Option<Entrance>, Error> {
        let Some(Ticket { approves, project }) = self.tickets.take(User::Owner.group(), ticket).await? else {
            return Ok(None);
        };
        Ok(Some(Entrance { pass: self.open_session(&User::Owner, approves).await?, project }))
    }

    /// Returns its token.
    pub async fn open_session(&self, user: &User, approves: Approves) -> Result<String, Error> {
        let group = &digest(user.group())[..GROUP_CHARS];
        let token = format!("{group}{}", new_key().map_err(Error::internal)?);
        let claims = user.credential().and_then(|credential| credential.rights.claims.clone()).unwrap_or_default();
        let life = if *user == User::Owner { OWNERS_SESSION_TIME } else { PERSONS_SESSION_TIME };
        self.sessions.post(group, &token, &Session { person: user.id(), claims, approves }, life).await?;
        self.sessions.trim(group, MAX_KEPT).await?;
        Ok(token)
    }

    pub async fn close_session(&self, token: &str) -> Result<(), Error> {
        self.sessions.take(group_of(token), token).await.map(drop)
    }

    pub async fn session(&self, token: &str, users: &Users) -> Result<Option<(User, Approves)>, Error> {
        let Some(Session { person, claims, approves }) = self.sessions.get(group_of(token), token).await? else {
            return Ok(None);
        };
        Ok(match person {
            None => Some((User::Owner, approves)),
            Some(person) => {
                users.knows(&person).then(|| (User::Named(users.with_claims(&person.name, claims)), approves))
            }
        })
    }
}

fn group_of(token: &str) -> &str {
    token.get(..GROUP_CHARS).unwrap_or_default()
}
