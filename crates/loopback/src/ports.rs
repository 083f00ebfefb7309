//! Loopback ports, and those on which nothing answers.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpSocket;

pub(crate) const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// Listens with room for `backlog` connections that have not been accepted yet.
pub(crate) fn listen(address: SocketAddr, backlog: i32) -> io::Result<TcpListener> {
    if !address.ip().is_loopback() {
        return Err(io::Error::other(format!("{address} is not a loopback address")));
    }
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // On Windows this would let two servers share a port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(backlog)?;
    Ok(socket.into())
}

/// A port at which an attempt to connect gets no answer at all, as behind a firewall that drops
/// packets. It is a listener whose queue is full, which Linux treats in that way.
pub struct BlackHole {
    pub address: SocketAddr,
    _sockets: (TcpListener, Vec<TcpStream>),
}

impl BlackHole {
    /// Port 0 picks a free one.
    pub fn at(address: SocketAddr) -> io::Result<Self> {
        let listener = listen(address, 0)?;
        let address = listener.local_addr()?;
        let mut queued = vec![TcpStream::connect(address)?];
        loop {
            match TcpStream::connect_timeout(&address, Duration::from_millis(200)) {
                Ok(stream) => queued.push(stream),
                Err(error) if error.kind() == io::ErrorKind::TimedOut => break,
                Err(error) => return Err(error),
            }
        }
        Ok(Self { address, _sockets: (listener, queued) })
    }
}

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
