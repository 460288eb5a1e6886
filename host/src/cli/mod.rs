//! The command line. It is public only for the binary, and is no part of the Rust API.

mod args;
mod browse;
mod call;
mod daemons;
mod demo;
mod doctor;
mod input;
mod manage;
mod output;
mod print;
mod session;

use std::{process::ExitCode, time::Duration};

use clap::{ArgMatches, FromArgMatches};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

use self::{
    args::{Cli, Command, Lasting, Once},
    session::Session,
};
use crate::{Privilege, Settings, handle::Options, outcome::Fault};

/// Each call in flight holds a socket and two folders, and many systems allow only 256 or 1024.
const OPEN_FILES: u64 = 10_240;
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
    match run(&args::grammar().get_matches()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Exit::Failed) => ExitCode::FAILURE,
        Err(Exit::Interrupted) => ExitCode::from(130),
        Err(Exit::Fault(fault)) => {
            output::fault(&fault);
            ExitCode::from(if &*fault.error == "usage" { 2 } else { 1 })
        }
    }
}

fn run(matches: &ArgMatches) -> Result {
    let Cli { command, json } = Cli::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let (settings, privilege) = args::settings(matches).map_err(usage)?;
    match command {
        Command::Once(command) => run_once(command, settings, privilege, json),
        Command::Lasting(command) => run_lasting(&command, settings, privilege),
        Command::Print(command) => print::run(&command, privilege),
    }
}

fn run_once(command: Once, mut settings: Settings, privilege: Privilege, json: bool) -> Result {
    // Reading stdin blocks, so it comes before Ctrl-C is taken over.
    let input = input::read(&command)?;
    if matches!(command, Once::Call(_) | Once::Tools { .. } | Once::Schema { .. }) {
        settings.max_result_chars = Some(u32::MAX);
    }
    let dry_run = matches!(command, Once::Import { dry_run: true, .. });
    let session = Session::new(settings, Options { few_calls: true, dry_run, ..Options::default() }, privilege, json)?;
    // Dropping the command ends its processes and removes its temporary files.
    block_on(Builder::new_current_thread(), async {
        tokio::select! {
            biased;
            () = interruption()? => Err(Exit::Interrupted),
            outcome = session.run(command, input) => outcome,
        }
    })
}

fn run_lasting(command: &Lasting, mut settings: Settings, privilege: Privilege) -> Result {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.current.map(|current| current.max(files.maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES)));
    setrlimit(Resource::Nofile, files).unwrap_or_default();

    let session = |settings, options| Session::new(settings, options, privilege, false);
    let mut options = Options { few_calls: true, ..Options::default() };
    match command {
        Lasting::Up { host, port } => {
            block_on(Builder::new_current_thread(), session(settings, options)?.up(host, *port))
        }
        Lasting::Demo => {
            let _scratch = demo::isolate(&mut settings, &mut options)?;
            block_on(Builder::new_current_thread(), session(settings, options)?.demo())
        }
        Lasting::Serve { up, http } => {
            settings.max_result_chars.get_or_insert(SERVE_RESULT_CHARS);
            // For one client, waking a second thread costs more than it saves.
            let threads = if http.http.is_some() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
            block_on(threads, session(settings, Options { lift_images: true, ..Options::default() })?.serve(*up, http))
        }
    }
}

fn block_on(mut builder: Builder, command: impl Future<Output = Result>) -> Result {
    let runtime = builder.enable_all().build().map_err(Fault::internal)?;
    let outcome = runtime.block_on(command);
    // A blocked read of stdin or a name lookup must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(100));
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
