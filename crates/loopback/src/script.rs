//! What a server does about one request.

use std::time::Duration;

use crate::Gate;

#[derive(Debug, Clone)]
pub enum Action {
    Send(Vec<u8>),
    Wait(Duration),
    /// Waits until the gate is open.
    Pass(Gate),
    /// Sends these bytes again and again, this far apart, until the client leaves.
    Repeat(Vec<u8>, Duration),
    /// Says nothing more until the client leaves.
    Hang,
    Close,
    Reset,
    /// Acts as a proxy's tunnel to the request's target, which must be a loopback address.
    Tunnel,
}

/// Actions in order. After the last, the server waits for the next request.
#[derive(Debug, Clone, Default)]
pub struct Script(pub(crate) Vec<Action>);

impl Script {
    /// Sends bytes as they are.
    pub fn send(bytes: impl Into<Vec<u8>>) -> Self {
        Action::Send(bytes.into()).into()
    }

    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }
}

impl From<Action> for Script {
    fn from(action: Action) -> Self {
        Self(vec![action])
    }
}

/// A well-formed HTTP response.
#[derive(Debug, Clone)]
pub struct Page {
    head: String,
    body: Vec<u8>,
}

impl Page {
    /// A response with this status and no body.
    pub fn status(status: u16) -> Self {
        Self { head: format!("HTTP/1.1 {status} {}\r\n", reason(status)), body: Vec::new() }
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::status(status).header("Location", location)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head.extend([name, ": ", value, "\r\n"]);
        self
    }

    pub fn body(mut self, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self.header("Content-Type", media_type)
    }

    pub fn json(self, json: impl ToString) -> Self {
        self.body("application/json", json.to_string())
    }

    /// The response as it travels.
    pub fn to_wire(&self) -> Vec<u8> {
        let length = format!("Content-Length: {}\r\n\r\n", self.body.len());
        [self.head.as_bytes(), length.as_bytes(), &self.body].concat()
    }
}

impl From<Page> for Script {
    fn from(page: Page) -> Self {
        Self::send(page.to_wire())
    }
}

fn reason(status: u16) -> &'static str {
    match status {
        200 => "OK",
        202 => "Accepted",
        300..=399 => "Redirect",
        400 => "Bad Request",
        401 => "Unauthorized",
        402 => "Payment Required",
        403 => "Forbidden",
        404 => "Not Found",
        405 => "Method Not Allowed",
        429 => "Too Many Requests",
        _ => "",
    }
}
