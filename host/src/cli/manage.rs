//! `add`, `remove`, `enable`, `disable` and `install`.

use std::path;

use mcpo_tools_runtime::{
    edit::Change,
    tool::request::{InstallRuntime, RemoveServer, UpsertServer},
};
use mcpo_tools_shared::{Error, text::line};
use serde_json::{Map, Value};

use super::{args::Add, browse::state_of, exit::Result, output, registry, rules::warn_of_entries, session::Session};

pub async fn add(session: &Session, add: Add) -> Result {
    if !session.options.privilege.opens_gate() && add.command.iter().any(|word| word.starts_with("--grant")) {
        output::remark("note", "All that follows `--` is for the server, so --grant has to come before it.");
    }
    let (program, args) = add.command.split_first().unzip();
    let confine = confine(&add)?;
    let members = [
        ("type", add.transport.map(Value::from)),
        ("url", add.url.map(Value::from)),
        ("headers", pairs(&add.header, "--header", &[':', '='])?),
        ("command", program.map(|program| program.as_str().into())),
        ("args", args.filter(|args| !args.is_empty()).map(Value::from)),
        ("env", pairs(&add.env, "--env", &['='])?),
        ("confine", confine),
    ];
    let mut entry: Value = members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    if let Some(published) = &add.from {
        let answers = add.env.iter().filter_map(|pair| pair.split_once('='));
        let answers = answers.map(|(name, value)| (name.trim().into(), value.into())).collect();
        let confine = entry.get("confine").cloned();
        entry = registry::entry(session, &add.name, published, add.remote, answers).await?;
        confine.into_iter().for_each(|confine| entry["confine"] = confine);
    }
    if let Some(per) = add.per {
        entry["per"] = per.into();
    }
    let request = UpsertServer { server_name: add.name.clone(), server_config_json: entry.to_string() };
    let outcome = session.call_gated(request).await;
    session.show(&outcome, |report: Value| {
        let verb = match report["action"].as_str() {
            Some("added") => "Added",
            Some("updated") => "Updated",
            _ => "Kept",
        };
        let state = report.get("state").map(|_| format!(": {}", state_of(&report))).unwrap_or_default();
        output::line(format!("{verb} {} in {}{state}", line(&add.name), text(&report["path"])))?;
        remarks(&report);
        Ok(())
    })?;
    if outcome.read::<Value>()?["state"] == "ready" {
        warn_of_entries(session, &[&add.name]).await;
    }
    Ok(())
}

/// Any of its flags asks for it. A relative path starts here, and not at the config's folder.
fn confine(add: &Add) -> std::result::Result<Option<Value>, Error> {
    let absolute = |given: &String| match given.starts_with(['~', '$']) {
        true => Ok(Value::from(given.as_str())),
        false => path::absolute(given).map(|path| path.to_string_lossy().into()).map_err(Error::io("find", given)),
    };
    let mut members = Map::new();
    for (key, paths) in [("read", &add.read), ("write", &add.write)] {
        if !paths.is_empty() {
            members.insert(key.into(), paths.iter().map(absolute).collect::<std::result::Result<_, _>>()?);
        }
    }
    if add.no_network {
        members.insert("network".into(), false.into());
    } else if !add.allow_host.is_empty() {
        members.insert("network".into(), add.allow_host.clone().into());
    }
    Ok(if members.is_empty() { add.confine.then_some(true.into()) } else { Some(members.into()) })
}

pub async fn remove(session: &Session, server: &str) -> Result {
    session
        .present(RemoveServer { server_name: server.into() }, |report: Value| {
            output::line(format!("Removed {} from {}", line(server), text(&report["path"])))?;
            remarks(&report);
            Ok(())
        })
        .await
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
            output::remark(key, words);
        }
    }
    if report["state"] != "ready" || report["restart_required"] == true {
        output::hint(&text(&report["hint"]));
    }
}

/// `None` if there are none. Values may be secrets, so the error quotes nothing.
fn pairs(given: &[String], flag: &str, separators: &[char]) -> std::result::Result<Option<Value>, Error> {
    let pair = |pair: &String| {
        let (name, value) = pair.split_once(separators)?;
        Some((name.trim().to_owned(), if separators.contains(&':') { value.trim() } else { value }.into()))
    };
    let pairs: Option<Map<_, _>> = given.iter().map(pair).collect();
    let pairs = pairs.ok_or_else(|| Error::usage(format!("{flag} takes NAME{}VALUE", separators[0])))?;
    Ok((!pairs.is_empty()).then(|| pairs.into()))
}
