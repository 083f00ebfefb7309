//! A throwaway certificate authority, and the certificates that it issues.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{self, kx_group};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::{ResolvesServerCert, ResolvesServerCertUsingSni};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

/// A certificate authority whose key lives only in memory.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A server's certificate and key.
#[derive(Clone)]
pub struct Identity {
    pem: String,
    key_pem: String,
    pub(crate) config: Arc<ServerConfig>,
}

impl Authority {
    pub fn generate() -> Self {
        let mut params = params("tollscope sample authority", &[]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, new_key()).expect("valid parameters"))
    }

    /// Its certificate, for a client to trust.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for these names or addresses.
    pub fn issue(&self, names: &[&str]) -> Identity {
        self.sign(&params("sample server", names))
    }

    /// A certificate for each of these names, which a server picks by the name that it is asked for.
    pub fn issue_each(&self, names: &[&str]) -> Identity {
        let (key, mut pem) = (new_key(), String::new());
        let mut by_name = ResolvesServerCertUsingSni::new();
        for name in names {
            let certificate =
                params(name, &[name]).signed_by(&key, &self.0).expect("valid parameters");
            by_name.add(name, certified(&certificate, &key)).expect("a DNS name");
            pem.push_str(&certificate.pem());
        }
        Identity::serving(pem, &key, Arc::new(by_name))
    }

    /// A certificate for these names that expired in 2020.
    pub fn issue_expired(&self, names: &[&str]) -> Identity {
        let mut params = params("sample server", names);
        params.not_after = rcgen::date_time_ymd(2020, 1, 1);
        self.sign(&params)
    }

    fn sign(&self, params: &CertificateParams) -> Identity {
        let key = new_key();
        Identity::new(&params.signed_by(&key, &self.0).expect("valid parameters"), &key)
    }
}

impl Identity {
    /// A certificate that is its own authority, as `openssl req -x509` makes.
    pub fn self_signed(names: &[&str], expired: bool) -> Self {
        let (mut params, key) = (params("self-signed sample", names), new_key());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        if expired {
            params.not_after = rcgen::date_time_ymd(2020, 1, 1);
        }
        Self::new(&params.self_signed(&key).expect("valid parameters"), &key)
    }

    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// Its private key, for a server outside this process.
    pub fn key_pem(&self) -> &str {
        &self.key_pem
    }

    fn new(certificate: &rcgen::Certificate, key: &KeyPair) -> Self {
        let only = SingleCertAndKey::from(certified(certificate, key));
        Self::serving(certificate.pem(), key, Arc::new(only))
    }

    /// Offers no post-quantum key exchange, like most servers.
    fn serving(pem: String, key: &KeyPair, certificates: Arc<dyn ResolvesServerCert>) -> Self {
        let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
        let provider = CryptoProvider { kx_groups, ..aws_lc_rs::default_provider() };
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("the provider has suites")
            .with_no_client_auth()
            .with_cert_resolver(certificates);
        Self { pem, key_pem: key.serialize_pem(), config: config.into() }
    }
}

fn certified(certificate: &rcgen::Certificate, key: &KeyPair) -> CertifiedKey {
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    CertifiedKey::from_der(vec![certificate.der().clone()], key, &aws_lc_rs::default_provider())
        .expect("the key is the certificate's")
}

fn params(common_name: &str, names: &[&str]) -> CertificateParams {
    let names: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
    let mut params = CertificateParams::new(names).expect("ASCII names");
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("the system has randomness")
}
