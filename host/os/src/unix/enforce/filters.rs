//! The seccomp filters: which system calls are refused, and which go to the supervisor.

use std::{collections::BTreeMap, env};

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_RAW};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

use super::{metadata, path_calls, ruleset::Kernel, signals};
use crate::confinement::Confinement;

/// x86-64 has a second set of system calls, whose numbers have this bit set.
const X32: u32 = 0x4000_0000;
/// The part of a socket's type that is no flag.
pub const SOCKET_TYPE: i32 = 0xf;
/// Ways to have the kernel signal the owner of a descriptor, which libc does not name on every target.
const F_SETOWN_EX: i32 = 15;
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;

/// The place of an argument, and what it is compared with.
type Condition = (u8, SeccompCmpOp, i32);
/// A system call, and the conditions that all have to hold. With none, it stands for every use.
pub type Rule = (i64, Vec<Condition>);

pub struct Filters {
    pub notifying: BpfProgram,
    pub with_supervisor: [BpfProgram; 2],
    pub without_supervisor: [BpfProgram; 2],
}

pub fn architecture() -> Result<TargetArch, BackendError> {
    env::consts::ARCH.try_into()
}

impl Filters {
    pub fn new(confinement: &Confinement, kernel: Kernel) -> Result<Self, BackendError> {
        let absent = without_x32(compile(absent_calls(kernel), SeccompAction::Errno(libc::ENOSYS as u32))?);
        let refusing = |further: Vec<Rule>| -> Result<_, BackendError> {
            let rules = [refused_calls(confinement, kernel), further].concat();
            Ok([absent.clone(), compile(rules, SeccompAction::Errno(libc::EACCES as u32))?])
        };
        let families_other_than =
            |families: &[i32]| -> Rule { (libc::SYS_socket, families.iter().map(|family| (0, Ne, *family)).collect()) };
        // A Unix socket leads to Docker, the session bus or an SSH agent. Name lookups use netlink.
        let unsupervised: &[_] = if confinement.hosts.is_none() { &[AF_INET, AF_INET6, AF_NETLINK] } else { &[] };
        Ok(Self {
            notifying: notifying(supervised_calls(confinement, kernel))?,
            with_supervisor: refusing(vec![families_other_than(&[AF_INET, AF_INET6, AF_NETLINK, AF_UNIX])])?,
            without_supervisor: refusing(
                every_use(metadata::CALLS).chain([families_other_than(unsupervised)]).collect(),
            )?,
        })
    }
}

fn every_use(calls: &[i64]) -> impl Iterator<Item = Rule> {
    calls.iter().map(|call| (*call, Vec::new()))
}

fn has_flag(place: u8, flag: i32) -> Condition {
    (place, MaskedEq(flag as u64), flag)
}

fn has_type(kind: i32) -> Condition {
    (1, MaskedEq(SOCKET_TYPE as u64), kind)
}

