//! The stdio transport: a server's process under its keeper, and the lines to and from it.

use std::{io, mem, pin::pin, sync::Arc, time::Duration};

use mcpo_tools_os::{
    child::each_batch,
    keeper::{self, Keeper, STOP_TIME, SpawnSpec},
    process::{Pipes, unread_bytes},
};
use mcpo_tools_protocol::lines::Lines;
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStdin, ChildStdout},
    task::JoinHandle,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{dispatcher::Dispatcher, message::MAX_MESSAGE_BYTES, outbox::Outgoing, roots::Roots};
use crate::servers::start_context::StartContext;

/// How long a pipe is still read once its process has ended.
const FINAL_READ_TIME: Duration = Duration::from_millis(500);
/// Messages that wait together go in one write of up to this size, which wakes the server once.
const BATCH_BYTES: usize = 16 << 10;

pub struct Process {
    pub dispatcher: Arc<Dispatcher>,
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

impl Process {
    pub async fn start(start: &StartContext<'_>, spec: &SpawnSpec) -> io::Result<Self> {
        let environment = start.environment();
        let inherited =
            environment.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.to_string_lossy().into());
        let search_path = spec.env.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone()).or(inherited);
        let spec = spec.encode()?;
        let (keeper, pipes) = Keeper::spawn(environment).await?;
        let dispatcher =
            Dispatcher::new(start.log.clone(), Roots::new(start.roots.clone()), start.event_router.clone());
        let stopping = CancellationToken::new();
        let task = tokio::spawn(supervise(
            keeper,
            pipes,
            spec,
            search_path.unwrap_or_default(),
            dispatcher.clone(),
            stopping.clone(),
        ));
        Ok(Self { dispatcher, stopping, task })
    }

    /// Ends it and all that it started.
    pub async fn stop(self) {
        self.stopping.cancel();
        let _ = self.task.await;
    }
}

async fn supervise(
    mut keeper: Keeper,
    pipes: Pipes,
    spec: Vec<u8>,
    search_path: String,
    dispatcher: Arc<Dispatcher>,
    stopping: CancellationToken,
) {
    let Pipes { stdin, stdout, stderr } = pipes;
    let log = dispatcher.log.clone();
    let mut logger = tokio::spawn(each_batch(stderr, move |lines| log.write(lines)));
    let mut writer = Writer { stdin, written: 0 };
    let mut reading = pin!(read(stdout, &dispatcher));
    let mut is_read = false;
    tokio::select! {
        () = &mut reading => is_read = true,
        _ = keeper.wait() => {}
        () = stopping.cancelled() => {}
        () = writer.write_all(&spec, &dispatcher) => {}
    }

    if stopping.is_cancelled() {
        dispatcher.close("it was stopped", writer.written);
    } else if let Ok(code) = timeout(STOP_TIME, keeper.wait()).await {
        // If only the keeper was killed, the server is still there.
        keeper.kill();
        if !is_read {
            is_read = timeout(FINAL_READ_TIME, &mut reading).await.is_ok();
        }
        let mut reason = format!("its process ended ({})", keeper::describe(code));
        if code == Some(keeper::CANNOT_RUN) {
            let _ = timeout(FINAL_READ_TIME, &mut logger).await;
            reason += &missing_program(&dispatcher.log.tail.text(), &search_path);
        }
        let unread = if is_read { unread_bytes(&writer.stdin) } else { 0 };
        dispatcher.close(&reason, writer.written.saturating_sub(unread));
    } else {
        dispatcher.close("it closed its stdout", writer.written);
    }

    drop(writer);
    let _ = timeout(STOP_TIME, keeper.wait()).await;
    keeper.kill();
    if !logger.is_finished() {
        let _ = timeout(FINAL_READ_TIME, logger).await;
    }
}

/// Explains the status 127 from the words of `env`, a shell or the keeper.
fn missing_program(stderr: &str, search_path: &str) -> String {
    let named = stderr.lines().rev().find_map(|line| {
        let before = [": No such file", ": not found", ": command not found"]
            .iter()
            .find_map(|ending| Some(line.split_once(ending)?.0))?;
        Some(before.rsplit(": ").next()?.trim_start_matches("cannot run ").trim_matches(['\'', '"', '‘', '’']))
    });
    match named {
        Some(program) if program.contains(std::path::is_separator) => format!(", since there is no program {program}"),
        program => format!(
            ", since {} was not found on the PATH {search_path}. Add its folder to the config's gateway.path",
            program.unwrap_or("a program that it needs")
        ),
    }
}

async fn read(stdout: ChildStdout, dispatcher: &Dispatcher) {
    let mut lines = Lines::new(stdout, MAX_MESSAGE_BYTES);
    while let Ok(Some(line)) = lines.next().await {
        dispatcher.deliver(line).await;
    }
}

/// Counts what it writes, so that the requests which a dead server never read can be told from the rest.
struct Writer {
    stdin: ChildStdin,
    written: u64,
}

impl Writer {
    /// Returns when the pipe breaks.
    async fn write_all(&mut self, spec: &[u8], dispatcher: &Dispatcher) {
        let mut outcome = self.write(spec).await;
        while outcome.is_ok() {
            let mut first = dispatcher.outbox.next().await;
            let mut batch = mem::take(&mut first.text);
            self.end_line(&mut batch, &first, dispatcher);
            while let Some(message) = dispatcher.outbox.next_within(BATCH_BYTES.saturating_sub(batch.len())) {
                batch += &message.text;
                self.end_line(&mut batch, &message, dispatcher);
            }
            outcome = self.write(batch.as_bytes()).await;
        }
    }

    fn end_line(&self, batch: &mut String, last: &Outgoing, dispatcher: &Dispatcher) {
        if let Some(id) = &last.id {
            dispatcher.mark_sent(id, self.written + batch.len() as u64);
        }
        batch.push('\n');
    }

    async fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = self.stdin.write(bytes).await?;
            self.written += count as u64;
            bytes = &bytes[count..];
        }
        Ok(())
    }
}
