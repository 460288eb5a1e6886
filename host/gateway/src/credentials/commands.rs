//! Runs each command once, however many wait for it, and keeps its output until a server refuses that.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use mcpo_tools_os::process::{Group, Pipes};
use mcpo_tools_shared::encoding::decode;
use mcpo_tools_store::checked_value;
use tokio::{
    io::{AsyncReadExt, copy, sink},
    process::Command,
    time::timeout,
};

/// A password manager may wait for its user.
const TIME: Duration = Duration::from_secs(30);
/// More than a secret may have.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

#[derive(Clone, Eq, Hash, PartialEq)]
pub struct CredentialCommand {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub environment: Vec<(OsString, OsString)>,
}

/// One run of a command. Its error completes "the command …", and has none of the output.
pub type Run = Shared<BoxFuture<'static, Result<String, String>>>;

#[derive(Default)]
pub struct CredentialCommands(Mutex<HashMap<CredentialCommand, Run>>);

impl CredentialCommands {
    fn runs(&self) -> MutexGuard<'_, HashMap<CredentialCommand, Run>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The run that is under way or has succeeded, or else a new one.
    pub fn run(&self, command: CredentialCommand) -> Run {
        let mut runs = self.runs();
        runs.retain(|_, run| run.clone().now_or_never().is_none_or(|outcome| outcome.is_ok()));
        // In a task of its own, so that its time-out holds when no one waits any more.
        let start = |command: &CredentialCommand| {
            let running = tokio::spawn(output_of(command.clone()));
            running.map(|ended| ended.unwrap_or_else(|_| Err("was stopped".into()))).boxed().shared()
        };
        runs.entry(command).or_insert_with_key(start).clone()
    }

    /// A later run of the same command stays, since another server's refusal has caused it.
    pub fn forget(&self, refused: &[Run]) {
        self.runs().retain(|_, run| !refused.iter().any(|refused| refused.ptr_eq(run)));
    }

    pub fn forget_all(&self) {
        self.runs().clear();
    }
}

async fn output_of(CredentialCommand { words, folder, environment }: CredentialCommand) -> Result<String, String> {
    let (program, arguments) = words.split_first().ok_or("is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env_clear().envs(environment);
    let (mut group, Pipes { stdin, stdout, mut stderr }) =
        Group::spawn(command).map_err(|error| format!("cannot start: {error}"))?;
    group.kill_on_drop();
    drop(stdin);
    let mut output = Vec::new();
    let running = async {
        stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
        group.wait().await
    };
    // What it says on stderr may hold the secret too.
    let discarding = async {
        let _ = copy(&mut stderr, &mut sink()).await;
        std::future::pending().await
    };
    let ended = tokio::select! {
        ended = timeout(TIME, running) => ended.map_err(|_| format!("has not ended within {} s", TIME.as_secs()))?,
        never = discarding => never,
    };
    match ended.map_err(|error| format!("cannot be read: {error}"))? {
        status if status.success() => {
            let text = decode(&output).map_err(|_| "has printed no text")?;
            checked_value(&text).map(String::from).map_err(|error| format!("has failed, since {error}"))
        }
        status => Err(format!("has failed with {status}. Run it yourself to see why")),
    }
}
