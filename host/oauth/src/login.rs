//! The authorization code flow, in which a person signs in with a browser, and signing out.

use serde::{Deserialize, Serialize};
use std::net::SocketAddr;

use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Home, TokenFile, Tokens};
use oauth2::{CsrfToken, PkceCodeChallenge};
use rmcp::transport::auth::WWWAuthenticateParams;
use url::Url;

use crate::{
    account::{Account, failed},
    provider::{Provider, is_same_issuer, query},
    token_endpoint::{Client, USUAL_REDIRECT},
};

const OFFLINE: &str = "offline_access";
const NO_REFRESH_TOKEN: &str = "The provider gave no refresh token, so this sign-in ends with its first token. Google gives one \
    for \"authorize_params\": {\"access_type\": \"offline\", \"prompt\": \"consent\"} in the entry's oauth.";

/// A sign-in that waits for the browser's redirect. It has all that another replica needs to finish it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Login {
    /// Where the person has to go.
    pub address: Url,
    pub offers_device_grant: bool,
    store_name: String,
    server_url: String,
    provider: Provider,
    client: Client,
    redirect: String,
    scope: String,
    verifier: String,
}

impl Account {
    /// Has sign-ins return to this address, unless the entry names another.
    pub fn returning_to(mut self, redirect: Option<String>) -> Self {
        self.entry.redirect_uri = self.entry.redirect_uri.or(redirect);
        self
    }

    /// The redirect that the authorization server expects, if it is not ours to choose.
    pub fn fixed_redirect(&self) -> Option<&str> {
        self.entry.redirect_uri.as_deref().or(self.entry.client_id.as_ref().map(|_| USUAL_REDIRECT))
    }

    /// The entry's scopes, or else those that the server asks for. If it has asked for more, those are added.
    pub(super) fn scope_for_person(&self, provider: &Provider, stored: &Tokens) -> String {
        let challenge = stored.challenge.as_deref().zip(self.url.parse::<Url>().ok());
        let wants_more = challenge
            .is_some_and(|(challenge, url)| WWWAuthenticateParams::parse(challenge, &url).is_insufficient_scope());
        let mut scopes = self.scopes();
        if wants_more {
            scopes.extend(stored.credentials.iter().flat_map(|credentials| credentials.granted_scopes.clone()));
        }
        if wants_more || scopes.is_empty() {
            scopes.extend(provider.scopes.clone());
        }
        // By itself it would replace the provider's default scope.
        if !scopes.is_empty() && provider.metadata.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE) {
            scopes.push(OFFLINE.into());
        }
        scopes.sort();
        scopes.dedup();
        scopes.join(" ")
    }

    /// Has the provider forget the tokens, if it has an endpoint for that (RFC 7009).
    pub async fn revoke(&self) -> Result<(), Error> {
        let stored = self.read();
        let Some(credentials) = &stored.credentials else { return Ok(()) };
        let provider = Provider::discover(self, stored.challenge.as_deref()).await?;
        let client = Client::of_tokens(self, &provider, &stored)?;
        let token =
            ["refresh_token", "access_token"].into_iter().find_map(|kind| Some((kind, credentials.token(kind)?)));
        let Some(((address, client), (kind, token))) = provider.text("revocation_endpoint").zip(client).zip(token)
        else {
            return Ok(());
        };
        client
            .post(&provider, address, &[("token", token), ("token_type_hint", kind)])
            .await
            .map(drop)
            .map_err(|error| Code::LoginFailed.because(error))
    }
}

