//! Ports to listen on.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use tokio::net::{TcpSocket, TcpStream};

/// A socket that can take a port which has just been closed.
pub fn socket_for(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Windows allows that anyway, and there the option would take a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket)
}

/// A free loopback port. Linux lets a child bind a port that is held like this, and hands it to no
/// one else meanwhile. Other systems do not, so there it is only known to have been free.
pub struct ReservedPort {
    pub address: SocketAddr,
    _held: Option<TcpSocket>,
}

impl ReservedPort {
    pub fn new() -> io::Result<Self> {
        let socket = socket_for((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self { address: socket.local_addr()?, _held: cfg!(target_os = "linux").then_some(socket) })
    }
}

/// Has the system close a connection whose peer takes none of what is sent for this long. Only Linux can.
pub fn limit_unread_time(stream: &TcpStream, time: Duration) {
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(stream, time.as_millis() as u32);
    #[cfg(not(target_os = "linux"))]
    let _ = (stream, time);
}
