//! Which instance of an entry a caller gets, and where that one runs.

use std::path::{Path, PathBuf};

use mcpo_tools_protocol::{
    client_info::{Abilities, ClientInfo, Root},
    rpc::{LATEST_SESSION_VERSION, SESSION_VERSIONS},
};
use mcpo_tools_runtime::internal::{CallError, Launch, Per};
use mcpo_tools_shared::text;
use url::Url;

use super::variables::{CallerValues, EntryVariables};
use crate::{calls::request::Caller, context::GatewayContext, users::user::User};

/// Callers with the same key share an instance. The default is the one for all.
#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct InstanceKey {
    pub project: Option<PathBuf>,
    /// The URIs of the roots that the instance has beside its project.
    pub further_roots: Vec<String>,
    /// The id of a client that has a session.
    pub client: Option<String>,
    pub user: Option<User>,
    pub values: CallerValues,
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
    /// That client's protocol version, if it is session-based.
    pub client_version: Option<&'static str>,
    /// The store name of the person whose secrets and sign-in the instance uses, if not the owner's.
    pub person: Option<String>,
    /// The instance's display name. The instance that all callers share has none.
    pub label: Option<String>,
}

/// An entry, as far as it decides this.
pub struct Sharing<'a> {
    pub launch: &'a Launch,
    pub variables: &'a EntryVariables,
    /// The project whose own server it is.
    pub own_project: Option<&'a Path>,
    pub context: &'a GatewayContext,
}

impl Sharing<'_> {
    /// The entry's `per`, or what the gateway makes of its absence. A gateway that a client has started has no folder
    /// that is right for every caller.
    pub fn per(&self) -> Per {
        let Launch { per, is_local, has_cwd, .. } = *self.launch;
        let depends_on_folder = is_local && !has_cwd && !self.is_confined() && self.own_project.is_none();
        if per == Per::Unset && self.context.is_shared && depends_on_folder { Per::Folder } else { per }
    }

    fn is_confined(&self) -> bool {
        self.launch.confined_writes.is_some()
    }

    /// Whether the entry has an instance with the gateway's own folder and variables, which runs without being asked for.
    pub fn has_standing_instance(&self) -> bool {
        let is_explicit = !self.context.is_shared;
        self.own_project.is_none()
            && match self.per() {
                Per::All => true,
                Per::Unset => is_explicit || self.variables.wanted.is_empty(),
                Per::RelativePath => is_explicit,
                Per::Folder | Per::Project | Per::Client | Per::User => false,
            }
    }

    /// The caller's store name, if they have credentials of their own for this server.
    pub fn person<'c>(&self, caller: &'c Caller) -> Option<&'c str> {
        caller.user.store_name().filter(|_| self.launch.per == Per::User)
    }

    pub fn place(&self, caller: &Caller) -> Result<Placement, CallError> {
        let values = self.variables.values_of(caller)?;
        let mut placement = self.place_by_per(caller)?;
        if values.inherited.is_some() && placement.key.client.is_none() && caller.client.id.is_some() {
            placement.key.client.clone_from(&caller.client.id);
            placement.label = Some(client_label(&caller.client, placement.project.as_deref()));
        }
        if !values.is_empty() {
            placement.label.get_or_insert_with(|| "a caller's own variables".into());
        }
        placement.key.values = values;
        Ok(placement)
    }

    fn place_by_per(&self, caller: &Caller) -> Result<Placement, CallError> {
        let shared = || self.own_project.map_or_else(Placement::default, Placement::in_project);
        let required = || self.project(caller).ok_or(CallError::NoProject(None));
        let needed_project = match self.launch {
            Launch { needs_project: true, .. } => Some(required()?),
            Launch { confines_to_project: true, per: Per::Client | Per::User, .. } => {
                self.folder(caller).unwrap_or_default()
            }
            _ => None,
        };
        let needed_project = needed_project.as_deref();
        let per = match self.per() {
            // People share a server's memory, log, questions and cookies only if its entry says so.
            Per::Unset | Per::Folder | Per::RelativePath if caller.user.person().is_some() => Per::User,
            per => per,
        };
        Ok(match per {
            Per::Unset | Per::All => shared(),
            Per::Folder => match self.folder(caller)? {
                Some(project) => Placement { roots: None, ..Placement::in_project(&project) },
                None => Placement::default(),
            },
            Per::RelativePath => match self.folder(caller)? {
                Some(project) => Placement::in_project(&project).with_further_roots(caller),
                // A confined server would start in its private home, where a relative path means nothing.
                None if self.is_confined() && self.context.is_shared => return Err(CallError::NoProject(None)),
                None => Placement::default(),
            },
            Per::Project => Placement::in_project(&required()?).with_further_roots(caller),
            Per::Client => Placement::of_client(caller, self.project(caller).as_deref(), needed_project),
            Per::User => {
                let mut placement = needed_project.map_or_else(shared, Placement::in_project);
                placement.key.user = Some(caller.user.clone());
                placement.person = self.person(caller).map(Into::into);
                placement.label = Some(format!("user {}{}", caller.user.name(), in_folder(needed_project)));
                placement
            }
        })
    }

    /// A project's own server works in that project from any folder below it, unless the caller names a folder.
    fn project(&self, caller: &Caller) -> Option<PathBuf> {
        let own = self.own_project.filter(|_| !caller.names_project);
        own.map(Path::to_owned).or_else(|| self.context.project_of(caller))
    }

    /// The project for an entry that can do without one. A project that is not known yet is not guessed at.
    fn folder(&self, caller: &Caller) -> Result<Option<PathBuf>, CallError> {
        // The working folder of a caller on another machine means nothing here.
        let is_here = |project: &PathBuf| caller.names_project || caller.environment.is_some() || project.is_dir();
        match self.project(caller).filter(is_here) {
            None if caller.client.awaits_roots || self.launch.needs_project => Err(CallError::NoProject(None)),
            project => Ok(project),
        }
    }
}

