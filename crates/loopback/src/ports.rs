//! Loopback ports on which we do not listen ourselves.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

pub(crate) const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// A loopback port that refuses connections for as long as the socket returned with it is held.
pub fn closed_port() -> io::Result<(SocketAddr, TcpSocket)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(ANY_PORT)?;
    Ok((socket.local_addr()?, socket))
}

/// A port for another program to listen on. On Linux, nobody who asks for any free port gets it
/// while this is held, so it is still there when that program starts, or starts again.
pub struct ReservedPort {
    /// The address to give that program.
    pub address: SocketAddr,
    _socket: Option<TcpSocket>,
}

impl ReservedPort {
    pub fn new() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind(ANY_PORT)?;
        let address = socket.local_addr()?;
        // Other systems would keep the program itself from binding it.
        Ok(Self { address, _socket: cfg!(target_os = "linux").then_some(socket) })
    }
}
