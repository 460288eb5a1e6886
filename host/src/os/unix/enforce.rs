//! Has Linux enforce a confinement: Landlock for files and signals, and seccomp for sockets.

use std::{collections::BTreeMap, env, io, os::unix::process::CommandExt, path::Path, process::Command};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::os::confinement::Confinement;

/// The first that can stop signals, in Linux 6.12.
const NEEDED: ABI = ABI::V6;
/// x86-64 has a second number for each system call, with this bit set.
const X32: i64 = 0x4000_0000;
/// The part of a socket's type that is no flag.
const SOCKET_TYPE: u64 = 0xf;

/// The error says why this machine cannot confine a program.
pub fn check() -> io::Result<()> {
    empty_ruleset().map_err(|_| io::Error::other("this kernel lacks Landlock 6, which came with Linux 6.12"))?;
    filter(false).map(drop).map_err(io::Error::other)
}

/// Has `command` confine itself before it runs. The calling process must have only one thread.
pub fn confine(confinement: &Confinement, command: &mut Command) -> io::Result<()> {
    let (confinement, filter) = (confinement.clone(), filter(confinement.network).map_err(io::Error::other)?);
    let enter = move || {
        restrict_files(&confinement).map_err(io::Error::other)?;
        drop_capabilities()?;
        seccompiler::apply_filter(&filter).map_err(io::Error::other)
    };
    #[expect(unsafe_code, reason = "a process with one thread may run any code after a fork")]
    unsafe {
        command.pre_exec(enter);
    }
    Ok(())
}

/// It denies everything, and it is an error if the kernel would enforce any less.
fn empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_all(NEEDED))?.scope(Scope::from_all(NEEDED))?.create()
}

fn restrict_files(confinement: &Confinement) -> Result<(), RulesetError> {
    let writing = AccessFs::from_all(NEEDED) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    // The rest of /proc would show every process's command line.
    let reading = confinement.read.iter().map(AsRef::as_ref).chain([Path::new("/proc/self")]);
    empty_ruleset()?
        .add_rules(path_beneath_rules(reading, AccessFs::from_read(NEEDED)))?
        .add_rules(path_beneath_rules(&confinement.write, writing))?
        .restrict_self()
        .map(drop)
}

/// Root could otherwise load a module or restart the machine. Landlock has set `no_new_privs`, so an
/// `exec` cannot bring them back.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (header, no_capabilities) = ([VERSION_3, 0], [0_u32; 6]);
    #[expect(unsafe_code, reason = "capset(2) reads two words of header and six of sets")]
    let outcome = unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), no_capabilities.as_ptr()) };
    if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The system calls that reach past Landlock. An empty list of rules denies every use.
fn filter(network: bool) -> Result<BpfProgram, BackendError> {
    let argument =
        |index, operator, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64);
    let when = |index, operator, value| SeccompRule::new(vec![argument(index, operator, value)?]);
    // A Unix socket leads to Docker, the session bus or an SSH agent. Name lookups use netlink.
    let other_family =
        [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| argument(0, SeccompCmpOp::Ne, family));
    let sockets =
        if network { vec![SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?] } else { Vec::new() };
    // Either end of a pair of datagram sockets can send to any address.
    let is_datagram = |kind| when(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE), kind);
    let denied = [
        (libc::SYS_socket, sockets),
        (libc::SYS_socketpair, vec![is_datagram(libc::SOCK_DGRAM)?, is_datagram(libc::SOCK_RAW)?]),
        // It can open a socket with no system call.
        (libc::SYS_io_uring_setup, Vec::new()),
        // Lowering another process's limits can end it.
        (libc::SYS_prlimit64, vec![when(0, SeccompCmpOp::Ne, 0)?]),
        // The user's keyrings.
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ];
    let rules: BTreeMap<_, _> =
        denied.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, env::consts::ARCH.try_into()?)?.try_into()
}
