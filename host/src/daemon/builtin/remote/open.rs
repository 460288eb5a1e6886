//! Opens a session with a remote server, over whichever transport it speaks.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::{endpoint::Endpoint, sse::Sse, streamable::Streamable};
use crate::{
    daemon::{
        builtin::{
            mailbox::Mailbox,
            session::{Session, Unopened},
            trouble::Trouble,
        },
        journal::Journal,
        launcher::Task,
    },
    seam,
};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// Streamable HTTP with no handshake, which the 2026-07-28 revision has clients try first.
    Stateless,
    Streamable,
    Sse,
}

pub struct Remote {
    endpoint: Endpoint,
    sse_first: bool,
    journal: Journal,
    // Of the transport that was tried last.
    mailbox: Option<Arc<Mailbox>>,
    streamable: Option<Arc<Streamable>>,
}

impl Remote {
    pub fn new(task: &Task, remote: &seam::Remote) -> Result<Self, String> {
        let journal = task.journal.clone();
        Ok(Self {
            endpoint: Endpoint::new(task, remote)?,
            sse_first: remote.sse_first,
            journal,
            mailbox: None,
            streamable: None,
        })
    }

    /// A config often names no transport, or the wrong one, so the other is tried too.
    pub async fn open(&mut self) -> Result<Session, Unopened> {
        let order = match self.sse_first {
            true => [Way::Sse, Way::Stateless, Way::Streamable],
            false => [Way::Stateless, Way::Streamable, Way::Sse],
        };
        let mut first = None;
        for way in order {
            match self.open_by(way).await {
                Ok(Some(session)) => return Ok(session),
                Ok(None) => {}
                Err(unopened) if unopened.is_mismatch => first = first.or(Some(unopened)),
                Err(unopened) => return Err(unopened),
            }
        }
        Err(first.unwrap_or_else(|| Trouble::Unreadable.into()))
    }

    /// `None` from a server that is not stateless, whose other answers will say more.
    async fn open_by(&mut self, way: Way) -> Result<Option<Session>, Unopened> {
        let (mailbox, outbox) = Mailbox::new(self.journal.clone());
        self.mailbox = Some(mailbox.clone());
        self.streamable = (way != Way::Sse).then(|| Streamable::new(self.endpoint.clone(), mailbox.clone()));
        let carrier = AbortOnDropHandle::new(match &self.streamable {
            Some(streamable) => tokio::spawn(streamable.clone().carry(outbox)),
            None => {
                let (sse, events) = Sse::connect(self.endpoint.clone(), mailbox.clone()).await?;
                tokio::spawn(sse.carry(events, outbox))
            }
        });
        let mut session = if way == Way::Stateless {
            Session::discover(&mailbox).await?
        } else {
            Some(Session::open(mailbox).await?)
        };
        if let Some(session) = &mut session {
            session.carrier = Some(carrier);
        }
        Ok(session)
    }

    /// After a failure or a renewal, calls in flight go on, since each has a connection of its own.
    pub async fn close(self) {
        let Some(mailbox) = self.mailbox.filter(|mailbox| !mailbox.has_ended()) else { return };
        mailbox.close("it was stopped", 0);
        if let Some(streamable) = self.streamable {
            streamable.leave().await;
        }
    }
}
