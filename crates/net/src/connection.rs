//! An open connection, and holding one between requests.

use futures_util::FutureExt;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tollscope_evidence::http::Framer;
use tollscope_evidence::{Request, Route, Step};
use url::{Origin, Url};

use crate::deadline::Deadline;
use crate::dns::Cache;
use crate::exchange::{self, Exchange};
use crate::tls::{self, TlsStream};

pub(crate) enum Stream {
    Plain(TcpStream),
    Tls(Box<TlsStream>),
}

pub(crate) struct Connection {
    pub origin: Origin,
    pub route: Route,
    pub stream: Stream,
}

impl Connection {
    pub async fn exchange(
        &mut self,
        request: &Request,
        step: Step,
        deadline: &mut Deadline,
    ) -> Exchange {
        let framer = Framer::new(request.method).keeping(step.max_body_bytes());
        let wire = request.to_wire();
        match &mut self.stream {
            Stream::Plain(stream) => exchange::run(stream, &wire, framer, deadline).await,
            Stream::Tls(stream) => {
                let mut exchange = exchange::run(stream, &wire, framer, deadline).await;
                if let (Err(halt), Some(limit)) = (&mut exchange.result, tls::renegotiation(stream))
                {
                    *halt = limit.into();
                }
                exchange
            }
        }
    }

    /// An idle connection has nothing to read. A close or an unasked 408 means it is spent.
    fn is_quiet(&mut self) -> bool {
        let mut byte = [0];
        match &mut self.stream {
            Stream::Plain(stream) => stream.read(&mut byte).now_or_never().is_none(),
            Stream::Tls(stream) => stream.read(&mut byte).now_or_never().is_none(),
        }
    }
}

/// Holds at most one idle connection, so that requests in a row to one origin share a handshake.
#[derive(Default)]
pub struct KeepAlive {
    held: Option<Connection>,
    next_lookup: Cache,
}

impl KeepAlive {
    /// Holds no connection, and has the next request look its name up without the DNS cache.
    #[doc(hidden)]
    pub fn afresh() -> Self {
        Self { held: None, next_lookup: Cache::Bypass }
    }

    pub(crate) fn take_cache_rule(&mut self) -> Cache {
        std::mem::take(&mut self.next_lookup)
    }

    pub(crate) fn take_for(&mut self, url: &Url) -> Option<Connection> {
        let mut held = self.held.take().filter(|held| held.origin == url.origin())?;
        held.is_quiet().then_some(held)
    }

    pub(crate) fn hold(&mut self, connection: Connection) {
        self.held = Some(connection);
    }
}
