//! The steps from an entry to the setup with which its server starts.

use std::{
    env,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use mcpo_tools_oauth::Account;
use mcpo_tools_os::files;
use mcpo_tools_runtime::internal::{EnvFile, Launch, Per, Person, Program, RestService, Runner, Setup, Start};
use mcpo_tools_shared::{Code, Error, PROJECT_VARIABLE, limits, people::name_in};
use mcpo_tools_store::Secret;
use tokio::task::spawn_blocking;

use super::GatewayContext;
use crate::{
    confine::writable::{ResolveError, Writable},
    credentials::commands::Run,
    servers::placement::Placement,
    users::sign_in::account_at,
};

/// One byte past the component's limit, so that it is the one to refuse.
const MAX_ENV_FILE_BYTES: u64 = limits::ENV_FILE_BYTES as u64 + 1;

impl GatewayContext {
    /// The program that asks for a package's latest version. It is not confined, so no confined server may have a say in it.
    pub async fn lookup_program(&self, lookup: &Launch) -> Result<Program, Error> {
        if self.env_file(lookup, &self.variables(), None).await?.is_writable {
            return Err(
                Code::InvalidServerConfig.because("a confined server can write its envFile, so its index is not asked")
            );
        }
        match self.prepare(lookup, &Placement::default()).await?.0.runner {
            Runner::Program(program) => Ok(program),
            Runner::Remote(_) | Runner::Rest(_) | Runner::Mcpo(_) => Err(Error::internal("a lookup is no program")),
        }
    }

    /// What a person signs in to, for this server.
    pub async fn account(&self, launch: &Launch, person: Option<&str>) -> Result<Account, Error> {
        let cannot = |reason: &str| Code::LoginFailed.because(format!("cannot sign in to {}: {reason}", launch.name));
        if person.is_some() && launch.per != Per::User {
            return Err(
                cannot("all of its users share the owner's sign-in").hint("With per: \"user\", each has their own.")
            );
        }
        match self
            .prepare(launch, &Placement { person: person.map(Into::into), ..Placement::default() })
            .await
            .map_err(|error| cannot(&error.message))?
            .0
            .runner
        {
            Runner::Remote(remote) | Runner::Rest(RestService { remote, .. }) => {
                Ok(account_at(&self.home, launch, &remote, person))
            }
            Runner::Program(_) => {
                Err(cannot("it is a local program").hint("Give it its credentials in env or envFile."))
            }
            Runner::Mcpo(_) => Err(cannot("the engine is mcpo, which signs in by itself")),
        }
    }

    /// Done before each start, so that a changed `envFile` counts. Also gives the commands whose output it has used.
    pub(crate) async fn prepare(&self, launch: &Launch, placement: &Placement) -> Result<(Setup, Vec<Run>), Error> {
        self.leave_deleted_folder();
        let entry = launch.entry.as_ref().map_err(|reason| Code::InvalidServerConfig.because(reason))?;
        let project = placement.project.as_ref().map(|project| project.to_string_lossy());
        let values = &placement.key.values;
        let mut variables = self.variables_with(&values.named);
        variables.extend(project.map(|project| (PROJECT_VARIABLE.into(), project.into())));
        let env_file = self.env_file(launch, &variables, placement.project.as_deref()).await?;
        let mut runs = Vec::new();
        let mut secrets = self.secrets(launch)?;
        let mut person = None;
        if let Some(name) = &placement.person {
            // The owner's command must not run for a value that this person does not get.
            secrets.retain(|name, secret| {
                matches!(secret, Secret::Value(_)) || !launch.personal_secret_names.contains(name)
            });
            let own = self.values_of(self.own_secrets(launch, Some(name)), &mut runs).await?;
            person = Some(Person { name: name_in(name).into(), secrets: own });
        }
        let secrets = self.values_of(secrets, &mut runs).await?;
        variables.extend(secrets.into_iter().map(|(name, value)| (format!("secret:{name}"), value)));
        let inherited = self.further_variables(launch, values);
        let start = Start { environment: variables, env_file, inherited, person, engine: self.engine };
        let mut setup = self.component.prepare(launch, entry, &start).await?;
        self.add_helpers_headers(launch, &mut setup, &mut runs).await?;
        let mut cwd = setup.cwd.map(|cwd| self.locate(&cwd)).or(placement.folder.clone());
        if cwd.is_none() && self.is_shared && launch.is_local && launch.confined_writes.is_none() {
            cwd = Some(self.neutral_folder()?);
        }
        setup.cwd = cwd.map(|cwd| cwd.to_string_lossy().into());
        match &setup.cwd {
            Some(cwd) if !Path::new(cwd).is_dir() => {
                Err(Code::InvalidServerConfig.because(format!("its cwd {cwd} is not a folder")))
            }
            _ => Ok((setup, runs)),
        }
    }

    /// Servers start in this process's working folder, and `npx` and `uvx` fail in one that has been deleted.
    fn leave_deleted_folder(&self) {
        if env::current_dir().is_err() {
            let mut folders = self.folder.clone().into_iter().chain(env::home_dir()).chain([env::temp_dir()]);
            folders.any(|folder| env::set_current_dir(folder).is_ok());
        }
    }

    /// Where a server with no folder starts, if the gateway's own working folder is merely that of some client.
    fn neutral_folder(&self) -> Result<PathBuf, Error> {
        let folder = self.home.state.join("no-project");
        files::create_folder(&folder).map_err(Error::io("create", &folder))?;
        Ok(folder)
    }

    /// Reads the entry's `envFile` on another thread, since a password manager may serve the file as a pipe.
    async fn env_file(
        &self,
        launch: &Launch,
        variables: &[(String, String)],
        project: Option<&Path>,
    ) -> Result<EnvFile, Error> {
        let Some(written) = &launch.env_file else { return Ok(EnvFile { content: Vec::new(), is_writable: false }) };
        let path = self.locate(&self.component.expand_env_file_path(written, variables).await?);
        let writable = launch.confined_writes.as_ref().map(|_| self.writable(project)).transpose()?;
        let shown = path.display().to_string();
        let read = spawn_blocking(move || read_env_file(path, writable)).await.map_err(io::Error::other);
        read.flatten().map_err(|error| Code::IoError.because(format!("cannot read its envFile {shown}: {error}")))
    }
}

/// `writable` is for a confined server, which must not get the content of a file that it has pointed to.
fn read_env_file(path: PathBuf, writable: Option<Writable>) -> io::Result<EnvFile> {
    let planted =
        |link: &Path| io::Error::other(format!("a confined server may have made the link {}", link.display()));
    let real = match writable.as_ref().map(|writable| writable.resolve(&path)) {
        Some(Ok(real)) => real,
        Some(Err(ResolveError::Io(error))) => return Err(error),
        Some(Err(ResolveError::Planted(link))) => return Err(planted(&link)),
        None => path,
    };
    let file = File::open(&real)?;
    let is_writable = writable.is_some_and(|writable| writable.holds(&real));
    if is_writable && !files::is_open_at(&file, &real) {
        return Err(planted(&real));
    }
    let mut content = Vec::new();
    file.take(MAX_ENV_FILE_BYTES).read_to_end(&mut content)?;
    Ok(EnvFile { content, is_writable })
}
