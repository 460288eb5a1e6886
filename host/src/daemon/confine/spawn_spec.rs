//! What a confined server's keeper is told.

use std::path::PathBuf;

use super::{base, download, writable::Writable};
use crate::{
    daemon::start_context::StartContext,
    os::{enforce, keeper::SpawnSpec},
    seam::{Confinement, Program},
    store::private_folder,
};

/// It may first have to download the server. The error completes "the server failed: …".
pub async fn spawn_spec(
    start: &StartContext<'_>,
    program: &Program,
    confinement: &Confinement,
) -> Result<SpawnSpec, String> {
    enforce::check().map_err(|error| format!("it cannot be confined, so it was not started: {error}"))?;
    let launcher = start.launcher();
    let own = private_folder(&launcher.home, &start.private_name());
    let writable = Writable::new(confinement.write.iter().map(|path| launcher.locate(path)).chain([own.clone()]));
    let admit = |listed: &[String], is_written| -> Result<Vec<PathBuf>, String> {
        let paths = listed.iter().map(|path| launcher.locate(path)).filter(|path| !writable.steers(path));
        paths.map(|path| launcher.protected.admit(&path, is_written)).collect()
    };
    let (read, write) = (admit(&confinement.read, false)?, admit(&confinement.write, true)?);

    let mut spec = base::minimal_spec(start, program, &own.join("home"), start.setup.cwd.as_deref(), &writable)?;
    if let Some(args) = &confinement.download {
        spec.allow(download::local_packages(start, args, &writable), []);
        if !confinement.network {
            let packages = download::once(start, program, args, &own, &writable).await?;
            spec.env.extend(download::variables(&packages, true));
            spec.allow([], [packages]);
        }
    }
    spec.env.extend(program.env.iter().cloned());
    spec.allow(read, write);
    spec.confinement.iter_mut().for_each(|rules| rules.network = confinement.network);
    Ok(spec)
}
