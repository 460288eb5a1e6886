//! Has Linux enforce a confinement. Landlock guards files, and seccomp refuses the system calls that reach past it.
//! What Landlock cannot express goes to a supervisor in the keeper, through seccomp's notifications: addresses, signals,
//! a file's metadata, and the paths that mean another object in each process.

mod allowed_hosts;
mod data_files;
mod dns;
mod filters;
mod metadata;
mod notification;
mod own_objects;
mod path_calls;
mod refusals;
mod ruleset;
mod shared_memory;
mod signals;
mod sockets;
mod supervisor;
mod system_settings;

use std::{
    fs::{self, File},
    io,
    os::unix::{net::UnixStream, process::CommandExt},
    path::Path,
    process::Command,
    thread,
};

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use tempfile::TempDir;

pub use self::system_settings::system_settings;
use self::{filters::Filters, notification::Listener, ruleset::Kernel, supervisor::Supervisor};
use crate::{confinement::Confinement, files, locks::Lock};

/// The error says why this machine cannot confine a program.
pub fn check() -> io::Result<()> {
    Kernel::detect()?;
    filters::architecture().map(drop).map_err(io::Error::other)
}

/// As [`check`], and the error also says if this machine refuses a supervisor, without which few real servers work.
pub fn check_supervised() -> io::Result<()> {
    check()?;
    // A filter binds only the thread that installs it, and this one has no rule.
    let probe = thread::Builder::new().spawn(|| {
        set_no_new_privs(true)?;
        Listener::install(&filters::notifying(Vec::new()).map_err(io::Error::other)?).map(drop)
    });
    let probed = probe?.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
    probed.map_err(|error| io::Error::other(format!("seccomp refuses a supervisor here: {error}")))
}

/// A confined process's `TMPDIR`, which is deleted when this is dropped.
pub struct TemporaryFolder {
    folder: TempDir,
    /// systemd's cleaning of `/tmp` spares a folder that is locked.
    _lock: File,
}

impl TemporaryFolder {
    /// Its path is short, since that of a Unix socket may have only 107 bytes. A container's `/tmp` may be read-only.
    fn new(home: &str) -> io::Result<Self> {
        let make_in = |parent| files::temporary_folder(&fs::canonicalize(parent)?, "mcp-");
        let folder = make_in("/tmp").or_else(|_| make_in(home))?;
        let lock = File::open(folder.path())?;
        let _ = Lock::Shared.try_take(&lock);
        Ok(Self { folder, _lock: lock })
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Has `command` confine itself before it runs, and starts its supervisor. `variables` are those that it will get. Only
/// a keeper may call this.
pub fn confine(
    mut confinement: Confinement,
    variables: &[(String, String)],
    command: &mut Command,
) -> io::Result<TemporaryFolder> {
    let kernel = Kernel::detect()?;
    let values =
        |wanted: &'static str| variables.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value);
    // The first `HOME` is ours, and any other the entry's.
    let temporary = TemporaryFolder::new(values("HOME").next().map_or("", String::as_str))?;
    command.env("TMPDIR", temporary.path());
    confinement.write.push(temporary.path().into());
    let filters = Filters::new(&confinement, kernel).map_err(io::Error::other)?;
    let (ours, theirs) = UnixStream::pair()?;
    let supervisor = Supervisor::new(&confinement, values("PATH").next_back().map_or("", String::as_str));
    thread::Builder::new().spawn(move || {
        // The supervisor acts for the process, and so may do no more than its user could.
        let listener = Listener::receive(&ours).filter(|_| drop_capabilities().is_ok());
        listener.map(|listener| supervisor.serve(listener))
    })?;
    let enter = move || -> io::Result<()> {
        close_inherited_descriptors()?;
        ruleset::restrict(&confinement, kernel)?;
        // Landlock has set `no_new_privs`, so an `exec` cannot bring them back.
        drop_capabilities()?;
        let refusals = match (Listener::install(&filters.notifying), need_for_supervisor(&confinement, kernel)) {
            (Ok(listener), _) => listener.send(&theirs).map(|()| &filters.with_supervisor)?,
            (Err(_), None) => &filters.without_supervisor,
            (Err(error), Some(need)) => {
                return Err(io::Error::other(format!(
                    "{need} needs a seccomp listener, which is refused here: {error}"
                )));
            }
        };
        refusals.iter().try_for_each(|filter| seccompiler::apply_filter(filter)).map_err(io::Error::other)
    };
    #[expect(unsafe_code, reason = "the only other thread waits for this code, and holds no lock that it takes")]
    unsafe {
        // Only the number of an error gets back to the keeper.
        command.pre_exec(move || enter().inspect_err(|error| eprintln!("it cannot be confined: {error}")));
    }
    Ok(temporary)
}

/// For the calling thread alone.
fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

fn need_for_supervisor(confinement: &Confinement, kernel: Kernel) -> Option<&'static str> {
    match &confinement.hosts {
        Some(hosts) if !hosts.is_empty() => Some("a list of hosts"),
        _ if confinement.is_diagnosed => Some("a diagnosis"),
        _ if !kernel.scopes_signals => Some("stopping its signals before Linux 6.12"),
        _ => None,
    }
}

/// Whoever started the gateway may have left a file open, and Landlock governs only what is opened later.
fn close_inherited_descriptors() -> io::Result<()> {
    #[expect(unsafe_code, reason = "with this flag it only marks descriptors")]
    let outcome = unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
