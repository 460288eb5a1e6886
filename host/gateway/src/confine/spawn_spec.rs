//! What a confined server's keeper is told.

use std::path::PathBuf;

use mcpo_tools_os::{enforce, keeper::SpawnSpec};
use mcpo_tools_runtime::internal::{Confinement, Program};
use mcpo_tools_shared::{Code, Error};

use super::{
    base, download, network,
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
    let writable = context.writable(start.placement.project.as_deref())?;
    let unusable =
        |error| Code::IoError.because(format!("cannot prepare its folder in {}: {error}", store.folder.display()));
    let read = admit(start, &confinement.read, false, &writable)?;
    let write = admit(start, &confinement.write, true, &writable)?;
    store.note_writable(&write).map_err(unusable)?;
    let own = store.claim(&start.private_name(), &entry.into()).map_err(unusable)?;

    let hosts = confinement.hosts.as_deref().map(network::rules);
    network::refuse_proxies(hosts.as_deref().unwrap_or_default(), &context.variables(), &program.env)?;
    let trusted =
        Program { args: confinement.trusted_args.clone(), env: confinement.trusted_env.clone(), ..program.clone() };
    let mut spec = base::minimal_spec(start, &trusted, &own.join("home"), start.setup.cwd.as_deref(), &writable)?;
    spec.args.clone_from(&program.args);
    if let Some(args) = &confinement.download {
        spec.allow(download::local_packages(start, args, &writable), []);
        if hosts.is_some() || entry.is_from_agent {
            let fetching = Program { args: args.clone(), ..trusted };
            let packages = download::once(start, &fetching, entry.is_from_agent, &own, &writable).await?;
            spec.env.extend(download::variables(&packages, true));
            spec.allow([], [packages]);
        }
    }
    hosts.into_iter().for_each(|hosts| base::restrict_network(&mut spec, hosts));
    spec.env.extend(program.env.iter().cloned());
    spec.allow(read, write);
    Ok(spec)
}

/// The real paths of those that are listed.
fn admit(
    start: &StartContext,
    listed: &[String],
    is_written: bool,
    writable: &Writable,
) -> Result<Vec<PathBuf>, Error> {
    let context = start.context();
    let mut admitted = Vec::new();
    for path in listed.iter().map(|path| context.locate(path)) {
        match writable.resolve(&path) {
            Ok(real) => admitted.push(context.protected.admit(&path, real, is_written)?),
            Err(ResolveError::Planted(link)) => start.log.write(&format!(
                "mcpo-tools: confine leaves out {}, since a confined server may have made the link {}. List its target.\n",
                path.display(),
                link.display()
            )),
            Err(ResolveError::Io(error)) => {
                return Err(Code::IoError.because(format!("confine lists {}, which cannot be opened: {error}", path.display())));
            }
        }
    }
    Ok(admitted)
}
