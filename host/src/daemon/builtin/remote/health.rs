//! Notices that a remote server is gone. Unlike a process, it does not say so.

use std::time::Duration;

use rmcp::model::RequestId;
use tokio::time::{sleep, timeout};

use crate::daemon::{
    builtin::{mailbox::Mailbox, session::Session, trouble::Trouble},
    exchange::{Ending, Kind},
};

const HEARTBEAT: Duration = Duration::from_secs(30);
/// The least time between two pings, however much doubt there is.
const PAUSE: Duration = Duration::from_secs(1);
/// How long someone who asks for the server's state waits for a ping.
const GLANCE_TIME: Duration = Duration::from_secs(1);

/// Fails a request, and draws the conclusions for its server.
pub fn report(mailbox: &Mailbox, id: Option<&RequestId>, trouble: Trouble) {
    match &trouble {
        Trouble::Unsent(_) | Trouble::NeedsLogin(_) => mailbox.end(trouble.clone().into()),
        _ if suggests_death(&trouble) => mailbox.doubt.notify_one(),
        _ => {}
    }
    if let Some(id) = id {
        mailbox.fail(id, trouble);
    }
}

/// For a request that met the end of its session. It is sent again in the next.
pub fn expired(mailbox: &Mailbox) -> Trouble {
    let reason = "its session has expired";
    mailbox.end(Ending::new(Kind::Renewal, reason));
    Trouble::Unsent(reason.into())
}

fn suggests_death(trouble: &Trouble) -> bool {
    match trouble {
        Trouble::Refused { status, .. } => matches!(status.as_u16(), 401 | 403 | 404 | 410 | 502..=504),
        Trouble::Unsent(_) | Trouble::Lost(_) | Trouble::NeedsLogin(_) => true,
        Trouble::TooLarge | Trouble::Unreadable | Trouble::NeedsScope { .. } => false,
    }
}

/// Pings a remote server from time to time, and whenever there is doubt. It returns for a local one.
pub async fn watch(session: &Session) {
    while session.carrier.is_some() {
        let _ = timeout(HEARTBEAT, session.mailbox.doubt.notified()).await;
        // A server that is busy with a call may have no time for a ping.
        let is_idle = session.mailbox.count_waiting() == 0;
        if timeout(HEARTBEAT, ping(session)).await.is_err() && is_idle && session.mailbox.count_waiting() <= 1 {
            session.mailbox.end(Ending::failure(format!("it has not answered a ping within {HEARTBEAT:?}")));
        }
        sleep(PAUSE).await;
    }
}

pub async fn glance(session: &Session) {
    if session.carrier.is_some() {
        let _ = timeout(GLANCE_TIME, ping(session)).await;
    }
}

async fn ping(session: &Session) {
    let method = if session.is_stateless() { "server/discover" } else { "ping" };
    if let Err(trouble) = session.ask(method, "").await
        && suggests_death(&trouble)
    {
        session.mailbox.end(trouble.into());
    }
}
