//! Asks a server that turned down our hello whether it would take another client's.
//!
//! A server sends the same alert for "no cipher in common" as for a name that it does not serve.
//! So we send a hello with what OpenSSL offers for TLS 1.2 and 1.3, read the first message of the
//! answer and leave. No key is agreed, and no request is sent.

use rustls::crypto::aws_lc_rs::DEFAULT_CIPHER_SUITES;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tollscope_evidence::{Cause, Skip, SkipReason};

use super::records::HANDSHAKE;

const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;
const TLS_1_2: [u8; 2] = [3, 3];

/// Those that we lack. They follow ours.
#[rustfmt::skip]
const OTHER_SUITES: &[u16] = &[
    0x009F, 0x009E, 0xCCAA, // DHE
    0xC024, 0xC028, 0xC023, 0xC027, 0xC00A, 0xC014, 0xC009, 0xC013, // ECDHE with CBC
    0x006B, 0x0067, 0x0039, 0x0033, // DHE with CBC
    0x009D, 0x009C, 0x003D, 0x003C, 0x0035, 0x002F, // RSA key exchange
    0x00FF, // the signal for secure renegotiation
];

/// X25519, P-256, X448, P-521, P-384 and the finite fields.
const GROUPS: &[u16] = &[29, 23, 30, 25, 24, 256, 257, 258, 259, 260];

#[rustfmt::skip]
const SIGNATURES: &[u16] = &[
    0x0403, 0x0503, 0x0603, 0x0807, 0x0808, // ECDSA, Ed25519 and Ed448
    0x0809, 0x080A, 0x080B, 0x0804, 0x0805, 0x0806, 0x0401, 0x0501, 0x0601, // RSA
];

/// Our limit, if the server takes this hello after it ended ours with `cause`.
pub(crate) async fn ask(mut socket: TcpStream, name: Option<&str>, cause: Cause) -> Option<Skip> {
    socket.write_all(&hello(name)?).await.ok()?;
    let suite = chosen_suite(&mut socket).await?;
    // An alert was meant. A close may have been chance, unless the server wants what we lack.
    let is_ours = cause == Cause::TlsAlert || OTHER_SUITES.contains(&suite);
    let detail = format!(
        "the server refused our TLS hello, and took a wider one (cipher suite {suite:#06X})"
    );
    is_ours.then(|| Skip::new(SkipReason::TlsUnsupported, detail))
}

fn hello(name: Option<&str>) -> Option<Vec<u8>> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).ok()?;
    let ours = DEFAULT_CIPHER_SUITES.iter().map(|suite| u16::from(suite.suite()));
    let suites: Vec<u16> = ours.chain(OTHER_SUITES.iter().copied()).collect();
    let extension = |id: u16, body: &[u8]| [&id.to_be_bytes()[..], &sized(body)].concat();
    let server_name = |name: &str| sized(&[&[0][..], &sized(name.as_bytes())].concat());
    let extensions = [
        name.map(|name| extension(0, &server_name(name))).unwrap_or_default(),
        extension(10, &list(GROUPS)),
        extension(11, &[1, 0]),          // uncompressed points
        extension(23, &[]),              // extended master secret
        extension(43, &[4, 3, 4, 3, 3]), // TLS 1.3 and 1.2
        extension(51, &[0, 0]),          // no key share: a TLS 1.3 server answers by asking for one
        extension(13, &list(SIGNATURES)),
    ];
    let (no_session, no_compression) = ([0], [1, 0]);
    let extensions = sized(&extensions.concat());
    let body = [&TLS_1_2[..], &random, &no_session, &list(&suites), &no_compression, &extensions];
    let message = [&[CLIENT_HELLO, 0][..], &sized(&body.concat())].concat();
    Some([&[HANDSHAKE, 3, 1][..], &sized(&message)].concat())
}

/// The bytes after their length. A name has at most 253, so the length fits.
fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes()[..], bytes].concat()
}

fn list(codes: &[u16]) -> Vec<u8> {
    sized(&codes.iter().flat_map(|code| code.to_be_bytes()).collect::<Vec<_>>())
}

/// The suite in a ServerHello of TLS 1.2 or 1.3. Stock clients refuse older versions too.
async fn chosen_suite(socket: &mut TcpStream) -> Option<u16> {
    let mut head = [0; 6];
    socket.read_exact(&mut head).await.ok()?;
    let [HANDSHAKE, _, _, _, _, SERVER_HELLO] = head else { return None };
    // The message's length, its version, 32 random bytes and the length of the session's id.
    let mut fixed = [0; 3 + 2 + 32 + 1];
    socket.read_exact(&mut fixed).await.ok()?;
    let [_, _, _, major, minor, .., session_length] = fixed;
    socket.read_exact(&mut vec![0; session_length.into()]).await.ok()?;
    socket.read_u16().await.ok().filter(|_| [major, minor] == TLS_1_2)
}
