//! The device grant of RFC 8628, for a machine with no browser.

use std::time::Duration;

use mcpo_tools_shared::Error;
use tokio::time::{Instant, sleep};

use crate::{
    account::{Account, failed},
    login::{explained, keep},
    provider::Provider,
    token_endpoint::Client,
};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The default, and what each `slow_down` adds.
const INTERVAL: Duration = Duration::from_secs(5);
const MAX_SECONDS: u64 = 1800;

pub struct DeviceLogin {
    /// Where the person has to go, and what they enter there.
    pub address: String,
    pub user_code: String,
    account: Account,
    provider: Provider,
    client: Client,
    device_code: String,
    scope: String,
    interval: Duration,
    deadline: Instant,
}

impl DeviceLogin {
    pub async fn begin(account: Account) -> Result<Self, Error> {
        let stored = account.read();
        let provider = Provider::discover(&account, stored.challenge.as_deref()).await.map_err(failed)?;
        let lacking = || failed("the provider does not offer the device grant").hint("Use --no-browser instead.");
        let endpoint = provider.text("device_authorization_endpoint").ok_or_else(lacking)?;
        let scope = account.scope_for_person(&provider, &stored);
        let client = Client::for_person(&account, &provider, GRANT, None, &scope).await?;
        let form = [("scope", &*scope), ("resource", provider.resource.as_deref().unwrap_or_default())];
        let given = client.post(&provider, endpoint, &form).await.map_err(|error| explained(&error.to_string()))?;
        // Google spells the address's key in its own way.
        let text = |keys: &[&str]| {
            let found = keys.iter().find_map(|key| given[key].as_str());
            found.map(String::from).ok_or_else(|| failed(format!("the provider's answer has no {}", keys[0])))
        };
        let seconds = |key: &str| given[key].as_u64().map(|seconds| Duration::from_secs(seconds.clamp(1, MAX_SECONDS)));
        Ok(Self {
            address: text(&["verification_uri", "verification_url"])?,
            user_code: text(&["user_code"])?,
            device_code: text(&["device_code"])?,
            interval: seconds("interval").unwrap_or(INTERVAL),
            deadline: Instant::now() + seconds("expires_in").unwrap_or(Duration::from_secs(MAX_SECONDS)),
            account,
            provider,
            client,
            scope,
        })
    }

    /// Asks until the person has answered, and stores the tokens. It may give a warning.
    pub async fn finish(mut self) -> Result<Option<&'static str>, Error> {
        while Instant::now() < self.deadline {
            sleep(self.interval).await;
            match self
                .client
                .tokens(&self.provider, &[("grant_type", GRANT), ("device_code", &self.device_code)], &self.scope)
                .await
            {
                Ok(tokens) => return keep(&self.account.file, &self.account.url, tokens).await,
                Err(error) if error.is("authorization_pending") => {}
                Err(error) if error.is_passing() => self.interval += INTERVAL,
                Err(error) => return Err(failed(error)),
            }
        }
        Err(failed("the code has expired"))
    }
}
