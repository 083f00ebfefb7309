//! What must hold on every target. CI runs these in WebAssembly too, where zstd is not libzstd.

use std::io::Write;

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

fn zstd_response(body: &[u8]) -> Response {
    let headers = [("content-type", "application/json"), ("content-encoding", "zstd")];
    Response::from_parts(402, headers, body).unwrap()
}

#[test]
fn a_compressed_challenge_is_graded() {
    let head = b"HTTP/1.1 402 Payment Required\r\nContent-Encoding: zstd\r\n\r\n";
    let body = zstd::encode_all(challenge(10_000).as_bytes(), 3).unwrap();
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
        let response = zstd_response(&zstd::encode_all(challenge(amount).as_bytes(), 3).unwrap());
        let verdict = pins.check(&parse_url("https://a.test/").unwrap(), None, &response);
        verdict.refusals.iter().map(|refusal| refusal.reason).collect::<Vec<_>>()
    };
    assert_eq!(refusals(20_000), []);
    assert_eq!(refusals(20_001), [Reason::PriceOverCeiling]);
}

#[test]
fn a_truncated_zstd_body_keeps_its_whole_blocks() {
    let block = challenge(1).repeat(20).into_bytes();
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

#[test]
fn an_oversized_zstd_body_keeps_its_first_mebibyte() {
    for (length, is_whole) in [(MIB, true), (MIB + 1, false), (8 * MIB, false)] {
        let response = zstd_response(&zstd::encode_all(&vec![b' '; length][..], 1).unwrap());
        assert_eq!((response.body().len(), response.body_is_whole()), (MIB, is_whole));
    }
}

#[test]
fn zstd_frames_are_joined_and_a_bad_checksum_is_noticed() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(b"{}").unwrap();
    let mut frame = encoder.finish().unwrap();

    let joined = zstd_response(&frame.repeat(2));
    assert_eq!((joined.body(), joined.body_is_whole()), (&b"{}{}"[..], true));
    let trailed = zstd_response(&[&frame[..], b"not a frame"].concat());
    assert_eq!((trailed.body(), trailed.body_is_whole()), (&b"{}"[..], false));
    *frame.last_mut().unwrap() ^= 1;
    assert!(!zstd_response(&frame).body_is_whole());
}
