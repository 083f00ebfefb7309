//! The TLS handshake, and whose fault it is when there is none.

mod p521;
mod records;
mod roots;
mod verifier;
pub(crate) mod wide_hello;

use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};

use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{self, kx_group};
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError, CipherSuite, ClientConfig, Error, RootCertStore};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsConnector;
use tollscope_evidence::{Cause, Failure, Phase, Skip, SkipReason, TlsSession};
use url::{Host, Url};

use self::records::Watched;
pub use self::roots::{ExtraRoots, RootsError};
use self::verifier::{Unsupported, Verifier, is_self_signed_ca, other_fault};
use crate::{Halt, tcp};

pub(crate) type TlsStream = tokio_rustls::client::TlsStream<Watched>;

/// Why there is no session.
pub(crate) enum NoSession {
    /// The server turned down our first message, perhaps for what we lack. See [`wide_hello`].
    HelloRefused(Failure),
    Halted(Halt),
}

pub(crate) struct Tls {
    extra: ExtraRoots,
    /// Built on first use, so that plain HTTP pays nothing for it.
    connector: OnceLock<TlsConnector>,
}

impl Tls {
    pub fn new(extra: ExtraRoots) -> Self {
        Self { extra, connector: OnceLock::new() }
    }

    pub async fn handshake(
        &self,
        stream: TcpStream,
        url: &Url,
        deadline: Instant,
    ) -> Result<(TlsStream, TlsSession), NoSession> {
        let name = server_name(url).ok_or_else(|| {
            let detail = "our TLS library refuses this host name, as it does a label that starts \
                          or ends with a hyphen";
            NoSession::Halted(Skip::new(SkipReason::TlsUnsupported, detail).into())
        })?;
        let connector = self.connector.get_or_init(|| Arc::new(config(&self.extra)).into());
        let connecting = connector.connect(name, Watched::new(stream)).into_fallible();
        let stream = match timeout_at(deadline, connecting).await {
            Ok(Ok(stream)) => stream,
            Ok(Err((error, socket))) => return Err(describe(&error, socket.records.has_greeted())),
            Err(_) => {
                let detail = "the handshake did not finish in time";
                let failure = Failure::new(Phase::Tls, Cause::TlsTimeout, detail);
                return Err(NoSession::Halted(failure.into()));
            }
        };
        let agreed = stream.get_ref().1;
        let version = agreed.protocol_version().and_then(|version| version.as_str());
        let group = agreed.negotiated_key_exchange_group().and_then(|group| group.name().as_str());
        let [version, group] = [version, group].map(|name| name.unwrap_or("unknown").to_owned());
        Ok((stream, TlsSession::new(version, group)))
    }
}

fn server_name(url: &Url) -> Option<ServerName<'static>> {
    match url.host()? {
        Host::Domain(name) => ServerName::try_from(name.trim_end_matches('.').to_owned()).ok(),
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

/// The roots are compiled in, so that every vantage gives a certificate the same verdict.
fn config(extra: &ExtraRoots) -> ClientConfig {
    // With P-384 ahead of X25519, a server without ML-KEM would spend six times the CPU on us.
    let kx_groups = vec![
        kx_group::X25519MLKEM768,
        kx_group::X25519,
        kx_group::SECP256R1,
        kx_group::SECP384R1,
        &p521::P521,
    ];
    let mut provider = CryptoProvider { kx_groups, ..aws_lc_rs::default_provider() };
    // First, as in browsers: processors have instructions for SHA-256, and few for SHA-384.
    provider.cipher_suites.sort_by_key(|s| s.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    let provider = Arc::new(provider);
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(extra.0.iter().cloned());
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .expect("there are built-in roots");
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("the provider has suites for TLS 1.2 and 1.3")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier::new(standard, extra.clone())))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // A session ticket is a cookie by another name, and would skip the certificate check.
    config.resumption = Resumption::disabled();
    config
}

/// The failure that an I/O error stands for, if TLS itself raised it.
pub(crate) fn protocol_failure(error: &io::Error) -> Option<Failure> {
    let error = tls_error(error)?;
    let cause = match error {
        _ if is_self_signed_ca(error) => {
            let detail = "the server presents a self-signed certificate";
            return Some(Failure::new(Phase::Tls, Cause::TlsCertificateUntrusted, detail));
        }
        Error::InvalidCertificate(fault) => certificate_cause(fault),
        Error::PeerIncompatible(_) | Error::AlertReceived(AlertDescription::ProtocolVersion) => {
            Cause::TlsIncompatible
        }
        Error::AlertReceived(_) => Cause::TlsAlert,
        _ => Cause::TlsProtocol,
    };
    Some(Failure::new(Phase::Tls, cause, error.to_string()))
}

fn tls_error(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

fn describe(error: &io::Error, has_greeted: bool) -> NoSession {
    use AlertDescription::{HandshakeFailure, InsufficientSecurity};
    let limit = tls_error(error).and_then(other_fault::<Unsupported>);
    let limit = limit.map(|limit| Skip::new(SkipReason::TlsUnsupported, limit.to_string()));
    if let Some(skip) = limit.or_else(|| tcp::own_fault(error)) {
        return NoSession::Halted(skip.into());
    }
    let failure = protocol_failure(error).unwrap_or_else(|| {
        let cause = match error.kind() {
            ErrorKind::UnexpectedEof => Cause::TlsClosed,
            _ if tcp::is_reset(error) => Cause::ConnectionReset,
            _ => Cause::Unnamed,
        };
        Failure::new(Phase::Tls, cause, format!("{} during the handshake", error.kind()))
    });
    // Some servers hang up in place of the alert.
    let is_refusal = matches!(failure.cause, Cause::TlsClosed | Cause::ConnectionReset)
        || matches!(
            tls_error(error),
            Some(Error::AlertReceived(HandshakeFailure | InsufficientSecurity))
        );
    match is_refusal && !has_greeted {
        true => NoSession::HelloRefused(failure),
        false => NoSession::Halted(failure.into()),
    }
}

/// Our limit, if the server has asked for a second handshake, which rustls declines.
pub(crate) fn renegotiation(stream: &TlsStream) -> Option<Skip> {
    let detail = "the server asked to renegotiate TLS, and gave no answer without that";
    let asks = stream.get_ref().0.records.asks_to_renegotiate();
    asks.then(|| Skip::new(SkipReason::TlsUnsupported, detail))
}

fn certificate_cause(fault: &CertificateError) -> Cause {
    use CertificateError as Fault;
    match fault {
        Fault::Expired
        | Fault::ExpiredContext { .. }
        | Fault::NotValidYet
        | Fault::NotValidYetContext { .. } => Cause::TlsCertificateExpired,
        Fault::UnknownIssuer => Cause::TlsCertificateUntrusted,
        Fault::NotValidForName | Fault::NotValidForNameContext { .. } => {
            Cause::TlsCertificateWrongName
        }
        _ => Cause::TlsCertificateInvalid,
    }
}
