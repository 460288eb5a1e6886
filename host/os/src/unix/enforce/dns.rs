//! Answers a confined process's look-ups, so that no unlisted name leaves the machine, and remembers where each listed
//! one has led.

use std::{
    collections::VecDeque,
    fs,
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs},
    os::unix::net::UnixDatagram,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE, rdata::RData};

use super::{allowed_hosts::AllowedHosts, notification::report};
use crate::{addresses::is_public, confinement::Denial};

const PORT: u16 = 53;
const TTL_SECONDS: u32 = 30;
const IDLE_TIME: Duration = Duration::from_secs(10);
const MAX_REMEMBERED: usize = 4096;
/// So many fit into a datagram.
const MAX_ADDRESSES: usize = 8;

pub struct Resolver {
    hosts: AllowedHosts,
    /// The latest last.
    answers: Mutex<VecDeque<(IpAddr, String)>>,
}

/// The words of each line of `resolv.conf` that starts with `keyword`.
fn configured(keyword: &str) -> Vec<String> {
    let text = fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    text.lines().filter_map(|line| line.strip_prefix(keyword)).flat_map(str::split_whitespace).map(Into::into).collect()
}

pub fn is_name_server(address: SocketAddr) -> bool {
    let is_it = |server: &str| server.split('%').next().is_some_and(|ip| ip.parse() == Ok(address.ip()));
    let is_default = address.ip() == Ipv4Addr::LOCALHOST || address.ip() == Ipv6Addr::LOCALHOST;
    address.port() == PORT && {
        let servers = configured("nameserver");
        servers.iter().any(|server| is_it(server)) || (servers.is_empty() && is_default)
    }
}

impl Resolver {
    pub fn new(hosts: AllowedHosts) -> Self {
        Self { hosts, answers: Mutex::default() }
    }

    fn answers(&self) -> MutexGuard<'_, VecDeque<(IpAddr, String)>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// By what is known already.
    pub fn allows(&self, address: SocketAddr) -> bool {
        let leads_there = |(ip, name): &(IpAddr, String)| *ip == address.ip() && self.hosts.leads_to(name, address);
        self.hosts.has_address(address) || self.answers().iter().any(leads_there)
    }

    /// The process may have found a listed name in `/etc/hosts`, and asked no one.
    pub fn allows_after_lookup(&self, address: SocketAddr) -> bool {
        if is_public(address.ip()) {
            self.hosts.names_on_port(address.port()).for_each(|name| drop(self.look_up(name)));
        }
        self.allows(address)
    }

    /// What would have to be listed to allow the address.
    pub fn rule_for(&self, address: SocketAddr) -> String {
        match self.answers().iter().rfind(|(ip, _)| *ip == address.ip() && is_public(*ip)) {
            Some((_, name)) => format!("{name}:{}", address.port()),
            None => address.to_string(),
        }
    }

    fn look_up(&self, name: &str) -> Vec<IpAddr> {
        let found: Vec<_> = (name, 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip()).collect();
        let mut answers = self.answers();
        answers.retain(|(ip, known)| known != name || !found.contains(ip));
        answers.extend(found.iter().map(|ip| (*ip, name.to_owned())));
        let surplus = answers.len().saturating_sub(MAX_REMEMBERED);
        answers.drain(..surplus);
        found
    }

    pub fn serve_stream(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(IDLE_TIME))?;
        stream.set_write_timeout(Some(IDLE_TIME))?;
        stream.set_nodelay(true)?;
        loop {
            let mut length = [0; 2];
            stream.read_exact(&mut length)?;
            let mut query = vec![0; u16::from_be_bytes(length).into()];
            stream.read_exact(&mut query)?;
            let reply = self.reply(&query).ok_or(io::ErrorKind::InvalidData)?;
            stream.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat())?;
        }
    }

    pub fn serve_packets(&self, socket: &UnixDatagram) -> io::Result<()> {
        socket.set_read_timeout(Some(IDLE_TIME))?;
        socket.set_write_timeout(Some(IDLE_TIME))?;
        loop {
            let mut query = [0; 1500];
            let length = socket.recv(&mut query)?;
            socket.send(&self.reply(&query[..length]).ok_or(io::ErrorKind::InvalidData)?)?;
        }
    }

    fn reply(&self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let question = query.questions.first()?;
        let name = question.qname.to_string().to_ascii_lowercase();
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !(is_plain && self.hosts.has_name(&name)) {
            *reply.rcode_mut() = RCODE::NameError;
            // A resolver also asks for IPv6, and tries the name under each of its search domains.
            let is_retry = configured("search").iter().any(|domain| name.ends_with(&format!(".{domain}")));
            if is_plain && !is_retry && question.qtype == TYPE::A.into() {
                report(Denial::NETWORK, name);
            }
            return reply.build_bytes_vec().ok();
        }
        let records = self.look_up(&name).into_iter().filter_map(|address| match (address, question.qtype) {
            (IpAddr::V4(address), QTYPE::TYPE(TYPE::A)) => Some(RData::A(address.into())),
            (IpAddr::V6(address), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(address.into())),
            _ => None,
        });
        let record = |data| ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECONDS, data);
        reply.answers.extend(records.take(MAX_ADDRESSES).map(record));
        reply.build_bytes_vec_compressed().ok()
    }
}
