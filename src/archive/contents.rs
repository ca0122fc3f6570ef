//! What is read of a file before any of its rows.

use std::ops::Range;

use object_store::ObjectMeta;

use super::checksums::Checksums;
use super::fault::{Fault, Result};
use super::footer::Footer;
use super::link::Link;

pub struct Contents {
    pub footer: Footer,
    pub checksums: Checksums,
    /// The rows of each row group.
    pub groups: Vec<Range<usize>>,
}

impl Contents {
    /// With their size in memory.
    pub async fn read(link: &Link, file: &ObjectMeta) -> Result<(Self, usize)> {
        let footer = Footer::read(link, file).await?;
        let checksums = Checksums::read(link, file, &footer).await?;
        let (mut groups, mut start) = (Vec::new(), 0_usize);
        for group in footer.metadata.row_groups() {
            let rows = usize::try_from(group.num_rows()).map_err(Fault::damaged)?;
            let end = start.saturating_add(rows);
            groups.push(start..end);
            start = end;
        }
        let bytes = footer.metadata.memory_size() + 2 * footer.bytes.len() + checksums.bytes();
        let contents = Self {
            footer,
            checksums,
            groups,
        };
        Ok((contents, bytes))
    }
}
