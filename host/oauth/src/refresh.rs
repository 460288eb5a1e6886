//! Keeps a server's access token fresh for the gateway, with no person at hand.

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use mcpo_tools_shared::Error;
use mcpo_tools_store::{Revision, TokenFile, Tokens};
use rmcp::transport::auth::WWWAuthenticateParams;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::{
    account::Account,
    provider::Provider,
    token_endpoint::{Client, TokenError},
};

/// A token is renewed this long before its end, or half-way if it is short-lived.
const MARGIN: Duration = Duration::from_secs(30);
const FINISH_TIME: Duration = Duration::from_secs(15);

static RENEWALS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// For a gateway that is stopping, which must not leave a new refresh token on its way or in memory.
pub async fn finish_renewals() {
    RENEWALS.close();
    let _ = timeout(FINISH_TIME, RENEWALS.wait()).await;
    TokenFile::write_unwritten();
}

/// Why there is no token.
pub enum RefreshError {
    /// The server does not use OAuth.
    NoOauth,
    /// With the cause, if there is more to it than that no one has signed in.
    NeedsLogin(Option<String>),
    /// The authorization server may do better next time.
    Failed(String),
}

impl From<TokenError> for RefreshError {
    fn from(error: TokenError) -> Self {
        if error.is_passing() { Self::Failed(error.to_string()) } else { Self::NeedsLogin(Some(error.to_string())) }
    }
}

impl From<Error> for RefreshError {
    fn from(error: Error) -> Self {
        Self::NeedsLogin(Some(error.message.trim_start_matches("cannot sign in: ").into()))
    }
}

#[derive(Clone)]
struct Access {
    token: String,
    renew_at: Option<SystemTime>,
}

impl Access {
    fn of(tokens: &Tokens) -> Option<Self> {
        let credentials = tokens.credentials.as_ref()?;
        let seconds = &credentials.token_response["expires_in"];
        let renew_at = || {
            let lifetime = Duration::from_secs(seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok())?);
            let received = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(credentials.token_received_at?))?;
            received.checked_add(lifetime - MARGIN.min(lifetime / 2))
        };
        Some(Self { token: credentials.token("access_token")?.into(), renew_at: renew_at() })
    }

    fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= SystemTime::now())
    }
}

pub struct TokenRefresher {
    pub account: Account,
    access: Mutex<Option<Access>>,
    /// Of the stored tokens, when they were last read.
    revision: Mutex<Option<Revision>>,
}

impl TokenRefresher {
    pub fn new(account: Account) -> Arc<Self> {
        let revision = Mutex::new(account.file.revision());
        Arc::new(Self { access: Mutex::new(Access::of(&account.read())), revision, account })
    }

