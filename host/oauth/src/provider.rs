//! Finds a server's authorization server, and checks that it is the expected one.

use serde::{Deserialize, Serialize};
use std::{net::IpAddr, sync::Arc, time::Duration};

use http_body_util::{BodyExt, Limited};
use mcpo_tools_http::{Clients, Peer, innermost_cause, pinned_client};
use mcpo_tools_os::addresses::is_public;
use mcpo_tools_shared::{Code, Error};
use reqwest::{Method, RequestBuilder};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture,
    OAuthHttpRequest,
};
use serde_json::Value;
use tokio::{net::lookup_host, time::timeout};
use url::Url;

use crate::{account::Account, settings::Resource};

const DISCOVERY_TIME: Duration = Duration::from_secs(15);
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// An answer that is given up on may hold the only copy of a refresh token.
const REQUEST_TIME: Duration = Duration::from_mins(1);
const MAX_REPLY_BYTES: usize = 1 << 20;
/// Entra ID publishes this in place of a tenant, for sign-ins from any.
const ANY_TENANT: &str = "{tenantid}";

#[derive(Clone, Deserialize, Serialize)]
pub struct Provider {
    pub metadata: AuthorizationMetadata,
    /// False if the server publishes no metadata, and the endpoints are only the usual ones.
    pub is_published: bool,
    /// The `resource` parameter.
    pub resource: Option<String>,
    /// The scopes that the server asks for.
    pub scopes: Vec<String>,
    /// Whether the server is on a private network itself. No other may send us to one.
    is_private: bool,
}

async fn addresses_of(address: &str) -> Vec<IpAddr> {
    let Ok(url) = Url::parse(address) else { return Vec::new() };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    lookup_host((host, 0)).await.into_iter().flatten().map(|found| found.ip().to_canonical()).collect()
}

async fn is_private(address: &str) -> bool {
    addresses_of(address).await.into_iter().any(|found| !is_public(found))
}

/// Sends rmcp's requests for metadata, to which its own client gives no `User-Agent`.
struct DiscoveryClient {
    /// Those of the MCP server.
    server_addresses: Vec<IpAddr>,
}

impl DiscoveryClient {
    /// A server may name an address that is not public only if it has one of that kind itself.
    fn may_reach(&self, address: IpAddr) -> bool {
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        let is_alike = |own: &IpAddr| !is_public(*own) && (own.is_loopback() || !address.is_loopback());
        is_public(address)
            || (!is_link_local && !address.is_unspecified() && self.server_addresses.iter().any(is_alike))
    }
}

impl OAuthHttpClient for DiscoveryClient {
    fn execute(&self, asked: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let request = reqwest::Request::try_from(asked.request)?;
            let addresses = addresses_of(request.url().as_str()).await;
            if !addresses.iter().all(|address| self.may_reach(*address)) {
                return Err("the server names an address on a private network".into());
            }
            let response = pinned_client(request.url(), &addresses, CONNECT_TIME)?.execute(request).await?;
            let (head, body) = http::Response::from(response).into_parts();
            let body = Limited::new(body, MAX_REPLY_BYTES).collect().await?;
            Ok(http::Response::from_parts(head, body.to_bytes().into()))
        })
    }
}

pub fn query(url: &Url, key: &str) -> Option<String> {
    url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned())
}

pub fn is_same_issuer(published: &str, expected: &str) -> bool {
    let [published, expected] = [published, expected].map(|issuer| issuer.trim_end_matches('/').split('/'));
    published.clone().count() == expected.clone().count()
        && published.zip(expected).enumerate().all(|(place, (a, b))| a == b || (a == ANY_TENANT && place > 2))
}

