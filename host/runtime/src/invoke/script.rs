//! mcpo_run_script: answers a script's requests with ordinary calls, until it ends.

use std::{collections::BTreeMap, time::Duration};

use futures::{
    StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::FuturesUnordered,
};
use mcpo_tools_protocol::event::Listener;
use mcpo_tools_shared::{Code, Error, defaults, text::clip};
use tokio::time::sleep;

use crate::{
    grant::Grant,
    internal::{Form, ScriptEnd},
    sandbox::{
        CallScope, Component, Finished,
        script::{Failure, Request, Script, Step},
    },
    tool::{
        Call, CallOptions, Outcome, Privilege,
        request::{CallTool, ReadResult},
    },
};

const MAX_SOURCE_BYTES: usize = 1 << 20;
/// As in a browser.
const MAX_DELAY_MS: f64 = i32::MAX as f64;
const MAX_AT_ONCE: usize = 16;
/// An error's message can quote any amount of data.
const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_NAMED_TOOLS: usize = 20;

/// Takes one of a script's calls along the path of any other.
pub type Invoke<'a> = &'a (dyn Fn(Call, CallOptions) -> BoxFuture<'a, Outcome> + Sync);

pub async fn run<'a>(
    component: &Component,
    call: &Call,
    grant: &Grant,
    scope: CallScope<'_>,
    invoke: Invoke<'a>,
) -> Result<Finished, Error> {
    let source = call.text("script").unwrap_or_default();
    if source.len() > MAX_SOURCE_BYTES {
        let refusal = Code::TooLarge.because(format!("the script is over {} MiB", MAX_SOURCE_BYTES >> 20));
        return Err(refusal.hint("Let it fetch its data with call() or result().").with("calls", 0));
    }
    let seconds = call.number("timeout_seconds").unwrap_or(defaults::TIMEOUT_SECONDS);
    if !(seconds.is_finite() && seconds > 0.0) {
        return Err(Code::BadRequest.because("timeout_seconds must be a positive number"));
    }

    let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let script = component.start_script(time).await?;
    let listener = call.listener.clone().map(|listener| Listener { wants_progress: false, ..listener });
    let clock = listener.as_ref().map(|listener| listener.clock.clone()).unwrap_or_default();
    let mut run =
        ScriptRun { invoke, listener, options: scope.options, seconds, script, summary: CallSummary::default() };
    let ending = clock.timeout(time, run.drive(source)).await.unwrap_or_else(|_| {
        let late = Code::ScriptTimeout.because(format!("the script was stopped after {seconds} s"));
        Err(late.hint("Look for an endless loop, or raise timeout_seconds."))
    });
    let logs = run.script.logs().to_vec();
    let calls = run.summary.calls;
    let unfinished = run.unfinished();
    let ScriptRun { script, summary, .. } = run;
    drop(script);
    match ending {
        Ok(value) => component.present(grant, scope, &ScriptEnd { value, calls, unfinished, logs }).await,
        Err(error) => Err(summary.add_to(error).with("logs", logs)),
    }
}

struct ScriptRun<'a> {
    invoke: Invoke<'a>,
    listener: Option<Listener>,
    options: CallOptions,
    seconds: f64,
    script: Script,
    summary: CallSummary,
}

struct Answer {
    ticket: u32,
    /// The `server/tool` of a call.
    subject: Option<String>,
    outcome: Outcome,
}

