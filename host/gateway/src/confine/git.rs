//! Has git commit as the user. The server gets their name and address, and none of their other settings, which may hold
//! or lead to credentials.

use std::{fs, io, path::Path, process::Stdio, time::Duration};

use mcpo_tools_os::atomic;
use tokio::{process::Command, time::timeout};

use crate::servers::start_context::StartContext;

const GIT_TIME: Duration = Duration::from_secs(5);

#[derive(Default, PartialEq)]
struct Identity {
    name: Option<String>,
    email: Option<String>,
}

/// Writes the identity to `.gitconfig` in the private home, where a repository's own settings still win over it. Gives the
/// variables for a project in which the user has another identity, as by `includeIf`, since all projects share that home.
pub async fn introduce(
    start: &StartContext<'_>,
    own: &Path,
    project: Option<&Path>,
) -> io::Result<Vec<(String, String)>> {
    if let Some(person) = start.placement.key.user.as_ref().and_then(|user| user.person_name()) {
        let identity = Identity { name: Some(person.into()), email: Some(person.into()) };
        return write(own, &identity).map(|()| Vec::new());
    }
    let in_project = async { Some(ask_git(start, project?).await) };
    let (usual, in_project) = tokio::join!(ask_git(start, "/".as_ref()), in_project);
    write(own, &usual)?;
    let Identity { name, email } = in_project.filter(|identity| *identity != usual).unwrap_or_default();
    let variables = [
        ("GIT_AUTHOR_NAME", &name),
        ("GIT_COMMITTER_NAME", &name),
        ("GIT_AUTHOR_EMAIL", &email),
        ("GIT_COMMITTER_EMAIL", &email),
    ];
    Ok(variables.into_iter().filter_map(|(variable, value)| Some((variable.into(), value.clone()?))).collect())
}

/// A server can write the repository's own settings, and could have them include any file. So those give no value here.
async fn ask_git(start: &StartContext<'_>, folder: &Path) -> Identity {
    let mut git = Command::new("git");
    git.args(["config", "--null", "--show-scope", "--get-regexp", r"^user\.(name|email)$"]).current_dir(folder);
    git.env_clear().envs(start.context().environment()).stdin(Stdio::null()).kill_on_drop(true);
    let printed =
        timeout(GIT_TIME, git.output()).await.ok().and_then(Result::ok).map(|ran| ran.stdout).unwrap_or_default();
    let printed = String::from_utf8_lossy(&printed);
    let fields = Vec::from_iter(printed.split('\0'));
    let mut identity = Identity::default();
    for [scope, setting] in fields.as_chunks().0 {
        let Some((key, value)) = setting.split_once('\n') else { continue };
        let slot = if key == "user.name" { &mut identity.name } else { &mut identity.email };
        *slot = ["system", "global"].contains(scope).then(|| value.into());
    }
    identity
}

/// The server may have added to its `.gitconfig`, so that is replaced only when the identity has changed. A copy that the
/// server cannot write says what was given last.
fn write(own: &Path, Identity { name, email }: &Identity) -> io::Result<()> {
    let line = |key, value: &Option<String>| {
        let quoted = value.as_ref()?.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
        Some(format!("\t{key} = \"{quoted}\"\n"))
    };
    let content =
        String::from_iter([Some("[user]\n".into()), line("name", name), line("email", email)].into_iter().flatten());
    let copy = own.join("gitconfig");
    let given = own.join("home/.gitconfig");
    let is_current = fs::read(&copy).map_or(true, |last| last == content.as_bytes());
    if !is_current || given.symlink_metadata().is_err() {
        atomic::replace(&given, content.as_bytes())?;
        atomic::replace(&copy, content.as_bytes())?;
    }
    Ok(())
}
