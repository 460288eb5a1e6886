//! From the process's arguments to its exit status.

use std::{env, process::ExitCode, time::Duration};

use clap::{ArgMatches, FromArgMatches};
use tokio::runtime::Builder;

use super::{
    approve,
    args::{self, Cli, Command, Lasting, Once},
    browse, call, connect, daemons, demo, doctor,
    exit::{Exit, Result, interruption},
    import, input, logging, login, manage, orders, output, print, registry, script, secret,
    session::{Session, print_json},
};
use crate::{
    error::Fault,
    invoke::Invoker,
    os::{keeper, limits, process},
    seam::Reader,
    settings::Settings,
    store::Home,
    tool::{Caller, Privilege},
};

/// A model's context is smaller than a script's.
const SERVE_RESULT_CHARS: u32 = 60_000;
/// Several clients pass on only about 10,000 characters of a result.
const SERVE_PREVIEW_CHARS: u32 = 8000;

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    if env::args_os().nth(1).is_some_and(|first| first == keeper::FLAG) {
        return keeper::main();
    }
    match run(&args::grammar().get_matches_from(args::with_switches_spelt_out(env::args_os().collect()))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Exit::Failed) => ExitCode::FAILURE,
        Err(Exit::Interrupted) => ExitCode::from(130),
        Err(Exit::Fault(fault)) => {
            output::fault(&fault);
            ExitCode::from(if fault.is("usage") { 2 } else { 1 })
        }
    }
}

fn run(matches: &ArgMatches) -> Result {
    let Cli { command, json, verbose } = Cli::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    logging::start(verbose);
    let settings = args::settings(matches).map_err(Fault::usage)?;
    let privilege = args::privilege(matches);
    match command {
        Command::Once(command) => run_once(command, settings, privilege, json),
        Command::Lasting(command) => run_lasting(&command, settings, privilege),
        Command::Print(command) => print::run(&command, &settings, privilege),
    }
}

fn run_once(command: Once, mut settings: Settings, privilege: Privilege, json: bool) -> Result {
    // Reading stdin blocks, so it comes before Ctrl-C is taken over.
    let input = input::read(&command)?;
    if matches!(command, Once::Call(_) | Once::Run { .. } | Once::Tools { .. } | Once::Schema { .. }) {
        settings.max_result_chars = Some(u32::MAX);
    }
    let reader = match command {
        Once::Invoke { .. } => Reader::Model,
        Once::Doctor => Reader::Person,
        _ if json => Reader::Model,
        _ => Reader::Person,
    };
    let dry_run = matches!(command, Once::Import { dry_run: true, .. });
    let wants_raw = matches!(&command, Once::Call(call) if call.raw);
    let caller = Caller { reader, dry_run, wants_raw, ..Caller::model(privilege) };
    let home = Home::new(settings.home.as_deref()).map_err(Fault::usage)?;
    let invoker = Invoker::new(settings, home, false).map_err(Fault::usage)?;
    let session = Session { invoker: invoker.into(), caller, json };
    // Dropping the command ends its processes and removes its temporary files.
    block_on(Builder::new_current_thread(), async {
        tokio::select! {
            biased;
            () = interruption()? => Err(Exit::Interrupted),
            outcome = dispatch(&session, command, input) => outcome,
        }
    })
}

async fn dispatch(session: &Session, command: Once, input: String) -> Result {
    match command {
        Once::Invoke { tool, .. } => print_json(&session.invoke(&tool, &input).await),
        Once::Servers => browse::servers(session).await,
        Once::Show { server, wait } => browse::show(session, &server, wait).await,
        Once::Tools { server } => browse::search(session, "", Some(&server), Some(u32::MAX)).await,
        Once::Search { query, server, limit } => {
            browse::search(session, &query.join(" "), server.as_deref(), limit).await
        }
        Once::Schema { server, tool } => browse::schema(session, &server, &tool).await,
        Once::Call(arguments) => call::call(session, arguments, input).await,
        Once::Run { timeout, .. } => script::run(session, input, timeout).await,
        Once::Add(add) => manage::add(session, add).await,
        Once::Remove { server } => manage::remove(session, &server).await,
        Once::Enable { server } => manage::switch(session, &server, true).await,
        Once::Disable { server } => manage::switch(session, &server, false).await,
        Once::Restart { server } => orders::restart(session, &server).await,
        Once::Approve { server, yes } => approve::approve(session, &server, yes).await,
        Once::Secret(command) => secret::secret(session, command, &input).await,
        Once::Login { server, no_browser } => login::login(session, &server, no_browser).await,
        Once::Logout { server } => login::logout(session, &server).await,
        Once::Open { server, no_browser } => orders::open(&session.invoker.home, server.as_deref(), no_browser).await,
        Once::Down => orders::down(&session.invoker.home).await,
        Once::Import { file: Some(file), overwrite, .. } => import::import(session, &file, input, overwrite).await,
        Once::Import { file: None, .. } => import::list(session).await,
        Once::Find { words, limit } => registry::find(session, words.join(" "), limit).await,
        Once::Connect { client, print, import } => connect::connect(session, client, print, import).await,
        Once::Install { package_spec } => manage::install(session, package_spec).await,
        Once::Key => daemons::key(&session.invoker),
        Once::Logs { server } => daemons::logs(&session.invoker, &server),
        Once::Doctor => doctor::doctor(session).await,
    }
}

fn run_lasting(command: &Lasting, mut settings: Settings, privilege: Privilege) -> Result {
    limits::allow_many_open_files();
    let home = Home::new(settings.home.as_deref()).map_err(Fault::usage)?;
    let session = |settings, home, many_calls| -> Result<Session> {
        let invoker = Invoker::new(settings, home, many_calls).map_err(Fault::usage)?;
        Ok(Session { invoker: invoker.into(), caller: Caller::model(privilege), json: false })
    };
    match command {
        Lasting::Up(up) if up.detach && !up.detached => {
            block_on(Builder::new_current_thread(), daemons::detach(&home, up))?;
            // A client is waiting for this one, and reads no remark.
            if up.shared {
                return Ok(());
            }
            block_on(Builder::new_current_thread(), daemons::remark_on_config(&session(settings, home, false)?))
        }
        Lasting::Up(up) => {
            if up.detached {
                process::detach();
            }
            block_on(Builder::new_current_thread(), daemons::up(&session(settings, home, true)?, up))
        }
        Lasting::Demo => {
            let scratch = tempfile::tempdir().map_err(Fault::io("write in", &env::temp_dir()))?;
            let (settings, home) = demo::isolate(settings, home, scratch.path());
            block_on(Builder::new_current_thread(), demo::demo(&session(settings, home, false)?))
        }
        Lasting::Serve { up, http } => {
            settings.max_result_chars.get_or_insert(SERVE_RESULT_CHARS);
            settings.preview_chars.get_or_insert(SERVE_PREVIEW_CHARS);
            // For one client, waking a second thread costs more than it saves.
            let threads = if http.http.is_some() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
            block_on(threads, daemons::serve(&session(settings, home, true)?, *up, http))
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
