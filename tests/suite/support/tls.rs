//! A server's certificate from an authority that no system trusts.

use std::{io::Write, net::TcpListener, sync::Arc, thread};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use super::mock::Message;

/// Serves HTTPS on loopback, and returns its URL and the authority's certificate.
pub fn serve(answer: impl Fn(&Message, &mut dyn Write) -> std::io::Result<()> + Send + 'static) -> (String, String) {
    let mut authority = CertificateParams::new([]).unwrap();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    (serve_as(certificate, &key, answer), authority.pem())
}

/// Returns its URL.
pub fn serve_as(
    certificate: rcgen::Certificate,
    key: &KeyPair,
    answer: impl Fn(&Message, &mut dyn Write) -> std::io::Result<()> + Send + 'static,
) -> String {
    #[allow(deprecated, reason = "ring is the provider that the host is built with")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config =
        Arc::new(config.with_single_cert(vec![certificate.into()], key.serialize_der().try_into().unwrap()).unwrap());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut tls = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream);
            Message::read(&mut tls).inspect(|request| drop(answer(request, &mut tls)));
        }
    });
    url
}
