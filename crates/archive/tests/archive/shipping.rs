//! Events as a worker sends them.

use tollscope_archive::shipping::{events, write_event};
use tollscope_evidence::Probe;

use super::*;

#[test]
fn each_of_very_many_captures_gets_its_own_request_and_response() {
    let url = Target::parse("https://a.test/").unwrap().url;
    let capture = |number: usize| {
        let request = Request::new(Method::Get, url.clone()).with_json(number.to_string());
        let wire = format!("HTTP/1.1 200\r\n\r\n{number}").into_bytes();
        let reply = Reply::Answered(Response::from_wire(wire, Method::Get, None).unwrap());
        Capture::new(Step::Reference, request, reply, Timestamp::UNIX_EPOCH)
    };
    let event = Event::Check(Probe::new((0..10_000).map(capture).collect()).unwrap());
    let mut shipped = Vec::new();
    write_event(&mut shipped, &event, 7);
    assert!(events(&shipped, 1).eq([Ok((7, event))]));
}
