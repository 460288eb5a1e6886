//! `secret set`, `list` and `remove`. None of them shows a value.

use std::path::{self, Path, PathBuf};

use mcpo_tools_os::project::{personal_name, real_path, scoped_name};
use mcpo_tools_runtime::internal::Launch;
use mcpo_tools_shared::{Code, Error, mask::MIN_BYTES_IN_REPLIES, people::name_in, text};
use mcpo_tools_store::{PeopleFile, Secret as StoredSecret, SecretFile, checked_value};
use serde_json::json;

use super::{
    args::{Secret, Whose},
    exit::Result,
    gate, output, people,
    session::Session,
};

/// `input` is the value to set.
pub async fn secret(session: &Session, command: Secret, input: &str) -> Result {
    let file = SecretFile::new(&session.invoker.home);
    file.remove_leftovers();
    match command {
        Secret::Set { name, whose: Whose { user: Some(user) }, words, .. } => {
            let secret = given(session, &name, input, words).await?;
            let person = people::store_name(session, Some(&user)).await?;
            file.edit(|secrets| secrets.insert(personal_name(&name, person.as_deref()), secret)).await?;
            output::line(format!("Stored {name} for {user}. A server that is per user gets it as ${{secret:{name}}}"))
        }
        Secret::Set { name, words, .. } => {
            let secret = given(session, &name, input, words).await?;
            let project = owning_project(session, &name).await;
            file.edit(|secrets| secrets.insert(scoped_name(&name, project.as_deref()), secret)).await?;
            let place =
                project.map(|folder| format!(" for the own servers of {}", text::line(&folder.to_string_lossy())));
            let place = place.unwrap_or_default();
            output::line(format!("Stored {name}{place}. An entry uses it as ${{secret:{name}}}"))
        }
        Secret::List if session.json => output::line(json!({ "secrets": names(session, &file)? })),
        Secret::List => names(session, &file)?.iter().try_for_each(|name| {
            let shown = name.split_once('/').map_or(name.clone(), |(name, project)| format!("{name} (of {project})"));
            output::line(text::line(&shown))
        }),
        Secret::Remove { name, whose } => {
            let person = people::store_name(session, whose.user.as_deref()).await?;
            match remove(session, &file, &personal_name(&name, person.as_deref())).await? {
                Some(_) => output::line(format!("Removed {name}")),
                None => Err(Code::BadRequest
                    .because("there is no such secret")
                    .hint("`mcpo-tools secret list` has their names.")
                    .into()),
            }
        }
    }
}

/// The value in `input`, or the `command` if there is one.
async fn given(session: &Session, name: &str, input: &str, mut command: Vec<String>) -> Result<StoredSecret> {
    let Some(program) = command.first_mut() else {
        let value = checked_value(input)?;
        warn_if_short(name, value);
        return Ok(StoredSecret::Value(value.into()));
    };
    // The gateway runs it in another folder.
    if Path::new(program).components().count() > 1 {
        *program = path::absolute(&program).map_err(Error::io("find", &program))?.to_string_lossy().into();
    }
    let shown = text::revealed(&shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default());
    let intention = format!("This has the gateway run `{shown}` whenever it needs {name}.");
    gate::open(session, &intention).await?.require_grant("storing a command")?;
    Ok(StoredSecret::Command { command })
}

/// Without the secrets of people who have been removed.
fn names(session: &Session, file: &SecretFile) -> Result<Vec<String>> {
    let people = PeopleFile::new(&session.invoker.home).read()?;
    let shown = |stored: String| match stored
        .split_once('/')
        .and_then(|(name, scope)| Some((name, scope.strip_prefix("user ")?)))
    {
        Some((name, person)) => {
            (people.store_name(name_in(person)) == person).then(|| personal_name(name, Some(name_in(person))))
        }
        None => Some(stored),
    };
    Ok(file.read()?.into_keys().filter_map(shown).collect())
}

fn warn_if_short(name: &str, value: &str) {
    if value.len() < MIN_BYTES_IN_REPLIES {
        let warning = format!(
            "{name} is too short to mask, at under {MIN_BYTES_IN_REPLIES} bytes. If a server repeats it, callers see it"
        );
        output::remark("warning", &warning);
    }
}

/// The project's own value goes first.
async fn remove(session: &Session, file: &SecretFile, name: &String) -> Result<Option<StoredSecret>> {
    let own = scoped_name(name, owning_project(session, name).await.as_deref());
    Ok(file.edit(|secrets| secrets.remove(&own).or_else(|| secrets.remove(name))).await?)
}

/// The innermost of the caller's projects whose own servers use the secret. Otherwise it is the project that the
/// operator has named, unless a global server uses it. `None` stands for all servers.
async fn owning_project(session: &Session, name: &String) -> Option<PathBuf> {
    let client = session.invoker.client();
    let here = real_path(client.project.as_ref()?.as_ref());
    let launches = session.invoker.plan().await.map(|plan| plan.launches).unwrap_or_default();
    let users: Vec<_> =
        launches.iter().filter(|launch| launch.secret_names.contains(name)).map(Launch::project_path).collect();
    let innermost = users.iter().flatten().filter(|project| here.starts_with(project)).max().cloned();
    innermost.or((client.names_project && !users.contains(&None)).then_some(here))
}
