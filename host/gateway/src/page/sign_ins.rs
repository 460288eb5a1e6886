//! The sign-ins to remote servers that were begun on the page. Any replica can finish one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use mcpo_tools_oauth::{Callback, LOGIN_TIME, Login, PendingLogin};
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Board, digest};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use url::Url;

use crate::{Caller, User, servers::supervisor::Supervisor, users::user::PersonId};

/// Below `publicUrl`.
pub const REDIRECT_PATH: &str = "/@page/callback";

pub struct SignIns {
    supervisor: Arc<Supervisor>,
    /// By their states. A redirect names no user, so all are in one group.
    begun: Board<SignIn>,
    /// Each user's latest for each server.
    latest: Board<Progress>,
    /// What takes redirects on a port of this machine, by user and server.
    listeners: Mutex<HashMap<(String, String), JoinSet<()>>>,
}

#[derive(Deserialize, Serialize)]
struct SignIn {
    login: Login,
    /// `None` for the owner.
    person: Option<PersonId>,
    client: ClientInfo,
    server: String,
}

#[derive(Deserialize, Serialize)]
enum Progress {
    Begun { state: String },
    Failed(String),
}

/// Who has brought a redirect.
pub enum Bringer<'a> {
    /// A user of the page, who has pasted it.
    User(&'a User),
    /// A browser with these cookies.
    Browser(&'a str),
    /// A program on this machine.
    Local,
}

/// Marks the browser that has begun a sign-in. Otherwise a person could send their sign-in's address to someone else,
/// and get that one's tokens.
pub fn cookie_for(address: &Url) -> String {
    format!("mcpo-sign-in-{}=1", digest(&Login::state_in(address).unwrap_or_default()))
}

impl SignIn {
    fn group(&self) -> &str {
        self.person.as_ref().map_or(User::Owner.group(), |person| &person.store_name)
    }

    fn check(&self, bringer: &Bringer) -> Result<(), Error> {
        let cookie = cookie_for(&self.login.address);
        match bringer {
            Bringer::User(user) if user.id() != self.person => Err(Code::LoginFailed.because(Callback::MISMATCH)),
            // The owner's page may be open at another host name than `publicUrl`.
            Bringer::Browser(cookies)
                if self.person.is_some() && cookies.split(';').all(|own| own.trim() != cookie) =>
            {
                Err(Code::Forbidden.because(
                    "This browser did not begin this sign-in, so no one was signed in. If you began it yourself, paste \
                     this page's address into the gateway's page. Do not give that address to anyone else.",
                ))
            }
            _ => Ok(()),
        }
    }
}

impl SignIns {
    pub fn new(supervisor: Arc<Supervisor>) -> Arc<Self> {
        let home = &supervisor.context.home;
        let begun = Board::new(home, "sign-ins-1");
        let latest = Board::new(home, "latest-sign-ins-1");
        Arc::new(Self { supervisor, begun, latest, listeners: Mutex::default() })
    }

    /// Returns the address that the person has to visit.
    pub async fn begin(self: &Arc<Self>, caller: &Caller, server: &str) -> Result<Url, Error> {
        let resolved = self.supervisor.resolve(caller, server).await;
        let resolved = resolved.map_err(|_| Code::ServerNotFound.because("the gateway has no such server"))?;
        let user = &caller.user;
        let account = self.supervisor.context.account(&resolved.entry.definition.launch, user.store_name()).await?;
        self.give_up(user.group(), server).await?;
        let public_url = self.supervisor.identities().await.team.public_url.clone();
        let (mut pending, callback) =
            PendingLogin::begin(account, public_url.map(|url| format!("{url}{REDIRECT_PATH}"))).await?;
        let address = callback.address.clone();
        drop(callback);

        let state = Login::state_in(&address).unwrap_or_default();
        let login = pending.login.clone();
        let sign_in = SignIn { login, person: user.id(), client: (*caller.client).clone(), server: server.into() };
        self.begun.post("", &state, &sign_in, LOGIN_TIME).await?;
        self.latest.post(user.group(), server, &Progress::Begun { state }, LOGIN_TIME).await?;
        let sign_ins = self.clone();
        let mut listener = JoinSet::new();
        listener.spawn(async move {
            if let Some(redirect) = pending.redirect().await {
                // The page shows a failure.
                let _ = sign_ins.finish(redirect.as_str(), Bringer::Local).await;
            }
        });
        self.listeners
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert((user.group().into(), server.into()), listener);
        Ok(address)
    }

    /// Ends an earlier sign-in, which may hold the port that the next one needs.
    async fn give_up(&self, group: &str, server: &str) -> Result<(), Error> {
        let listener =
            self.listeners.lock().unwrap_or_else(PoisonError::into_inner).remove(&(group.into(), server.into()));
        if let Some(mut listener) = listener {
            listener.shutdown().await;
        }
        if let Some(Progress::Begun { state }) = self.latest.take(group, server).await? {
            self.begun.take("", &state).await?;
        }
        Ok(())
    }

    /// Fails if the redirect is not taken. What the provider then says is for [`Self::progress`].
    pub async fn finish(self: &Arc<Self>, redirect: &str, bringer: Bringer<'_>) -> Result<(), Error> {
        let mismatch = || Code::LoginFailed.because(Callback::MISMATCH);
        let redirect = Callback::parse(redirect).ok_or_else(mismatch)?;
        let state = Login::state_in(&redirect).ok_or_else(mismatch)?;
        self.begun.get("", &state).await?.ok_or_else(mismatch)?.check(&bringer)?;
        let sign_in = self.begun.take("", &state).await?.ok_or_else(mismatch)?;
        // A code works once, so a browser that leaves must not end its exchange.
        tokio::spawn(self.clone().store_tokens(sign_in, redirect)).await.map_err(Error::internal)?
    }

    async fn store_tokens(self: Arc<Self>, sign_in: SignIn, redirect: Url) -> Result<(), Error> {
        let group = sign_in.group().to_owned();
        let SignIn { login, person, client, server } = sign_in;
        if let Err(error) = login.finish(&redirect, &self.supervisor.context.home).await {
            return self.latest.post(&group, &server, &Progress::Failed(error.message), LOGIN_TIME).await;
        }
        self.latest.take(&group, &server).await?;
        match person {
            Some(person) => self.supervisor.stop_instances_of(&person.store_name, &server).await,
            None => _ = self.supervisor.restart(&Caller::owner(client.into()), &server).await,
        }
        Ok(())
    }

    /// Whether the user's latest sign-in to a server is under way, or else why it has failed.
    pub async fn progress(&self, user: &User, server: &str) -> Result<bool, String> {
        match self.latest.get(user.group(), server).await.unwrap_or_default() {
            Some(Progress::Failed(cause)) => Err(cause),
            Some(Progress::Begun { .. }) => Ok(true),
            None => Ok(false),
        }
    }
}