impl Placement {
    /// The session-based protocol version that the server is offered.
    pub fn protocol_version(&self) -> &'static str {
        self.client_version.unwrap_or(LATEST_SESSION_VERSION)
    }

    /// The project and person by which the instance's tools may differ from another's, as a reviewer is to read them.
    pub fn place_of_pins(&self) -> String {
        let person = self.key.user.as_ref().and_then(User::person_name).map(|name| format!("for {name}"));
        format!("{}{}", person.unwrap_or_default(), in_folder(self.project.as_deref())).trim_start().into()
    }

    fn in_project(project: &Path) -> Self {
        Self {
            key: InstanceKey { project: Some(project.into()), ..InstanceKey::default() },
            project: Some(project.into()),
            folder: Some(project.into()),
            roots: Some(Vec::from_iter(root_of(project))),
            abilities: None,
            client_version: None,
            person: None,
            label: Some(format!("project {}", text::line(&project.to_string_lossy()))),
        }
    }

    fn with_further_roots(mut self, caller: &Caller) -> Self {
        for root in caller.client.further_roots() {
            self.key.further_roots.push(root.uri.clone());
            self.roots.get_or_insert_default().push(root.clone());
        }
        self
    }

    /// `needed_project` is one that the entry's own words depend on, so that another needs another instance.
    fn of_client(caller: &Caller, project: Option<&Path>, needed_project: Option<&Path>) -> Self {
        let client = &caller.client;
        let user = Some(caller.user.clone());
        if client.id.is_none() {
            let placement = project.map_or_else(Self::default, Self::in_project);
            let label = Some(format!("commands and HTTP{}", in_folder(project)));
            return Self { key: InstanceKey { user, ..placement.key }, label, ..placement };
        }
        let folder = project.map(Path::to_owned).or(client.folder.as_ref().map(PathBuf::from));
        Self {
            key: InstanceKey {
                project: needed_project.map(Path::to_owned),
                client: client.id.clone(),
                user,
                ..InstanceKey::default()
            },
            project: project.map(Path::to_owned),
            folder: folder.filter(|folder| folder.is_dir()),
            roots: client.abilities.has_roots().then(|| client.roots.clone()),
            abilities: Some(client.abilities.clone()),
            client_version: SESSION_VERSIONS
                .into_iter()
                .find(|known| client.protocol_version.as_deref() == Some(known)),
            person: None,
            label: Some(client_label(client, project)),
        }
    }
}

fn client_label(client: &ClientInfo, project: Option<&Path>) -> String {
    let name = text::clip(client.name.as_deref().unwrap_or("without a name"));
    let short_id: String = client.id.iter().flat_map(|id| id.chars()).take(6).collect();
    text::line(&format!("client {name} {short_id}{}", in_folder(project))).into()
}

fn in_folder(project: Option<&Path>) -> String {
    project.map(|project| format!(" in {}", text::line(&project.to_string_lossy()))).unwrap_or_default()
}

fn root_of(project: &Path) -> Option<Root> {
    let name = project.file_name().map(|name| name.to_string_lossy().into());
    Some(Root { uri: Url::from_file_path(project).ok()?.into(), name })
}
