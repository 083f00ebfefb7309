//! An HTTP server, plain or over TLS, that plays a script for each request and keeps a log.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::background::Background;
use crate::ports::{ANY_PORT, listen};
use crate::{Action, Identity, Script};

#[derive(Debug, Clone)]
pub struct Received {
    pub method: String,
    /// The path and query.
    pub path: String,
    /// The headers, their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, decoded as UTF-8.
    pub body: String,
    /// Which connection carried it, counted from 0.
    pub connection: usize,
    pub at: Instant,
}

impl Received {
    /// A header, by its lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The host that was asked for, without the port.
    pub fn host(&self) -> &str {
        let authority = self.header("host").unwrap_or_default();
        authority.rsplit_once(':').map_or(authority, |(host, _)| host)
    }
}

/// A collector opens hundreds of connections at once.
const BACKLOG: i32 = 4096;

type Log = Arc<Mutex<Vec<Received>>>;
type Interceptor = Arc<OnceLock<Box<dyn Fn() -> Option<Script> + Send + Sync>>>;

enum Behaviour {
    Http(Box<dyn Fn(&Received) -> Script + Send + Sync>),
    /// Played as soon as the client sends anything.
    Raw(Script),
}

/// A server on a free loopback port.
pub struct Server {
    address: SocketAddr,
    is_tls: bool,
    log: Log,
    interceptor: Interceptor,
    _background: Background,
}

impl Server {
    /// Plain HTTP on 127.0.0.1.
    pub fn http<S: Into<Script>>(
        handler: impl Fn(&Received) -> S + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::at(ANY_PORT, None, handler)
    }

    /// HTTPS on 127.0.0.1.
    pub fn https<S: Into<Script>>(
        identity: &Identity,
        handler: impl Fn(&Received) -> S + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::at(ANY_PORT, Some(identity), handler)
    }

    /// HTTP or HTTPS on a loopback address of the caller's choice.
    pub fn at<S: Into<Script>>(
        address: SocketAddr,
        identity: Option<&Identity>,
        handler: impl Fn(&Received) -> S + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let handler = Box::new(move |request: &Received| handler(request).into());
        Self::start(address, identity, Behaviour::Http(handler))
    }

    /// Plays one script to every client as soon as it speaks, whatever it says.
    pub fn raw(script: impl Into<Script>) -> io::Result<Self> {
        Self::start(ANY_PORT, None, Behaviour::Raw(script.into()))
    }

    fn start(
        address: SocketAddr,
        identity: Option<&Identity>,
        behaviour: Behaviour,
    ) -> io::Result<Self> {
        let listener = listen(address, BACKLOG)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let acceptor = identity.map(|identity| TlsAcceptor::from(identity.config.clone()));
        let (log, behaviour) = (Log::default(), Arc::new(behaviour));
        let interceptor = Interceptor::default();
        let (shared_log, shared_interceptor) = (log.clone(), interceptor.clone());
        let background = Background::start(async move {
            let listener = TcpListener::from_std(listener)?;
            for number in 0.. {
                let Ok((socket, _)) = listener.accept().await else { continue };
                let (behaviour, acceptor) = match shared_interceptor.get().and_then(|ask| ask()) {
                    Some(script) => (Arc::new(Behaviour::Raw(script)), None),
                    None => (behaviour.clone(), acceptor.clone()),
                };
                let client = Client { number, behaviour, log: shared_log.clone() };
                tokio::spawn(client.serve(socket, acceptor));
            }
            Ok(())
        })?;
        Ok(Self { address, is_tls: identity.is_some(), log, interceptor, _background: background })
    }

