//! What a confined server's keeper is told.

use std::{
    io,
    path::{Path, PathBuf},
};

use mcpo_tools_os::{enforce, files, keeper::SpawnSpec};
use mcpo_tools_runtime::internal::{Confinement, Per, Program};
use mcpo_tools_shared::{Code, Error};

use super::{
    base,
    download::Package,
    git, network,
    writable::{ResolveError, Writable},
};
use crate::servers::start_context::StartContext;

/// How to start a confined server, which may first have to be downloaded. The error completes "the server failed: …".
pub async fn spawn_spec(
    start: &StartContext<'_>,
    program: &Program,
    confinement: &Confinement,
) -> Result<SpawnSpec, Error> {
    enforce::check()
        .map_err(|error| Code::IoError.because(format!("it cannot be confined, so it was not started: {error}")))?;
    let context = start.context();
    let entry = &confinement.entry;
    let store = context.confined_store();
    let unusable =
        |error| Code::IoError.because(format!("cannot prepare its folder in {}: {error}", store.folder.display()));
    let project = granted_project(start).filter(|_| confinement.project);
    // From here on, no link in the project is trusted.
    store.note_writable(project.as_slice()).map_err(unusable)?;
    let writable = context.writable(start.placement.project.as_deref())?;
    let grants = Grants { start, program, writable: &writable };
    let mut read = grants.admit(&confinement.read, false)?;
    let mut write = grants.admit(&confinement.write, true)?;
    store.note_writable(&write).map_err(unusable)?;
    write.extend(project.clone());
    let own = store.claim(&start.private_name(), &entry.into()).map_err(unusable)?;
    let home = own.join("home");

    // A relative path that is meant for a project must fail where there is none, and not land in the private home.
    let launch = &start.definition.launch;
    let lacks_project = confinement.project && project.is_none() && !launch.has_cwd && launch.per != Per::All;
    let cwd =
        if lacks_project { store.no_project() } else { start.setup.cwd.as_ref().map_or(home.clone(), PathBuf::from) };
    if lacks_project {
        files::create_read_only_folder(&cwd).map_err(unusable)?;
        read.push(cwd.clone());
    }

    let hosts = confinement.hosts.as_deref().map(network::rules);
    network::refuse_proxies(hosts.as_deref().unwrap_or_default(), &context.variables(), &program.env)?;
    let trusted =
        Program { args: confinement.trusted_args.clone(), env: confinement.trusted_env.clone(), ..program.clone() };
    let mut spec = base::minimal_spec(start, &trusted, &home, &cwd, &writable)?;
    let is_online = hosts.is_none();
    hosts.into_iter().for_each(|hosts| base::restrict_network(&mut spec, hosts));
    if !write.is_empty() {
        spec.env.extend(git::introduce(start, &own, project.as_deref()).await.map_err(unusable)?);
    }
    spec.args.clone_from(&program.args);
    spec.env.extend(program.env.iter().cloned());
    spec.allow(read, write);
    if let Some(download) =
        context.component.plan_download(&trusted.command, &trusted.args, &cwd.to_string_lossy()).await?
        && !(launch.has_cwd && has_own_installation(&cwd, download.implied_by.as_deref()))
    {
        let is_from_agent = entry.is_from_agent;
        let package =
            Package { start, runner: &trusted, download, own: &own, writable: &writable, is_online, is_from_agent };
        package.provide(&mut spec).await?;
    }
    Ok(spec)
}

/// A project that holds our own files counts as none.
fn granted_project(start: &StartContext) -> Option<PathBuf> {
    let project = start.placement.project.clone()?;
    let admitted = start.context().protected.admit(&project.clone(), project, true);
    let note = |error: &Error| start.log.note(&format!("mcpo-tools: it gets no project, since {}\n", error.message));
    admitted.inspect_err(|error| drop(note(error))).ok()
}

/// `npx NAME` runs a command that its folder has installed, and then asks no index for that name.
fn has_own_installation(cwd: &Path, command: Option<&str>) -> bool {
    command.is_some_and(|command| !command.contains('/') && cwd.join("node_modules/.bin").join(command).exists())
}

struct Grants<'a> {
    start: &'a StartContext<'a>,
    program: &'a Program,
    writable: &'a Writable,
}

impl Grants<'_> {
    /// The real paths of those that are listed.
    fn admit(&self, listed: &[String], is_written: bool) -> Result<Vec<PathBuf>, Error> {
        let context = self.start.context();
        let mut admitted = Vec::new();
        for path in listed.iter().map(|path| context.locate(path)) {
            match self.resolve(&path, is_written) {
                Ok(real) => admitted.push(context.protected.admit(&path, real, is_written)?),
                Err(ResolveError::Planted(link)) => self.start.log.write(&format!(
                    "mcpo-tools: confine leaves out {}, since a confined server may have made the link {}. List its target.\n",
                    path.display(),
                    link.display()
                )),
                Err(ResolveError::Io(error)) => {
                    let problem = format!("confine lists {}, which cannot be opened: {error}", path.display());
                    return Err(Code::IoError.because(problem));
                }
            }
        }
        Ok(admitted)
    }

    /// A data file need not exist yet. Any other path that is missing is more likely a slip.
    fn resolve(&self, path: &Path, is_written: bool) -> Result<PathBuf, ResolveError> {
        let mut values = self.program.args.iter().chain(self.program.env.iter().map(|(_, value)| value));
        let mut may_be_data_file =
            || path.extension().is_some() || values.any(|value| value.ends_with(&*path.to_string_lossy()));
        match (self.writable.resolve(path), path.file_name()) {
            (Err(ResolveError::Io(error)), Some(name))
                if error.kind() == io::ErrorKind::NotFound
                    && is_written
                    && !path.is_symlink()
                    && may_be_data_file() =>
            {
                Ok(self.writable.resolve(files::folder_of(path))?.join(name))
            }
            (outcome, _) => outcome,
        }
    }
}
