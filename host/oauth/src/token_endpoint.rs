//! A client's requests to its provider.

use serde::{Deserialize, Serialize};
use std::{fmt, time::SystemTime};

use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Credentials, Tokens};
use reqwest::Method;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::{
    account::{Account, failed},
    provider::{Provider, exchange},
};

/// A client that was registered by hand has a fixed redirect. This is mcpo's.
pub const USUAL_REDIRECT: &str = "http://localhost:3030/callback";
const PASSING_ERRORS: [&str; 3] = ["temporarily_unavailable", "server_error", "slow_down"];

#[derive(Clone, Deserialize, Serialize)]
pub struct Client {
    pub id: String,
    secret: Option<String>,
    /// Whether we registered the client, and so store it. An entry's own secret stays in the entry, where it can be
    /// changed.
    is_registered: bool,
}

pub enum TokenError {
    /// RFC 6749's `error`, and its description.
    Refused { code: String, description: String },
    /// The provider may do better next time.
    Failed(String),
}

impl From<Error> for TokenError {
    fn from(error: Error) -> Self {
        Self::Failed(error.message)
    }
}

impl fmt::Display for TokenError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused { code, description } => write!(formatter, "{}", format!("{code} {description}").trim_end()),
            Self::Failed(cause) => cause.fmt(formatter),
        }
    }
}

impl Client {
    pub fn of_entry(account: &Account, provider: &Provider) -> Result<Option<Self>, Error> {
        account.bind_client(provider.issuer())?;
        let secret = account.entry.client_secret.clone();
        Ok(account.entry.client_id.clone().map(|id| Self { id, secret, is_registered: false }))
    }

    /// The client that has got the tokens. `None` if those are another issuer's.
    pub fn of_tokens(account: &Account, provider: &Provider, tokens: &Tokens) -> Result<Option<Self>, Error> {
        let is_theirs = |issuer: &String| issuer == provider.issuer() || *issuer == provider.metadata.token_endpoint;
        match &tokens.credentials {
            Some(stored) if !stored.issuer.as_ref().is_some_and(is_theirs) => {
                account.bind_client(provider.issuer()).map(|()| None)
            }
            Some(stored) if account.entry.client_id.as_ref() == Some(&stored.client_id) => {
                Self::of_entry(account, provider)
            }
            Some(stored) => Ok(Some(Self {
                id: stored.client_id.clone(),
                secret: tokens.client_secret.clone(),
                is_registered: true,
            })),
            None => Ok(None),
        }
    }

    /// The entry's client, or else a new one for this grant.
    pub async fn for_person(
        account: &Account,
        provider: &Provider,
        grant: &str,
        redirect: Option<&str>,
        scope: &str,
    ) -> Result<Self, Error> {
        if let Some(client) = Self::of_entry(account, provider)? {
            return Ok(client);
        }
        let mut wanted = json!({
            "client_name": "mcpo-tools",
            "application_type": if redirect.is_some_and(|redirect| redirect.starts_with("https:")) { "web" } else { "native" },
            "token_endpoint_auth_method": "none",
            "grant_types": [grant, "refresh_token"],
            "redirect_uris": Vec::from_iter(redirect),
            "response_types": Vec::from_iter(redirect.map(|_| "code")),
        });
        if !scope.is_empty() {
            wanted["scope"] = scope.into();
        }
        let registering = async {
            let address = provider
                .metadata
                .registration_endpoint
                .as_ref()
                .ok_or_else(|| Code::LoginFailed.because("the provider registers no clients"))?;
            let request = provider.request(Method::POST, address).await?.header("content-type", "application/json");
            let (status, client) = exchange(request.body(wanted.to_string())).await?;
            let text = |key: &str| client[key].as_str().filter(|text| !text.is_empty()).map(String::from);
            let id = text("client_id").ok_or_else(|| {
                Code::LoginFailed.because(format!("registering failed: {}", refusal(status, &client)))
            })?;
            Ok::<_, Error>(Self { id, secret: text("client_secret"), is_registered: true })
        };
        registering.await.map_err(|cause| failed(cause).hint(advice_on_client(provider)))
    }

    /// A body with an `error` is a refusal whatever its status, as GitHub's is 200.
    pub async fn post(&self, provider: &Provider, address: &str, form: &[(&str, &str)]) -> Result<Value, TokenError> {
        let mut form: Vec<_> = form.iter().copied().filter(|(_, value)| !value.is_empty()).collect();
        let mut request = provider.request(Method::POST, address).await?;
        let encode = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        match &self.secret {
            // Servers on the Python SDK offer both ways, and refuse the header.
            Some(secret) if provider.lists("token_endpoint_auth_methods_supported", "client_secret_post") => {
                form.extend([("client_id", &*self.id), ("client_secret", secret)]);
            }
            Some(secret) => request = request.basic_auth(encode(&self.id), Some(encode(secret))),
            None => form.push(("client_id", &self.id)),
        }
        match exchange(request.form(&form)).await? {
            (200..300, body) if body["error"].is_null() => Ok(body),
            (status, body) => Err(refusal(status, &body)),
        }
    }

    /// `scope` is what was asked for, which the provider need not repeat.
    pub async fn tokens(&self, provider: &Provider, form: &[(&str, &str)], scope: &str) -> Result<Tokens, TokenError> {
        let resource = ("resource", provider.resource.as_deref().unwrap_or_default());
        let answer = self.post(provider, &provider.metadata.token_endpoint, &[form, &[resource]].concat()).await?;
        if !["access_token", "refresh_token"].iter().any(|kind| answer[kind].is_string()) {
            return Err(TokenError::Failed("the provider's answer has no token".into()));
        }
        let credentials = Credentials {
            client_id: self.id.clone(),
            granted_scopes: answer["scope"].as_str().unwrap_or(scope).split_whitespace().map(Into::into).collect(),
            token_response: answer,
            token_received_at: SystemTime::UNIX_EPOCH.elapsed().ok().map(|time| time.as_secs()),
            issuer: Some(provider.issuer().into()),
        };
        let client_secret = self.secret.clone().filter(|_| self.is_registered);
        Ok(Tokens { credentials: Some(credentials), client_secret, challenge: None })
    }
}

fn refusal(status: u16, body: &Value) -> TokenError {
    let description = body["error_description"].as_str().unwrap_or_default().into();
    match body["error"].as_str() {
        Some(code) if status < 500 && status != 429 => TokenError::Refused { code: code.into(), description },
        _ => TokenError::Failed(format!("the provider answered {status} {description}").trim_end().into()),
    }
}

impl TokenError {
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused { code, .. } => PASSING_ERRORS.contains(&code.as_str()),
            Self::Failed(_) => true,
        }
    }

    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }
}

pub fn advice_on_client(provider: &Provider) -> String {
    let document = match provider.says("client_id_metadata_document_supported") {
        true => " This provider also takes the https address of a client metadata document as client_id.",
        false => "",
    };
    format!(
        "If the server uses OAuth, register a client with the redirect {USUAL_REDIRECT}, and put its client_id and any \
         client_secret in the entry's oauth.{document}"
    )
}
