//! The supervisor's part in a confined process's sockets.
//!
//! With a list of hosts, the supervisor makes each TCP socket, keeps a copy, and connects that copy to the address that
//! it has checked. So the process cannot swap the address afterwards, and keeps the options that it has set.
//!
//! In place of a Unix socket, or of a UDP socket under a list, the process gets a stand-in: one end of a pair whose other
//! end is closed, which can reach nothing. Refusing outright would stop Chromium, and Go's resolver.

use std::{
    collections::VecDeque,
    fs,
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener},
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    sync::Arc,
    thread,
};

use rustix::{
    event::{EventfdFlags, eventfd},
    fs::{OFlags, fcntl_getfl, fstat, getxattr},
    io::{Errno, ioctl_fionbio},
    net::{AddressFamily, SocketFlags, SocketType, connect, socket_with, socketpair, sockopt::socket_domain},
};

use super::{
    allowed_hosts::AllowedHosts,
    dns::{self, Resolver},
    filters::SOCKET_TYPE,
    notification::{Notification, Verdict, report},
};
use crate::confinement::{Denial, HostRule};

/// Of sockets that have been made and not connected. The oldest make way.
const MAX_UNCONNECTED: usize = 256;
/// Of threads that wait for a connection or a look-up.
const MAX_THREADS: usize = 256;

struct Made {
    inode: u64,
    is_nonblocking: bool,
    /// `None` for the stand-in for a UDP socket.
    tcp: Option<OwnedFd>,
}

pub struct Sockets {
    /// `None` for the whole network.
    resolver: Option<Arc<Resolver>>,
    unconnected: VecDeque<Made>,
    name_server: Option<SocketAddr>,
}

fn stand_in(kind: SocketType) -> Result<(OwnedFd, OwnedFd), Errno> {
    socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)
}

/// Whether the call is about a stand-in, or about a pair of the process's own.
fn is_about_unix_socket(call: &Notification) -> bool {
    let mut protocol = [0; 32];
    getxattr(call.descriptor_path(0), "system.sockprotoname", &mut protocol).is_ok() && protocol.starts_with(b"UNIX")
}

/// The thread holds the resolver, whose count of references therefore bounds their number.
fn spawn(resolver: &Arc<Resolver>, work: impl FnOnce(&Resolver) + Send + 'static) -> Result<(), Errno> {
    let resolver = Some(resolver.clone()).filter(|all| Arc::strong_count(all) < MAX_THREADS).ok_or(Errno::AGAIN)?;
    thread::Builder::new().spawn(move || work(&resolver)).map(drop).map_err(|_| Errno::AGAIN)
}

impl Sockets {
    pub fn new(hosts: Option<Vec<HostRule>>) -> Self {
        let resolver = hosts.map(|hosts| Resolver::new(AllowedHosts(hosts)).into());
        Self { resolver, unconnected: VecDeque::new(), name_server: None }
    }

    pub fn open(&mut self, call: Notification) {
        let closes_on_exec = call.integer(1) & libc::SOCK_CLOEXEC != 0;
        match self.make(&call) {
            Ok(socket) => call.answer_with(socket, closes_on_exec),
            Err(errno) => call.answer(Verdict::Fail(errno)),
        }
    }