fn refused_calls(confinement: &Confinement, kernel: Kernel) -> Vec<Rule> {
    let mut rules = vec![
        // Either end of a pair of datagram sockets can send to any address.
        (libc::SYS_socketpair, vec![has_type(SOCK_DGRAM)]),
        (libc::SYS_socketpair, vec![has_type(SOCK_RAW)]),
        (libc::SYS_socketpair, vec![(0, Ne, AF_UNIX)]),
        // io_uring can open a socket with no system call.
        (libc::SYS_io_uring_setup, vec![]),
        // Lowering another process's limits can end it.
        (libc::SYS_prlimit64, vec![(0, Ne, 0)]),
        // The user's keyrings.
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_add_key, vec![]),
        (libc::SYS_request_key, vec![]),
        // A process has every capability in a user namespace of its own.
        (libc::SYS_unshare, vec![has_flag(0, libc::CLONE_NEWUSER)]),
        (libc::SYS_clone, vec![has_flag(0, libc::CLONE_NEWUSER)]),
        (libc::SYS_setns, vec![]),
        // Once the supervisor has died, the process could become its own.
        (libc::SYS_seccomp, vec![has_flag(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)]),
    ];
    rules.extend(metadata::IOCTLS.map(|command| (libc::SYS_ioctl, vec![(1, Eq, command as i32)])));
    if confinement.hosts.is_some() {
        let option = |level, name| (libc::SYS_setsockopt, vec![(1, Eq, level), (2, Eq, name)]);
        rules.extend([
            (libc::SYS_socket, vec![(0, Eq, AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)]),
            // These connect with no `connect`.
            (libc::SYS_sendto, vec![has_flag(3, libc::MSG_FASTOPEN)]),
            (libc::SYS_sendmsg, vec![has_flag(2, libc::MSG_FASTOPEN)]),
            (libc::SYS_sendmmsg, vec![has_flag(3, libc::MSG_FASTOPEN)]),
            // These send a connection's packets by way of another host.
            option(libc::IPPROTO_IP, libc::IP_OPTIONS),
            option(libc::IPPROTO_IPV6, libc::IPV6_RTHDR),
            option(libc::IPPROTO_IPV6, libc::IPV6_2292RTHDR),
            option(libc::IPPROTO_IPV6, libc::IPV6_2292PKTOPTIONS),
        ]);
    }
    if !kernel.scopes_signals {
        rules.extend([libc::F_SETOWN, F_SETOWN_EX].map(|command| (libc::SYS_fcntl, vec![(1, Eq, command)])));
        rules.extend([FIOSETOWN, SIOCSPGRP].map(|command| (libc::SYS_ioctl, vec![(1, Eq, command)])));
    }
    rules
}

/// A filter cannot see what these are about. Programs take an older call in place of one that seems not to exist.
fn absent_calls(kernel: Kernel) -> Vec<Rule> {
    let mut rules = vec![(libc::SYS_clone3, vec![])];
    rules.extend(every_use(metadata::NEWER_CALLS));
    rules.extend((!kernel.scopes_signals).then(|| (libc::SYS_pidfd_send_signal, vec![])));
    rules
}

fn supervised_calls(confinement: &Confinement, kernel: Kernel) -> Vec<Rule> {
    let families: &[_] = if confinement.hosts.is_some() { &[AF_UNIX, AF_INET, AF_INET6] } else { &[AF_UNIX] };
    let mut rules: Vec<Rule> = families.iter().map(|family| (libc::SYS_socket, vec![(0, Eq, *family)])).collect();
    rules.extend([(libc::SYS_connect, vec![]), (libc::SYS_listen, vec![])]);
    if !kernel.scopes_signals {
        rules.extend(every_use(&signals::CALLS));
    }
    rules.extend(every_use(metadata::CALLS).chain(every_use(path_calls::CALLS)));
    rules
}

fn compile(rules: Vec<Rule>, action: SeccompAction) -> Result<BpfProgram, BackendError> {
    let mut calls: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    let whole: Vec<_> = rules.iter().filter(|(_, conditions)| conditions.is_empty()).map(|(call, _)| *call).collect();
    for (call, conditions) in rules {
        let compare = |(place, operator, value): Condition| {
            SeccompCondition::new(place, SeccompCmpArgLen::Dword, operator, u64::from(value as u32))
        };
        let conditions = conditions.into_iter().map(compare).collect::<Result<Vec<_>, _>>()?;
        let rule = (!whole.contains(&call)).then(|| SeccompRule::new(conditions)).transpose()?;
        calls.entry(call).or_default().extend(rule);
    }
    SeccompFilter::new(calls, SeccompAction::Allow, action, architecture()?)?.try_into()
}

/// seccompiler has no action for a notification, so that takes the place of one that it has.
pub fn notifying(rules: Vec<Rule>) -> Result<BpfProgram, BackendError> {
    let mut program = compile(rules, SeccompAction::Trace(0))?;
    let is_trace = |step: &&mut sock_filter| step.code == libc::BPF_RET as u16 && step.k == libc::SECCOMP_RET_TRACE;
    program.iter_mut().filter(is_trace).for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
    Ok(program)
}

fn without_x32(program: BpfProgram) -> BpfProgram {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let load_number = step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let skip_unless_x32 = step(libc::BPF_JMP | libc::BPF_JSET, 1, X32);
    let refuse = step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32);
    [vec![load_number, skip_unless_x32, refuse], program].concat()
}
