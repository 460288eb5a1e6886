//! The stdio transport: a server's process under its keeper, and the lines to and from it.

use std::{io, pin::pin, sync::Arc, time::Duration};

use tokio::{
    io::AsyncWriteExt,
    process::{ChildStdin, ChildStdout},
    task::JoinHandle,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{
    mailbox::{Mailbox, Outbox},
    message::MAX_MESSAGE_BYTES,
};
use crate::{
    child::each_line,
    daemon::launcher::Task,
    lines::Lines,
    os::{
        keeper::{self, Order, STOP_TIME},
        process::{Group, Pipes, unread_bytes},
    },
};

/// How long a pipe is still read once its process has ended.
const LAST_WORDS_TIME: Duration = Duration::from_millis(500);

pub struct Process {
    pub mailbox: Arc<Mailbox>,
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

impl Process {
    pub fn start(task: &Task, order: &Order) -> io::Result<Self> {
        let order = order.encode()?;
        let mut command = keeper::command(task.name)?;
        command.env_clear().envs(task.launcher.environment.iter().cloned());
        let (keeper, pipes) = Group::spawn(command)?;
        let (mailbox, outbox) = Mailbox::new(task.journal.clone());
        let stopping = CancellationToken::new();
        let task = tokio::spawn(attend(keeper, pipes, order, mailbox.clone(), outbox, stopping.clone()));
        Ok(Self { mailbox, stopping, task })
    }

    /// Ends it and all that it started.
    pub async fn stop(self) {
        self.stopping.cancel();
        let _ = self.task.await;
    }
}

async fn attend(
    mut keeper: Group,
    pipes: Pipes,
    order: Vec<u8>,
    mailbox: Arc<Mailbox>,
    outbox: Outbox,
    stopping: CancellationToken,
) {
    let Pipes { stdin, stdout, stderr } = pipes;
    let journal = mailbox.journal.clone();
    let logger = tokio::spawn(each_line(stderr, move |line| journal.write(line)));
    let mut writer = Writer { stdin, written: 0 };
    let mut reading = pin!(read(stdout, &mailbox));
    let mut is_read = false;
    tokio::select! {
        () = &mut reading => is_read = true,
        _ = keeper.wait() => {}
        () = stopping.cancelled() => {}
        () = writer.write_all(&order, outbox, &mailbox) => {}
    }

    if stopping.is_cancelled() {
        mailbox.close("it was stopped", writer.written);
    } else if let Ok(Ok(status)) = timeout(STOP_TIME, keeper.wait()).await {
        // If only the keeper was killed, the server is still there.
        keeper.kill();
        if !is_read {
            is_read = timeout(LAST_WORDS_TIME, &mut reading).await.is_ok();
        }
        let unread = if is_read { unread_bytes(&writer.stdin) } else { 0 };
        mailbox
            .close(&format!("its process ended ({})", keeper::describe(status)), writer.written.saturating_sub(unread));
    } else {
        mailbox.close("it closed its stdout", writer.written);
    }

    drop(writer);
    let _ = timeout(STOP_TIME, keeper.wait()).await;
    keeper.kill();
    let _ = timeout(LAST_WORDS_TIME, logger).await;
}

async fn read(stdout: ChildStdout, mailbox: &Mailbox) {
    let mut lines = Lines::new(stdout, MAX_MESSAGE_BYTES);
    while let Ok(Some(line)) = lines.next().await {
        mailbox.deliver(line).await;
    }
}

/// Counts what it writes, so that the requests which a dead server never read can be told from the rest.
struct Writer {
    stdin: ChildStdin,
    written: u64,
}

impl Writer {
    /// Returns when the pipe breaks.
    async fn write_all(&mut self, order: &[u8], mut outbox: Outbox, mailbox: &Mailbox) {
        let mut outcome = self.write(order).await;
        while outcome.is_ok()
            && let Some(mut message) = outbox.recv().await
        {
            if message.abandoned.is_cancelled() {
                continue;
            }
            if let Some(id) = &message.id {
                mailbox.mark_sent(id, self.written + message.text.len() as u64);
            }
            message.text.push('\n');
            outcome = self.write(message.text.as_bytes()).await;
        }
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
