//! Tunnels through an HTTP proxy.
//!
//! The tunnel is asked for by address, never by name: a proxy that resolved the name itself
//! would get round the address guard, and hide a DNS failure behind its own error.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tokio::time::Instant;
use tollscope_evidence::http::Framer;
use tollscope_evidence::{Cause, Failure, Method, Phase, Skip, SkipReason};
use url::Url;

use crate::candidates::Candidates;
use crate::deadline::Deadline;
use crate::dns::{Cache, Dns};
use crate::{Access, Halt, exchange, tcp};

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
        candidates: &mut Candidates<'_>,
        deadline: Instant,
    ) -> Result<(TcpStream, SocketAddr), Halt> {
        let mut refusals = Vec::new();
        loop {
            if candidates.untried() == 0 {
                candidates.wait_for_more(deadline).await?;
            }
            let Some(address) = candidates.take_next() else {
                let detail = refusals.join("; ");
                return Err(Failure::new(Phase::Connect, Cause::TunnelFailed, detail).into());
            };
            let mut stream = self.connect(dns, deadline).await.map_err(|halt| self.fault(halt))?;
            // An even share each, so that one silent address cannot use up the time.
            let shares = 1 + candidates.untried() + usize::from(candidates.expects_more());
            let share = deadline.saturating_duration_since(Instant::now()) / shares as u32;
            match self.ask(&mut stream, address, share).await? {
                Ok(()) => return Ok((stream, address)),
                Err(why) => refusals.push(format!("{address}: {why}")),
            }
        }
    }

    async fn connect(&self, dns: &Dns, deadline: Instant) -> Result<TcpStream, Halt> {
        let began = Instant::now();
        let answer = dns.resolve(&self.url, Access::Typed, Cache::Use, deadline).await?;
        let mut own = Candidates::vetted(answer, began, &self.url, Access::Typed)?;
        Ok(tcp::connect(&mut own, deadline).await?.0)
    }

    /// The inner error is the address's doing, as far as the proxy tells; the outer is the proxy's.
    async fn ask(
        &self,
        stream: &mut TcpStream,
        to: SocketAddr,
        time: Duration,
    ) -> Result<Result<(), String>, Halt> {
        let mut request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n");
        if let Some(credential) = &self.authorization {
            request += &format!("Proxy-Authorization: {credential}\r\n");
        }
        request += "\r\n";
        // Like the answer to HEAD, this one ends with its head.
        let framer = Framer::new(Method::Head);
        match exchange::run(stream, request.as_bytes(), framer, &mut Deadline::after(time))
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
            Err(Halt::Failed(failure)) if failure.cause == Cause::Silence => {
                Ok(Err("no tunnel in time".into()))
            }
            Err(halt) => Err(self.fault(halt)),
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
