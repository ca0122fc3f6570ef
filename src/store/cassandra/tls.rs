//! TLS to the cluster: its flags, and the client's own certificate.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use rustls::ClientConfig;
use rustls::pki_types::DnsName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use x509_parser::parse_x509_certificate;

use super::node_verifier::NodeVerifier;
use crate::pem::{certificates, private_key};

#[derive(Clone, Debug, clap::Args)]
pub struct TlsOptions {
    /// Use TLS, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// The client's certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires_all = ["tls_ca", "tls_key"])]
    tls_cert: Option<PathBuf>,
    /// The client's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A host name or a common name that the nodes' certificates may have in place of their address;
    /// may be repeated
    #[arg(
        long = "tls-name",
        value_name = "NAME",
        value_delimiter = ',',
        requires = "tls_ca"
    )]
    tls_names: Vec<String>,
}

impl TlsOptions {
    /// `None` without `--tls-ca`. A node's certificate may name one of `hosts`.
    pub fn config<'a>(
        &'a self,
        hosts: impl Iterator<Item = &'a str>,
    ) -> anyhow::Result<Option<Arc<ClientConfig>>> {
        let Some(ca) = &self.tls_ca else {
            return Ok(None);
        };
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let host_names = hosts.filter(|host| DnsName::try_from(*host).is_ok());
        let names = host_names
            .chain(self.tls_names.iter().map(|name| name.trim()))
            .map(str::to_owned);
        let verifier = NodeVerifier::new(
            certificates("--tls-ca", ca)?,
            names.collect(),
            provider.clone(),
        );
        let verifier = verifier.with_context(|| format!("--tls-ca {}", ca.display()))?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else {
            return Ok(Some(Arc::new(builder.with_no_client_auth())));
        };
        let signer = provider
            .key_provider
            .load_private_key(private_key("--tls-key", key)?)
            .context("--tls-key")?;
        let chain = certificates("--tls-cert", chain)?;
        // rustls makes this check only of a certificate of version 3.
        let (_, own) = parse_x509_certificate(&chain[0]).context("--tls-cert")?;
        let suits = signer
            .public_key()
            .is_none_or(|public| *public == *own.public_key().raw);
        anyhow::ensure!(suits, "--tls-key does not suit --tls-cert");
        let identity = SingleCertAndKey::from(CertifiedKey::new(chain, signer));
        Ok(Some(Arc::new(
            builder.with_client_cert_resolver(Arc::new(identity)),
        )))
    }
}
