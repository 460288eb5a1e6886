//! An edit tool's result, read back so that what it foresaw can give way to what happened.

use mcpo_tools_shared::Code;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{effect::Effect, managed::NOT_APPLIED_HINT, watch::Seen};

#[derive(Serialize)]
pub struct Report {
    /// The keys that differ from tool to tool.
    #[serde(flatten)]
    rest: Map<String, Value>,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub effect: Effect,
}

impl Report {
    /// `None` for any text but the result of an edit that succeeded.
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest: Map<String, Value> = serde_json::from_str(text).ok()?;
        let warnings = serde_json::from_value(rest.shift_remove("warnings")?).ok()?;
        let restart_required = rest.shift_remove("restart_required")?.as_bool()?;
        let hint = rest.shift_remove("hint")?.as_str()?.to_owned();
        Some(Self { rest, warnings, effect: Effect { restart_required, hint } })
    }

    pub fn removed(&self) -> Option<&str> {
        self.rest.get("removed")?.as_str()
    }

    /// The servers whose entries the edit gave.
    pub fn written(&self) -> Vec<String> {
        let names = match self.rest.get("imported") {
            Some(Value::Array(imported)) => imported.as_slice(),
            _ => self.rest.get("server").map(std::slice::from_ref).unwrap_or_default(),
        };
        names.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub fn mark_dry_run(&mut self) {
        self.rest.insert("dry_run".into(), true.into());
        if self.rest.get("imported") != Some(&json!([])) {
            self.effect.hint = "Nothing was written.".into();
        }
    }

    /// Makes an error of the report, which keeps its other keys.
    pub fn mark_not_applied(&mut self, sentence: &str) {
        self.rest.insert("ok".into(), false.into());
        self.rest.insert("error".into(), json!(Code::ConfigNotApplied));
        self.rest.insert("message".into(), format!("the edit is saved, but has no effect yet. {sentence}").into());
        self.effect.hint = NOT_APPLIED_HINT.into();
    }

    /// Adds what was seen of the written servers. The hint of a single one replaces the report's own.
    pub fn record(&mut self, mut servers: Vec<Seen>) {
        if self.rest.contains_key("imported") {
            let states = servers.into_iter().map(|server| (server.name, json!(server.status.state)));
            self.rest.insert("states".into(), states.collect());
            return;
        }
        let Some(Seen { status, hint, .. }) = servers.pop() else { return };
        if let Some(hint) = hint {
            self.effect.hint = hint;
        }
        self.rest.insert("state".into(), json!(status.state));
        self.add("tool_count", status.tool_count);
        self.add("reason", status.problem);
        self.add("stderr_tail", status.stderr_tail);
    }

    fn add(&mut self, key: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.rest.insert(key.into(), value.into());
        }
    }
}
