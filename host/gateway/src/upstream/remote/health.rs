//! Notices that a remote server is gone. Unlike a process, it does not say so.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::{
    servers::disconnect::{Disconnect, Kind},
    upstream::{dispatcher::Dispatcher, error::RequestError, message::RequestId, session::Session},
};

const HEARTBEAT: Duration = Duration::from_secs(30);
/// The least time between two pings, however many faults there are.
const PAUSE: Duration = Duration::from_secs(1);
/// How long someone who asks for the server's state waits for a ping.
const CHECK_TIME: Duration = Duration::from_secs(1);

/// Fails a request, and draws the conclusions for its server.
pub fn report(dispatcher: &Dispatcher, id: Option<&RequestId>, error: RequestError) {
    match &error {
        RequestError::Unsent(_) | RequestError::Moved | RequestError::NeedsLogin(_) => {
            dispatcher.end(error.clone().into())
        }
        _ if suggests_death(&error) => dispatcher.suspect.notify_one(),
        _ => {}
    }
    if let Some(id) = id {
        dispatcher.fail(id, error);
    }
}

/// For a request that met the end of its session. It is sent again in the next.
pub fn expired(dispatcher: &Dispatcher) -> RequestError {
    let reason = "its session has expired";
    dispatcher.end(Disconnect::new(Kind::Renewal, reason));
    RequestError::Unsent(reason.into())
}

fn suggests_death(error: &RequestError) -> bool {
    match error {
        RequestError::Refused { status, .. } => matches!(status.as_u16(), 401 | 403 | 404 | 410 | 502..=504),
        RequestError::Unsent(_) | RequestError::Lost(_) | RequestError::NeedsLogin(_) => true,
        RequestError::Busy
        | RequestError::Moved
        | RequestError::TooLarge
        | RequestError::TooManyPages(_)
        | RequestError::NotText
        | RequestError::Unreadable
        | RequestError::NeedsScope { .. } => false,
    }
}

/// Pings a remote server from time to time, and after a fault. It returns for a local one.
pub async fn watch(session: &Session) {
    while session.transport_task.is_some() {
        let _ = timeout(HEARTBEAT, session.dispatcher.suspect.notified()).await;
        // A server that is busy with a call may have no time for a ping.
        let is_idle = session.dispatcher.count_waiting() == 0;
        if timeout(HEARTBEAT, ping(session)).await.is_err() && is_idle && session.dispatcher.count_waiting() == 0 {
            session.dispatcher.end(Disconnect::failure(format!("it has not answered a ping within {HEARTBEAT:?}")));
        }
        sleep(PAUSE).await;
    }
}

pub async fn check_now(session: &Session) {
    if session.transport_task.is_some() {
        let _ = timeout(CHECK_TIME, ping(session)).await;
    }
}

async fn ping(session: &Session) {
    let method = if session.is_stateless() { "server/discover" } else { "ping" };
    if let Err(error) = session.ask(method, "").await
        && suggests_death(&error)
    {
        session.dispatcher.end(error.into());
    }
}
