//! Checks the tokens of an issuer that names our own users.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use http::Method;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    dangerous::insecure_decode,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use mcpo_tools_shared::{Code, Error};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::provider::{exchange, request};

/// How far two machines' clocks may differ.
const LEEWAY_SECONDS: u64 = 5;
/// Published keys are fetched again after this, so that a withdrawn one stops working.
const FRESH_TIME: Duration = Duration::from_mins(5);
/// While the issuer is away, its last keys go on for this long.
const STALE_TIME: Duration = Duration::from_hours(1);
/// Anyone can send a token with an unknown key, so only a few fetches may come sooner than this apart.
const FETCH_PAUSE: Duration = Duration::from_secs(10);
const FETCH_BURST: u32 = 3;
const MAX_KEYS: usize = 100;

pub struct Issuer {
    pub name: String,
    published: Mutex<Option<Arc<Published>>>,
    /// Held during a fetch. It is the time by which the pauses of all fetches so far have passed.
    pauses_end: tokio::sync::Mutex<Instant>,
}

pub(super) struct Published {
    /// The OpenID configuration.
    pub metadata: Value,
    keys: Vec<Jwk>,
    fetched: Instant,
}

/// The `iss` of a text that has the form of a JWT. Nothing about it has been checked.
pub fn claimed_issuer(token: &str) -> Option<String> {
    let mut parts = token.split('.');
    let claims = parts.nth(1).filter(|_| parts.count() == 1)?;
    // The library cannot read the header of an unsigned token, which has to be refused as a token all the same.
    let readable = format!("eyJhbGciOiJSUzI1NiJ9.{claims}.");
    Some(insecure_decode::<Value>(&readable).ok()?.claims["iss"].as_str()?.into())
}

fn refused(reason: impl ToString) -> Error {
    Code::Forbidden.because(reason.to_string())
}

impl Issuer {
    pub fn new(name: String) -> Self {
        Self { name, published: Mutex::default(), pauses_end: Instant::now().into() }
    }

    /// The claims of a good token. It is signed with `secret`, or else with a key that the issuer publishes. The error is
    /// `forbidden` unless the issuer cannot be reached.
    pub async fn verify(&self, token: &str, audience: Option<&str>, secret: Option<&str>) -> Result<Value, Error> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| refused("it is no signed JWT"))?;
        // The config decides the kind of key, so that a public key is never taken for a shared secret.
        if secret.is_some() != (header.alg.family() == AlgorithmFamily::Hmac) {
            return Err(refused("it is signed with the wrong kind of key"));
        }
        let keys = match secret {
            Some(secret) => vec![DecodingKey::from_secret(secret.as_bytes()).map_err(refused)?],
            None => keys_for(&*self.published(|published| !keys_for(published, &header).is_empty()).await?, &header),
        };
        let mut validation = Validation::new(header.alg);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.validate_aud = audience.is_some();
        validation.set_issuer(&[&self.name]);
        validation.set_required_spec_claims(&Vec::from_iter(
            ["exp", "iss", "sub"].into_iter().chain(audience.map(|_| "aud")),
        ));
        if let Some(audience) = audience {
            // A client that parses the address as a URL adds a slash.
            let bare = audience.trim_end_matches('/');
            validation.set_audience(&[bare, &format!("{bare}/")]);
        }
        let mut reason = "the issuer has no such key";
        for key in keys {
            match jsonwebtoken::decode(token, &key, &validation) {
                Ok(decoded) => return Ok(decoded.claims),
                Err(error) => reason = reason_of(error.kind()),
            }
        }
        Err(refused(reason))
    }

    /// The `wanted` scopes that the issuer has.
    pub async fn scopes(&self, wanted: &[&str]) -> Vec<String> {
        let published = self.published(|_| true).await.ok();
        let offered = published.as_ref().and_then(|published| published.metadata["scopes_supported"].as_array());
        let is_offered = |scope: &&&str| offered.is_none_or(|offered| offered.iter().any(|own| own == **scope));
        wanted.iter().filter(is_offered).map(|scope| (*scope).into()).collect()
    }

    fn known(&self, age: Duration) -> Option<Arc<Published>> {
        self.published
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .filter(|known| known.fetched.elapsed() < age)
    }

    /// What the issuer publishes, fetched again if that is old or does not `suffice`.
    pub(super) async fn published(&self, suffices: impl Fn(&Published) -> bool) -> Result<Arc<Published>, Error> {
        let fresh = || self.known(FRESH_TIME).filter(|known| suffices(known));
        if let Some(known) = fresh() {
            return Ok(known);
        }
        let mut pauses_end = self.pauses_end.lock().await;
        let mut failure = Code::HttpError.because(format!("{} has not answered", self.name));
        if fresh().is_none() && *pauses_end < Instant::now() + FETCH_PAUSE * FETCH_BURST {
            let fetched = self.fetch().await;
            *pauses_end = Instant::now().max(*pauses_end) + FETCH_PAUSE;
            match fetched {
                Ok(new) => *self.published.lock().unwrap_or_else(PoisonError::into_inner) = Some(new.into()),
                Err(error) => failure = error,
            }
        }
        self.known(STALE_TIME).ok_or(failure)
    }

    async fn fetch(&self) -> Result<Published, Error> {
        let metadata =
            self.get(&format!("{}/.well-known/openid-configuration", self.name.trim_end_matches('/'))).await?;
        let keys = self.get(metadata["jwks_uri"].as_str().unwrap_or_default()).await?;
        // A set may have kinds of key that the library does not know.
        let keys =
            keys["keys"].as_array().into_iter().flatten().filter_map(|key| serde_json::from_value(key.clone()).ok());
        Ok(Published { keys: keys.take(MAX_KEYS).collect(), metadata, fetched: Instant::now() })
    }

    /// An issuer with TLS may name no address without it.
    pub(super) fn address(&self, text: &str) -> Result<Url, Error> {
        let is_fit = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && self.name.starts_with("http:"));
        Url::parse(text)
            .ok()
            .filter(is_fit)
            .ok_or_else(|| Code::HttpError.because(format!("{} names an unfit address", self.name)))
    }

    async fn get(&self, address: &str) -> Result<Value, Error> {
        match exchange(request(Method::GET, self.address(address)?)?).await? {
            (200, document) if document.is_object() => Ok(document),
            (status, _) => Err(Code::HttpError.because(format!("{address} answers {status}, and no JSON object"))),
        }
    }
}

fn keys_for(published: &Published, header: &Header) -> Vec<DecodingKey> {
    let fits = |key: &&Jwk| {
        (header.kid.is_none() || key.common.key_id == header.kid)
            && key.common.public_key_use != Some(PublicKeyUse::Encryption)
            && key.common.key_algorithm.is_none_or(|own| own.to_string().parse() == Ok(header.alg))
    };
    let keys = published.keys.iter().filter(fits).filter_map(|key| DecodingKey::from_jwk(key).ok());
    keys.filter(|key| key.family() == header.alg.family()).collect()
}

fn reason_of(fault: &ErrorKind) -> &'static str {
    match fault {
        ErrorKind::ExpiredSignature => "it has expired",
        ErrorKind::ImmatureSignature => "it is not valid yet",
        ErrorKind::InvalidAudience => "it is for another audience",
        ErrorKind::InvalidIssuer => "it is from another issuer",
        ErrorKind::MissingRequiredClaim(_) => "it lacks one of the claims exp, iss, sub and aud",
        ErrorKind::InvalidSignature => "its signature is wrong",
        _ => "it cannot be read",
    }
}
