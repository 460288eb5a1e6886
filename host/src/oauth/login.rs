//! The authorization code flow, in which a person signs in with a browser.

use std::{fmt::Display, net::SocketAddr};

use rmcp::transport::auth::{AuthorizationCallback, OAuthClientConfig, WWWAuthenticateParams};
use url::Url;

use super::account::{Account, Authority};
use crate::{
    error::{Code, Fault},
    store::Tokens,
    text::clip,
};

/// A client that was registered by hand has a fixed redirect. This is mcpo's.
const USUAL_REDIRECT: &str = "http://localhost:3030/callback";

/// A sign-in that waits for the browser's redirect.
pub struct Login {
    /// Where the person has to go.
    pub address: Url,
    account: Account,
    authority: Authority,
    tokens: Tokens,
}

impl Account {
    /// The redirect that the authorization server expects, if it is not ours to choose.
    pub fn fixed_redirect(&self) -> Option<&str> {
        self.entry.redirect_uri.as_deref().or(self.entry.client_id.as_ref().map(|_| USUAL_REDIRECT))
    }
}

fn failed(cause: impl Display) -> Fault {
    Fault::new(Code::LoginFailed, format!("cannot sign in: {}", clip(&cause.to_string())))
}

impl Login {
    /// `listening` is where the redirect can be taken, unless the account has a fixed one.
    pub async fn begin(account: Account, listening: SocketAddr) -> Result<Self, Fault> {
        let stored = account.read();
        let mut authority = account.discover(stored.challenge.as_deref()).await.map_err(failed)?;
        let scopes = scopes(&account, &authority, &stored).await;
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let redirect = account.fixed_redirect().map_or_else(|| format!("http://{listening}/callback"), Into::into);
        let client = match &account.entry.client_id {
            Some(id) => OAuthClientConfig::new(id, &redirect),
            None => authority.manager.register_client("mcpo-tools", &redirect, &scopes).await.map_err(|error| {
                let advice = format!("If the server uses OAuth, register a client with the redirect {USUAL_REDIRECT}, and put its client_id and any client_secret in the entry's oauth.");
                failed(error).hint(advice)
            })?,
        };
        // The entry's own secret stays in the entry, where it can be changed.
        let tokens =
            Tokens { credentials: None, client_secret: client.client_secret.clone(), challenge: stored.challenge };
        let mut client = client;
        client.client_secret = client.client_secret.or_else(|| account.entry.client_secret.clone());
        authority.manager.configure_client(client).map_err(failed)?;
        let address = authority.manager.get_authorization_url(&scopes).await.map_err(failed)?;
        // A server must not be able to have any other kind of address opened.
        match address.parse::<Url>() {
            Ok(address) if ["http", "https"].contains(&address.scheme()) => {
                Ok(Self { address, account, authority, tokens })
            }
            _ => Err(failed("the server's sign-in page is not a web address")),
        }
    }

    /// Trades the redirect's code for tokens, and stores them.
    pub async fn finish(self, redirect: &Url) -> Result<(), Fault> {
        if let Some(error) = query(redirect, "error") {
            return Err(failed(
                format!("{error} {}", query(redirect, "error_description").unwrap_or_default()).trim_end(),
            ));
        }
        let AuthorizationCallback { code, csrf_token, issuer, .. } =
            AuthorizationCallback::from_redirect_url(redirect.as_str()).map_err(failed)?;
        self.authority
            .manager
            .exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref())
            .await
            .map_err(failed)?;
        let credentials = self.authority.credentials().await.map_err(failed)?;
        let _lock = self.account.file.lock().await.map_err(failed)?;
        self.account.write(Tokens { credentials, ..self.tokens }).map_err(failed)
    }
}

/// Whether `redirect` answers the sign-in that began at `address`, and no other.
pub fn answers(redirect: &Url, address: &Url) -> bool {
    query(redirect, "state").is_some_and(|state| Some(state) == query(address, "state"))
}

fn query(url: &Url, key: &str) -> Option<String> {
    url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned())
}

/// The entry's scopes, or else those that the server asks for. If it has asked for more, those are added.
async fn scopes(account: &Account, authority: &Authority, stored: &Tokens) -> Vec<String> {
    let challenge = stored.challenge.as_deref().zip(account.url.parse::<Url>().ok());
    let wants_more =
        challenge.is_some_and(|(challenge, url)| WWWAuthenticateParams::parse(challenge, &url).is_insufficient_scope());
    let mut scopes = account.scopes();
    if wants_more {
        scopes.extend(stored.credentials.iter().flat_map(|credentials| credentials.granted_scopes.clone()));
    }
    if wants_more || scopes.is_empty() {
        scopes.extend(authority.manager.select_initial_scopes(&[]).await);
    }
    scopes.sort();
    scopes.dedup();
    scopes
}
