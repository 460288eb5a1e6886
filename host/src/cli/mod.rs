//! The command line. It is public only for the binary, and is no part of the Rust API.

mod args;
mod browse;
mod call;
mod daemons;
mod definitions;
mod demo;
mod doctor;
mod input;
mod manage;
mod output;

use std::{collections::BTreeMap, process::ExitCode, sync::Arc};

use clap::FromArgMatches;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use self::args::{Cli, Command};
use crate::{
    Outcome, Privilege, Settings,
    handle::{Host, Options},
    outcome::Fault,
    terminal,
};

/// A model's context is smaller than a script's.
const SERVE_RESULT_CHARS: u32 = 60_000;

/// Why a command ends without success.
enum Exit {
    /// Said already.
    Failed,
    Fault(Fault),
    Interrupted,
}

impl From<Fault> for Exit {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

type Result<T = ()> = std::result::Result<T, Exit>;

fn usage(problem: impl std::fmt::Display) -> Fault {
    Fault::new("usage", problem)
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let matches = args::grammar().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match args::settings(&matches)
        .map_err(|error| usage(error).into())
        .and_then(|(settings, privilege)| run(cli, settings, privilege))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(Exit::Failed) => ExitCode::FAILURE,
        Err(Exit::Interrupted) => ExitCode::from(130),
        Err(Exit::Fault(fault)) => {
            output::fault(&fault);
            ExitCode::from(if &*fault.error == "usage" { 2 } else { 1 })
        }
    }
}

fn run(cli: Cli, mut settings: Settings, privilege: Privilege) -> Result {
    let long_lived = matches!(cli.command, Command::Serve { .. } | Command::Up { .. });
    let mut options = Options { short_lived: !matches!(cli.command, Command::Serve { .. }), ..Options::default() };
    // Reading stdin blocks, so it comes before Ctrl-C is taken over.
    let input = input::read(&cli.command)?;
    let mut _scratch = None;
    match &cli.command {
        Command::Definitions { format } => return definitions::print(*format, privilege),
        Command::Component { output: Some(path) } => {
            return Ok(std::fs::write(path, crate::COMPONENT).map_err(Fault::io("write", path))?);
        }
        Command::Component { output: None } => return output::binary(crate::COMPONENT),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut args::grammar(), "mcpo-tools", &mut script);
            return output::bytes(&script);
        }
        Command::Serve { .. } => {
            settings.max_result_chars.get_or_insert(SERVE_RESULT_CHARS);
            options.lift_images = true;
        }
        Command::Call(_) | Command::Tools { .. } | Command::Schema { .. } => settings.max_result_chars = Some(u32::MAX),
        Command::Import { dry_run, .. } => options.dry_run = *dry_run,
        Command::Demo => _scratch = Some(demo::isolate(&mut settings, &mut options)?),
        _ => {}
    }
    let session = Session { host: Arc::new(Host::new(settings, options).map_err(usage)?), privilege, json: cli.json };

    if long_lived {
        // Each call in flight holds a socket and two folders, and many systems start at 256 or 1024.
        let mut files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        files.current = files.current.max(files.maximum.or(Some(10_240)).min(Some(10_240)));
        rustix::process::setrlimit(rustix::process::Resource::Nofile, files).unwrap_or_default();
    }
    // For one client, waking a second thread costs more than it saves.
    let mut builder = match &cli.command {
        Command::Serve { http, .. } if http.http.is_some() => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build().map_err(Fault::internal)?;
    let outcome = runtime.block_on(session.run(cli.command, input));
    // A blocked read of stdin or a name lookup must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_millis(100));
    outcome
}

/// Resolves on Ctrl-C, SIGTERM or SIGHUP, counted from this call on.
fn interruption() -> Result<impl Future<Output = ()>> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let [a, b, c] = kinds.map(|kind| signal(kind).map_err(Fault::internal));
    let (mut a, mut b, mut c) = (a?, b?, c?);
    Ok(async move {
        tokio::select! { _ = a.recv() => {}, _ = b.recv() => {}, _ = c.recv() => {} }
    })
}

/// What the result of an edit says of the servers that it wrote.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    ok: bool,
    state: Option<String>,
    states: BTreeMap<String, String>,
}

/// What every command runs in.
struct Session {
    host: Arc<Host>,
    privilege: Privilege,
    json: bool,
}

impl Session {
    async fn run(&self, command: Command, input: String) -> Result {
        match command {
            Command::Up { host, port } => self.up(&host, port).await,
            Command::Serve { up, http } => self.serve(up, &http).await,
            Command::Demo => self.demo().await,
            // Dropping the command ends its processes and removes its temporary files.
            command => tokio::select! {
                biased;
                () = interruption()? => Err(Exit::Interrupted),
                outcome = self.run_once(command, input) => outcome,
            },
        }
    }

    async fn run_once(&self, command: Command, input: String) -> Result {
        match command {
            Command::Invoke { tool, .. } => {
                let outcome = self.with_progress(&tool, self.host.invoke(&tool, &input, self.privilege)).await;
                print_json(&outcome)
            }
            Command::Servers => self.servers().await,
            Command::Show { server, wait } => self.show(&server, wait).await,
            Command::Tools { server } => self.search("", Some(&server), Some(u32::MAX)).await,
            Command::Search { query, server, limit } => self.search(&query.join(" "), server.as_deref(), limit).await,
            Command::Schema { server, tool } => self.schema(&server, &tool).await,
            Command::Call(call) => self.call(call, input).await,
            Command::Add(add) => self.add(add).await,
            Command::Remove { server } => self.remove(&server).await,
            Command::Import { overwrite, .. } => self.import(input, overwrite).await,
            Command::Install { package_spec } => self.install(package_spec).await,
            Command::Key => self.key(),
            Command::Logs { server } => self.logs(&server),
            Command::Doctor => self.doctor().await,
            _ => Ok(()),
        }
    }

    async fn invoke(&self, tool: &str, parameters: Value) -> Outcome {
        self.with_progress(tool, self.host.invoke(tool, &parameters.to_string(), self.privilege)).await
    }

    /// Runs a tool and shows its result: with `show` for people, or as it is under `--json`.
    async fn present<T: DeserializeOwned>(
        &self,
        tool: &str,
        parameters: Value,
        show: impl FnOnce(T) -> Result,
    ) -> Result {
        let outcome = self.invoke(tool, parameters).await;
        if self.json { print_json(&outcome) } else { show(outcome.read()?) }?;
        // A script must not go on after writing a server that does not start.
        let written: Written = outcome.read().unwrap_or_default();
        let mut states = written.state.iter().chain(written.states.values());
        if written.ok && states.any(|state| state == "failed") { Err(Exit::Failed) } else { Ok(()) }
    }

    /// Shows a spinner on a terminal while a gated tool, which can take long, is at work.
    async fn with_progress<T>(&self, tool: &str, work: impl Future<Output = T>) -> T {
        if !crate::catalog::find(tool).is_some_and(crate::Tool::is_gated) {
            return work.await;
        }
        output::spin(self.host.progress.subscribe(), work).await
    }
}

fn print_json(outcome: &Outcome) -> Result {
    output::line(terminal::json(outcome.as_json()))?;
    if outcome.is_failure() { Err(Exit::Failed) } else { Ok(()) }
}
