//! Writing to the terminal, or to a pipe that may close.

use std::{
    fmt::Display,
    io::{self, ErrorKind, IsTerminal, Write},
    time::Duration,
};

use console::{Alignment, StyledObject, Term, measure_text_width, pad_str, style, truncate_str};
use indicatif::{ProgressBar, ProgressStyle};
use mcpo_tools_protocol::indent::indent;
use mcpo_tools_shared::{Error, text};
use serde_json::Value;
use tokio::sync::watch;

use super::exit::Result;

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// A reader that has seen enough, such as `head`, is not an error.
pub fn bytes(bytes: &[u8]) -> Result {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::io("write to", "stdout")(error).into()),
        _ => Ok(()),
    }
}

pub fn binary(content: &[u8]) -> Result {
    if is_terminal() {
        return Err(Error::usage("the component is binary: redirect it, or use -o FILE").into());
    }
    bytes(content)
}

/// Any outside text in it must have been through [`text`].
pub fn line(line: impl Display) -> Result {
    bytes(format!("{line}\n").as_bytes())
}

/// Prints compact JSON indented.
pub fn pretty(json: &str) -> Result {
    line(text::json(&indent(json)))
}

/// A remark on stderr, such as `warning: …`.
pub fn remark(label: &'static str, remark: &str) {
    let styled = style(format!("{label}:")).for_stderr().bold();
    let styled = match label {
        "error" => styled.red(),
        "warning" => styled.yellow(),
        _ => styled.cyan(),
    };
    let _ = writeln!(io::stderr(), "{styled} {}", text::lines(remark.trim_end()));
}

pub fn hint(hint: &str) {
    remark("hint", hint);
}

pub fn error(error: &Error) {
    remark("error", &error.message);
    if let Some(tail) = error.details.get("stderr_tail").and_then(Value::as_str).filter(|tail| !tail.is_empty()) {
        remark("stderr_tail", &format!("\n{tail}"));
    }
    if let Some(advice) = &error.hint {
        hint(advice);
    }
}

pub fn state(state: &str) -> StyledObject<String> {
    let styled = style(text::line(state).into_owned());
    match state {
        "ready" | "ok" => styled.green(),
        "starting" | "idle" | "needs_login" | "disabled" | "unknown" | "skipped" => styled.yellow(),
        _ => styled.red(),
    }
}

/// Aligned under a header on a terminal, and separated by tabs elsewhere.
pub fn table<const N: usize>(header: [&str; N], rows: Vec<[String; N]>) -> Result {
    if !is_terminal() {
        return rows.iter().try_for_each(|row| line(row.join("\t")));
    }
    let header = header.map(|title| style(title).bold().to_string());
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let columns = usize::from(Term::stdout().size().1);
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        line(truncate_str(cells.collect::<Vec<_>>().join("  ").trim_end(), columns, "…"))
    })
}

/// Shows the latest `progress` beside a spinner until `work` is done. Off a terminal, nothing shows.
pub async fn spin<T>(mut progress: watch::Receiver<String>, work: impl Future<Output = T>) -> T {
    let look = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(look).with_message("Working");
    let ticking = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if progress.has_changed().unwrap_or(false) {
                spinner.set_message(text::line(&progress.borrow_and_update()).into_owned());
            }
            spinner.tick();
        }
    };
    let outcome = tokio::select! { outcome = work => outcome, never = ticking => never };
    spinner.finish_and_clear();
    outcome
}
