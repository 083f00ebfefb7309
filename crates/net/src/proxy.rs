//! Tunnels through an HTTP proxy.
//!
//! The tunnel is asked for by address, never by name: a proxy that resolved the name itself
//! would get round the address guard, and hide a DNS failure behind its own error.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tokio::time::Instant;
use tollscope_evidence::http::Framer;
use tollscope_evidence::{Cause, Failure, Method, Phase, Skip, SkipReason};
use url::Url;

use crate::dns::{Cache, Dns};
use crate::{Halt, connection, exchange, tcp};

/// An HTTP proxy. Its password, if it has one, goes to the proxy alone and is never shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Proxy {
    url: Url,
    authorization: Option<String>,
}

/// Why text does not name a proxy. It never repeats the text, which may hold a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a proxy is written http://HOST:PORT, with USER:PASSWORD@ before the host if it needs one")]
#[non_exhaustive]
pub struct ProxyError;

impl FromStr for Proxy {
    type Err = ProxyError;

    fn from_str(text: &str) -> Result<Self, ProxyError> {
        let mut url =
            Url::parse(text).ok().filter(|url| url.scheme() == "http").ok_or(ProxyError)?;
        let authorization = (!url.username().is_empty()).then(|| {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or(""));
            format!("Basic {}", STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>()))
        });
        url.set_username("").and(url.set_password(None)).map_err(|()| ProxyError)?;
        Ok(Self { url, authorization })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = self.url.port_or_known_default().unwrap_or(80);
        write!(f, "http://{}:{port}", self.url.host_str().unwrap_or_default())
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Proxy({self})")
    }
}

impl Proxy {
    /// A tunnel to the first address that the proxy can reach.
    pub(crate) async fn tunnel(
        &self,
        dns: &Dns,
        addresses: &[SocketAddr],
        deadline: Instant,
    ) -> Result<(TcpStream, SocketAddr), Halt> {
        let own = connection::resolve(dns, &self.url, Cache::Use, deadline)
            .await
            .map_err(|h| self.fault(h))?;
        let own = connection::with_port(&own, &self.url);
        let addresses = tcp::alternate_families(addresses);
        let mut refusals = Vec::new();
        for (index, &address) in addresses.iter().enumerate() {
            // An even share each, so that one silent address cannot use up the time.
            let left = deadline.saturating_duration_since(Instant::now());
            let share = Instant::now() + left / (addresses.len() - index) as u32;
            let (mut stream, _) = tcp::connect(&own, deadline).await.map_err(|h| self.fault(h))?;
            match self.ask(&mut stream, address, share).await? {
                Ok(()) => return Ok((stream, address)),
                Err(why) => refusals.push(format!("{address}: {why}")),
            }
        }
        Err(Failure::new(Phase::Connect, Cause::TunnelFailed, refusals.join("; ")).into())
    }

    /// The inner error is the address's doing, as far as the proxy tells; the outer is the proxy's.
    async fn ask(
        &self,
        stream: &mut TcpStream,
        to: SocketAddr,
        deadline: Instant,
    ) -> Result<Result<(), String>, Halt> {
        let mut request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n");
        if let Some(credential) = &self.authorization {
            request += &format!("Proxy-Authorization: {credential}\r\n");
        }
        request += "\r\n";
        // Like the answer to HEAD, this one ends with its head.
        match exchange::run(stream, request.as_bytes(), Framer::new(Method::Head), deadline)
            .await
            .result
        {
            Ok(response) => match response.status() {
                200..=299 => Ok(Ok(())),
                status @ 500..=599 => Ok(Err(format!("the proxy answered {status}"))),
                status => {
                    let detail = format!("the proxy {self} answered CONNECT with {status}");
                    Err(Skip::new(SkipReason::ProxyFault, detail).into())
                }
            },
            Err(failure) if failure.cause == Cause::Silence => Ok(Err("no tunnel in time".into())),
            Err(failure) => Err(self.fault(failure.into())),
        }
    }

    fn fault(&self, halt: Halt) -> Halt {
        match halt {
            Halt::Failed(failure) => {
                let detail = format!("the proxy {self} failed: {}", failure.detail);
                Skip::new(SkipReason::ProxyFault, detail).into()
            }
            skipped => skipped,
        }
    }
}
