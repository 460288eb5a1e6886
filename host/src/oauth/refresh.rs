//! Keeps a server's access token fresh for the gateway, with no person at hand.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use rmcp::transport::auth::{AuthError, ClientCredentialsConfig, OAuthClientConfig, WWWAuthenticateParams};
use serde_json::json;

use super::account::{Account, Authority};
use crate::store::Tokens;

/// A token is renewed this long before its end, or half-way if it is short-lived.
const MARGIN: Duration = Duration::from_secs(30);
/// RFC 6749's error codes, none of which a second try would change.
const FINAL_REFUSALS: [&str; 3] = ["invalid_", "unauthorized_client", "unsupported_grant_type"];

/// Why there is no token.
pub enum RefreshError {
    /// The server does not use OAuth.
    NoOauth,
    /// With the cause, if there is more to it than that no one has signed in.
    NeedsLogin(Option<String>),
    /// The authorization server may do better next time.
    Failed(String),
}

#[derive(Clone)]
struct Access {
    token: String,
    renew_at: Option<SystemTime>,
}

impl Access {
    fn of(tokens: &Tokens) -> Option<Self> {
        let credentials = tokens.credentials.as_ref()?;
        let response = json!(credentials.token_response);
        let renew_at = || {
            let lifetime = Duration::from_secs(response["expires_in"].as_u64()?);
            let received = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(credentials.token_received_at?))?;
            received.checked_add(lifetime - MARGIN.min(lifetime / 2))
        };
        Some(Self { token: response["access_token"].as_str()?.into(), renew_at: renew_at() })
    }

    fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= SystemTime::now())
    }
}

pub struct TokenRefresher {
    pub account: Account,
    access: Mutex<Option<Access>>,
}

impl TokenRefresher {
    pub fn new(account: Account) -> Arc<Self> {
        Arc::new(Self { access: Mutex::new(Access::of(&account.read())), account })
    }

    fn access(&self) -> MutexGuard<'_, Option<Access>> {
        self.access.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The token to send, if there is one. If it cannot be renewed in time, the server is left to judge it.
    pub async fn token(self: &Arc<Self>) -> Option<String> {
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
        let renewing = tokio::spawn(async move {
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

    async fn obtain(&self, mut tokens: Tokens) -> Result<Access, RefreshError> {
        let names_metadata = tokens.challenge.as_ref().is_some_and(|challenge| challenge.contains("resource_metadata"));
        let expects_oauth = names_metadata || tokens.credentials.is_some() || self.account.entry.client_id.is_some();
        let granted = match self.account.discover(tokens.challenge.as_deref()).await {
            Ok(mut authority) if authority.is_published || expects_oauth => self.ask(&mut authority, &mut tokens).await,
            Err(error) if tokens.credentials.is_some() => Err(RefreshError::Failed(error.to_string())),
            Err(error) if expects_oauth => Err(RefreshError::NeedsLogin(Some(error.to_string()))),
            _ => return Err(RefreshError::NoOauth),
        };
        let access = Access::of(&tokens);
        self.account.write(tokens).map_err(unstorable)?;
        granted.and(access.ok_or(RefreshError::NeedsLogin(None)))
    }

    /// Tries the refresh token, and then the entry's own client credentials.
    async fn ask(&self, authority: &mut Authority, tokens: &mut Tokens) -> Result<(), RefreshError> {
        let mut cause = None;
        match self.refresh(authority, tokens).await {
            Ok(()) => return Ok(()),
            Err(AuthError::AuthorizationRequired) => {}
            Err(AuthError::TokenRefreshFailed(error)) if !FINAL_REFUSALS.iter().any(|code| error.contains(code)) => {
                return Err(RefreshError::Failed(error));
            }
            Err(error) => cause = Some(error.to_string()),
        }
        match self.use_client_credentials(authority, tokens).await {
            Ok(()) => Ok(()),
            Err(AuthError::AuthorizationRequired) => Err(RefreshError::NeedsLogin(cause)),
            Err(error) => Err(RefreshError::NeedsLogin(Some(error.to_string()))),
        }
    }

    async fn refresh(&self, authority: &mut Authority, tokens: &mut Tokens) -> Result<(), AuthError> {
        let credentials = tokens.credentials.clone().ok_or(AuthError::AuthorizationRequired)?;
        let mut client = OAuthClientConfig::new(&credentials.client_id, &self.account.url);
        client.client_secret = tokens.client_secret.clone().or_else(|| self.account.entry.client_secret.clone());
        authority.manager.configure_client(client)?;
        authority.resume(credentials).await?;
        authority.manager.refresh_token().await?;
        tokens.credentials = authority.credentials().await?;
        Ok(())
    }

    async fn use_client_credentials(&self, authority: &mut Authority, tokens: &mut Tokens) -> Result<(), AuthError> {
        let entry = self.account.entry.clone();
        let grants =
            authority.metadata.additional_fields.get("grant_types_supported").and_then(|grants| grants.as_array());
        let is_offered = grants.is_none_or(|grants| grants.contains(&json!("client_credentials")));
        let (Some(client_id), Some(client_secret), true) = (entry.client_id, entry.client_secret, is_offered) else {
            return Err(AuthError::AuthorizationRequired);
        };
        let mut scopes = self.account.scopes();
        if scopes.is_empty() {
            scopes = authority.manager.select_initial_scopes(&[]).await;
            scopes.retain(|scope| scope != "offline_access");
        }
        let resource = self.account.url.split(['?', '#']).next().map(Into::into);
        let client = ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes, resource };
        authority.manager.configure_client_credentials(&client)?;
        authority.manager.exchange_client_credentials(&client).await?;
        *tokens = Tokens {
            credentials: authority.credentials().await?,
            client_secret: None,
            challenge: tokens.challenge.take(),
        };
        Ok(())
    }
}

fn unstorable(error: std::io::Error) -> RefreshError {
    RefreshError::Failed(format!("its tokens cannot be stored: {error}"))
}
