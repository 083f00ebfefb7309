//! The TLS handshake, and which certificates it trusts.

use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{self, kx_group};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tollscope_evidence::{Cause, Failure, Phase, TlsSession};
use url::{Host, Url};

use crate::tcp;

/// Certificates to trust beside the built-in roots.
#[derive(Debug, Clone, Default)]
pub struct ExtraRoots(Vec<CertificateDer<'static>>);

/// Why PEM text gives no roots.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RootsError {
    /// There is no certificate in it.
    #[error(
        "no certificate found; expected PEM text with a -----BEGIN CERTIFICATE----- line, and not DER"
    )]
    None,
    /// One of the certificates is broken.
    #[error("certificate {number} cannot be read: {why}")]
    Broken {
        /// Which one, counted from 1.
        number: usize,
        /// What is wrong with it.
        why: String,
    },
}

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

impl ExtraRoots {
    /// Each certificate, as DER.
    #[doc(hidden)]
    pub fn certificates(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(AsRef::as_ref)
    }

    /// Reads every certificate in PEM text. Keys and text between the blocks are passed over.
    pub fn from_pem(pem: &str) -> Result<Self, RootsError> {
        let mut roots = Vec::new();
        // The PEM reader wants each marker on a line of its own. Pasting indents or joins the
        // lines, and joining files can put two markers on one.
        for (block, number) in pem.split(BEGIN).skip(1).zip(1..) {
            let broken = |why: String| RootsError::Broken { number, why };
            let root = block.split_once(END).and_then(|(body, _)| {
                let body: String = body.replace("\\n", " ").split_whitespace().collect();
                CertificateDer::from_pem_slice(format!("{BEGIN}\n{body}\n{END}").as_bytes()).ok()
            });
            let root =
                root.ok_or_else(|| broken("its PEM block is cut short or not base64".into()))?;
            RootCertStore::empty().add(root.clone()).map_err(|error| broken(error.to_string()))?;
            roots.push(root);
        }
        // A marker besides a block's own end is that of a certificate that was not read.
        let has_other = |(at, block): &(usize, &str)| {
            block.matches("CERTIFICATE--").count() > usize::from(*at > 0)
        };
        if let Some((before, _)) = pem.split(BEGIN).enumerate().find(has_other) {
            let why = format!("its block does not start with {BEGIN}");
            return Err(RootsError::Broken { number: before + 1, why });
        }
        if roots.is_empty() { Err(RootsError::None) } else { Ok(Self(roots)) }
    }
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
    ) -> Result<(TlsStream<TcpStream>, TlsSession), Failure> {
        let failure = |cause, detail: &str| Failure::new(Phase::Tls, cause, detail);
        let name = server_name(url).ok_or_else(|| {
            failure(Cause::TlsCertificateWrongName, "no certificate can have this name")
        })?;
        let connector = self.connector.get_or_init(|| Arc::new(config(&self.extra)).into());
        let stream = match timeout_at(deadline, connector.connect(name, stream)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) => return Err(describe(&error)),
            Err(_) => {
                return Err(failure(Cause::TlsTimeout, "the handshake did not finish in time"));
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
    let kx_groups =
        vec![kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    let provider = Arc::new(CryptoProvider { kx_groups, ..aws_lc_rs::default_provider() });
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(extra.0.iter().cloned());
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .expect("there are built-in roots");
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("the provider has suites for TLS 1.2 and 1.3")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { standard, extra: extra.clone() }))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // A session ticket is a cookie by another name, and would skip the certificate check.
    config.resumption = Resumption::disabled();
    config
}

/// The failure that an I/O error stands for, if TLS itself raised it.
pub(crate) fn protocol_failure(error: &io::Error) -> Option<Failure> {
    let error = error.get_ref()?.downcast_ref::<Error>()?;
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

fn describe(error: &io::Error) -> Failure {
    protocol_failure(error).unwrap_or_else(|| {
        let cause = match error.kind() {
            ErrorKind::UnexpectedEof => Cause::TlsClosed,
            _ if tcp::is_reset(error) => Cause::ConnectionReset,
            _ => Cause::Unnamed,
        };
        Failure::new(Phase::Tls, cause, format!("{} during the handshake", error.kind()))
    })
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

/// What `openssl req -x509` makes: a certificate that is its own authority.
fn is_self_signed_ca(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// The standard checks, which also accept a self-signed certificate that the user listed as a
/// root, byte for byte, as curl does.
#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    extra: ExtraRoots,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The dates are checked before this error is raised; the name is not.
            Err(error) if is_self_signed_ca(&error) && self.extra.0.contains(leaf) => {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
