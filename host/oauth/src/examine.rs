//! The steps of `doctor SERVER` for a remote server. They end at the first that fails.

use std::fmt::Display;

use http::{Method, StatusCode, header::WWW_AUTHENTICATE};
use mcpo_tools_http::innermost_cause;
use mcpo_tools_shared::{Code, Error};
use serde_json::json;

use crate::{
    account::Account,
    provider::{Provider, request},
    token_endpoint::{Client, advice_on_client},
};

/// What one step has found.
pub struct Finding {
    pub step: &'static str,
    pub detail: String,
    /// `None` if the step has passed.
    pub fix: Option<String>,
}

fn passed(step: &'static str, detail: impl Display) -> Finding {
    Finding { step, detail: detail.to_string(), fix: None }
}

fn failure(step: &'static str, detail: impl Display, fix: impl Into<String>) -> Finding {
    Finding { fix: Some(fix.into()), ..passed(step, detail) }
}

impl Account {
    pub async fn examine(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let failed = self.steps(&mut findings).await.err();
        findings.into_iter().chain(failed).collect()
    }

    async fn steps(&self, findings: &mut Vec<Finding>) -> Result<(), Finding> {
        let unreachable =
            |cause| failure("address", cause, "Check the entry's url, and your proxy and certificate settings.");
        let (status, challenge) = self.probe().await.map_err(unreachable)?;
        findings.push(passed("address", format!("it answers {status}")));
        if status != StatusCode::UNAUTHORIZED {
            return Ok(());
        }
        let advice =
            "Have the server publish its OAuth metadata. If it wants a fixed token, put that in the entry's headers.";
        let provider = Provider::discover(self, challenge.as_deref()).await.map_err(|cause| {
            match cause.message.contains("oauth.issuer") {
                true => failure("issuer", cause, "Set oauth.issuer to the issuer that you expect."),
                false => failure("discovery", cause, advice),
            }
        })?;
        if !provider.is_published {
            return Err(failure("discovery", "it names no authorization server", advice));
        }
        let resource = provider.resource.as_deref().unwrap_or("none");
        findings.push(passed(
            "discovery",
            format!("the issuer is {}, and oauth.resource is {resource}", provider.issuer()),
        ));

        let client =
            Client::of_entry(self, &provider).map_err(|error| failure("issuer", error.message, "Set oauth.issuer."))?;
        findings.push(match (client, &provider.metadata.registration_endpoint) {
            (Some(_), _) => passed("client", "the entry's own"),
            (None, Some(_)) => passed("client", "the provider registers one"),
            (None, None) => {
                return Err(failure("client", "the provider registers no clients", advice_on_client(&provider)));
            }
        });
        let stored = self.read();
        let login = format!("Run `mcpo-tools login {}`.", self.server);
        findings.push(match &stored.credentials {
            _ if self.may_be_application(&provider, &stored) => passed("sign-in", "as the application"),
            Some(credentials) if credentials.token("refresh_token").is_some() => passed("sign-in", "as a person"),
            Some(_) => passed("sign-in", "with no refresh token. oauth.scope or oauth.authorize_params may bring one"),
            None => return Err(failure("sign-in", "no one has signed in", login)),
        });
        Ok(())
    }

    /// A ping begins no session.
    async fn probe(&self) -> Result<(StatusCode, Option<String>), Error> {
        let invalid = |error| Code::InvalidServerConfig.because(format!("its url is not valid: {error}"));
        let mut request = request(Method::POST, self.url.parse().map_err(invalid)?)?;
        let fixed = [("accept", "application/json, text/event-stream"), ("content-type", "application/json")];
        for (name, value) in self.headers.iter().map(|(name, value)| (&**name, &**value)).chain(fixed) {
            request = request.header(name, value);
        }
        let ping = json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" }).to_string();
        let response =
            request.body(ping).send().await.map_err(|error| Code::HttpError.because(innermost_cause(&error)))?;
        let challenge =
            response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok()).map(String::from);
        Ok((response.status(), challenge))
    }
}
