//! Files that were not saved as UTF-8.

use std::fs;

use tollscope_loopback::Server;

use crate::support::*;

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";

/// Runs a command in a folder that holds `file`, and a saved response called `saved`.
fn with_file(line: &str, file: &[u8]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), file).unwrap();
    fs::write(folder.path().join("saved"), RESPONSE).unwrap();
    fs::write(folder.path().join("hosts"), "a.test").unwrap();
    Run::of(tollscope(&line.split(' ').collect::<Vec<_>>()).current_dir(folder.path()))
}

/// The exit code and the output, but for digests of the file's bytes.
fn result(run: &Run) -> (i32, Vec<&str>) {
    (run.code, run.stdout.lines().filter(|line| !line.contains("sha256:")).collect())
}

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

#[test]
fn undecodable_bytes_pass_in_a_comment_and_are_placed_in_a_value() {
    // Each has an @ in a value on its last line.
    for (command, text) in [
        ("targets file", "https://a.test/@"),
        ("grade saved --config file", "contact = 'https://a.test/@'"),
        ("census walk hosts --psl file --offline", "com\n@.test"),
        (
            "grade saved --url https://a.test/ --pins file",
            "format = 1\n[[pin]]\nasset = 'usd'\nmax_amount = '1'\nurl = 'https://a.test/@'",
        ),
        (
            "grade saved --tokens file",
            "format = 1\n[[token]]\nnetwork = 'eip155:1'\n\
             address = '0x1111111111111111111111111111111111111111'\ndecimals = 6\nsymbol = '@'",
        ),
    ] {
        let good = format!("# café\n{}", text.replace('@', "e"));
        let clean = with_file(command, good.as_bytes());
        assert_ne!(clean.code, 2, "{command}: {}", clean.stderr);
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
        for saved in [latin_1(&good), wide(&format!("\u{FEFF}{good}"))] {
            let read = with_file(command, &saved);
            assert_eq!(result(&read), result(&clean), "{command}: {}", read.stderr);
        }
        let bad = latin_1(&format!("# café\n{}", text.replace('@', "é")));
        for (saved, line) in [(bad, text.lines().count() + 1), (wide(text), 1)] {
            let refused = with_file(command, &saved);
            refused.assert_refused(&format!("line {line}: "));
            refused.assert_refused("save the file as UTF-8");
        }
    }
}

#[test]
fn a_body_is_used_whole_so_all_of_it_must_decode() {
    let server = Server::http(|_| paywall()).unwrap();
    with_file(&format!("check {} --body @file", server.url("/")), &latin_1("{\n\"q\": \"é\"}"))
        .assert_refused("file, line 2: it has bytes that are not UTF-8");
}

#[test]
fn an_update_of_pins_does_not_spoil_a_comment() {
    let server = Server::http(|_| paywall()).unwrap();
    let command = format!("check {} --pins file --update-pins", server.url("/"));
    with_file(&command, &latin_1("format = 1\n# café\n"))
        .assert_refused("file, line 2: it has bytes that are not UTF-8");
}
