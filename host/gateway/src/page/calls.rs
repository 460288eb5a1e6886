//! The calls that are made on the page. Each runs in a task of its own, and the page asks for its news until it ends.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::future::BoxFuture;
use mcpo_tools_protocol::{
    event::{Action, Answer, InputRequest, Listener, Progress},
    raw_object::RawObject,
};
use mcpo_tools_runtime::{
    invoke::Invoker,
    tool::{Call, CallOptions},
};
use mcpo_tools_shared::{Code, Error, text};
use mcpo_tools_store::keys::new_key;
use serde_json::{Value, json};
use tokio::{
    sync::{oneshot, watch},
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{render, visitor::Visitor};
use crate::{
    User,
    calls::interactive_call::{Frontend, InteractiveCall, Remembered},
};

/// Browsers and proxies give up on a request that is silent for long.
const REPLY_TIME: Duration = Duration::from_secs(25);
/// A call is cancelled once its page has asked for no news for this long.
const ABSENCE_TIME: Duration = Duration::from_secs(10);
/// The least time between two reports of progress.
const PROGRESS_PAUSE: Duration = Duration::from_millis(200);
const MAX_CALLS: usize = 256;

#[derive(Default)]
pub struct PageCalls(Arc<Mutex<HashMap<String, Arc<PageCall>>>>);

struct PageCall {
    user: User,
    news: watch::Sender<News>,
    /// Has a receiver for each request that waits for news.
    watchers: watch::Sender<()>,
    stop: CancellationToken,
}

#[derive(Default)]
struct News {
    /// Counts the changes, so that the page can say which it has seen.
    number: u64,
    progress: Option<Progress>,
    question: Option<Question>,
    /// As JSON text.
    result: Option<Result<String, Error>>,
}

struct Question {
    /// The number of the news that brought it. An answer names it, and so can reach no later question.
    number: u64,
    request: InputRequest,
    answer: oneshot::Sender<Answer>,
}

/// Takes a question off the page, however its wait ends.
struct Asked<'a>(&'a PageCall);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.0.tell(|news| news.question = None);
    }
}

impl Frontend for PageCall {
    fn ask(&self, request: &InputRequest) -> Option<BoxFuture<'_, Answer>> {
        let (answer, answered) = oneshot::channel();
        self.tell(|news| news.question = Some(Question { number: news.number, request: request.clone(), answer }));
        let asked = Asked(self);
        let unanswered = request.unanswered();
        Some(Box::pin(async move {
            let _asked = asked;
            answered.await.unwrap_or(unanswered)
        }))
    }

    async fn progress(&self, progress: Progress) {
        let message = progress.message.as_deref().map(|message| text::line(&text::clip(message)).into());
        self.tell(|news| news.progress = Some(Progress { message, ..progress }));
    }
}

impl PageCall {
    fn tell(&self, change: impl FnOnce(&mut News)) {
        self.news.send_modify(|news| {
            news.number += 1;
            change(news);
        });
    }

    /// Returns once no request has waited for news for `ABSENCE_TIME`.
    async fn abandoned(&self) {
        loop {
            self.watchers.closed().await;
            if timeout(ABSENCE_TIME, self.watchers.subscribe().changed()).await.is_err() {
                return;
            }
        }
    }
}

impl Question {
    fn shown(&self, state: &str) -> Value {
        let InputRequest { server, params, approves, .. } = &self.request;
        let params: Value = serde_json::from_str(params).unwrap_or_default();
        json!({
            "state": format!("{state} {}", self.number),
            "server": server,
            "is_approval": approves.is_some(),
            "message": text::lines(params["message"].as_str().unwrap_or_default()),
            "schema": params["requestedSchema"],
            "url": params["url"].as_str(),
        })
    }
}

impl PageCalls {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<PageCall>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a call, and returns as [`Self::wait`] does.
    pub async fn begin(
        &self,
        invoker: Arc<Invoker>,
        call: Call,
        visitor: &Visitor,
        options: CallOptions,
    ) -> Result<String, Error> {
        if self.lock().len() >= MAX_CALLS {
            return Err(
                Code::TooLarge.because(format!("{MAX_CALLS} calls are running from the page, which is the limit"))
            );
        }
        let state = new_key().map_err(Error::internal)?;
        let user = visitor.user().clone();
        let page_call =
            Arc::new(PageCall { user, news: <_>::default(), watchers: <_>::default(), stop: <_>::default() });
        self.lock().insert(state.clone(), page_call.clone());

        let (listener, events) = Listener::new();
        let target = visitor.target.clone();
        let loan = visitor.loan.clone();
        let calls = Self(self.0.clone());
        let own_state = state.clone();
        tokio::spawn(async move {
            let calling = invoker.call(Call { listener: Some(listener), ..call }, target, options);
            let running = async {
                if let Ok(outcome) =
                    InteractiveCall::new(calling, events).run(&*page_call, &Remembered::default()).await
                {
                    // On another thread, since a large result would hold up the gateway's other calls.
                    let user = loan.user.clone();
                    let rendered = spawn_blocking(move || render::result(&outcome, &user)).await;
                    page_call.tell(|news| news.result = Some(rendered.map_err(Error::internal).flatten()));
                }
                std::future::pending().await
            };
            tokio::select! {
                () = running => {}
                () = page_call.stop.cancelled() => {}
                () = page_call.abandoned() => {}
            }
            calls.lock().remove(&own_state);
        });
        self.wait(&state, 0, visitor.user()).await
    }

    /// Returns JSON text: the result, or else how the call stands once there is news after the number `seen`. Dropping
    /// the future cancels the call.
    pub async fn wait(&self, state: &str, seen: u64, user: &User) -> Result<String, Error> {
        let call = self.find(state, user).ok_or_else(|| Code::BadRequest.because("that call has been cancelled"))?;
        let stopping = call.stop.clone().drop_guard();
        let _watching = call.watchers.subscribe();
        call.watchers.send_replace(());
        let mut news = call.news.subscribe();
        let _ = timeout(REPLY_TIME, news.wait_for(|news| news.number > seen)).await;
        let is_urgent = |news: &News| news.result.is_some() || news.question.is_some();
        if !is_urgent(&news.borrow()) {
            tokio::select! {
                () = sleep(PROGRESS_PAUSE) => {}
                _ = news.wait_for(is_urgent) => {}
            }
        }
        let mut result = None;
        call.news.send_if_modified(|news| {
            result = news.result.take();
            false
        });
        result.unwrap_or_else(|| {
            stopping.disarm();
            let News { number, progress, question, .. } = &*news.borrow();
            let question = question.as_ref().map(|question| question.shown(state));
            Ok(json!({ "running": state, "news": number, "progress": progress, "question": question }).to_string())
        })
    }

    /// `state` is the question's.
    pub fn answer(&self, state: &str, action: Action, content: Option<&str>, user: &User) -> Result<(), Error> {
        let (state, number) = state.split_once(' ').unwrap_or_default();
        let mut question = None;
        if let Some(call) = self.find(state, user) {
            call.tell(|news| question = news.question.take_if(|question| question.number.to_string() == number));
        }
        let content = content.and_then(RawObject::parse).map(|content| content.to_string());
        let sent = question.and_then(|question| question.answer.send(Ok(action.answer(content.as_deref()))).ok());
        sent.ok_or_else(|| Code::BadRequest.because("that question was withdrawn, or answered elsewhere"))
    }

    fn find(&self, state: &str, user: &User) -> Option<Arc<PageCall>> {
        self.lock().get(state).filter(|call| call.user == *user).cloned()
    }
}
