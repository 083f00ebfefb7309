//! Sends one request on an open stream and reads one response, within limits of size and time.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tollscope_evidence::http::{Cut, Framer, Progress};
use tollscope_evidence::sse::ReplyFinder;
use tollscope_evidence::{Cause, Failure, Phase, Response};

use crate::deadline::Deadline;
use crate::{Halt, micros_since, tcp, tls};

/// The least room that a read is given. Most whole responses fit.
const READ_BYTES: usize = 4096;

/// How much of an answer that is not HTTP is worth keeping as evidence.
const MAX_STRAY_BYTES: usize = 1024;

/// Past this, a response is read on only in its turn. Hundreds of hosts that all stream without
/// end would otherwise fill gigabytes together.
const LARGE_BYTES: usize = 1024 * 1024;
static LARGE_TURNS: Semaphore = Semaphore::const_new(16);

pub(crate) struct Exchange {
    pub result: Result<Response, Halt>,
    pub wait_us: u64,
    pub receive_us: Option<u64>,
    pub leaves_connection_open: bool,
}

/// Why reading stopped.
enum End {
    /// The framer wants no more.
    Framed,
    /// An event stream gave its reply.
    Enough,
    Deadline,
    Closed,
    Error(io::Error),
}

pub(crate) async fn run(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    request: &[u8],
    framer: Framer,
    deadline: &mut Deadline,
) -> Exchange {
    let started = Instant::now();
    // A server may answer and close before it has read the request, so a failed write is
    // followed by a read all the same.
    let write = async { stream.write_all(request).await.and(stream.flush().await) };
    let write_error = deadline.within(write).await.and_then(Result::err);

    let mut reader = Reader::new(framer);
    let end = match (reader.read(stream, deadline).await, write_error) {
        (End::Closed, Some(error)) if reader.wire.is_empty() => End::Error(error),
        (end, _) => end,
    };
    let Reader { framer, wire, first_byte, .. } = reader;
    let receive_us = first_byte.map(micros_since);
    let cut = match end {
        End::Framed => None,
        End::Closed if framer.ends_at_close() => None,
        End::Enough => Some(Cut::Enough),
        End::Deadline => Some(Cut::Deadline),
        End::Closed | End::Error(_) => Some(Cut::Disconnect),
    };
    Exchange {
        wait_us: micros_since(started).saturating_sub(receive_us.unwrap_or(0)),
        receive_us,
        leaves_connection_open: framer.leaves_connection_open(wire.len()),
        result: framer.finish(wire, cut).map_err(|stray| no_response(&end, stray)),
    }
}

struct Reader {
    framer: Framer,
    wire: Vec<u8>,
    first_byte: Option<Instant>,
    /// `None` until the head is whole; then whether the body is an event stream.
    is_event_stream: Option<bool>,
    replies: ReplyFinder,
}

impl Reader {
    fn new(framer: Framer) -> Self {
        Self {
            framer,
            wire: Vec::new(),
            first_byte: None,
            is_event_stream: None,
            replies: ReplyFinder::default(),
        }
    }

    async fn read(
        &mut self,
        stream: &mut (impl AsyncRead + Unpin),
        deadline: &mut Deadline,
    ) -> End {
        let mut turn = None;
        loop {
            if turn.is_none() && self.wire.len() > LARGE_BYTES {
                let Some(granted) = deadline.queue(LARGE_TURNS.acquire()).await else {
                    return End::Deadline;
                };
                turn = Some(granted);
            }
            self.wire.reserve(READ_BYTES);
            match deadline.within(stream.read_buf(&mut self.wire)).await {
                None => return End::Deadline,
                Some(Ok(0)) => return End::Closed,
                // Many servers close without TLS's goodbye.
                Some(Err(error)) if error.kind() == ErrorKind::UnexpectedEof => return End::Closed,
                Some(Err(error)) => return End::Error(error),
                Some(Ok(_)) => self.first_byte.get_or_insert_with(Instant::now),
            };
            if self.framer.advance(&self.wire) != Progress::NeedMore {
                return End::Framed;
            }
            if self.has_reply_event() {
                return End::Enough;
            }
        }
    }

    fn has_reply_event(&mut self) -> bool {
        let Some(head) = self.framer.head() else { return false };
        let is_stream = || head.media_type().is_some_and(|media| media == "text/event-stream");
        *self.is_event_stream.get_or_insert_with(is_stream)
            && self.replies.advance(self.framer.body()).is_some()
    }
}

fn no_response(end: &End, mut received: Vec<u8>) -> Halt {
    if let End::Error(error) = end
        && let Some(skip) = tcp::own_fault(error)
    {
        return skip.into();
    }
    let failure = |cause, detail: &str| Failure::new(Phase::Exchange, cause, detail);
    let failure = match end {
        End::Framed | End::Enough => failure(Cause::NotHttp, "the answer has no status line"),
        End::Deadline => failure(Cause::Silence, "connected, and no status line came in time"),
        End::Closed => failure(Cause::ClosedWithoutAnswer, "closed before a status line"),
        End::Error(error) if tcp::is_reset(error) => {
            failure(Cause::ConnectionReset, "reset before a status line")
        }
        // In TLS 1.3 a server's verdict on the handshake arrives after our request has gone.
        End::Error(error) => tls::protocol_failure(error)
            .unwrap_or_else(|| failure(Cause::Unnamed, &error.to_string())),
    };
    received.truncate(MAX_STRAY_BYTES);
    failure.after(received).into()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tollscope_evidence::{Method, Reply, Request, SkipReason, Step};
    use tollscope_loopback::{Script, Server};

    use super::*;
    use crate::{Access, Client, KeepAlive, Options};

    #[tokio::test]
    #[expect(clippy::disallowed_methods, reason = "it drives the client itself")]
    async fn a_large_answer_that_got_no_turn_in_time_is_not_the_servers_fault() {
        let length = 3 * LARGE_BYTES;
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n");
        let server = Server::raw(Script::send(head + &"x".repeat(length))).unwrap();
        let request = Request::new(Method::Get, server.url("/").parse().unwrap());
        let client = Client::new(Options { timeout: Duration::from_secs(2), ..Options::default() });
        let _every_turn = LARGE_TURNS.acquire_many(16).await;
        let capture =
            client.send(Step::List, request, Access::Any, &mut KeepAlive::default()).await;
        assert!(
            matches!(capture.reply, Reply::Skipped(skip) if skip.reason == SkipReason::OwnFault)
        );
    }
}
