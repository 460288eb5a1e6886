//! Signs a person in to our own page at an OpenID provider, with the authorization code flow.

use http::Method;
use mcpo_tools_shared::{Code, Error};
use oauth2::{CsrfToken, PkceCodeChallenge, PkceCodeVerifier};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded::byte_serialize};

use crate::{
    issuer::Issuer,
    provider::{exchange, request},
};

/// A sign-in that waits for its code.
#[derive(Deserialize, Serialize)]
pub struct OpenIdLogin {
    pub state: String,
    client_id: String,
    redirect: String,
    nonce: String,
    verifier: PkceCodeVerifier,
}

impl OpenIdLogin {
    /// Also gives the address to which the person has to go.
    pub async fn begin(
        issuer: &Issuer,
        client_id: &str,
        redirect: String,
        scopes: &[String],
    ) -> Result<(Self, Url), Error> {
        let mut address = endpoint(issuer, "authorization_endpoint").await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let [state, nonce] = [(); 2].map(|()| CsrfToken::new_random().into_secret());
        address.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", client_id),
            ("redirect_uri", &redirect),
            ("scope", &scopes.join(" ")),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
        ]);
        Ok((Self { state, client_id: client_id.into(), redirect, nonce, verifier }, address))
    }

    /// The claims of the person's ID token, with those that the provider gives only at its `userinfo_endpoint`.
    pub async fn finish(self, issuer: &Issuer, client_secret: Option<&str>, code: &str) -> Result<Value, Error> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("client_id", &self.client_id),
            ("redirect_uri", &self.redirect),
            ("code_verifier", self.verifier.secret()),
        ];
        let mut asking = request(Method::POST, endpoint(issuer, "token_endpoint").await?)?.form(&form);
        if let Some(secret) = client_secret {
            let [id, secret] =
                [&*self.client_id, secret].map(|text| String::from_iter(byte_serialize(text.as_bytes())));
            asking = asking.basic_auth(id, Some(secret));
        }
        let (status, tokens) = exchange(asking).await?;
        let Some(id_token) = tokens["id_token"].as_str() else {
            let cause = tokens["error"].as_str().unwrap_or("no ID token");
            return Err(Code::LoginFailed.because(format!("the provider answers {status}: {cause}")));
        };
        let claims = issuer.verify(id_token, Some(&self.client_id), None).await?;
        if claims["nonce"] != *self.nonce {
            return Err(Code::LoginFailed.because("the ID token belongs to another sign-in"));
        }
        let mut all = user_info(issuer, &tokens).await.filter(|info| info["sub"] == claims["sub"]).unwrap_or_default();
        claims.as_object().into_iter().flatten().for_each(|(name, value)| all[name] = value.clone());
        Ok(all)
    }
}

async fn endpoint(issuer: &Issuer, name: &str) -> Result<Url, Error> {
    issuer.address(issuer.published(|_| true).await?.metadata[name].as_str().unwrap_or_default())
}

async fn user_info(issuer: &Issuer, tokens: &Value) -> Option<Value> {
    let asking = request(Method::GET, endpoint(issuer, "userinfo_endpoint").await.ok()?).ok()?;
    Some(exchange(asking.bearer_auth(tokens["access_token"].as_str()?)).await.ok()?.1)
}
