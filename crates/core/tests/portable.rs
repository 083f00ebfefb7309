//! What must hold on every target. CI runs these in WebAssembly too, where zstd is not libzstd.

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use tollscope_core::evidence::{Response, parse_url, saved};
use tollscope_core::health::{ProbeClass, judge_saved};
use tollscope_core::pins::Reason;
use tollscope_core::{Outcome, Pins, Rubric};

const USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const PAYEE: &str = "0x5a3b1e0000000000000000000000000000000402";
const MIB: usize = 1024 * 1024;

fn challenge(amount: u32) -> String {
    format!(
        r#"{{"x402Version": 1, "accepts": [{{"scheme": "exact", "network": "base",
            "maxAmountRequired": "{amount}", "asset": "{USDC}", "payTo": "{PAYEE}"}}]}}"#
    )
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

fn zstd_response(body: &[u8]) -> Response {
    let headers = [("content-type", "application/json"), ("content-encoding", "zstd")];
    Response::from_parts(402, headers, body).unwrap()
}

#[test]
fn a_compressed_challenge_is_graded() {
    let head = b"HTTP/1.1 402 Payment Required\r\nContent-Encoding: zstd\r\n\r\n";
    let body = compress(challenge(10_000).as_bytes());
    let responses = saved::read(&[&head[..], &body].concat(), None).unwrap();
    let grade = judge_saved(&responses[0], ProbeClass::Executed, Rubric::LATEST).grade;
    assert_eq!(grade.outcome, Outcome::Quoted);
    assert_eq!(grade.quotes[0].price(), "0.01 USDC on Base");
}

#[test]
fn pins_refuse_a_raised_price() {
    let pins = Pins::parse(&format!(
        "format = 1\n[[pin]]\nurl = 'https://a.test/'\nnetwork = 'eip155:8453'\n\
         asset = '{USDC}'\npay_to = '{PAYEE}'\nmax_amount = '20000'\n"
    ))
    .unwrap();
    let refusals = |amount| {
        let response = zstd_response(&compress(challenge(amount).as_bytes()));
        let verdict = pins.check(&parse_url("https://a.test/").unwrap(), None, &response);
        verdict.refusals.iter().map(|refusal| refusal.reason).collect::<Vec<_>>()
    };
    assert_eq!(refusals(20_000), []);
    assert_eq!(refusals(20_001), [Reason::PriceOverCeiling]);
}

#[test]
fn a_truncated_zstd_body_is_incomplete_or_left_undecoded() {
    let frame = compress(challenge(1).repeat(20).as_bytes());
    for length in 1..frame.len() {
        let response = zstd_response(&frame[..length]);
        assert!(!response.body_is_whole() || response.body() == &frame[..length], "{length} bytes");
    }
}

#[test]
fn an_oversized_zstd_body_keeps_its_first_mebibyte() {
    for (length, is_whole) in [(MIB, true), (MIB + 1, false), (8 * MIB, false)] {
        let response = zstd_response(&compress(&vec![b' '; length]));
        assert_eq!((response.body().len(), response.body_is_whole()), (MIB, is_whole));
    }
}

#[test]
fn zstd_frames_are_joined_and_a_bad_checksum_is_noticed() {
    let mut frame = compress(b"{}");

    let joined = zstd_response(&frame.repeat(2));
    assert_eq!((joined.body(), joined.body_is_whole()), (&b"{}{}"[..], true));
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0hi";
    let skipped = zstd_response(&[&skippable[..], &frame, skippable].concat());
    assert_eq!((skipped.body(), skipped.body_is_whole()), (&b"{}"[..], true));
    let trailed = zstd_response(&[&frame[..], b"not a frame"].concat());
    assert_eq!((trailed.body(), trailed.body_is_whole()), (&b"{}"[..], false));
    *frame.last_mut().unwrap() ^= 1;
    assert!(!zstd_response(&frame).body_is_whole());
}
