//! Waits for a task of the extension that the stateless protocol version has for them (SEP-2663).

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use mcpo_tools_protocol::{
    event::{self, Answer, Event, INTERNAL_ERROR, Progress},
    raw_object::RawObject,
    rpc::CAPABILITIES_KEY,
};
use mcpo_tools_runtime::internal::{KeyedInputRequest, NextRound, Rpc};
use mcpo_tools_shared::text::{clip, on_one_line};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    runtime::Handle,
    time::{sleep, timeout},
};

use super::{
    backend::{FittedCall, McpBackend},
    error::RequestError,
    task::{CANCEL_TIME, poll_time},
};
use crate::calls::{caller_channel::CallerChannel, request::SendError};

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    result_type: Option<String>,
    task_id: String,
    status: String,
    status_message: Option<String>,
    poll_interval_ms: Option<f64>,
    result: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
    #[serde(default)]
    input_requests: BTreeMap<String, InputRequest>,
}

#[derive(Deserialize)]
struct InputRequest {
    method: String,
    params: Option<Box<RawValue>>,
}

/// Cancels its task at the server when it is dropped, unless that has ended.
struct Running {
    backend: Arc<McpBackend>,
    id: String,
    /// What each request about the task has in its `_meta`.
    meta: RawObject,
    has_ended: bool,
}

impl Running {
    fn rpc(&self, method: &str, further: &RawObject) -> Rpc {
        let mut params = further.clone();
        params.set("taskId", &self.id);
        Rpc { method: method.into(), members: params.members(), mirrored: vec![("Mcp-Name".into(), self.id.clone())] }
    }

    async fn ask(&self, method: &str, further: &RawObject, channel: &Arc<CallerChannel>) -> Result<Answer, SendError> {
        let asking =
            self.backend.session().request_with(self.rpc(method, further), self.meta.clone(), Some(channel.clone()));
        // The tool has begun, so the call must not be sent again.
        asking.await.map_err(|error| self.backend.failure(error.after_start()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.has_ended, Handle::try_current()) {
            let rpc = self.rpc("tasks/cancel", &RawObject::default());
            let backend = self.backend.clone();
            let meta = self.meta.clone();
            runtime.spawn(async move { timeout(CANCEL_TIME, backend.session().request_with(rpc, meta, None)).await });
        }
    }
}

impl FittedCall {
    /// Sends a request to a stateless server. If that answers with a task, gives the task's outcome.
    pub(super) async fn request_to_end(
        &self,
        rpc: Rpc,
        mut meta: RawObject,
        channel: &Arc<CallerChannel>,
    ) -> Result<Answer, SendError> {
        let session = self.backend.session();
        if session.introduction.contains(EXTENSION) {
            let mut capabilities: Value = meta.get(CAPABILITIES_KEY).unwrap_or_default();
            capabilities["extensions"][EXTENSION] = json!({});
            meta.set(CAPABILITIES_KEY, capabilities);
        }
        let answer = session.request_with(rpc, meta.clone(), Some(channel.clone())).await;
        let answer = answer.map_err(|error| self.backend.failure(error))?;
        let task = answer
            .as_ref()
            .ok()
            .filter(|result| result.contains("taskId"))
            .and_then(|result| serde_json::from_str(result).ok());
        match task.filter(|task: &Task| task.result_type.as_deref() == Some("task")) {
            Some(task) => {
                let running =
                    Running { backend: self.backend.clone(), id: task.task_id.clone(), meta, has_ended: false };
                self.follow(task, running, channel).await
            }
            None => Ok(answer),
        }
    }

    async fn follow(
        &self,
        mut task: Task,
        mut running: Running,
        channel: &Arc<CallerChannel>,
    ) -> Result<Answer, SendError> {
        let mut answered = HashSet::new();
        let mut last_message = None;
        let mut reports = 0.0;
        loop {
            sleep(poll_time(task.poll_interval_ms)).await;
            task = match running.ask("tasks/get", &RawObject::default(), channel).await? {
                Ok(status) => {
                    serde_json::from_str(&status).map_err(|_| self.backend.failure(RequestError::Unreadable))?
                }
                error => return Ok(error),
            };
            running.has_ended = !["working", "input_required"].contains(&&*task.status);
            if running.has_ended {
                let text = |json: Box<RawValue>| on_one_line(json.get().into());
                let words = format!("The task is {}. {}", task.status, task.status_message.unwrap_or_default());
                let error = task.error.map_or_else(|| event::error(INTERNAL_ERROR, words.trim_end()), text);
                return Ok(task.result.map(text).ok_or(error));
            }
            if task.status_message.is_some() && task.status_message != last_message {
                reports += 1.0;
                last_message.clone_from(&task.status_message);
                channel.report(Event::Progress(Progress {
                    progress: reports,
                    total: None,
                    message: last_message.as_deref().map(clip),
                }));
            }
            // A request stays listed until the server has seen its answer.
            let unanswered = task.input_requests.iter().filter(|(key, _)| answered.insert((*key).clone()));
            let input_requests = Vec::from_iter(unanswered.map(|(key, request)| KeyedInputRequest {
                key: json!(key).to_string(),
                method: request.method.clone(),
                params: request.params.as_ref().map_or("{}", |params| params.get()).into(),
            }));
            if !input_requests.is_empty() {
                let responses = self.answer(NextRound { state: None, input_requests }, channel).await?;
                if let error @ Err(_) = running.ask("tasks/update", &responses, channel).await? {
                    return Ok(error);
                }
            }
        }
    }
}
