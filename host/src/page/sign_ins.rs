//! The sign-ins to remote servers that were begun on the page.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use tokio::task::JoinSet;

use crate::{
    daemon::FrontDoor,
    error::Fault,
    oauth::{Inbox, Visit},
};

/// The latest for each server.
#[derive(Default)]
pub struct SignIns(Mutex<HashMap<String, SignIn>>);

struct SignIn {
    inbox: Inbox,
    failure: Arc<OnceLock<String>>,
    finishing: JoinSet<()>,
}

impl SignIns {
    fn latest(&self) -> MutexGuard<'_, HashMap<String, SignIn>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the address that the person has to visit. The server restarts once they have.
    pub async fn begin(&self, door: &FrontDoor, name: &str) -> Result<String, Fault> {
        let supervisor = door.supervisor.clone();
        let server = supervisor.server(name).await;
        let server = server.ok_or_else(|| Fault::new("server_not_found", "the gateway has no such server"))?;
        // An earlier one may hold the port that the redirect needs.
        let earlier = self.latest().remove(name);
        if let Some(mut earlier) = earlier {
            earlier.finishing.shutdown().await;
        }
        let (visit, inbox) = Visit::begin(supervisor.launcher.account(&server.launch).await?).await?;
        let address = inbox.address.to_string();
        let mut sign_in = SignIn { inbox, failure: Arc::default(), finishing: JoinSet::new() };
        let failure = sign_in.failure.clone();
        sign_in.finishing.spawn(async move {
            match visit.finish().await {
                Ok(()) => _ = supervisor.restart(&server.launch.name).await,
                Err(fault) => _ = failure.set(fault.message.into()),
            }
        });
        self.latest().insert(name.into(), sign_in);
        Ok(address)
    }

    /// For a browser on another machine, whose redirect cannot reach this one.
    pub fn paste(&self, server: &str, redirect: &str) -> Result<(), Fault> {
        let is_taken = self.latest().get(server).is_some_and(|sign_in| sign_in.inbox.offer(redirect));
        if is_taken { Ok(()) } else { Err(Fault::new("login_failed", Inbox::MISMATCH)) }
    }

    pub fn failure(&self, server: &str) -> Option<String> {
        self.latest().get(server)?.failure.get().cloned()
    }
}
