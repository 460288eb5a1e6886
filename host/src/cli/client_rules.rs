//! Finds the files in which a client keeps the rules for its servers.

use std::{
    collections::BTreeSet,
    fs,
    path::{self, Path, PathBuf},
};

use mcpo_tools_os::{desktop::by_system, files::same_file, project};
use mcpo_tools_runtime::internal::{ConnectMode, Origin, RuleFile};
use mcpo_tools_shared::clients::{CLIENTS, Client};

use super::{clients, input, session::Session};

/// What `connect` is doing with the servers that it imports.
#[derive(Clone, Copy)]
pub struct Moving<'a> {
    pub mode: ConnectMode,
    /// The keys that lead to each server which an earlier run has moved.
    pub earlier: &'a [Vec<String>],
    /// The allow rules that an earlier run has given the client, which are not the user's.
    pub own_rules: &'a [String],
}

impl Moving<'_> {
    pub const NOTHING: Self = Self { mode: ConnectMode::EntryOnly, earlier: &[], own_rules: &[] };
}

/// Works out from an imported file's place which client and project the file belongs to.
/// A client's own config belongs to no project.
pub async fn origin(session: &Session, file: &Path, text: &str, moving: Moving<'_>) -> Origin {
    let file = path::absolute(file).unwrap_or_else(|_| file.into());
    let (client, project) = owner_of(&file);
    let project = project.map(|project| project::real_path(project).to_string_lossy().into_owned());
    let mut rule_files = Vec::new();
    if let Some(client) = client {
        let mut projects = BTreeSet::from_iter(project.clone());
        if project.is_none() {
            projects.extend(session.invoker.component.projects_in(text).await.unwrap_or_default());
            projects.extend(session.invoker.client().project.clone());
        }
        rule_files = read_rules(client, &file, &projects);
        let allow_file = client.allow_file.map(clients::path_of).filter(|_| !moving.own_rules.is_empty());
        for rules in rule_files.iter_mut().filter(|rules| allow_file.as_deref() == Some(rules.path.as_ref())) {
            if let Ok(text) = &mut rules.text
                && let Ok(without) =
                    session.invoker.component.edit_allowed(text.as_bytes(), &[], moving.own_rules).await
            {
                *text = String::from_utf8_lossy(&without).into();
            }
        }
    }
    Origin {
        client: client.map(|client| client.name.into()),
        project,
        rule_files,
        is_moving: moving.mode != ConnectMode::EntryOnly,
        is_wrapping: moving.mode == ConnectMode::Wrap,
        moved: moving.earlier.into(),
        system: by_system("linux", "darwin", "win32").into(),
    }
}

/// The client, and the folder at which the file's relative paths start.
fn owner_of(file: &Path) -> (Option<&'static Client>, Option<&Path>) {
    if let Some(client) =
        CLIENTS.iter().find(|client| clients::user_files(client).iter().any(|own| same_file(own, file)))
    {
        return (Some(client), None);
    }
    let client = CLIENTS.iter().find(|client| client.project_file.is_some_and(|place| file.ends_with(place)));
    let depth = client.and_then(|client| client.project_file).map_or(1, |place| place.split('/').count());
    (client, file.ancestors().nth(depth))
}

fn read_rules(client: &Client, imported: &Path, projects: &BTreeSet<String>) -> Vec<RuleFile> {
    let mut places: Vec<_> = client.user_rules.iter().map(|place| (None, clients::path_of(*place))).collect();
    places.push((None, clients::user_file(client)));
    for project in projects {
        let files = client.project_rules.iter().copied().chain(client.project_file);
        places.extend(files.map(|place| (Some(project), Path::new(project).join(place))));
    }
    // The home folder may be a project too, whose files are then the user's.
    let mut seen = BTreeSet::from([project::real_path(imported)]);
    let mut rule_files = Vec::new();
    for (project, place) in places {
        for path in files_at(&place).into_iter().filter(|path| seen.insert(project::real_path(path))) {
            let text = input::text_of(&path).map_err(|error| error.message);
            rule_files.push(RuleFile { path: path.to_string_lossy().into(), project: project.cloned(), text });
        }
    }
    rule_files
}

/// A file that may exist, or the TOML files of a folder.
fn files_at(place: &Path) -> Vec<PathBuf> {
    if let Ok(entries) = fs::read_dir(place) {
        let paths = entries.flatten().map(|entry| entry.path());
        return paths.filter(|path| path.extension().is_some_and(|kind| kind == "toml")).collect();
    }
    let is_missing = fs::metadata(place)
        .is_err_and(|error| matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory));
    if is_missing { Vec::new() } else { vec![place.into()] }
}
