//! Decides whether a line is a message that can be read whole, and what to answer if it is not.
//!
//! Nothing is mended. A tool that judged a mended response would not judge what the agent holds.

use std::collections::HashSet;
use std::fmt;

use rmcp::model::{ClientJsonRpcMessage, ErrorCode};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tollscope_evidence::json::Json;
use tollscope_evidence::text;

/// A held response of the largest size that we read, written as JSON, fits in this.
pub const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

/// A longer batch gets one error for all of it.
const MAX_BATCH: usize = 1000;

pub enum Screened {
    Message(Box<ClientJsonRpcMessage>),
    /// The reply, as JSON.
    Refused(String),
    /// A blank line, a response, or a notification that cannot be read.
    Ignored,
}

/// The top-level members that say who is waiting for an answer.
#[derive(Default)]
struct Envelope {
    id: Option<Box<RawValue>>,
    has_method: bool,
    has_outcome: bool,
    /// Whether the object was read to its end, so that a member which is absent is known to be.
    is_whole: bool,
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<&RawValue>()? {
            match serde_json::from_str::<String>(key.get()).unwrap_or_default().as_str() {
                "id" => self.id = Some(members.next_value()?),
                "method" => {
                    self.has_method = members.next_value::<&RawValue>()?.get().starts_with('"')
                }
                name => {
                    self.has_outcome |= matches!(name, "result" | "error");
                    members.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }
}

impl Envelope {
    /// Reads as far as the syntax allows. What is skipped may hold any bytes, at any depth.
    fn of(line: &[u8]) -> Self {
        let (mut envelope, mut reader) =
            (Self::default(), serde_json::Deserializer::from_slice(line));
        envelope.is_whole =
            reader.deserialize_map(&mut envelope).and_then(|()| reader.end()).is_ok();
        envelope
    }

    fn is_response(&self) -> bool {
        self.has_outcome && !self.has_method
    }

    /// `None` for a notification or a response, which nobody waits on.
    fn refusal(&self, code: ErrorCode, message: &str) -> Option<String> {
        if self.is_whole && (self.is_response() || (self.has_method && self.id.is_none())) {
            return None;
        }
        let is_id =
            |id: &&str| id.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit());
        let id = self.id.as_deref().map(RawValue::get).filter(is_id).unwrap_or("null");
        let error = json!({"code": code, "message": text::excerpt(message, 300)});
        Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
    }
}

pub fn screen(line: &[u8]) -> Screened {
    let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
    let envelope = Envelope::of(line);
    if line.is_empty() || (envelope.is_whole && envelope.is_response()) {
        return Screened::Ignored;
    }
    let reply = match read(line, &envelope) {
        Ok(message) => return Screened::Message(message.into()),
        Err(Fault::Message(code, why)) => envelope.refusal(code, &why),
        Err(Fault::Batch(items)) => {
            let refusal = |item: &Json<'_>| {
                Envelope::of(item.source().as_bytes()).refusal(ErrorCode::INVALID_REQUEST, NO_BATCH)
            };
            let replies: Vec<String> = items.iter().filter_map(refusal).collect();
            (!replies.is_empty()).then(|| format!("[{}]", replies.join(",")))
        }
    };
    reply.map_or(Screened::Ignored, Screened::Refused)
}

const NO_BATCH: &str = "a batch is not taken; send each message on a line of its own";

enum Fault<'a> {
    Message(ErrorCode, String),
    Batch(Vec<Json<'a>>),
}

fn read<'a>(line: &'a [u8], envelope: &Envelope) -> Result<ClientJsonRpcMessage, Fault<'a>> {
    let invalid = |why: &str| Fault::Message(ErrorCode::INVALID_REQUEST, why.to_owned());
    let unparsed = |why: String| Fault::Message(ErrorCode::PARSE_ERROR, why);
    if line.len() > MAX_MESSAGE_BYTES {
        return Err(invalid("the message is longer than the limit of 8 MiB"));
    }
    let text = str::from_utf8(line).map_err(|why| unparsed(format!("it is not UTF-8: {why}")))?;
    let json = Json::parse(text).map_err(|why| unparsed(format!("it is not JSON: {why}")))?;
    if let Some(items) = json.array() {
        let is_listed = (1..=MAX_BATCH).contains(&items.len());
        return Err(if is_listed { Fault::Batch(items) } else { invalid(NO_BATCH) });
    }
    let not_a_request = || {
        invalid(
            "a request is an object with jsonrpc \"2.0\", a method, a string or an integer as its id, and an object as its params",
        )
    };
    if !envelope.has_method {
        return Err(not_a_request());
    }
    let unreadable = |why: String| Fault::Message(ErrorCode::INVALID_PARAMS, why);
    serde_json::from_str::<Value>(text).map_err(|why| {
        unreadable(format!(
            "it has half of a surrogate pair, a number out of range or more than 127 levels, and \
             was not acted on: {why}"
        ))
    })?;
    if let Some(key) = repeated_key(json) {
        return Err(unreadable(format!("{key:?} is given twice, and one would go unread")));
    }
    match serde_json::from_str(text) {
        Ok(message @ ClientJsonRpcMessage::Request(_)) => Ok(message),
        Ok(message @ ClientJsonRpcMessage::Notification(_)) if envelope.id.is_none() => Ok(message),
        _ => Err(not_a_request()),
    }
}

/// A key that is repeated on the way down to the headers of a held response.
fn repeated_key(message: Json<'_>) -> Option<String> {
    let mut object = message.object()?;
    for inner in ["params", "arguments", "headers", ""] {
        let mut seen = HashSet::new();
        if let Some((key, _)) = object.iter().find(|(key, _)| !seen.insert(*key)) {
            return Some(key.to_owned());
        }
        object = object.object(inner)?;
    }
    None
}
