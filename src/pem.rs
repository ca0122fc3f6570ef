//! Certificates and private keys in PEM files. Each error names the flag that gave the file.

use std::path::Path;

use anyhow::Context;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::text_file::read_text;

pub fn certificates(flag: &str, path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let text = read_text(path).context(flag.to_owned())?;
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let found = found.with_context(|| format!("{flag} {}", path.display()))?;
    anyhow::ensure!(
        !found.is_empty(),
        "{flag} {}: the file holds no PEM certificate",
        path.display()
    );
    Ok(found)
}

pub fn private_key(flag: &str, path: &Path) -> anyhow::Result<PrivateKeyDer<'static>> {
    let text = read_text(path).context(flag.to_owned())?;
    PrivateKeyDer::from_pem_slice(text.as_bytes()).with_context(|| {
        format!(
            "{flag} {}: it must hold a PEM key with no password",
            path.display()
        )
    })
}
