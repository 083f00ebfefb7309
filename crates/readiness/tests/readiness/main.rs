//! The parts of the rubric that need no site.

mod corpus;
mod documents;
mod placement;
mod properties;

use tollscope_evidence::{Method, Response};

fn response(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
    let lines: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} \r\n{lines}\r\n");
    Response::from_wire([head.as_bytes(), body.as_ref()].concat(), Method::Get, None).unwrap()
}