impl Provider {
    pub async fn discover(account: &Account, challenge: Option<&str>) -> Result<Self, Error> {
        let found = timeout(DISCOVERY_TIME, Self::find(account, challenge)).await;
        let found = found.map_err(|_| Code::HttpError.because(format!("no answer within {DISCOVERY_TIME:?}")))?;
        let provider = found.map_err(|error| match error {
            AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer } => Code::LoginFailed.because(format!(
                "{expected_issuer} calls itself {received_issuer}. If that is right, put it in the entry's oauth.issuer"
            )),
            other => Code::LoginFailed.because(other),
        })?;
        match &account.entry.issuer {
            Some(expected) if !is_same_issuer(provider.issuer(), expected) => {
                let issuer = provider.issuer();
                Err(Code::LoginFailed
                    .because(format!("the server names the issuer {issuer}, which is not that of oauth.issuer")))
            }
            _ => Ok(provider),
        }
    }

    async fn find(account: &Account, challenge: Option<&str>) -> Result<Self, AuthError> {
        #[allow(deprecated, reason = "ring is the provider that the rest of the program uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let server_addresses = addresses_of(&account.url).await;
        let is_private = server_addresses.iter().any(|address| !is_public(*address));
        let is_on_network = server_addresses.iter().any(|address| !is_public(*address) && !address.is_loopback());
        let client = Arc::new(DiscoveryClient { server_addresses });
        let manager = AuthorizationManager::new_with_oauth_http_client(&account.url, client).await?;
        match Self::find_with(manager, account, challenge, is_private).await {
            // rmcp follows a link to a private address that is written as a number only with its own client.
            outcome if is_on_network && !outcome.as_ref().is_ok_and(|provider| provider.is_published) => {
                let manager = AuthorizationManager::new_allowing_private_addresses(&account.url).await?;
                let second = Self::find_with(manager, account, challenge, is_private).await;
                second.ok().filter(|provider| provider.is_published).map_or(outcome, Ok)
            }
            outcome => outcome,
        }
    }

    async fn find_with(
        mut manager: AuthorizationManager,
        account: &Account,
        challenge: Option<&str>,
        is_private: bool,
    ) -> Result<Self, AuthError> {
        let mut provider =
            Self { metadata: <_>::default(), is_published: true, resource: None, scopes: Vec::new(), is_private };
        match manager.resolve_metadata_from_challenge(challenge).await {
            Ok(found) => (provider.is_published, provider.metadata) = (found.source.is_discovered(), found.metadata),
            Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
                if account.entry.issuer.is_some() && is_same_origin(&expected_issuer, &received_issuer) =>
            {
                let metadata = provider.metadata_at(&expected_issuer).await;
                provider.metadata = metadata.map_err(|error| AuthError::MetadataError(error.message))?;
            }
            Err(error) => return Err(error),
        }
        manager.set_metadata(provider.metadata.clone());
        provider.scopes = manager.select_initial_scopes(&[]).await;
        // rmcp shows the resource that it has found only in an address.
        manager.configure_client(OAuthClientConfig::new("", &account.url))?;
        let address = manager.get_authorization_url(&[]).await?.parse().ok();
        provider.resource = match &account.entry.resource {
            Resource::Discovered => {
                address.and_then(|address| query(&address, "resource")).filter(|found| !found.is_empty())
            }
            Resource::Given(resource) => Some(resource.clone()),
            Resource::Omitted => None,
        };
        Ok(provider)
    }

    /// For a provider whose document gives another issuer than its address does.
    async fn metadata_at(&self, issuer: &str) -> Result<AuthorizationMetadata, Error> {
        let url = Url::parse(issuer).map_err(|error| Code::LoginFailed.because(error))?;
        let origin = url.origin().ascii_serialization();
        let path = url.path().trim_end_matches('/');
        let places = [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        for place in places {
            let (_, document) = exchange(self.request(Method::GET, &place).await?).await?;
            let is_own =
                |found: &AuthorizationMetadata| found.issuer.as_ref().is_some_and(|own| is_same_origin(own, issuer));
            if let Some(metadata) = serde_json::from_value(document).ok().filter(is_own) {
                return Ok(metadata);
            }
        }
        Err(Code::LoginFailed.because(format!("{issuer} publishes no metadata")))
    }

    pub fn issuer(&self) -> &str {
        self.metadata.issuer.as_ref().unwrap_or(&self.metadata.token_endpoint)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.metadata.additional_fields.get(key)?.as_str()
    }

    pub fn says(&self, key: &str) -> bool {
        self.metadata.additional_fields.get(key).is_some_and(|value| value == true)
    }

    pub fn lists(&self, key: &str, item: &str) -> bool {
        let list = self.metadata.additional_fields.get(key).and_then(Value::as_array);
        list.is_some_and(|list| list.iter().any(|listed| listed == item))
    }

    pub async fn request(&self, method: Method, address: &str) -> Result<RequestBuilder, Error> {
        let url = Url::parse(address)
            .map_err(|error| Code::LoginFailed.because(format!("the provider names an invalid address: {error}")))?;
        if !self.is_private && (url.scheme() != "https" || is_private(address).await) {
            let message = "the provider of a public server names an address that is private, or has no TLS";
            return Err(Code::LoginFailed.because(message));
        }
        request(method, url)
    }
}

fn is_same_origin(a: &str, b: &str) -> bool {
    Url::parse(a).ok().zip(Url::parse(b).ok()).is_some_and(|(a, b)| a.origin() == b.origin())
}

pub fn request(method: Method, url: Url) -> Result<RequestBuilder, Error> {
    let client = Clients::default()
        .get(&url, CONNECT_TIME, Peer::McpServer)
        .map_err(|error| Code::HttpError.because(innermost_cause(&error)))?;
    Ok(client.request(method, url).timeout(REQUEST_TIME))
}

/// The status, and the body if that is JSON. GitHub answers with a form unless it is asked for JSON.
pub async fn exchange(request: RequestBuilder) -> Result<(u16, Value), Error> {
    let broken = |error| Code::HttpError.because(format!("the provider does not answer: {}", innermost_cause(&error)));
    let mut response = request.header("accept", "application/json").send().await.map_err(broken)?;
    let mut body = Vec::new();
    while body.len() < MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await.map_err(broken)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok((response.status().as_u16(), serde_json::from_slice(&body).unwrap_or_default()))
}
