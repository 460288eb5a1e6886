//! `call`.

use mcpo_tools_os::files::expand_home;
use mcpo_tools_runtime::tool::{CallResult, request::CallTool};
use mcpo_tools_shared::{Code, Error, text};
use serde_json::{Value, value::RawValue};

use super::{args::Call, exit::Result, input, output, save::Destination, session::Session};

pub async fn call(session: &Session, call: Call, stdin: String) -> Result {
    let (server, tool, words) = call.parts()?;
    let arguments = arguments_of(&words, stdin)?;
    let request = CallTool {
        server_name: server.into(),
        tool_name: tool.into(),
        arguments_json: Some(arguments),
        timeout_seconds: call.timeout,
    };
    // The file is opened first, so that a tool does not run for a result that cannot be kept.
    let destination = call.output.as_deref().map(Destination::open).transpose()?;
    let outcome = session.call_interactively(request).await;
    if let Some(destination) = destination.filter(|_| !outcome.is_failure()) {
        let body = outcome.read::<CallResult>()?.body;
        destination.save(&session.invoker.component.file_content(body.get()).await?)?;
        return session.show(&outcome, |called: CallResult| remarks(&called));
    }
    session.show(&outcome, show)
}

pub fn arguments_of(words: &[String], stdin: String) -> std::result::Result<String, Error> {
    match words {
        [only] if only == "-" => Ok(stdin),
        [only] if only.trim_start().starts_with('{') => Ok(only.clone()),
        pairs => object_of(pairs),
    }
}

fn remarks(called: &CallResult) -> Result {
    for note in &called.notes {
        output::remark("note", note);
    }
    if let Some(message) = &called.message {
        let error = Code::ToolError.because(format!("{message} (HTTP {})", called.status_code));
        let typing = if called.status_code == 422 { "\nGive a list or an object as key:=JSON." } else { "" };
        return Err(error.hint(called.hint.clone().unwrap_or_default() + typing).into());
    }
    if called.structured.is_some() {
        output::remark("note", "the tool also gave structured content, which --json or --raw shows");
    }
    Ok(())
}

fn show(called: CallResult) -> Result {
    remarks(&called)?;
    print_body(called.body.get())
}

/// A pipe always gets JSON; a person gets text as text.
pub fn print_body(body: &str) -> Result {
    if !output::is_terminal() {
        return output::line(text::json(body));
    }
    match serde_json::from_str::<String>(body) {
        Ok(prose) => output::line(text::lines(prose.trim_end_matches('\n'))),
        Err(_) => output::pretty(body),
    }
}

/// Joins the pairs as text, so that numbers keep their digits. Values may be secrets, so errors name only keys.
fn object_of(pairs: &[String]) -> std::result::Result<String, Error> {
    let mut keys = Vec::new();
    let mut members = Vec::new();
    for (position, pair) in (1..).zip(pairs) {
        let Some((key, value)) = pair.split_once('=').filter(|(key, _)| !["", ":", "@"].contains(key)) else {
            return Err(Error::usage(format!("argument {position} is neither key=text nor key:=json nor key@=file")));
        };
        let (key, json) = if let Some(key) = key.strip_suffix(':') {
            (key, checked_json(key, value)?.into())
        } else if let Some(key) = key.strip_suffix('@') {
            (key, Value::from(input::text_of(&expand_home(value))?).to_string())
        } else {
            (key, Value::from(unambiguous(key, value)?).to_string())
        };
        if keys.contains(&key) {
            let hint = format!("For a list, use {key}:='[\"a\", \"b\"]'.");
            return Err(Error::usage(format!("{key} is given twice")).hint(hint));
        }
        keys.push(key);
        members.push(format!("{}:{json}", Value::from(key)));
    }
    Ok(format!("{{{}}}", members.join(",")))
}

/// Refuses `@path`, which curl's users write for a file's text. A handle or a package's scope, such as `@alice`, passes.
fn unambiguous<'a>(key: &str, value: &'a str) -> std::result::Result<&'a str, Error> {
    let Some(name) = value.strip_prefix('@').filter(|name| !name.is_empty()) else { return Ok(value) };
    let path = expand_home(name);
    let looks_like_path = name == "-"
        || path.is_absolute()
        || name.starts_with(['.', '/', '~'])
        || (path.extension().is_some() && !name.contains([' ', '@']));
    if !looks_like_path && !path.is_file() {
        return Ok(value);
    }
    let error = Error::usage(format!("{key}=@… is ambiguous, since it could mean a file or a text"));
    Err(error
        .hint(format!("For a file's text, write {key}@=FILE. For text that starts with @, write {key}:='\"@…\"'.")))
}

fn checked_json<'a>(key: &str, value: &'a str) -> std::result::Result<&'a str, Error> {
    serde_json::from_str::<&RawValue>(value).map(RawValue::get).map_err(|error| {
        Error::usage(format!("{key}:= is not followed by JSON: {error}")).hint(format!("For text, use {key}=."))
    })
}
