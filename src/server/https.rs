//! The service's own certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::RwLock;
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::pem::{certificates, private_key};

pub const HTTP2: &[u8] = b"h2";

#[derive(clap::Args)]
pub struct HttpsOptions {
    /// Serve HTTPS and HTTP/2, with this certificate chain as PEM. SIGHUP reads it again
    #[arg(long, value_name = "FILE", requires = "https_key")]
    https_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "https_cert")]
    https_key: Option<PathBuf>,
}

pub struct Https {
    chain: PathBuf,
    key: PathBuf,
    acceptor: RwLock<TlsAcceptor>,
}

impl HttpsOptions {
    /// `None` without the flags.
    pub fn read(self) -> Result<Option<Arc<Https>>> {
        let Some((chain, key)) = self.https_cert.zip(self.https_key) else {
            return Ok(None);
        };
        Ok(Some(Arc::new(Https {
            acceptor: RwLock::new(read(&chain, &key)?),
            chain,
            key,
        })))
    }
}

fn read(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            certificates("--https-cert", chain)?,
            private_key("--https-key", key)?,
        )
        .context("--https-cert must be of X.509 version 3, and --https-key must suit it")?;
    config.alpn_protocols = vec![HTTP2.to_vec(), b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}

impl Https {
    /// Open connections keep the certificate that they began with.
    pub fn reread(&self) -> Result<()> {
        let acceptor = read(&self.chain, &self.key)?;
        *self.acceptor.write() = acceptor;
        Ok(())
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.read().clone()
    }
}
