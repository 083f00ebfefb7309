//! What a route answers with, and the headers that every answer gets.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, HeaderName};
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use serde::Serialize;
use tollscope_archive::Digest;
use tollscope_report::escape;
use tollscope_report::stderr;

/// No script runs, and nothing comes from anywhere else.
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

pub const HTML: &str = "text/html; charset=utf-8";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const JSON: &str = "application/json";
pub const SVG: &str = "image/svg+xml";

pub struct Reply {
    pub status: StatusCode,
    pub media_type: &'static str,
    pub body: Vec<u8>,
}

/// Why a request gets no answer. The API says it in JSON, and the site as a page.
pub struct Refusal {
    pub status: StatusCode,
    /// For programs.
    pub code: &'static str,
    pub message: String,
}

pub type Answer = Result<Reply, Refusal>;

impl Reply {
    pub fn ok(media_type: &'static str, body: impl Into<Vec<u8>>) -> Answer {
        Ok(Self { status: StatusCode::OK, media_type, body: body.into() })
    }

    pub fn json(value: &impl Serialize) -> Answer {
        Self::ok(JSON, escape::json(serde_json::to_string(value).expect("plain data")) + "\n")
    }

    /// `held` is the request's `If-None-Match`.
    pub fn into_response(self, held: Option<&str>, is_shared: bool) -> Response {
        let tag = format!("\"{:.32}\"", Digest::of(&self.body).to_string());
        let is_held = |one: &str| one.trim().trim_start_matches("W/") == tag || one.trim() == "*";
        let is_ok = self.status == StatusCode::OK;
        let is_unchanged = is_ok && held.is_some_and(|tags| tags.split(',').any(is_held));
        let mut response = Response::new(if is_unchanged { Vec::new() } else { self.body }.into());
        *response.status_mut() = if is_unchanged { StatusCode::NOT_MODIFIED } else { self.status };

        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(self.media_type));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.extend(HeaderValue::try_from(tag).ok().filter(|_| is_ok).map(|tag| (ETAG, tag)));
        let guards = [
            ("content-security-policy", POLICY),
            ("x-content-type-options", "nosniff"),
            ("referrer-policy", "same-origin"),
        ];
        let sharing =
            [("access-control-allow-origin", "*"), ("access-control-expose-headers", "ETag")];
        let all = guards.into_iter().chain(sharing.into_iter().filter(|_| is_shared));
        headers.extend(
            all.map(|(name, value)| {
                (HeaderName::from_static(name), HeaderValue::from_static(value))
            }),
        );
        response
    }
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let code = match status {
            StatusCode::NOT_FOUND => "not-found",
            _ if status.is_client_error() => "bad-request",
            _ => "server-fault",
        };
        Self { status, code, message: message.into() }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("There is no such {what} here."))
    }
}

impl From<tollscope_archive::Error> for Refusal {
    /// The error names files of the server, so it goes to the operator alone.
    fn from(error: tollscope_archive::Error) -> Self {
        stderr::report_error(&error.into());
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "That part of the archive cannot be read.")
    }
}
