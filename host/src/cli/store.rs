//! `store import` and `store export`, and the check that a command uses its gateway's store.

use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Copied, Direction, Record, Transfer};
use serde_json::json;

use super::{
    args::{OneShot, Store},
    exit::Result,
    output,
    session::Session,
};

pub async fn transfer(session: &Session, command: Store) -> Result {
    session.require_grant("copying keys and secrets")?;
    let (direction, overwrites, destination) = match command {
        Store::Import { overwrite } => (Direction::IntoDatabase, overwrite, "the database"),
        Store::Export { overwrite } => (Direction::IntoFiles, overwrite, "the home folder"),
    };
    let results_folder = session.invoker.settings.results_dir.clone();
    let Copied { records, results, calls } =
        Transfer { direction, overwrites, results_folder }.run(&session.invoker.home).await?;
    if session.json {
        return output::line(json!({ "ok": true, "records": records, "results": results, "calls": calls }));
    }
    output::line(format!("Copied {records} records, {results} results and {calls} past calls to {destination}."))
}

/// A command that edited another store than the running gateway's would report a change that has no effect.
pub fn require_gateways_store(session: &Session, command: &OneShot) -> Result {
    let uses_store = matches!(
        command,
        OneShot::Key { command: Some(_) }
            | OneShot::User(_)
            | OneShot::Secret(_)
            | OneShot::Login(_)
            | OneShot::Logout { .. }
            | OneShot::Approve { .. }
            | OneShot::History { .. }
    );
    let home = &session.invoker.home;
    let Some(Ok(Some(gateway))) = uses_store.then(|| Record::of_running(home)) else { return Ok(()) };
    let own = home.database.as_ref().map(|database| &database.name);
    if own == gateway.database.as_ref() {
        return Ok(());
    }
    let describe = |name: Option<&String>| name.map_or("files".into(), |name| format!("the database {name}"));
    let mismatch: Error = Code::IoError.because(format!(
        "the running gateway keeps its data in {}, and this command would use {}",
        describe(gateway.database.as_ref()),
        describe(own)
    ));
    Err(mismatch.hint("Give both the same MCPO_STORE_URL, or stop the gateway with `mcpo-tools down`.").into())
}
