//! Waits for a tool that runs as a task, as the 2025-11-25 revision has them.

use std::{convert::Infallible, sync::Arc, time::Duration};

use mcpo_tools_protocol::event::{Answer, Event, Progress};
use mcpo_tools_runtime::internal::Rpc;
use mcpo_tools_shared::text::clip;
use serde::Deserialize;
use serde_json::json;
use tokio::{
    runtime::Handle,
    time::{sleep, timeout},
};

use super::{error::RequestError, session::Session, tool_list::ToolList};
use crate::calls::caller_channel::CallerChannel;

const MIN_POLL: Duration = Duration::from_millis(100);
const MAX_POLL: Duration = Duration::from_secs(30);
const DEFAULT_POLL_MS: f64 = 1000.0;
pub const CANCEL_TIME: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Created {
    task: Task,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    task_id: String,
    status_message: Option<String>,
    poll_interval: Option<f64>,
}

/// Cancels a task at its server when it is dropped, unless that has ended.
struct Running(Option<(Arc<ToolList>, String)>);

impl Drop for Running {
    fn drop(&mut self) {
        if let (Some((tools, members)), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async move { timeout(CANCEL_TIME, tools.session.ask("tasks/cancel", &members)).await });
        }
    }
}

/// Starts the task, and gives its result. Dropping the future cancels it.
pub async fn run(tools: &Arc<ToolList>, mut rpc: Rpc, channel: &Arc<CallerChannel>) -> Result<Answer, RequestError> {
    rpc.members += r#","task":{}"#;
    let starting = tools.clone();
    let caller = channel.clone();
    // In a task of its own, so that a caller who leaves before the id is known still cancels it.
    let started = tokio::spawn(async move {
        let lost = |_| RequestError::Lost("it did not start the task in time".into());
        let answer = timeout(MAX_POLL * 10, starting.session.request(rpc, Some(caller))).await.map_err(lost)??;
        let task = answer.as_ref().ok().and_then(|result| serde_json::from_str::<Created>(result).ok());
        let running = Running(task.as_ref().map(|created| (starting, members_of(&created.task))));
        Ok::<_, RequestError>((answer, task, running))
    });
    let (answer, created, mut running) = started.await.map_err(|error| RequestError::Lost(error.to_string()))??;
    let Some(Created { task }) = created else { return Ok(answer) };

    // This request stays open until the task ends, and the task's questions come by way of it.
    let result = Rpc { method: "tasks/result".into(), members: members_of(&task), mirrored: Vec::new() };
    let outcome = tokio::select! {
        outcome = tools.session.request(result, Some(channel.clone())) => outcome,
        never = report_status(&tools.session, task, channel) => match never {},
    };
    running.0 = None;
    outcome.map_err(RequestError::after_start)
}

fn members_of(task: &Task) -> String {
    format!(r#""taskId":{}"#, json!(task.task_id))
}

/// Passes each new status message on as progress.
async fn report_status(session: &Session, mut task: Task, channel: &CallerChannel) -> Infallible {
    let members = members_of(&task);
    let mut reports = 0.0;
    let mut last = None;
    loop {
        if task.status_message.is_some() && task.status_message != last {
            reports += 1.0;
            last = task.status_message.clone();
            channel.report(Event::Progress(Progress {
                progress: reports,
                total: None,
                message: last.as_deref().map(clip),
            }));
        }
        sleep(poll_time(task.poll_interval)).await;
        if let Ok(Ok(status)) = session.ask("tasks/get", &members).await {
            task = serde_json::from_str(&status).unwrap_or(task);
        }
    }
}

/// What a server asks for in milliseconds, within our bounds.
pub fn poll_time(wanted: Option<f64>) -> Duration {
    Duration::try_from_secs_f64(wanted.unwrap_or(DEFAULT_POLL_MS) / 1000.0)
        .unwrap_or(MAX_POLL)
        .clamp(MIN_POLL, MAX_POLL)
}
