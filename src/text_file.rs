//! Reads a file that people write, such as a config, a catalog or a password.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const LARGEST_MB: u64 = 128;

/// It takes UTF-8, or UTF-16 with the mark that Windows puts first.
pub fn read_text(path: &Path) -> Result<String> {
    let cannot = || format!("cannot read {} as UTF-8 text", path.display());
    let mut file = std::fs::File::open(path)
        .with_context(cannot)?
        .take(LARGEST_MB * 1_000_000);
    let mut text = String::new();
    let read = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(&mut file)
        .read_to_string(&mut text);
    ensure!(
        file.limit() > 0,
        "{} is too large; the limit is {LARGEST_MB} MB",
        path.display()
    );
    read.with_context(cannot)?;
    Ok(text)
}