    /// Takes up a sign-in, a renewal or a logout that another process has made.
    fn follow_store(&self) {
        let revision = self.account.file.revision();
        let mut known = self.revision.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut *known, revision) == revision {
            return;
        }
        let stored = Access::of(&self.account.read());
        let mut access = self.access();
        if stored.as_ref().map(|stored| &stored.token) != access.as_ref().map(|access| &access.token) {
            *access = stored;
        }
    }

    fn access(&self) -> MutexGuard<'_, Option<Access>> {
        self.access.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The token to send, if there is one. If it cannot be renewed in time, the server is left to judge it.
    pub async fn token(self: &Arc<Self>) -> Option<String> {
        self.follow_store();
        let access = self.access().clone()?;
        if !access.is_due() {
            return Some(access.token);
        }
        let renewed = self.renew(Some(access.token.clone()), None).await.ok();
        renewed.or_else(|| {
            self.access().as_mut()?.renew_at = None;
            Some(access.token)
        })
    }

    /// A token other than `stale`. Of many callers at once, one asks for it and the rest find it stored.
    pub async fn renew(
        self: &Arc<Self>,
        stale: Option<String>,
        challenge: Option<String>,
    ) -> Result<String, RefreshError> {
        let refresher = self.clone();
        // In a task of its own, or a caller that left would lose a refresh token that has been used up.
        let renewing = RENEWALS.spawn(async move {
            let _lock = refresher.account.file.lock().await.map_err(unstorable)?;
            let stored = refresher.account.read();
            let access = match Access::of(&stored) {
                Some(newer) if Some(&newer.token) != stale.as_ref() && !newer.is_due() => newer,
                _ => refresher.obtain(Tokens { challenge: challenge.or(stored.challenge), ..stored }).await?,
            };
            Ok(refresher.access().insert(access).token.clone())
        });
        renewing.await.unwrap_or_else(|error| Err(RefreshError::Failed(error.to_string())))
    }

    /// Says whether a 403's challenge asks for more scope, and if so keeps it for the next sign-in.
    pub async fn wants_more_scope(&self, challenge: &str) -> bool {
        let wants = self
            .account
            .url
            .parse()
            .is_ok_and(|url| WWWAuthenticateParams::parse(challenge, &url).is_insufficient_scope());
        if wants && let Ok(_lock) = self.account.file.lock().await {
            let _ = self.account.write(Tokens { challenge: Some(challenge.into()), ..self.account.read() });
        }
        wants
    }

    async fn obtain(&self, stored: Tokens) -> Result<Access, RefreshError> {
        let names_metadata = stored.challenge.as_ref().is_some_and(|challenge| challenge.contains("resource_metadata"));
        let expects_oauth = names_metadata || stored.credentials.is_some() || self.account.entry.client_id.is_some();
        let provider = match Provider::discover(&self.account, stored.challenge.as_deref()).await {
            Ok(provider) if provider.is_published || expects_oauth => provider,
            Err(cause) if stored.credentials.is_some() && !cause.message.contains("oauth.issuer") => {
                return Err(RefreshError::Failed(cause.message));
            }
            Err(cause) if expects_oauth => {
                // With the challenge, `login` meets the same cause, and guesses no endpoints.
                let _ = self.account.write(stored);
                return Err(RefreshError::NeedsLogin(Some(cause.message)));
            }
            _ => return Err(RefreshError::NoOauth),
        };
        // Store the challenge first. If the write fails, the refresh token is not spent, since its replacement could
        // not be stored.
        self.account.write(stored.clone()).map_err(unstorable)?;
        let granted = match self.account.may_be_application(&provider, &stored) {
            true => self.as_application(&provider).await?,
            false => self.refresh(&provider, &stored).await?,
        };
        let access = Access::of(&granted);
        if let Err(error) = self.account.write(Tokens { challenge: stored.challenge, ..granted }) {
            tracing::warn!(
                "{}: its new tokens are kept in memory until they can be stored: {error}",
                self.account.server
            );
        }
        access.ok_or_else(|| RefreshError::Failed("the provider's answer has no access token".into()))
    }

    async fn refresh(&self, provider: &Provider, stored: &Tokens) -> Result<Tokens, RefreshError> {
        let client = Client::of_tokens(&self.account, provider, stored)?;
        let old = stored.credentials.as_ref().and_then(|old| Some((old, old.token("refresh_token")?)));
        let (client, (old, refresh_token)) = client.zip(old).ok_or(RefreshError::NeedsLogin(None))?;
        let scope = old.granted_scopes.join(" ");
        let form = [("grant_type", "refresh_token"), ("refresh_token", refresh_token), ("scope", &scope)];
        // Entra ID needs the scope, and some providers refuse it.
        let mut tokens = match client.tokens(provider, &form, &scope).await {
            Err(error) if !scope.is_empty() && (error.is("invalid_scope") || error.is("invalid_request")) => {
                client.tokens(provider, &form[..2], &scope).await?
            }
            outcome => outcome?,
        };
        if let Some(new) = tokens.credentials.as_mut().filter(|new| new.token("refresh_token").is_none()) {
            new.token_response["refresh_token"] = refresh_token.into();
        }
        Ok(tokens)
    }

    async fn as_application(&self, provider: &Provider) -> Result<Tokens, RefreshError> {
        let client = Client::of_entry(&self.account, provider)?.ok_or(RefreshError::NeedsLogin(None))?;
        let mut scopes =
            Some(self.account.scopes()).filter(|own| !own.is_empty()).unwrap_or_else(|| provider.scopes.clone());
        scopes.retain(|scope| scope != "offline_access");
        let scope = scopes.join(" ");
        let mut tokens =
            client.tokens(provider, &[("grant_type", "client_credentials"), ("scope", &scope)], &scope).await?;
        // With one, it would pass for a person's sign-in.
        tokens.credentials.iter_mut().for_each(|given| given.token_response["refresh_token"] = serde_json::Value::Null);
        Ok(tokens)
    }
}

impl Account {
    /// By RFC 8414, a provider that lists no grants does not have this one.
    pub(super) fn may_be_application(&self, provider: &Provider, stored: &Tokens) -> bool {
        self.entry.client_secret.is_some()
            && provider.lists("grant_types_supported", "client_credentials")
            && !self.is_persons(stored)
    }
}

fn unstorable(error: std::io::Error) -> RefreshError {
    RefreshError::Failed(format!("its tokens cannot be stored: {error}"))
}
