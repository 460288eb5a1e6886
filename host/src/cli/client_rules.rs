//! Finds the files in which a client keeps the rules for its servers.

use std::{
    collections::BTreeSet,
    fs,
    path::{self, Path, PathBuf},
};

use clap::ValueEnum;
use mcpo_tools_os::{
    desktop::by_system,
    files::{folder_of, same_file},
    project,
};
use mcpo_tools_runtime::internal::{Origin, RuleFile};

use super::{clients::Client, input, session::Session};

/// What `connect` does with a client's servers.
#[derive(Clone, Copy, PartialEq)]
pub enum Moving {
    Nothing,
    Import,
    Wrap,
}

/// What the place of an imported file says of it. A client's own config belongs to no project.
pub async fn origin(session: &Session, file: &Path, text: &str, moving: Moving) -> Origin {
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
    }
    let starts_in_project = client.is_some_and(|client| client.project_file().is_some());
    Origin {
        client: client.map(Client::name),
        project,
        starts_in_project,
        rule_files,
        is_moving: moving != Moving::Nothing,
        is_wrapping: moving == Moving::Wrap,
    }
}

/// The client, and the folder at which the file's relative paths start.
fn owner_of(file: &Path) -> (Option<Client>, Option<&Path>) {
    let clients = || Client::value_variants().iter().copied();
    if let Some(client) = clients().find(|client| client.user_files().iter().any(|own| same_file(own, file))) {
        return (Some(client), None);
    }
    let client = clients().find(|client| client.project_file().is_some_and(|place| file.ends_with(place)));
    let depth = client.and_then(Client::project_file).map_or(1, |place| place.split('/').count());
    (client, file.ancestors().nth(depth))
}

fn read_rules(client: Client, imported: &Path, projects: &BTreeSet<String>) -> Vec<RuleFile> {
    let own = client.user_file();
    let (beside_own, in_project) = rule_places(client);
    let mut places: Vec<_> = beside_own.iter().map(|place| (None, folder_of(&own).join(place))).collect();
    places.push((None, own.clone()));
    for project in projects {
        let files = in_project.iter().copied().chain(client.project_file());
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

/// From the folder of the client's own config, and from a project's folder.
fn rule_places(client: Client) -> (Vec<&'static str>, Vec<&'static str>) {
    match client {
        Client::ClaudeCode => {
            let settings = if Client::has_claude_folder() { "settings.json" } else { ".claude/settings.json" };
            let managed = by_system(
                "/etc/claude-code/managed-settings.json",
                "/Library/Application Support/ClaudeCode/managed-settings.json",
                r"C:\Program Files\ClaudeCode\managed-settings.json",
            );
            (vec![settings, managed], vec![".claude/settings.json", ".claude/settings.local.json"])
        }
        Client::GeminiCli => (vec!["mcp-server-enablement.json", "policies"], vec![".gemini/policies"]),
        Client::Cursor => (vec!["cli-config.json"], vec![".cursor/cli.json"]),
        Client::Vscode => (vec!["settings.json"], vec![".vscode/settings.json"]),
        Client::Opencode => (vec!["opencode.json", "config.json"], vec!["opencode.jsonc", ".opencode/opencode.json"]),
        Client::ClaudeDesktop | Client::Windsurf | Client::Cline | Client::Zed | Client::Codex => Default::default(),
    }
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
