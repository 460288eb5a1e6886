//! `up` and `serve`, and the gateway's `key` and `logs`.

use std::{convert::Infallible, time::Duration};

use super::{Exit, Result, Session, interruption, output, usage};
use crate::{
    gateway::{self, Claim, Gateway, Record, logs},
    http_server, mcp,
    outcome::Fault,
    terminal::{self, report},
};

/// How soon a `serve --up` takes over from a gateway that has ended.
const TAKEOVER_POLL: Duration = Duration::from_millis(200);

impl Session {
    pub(super) async fn start_gateway(&self, claim: Claim, host: &str, port: u16) -> Result<Gateway> {
        output::spin(self.host.progress.subscribe(), gateway::require_runtime(&self.host, self.privilege)).await?;
        // Only now, since whoever sees the port open expects other commands to find the gateway.
        let listener = http_server::listen(host, port)
            .await
            .map_err(|fault| fault.hint("Choose another --port, or 0 for a free one."))?;
        let gateway = Gateway::start(self.host.clone(), claim, listener).await?;
        report(format!(
            "Serving {} at {} (`mcpo-tools key` prints the API key)",
            gateway.config.display(),
            gateway.url
        ));
        Ok(gateway)
    }

    pub(super) async fn up(&self, host: &str, port: u16) -> Result {
        let mut interrupted = std::pin::pin!(interruption()?);
        let claim = Claim::take(&self.host)?.ok_or_else(|| {
            let place =
                Record::of_running(&self.host.home).map(|record| format!(" at {}", record.url)).unwrap_or_default();
            Fault::new("io_error", format!("a gateway is already running for this home folder{place}"))
                .hint("Use that one, or give this one another --home.")
        })?;
        let gateway = tokio::select! {
            gateway = self.start_gateway(claim, host, port) => gateway?,
            () = &mut interrupted => return Err(Exit::Interrupted),
        };
        interrupted.await;
        stop(gateway).await
    }

    pub(super) async fn serve(&self, up: bool, http: &mcp::http::Options) -> Result {
        if up && self.host.settings.base_url.is_some() {
            return Err(usage("--up runs a gateway of its own, but a base URL names another").into());
        }

        let server = mcp::Server { host: self.host.clone(), privilege: self.privilege, awaits_gateway: up };
        let serving = async {
            match &http.http {
                Some(address) => server.over_http(address, http).await,
                None => server.over_stdio().await,
            }
        };

        let mut gateway = None;
        let outcome = tokio::select! {
            biased;
            () = interruption()? => Ok(()),
            Err(exit) = self.keep_gateway(&mut gateway), if up => Err(exit),
            outcome = serving => outcome.map_err(Exit::from),
        };
        if let Some(gateway) = gateway {
            stop(gateway).await?;
        }
        outcome
    }

    /// Uses the running gateway for as long as there is one, and then starts its own.
    async fn keep_gateway(&self, own: &mut Option<Gateway>) -> Result<Infallible> {
        loop {
            if let Some(claim) = Claim::take(&self.host)? {
                *own = Some(self.start_gateway(claim, "127.0.0.1", 0).await?);
                return std::future::pending().await;
            }
            tokio::time::sleep(TAKEOVER_POLL).await;
        }
    }

    pub(super) fn key(&self) -> Result {
        output::line(
            Record::of_running(&self.host.home).map_or_else(|| gateway::key(&self.host), |record| Ok(record.key))?,
        )
    }

    pub(super) fn logs(&self, server: &str) -> Result {
        let log = logs::read(&self.host.home, server).ok_or_else(|| {
            Fault::new("server_not_found", format!("there is no log for {server:?}")).hint(
                "Logs are kept for the servers that `mcpo-tools up` has started; mcpo_list_servers has their names.",
            )
        })?;
        output::bytes(terminal::text(&log).as_bytes())
    }
}

/// A second signal skips the wait. The processes end by themselves once this one has.
async fn stop(gateway: Gateway) -> Result {
    tokio::select! {
        () = gateway.stop() => Ok(()),
        () = interruption()? => Err(Exit::Interrupted),
    }
}