    fn make(&mut self, call: &Notification) -> Result<OwnedFd, Errno> {
        let family = call.integer(0);
        let is_nonblocking = call.integer(1) & libc::SOCK_NONBLOCK != 0;
        let (socket, is_tcp) = match (family, call.integer(1) & SOCKET_TYPE, call.integer(2)) {
            (libc::AF_UNIX, libc::SOCK_STREAM, _) => return Ok(stand_in(SocketType::STREAM)?.0),
            (libc::AF_UNIX, ..) => return Err(Errno::ACCESS),
            (_, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => {
                let family = AddressFamily::from_raw(family as u16);
                (socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?, true)
            }
            (_, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => (stand_in(SocketType::SEQPACKET)?.0, false),
            // A program that is told this of MPTCP goes on with TCP.
            _ => return Err(Errno::PROTONOSUPPORT),
        };
        ioctl_fionbio(&socket, is_nonblocking)?;
        let tcp = is_tcp.then(|| socket.try_clone()).transpose().map_err(|_| Errno::MFILE)?;
        self.unconnected.truncate(MAX_UNCONNECTED - 1);
        self.unconnected.push_front(Made { inode: fstat(&socket)?.st_ino, is_nonblocking, tcp });
        Ok(socket)
    }

    /// A Unix socket seems to listen, and no one ever comes.
    pub fn listen(&self, call: Notification) {
        let verdict = match &self.resolver {
            _ if is_about_unix_socket(&call) => {
                let silent = eventfd(0, EventfdFlags::CLOEXEC).and_then(|silent| call.replace_descriptor(silent));
                silent.map_or_else(Verdict::Fail, |()| Verdict::Done)
            }
            Some(_) => {
                report(Denial::NETWORK, Denial::ANY_HOST.into());
                Verdict::Fail(Errno::ACCESS)
            }
            None => Verdict::Continue,
        };
        call.answer(verdict);
    }

    pub fn connect(&mut self, call: Notification) {
        let Some(resolver) = self.resolver.clone() else {
            let verdict = if is_about_unix_socket(&call) { Verdict::Fail(Errno::ACCESS) } else { Verdict::Continue };
            return call.answer(verdict);
        };
        let Some(address) = address_of(&call) else { return call.answer(Verdict::Fail(Errno::ACCESS)) };
        let inode = fs::metadata(call.descriptor_path(0)).map(|socket| socket.ino()).ok();
        let place = self.unconnected.iter().position(|made| Some(made.inode) == inode);
        let is_lookup = dns::is_name_server(address);
        let outcome = match place.and_then(|place| self.unconnected.remove(place)) {
            Some(Made { tcp: Some(socket), .. }) if is_lookup => {
                self.name_server(&resolver).and_then(|ours| connect_as_family(&socket, ours))
            }
            Some(Made { tcp: Some(socket), .. }) => return connect_if_allowed(&resolver, call, socket, address),
            Some(Made { is_nonblocking, .. }) if is_lookup => answer_packets(&resolver, &call, is_nonblocking),
            // Some programs connect again to learn how the first time went.
            None if resolver.allows(address) && !is_about_unix_socket(&call) => Err(Errno::ISCONN),
            // Resolvers connect UDP sockets only to sort addresses, so this is not reported.
            Some(_) | None => Err(Errno::ACCESS),
        };
        call.conclude(outcome);
    }

    /// Ours, which starts at the first look-up.
    fn name_server(&mut self, resolver: &Arc<Resolver>) -> Result<SocketAddr, Errno> {
        if let Some(address) = self.name_server {
            return Ok(address);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(|_| Errno::NETDOWN)?;
        let address = listener.local_addr().map_err(|_| Errno::NETDOWN)?;
        let shared = resolver.clone();
        spawn(resolver, move |_| {
            for stream in listener.incoming().map_while(Result::ok) {
                let _ = spawn(&shared, |resolver| drop(resolver.serve_stream(stream)));
            }
        })?;
        Ok(*self.name_server.insert(address))
    }
}

fn answer_packets(resolver: &Arc<Resolver>, call: &Notification, is_nonblocking: bool) -> Result<(), Errno> {
    let (theirs, ours) = stand_in(SocketType::SEQPACKET)?;
    ioctl_fionbio(&theirs, is_nonblocking)?;
    spawn(resolver, |resolver| drop(resolver.serve_packets(&ours.into())))?;
    call.replace_descriptor(theirs)
}

/// Whatever may wait gets a thread, so that the process's other calls go on.
fn connect_if_allowed(resolver: &Arc<Resolver>, call: Notification, socket: OwnedFd, address: SocketAddr) {
    let is_quick = resolver.allows(address) && fcntl_getfl(&socket).is_ok_and(|flags| flags.contains(OFlags::NONBLOCK));
    if !is_quick && Arc::strong_count(resolver) >= MAX_THREADS / 2 {
        return call.answer(Verdict::Fail(Errno::AGAIN));
    }
    let work = move |resolver: &Resolver| {
        if resolver.allows(address) || resolver.allows_after_lookup(address) {
            return call.conclude(connect_as_family(&socket, address));
        }
        report(Denial::NETWORK, resolver.rule_for(address));
        call.answer(Verdict::Fail(Errno::ACCESS));
    };
    if is_quick { work(resolver) } else { spawn(resolver, work).unwrap_or_default() }
}

fn connect_as_family(socket: &OwnedFd, mut address: SocketAddr) -> Result<(), Errno> {
    if let (IpAddr::V4(ip), AddressFamily::INET6) = (address.ip(), socket_domain(socket)?) {
        address.set_ip(ip.to_ipv6_mapped().into());
    }
    connect(socket, &address)
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn address_of(call: &Notification) -> Option<SocketAddr> {
    let bytes = call.read(1, size_of::<libc::sockaddr_in6>()).filter(|_| call.is_waiting())?;
    let ip = match i32::from(u16::from_ne_bytes(*bytes.first_chunk()?)) {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some((ip.to_canonical(), u16::from_be_bytes([bytes[2], bytes[3]])).into())
}
