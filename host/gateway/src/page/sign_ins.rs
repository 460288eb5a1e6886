//! The sign-ins to remote servers that were begun on the page.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use mcpo_tools_oauth::{Callback, PendingLogin};
use mcpo_tools_shared::{Code, Error};
use tokio::task::JoinSet;

use crate::{Caller, GatewayState, User};

/// Below `publicUrl`.
pub const REDIRECT_PATH: &str = "/@page/callback";

/// The latest for each user and server.
#[derive(Default)]
pub struct SignIns(Mutex<HashMap<(String, String), SignIn>>);

struct SignIn {
    callback: Callback,
    failure: Arc<OnceLock<String>>,
    finishing: JoinSet<()>,
}

fn key_of(user: &User, server: &str) -> (String, String) {
    (user.store_name().unwrap_or(user.name()).into(), server.into())
}

impl SignIns {
    fn latest(&self) -> MutexGuard<'_, HashMap<(String, String), SignIn>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the address that the person has to visit. The server restarts once they have.
    pub async fn begin(&self, gateway: &GatewayState, caller: Caller, name: &str) -> Result<String, Error> {
        let supervisor = gateway.calls.supervisor.clone();
        let server = supervisor.resolve(&caller, name).await.map(|server| server.entry.definition.clone());
        let server = server.map_err(|_| Code::ServerNotFound.because("the gateway has no such server"))?;
        let key = key_of(&caller.user, name);
        let person = caller.user.store_name();
        let account = supervisor.context.account(&server.launch, person).await?;
        // An earlier one may hold the port that the redirect needs.
        let earlier = self.latest().remove(&key);
        if let Some(mut earlier) = earlier {
            earlier.finishing.shutdown().await;
        }
        let landing = supervisor.identities().await.team.public_url.as_ref().map(|url| format!("{url}{REDIRECT_PATH}"));
        let (pending, callback) = PendingLogin::begin(account, landing).await?;
        let address = callback.address.to_string();
        let mut sign_in = SignIn { callback, failure: Arc::default(), finishing: JoinSet::new() };
        let failure = sign_in.failure.clone();
        sign_in.finishing.spawn(async move {
            match pending.finish().await {
                Ok(_) if caller.user == User::Owner => _ = supervisor.restart(&caller, &server.launch.name).await,
                Ok(_) => supervisor.stop_own(&caller, &server.launch.name).await,
                Err(error) => _ = failure.set(error.message),
            }
        });
        self.latest().insert(key, sign_in);
        Ok(address)
    }

    /// Gives a redirect to the sign-in whose state it has. False if there is none.
    pub fn offer(&self, redirect: &str) -> bool {
        self.latest().values().any(|sign_in| sign_in.callback.offer(redirect))
    }

    /// For a browser on another machine, whose redirect cannot reach this one.
    pub fn paste(&self, user: &User, server: &str, redirect: &str) -> Result<(), Error> {
        let is_taken = self.latest().get(&key_of(user, server)).is_some_and(|sign_in| sign_in.callback.offer(redirect));
        if is_taken { Ok(()) } else { Err(Code::LoginFailed.because(Callback::MISMATCH)) }
    }

    pub fn failure(&self, user: &User, server: &str) -> Option<String> {
        self.latest().get(&key_of(user, server))?.failure.get().cloned()
    }
}
