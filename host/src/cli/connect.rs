//! `connect`: our one entry in another client's own config.

use std::{env, path::Path};

use serde_json::{Value, json};

use super::{clients::Client, exit::Result, import, input, manage::items, output, session::Session};
use crate::{
    daemon::shared::Membership,
    error::{Code, Fault},
    os::{commit, files},
    seam::ClientEdit,
    settings::{SETTINGS, Scope, Settings},
    store::ConfigCopy,
    text,
};

pub async fn connect(session: &Session, client: Client, print: bool, import: bool) -> Result {
    let program = env::current_exe().map_err(Fault::internal)?;
    let entry = client.entry(&program.to_string_lossy(), &arguments(&session.invoker.settings, client));
    let mut edit = ClientEdit {
        is_toml: client == Client::Codex,
        section: client.section().into(),
        entry: entry.to_string(),
        moved: Vec::new(),
    };
    let file = client.user_file();
    let component = &session.invoker.component;
    if print {
        output::remark("note", &format!("This belongs in {}.", file.display()));
        let snippet = component.connect(b"", &edit).await?;
        return output::line(text::lines(String::from_utf8_lossy(&snippet).trim()));
    }
    if import && file.exists() {
        // A file that cannot take our entry stops this before anything is imported.
        edited(session, &file, &edit).await?;
        edit.moved = bring_over(session, &file).await?;
    }
    let is_changed = write(session, &file, &edit).await?;
    let shown = file.to_string_lossy();
    if session.invoker.settings.base_url.is_some() && session.invoker.settings.api_key.is_some() {
        output::remark("warning", "the API key was not written: give the entry MCPO_API_KEY as a variable");
    }
    if session.json {
        let report = json!({ "ok": true, "path": shown, "changed": is_changed, "moved": edit.moved });
        return output::line(text::json(&report.to_string()));
    }
    if !is_changed {
        return output::line(format!("{} is connected already, in {}", client.name(), text::line(&shown)));
    }
    output::line(format!("Connected {} in {}. Restart it to use mcpo-tools.", client.name(), text::line(&shown)))
}

/// A client starts us with few variables, so each setting but the key becomes a flag.
fn arguments(settings: &Settings, client: Client) -> Vec<String> {
    let mut settings = settings.clone();
    settings.max_result_chars.get_or_insert(client.result_cap());
    let mut args = vec!["serve".to_owned()];
    args.extend(settings.base_url.is_none().then(|| "--up".into()));
    for (variable, value) in settings.variables(&[Scope::Guest, Scope::Host, Scope::Gateway]) {
        let setting = SETTINGS.iter().find(|setting| setting.variable == variable);
        args.extend(setting.map(|setting| format!("--{}", setting.nickname.map_or(setting.flag(), String::from))));
        args.push(value);
    }
    args
}

/// Imports the client's servers, and returns its own names for those that are ready here.
async fn bring_over(session: &Session, file: &Path) -> Result<Vec<String>> {
    let (invoker, privilege) = (&session.invoker, session.options.privilege);
    // Only a running gateway can show that a server works.
    let membership = Membership::new(&invoker.settings, &invoker.home, privilege);
    if invoker.settings.base_url.is_none() && privilege.opens_gate() {
        membership.join().await?;
    }
    let report: Value = match import::run(session, file, input::text_of(file)?, false, session.options).await.read() {
        Err(fault) if fault.is(Code::NoMcpServersInConfig) => return Ok(Vec::new()),
        report => report?,
    };
    if !session.json {
        import::show(&report, "Imported")?;
    }
    items(&report["warnings"]).filter_map(Value::as_str).for_each(|warning| output::remark("warning", warning));
    let mut moved = Vec::new();
    for name in items(&report["imported"]).filter_map(Value::as_str) {
        let theirs = report["renamed"][name].as_str().unwrap_or(name);
        // A skipped server may have the same name in another part of the file.
        if report["states"][name] == "ready" && items(&report["skipped"]).all(|skipped| skipped["name"] != theirs) {
            moved.push(theirs.into());
        } else {
            output::remark(
                "note",
                &format!("{name} stays in the client's config too. `mcpo-tools show {name}` gives its state here."),
            );
        }
    }
    Ok(moved)
}

/// The file's content if there is one, and what it is to be.
async fn edited(session: &Session, file: &Path, edit: &ClientEdit) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
    let old = ConfigCopy::read(file).map_err(|reason| Fault::new(Code::IoError, reason))?.map(|version| version.bytes);
    let new = session.invoker.component.connect(old.as_deref().unwrap_or_default(), edit).await.map_err(|fault| {
        Fault::new(fault.error, format!("{} was left alone: {}", file.display(), fault.message))
            .hint("Correct the file, or use --print and paste the entry yourself.")
    })?;
    Ok((old, new))
}

/// Whether that changed the file.
async fn write(session: &Session, file: &Path, edit: &ClientEdit) -> Result<bool> {
    let (old, new) = edited(session, file, edit).await?;
    if old.as_ref() == Some(&new) {
        return Ok(false);
    }
    let writing = || {
        let real = commit::resolve(file)?;
        files::create_folder(files::folder_of(&real))?;
        commit::commit(&real, old.as_deref(), &new)
    };
    if let Some(cause) = writing().map_err(Fault::io("write", file))?.backup_failure {
        output::remark("warning", &format!("no backup was kept: {cause}"));
    }
    Ok(true)
}
