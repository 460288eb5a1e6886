//! The sign-ins to remote servers that were begun on the page.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use tokio::task::JoinSet;

use crate::{
    daemon::{Caller, GatewayState},
    error::{Code, Fault},
    oauth::{Callback, PendingLogin},
};

/// The latest for each server.
#[derive(Default)]
pub struct SignIns(Mutex<HashMap<String, SignIn>>);

struct SignIn {
    callback: Callback,
    failure: Arc<OnceLock<String>>,
    finishing: JoinSet<()>,
}

impl SignIns {
    fn latest(&self) -> MutexGuard<'_, HashMap<String, SignIn>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the address that the person has to visit. The server restarts once they have.
    pub async fn begin(&self, gateway: &GatewayState, caller: Caller, name: &str) -> Result<String, Fault> {
        let supervisor = gateway.calls.supervisor.clone();
        let server = supervisor.resolve(&caller, name).await.map(|server| server.entry.definition.clone());
        let server = server.map_err(|_| Fault::new(Code::ServerNotFound, "the gateway has no such server"))?;
        // An earlier one may hold the port that the redirect needs.
        let earlier = self.latest().remove(name);
        if let Some(mut earlier) = earlier {
            earlier.finishing.shutdown().await;
        }
        let (pending, callback) = PendingLogin::begin(supervisor.launcher.account(&server.launch).await?).await?;
        let address = callback.address.to_string();
        let mut sign_in = SignIn { callback, failure: Arc::default(), finishing: JoinSet::new() };
        let failure = sign_in.failure.clone();
        sign_in.finishing.spawn(async move {
            match pending.finish().await {
                Ok(()) => _ = supervisor.restart(&caller, &server.launch.name).await,
                Err(fault) => _ = failure.set(fault.message.into()),
            }
        });
        self.latest().insert(name.into(), sign_in);
        Ok(address)
    }

    /// For a browser on another machine, whose redirect cannot reach this one.
    pub fn paste(&self, server: &str, redirect: &str) -> Result<(), Fault> {
        let is_taken = self.latest().get(server).is_some_and(|sign_in| sign_in.callback.offer(redirect));
        if is_taken { Ok(()) } else { Err(Fault::new(Code::LoginFailed, Callback::MISMATCH)) }
    }

    pub fn failure(&self, server: &str) -> Option<String> {
        self.latest().get(server)?.failure.get().cloned()
    }
}
