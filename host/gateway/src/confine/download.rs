//! Fetches the package of an `npx` or `uvx` server that is not to have the whole network.
//!
//! The step has the network, so it gets nothing to give away: no listed path, no secret, and a folder that
//! the server has never written.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use mcpo_tools_os::{
    atomic,
    child::each_line,
    keeper::{self, SpawnSpec},
    process::{Group, Pipes},
};
use mcpo_tools_runtime::internal::Program;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::digest;
use tokio::{io::AsyncWriteExt, time::timeout};

use super::{base, network, writable::Writable};
use crate::servers::start_context::StartContext;

const DOWNLOAD_TIME: Duration = Duration::from_mins(10);
/// An entry's variables that start so are for the package manager.
const PREFIXES: [&str; 2] = ["npm_config_", "uv_"];

/// `program` fetches and runs nothing. Gives the folder that has the packages. It is filled only for the first start with these arguments.
pub async fn once(
    start: &StartContext<'_>,
    program: &Program,
    is_index_only: bool,
    own: &Path,
    writable: &Writable,
) -> Result<PathBuf, Error> {
    let args = &program.args;
    let packages = own.join("packages");
    let mark = own.join("downloaded");
    let wanted = format!("version 1\n{}\n", digest(&format!("{} {args:?}", program.command)));
    if fs::read(&mark).is_ok_and(|done| done == wanted.as_bytes()) {
        return Ok(packages);
    }
    let unusable = |error| Code::IoError.because(format!("cannot prepare a folder for its packages: {error}"));
    atomic::replace(&mark, b"").map_err(unusable)?;
    if packages.exists() {
        fs::remove_dir_all(&packages).map_err(unusable)?;
    }
    let mut spec = base::minimal_spec(start, program, &packages, None, writable)?;
    let is_for_manager =
        |name: &str| name == "PATH" || PREFIXES.iter().any(|prefix| name.to_lowercase().starts_with(prefix));
    spec.env.extend(variables(&packages, false));
    spec.env.extend(program.env.iter().filter(|(name, _)| is_for_manager(name)).cloned());
    spec.allow(local_packages(start, args, writable), []);
    if is_index_only {
        let index = network::package_index(&program.command, &spec.env).await;
        base::restrict_network(&mut spec, index);
    }
    timeout(DOWNLOAD_TIME, run(start, &spec))
        .await
        .map_err(|_| Code::IoError.because(format!("its download took over {DOWNLOAD_TIME:?}")))??;
    atomic::replace(&mark, wanted.as_bytes()).map_err(unusable)?;
    Ok(packages)
}

/// A package may be given as a file or a folder.
pub fn local_packages(start: &StartContext, args: &[String], writable: &Writable) -> Vec<PathBuf> {
    let values = args.iter().map(|arg| arg.split_once('=').map_or(arg.as_str(), |(_, value)| value));
    start.context().protected.leave_out_of(
        values.map(Path::new).filter(|path| path.is_absolute()).filter_map(|path| writable.resolve(path).ok()),
    )
}

/// Points both package managers at the folder.
pub fn variables(packages: &Path, is_offline: bool) -> Vec<(String, String)> {
    let folders = [("npm_config_cache", "npm"), ("UV_CACHE_DIR", "uv"), ("UV_PYTHON_INSTALL_DIR", "python")];
    let folders = folders.map(|(name, folder)| (name.into(), packages.join(folder).to_string_lossy().into()));
    let switches = ["npm_config_offline", "UV_OFFLINE"].map(|name| (name.into(), is_offline.to_string()));
    [folders.as_slice(), &switches].concat()
}

/// Under a keeper of its own, which ends whatever an install script leaves running. Dropping this stops it.
async fn run(start: &StartContext<'_>, spec: &SpawnSpec) -> Result<(), Error> {
    let running = async {
        let mut command = keeper::command(start.name())?;
        command.env_clear();
        let (mut keeper, Pipes { mut stdin, stdout, stderr }) = Group::spawn(command)?;
        stdin.write_all(&spec.encode()?).await?;
        let log = |line: &str| start.log.write(line);
        tokio::join!(keeper.wait(), each_line(stdout, log), each_line(stderr, log)).0
    };
    match running.await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Code::IoError.because(format!("its download failed ({})", keeper::describe(status)))),
        Err(error) => Err(Code::IoError.because(format!("cannot start its download: {error}"))),
    }
}