impl<'a> ScriptRun<'a> {
    /// The JSON that the script returns. However this ends, it drops the calls that are under way.
    async fn drive(&mut self, source: &str) -> Result<Option<String>, Error> {
        let mut running = FuturesUnordered::new();
        let mut step = self.script.start(source).await?;
        loop {
            let delay = match step {
                Step::Returned(value) => return Ok(value),
                Step::Failed(failure) => return Err(script_error(failure)),
                Step::Waiting(milliseconds) => milliseconds.map(|time| time.clamp(0.0, MAX_DELAY_MS) / 1000.0),
            };
            while running.len() < MAX_AT_ONCE
                && let Some((ticket, request)) = self.script.take_request()
            {
                running.push(self.begin(ticket, request));
            }
            let timer = delay.map(|seconds| sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default()));
            let Answer { ticket, subject, outcome } = tokio::select! {
                biased;
                Some(answer) = running.next() => answer,
                Some(()) = OptionFuture::from(timer) => {
                    step = self.script.fire_timer().await?;
                    continue;
                }
                else => {
                    let message = "the script awaits a promise that nothing will ever settle".into();
                    return Err(script_error(Failure { message, line: None }));
                }
            };
            if let Some(subject) = subject {
                self.summary.end(&subject, &outcome);
            }
            step = self.script.answer(ticket, outcome.as_json()).await?;
        }
    }

    fn begin(&mut self, ticket: u32, request: Request) -> BoxFuture<'a, Answer> {
        let mut options = CallOptions {
            privilege: Privilege::None,
            shows_images: false,
            wants_whole: true,
            is_scripted: true,
            body_form: Form::Lossless,
            ..self.options
        };
        let call = match request {
            Request::Call { server, tool, arguments, raw } => {
                options.wants_raw = raw;
                Call::from(CallTool {
                    server_name: server,
                    tool_name: tool,
                    arguments_json: Some(arguments),
                    // The script's own time runs out first.
                    timeout_seconds: Some(self.seconds + 1.0),
                })
            }
            Request::Read { id } => {
                Call::from(ReadResult { result_id: id, max_chars: Some(u32::MAX), ..<_>::default() })
            }
        };
        let subject = call.subject().map(|subject| clip(&subject));
        if let Some(subject) = &subject {
            self.summary.begin(subject);
        }
        let calling = (self.invoke)(Call { listener: self.listener.clone(), ..call }, options);
        Box::pin(async move { Answer { ticket, subject, outcome: calling.await } })
    }

    /// How many calls were under way, or still to be made.
    fn unfinished(&mut self) -> u32 {
        let mut unfinished = self.summary.under_way;
        while let Some((_, request)) = self.script.take_request() {
            unfinished += u32::from(matches!(request, Request::Call { .. }));
        }
        unfinished
    }
}

fn script_error(Failure { message, line }: Failure) -> Error {
    Code::ScriptError.because(message.chars().take(MAX_MESSAGE_CHARS).collect::<String>()).with("line", line)
}

/// What a script has done, which a model must know before it tries again.
#[derive(Default)]
struct CallSummary {
    calls: u32,
    under_way: u32,
    /// How often each tool has run, or may have.
    ran: BTreeMap<String, u32>,
}

impl CallSummary {
    fn begin(&mut self, subject: &str) {
        self.calls += 1;
        self.under_way += 1;
        *self.ran.entry(subject.into()).or_default() += 1;
    }

    fn end(&mut self, subject: &str, outcome: &Outcome) {
        self.under_way -= 1;
        let was_refused = match outcome.code() {
            Some(code) => ![Code::HttpError, Code::TooLarge, Code::InternalError].contains(&code),
            None => outcome.status_code().is_some_and(|status| (300..500).contains(&status)),
        };
        if was_refused && let Some(times) = self.ran.get_mut(subject) {
            *times -= 1;
        }
    }

    fn add_to(self, error: Error) -> Error {
        let ran = self.ran.iter().filter(|(_, times)| **times > 0).take(MAX_NAMED_TOOLS);
        let ran: Vec<_> = ran.map(|(tool, times)| format!("{tool} ({times}×)")).collect();
        let history = match ran.as_slice() {
            [] => "No tool had run.".into(),
            ran => format!("These tools had already run, and nothing is undone: {}.", ran.join(", ")),
        };
        let hint = error.hint.as_ref().map(|advice| format!("{advice} {history}")).unwrap_or(history);
        error.hint(hint).with("calls", self.calls)
    }
}
