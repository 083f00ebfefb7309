//! Reading responses from the bytes of a socket.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tollscope_evidence::http::{
    Cut, Flaw, Framer, MAX_BODY_BYTES, MAX_DECODED_BYTES, MAX_HEAD_BYTES, Progress,
};
use tollscope_evidence::{Method, Response};

fn read(wire: &[u8], cut: Option<Cut>) -> Response {
    Response::from_wire(wire.to_vec(), Method::Get, cut).unwrap()
}

fn compress(coding: &str, plain: &[u8]) -> Vec<u8> {
    let level = flate2::Compression::fast();
    let mut out = Vec::new();
    match coding {
        "gzip" => flate2::write::GzEncoder::new(&mut out, level).write_all(plain),
        "deflate" => flate2::write::ZlibEncoder::new(&mut out, level).write_all(plain),
        "br" => brotli::CompressorWriter::new(&mut out, 4096, 1, 22).write_all(plain),
        _ => zstd::stream::copy_encode(plain, &mut out, 1),
    }
    .unwrap();
    out
}

fn coded(coding: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 402 x\r\nContent-Encoding: {coding}\r\n\r\n").as_bytes(), body].concat()
}

#[test]
fn each_framing_gives_the_body() {
    for wire in [
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello, and bytes past the end",
        "HTTP/1.1 200 OK\r\nContent-Length: 5, 5\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nT: v\r\n\r\n",
        "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\nContent-Length: 1\n\n5\nhello\n0\n\n",
        "HTTP/1.0 200\r\n\r\nhello",
        "\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: <x>\r\n\r\nHTTP/1.1 200 OK\r\n\r\nhello",
    ] {
        let response = read(wire.as_bytes(), None);
        assert_eq!((response.status(), response.body()), (200, &b"hello"[..]), "{wire:?}");
        assert_eq!(response.flaws(), [], "{wire:?}");
    }
}

#[test]
fn the_answer_to_head_has_no_body_whatever_its_length_says() {
    let wire = b"HTTP/1.1 402 x\r\nContent-Length: 99\r\n\r\n";
    let mut framer = Framer::new(Method::Head);
    assert_eq!(framer.advance(wire), Progress::Complete);
    assert!(framer.leaves_connection_open(wire.len()));
}

#[test]
fn a_connection_is_not_reused_after_a_close_or_stray_bytes() {
    for wire in [
        "HTTP/1.1 200 OK\r\nConnection: Close\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\nHTTP/1.1 402 smuggled\r\n\r\n",
    ] {
        let mut framer = Framer::new(Method::Get);
        assert_eq!(framer.advance(wire.as_bytes()), Progress::Complete);
        assert!(!framer.leaves_connection_open(wire.len()), "{wire:?}");
    }
}

#[test]
fn folded_repeated_and_odd_headers_are_kept() {
    let response = read(
        b"HTTP/1.1 402 x\r\nA: one,\r\n\ttwo\r\nnot a header\r\na : caf\xE9\x01\r\n\r\n",
        None,
    );
    let values: Vec<_> = response.head().all("a").map(|header| header.text()).collect();
    assert_eq!(values, ["one, two", "caf\u{FFFD}\u{1}"]);
    assert_eq!(response.flaws(), [Flaw::HeaderMalformed]);
}

#[test]
fn what_arrived_of_a_cut_response_is_kept_and_marked() {
    let short = b"HTTP/1.1 402 x\r\nContent-Length: 10\r\n\r\nabc";
    assert_eq!(read(short, Some(Cut::Disconnect)).flaws(), [Flaw::BodyCut]);
    assert_eq!(read(short, Some(Cut::Deadline)).flaws(), [Flaw::BodyTimeout]);
    assert_eq!(read(short, Some(Cut::Deadline)).body(), b"abc");

    let half_a_head = read(b"HTTP/1.1 402 x\r\nWhole: yes\r\nHalf: n", Some(Cut::Deadline));
    assert_eq!(half_a_head.flaws(), [Flaw::HeadCut]);
    assert_eq!(half_a_head.head().headers().len(), 1);

    let bad_chunk =
        read(b"HTTP/1.1 402 x\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\nzz\r\n", None);
    assert_eq!((bad_chunk.body(), bad_chunk.flaws()), (&b"a"[..], &[Flaw::BodyUndecodable][..]));
}

