//! Signs a person in to the page at the config's OpenID provider.
//!
//! The provider's redirect only hands its code to the page's script. That trades the code if it began this very
//! sign-in, so that no link can sign a browser in as someone else.

use mcpo_tools_store::{Board, Home};
use std::time::Duration;

use mcpo_tools_oauth::OpenIdLogin;
use mcpo_tools_shared::{Code, Error, rules::Identity};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    GatewayState, User,
    users::{identities::Identities, page_auth::Approves},
};

/// Below `publicUrl`. The provider has to know it as the client's redirect URI.
pub const REDIRECT_PATH: &str = "/@page/signed-in";
const LOGIN_TIME: Duration = Duration::from_mins(10);
/// Anyone can begin one, so the oldest make way.
const MAX_LOGINS: usize = 10_000;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum LoginRequest {
    /// Whether there is a provider to sign in at.
    Provider,
    Begin,
    Finish {
        state: String,
        code: String,
    },
}

/// By their states. No one is known yet, so all are in one group.
pub struct ProviderLogins(Board<OpenIdLogin>);

/// The first provider with a client of ours, that client's id, and the redirect.
fn provider(identities: &Identities) -> Option<(&Identity, &str, String)> {
    let redirect = format!("{}{REDIRECT_PATH}", identities.team.public_url.as_ref()?);
    let (identity, client_id) =
        identities.providers().find_map(|identity| Some((identity, identity.client_id.as_deref()?)))?;
    Some((identity, client_id, redirect))
}

impl ProviderLogins {
    pub fn new(home: &Home) -> Self {
        Self(Board::new(home, "provider-logins-1"))
    }

    pub async fn answer(&self, request: LoginRequest, gateway: &GatewayState) -> Result<Value, Error> {
        let identities = gateway.calls.supervisor.identities().await;
        let Some((identity, client_id, redirect)) = provider(&identities) else { return Ok(json!({})) };
        let issuer = identities.issuer(identity);
        match request {
            LoginRequest::Provider => Ok(json!({ "issuer": identity.issuer })),
            LoginRequest::Begin => {
                let mut scopes = identities.scopes(identity).await;
                if scopes.iter().all(|scope| scope != "openid") {
                    scopes.push("openid".into());
                }
                let (login, address) = OpenIdLogin::begin(issuer, client_id, redirect, &scopes).await?;
                self.0.post("", &login.state, &login, LOGIN_TIME).await?;
                self.0.trim("", MAX_LOGINS).await?;
                Ok(json!({ "address": address.as_str(), "state": login.state }))
            }
            LoginRequest::Finish { state, code } => {
                let login = self
                    .0
                    .take("", &state)
                    .await?
                    .ok_or_else(|| Code::LoginFailed.because("that sign-in is used or too old"))?;
                let context = gateway.context();
                let secret = context.identity_secret(identity.client_secret.as_deref()).await?;
                let claims = login.finish(issuer, secret.as_deref(), &code).await?;
                let user = User::Named(identities.admit(&claims, identity, context).await?);
                Ok(json!({ "pass": context.page_auth.open_session(&user, Approves::OwnCalls).await? }))
            }
        }
    }
}
