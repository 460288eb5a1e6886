//! Gets the values of an entry's secrets, and the headers of its helper.

use std::collections::BTreeMap;

use mcpo_tools_os::{files, process::in_shell};
use mcpo_tools_runtime::internal::{Launch, RestService, Runner, Setup};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Secret, Secrets};

use super::commands::{CredentialCommand, Run};
use crate::context::GatewayContext;

/// A helper's shorter values are hardly credentials, and masking them would spoil results.
const MIN_MASKED_BYTES: usize = 12;
const PUBLIC_HEADERS: [&str; 3] = ["accept", "content-type", "user-agent"];

impl GatewayContext {
    /// Adds the commands that it has needed to `runs`.
    pub(crate) async fn values_of(
        &self,
        secrets: Secrets,
        runs: &mut Vec<Run>,
    ) -> Result<Vec<(String, String)>, Error> {
        let mut values = Vec::new();
        for (name, secret) in secrets {
            let value = match secret {
                Secret::Value(value) => value,
                Secret::Command { command: words } => {
                    let command = CredentialCommand {
                        words,
                        folder: files::folder_of(&self.config).into(),
                        environment: self.environment(),
                    };
                    self.output_of(command, &format!("the command of the secret {name}"), runs).await?
                }
            };
            values.push((name, value));
        }
        Ok(values)
    }

    /// The helper's headers replace the entry's own. It runs as in Claude Code, whose key it is.
    pub(crate) async fn add_helpers_headers(
        &self,
        launch: &Launch,
        setup: &mut Setup,
        runs: &mut Vec<Run>,
    ) -> Result<(), Error> {
        let (Runner::Remote(remote) | Runner::Rest(RestService { remote, .. })) = &mut setup.runner else {
            return Ok(());
        };
        let Some(line) = &remote.headers_helper else { return Ok(()) };
        let mut environment = self.environment();
        environment.push(("CLAUDE_CODE_MCP_SERVER_NAME".into(), launch.name.clone().into()));
        environment.push(("CLAUDE_CODE_MCP_SERVER_URL".into(), remote.url.clone().into()));
        let folder = launch.project_path().unwrap_or_else(|| files::folder_of(&self.config).into());
        let command = CredentialCommand { words: in_shell(line), folder, environment };
        let output = self.output_of(command, "its headersHelper", runs).await?;
        let Ok(headers) = serde_json::from_str::<BTreeMap<String, String>>(&output) else {
            self.credential_commands.forget(runs);
            return Err(Code::InvalidServerConfig.because("its headersHelper has printed no JSON object of strings"));
        };
        for (name, value) in headers {
            let credential = value.split_whitespace().last().unwrap_or_default().to_owned();
            if credential.len() >= MIN_MASKED_BYTES && !PUBLIC_HEADERS.contains(&&*name.to_ascii_lowercase()) {
                setup.secrets.named.push((name.clone(), credential.clone()));
            }
            setup.secrets.in_log.extend([value.clone(), credential]);
            remote.headers.push((name, value));
        }
        Ok(())
    }

    async fn output_of(&self, command: CredentialCommand, title: &str, runs: &mut Vec<Run>) -> Result<String, Error> {
        let run = self.credential_commands.run(command);
        runs.push(run.clone());
        run.await.map_err(|problem| Code::InvalidServerConfig.because(format!("{title} {problem}")))
    }
}