#[test]
fn bytes_with_no_final_status_line_are_no_response() {
    for wire in
        ["", "SSH-2.0-x\r\n", "HTTP/1.1 4", "HTTP/1.1 abc\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n"]
    {
        let result = Response::from_wire(wire.into(), Method::Get, Some(Cut::Disconnect));
        assert_eq!(result, Err(wire.into()));
    }
    assert_eq!(Framer::new(Method::Get).advance(b"\x15\x03"), Progress::Broken);
}

#[test]
fn size_limits_bound_what_is_kept() {
    let head = "HTTP/1.1 402 x\r\n\r\n";
    let endless = read(format!("{head}{}", "x".repeat(2 * MAX_BODY_BYTES)).as_bytes(), None);
    assert_eq!(endless.raw().len(), head.len() + MAX_BODY_BYTES);
    assert_eq!(endless.flaws(), [Flaw::BodyTooLarge]);
    assert_eq!(read(endless.raw(), endless.cut()), endless, "a replay reads the same");

    let exact = format!("HTTP/1.1 402 x\r\nContent-Length: {MAX_BODY_BYTES}\r\n\r\n");
    assert_eq!(read((exact + &"x".repeat(MAX_BODY_BYTES)).as_bytes(), None).flaws(), []);

    let huge = format!("HTTP/1.1 402 x\r\nA: b\r\nC: {}\r\n\r\n", "x".repeat(MAX_HEAD_BYTES));
    let response = read(huge.as_bytes(), None);
    assert_eq!((response.raw().len(), response.flaws()), (MAX_HEAD_BYTES, &[Flaw::HeadCut][..]));
}

#[test]
fn each_coding_is_undone_and_its_bomb_is_bounded() {
    let zeros = vec![0; 8 * MAX_DECODED_BYTES];
    for coding in ["gzip", "deflate", "br", "zstd"] {
        let small = read(&coded(coding, &compress(coding, b"{\"a\":1}")), None);
        assert_eq!((small.body(), small.flaws()), (&b"{\"a\":1}"[..], &[][..]), "{coding}");

        let bomb = read(&coded(coding, &compress(coding, &zeros)), None);
        assert_eq!(bomb.body().len(), MAX_DECODED_BYTES, "{coding}");
        assert_eq!(bomb.flaws(), [Flaw::BodyTooLarge], "{coding}");
    }
    let twice = compress("br", &compress("gzip", b"twice"));
    assert_eq!(read(&coded("gzip, br", &twice), None).body(), b"twice");
}

#[test]
fn a_body_that_does_not_decode_is_read_as_it_came() {
    for (coding, body) in
        [("gzip", &b"{\"plain\":1}"[..]), ("lzma", b"abc"), ("br", b"\x11\x1e\x00")]
    {
        let response = read(&coded(coding, body), None);
        assert_eq!((response.body(), response.flaws()), (body, &[Flaw::BodyUndecodable][..]));
    }
}

