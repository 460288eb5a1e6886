//! `run`.

use mcpo_tools_runtime::tool::request::RunScript;
use mcpo_tools_shared::Error;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{call::print_body, exit::Result, output, session::Session};

#[derive(Deserialize)]
struct Returned {
    value: Box<RawValue>,
    logs: Vec<String>,
    #[serde(default)]
    notes: Vec<String>,
    hint: Option<String>,
}

/// The value goes to stdout, and the script's log to stderr.
pub async fn run(session: &Session, script: String, timeout_seconds: Option<f64>) -> Result {
    let outcome = session.call_interactively(RunScript { script, timeout_seconds }).await;
    if !session.json {
        outcome.read::<Returned>().map_err(with_log_and_line)?;
    }
    session.show(&outcome, |returned: Returned| {
        returned.logs.iter().for_each(|line| output::remark("log", line));
        returned.notes.iter().for_each(|note| output::remark("note", note));
        returned.hint.as_deref().inspect(|hint| output::hint(hint));
        print_body(returned.value.get())
    })
}

fn with_log_and_line(mut error: Error) -> Error {
    for line in error.details.get("logs").and_then(Value::as_array).into_iter().flatten() {
        output::remark("log", line.as_str().unwrap_or_default());
    }
    if let Some(line) = error.details.get("line").and_then(Value::as_u64) {
        error.message = format!("line {line}: {}", error.message);
    }
    error
}
