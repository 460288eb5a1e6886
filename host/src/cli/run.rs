//! From the process's arguments to its exit status.

use std::{env, process::ExitCode, time::Duration};

use clap::{ArgMatches, FromArgMatches};
use mcpo_tools_gateway::detached;
use mcpo_tools_os::{keeper, limits, process};
use mcpo_tools_runtime::{
    internal::{ConnectMode, Form, Reader},
    invoke::Invoker,
    settings::Settings,
    tool::{CallOptions, Privilege, offer},
};
use mcpo_tools_shared::{Code, Error};
use tokio::runtime::Builder;

use super::{
    add, approve,
    args::{Cli, Command, LongRunning, OneShot},
    browse, call, confine, connect, control, demo, diagnose, doctor,
    exit::{Exit, Result, interruption},
    gate, grammar, history, import, input, keys, logging, login, manage, output, pending, people, print, registry,
    script, secret, serve,
    session::{Session, print_json},
    shared_gateway, store, terminal, up, versions, why, worker,
};
use crate::serve::stdio_proxy::Served;

/// A person sees the progress of a download, and can stop waiting for it.
const TERMINAL_WAIT: Duration = Duration::from_mins(10);

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    if env::args_os().nth(1).is_some_and(|first| first == keeper::FLAG) {
        return keeper::main();
    }
    match run(&grammar::parse(env::args_os().collect())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Exit::Failed) => ExitCode::FAILURE,
        Err(Exit::Interrupted) => ExitCode::from(130),
        Err(Exit::Error(error)) => {
            output::error(&error);
            ExitCode::from(if error.is(Code::Usage) { 2 } else { 1 })
        }
    }
}

// Inlined, its large frame would be part of `main`, and so stay in the memory of every keeper.
#[inline(never)]
fn run(matches: &ArgMatches) -> Result {
    let Cli { command, json, verbose } = Cli::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let level = if let Command::LongRunning(LongRunning::Up(up)) = &command { up.log_level } else { None };
    logging::start(verbose.then_some(tracing::Level::DEBUG).or(level));
    let settings = grammar::settings(matches)?;
    let privilege = grammar::privilege(matches);
    match command {
        Command::OneShot(command) => run_once(command, settings, privilege, json),
        Command::LongRunning(command) => run_long(&command, settings, privilege).inspect_err(|exit| {
            if let (LongRunning::Up(up), Exit::Error(error)) = (&command, exit)
                && (up.detached || up.shared)
            {
                detached::report_failure(error);
            }
        }),
        Command::Print(command) => print::run(&command, &settings, privilege),
    }
}

fn run_once(command: OneShot, mut settings: Settings, privilege: Privilege, json: bool) -> Result {
    // Reading stdin blocks, so it comes before Ctrl-C is taken over.
    let input = input::read(&command)?;
    if matches!(command, OneShot::Call(_) | OneShot::Run { .. } | OneShot::Tools { .. } | OneShot::Schema { .. }) {
        settings.max_result_chars = Some(u32::MAX);
    }
    if matches!(command, OneShot::Add(_) | OneShot::Confine(_)) && terminal::has_person() {
        settings.edit_wait.get_or_insert(TERMINAL_WAIT);
    }
    let reader = match command {
        OneShot::Invoke { .. } => Reader::Model,
        OneShot::Doctor { .. } => Reader::Person,
        _ if json => Reader::Model,
        _ => Reader::Person,
    };
    let dry_run = matches!(command, OneShot::Import { dry_run: true, .. });
    let wants_raw = matches!(&command, OneShot::Call(call) if call.raw);
    let saves_body = matches!(&command, OneShot::Call(call) if call.output.is_some());
    let body_form = if saves_body { Form::Verbatim } else { Form::WithText };
    let fills_defaults = matches!(command, OneShot::Add(_));
    let options =
        CallOptions { reader, dry_run, wants_raw, body_form, fills_defaults, ..CallOptions::model(privilege) };
    let home = settings.find_home()?;
    let invoker = Invoker::new(settings, home, false)?;
    let session = Session { invoker: invoker.into(), options, json };
    // Dropping the command ends its processes and removes its temporary files.
    block_on(Builder::new_current_thread(), async {
        let outcome = tokio::select! {
            biased;
            () = interruption()? => Err(Exit::Interrupted),
            outcome = dispatch(&session, command, input) => outcome,
        };
        session.invoker.home.close().await;
        outcome
    })
}

