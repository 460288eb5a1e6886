//! Ports for other programs to listen on.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use tokio::net::TcpSocket;

/// A free loopback port. Linux lets a child bind a port that is held like this, and hands it to no
/// one else meanwhile. Other systems do not, so there it is only known to have been free.
pub struct ReservedPort {
    pub address: SocketAddr,
    _held: Option<TcpSocket>,
}

impl ReservedPort {
    pub fn new() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self { address: socket.local_addr()?, _held: cfg!(target_os = "linux").then_some(socket) })
    }
}
