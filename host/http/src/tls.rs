//! The certificate of a listener, which is read again when its files change.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use mcpo_tools_os::files::{self, Fingerprint};
use mcpo_tools_shared::{Code, Error};
use rustls::{
    ServerConfig,
    crypto::ring,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

struct Certificate {
    /// The paths of the chain and of the key, which may be one file.
    paths: [PathBuf; 2],
    loaded: Mutex<([Option<Fingerprint>; 2], Arc<CertifiedKey>)>,
}

pub fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor, Error> {
    let paths = [chain, key].map(|path| std::path::absolute(path).unwrap_or(path.into()));
    let loaded = Mutex::new((fingerprints(&paths), load(&paths)?.into()));
    let builder = ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let config = builder.map_err(Error::internal)?.with_no_client_auth();
    Ok(Arc::new(config.with_cert_resolver(Arc::new(Certificate { paths, loaded }))).into())
}

#[allow(deprecated, reason = "ring is the provider that the rest of the program uses")]
fn provider() -> rustls::crypto::CryptoProvider {
    ring::default_provider()
}

fn fingerprints(paths: &[PathBuf; 2]) -> [Option<Fingerprint>; 2] {
    paths.each_ref().map(|path| files::fingerprint(path))
}

fn load([chain, key]: &[PathBuf; 2]) -> Result<CertifiedKey, Error> {
    let unusable = |path: &Path, error: &dyn fmt::Display| {
        Code::IoError.because(format!("cannot use {} for TLS: {error}", path.display()))
    };
    let certificates = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
    let certificates = certificates.map_err(|error| unusable(chain, &error))?;
    let private = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, &error))?;
    CertifiedKey::from_der(certificates, private, &provider()).map_err(|error| unusable(chain, &error))
}

impl ResolvesServerCert for Certificate {
    /// While a renewal has written only one of the two files, the old pair stays.
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let (seen, certificate) = &mut *self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let now = fingerprints(&self.paths);
        if *seen != now {
            *seen = now;
            match load(&self.paths) {
                Ok(renewed) => *certificate = renewed.into(),
                Err(error) => tracing::warn!("{}. The old certificate stays.", error.message),
            }
        }
        Some(certificate.clone())
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.paths.fmt(formatter)
    }
}
