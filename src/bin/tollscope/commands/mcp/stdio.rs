//! Messages over standard input and output, one to a line. The SDK's own transport drops a line
//! that it cannot parse, which leaves the client waiting.

use std::io::{self, BufRead, Read, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::mpsc;

use super::screen::{MAX_MESSAGE_BYTES, Screened, screen};

/// A line that is too long is searched this far for its id, which some clients write last.
const MAX_SEARCHED_BYTES: u64 = 8 * MAX_MESSAGE_BYTES as u64;

pub struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Stdio {
    pub fn start() -> Self {
        let (sender, receiver) = mpsc::channel(1);
        // An error here means that the client has gone, which ends the session as the input's end does.
        std::thread::spawn(move || read_lines(&sender));
        Self(receiver)
    }
}

fn read_lines(messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        match input.by_ref().take(MAX_SEARCHED_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(()),
            MAX_SEARCHED_BYTES if !line.ends_with(b"\n") => drop(input.skip_until(b'\n')?),
            _ => {}
        }
        match screen(&line) {
            Screened::Message(message) => {
                messages.blocking_send(*message).map_err(io::Error::other)?
            }
            Screened::Refused(reply) => write_line(reply)?,
            Screened::Ignored => {}
        }
    }
}

fn write_line(json: String) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all((json + "\n").as_bytes()).and_then(|()| output.flush())
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let written =
            tokio::task::spawn_blocking(move || write_line(serde_json::to_string(&message)?));
        async { written.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
