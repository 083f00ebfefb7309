//! An event as WARC records: each capture's request and response, then one metadata record.

use jiff::Timestamp;
use tollscope_evidence::http::Flaw;
use tollscope_evidence::{Capture, Reply, Response};

use super::event::{CaptureNote, Event, Kind, Note};
use crate::files::FIRST_VERSION;
use crate::warc::write_record;
use crate::{Plan, PublicKey, files};

const HTTP_REQUEST: &str = "application/http;msgtype=request";
const HTTP_RESPONSE: &str = "application/http;msgtype=response";

pub(crate) struct Encoder {
    /// The start of every record id of the tick.
    prefix: String,
}

impl Encoder {
    pub fn new(plan: &Plan) -> Self {
        Self::named(&format!("{}:{}:{}", plan.archive, plan.vantage, plan.tick_id))
    }

    pub fn named(name: &str) -> Self {
        Self { prefix: format!("<urn:tollscope:{name}") }
    }

    /// The record that opens the file.
    pub fn write_info(&self, out: &mut Vec<u8>, plan: &Plan) {
        let fields = format!(
            "software: tollscope/{}\r\nformat: WARC File Format 1.1\r\ntollscope-format: {FIRST_VERSION}\r\n\
             tick-id: {}\r\nvantage: {}\r\n",
            env!("CARGO_PKG_VERSION"),
            plan.tick_id,
            plan.vantage,
        );
        let headers = [
            ("WARC-Type", "warcinfo"),
            ("WARC-Record-ID", &format!("{}:info>", self.prefix)),
            ("WARC-Date", &date(plan.started_at)),
            ("Content-Type", "application/warc-fields"),
        ];
        write_record(out, &headers, fields.as_bytes());
    }

    /// `first` is the number of the event's first capture.
    pub fn write_event(
        &self,
        out: &mut Vec<u8>,
        event: &Event,
        first: u64,
        worker: Option<PublicKey>,
    ) {
        let captures = event.captures();
        for (capture, number) in captures.iter().zip(first..) {
            self.write_exchange(out, capture, number);
        }
        let mut note = Note {
            event: Kind::Probed,
            targets: event.targets().into_iter().map(|range| [range.start, range.end]).collect(),
            numbers: [first, first + captures.len() as u64],
            captures: captures.iter().map(note_of).collect(),
            skip: None,
            at: None,
            worker,
        };
        let mut id = self.id(first, "note");
        match event {
            Event::Probed { .. } => {}
            Event::Check(_) => note.event = Kind::Check,
            Event::Robots { .. } => note.event = Kind::Robots,
            Event::Skipped { targets, skip, at, rests_on } => {
                (note.event, note.numbers) = (Kind::Skipped, [rests_on.start, rests_on.end]);
                (note.skip, note.at) = (Some(skip.clone()), Some(*at));
                id = format!("{}:skip:{}>", self.prefix, targets.start);
            }
        }
        let at = note.at.or(captures.first().map(|capture| capture.started_at)).unwrap_or_default();
        let url = captures.first().map_or("", |capture| capture.request.url.as_str());
        let headers = [
            ("WARC-Type", "metadata"),
            ("WARC-Record-ID", &id),
            ("WARC-Date", &date(at)),
            ("WARC-Target-URI", url),
            ("Content-Type", "application/json"),
        ];
        write_record(out, &headers, &files::json_line(&note));
    }

    fn write_exchange(&self, out: &mut Vec<u8>, capture: &Capture, number: u64) {
        let date = date(capture.started_at);
        let [request_id, response_id] = ["request", "response"].map(|part| self.id(number, part));
        let mut write = |kind, id: &str, media_type, more: &[(&str, &str)], block: &[u8]| {
            let common = [
                ("WARC-Type", kind),
                ("WARC-Record-ID", id),
                ("WARC-Date", &date),
                ("WARC-Target-URI", capture.request.url.as_str()),
            ];
            let headers = [&common[..], more, &[("Content-Type", media_type)]].concat();
            write_record(out, &headers, block);
        };
        if capture.reply.was_sent() {
            write("request", &request_id, HTTP_REQUEST, &[], &capture.request.to_wire());
        }
        match &capture.reply {
            Reply::Answered(response) => {
                let address =
                    capture.route.peer.map(|peer| peer.ip().to_string()).unwrap_or_default();
                let more = [
                    ("WARC-Concurrent-To", request_id.as_str()),
                    ("WARC-IP-Address", &address),
                    ("WARC-Truncated", truncation(capture, response)),
                ];
                write("response", &response_id, HTTP_RESPONSE, &more, response.raw());
            }
            // Outside readers expect HTTP in a response record.
            Reply::Failed(failure) if !failure.received.is_empty() => {
                write("resource", &response_id, "application/octet-stream", &[], &failure.received);
            }
            _ => {}
        }
    }

    fn id(&self, number: u64, part: &str) -> String {
        format!("{}:{number}:{part}>", self.prefix)
    }
}

fn note_of(capture: &Capture) -> CaptureNote<&str> {
    let (failure, skip) = match &capture.reply {
        Reply::Answered(_) => (None, None),
        Reply::Failed(failure) => (Some(failure.clone()), None),
        Reply::Skipped(skip) => (None, Some(skip.clone())),
    };
    CaptureNote {
        step: capture.step,
        hop: capture.hop,
        retry: capture.is_retry,
        method: capture.request.method,
        url: capture.request.url.as_str(),
        route: capture.route.clone(),
        started_at: capture.started_at,
        timings: capture.timings,
        cut: capture.reply.response().and_then(Response::cut),
        failure,
        skip,
    }
}

/// WARC's word for why the stored bytes end early, or nothing if they do not.
fn truncation(capture: &Capture, response: &Response) -> &'static str {
    use tollscope_evidence::http::Cut::{Deadline, Disconnect, Enough, Shortened};
    let is_full = response.raw().len() >= capture.step.max_body_bytes();
    let flaws = response.flaws();
    let is_too_long =
        flaws.contains(&Flaw::HeadCut) || (is_full && flaws.contains(&Flaw::BodyTooLarge));
    match response.cut() {
        Some(Deadline) => "time",
        Some(Disconnect) => "disconnect",
        Some(Enough) => "unspecified",
        Some(Shortened) => "length",
        None if is_too_long => "length",
        None => "",
    }
}

/// To the second, which every WARC reader takes. The note has the exact time.
fn date(instant: Timestamp) -> String {
    format!("{instant:.0}")
}
