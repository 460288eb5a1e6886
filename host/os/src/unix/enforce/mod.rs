//! Has Linux enforce a confinement. Landlock guards files, and seccomp refuses the system calls that reach past it.
//! What depends on an address or a process goes to a supervisor in the keeper, through seccomp's notifications.

mod allowed_hosts;
mod dns;
mod filters;
mod notification;
mod paths;
mod ruleset;
mod signals;
mod sockets;
mod supervisor;

use std::{
    io,
    os::unix::{net::UnixStream, process::CommandExt},
    process::Command,
    thread,
};

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use self::{filters::Filters, notification::Listener, ruleset::Kernel, supervisor::Supervisor};
use crate::confinement::Confinement;

/// The error says why this machine cannot confine a program.
pub fn check() -> io::Result<()> {
    Kernel::detect()?;
    filters::architecture().map(drop).map_err(io::Error::other)
}

/// Has `command` confine itself before it runs, and starts its supervisor. Only a keeper may call this.
pub fn confine(confinement: &Confinement, command: &mut Command) -> io::Result<()> {
    let kernel = Kernel::detect()?;
    let confinement = confinement.clone();
    let filters = Filters::new(&confinement, kernel).map_err(io::Error::other)?;
    let (ours, theirs) = UnixStream::pair()?;
    let supervised = confinement.clone();
    thread::Builder::new()
        .spawn(move || Listener::receive(&ours).map(|listener| Supervisor::new(&supervised).serve(listener)))?;
    let enter = move || -> io::Result<()> {
        close_inherited_descriptors()?;
        ruleset::restrict(&confinement, kernel)?;
        // Landlock has set `no_new_privs`, so an `exec` cannot bring them back.
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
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
    Ok(())
}

fn need_for_supervisor(confinement: &Confinement, kernel: Kernel) -> Option<&'static str> {
    match &confinement.hosts {
        Some(hosts) if !hosts.is_empty() => Some("a list of hosts"),
        _ if confinement.reports_paths => Some("a diagnosis"),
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
