//! `import`.

use std::path::{Path, PathBuf};

use console::style;
use mcpo_tools_os::files::same_file;
use mcpo_tools_runtime::tool::{Call, CallOptions, Outcome, Privilege, request::ImportServers};
use mcpo_tools_shared::{
    Code, Error,
    clients::{CLIENTS, Client},
    text as safe,
    text::line,
};
use serde_json::{Value, json};

use super::{
    client_rules::{Moving, origin},
    clients,
    exit::Result,
    input,
    manage::{items, remarks, text},
    output,
    rules::warn_of_entries,
    session::Session,
};

pub struct Import<'a> {
    /// `-` stands for stdin.
    pub file: &'a Path,
    pub overwrite: bool,
    pub moving: Moving<'a>,
    pub options: CallOptions,
}

impl Import<'_> {
    /// An error about the text names the file.
    pub async fn run(self, session: &Session, config_text: String) -> Outcome {
        let is_stdin = self.file == Path::new("-");
        let origin = if is_stdin { None } else { Some(origin(session, self.file, &config_text, self.moving).await) };
        let call = Call { origin, ..ImportServers { config_text, overwrite: Some(self.overwrite) }.into() };
        let outcome = session.invoker.call(call, session.invoker.target(), self.options).await;
        match outcome.read::<Value>() {
            Err(error) if !is_stdin && (error.is(Code::NoMcpServersInConfig) || error.is(Code::InvalidJson)) => {
                error.code.because(format!("{}: {}", self.file.display(), error.message)).into()
            }
            _ => outcome,
        }
    }
}

pub async fn import(session: &Session, file: &Path, config_text: String, overwrite: bool) -> Result {
    let verb = if session.options.dry_run { "Would import" } else { "Imported" };
    let import = Import { file, overwrite, moving: Moving::NOTHING, options: session.options };
    let outcome = import.run(session, config_text).await;
    session.show(&outcome, |report: Value| {
        show(&report, verb)?;
        remarks(&report);
        Ok(())
    })?;
    let report: Value = outcome.read()?;
    let states = report["states"].as_object().into_iter().flatten();
    let ready: Vec<_> = states.filter(|(_, state)| *state == "ready").map(|(name, _)| name.as_str()).collect();
    warn_of_entries(session, &ready).await;
    Ok(())
}

fn show(report: &Value, verb: &str) -> Result {
    for name in items(&report["imported"]) {
        let state = report["states"][name.as_str().unwrap_or_default()].as_str();
        let state = state.map(|state| format!(": {}", output::state(state))).unwrap_or_default();
        output::line(format!("{verb} {}{state}", text(name)))?;
    }
    for skipped in items(&report["skipped"]) {
        output::line(format!("Skipped {}: {}", text(&skipped["name"]), text(&skipped["reason"])))?;
    }
    Ok(())
}

/// Each client's own config, and those of the project in this folder.
fn found() -> Vec<(&'static Client, PathBuf)> {
    let files_of = |client: &'static Client| {
        let user_file = clients::user_file(client);
        let project_file = client.project_file.map(PathBuf::from).filter(|file| !same_file(file, &user_file));
        clients::user_files(client).into_iter().chain(project_file).map(move |file| (client, file))
    };
    CLIENTS.iter().flat_map(files_of).filter(|(_, file)| file.is_file()).collect()
}

/// `import` with no file. The command writes nothing and shows no entry, so it needs no grant.
pub async fn list(session: &Session) -> Result {
    let trial = CallOptions { privilege: Privilege::UnsandboxedExec, dry_run: true, ..session.options };
    let mut configs = Vec::new();
    for (client, file) in found() {
        let outcome = match input::text_of(&file) {
            Ok(content) => {
                Import { file: &file, overwrite: false, moving: Moving::NOTHING, options: trial }
                    .run(session, content)
                    .await
            }
            Err(error) => error.into(),
        };
        let report: Value = serde_json::from_str(outcome.as_json()).map_err(Error::internal)?;
        if !session.json {
            output::line(format!("{}  {}", style(client.name).bold(), line(&file.to_string_lossy())))?;
            match outcome.code() {
                Some(Code::NoMcpServersInConfig) => output::line("It has no servers.")?,
                Some(_) => output::line(text(&report["message"]))?,
                None => show(&report, "Would import")?,
            }
        }
        configs.push(json!({ "client": client.name, "file": file.to_string_lossy(), "result": report }));
    }
    if session.json {
        return output::line(safe::json(&json!({ "configs": configs }).to_string()));
    }
    if configs.is_empty() {
        output::line("No client's config is in its usual place.")?;
    }
    output::hint("`mcpo-tools import FILE --grant unsandboxed-exec` imports one.");
    Ok(())
}
