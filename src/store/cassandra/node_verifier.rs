//! Which certificates a node may show.
//!
//! The usual recipes for Cassandra make certificates that the web's rules refuse: with only a common
//! name, of version 1, or signed by themselves. Each must still be trusted, current and named.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{X509Certificate, X509Version, parse_x509_certificate};

#[derive(Debug)]
pub struct NodeVerifier {
    standard: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
    /// The driver asks only for a node's address. These names will do as well.
    names: Vec<String>,
    provider: Arc<CryptoProvider>,
}

fn parsed<'a>(certificate: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    let (_, parsed) =
        parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed)
}

impl NodeVerifier {
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        names: Vec<String>,
        provider: Arc<CryptoProvider>,
    ) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.clone());
        let standard =
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
                .build()?;
        Ok(Self {
            standard,
            trusted,
            names,
            provider,
        })
    }

    /// A certificate of version 1 must be signed by a trusted one directly.
    fn check_trust(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        address: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), Error> {
        let node = parsed(certificate)?;
        let is_pinned = self.trusted.iter().any(|trusted| trusted == certificate);
        if node.version() != X509Version::V1 && !is_pinned {
            // The name is checked last, so a refusal of it means that all else holds.
            return match self
                .standard
                .verify_server_cert(certificate, chain, address, &[], now)
            {
                Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName
                    | CertificateError::NotValidForNameContext { .. },
                )) => Ok(()),
                verdict => verdict.map(drop),
            };
        }
        let has_signed = |issuer: X509Certificate<'_>| {
            issuer.subject().as_raw() == node.issuer().as_raw()
                && matches!(issuer.name_constraints(), Ok(None))
                && node.verify_signature(Some(issuer.public_key())).is_ok()
        };
        if !is_pinned && !self.trusted.iter().flat_map(parsed).any(has_signed) {
            Err(CertificateError::UnknownIssuer.into())
        } else if !node.validity().is_valid() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(())
        }
    }

    /// The common name counts only in a certificate with no other name.
    fn check_name(
        &self,
        certificate: &CertificateDer<'_>,
        address: &ServerName<'_>,
    ) -> Result<(), Error> {
        let node = parsed(certificate)?;
        if !matches!(node.subject_alternative_name(), Ok(None)) {
            let node = ParsedCertificate::try_from(certificate)?;
            let verify = |name: &ServerName<'_>| rustls::client::verify_server_name(&node, name);
            let mut names = self
                .names
                .iter()
                .flat_map(|name| ServerName::try_from(name.as_str()));
            return if names.any(|name| verify(&name).is_ok()) {
                Ok(())
            } else {
                verify(address)
            };
        }
        let common = node
            .subject()
            .iter_common_name()
            .next()
            .and_then(|name| name.as_str().ok())
            .unwrap_or_default();
        let address = address.to_str();
        let mut wanted = self.names.iter().map(String::as_str).chain([&*address]);
        if !common.is_empty() && wanted.any(|name| name.eq_ignore_ascii_case(common)) {
            return Ok(());
        }
        Err(Error::General(format!(
            "certificate not valid for name {address:?}; its common name is {common:?}"
        )))
    }
}

impl ServerCertVerifier for NodeVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        address: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check_trust(certificate, chain, address, now)?;
        self.check_name(certificate, address)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let node = parsed(certificate)?;
        if node.version() != X509Version::V1 {
            return self
                .standard
                .verify_tls12_signature(message, certificate, signed);
        }
        let key = &node.public_key().subject_public_key.data;
        let schemes = self
            .provider
            .signature_verification_algorithms
            .mapping
            .iter();
        let mut algorithms = schemes
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|algorithm| {
            algorithm
                .verify_signature(key, message, signed.signature())
                .is_ok()
        }) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let node = parsed(certificate)?;
        verify_tls13_signature_with_raw_key(
            message,
            &node.public_key().raw.into(),
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
