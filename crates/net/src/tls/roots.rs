//! The user's own root certificates.

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// Certificates to trust beside the built-in roots.
#[derive(Debug, Clone, Default)]
pub struct ExtraRoots(pub(super) Vec<CertificateDer<'static>>);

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
