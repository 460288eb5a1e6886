//! Which instance of an entry a caller gets, and where that one runs.

use std::path::{Path, PathBuf};

use mcpo_tools_protocol::client_info::{Abilities, Root};
use mcpo_tools_runtime::internal::{CallError, Launch, Per};
use mcpo_tools_shared::text;
use url::Url;

use crate::{calls::request::Caller, users::user::User};

/// Callers with the same key share an instance. The default is the one for all.
#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct InstanceKey {
    pub project: Option<PathBuf>,
    /// The id of a client that has a session.
    pub client: Option<String>,
    pub user: Option<User>,
}

#[derive(Clone, Default)]
pub struct Placement {
    pub key: InstanceKey,
    /// What `${workspaceFolder}` stands for.
    pub project: Option<PathBuf>,
    /// The folder in which the instance starts, unless its entry has a `cwd`.
    pub folder: Option<PathBuf>,
    /// `None` if the instance is told that there are no roots to ask for.
    pub roots: Option<Vec<Root>>,
    /// The client's capabilities, for an instance that belongs to one client.
    pub abilities: Option<Abilities>,
    /// The user whose secrets and sign-in the instance uses, if not the owner.
    pub person: Option<String>,
    /// The instance's display name. The instance that all callers share has none.
    pub label: Option<String>,
}

/// An entry, as far as it decides this.
pub struct Sharing<'a> {
    pub launch: &'a Launch,
    /// The project whose own server it is.
    pub own_project: Option<&'a Path>,
    /// Whether a client has started the gateway, whose working folder then means nothing.
    pub is_gateway_shared: bool,
}

impl Sharing<'_> {
    /// Whether the entry has an instance in the gateway's own folder, which runs without being asked for.
    pub fn has_standing_instance(&self) -> bool {
        self.own_project.is_none()
            && (self.launch.per == Per::Gateway || (self.launch.per == Per::RelativePath && !self.is_gateway_shared))
    }

    /// The caller's name, if they have credentials of their own for this server.
    pub fn person<'c>(&self, caller: &'c Caller) -> Option<&'c str> {
        caller.user.person_name().filter(|_| self.launch.per == Per::User)
    }

    pub fn place(&self, caller: &Caller) -> Result<Placement, CallError> {
        let project = || caller.project.as_deref().ok_or(CallError::NoProject(None));
        let is_unplaced = caller.client.id.is_none() && !caller.names_project;
        let needed_project = self.launch.needs_project.then(project).transpose()?;
        Ok(match self.launch.per {
            Per::Gateway => self.own_project.map_or_else(Placement::default, Placement::in_project),
            Per::RelativePath if is_unplaced && self.has_standing_instance() => Placement::default(),
            Per::Project | Per::RelativePath => Placement::in_project(project()?),
            Per::Client => Placement::of_client(caller, needed_project),
            Per::User => {
                let mut placement =
                    needed_project.or(self.own_project).map_or_else(Placement::default, Placement::in_project);
                placement.key.user = Some(caller.user.clone());
                placement.person = self.person(caller).map(Into::into);
                placement.label = Some(format!("user {}{}", caller.user.name(), in_folder(needed_project)));
                placement
            }
        })
    }
}

impl Placement {
    fn in_project(project: &Path) -> Self {
        Self {
            key: InstanceKey { project: Some(project.into()), ..InstanceKey::default() },
            project: Some(project.into()),
            folder: Some(project.into()),
            roots: Some(Vec::from_iter(root_of(project))),
            abilities: None,
            person: None,
            label: Some(format!("project {}", text::line(&project.to_string_lossy()))),
        }
    }

    /// `needed_project` is one that the entry's own words depend on, so that another needs another instance.
    fn of_client(caller: &Caller, needed_project: Option<&Path>) -> Self {
        let client = &caller.client;
        let project = caller.project.as_deref();
        let user = Some(caller.user.clone());
        let Some(id) = &client.id else {
            let placement = project.map_or_else(Self::default, Self::in_project);
            let label = Some(format!("commands and HTTP{}", in_folder(project)));
            return Self { key: InstanceKey { user, ..placement.key }, label, ..placement };
        };
        let name = text::clip(client.name.as_deref().unwrap_or("without a name"));
        let short_id: String = id.chars().take(6).collect();
        Self {
            key: InstanceKey { project: needed_project.map(Path::to_owned), client: Some(id.clone()), user },
            project: caller.project.clone(),
            folder: caller
                .project
                .clone()
                .or(client.folder.as_ref().map(PathBuf::from))
                .filter(|folder| folder.is_dir()),
            roots: client.abilities.has_roots().then(|| client.roots.clone()),
            abilities: Some(client.abilities.clone()),
            person: None,
            label: Some(text::line(&format!("client {name} {short_id}{}", in_folder(project))).into()),
        }
    }
}

fn in_folder(project: Option<&Path>) -> String {
    project.map(|project| format!(" in {}", text::line(&project.to_string_lossy()))).unwrap_or_default()
}

fn root_of(project: &Path) -> Option<Root> {
    let name = project.file_name().map(|name| name.to_string_lossy().into());
    Some(Root { uri: Url::from_file_path(project).ok()?.into(), name })
}