impl Login {
    /// `listening` is where the redirect can be taken, unless the account has a fixed one.
    pub async fn begin(account: Account, listening: SocketAddr) -> Result<Self, Error> {
        let stored = account.read();
        let provider = Provider::discover(&account, stored.challenge.as_deref()).await.map_err(failed)?;
        // A server must not be able to have any other kind of address opened.
        let address = Url::parse(&provider.metadata.authorization_endpoint).ok();
        let address = address.filter(|address| ["http", "https"].contains(&address.scheme()));
        let mut address = address.ok_or_else(|| failed("the server's sign-in page is not a web address"))?;

        let scope = account.scope_for_person(&provider, &stored);
        let redirect = account.fixed_redirect().map_or_else(|| format!("http://{listening}/callback"), Into::into);
        let client = Client::for_person(&account, &provider, "authorization_code", Some(&redirect), &scope).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let state = CsrfToken::new_random();
        let mut parameters = vec![
            ("response_type", "code"),
            ("client_id", &client.id),
            ("state", state.secret()),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
            ("redirect_uri", &redirect),
            ("scope", &scope),
            ("resource", provider.resource.as_deref().unwrap_or_default()),
        ];
        // OpenID Connect has a provider ignore `offline_access` unless it asks for consent.
        let consent = scope.contains(OFFLINE).then_some(("prompt", "consent"));
        for (name, value) in
            account.entry.authorize_params.iter().map(|(name, value)| (&**name, &**value)).chain(consent)
        {
            if parameters.iter().all(|(taken, _)| *taken != name) {
                parameters.push((name, value));
            }
        }
        address.query_pairs_mut().extend_pairs(parameters.into_iter().filter(|(_, value)| !value.is_empty()));
        let offers_device_grant = provider.text("device_authorization_endpoint").is_some();
        Ok(Self {
            address,
            offers_device_grant,
            store_name: account.store_name,
            server_url: account.url,
            provider,
            client,
            redirect,
            scope,
            verifier: verifier.into_secret(),
        })
    }

    /// The `state` of a sign-in's address, which its redirect repeats.
    pub fn state_in(address: &Url) -> Option<String> {
        query(address, "state")
    }

    /// Trades the redirect's code for tokens, and stores them. It may give a warning.
    pub async fn finish(self, redirect: &Url, home: &Home) -> Result<Option<&'static str>, Error> {
        self.check_issuer(query(redirect, "iss"))?;
        if let Some(error) = query(redirect, "error") {
            let words = format!("{error} {}", query(redirect, "error_description").unwrap_or_default());
            return Err(explained(words.trim_end()));
        }
        let code = query(redirect, "code").ok_or_else(|| failed("the redirect has no code"))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.redirect),
        ];
        let tokens = self.client.tokens(&self.provider, &form, &self.scope).await;
        keep(
            &TokenFile::new(home, &self.store_name),
            &self.server_url,
            tokens.map_err(|error| explained(&error.to_string()))?,
        )
        .await
    }

    /// RFC 9207: the code must not go to another provider than the one that has given it.
    fn check_issuer(&self, named: Option<String>) -> Result<(), Error> {
        let published = self.provider.issuer();
        match named {
            Some(named) if named == published || (published.contains('{') && is_same_issuer(published, &named)) => {
                Ok(())
            }
            None if !self.provider.says("authorization_response_iss_parameter_supported") => Ok(()),
            _ => Err(failed(format!("the redirect does not name the issuer {published}"))),
        }
    }
}

/// Stores a person's tokens for the server at `url`. Gives a warning if they will not last.
pub(super) async fn keep(file: &TokenFile, url: &str, tokens: Tokens) -> Result<Option<&'static str>, Error> {
    let will_lapse = tokens
        .credentials
        .as_ref()
        .is_some_and(|given| given.token("refresh_token").is_none() && !given.token_response["expires_in"].is_null());
    let _lock = file.lock().await.map_err(failed)?;
    file.edit_identity(|identity| identity.is_person = true).map_err(failed)?;
    file.write(url, Tokens { challenge: file.read(url).challenge, ..tokens }).map_err(failed)?;
    Ok(will_lapse.then_some(NO_REFRESH_TOKEN))
}

pub(super) fn explained(refusal: &str) -> Error {
    if refusal.contains("invalid_target") || refusal.contains("resource") {
        return failed(refusal).hint("In the entry's oauth, set resource to what the provider expects, or to false.");
    }
    failed(refusal)
}

/// Whether `redirect` answers the sign-in that began at `address`, and no other.
pub fn answers(redirect: &Url, address: &Url) -> bool {
    query(redirect, "state").is_some_and(|state| Some(state) == query(address, "state"))
}
