//! Reads one entry of the config and changes it, for the commands that edit a part of an entry.

use std::time::Duration;

use mcpo_tools_os::files::PATH_SEPARATOR;
use mcpo_tools_runtime::{
    edit::Change,
    internal::{Amendment, EntryChange},
    sandbox::CallScope,
    tool::Outcome,
};
use mcpo_tools_shared::Error;
use mcpo_tools_store::Log;
use serde_json::Value;

use super::{browse::state_of, exit::Result, manage, output, session::Session, terminal};

const PROGRESS_POLL: Duration = Duration::from_millis(200);

pub struct StoredEntry {
    server: String,
    text: String,
    /// In mcpo's form.
    pub value: Value,
}

impl StoredEntry {
    pub async fn read(session: &Session, server: &str) -> std::result::Result<Self, Error> {
        let component = &session.invoker.component;
        let target = session.invoker.target();
        let config = target.config.as_deref().map(|path| component.snapshot(path));
        let scope = CallScope { target: &target, config: config.as_deref(), options: session.options };
        let text = component.stored_entry(scope, server).await?;
        Ok(Self { server: server.into(), value: serde_json::from_str(&text).map_err(Error::internal)?, text })
    }

    /// Is refused if the entry has changed since it was read. `command` is for the audit log.
    pub async fn replace(&self, session: &Session, command: &str, new: &Value) -> Outcome {
        let entry =
            Some(EntryChange { server: self.server.clone(), before: self.text.clone(), after: new.to_string() });
        let amendment =
            Amendment { entry, remove: Vec::new(), path_folders: Vec::new(), path_separator: PATH_SEPARATOR };
        let changing = session.invoker.change(command, Change::Amend(&amendment), session.options);
        with_log(session, &self.server, output::spin(session.invoker.runtime.progress.subscribe(), changing)).await
    }
}

/// Prints the report of an edit to one entry.
pub fn show_report(verb: &str, server: &str, report: &Value) -> Result {
    let state = report.get("state").map(|_| format!(": {}", state_of(report))).unwrap_or_default();
    output::line(format!("{verb} {} in {}{state}", manage::text(&server.into()), manage::text(&report["path"])))?;
    manage::remarks(report);
    Ok(())
}

/// Puts each new line of the server's log beside the spinner, so that a slow download shows its progress.
pub async fn with_log<T>(session: &Session, server: &str, work: impl Future<Output = T>) -> T {
    if !terminal::has_person() {
        return work.await;
    }
    let log = Log::new(&session.invoker.home, &session.store_name(server).await);
    let last_line = || log.read()?.lines().rfind(|line| !line.contains("confine refused")).map(String::from);
    let mut shown = last_line();
    let following = async {
        loop {
            tokio::time::sleep(PROGRESS_POLL).await;
            let latest = last_line();
            if let Some(line) = latest.as_ref().filter(|_| latest != shown) {
                // A line starts with the name of its instance, in brackets.
                session
                    .invoker
                    .runtime
                    .progress
                    .send_replace(line.split_once("] ").map_or(&**line, |(_, rest)| rest).into());
                shown = latest;
            }
        }
    };
    tokio::select! {
        outcome = work => outcome,
        never = following => never,
    }
}
