//! Splits a server-sent event stream into events, and finds the JSON-RPC reply among them.

use crate::json::Json;
use crate::text;

/// Reads a growing event stream until an event holds a JSON-RPC reply.
///
/// An MCP server may keep its stream open after replying, so a live read stops there.
#[derive(Debug, Default)]
pub struct ReplyFinder {
    line_start: usize,
    scanned: usize,
    after_cr: bool,
    data: String,
}

impl ReplyFinder {
    /// Looks at what was added to `stream` since the last call, and gives the reply if it is there.
    pub fn advance(&mut self, stream: &[u8]) -> Option<String> {
        std::iter::from_fn(|| self.next_event(stream)).find(|event| is_reply(event))
    }

    fn next_event(&mut self, stream: &[u8]) -> Option<String> {
        while let Some(found) = memchr::memchr2(b'\r', b'\n', &stream[self.scanned..]) {
            let end = self.scanned + found;
            let line = &stream[self.line_start..end];
            let rest_of_crlf = self.after_cr && line.is_empty() && stream[end] == b'\n';
            self.after_cr = stream[end] == b'\r';
            (self.line_start, self.scanned) = (end + 1, end + 1);
            if !line.is_empty() {
                self.add_line(line);
            } else if !rest_of_crlf && !self.data.is_empty() {
                return Some(std::mem::take(&mut self.data));
            }
        }
        self.scanned = stream.len();
        None
    }

    fn add_line(&mut self, line: &[u8]) {
        if let Some(value) = text::decode_utf8(line).strip_prefix("data:") {
            if !self.data.is_empty() {
                self.data.push('\n');
            }
            self.data.push_str(value.strip_prefix(' ').unwrap_or(value));
        }
    }
}

/// The data of each event in a whole stream.
///
/// A last event with no blank line after it counts: editors and shells trim the end of a file.
pub fn events(stream: &[u8]) -> Vec<String> {
    let mut reader = ReplyFinder::default();
    let mut events: Vec<String> = std::iter::from_fn(|| reader.next_event(stream)).collect();
    reader.add_line(&stream[reader.line_start..]);
    if !reader.data.is_empty() {
        events.push(reader.data);
    }
    events
}

/// The first JSON-RPC reply in a whole stream.
pub fn find_reply(stream: &[u8]) -> Option<String> {
    events(stream).into_iter().find(|event| is_reply(event))
}

fn is_reply(event: &str) -> bool {
    // A stream can hold a hundred thousand events too short to be one.
    event.len() >= r#"{"error":0}"#.len()
        && Json::parse(event).ok().and_then(Json::object).is_some_and(|message| {
            message.get("method").is_none()
                && message.get("result").or(message.get("error")).is_some()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &str = ": hello\nid: 1\ndata:\n\ndata: {\"method\":\"ping\",\"result\":0}\n\n\
                          event: message\ndata: {\"result\":\ndata:7}\n\ndata: {\"result\":8}\n\n";

    #[test]
    fn the_reply_follows_comments_and_notifications_under_any_line_end() {
        for ending in ["\n", "\r\n", "\r"] {
            let stream = STREAM.replace('\n', ending);
            assert_eq!(find_reply(stream.as_bytes()).as_deref(), Some("{\"result\":\n7}"));

            let mut finder = ReplyFinder::default();
            let dripped = (0..=stream.len()).find_map(|n| finder.advance(&stream.as_bytes()[..n]));
            assert_eq!(dripped.as_deref(), Some("{\"result\":\n7}"), "{ending:?}");
        }
    }

    #[test]
    fn an_unfinished_event_counts_only_at_the_end_of_the_stream() {
        let stream = b"data: {\"error\":{}}";
        assert_eq!(ReplyFinder::default().advance(stream), None);
        assert_eq!(find_reply(stream).as_deref(), Some("{\"error\":{}}"));
    }
}
