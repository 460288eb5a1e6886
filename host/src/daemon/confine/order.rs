//! What a confined server's keeper is told.

use std::path::PathBuf;

use super::{base, download, writable::Writable};
use crate::{
    daemon::launcher::Task,
    os::{enforce, keeper::Order},
    seam::{Confinement, Program},
    store::private_folder,
};

/// It may first have to download the server. The error completes "the server failed: …".
pub async fn order(task: &Task<'_>, program: &Program, confinement: &Confinement) -> Result<Order, String> {
    enforce::check().map_err(|error| format!("it cannot be confined, so it was not started: {error}"))?;
    let launcher = task.launcher;
    let own = private_folder(&launcher.home, task.name);
    let writable = Writable::new(confinement.write.iter().map(|path| launcher.locate(path)).chain([own.clone()]));
    let admit = |listed: &[String], is_written| -> Result<Vec<PathBuf>, String> {
        let paths = listed.iter().map(|path| launcher.locate(path)).filter(|path| !writable.steers(path));
        paths.map(|path| launcher.protected.admit(&path, is_written)).collect()
    };
    let (read, write) = (admit(&confinement.read, false)?, admit(&confinement.write, true)?);

    let mut order = base::order(task, program, &own.join("home"), task.setup.cwd.as_deref(), &writable)?;
    if let Some(args) = &confinement.download {
        order.allow(download::local_packages(task, args, &writable), []);
        if !confinement.network {
            let packages = download::once(task, program, args, &own, &writable).await?;
            order.env.extend(download::variables(&packages, true));
            order.allow([], [packages]);
        }
    }
    order.env.extend(program.env.iter().cloned());
    order.allow(read, write);
    order.cell.iter_mut().for_each(|cell| cell.network = confinement.network);
    Ok(order)
}
