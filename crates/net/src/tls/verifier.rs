//! Which certificates are trusted, and which we cannot judge.

use std::sync::{Arc, Mutex, PoisonError};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use super::ExtraRoots;

/// A certificate under the user's own root that OpenSSL may accept, and our library cannot.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unsupported {
    #[error("the certificate is X.509 version 1; issue it again with a subjectAltName")]
    Version1,
    #[error("the certificate has the host only as its CN; issue it again with a subjectAltName")]
    CommonNameOnly,
    #[error("the server's certificate is marked as an authority; issue it again with CA:FALSE")]
    MarkedAsAuthority,
}

/// What `openssl req -x509` makes: a certificate that is its own authority.
pub(super) fn is_self_signed_ca(error: &Error) -> bool {
    matches!(other_fault(error), Some(webpki::Error::CaUsedAsEndEntity))
}

/// A fault of a certificate for which rustls has no name of its own.
pub(super) fn other_fault<T: std::error::Error + 'static>(error: &Error) -> Option<&T> {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else { return None };
    other.0.downcast_ref()
}

/// The standard checks, which also accept a self-signed certificate that the user listed as a
/// root, byte for byte, as curl does.
#[derive(Debug)]
pub(super) struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    extra: ExtraRoots,
    /// The chains that passed in one second, each with its leaf first. The tenants of a platform
    /// share one, and within that second only the name can change its verdict.
    trusted: Mutex<(u64, Vec<Vec<CertificateDer<'static>>>)>,
}

const MAX_TRUSTED_CHAINS: usize = 16;

impl Verifier {
    pub fn new(standard: Arc<WebPkiServerVerifier>, extra: ExtraRoots) -> Self {
        Self { standard, extra, trusted: Mutex::default() }
    }

    fn verify_chain_and_name(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chain = || [leaf].into_iter().chain(intermediates);
        let (second, trusted) = &mut *self.trusted.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(second, now.as_secs()) != now.as_secs() {
            trusted.clear();
        }
        if trusted.iter().any(|known| known.iter().eq(chain())) {
            return verify_name(leaf, name);
        }
        let verified = self.standard.verify_server_cert(leaf, intermediates, name, ocsp, now)?;
        if trusted.len() < MAX_TRUSTED_CHAINS {
            trusted.push(chain().map(|certificate| certificate.clone().into_owned()).collect());
        }
        Ok(verified)
    }

    /// No public authority issues these, so only a chain that names a root of the user's counts.
    fn unsupported(
        &self,
        error: &Error,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
    ) -> Option<Unsupported> {
        let parsed = webpki::EndEntityCert::try_from(leaf).ok();
        let limit = match (error, other_fault(error)) {
            (_, Some(webpki::Error::UnsupportedCertVersion)) => Unsupported::Version1,
            (_, Some(webpki::Error::CaUsedAsEndEntity)) => {
                parsed.filter(|leaf| leaf.issuer() != leaf.subject())?;
                Unsupported::MarkedAsAuthority
            }
            (
                Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                    presented,
                    ..
                }),
                _,
            ) if presented.is_empty() && has_common_name(parsed?.subject(), &name.to_str()) => {
                Unsupported::CommonNameOnly
            }
            _ => return None,
        };
        // A search of the bytes, since a version 1 certificate cannot be parsed.
        let is_named = |subject: &[u8]| {
            intermediates.iter().chain([leaf]).any(|certificate| contains(certificate, subject))
        };
        let mut roots = self.extra.0.iter().flat_map(webpki::anchor_from_trusted_cert);
        roots.any(|root| is_named(&root.subject)).then_some(limit)
    }
}

fn verify_name(
    leaf: &CertificateDer<'_>,
    name: &ServerName<'_>,
) -> Result<ServerCertVerified, Error> {
    verify_server_name(&ParsedCertificate::try_from(leaf)?, name)
        .map(|()| ServerCertVerified::assertion())
}

/// Whether a DER subject has the host, or a wildcard for it, as a common name.
fn has_common_name(subject: &[u8], host: &str) -> bool {
    const COMMON_NAME: [u8; 5] = [6, 3, 0x55, 4, 3];
    const UTF8_AND_PRINTABLE: [u8; 2] = [0x0C, 0x13];
    let wildcard = host.split_once('.').map(|(_, parent)| format!("*.{parent}"));
    [Some(host), wildcard.as_deref()].into_iter().flatten().any(|name| {
        UTF8_AND_PRINTABLE.into_iter().any(|tag| {
            contains(
                subject,
                &[&COMMON_NAME[..], &[tag, name.len() as u8], name.as_bytes()].concat(),
            )
        })
    })
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    !part.is_empty() && bytes.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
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
        let verdict = match self.verify_chain_and_name(leaf, intermediates, name, ocsp, now) {
            // The dates are checked before this error is raised; the name is not.
            Err(error) if is_self_signed_ca(&error) && self.extra.0.contains(leaf) => {
                verify_name(leaf, name)
            }
            verdict => verdict,
        };
        verdict.map_err(|error| match self.unsupported(&error, leaf, intermediates, name) {
            Some(limit) => CertificateError::Other(OtherError(Arc::new(limit))).into(),
            None => error,
        })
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
