//! On a terminal, a gated command that has no grant says what it will do, and asks. Elsewhere it stays forbidden.

use mcpo_tools_runtime::tool::Privilege;
use mcpo_tools_shared::text;

use super::{
    args::{Key, OneShot, People, Store},
    exit::{Exit, Result},
    input, output,
    session::Session,
    terminal,
};

/// Whether there is a person whose answer can take the place of the grant. The lesser privilege has its own questions.
pub fn can_ask(session: &Session) -> bool {
    session.options.privilege == Privilege::None && terminal::has_person()
}

/// The session with the grant if the person agrees to `intention`, and as it is if no one can be asked.
pub async fn open(session: &Session, intention: &str) -> Result<Session> {
    if !can_ask(session) {
        return Ok(session.clone());
    }
    confirm(intention).await?;
    Ok(session.granted())
}

/// Any outside text in `intention` must have been through [`text::revealed`].
pub async fn confirm(intention: &str) -> Result {
    if input::confirm(format!("{intention}\nGo ahead?")).await? {
        return Ok(());
    }
    output::remark("note", "nothing was changed");
    Err(Exit::Failed)
}

/// As [`open`], for a command whose arguments say all that it will do. The others ask for themselves.
pub async fn open_for(session: &Session, command: &OneShot) -> Result<Session> {
    let shown = |name: &str| text::revealed(name);
    let intention = match command {
        OneShot::Remove { servers } => format!("This removes {} from the config.", shown(&servers.join(", "))),
        OneShot::Enable { server } => format!("This switches {} on, and so runs its program.", shown(server)),
        OneShot::Disable { server } => format!("This switches {} off.", shown(server)),
        OneShot::Approve { server, yes: true } => {
            format!("This accepts every change to the tools of {}.", shown(server))
        }
        OneShot::Import { file: Some(file), dry_run: false, .. } => format!(
            "This adds the servers of {} to the config, and runs their programs. --dry-run lists them.",
            shown(&file.to_string_lossy())
        ),
        OneShot::Find { .. } => "This sends your words to the MCP registry, where anyone can publish.".into(),
        OneShot::Install { package_spec } => {
            format!("This has pip install {}, and runs it.", shown(package_spec.as_deref().unwrap_or("mcpo")))
        }
        OneShot::Update { server, .. } => format!("This downloads another version of {}, and runs it.", shown(server)),
        OneShot::Key { command: Some(Key::Add { name, .. }) } => {
            format!("This makes a key with which {} can call your servers.", shown(name))
        }
        OneShot::Key { command: Some(Key::Remove { name }) } => format!("This ends the key of {}.", shown(name)),
        OneShot::Key { command: Some(Key::Rotate { name, .. }) } => {
            format!("This ends the key of {}, and makes another.", shown(name))
        }
        OneShot::User(People::Remove { name }) => {
            format!("This ends all that {} has open, and sets their data aside.", shown(name))
        }
        OneShot::Store(Store::Import { .. }) => "This copies your keys, secrets and sign-ins into the database.".into(),
        OneShot::Store(Store::Export { .. }) => {
            "This writes the database's keys, secrets and sign-ins to the home folder, unencrypted.".into()
        }
        // The first shows the changes and asks, and the second writes nothing.
        OneShot::Approve { .. } | OneShot::Import { dry_run: true, .. } if can_ask(session) => {
            return Ok(session.granted());
        }
        _ => return Ok(session.clone()),
    };
    open(session, &intention).await
}
