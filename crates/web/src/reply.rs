//! What a route answers with, and the headers that every answer gets.

use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH, RETRY_AFTER};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tollscope_archive::Digest;
use tollscope_report::{escape, stderr};

/// Content security policy: no scripts, and nothing from another origin.
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";
const COMMON_HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-cache"),
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
];
const CORS_HEADERS: [(&str, &str); 2] =
    [("access-control-allow-origin", "*"), ("access-control-expose-headers", "ETag")];

pub const HTML: &str = "text/html; charset=utf-8";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const JSON: &str = "application/json";
pub const SVG: &str = "image/svg+xml";

pub struct Reply {
    pub status: StatusCode,
    pub media_type: &'static str,
    pub body: Vec<u8>,
}

/// An error response. The API gives it as JSON, and the site as a page.
pub struct Refusal {
    pub status: StatusCode,
    /// The `code` field of the API's error.
    pub code: &'static str,
    pub message: String,
}

pub type Answer = Result<Reply, Refusal>;

impl Reply {
    pub fn ok(media_type: &'static str, body: impl Into<Vec<u8>>) -> Answer {
        Ok(Self { status: StatusCode::OK, media_type, body: body.into() })
    }

    /// For a handler that panicked.
    pub fn failed() -> Self {
        Self {
            status: StatusCode::INTERNAL_SERVER_ERROR,
            media_type: TEXT,
            body: "It failed.\n".into(),
        }
    }

    pub fn json(value: &impl Serialize) -> Answer {
        Self::ok(JSON, escape::json(serde_json::to_string(value).expect("plain data")) + "\n")
    }

    /// Adds the headers, and gives a 304 if the request's `If-None-Match` has the body's ETag.
    pub fn into_response(mut self, request: &HeaderMap, is_api: bool) -> Response {
        let etag = format!("\"{:.32}\"", Digest::of(&self.body).to_string());
        let cached = request.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let mut cached = cached.unwrap_or_default().split(',').map(str::trim);
        let is_ok = self.status == StatusCode::OK;
        if is_ok && cached.any(|tag| tag == "*" || tag.trim_start_matches("W/") == etag) {
            (self.status, self.body) = (StatusCode::NOT_MODIFIED, Vec::new());
        }
        let retry_after = match self.status {
            StatusCode::TOO_MANY_REQUESTS => Some("60"),
            StatusCode::SERVICE_UNAVAILABLE => Some("10"),
            _ => None,
        };
        let headers = (
            [(CONTENT_TYPE, self.media_type)],
            COMMON_HEADERS,
            is_api.then_some(CORS_HEADERS),
            is_ok.then_some([(ETAG, etag)]),
            retry_after.map(|seconds| [(RETRY_AFTER, seconds)]),
        );
        (self.status, headers, self.body).into_response()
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
