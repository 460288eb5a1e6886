//! `remove`, `enable`, `disable` and `install`, and how the report of an edit is shown.

use mcpo_tools_runtime::{
    edit::Change,
    tool::request::{InstallRuntime, RemoveServer},
};
use mcpo_tools_shared::{summary::last_lines, text::line};
use serde_json::Value;

use super::{browse::state_of, exit::Result, output, session::Session};

/// How much of a failed server's stderr is shown. `logs` has the rest.
const STDERR_LINES: usize = 15;

/// A name that fails does not keep the others from being removed.
pub async fn remove(session: &Session, servers: &[String]) -> Result {
    let mut outcome = Ok(());
    for server in servers {
        let show = |report: Value| {
            output::line(format!("Removed {} from {}", line(server), text(&report["path"])))?;
            remarks(&report);
            Ok(())
        };
        if let Err(exit) = session.present(RemoveServer { server_name: server.clone() }, show).await {
            outcome = Err(exit.said());
        }
    }
    outcome
}

pub async fn switch(session: &Session, server: &str, on: bool) -> Result {
    let outcome = session
        .invoker
        .change(if on { "enable" } else { "disable" }, Change::Switch { server, on }, session.options)
        .await;
    session.show(&outcome, |report: Value| {
        let state = report.get("state").filter(|_| on).map(|_| format!(": {}", state_of(&report))).unwrap_or_default();
        output::line(format!(
            "{} {} in {}{state}",
            if on { "Enabled" } else { "Disabled" },
            line(server),
            text(&report["path"])
        ))?;
        remarks(&report);
        Ok(())
    })
}

pub async fn install(session: &Session, package_spec: Option<String>) -> Result {
    session
        .present(InstallRuntime { package_spec }, |report: Value| {
            output::line(format!("mcpo {} runs in {}", text(&report["mcpo_version"]), text(&report["python"])))
        })
        .await
}

pub fn text(value: &Value) -> String {
    line(value.as_str().unwrap_or_default()).into_owned()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn remarks(report: &Value) {
    let kept: Vec<_> = items(&report["kept"]).map(text).collect();
    if !kept.is_empty() {
        output::remark("note", &format!("kept the old entry's {}", kept.join(", ")));
    }
    let dropped: Vec<_> = items(&report["dropped"]).map(text).collect();
    if !dropped.is_empty() {
        output::remark("warning", &format!("the new entry lacks what the old one had: {}", dropped.join(", ")));
    }
    for (key, label) in [("changes", "changed"), ("warnings", "warning")] {
        for remark in items(&report[key]) {
            output::remark(label, &text(remark));
        }
    }
    for key in ["reason", "stderr_tail"] {
        if let Some(words) = report[key].as_str().filter(|words| !words.is_empty()) {
            output::remark(key, &last_lines(words, STDERR_LINES));
        }
    }
    if report["state"] != "ready" || report["restart_required"] == true {
        output::hint(&text(&report["hint"]));
    }
}