async fn dispatch(session: &Session, command: OneShot, input: String) -> Result {
    store::require_gateways_store(session, &command)?;
    let session = &gate::open_for(session, &command).await?;
    let _visit = shared_gateway::visit(session, &command).await?;
    match command {
        OneShot::Invoke { tool, .. } => print_json(&session.invoke(&tool, &input).await),
        OneShot::Servers => browse::servers(session).await,
        OneShot::Show { server, wait } => browse::show(session, &server, wait).await,
        OneShot::Tools { server } => browse::search(session, "", Some(&server), Some(u32::MAX)).await,
        OneShot::Search { query, server, limit } => {
            browse::search(session, &query.join(" "), server.as_deref(), limit).await
        }
        OneShot::Schema { server, tool } => browse::schema(session, &server, &tool).await,
        OneShot::Call(arguments) => call::call(session, arguments, input).await,
        OneShot::Run { timeout, .. } => script::run(session, input, timeout).await,
        OneShot::Add(add) => add::add(session, add).await,
        OneShot::Confine(arguments) => confine::confine(session, arguments).await,
        OneShot::Remove { servers } => manage::remove(session, &servers).await,
        OneShot::Enable { server } => manage::switch(session, &server, true).await,
        OneShot::Disable { server } => manage::switch(session, &server, false).await,
        OneShot::Restart { server } => control::restart(session, &server).await,
        OneShot::Approve { server, yes } => approve::approve(session, &server, yes).await,
        OneShot::Why { server, tool, user } => why::why(session, &server, &tool, user.as_deref()).await,
        OneShot::Pending { id } => pending::list(session, id).await,
        OneShot::Allow { id } => pending::decide(session, id, true).await,
        OneShot::Deny { id } => pending::decide(session, id, false).await,
        OneShot::Secret(command) => secret::secret(session, command, &input).await,
        OneShot::Login(arguments) => login::login(session, arguments).await,
        OneShot::Logout { server, whose } => login::logout(session, &server, whose.user.as_deref()).await,
        OneShot::Open { server, no_browser } => control::open(&session.invoker, server.as_deref(), no_browser).await,
        OneShot::Down => control::down(&session.invoker.home).await,
        OneShot::Import { file: Some(file), overwrite, .. } => import::import(session, &file, input, overwrite).await,
        OneShot::Import { file: None, .. } => import::list(session).await,
        OneShot::Find { words, limit } => registry::find(session, words.join(" "), limit).await,
        OneShot::Connect { client, print: true, .. } => connect::print(session, client).await,
        OneShot::Connect { client, wrap: true, .. } => connect::connect(session, client, ConnectMode::Wrap).await,
        OneShot::Connect { client, import: true, .. } => connect::connect(session, client, ConnectMode::Import).await,
        OneShot::Connect { client, .. } => connect::connect(session, client, ConnectMode::EntryOnly).await,
        OneShot::Disconnect { client } => connect::disconnect(session, client).await,
        OneShot::Install { package_spec } => manage::install(session, package_spec).await,
        OneShot::Key { command: None } => control::key(&session.invoker).await,
        OneShot::Key { command: Some(command) } => keys::keys(session, command).await,
        OneShot::User(command) => people::people(session, command).await,
        OneShot::Store(command) => store::transfer(session, command).await,
        OneShot::History { server, user, failed } => {
            history::history(session, server.as_deref(), user.as_deref(), failed).await
        }
        OneShot::Logs { server } => control::logs(session, &server).await,
        OneShot::Doctor { server } => doctor::doctor(session, server.as_deref()).await,
        OneShot::Outdated => versions::outdated(session).await,
        OneShot::Update { server, to } => versions::update(session, &server, to).await,
        OneShot::Diagnose { server, tool, arguments } => diagnose::diagnose(session, &server, tool, &arguments).await,
    }
}

fn run_long(command: &LongRunning, mut settings: Settings, privilege: Privilege) -> Result {
    limits::allow_many_open_files();
    let home = settings.find_home()?;
    let session = |settings, home, many_calls| -> Result<Session> {
        let invoker = Invoker::new(settings, home, many_calls)?;
        Ok(Session { invoker: invoker.into(), options: CallOptions::model(privilege), json: false })
    };
    match command {
        LongRunning::Up(up) if up.detach && !up.detached => {
            block_on(Builder::new_current_thread(), up::detach(&home, up))?;
            // A client is waiting for this one, and reads no remark.
            if up.shared {
                return Ok(());
            }
            block_on(Builder::new_current_thread(), up::remark_on_config(&session(settings, home, false)?))
        }
        LongRunning::Up(up) => {
            if up.detached {
                process::detach();
            }
            block_on(Builder::new_current_thread(), up::up(&session(settings, home, true)?, up))
        }
        LongRunning::Worker => {
            let session = session(settings, home, true)?;
            block_on(Builder::new_current_thread(), async {
                tokio::select! {
                    () = interruption()? => Err(Exit::Interrupted),
                    outcome = worker::work(&session) => outcome,
                }
            })
        }
        LongRunning::Demo => {
            let scratch = tempfile::tempdir().map_err(Error::io("write in", &env::temp_dir()))?;
            let (settings, home) = demo::isolate(settings, home, scratch.path());
            let session = session(settings, home, false)?;
            let intention = "This has pip install mcpo and a time server, and runs them.";
            block_on(Builder::new_current_thread(), async { demo::demo(&gate::open(&session, intention).await?).await })
        }
        LongRunning::Serve { up, server: Some(server), .. } => block_on(
            Builder::new_current_thread(),
            serve::serve_one(settings.with_absolute_paths(), home, privilege, *up, Served::Server(server.clone())),
        ),
        LongRunning::Serve { up, toolset: Some(name), .. } => block_on(
            Builder::new_current_thread(),
            serve::serve_one(settings.with_absolute_paths(), home, privilege, *up, Served::Toolset(name.clone())),
        ),
        LongRunning::Serve { up, http, .. } => {
            settings.max_result_chars.get_or_insert(offer::RESULT_CHARS);
            settings.preview_chars.get_or_insert(offer::PREVIEW_CHARS);
            // For one client, waking a second thread costs more than it saves.
            let threads = if http.http.is_some() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
            block_on(threads, serve::serve(&session(settings, home, true)?, *up, http))
        }
    }
}

fn block_on(mut builder: Builder, command: impl Future<Output = Result>) -> Result {
    let runtime = builder.enable_all().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(command);
    // A blocked read of stdin or a name lookup must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(100));
    outcome
}
