//! Finds the JSON-RPC reply in a server-sent event stream.

use crate::json::Json;

/// Reads a growing event stream until an event holds a JSON-RPC reply.
///
/// An MCP server may keep its stream open after replying, so a live read stops there.
#[derive(Debug, Default)]
pub struct ReplyFinder {
    line_start: usize,
    scanned: usize,
    after_cr: bool,
    data: Vec<u8>,
}

impl ReplyFinder {
    /// Looks at what was added to `stream` since the last call, and gives the reply if it is there.
    pub fn advance(&mut self, stream: &[u8]) -> Option<String> {
        while let Some(found) = memchr::memchr2(b'\r', b'\n', &stream[self.scanned..]) {
            let end = self.scanned + found;
            let line = &stream[self.line_start..end];
            let rest_of_crlf = self.after_cr && line.is_empty() && stream[end] == b'\n';
            self.after_cr = stream[end] == b'\r';
            (self.line_start, self.scanned) = (end + 1, end + 1);
            if !rest_of_crlf && let Some(reply) = self.take_line(line) {
                return Some(reply);
            }
        }
        self.scanned = stream.len();
        None
    }

    fn take_line(&mut self, line: &[u8]) -> Option<String> {
        if line.is_empty() {
            let event = String::from_utf8_lossy(&std::mem::take(&mut self.data)).into_owned();
            return is_reply(&event).then_some(event);
        }
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
        if let Some(value) = line.strip_prefix(b"data:") {
            if !self.data.is_empty() {
                self.data.push(b'\n');
            }
            self.data.extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
        }
        None
    }
}

/// The first JSON-RPC reply in a whole stream.
///
/// A last event with no blank line after it counts: editors and shells trim the end of a file.
pub fn find_reply(stream: &[u8]) -> Option<String> {
    let mut finder = ReplyFinder::default();
    finder
        .advance(stream)
        .or_else(|| finder.take_line(&stream[finder.line_start..]))
        .or_else(|| finder.take_line(b""))
}

fn is_reply(event: &str) -> bool {
    Json::parse(event).ok().and_then(Json::object).is_some_and(|message| {
        message.get("method").is_none() && message.get("result").or(message.get("error")).is_some()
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