    /// Asks `script_for` about each new connection. A script that it gives is played as soon as the
    /// client speaks, in place of TLS and HTTP, as by a device on the path. Only one can be set.
    pub fn intercept(
        self,
        script_for: impl Fn() -> Option<Script> + Send + Sync + 'static,
    ) -> Self {
        assert!(self.interceptor.set(Box::new(script_for)).is_ok(), "it has an interceptor");
        self
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL of a path, by address.
    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme(), self.address)
    }

    /// The URL of a path, by a name that the caller resolves to this server.
    pub fn url_on(&self, host: &str, path: &str) -> String {
        format!("{}://{host}:{}{path}", self.scheme(), self.address.port())
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Received> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn scheme(&self) -> &'static str {
        if self.is_tls { "https" } else { "http" }
    }
}

struct Client {
    number: usize,
    behaviour: Arc<Behaviour>,
    log: Log,
}

#[derive(PartialEq)]
enum Ending {
    Close,
    Reset,
}

impl Client {
    async fn serve(self, mut socket: TcpStream, acceptor: Option<TlsAcceptor>) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let ending = match acceptor {
            Some(acceptor) => self.serve_requests(&mut acceptor.accept(&mut socket).await?).await?,
            None => self.serve_requests(&mut socket).await?,
        };
        if ending == Ending::Reset { socket.set_zero_linger() } else { Ok(()) }
    }

    async fn serve_requests(
        &self,
        stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    ) -> io::Result<Ending> {
        let mut buffer = Vec::with_capacity(4096);
        while stream.read_buf(&mut buffer).await? > 0 {
            let (script, target) = match &*self.behaviour {
                Behaviour::Raw(script) => (script.clone(), String::new()),
                Behaviour::Http(handler) => {
                    let Some(request) = self.parse(&buffer)? else { continue };
                    self.log.lock().unwrap_or_else(PoisonError::into_inner).push(request.clone());
                    (handler(&request), request.path)
                }
            };
            buffer.clear();
            if let Some(ending) = play(stream, script, &target).await? {
                return Ok(ending);
            }
        }
        Ok(Ending::Close)
    }

    /// `None` until the whole request has arrived.
    fn parse(&self, buffer: &[u8]) -> io::Result<Option<Received>> {
        let mut slots = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut slots);
        let httparse::Status::Complete(end) = head.parse(buffer).map_err(io::Error::other)? else {
            return Ok(None);
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let header = |one: &httparse::Header| (one.name.to_ascii_lowercase(), text(one.value));
        let request = Received {
            method: head.method.unwrap_or_default().to_owned(),
            path: head.path.unwrap_or_default().to_owned(),
            headers: head.headers.iter().map(header).collect(),
            body: text(&buffer[end..]),
            connection: self.number,
            at: Instant::now(),
        };
        let length = request.header("content-length").and_then(|length| length.parse().ok());
        Ok((buffer.len() - end >= length.unwrap_or(0)).then_some(request))
    }
}

async fn play(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    script: Script,
    target: &str,
) -> io::Result<Option<Ending>> {
    for action in script.0 {
        match action {
            Action::Send(bytes) => send(stream, &bytes).await?,
            Action::Wait(time) => tokio::time::sleep(time).await,
            Action::Pass(gate) => gate.pass().await,
            Action::Repeat(bytes, gap) => loop {
                send(stream, &bytes).await?;
                tokio::time::sleep(gap).await;
            },
            Action::Hang => drop(tokio::io::copy(stream, &mut tokio::io::sink()).await?),
            Action::Close => return stream.shutdown().await.map(|()| Some(Ending::Close)),
            Action::Reset => return Ok(Some(Ending::Reset)),
            Action::Tunnel => return tunnel(stream, target).await.map(|()| Some(Ending::Close)),
        }
    }
    Ok(None)
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

async fn tunnel(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    target: &str,
) -> io::Result<()> {
    let Some(address) = target.parse::<SocketAddr>().ok().filter(|a| a.ip().is_loopback()) else {
        return send(stream, b"HTTP/1.1 403 Forbidden\r\n\r\n").await;
    };
    let Ok(mut onward) = TcpStream::connect(address).await else {
        return send(stream, b"HTTP/1.1 502 Bad Gateway\r\n\r\n").await;
    };
    send(stream, b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    tokio::io::copy_bidirectional(stream, &mut onward).await.map(drop)
}
