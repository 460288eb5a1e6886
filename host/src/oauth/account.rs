//! One server's address, what its entry says of OAuth, and its stored tokens.

use std::{io, time::Duration};

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore, StoredCredentials,
};
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    seam::{Oauth, Remote},
    store::{Home, TokenFile, Tokens},
};

const DISCOVERY_TIME: Duration = Duration::from_secs(15);

pub struct Account {
    pub server: String,
    pub url: String,
    pub(super) entry: Oauth,
    pub(super) file: TokenFile,
}

/// rmcp's OAuth client, once it knows the authorization server.
pub(super) struct Authority {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    /// False if the server publishes no metadata, and the endpoints are only the usual ones.
    pub is_published: bool,
    store: InMemoryCredentialStore,
}

impl Account {
    pub fn new(home: &Home, server: &str, store_name: &str, remote: &Remote) -> Self {
        Self {
            server: server.into(),
            url: remote.url.clone(),
            entry: remote.oauth.clone(),
            file: TokenFile::new(home, store_name),
        }
    }

    pub(super) fn read(&self) -> Tokens {
        self.file.read(&self.url)
    }

    pub(super) fn write(&self, tokens: Tokens) -> io::Result<()> {
        self.file.write(&self.url, tokens)
    }

    pub(super) fn scopes(&self) -> Vec<String> {
        self.entry.scope.iter().flat_map(|scope| scope.split_whitespace()).map(Into::into).collect()
    }

    pub(super) async fn discover(&self, challenge: Option<&str>) -> Result<Authority, AuthError> {
        #[allow(deprecated, reason = "ring is the provider that the rest of the program uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (mut manager, store) = (AuthorizationManager::new(&self.url).await?, InMemoryCredentialStore::new());
        manager.set_credential_store(store.clone());
        let found = timeout(DISCOVERY_TIME, manager.resolve_metadata_from_challenge(challenge)).await;
        let found = found.map_err(|_| AuthError::MetadataError(format!("no answer within {DISCOVERY_TIME:?}")))??;
        let (is_published, metadata) = (found.source.is_discovered(), preferring_post(found.metadata));
        manager.set_metadata(metadata.clone());
        Ok(Authority { manager, metadata, is_published, store })
    }
}

/// Given the choice, rmcp sends a client's secret in a Basic header and leaves its id out of the body.
/// Servers on the Python SDK refuse that.
fn preferring_post(mut metadata: AuthorizationMetadata) -> AuthorizationMetadata {
    let methods = metadata.additional_fields.get_mut("token_endpoint_auth_methods_supported");
    if let Some(Value::Array(methods)) = methods
        && methods.iter().any(|method| method == "client_secret_post")
    {
        methods.retain(|method| method != "client_secret_basic");
    }
    metadata
}

impl Authority {
    pub async fn credentials(&self) -> Result<Option<StoredCredentials>, AuthError> {
        self.store.load().await
    }

    pub async fn resume(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.store.save(credentials).await
    }
}