fn fragments() -> impl Strategy<Value = Vec<u8>> {
    let known = prop::sample::select(vec![
        "HTTP/1.1 200 OK\r\n",
        "HTTP/1.1 100 Continue\r\n",
        "HTTP/2 402 \n",
        "Transfer-Encoding: chunked\r\n",
        "Content-Length: 3\r\n",
        "Content-Length: 99999999999999999999999\r\n",
        "Content-Encoding: gzip, br\r\n",
        "Content-Encoding: zstd\r\n",
        " folded\r\n",
        "\r\n",
        "\n",
        "3\r\nabc\r\n",
        "0\r\n",
        "ffffffffffffffff\r\n",
    ]);
    let piece = prop_oneof![
        6 => known.prop_map(|text| text.as_bytes().to_vec()),
        1 => prop::collection::vec(any::<u8>(), 0..12),
    ];
    (any::<bool>(), prop::collection::vec(piece, 0..14)).prop_map(|(starts_well, pieces)| {
        let start = if starts_well { &b"HTTP/1.1 402 x\r\n"[..] } else { b"" };
        [start, &pieces.concat()].concat()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_response_reads_the_same_however_it_was_split(wire in fragments(), step in 1..9usize) {
        let mut framer = Framer::new(Method::Get);
        for end in (0..wire.len()).step_by(step) {
            framer.advance(&wire[..end]);
        }
        let whole = Response::from_wire(wire.clone(), Method::Get, None);
        prop_assert_eq!(framer.finish(wire, None), whole);
    }

    #[test]
    fn a_head_that_httparse_accepts_reads_the_same_here(
        status in 200..1000u16,
        headers in prop::collection::vec(("[A-Za-z][A-Za-z0-9-]{0,9}", "[ -~\u{80}-\u{ff}]{0,20}"), 0..6),
    ) {
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\r\n")).collect();
        let wire = format!("HTTP/1.1 {status} Reason\r\n{lines}\r\n");
        let mut slots = [httparse::EMPTY_HEADER; 6];
        let mut oracle = httparse::Response::new(&mut slots);
        prop_assert!(oracle.parse(wire.as_bytes()).unwrap().is_complete());

        let ours = read(wire.as_bytes(), None);
        prop_assert_eq!(Some(ours.status()), oracle.code);
        let expected: Vec<_> = oracle.headers.iter().map(|h| (h.name, h.value)).collect();
        let found: Vec<_> = ours.head().headers().iter().map(|h| (&*h.name, &*h.value)).collect();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn no_saved_file_panics_the_reader(file in fragments()) {
        if let Ok(responses) = tollscope_evidence::saved::read(&file, None) {
            prop_assert!(!responses.is_empty());
        }
    }
}

#[test]
fn a_body_is_read_by_its_mark_or_its_label_and_never_by_a_guess() {
    let cases: [(&str, &[u8], &str); 10] = [
        ("text/html; charset=windows-1251", b"\xC4\xE0", "Да"),
        ("text/html; Charset=\"ISO-8859-1\"", "é".as_bytes(), "Ã©"),
        ("text/html; charset=iso-8859-1", b"\xEF\xBB\xBF\xC3\xA9", "é"),
        ("text/html", b"\xFF\xFE\xE9\0", "é"),
        ("text/html", b"caf\xE9", "caf\u{FFFD}"),
        ("text/html; charset=nonsense", "é".as_bytes(), "é"),
        ("text/html; charset=iso-2022-kr", b"ok", "ok"),
        ("application/json; charset=iso-8859-1", "é".as_bytes(), "é"),
        ("application/problem+json; charset=utf-16", b"{}", "{}"),
        ("text/event-stream; charset=iso-8859-1", "é".as_bytes(), "é"),
    ];
    for (media, body, text) in cases {
        let response = Response::from_parts(200, [("content-type", media)], body).unwrap();
        assert_eq!(response.text(), text, "{media}");
    }
}

#[test]
#[cfg(feature = "libzstd")]
fn a_truncated_zstd_body_keeps_its_whole_blocks() {
    let zstd_response =
        |body: &[u8]| Response::from_parts(402, [("content-encoding", "zstd")], body).unwrap();
    let block = b"the same words, again ".repeat(100);
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    encoder.include_checksum(true).unwrap();
    let mut block_ends = Vec::new();
    for _ in 0..3 {
        encoder.write_all(&block).unwrap();
        encoder.flush().unwrap();
        block_ends.push(encoder.get_ref().len());
    }
    let frame = encoder.finish().unwrap();

    for length in block_ends[0]..=frame.len() {
        let response = zstd_response(&frame[..length]);
        let whole_blocks = block_ends.iter().filter(|end| **end <= length).count();
        assert_eq!(response.body(), block.repeat(whole_blocks), "{length} bytes");
        assert_eq!(response.body_is_whole(), length == frame.len(), "{length} bytes");
    }
    for length in 1..block_ends[0] {
        let response = zstd_response(&frame[..length]);
        assert_eq!(response.body(), &frame[..length], "{length} bytes");
    }
}
