//! A privileged edit: lock, run the guest on a copy, commit, and see what the gateway makes of it.

mod commit;
mod follow;

use std::{fs::File, path::Path, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::follow::Follower;
pub use self::follow::connecting;
use crate::{
    Outcome, Privilege,
    catalog::Tool,
    files::{self, folder_of},
    handle::Host,
    outcome::Fault,
    parameters::Parameters,
    sandbox::Stage,
    target::Target,
};

/// Each edit ahead in the queue may wait for a server.
const LOCK_TIME: Duration = Duration::from_mins(15);

const MAX_TRIES: u32 = 5;

/// An edit's result, with the keys that the host reads or amends.
#[derive(Deserialize, Serialize)]
struct Report {
    #[serde(flatten)]
    rest: Map<String, Value>,
    warnings: Vec<String>,
    restart_required: bool,
    hint: String,
}

pub async fn run(
    host: &Host,
    tool: &Tool,
    parameters: &Parameters,
    target: &Target,
    config: &Path,
) -> Result<Outcome, Fault> {
    let attempt = async || {
        let stage = Stage::new(config, Stage::read(config), &host.home.cache)?;
        let outcome = host.run(tool, parameters, target, Some(&stage), Privilege::UnsandboxedExec).await?;
        let report: Report = outcome.read().map_err(|fault| match stage.unreadable() {
            Some(cause) if &*fault.error == "io_error" => cause,
            _ => fault,
        })?;
        Ok::<_, Fault>((stage, report))
    };
    if host.options.dry_run {
        let (_, mut report) = attempt().await?;
        report.rest.insert("dry_run".into(), true.into());
        return Ok(Outcome::of(&Report { hint: "Nothing was written.".into(), ..report }));
    }
    let real = commit::resolve(config).map_err(Fault::io("follow", config))?;
    let folder = folder_of(&real);
    if !folder.exists() {
        // A refused edit leaves no folders behind.
        attempt().await?;
        files::create_folder(folder).map_err(Fault::io("create", folder))?;
    }
    // The folder, because the file is replaced and a lock file would litter it.
    let lock = File::open(folder).map_err(Fault::io("open", folder))?;
    let lock = tokio::time::timeout(LOCK_TIME, files::lock(lock)).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
    let lock = lock.map_err(Fault::io("lock", folder))?;

    let follower = Follower::new(host, target, config);
    let interrupted = follower.await_turn().await?;
    let mut tries = 0..MAX_TRIES;
    let (stage, mut report, written, before) = loop {
        tries
            .next()
            .ok_or_else(|| Fault::new("io_error", "another program keeps writing the config, so it was left alone"))?;
        let (stage, report) = attempt().await?;
        let written = stage.changed()?;
        let before = follower.survey(&stage, &report, written.is_some()).await?;
        // An editor takes no lock, and the survey can take seconds.
        if stage.holds(config, &Stage::read(config)) {
            break (stage, report, written, before);
        }
    };
    let mut reloads = true;
    if let Some(bytes) = written {
        let committed = commit::commit(&real, stage.original(), &bytes).map_err(Fault::io("write", &real))?;
        reloads = !committed.bind_mount;
        report.warnings.extend(committed.warnings.into_iter().chain(interrupted));
    }
    // Plain mcpo loses a connecting server to any write, so the next edit waits behind the lock.
    let _lock = (!target.managed).then_some(lock);
    follower.follow(before, reloads, &mut report).await?;
    Ok(Outcome::of(&report))
}
