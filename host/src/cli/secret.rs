//! `secret set`, `list` and `remove`. None of them shows a value.

use std::path::PathBuf;

use serde_json::json;

use super::{args::Secret, exit::Result, output, session::Session};
use crate::{
    error::{Code, Fault},
    project::{real_path, scoped_name},
    seam::Launch,
    store::SecretFile,
    text,
};

const MAX_VALUE_BYTES: usize = 64 << 10;

/// `input` is the value to set.
pub async fn secret(session: &Session, command: Secret, input: &str) -> Result {
    let file = SecretFile::new(&session.invoker.home);
    file.remove_leftovers();
    match command {
        Secret::Set { name, .. } => {
            let value = value_of(input)?;
            let project = owning_project(session, &name).await;
            file.edit(|secrets| secrets.insert(scoped_name(&name, project.as_deref()), value.into())).await?;
            let place =
                project.map(|folder| format!(" for the own servers of {}", text::line(&folder.to_string_lossy())));
            let place = place.unwrap_or_default();
            output::line(format!("Stored {name}{place}. An entry uses it as ${{secret:{name}}}"))
        }
        Secret::List if session.json => output::line(json!({ "secrets": Vec::from_iter(file.read()?.keys()) })),
        Secret::List => file.read()?.keys().try_for_each(|name| {
            let shown = name.split_once('/').map_or(name.clone(), |(name, project)| format!("{name} (of {project})"));
            output::line(text::line(&shown))
        }),
        Secret::Remove { name } => match remove(session, &file, &name).await? {
            Some(_) => output::line(format!("Removed {name}")),
            None => Err(Fault::new(Code::BadRequest, "there is no such secret")
                .hint("`mcpo-tools secret list` has their names.")
                .into()),
        },
    }
}

/// The project's own value goes first.
async fn remove(session: &Session, file: &SecretFile, name: &String) -> Result<Option<String>> {
    let own = scoped_name(name, owning_project(session, name).await.as_deref());
    Ok(file.edit(|secrets| secrets.remove(&own).or_else(|| secrets.remove(name))).await?)
}

/// The innermost of the caller's projects whose own servers use the secret. Otherwise it is the project that the
/// operator has named, unless a global server uses it. `None` stands for all servers.
async fn owning_project(session: &Session, name: &String) -> Option<PathBuf> {
    let client = session.invoker.client();
    let here = real_path(client.project.as_ref()?.as_ref());
    let launches = session.plan().await.map(|plan| plan.launches).unwrap_or_default();
    let users: Vec<_> =
        launches.iter().filter(|launch| launch.secret_names.contains(name)).map(Launch::project_path).collect();
    let innermost = users.iter().flatten().filter(|project| here.starts_with(project)).max().cloned();
    innermost.or((client.names_project && !users.contains(&None)).then_some(here))
}

/// The line break that `echo` or an editor adds is no part of it.
fn value_of(input: &str) -> std::result::Result<&str, Fault> {
    match input.trim_end_matches(['\r', '\n']) {
        "" => Err(Fault::usage("the value is empty")),
        value if value.contains('\0') => Err(Fault::usage("the value has a NUL character")),
        value if value.len() > MAX_VALUE_BYTES => {
            Err(Fault::new(Code::TooLarge, format!("the value is over {} KiB", MAX_VALUE_BYTES >> 10)))
        }
        value => Ok(value),
    }
}
