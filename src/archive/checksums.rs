//! A checksum of each piece of a file that is read by itself, so that a damaged byte is no wrong value.
//!
//! The Parquet crate writes none. They lie just before the footer, where other readers pass over them.
//! A piece's sum covers its offset too, so the sums can be a plain set.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::ensure;
use object_store::ObjectMeta;

use super::chunk::{Chunk, offset_index_of};
use super::fault::{Fault, Result};
use super::footer::{Footer, TAIL_BYTES, footer_start, length_in};
use super::link::Link;

const MARK: &[u8] = b"TGS1";

/// Ascending. A file of an earlier release has none.
pub struct Checksums(Vec<u32>);

fn sum(offset: u64, piece: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(offset as u32);
    hasher.update(piece);
    hasher.finalize()
}

/// The footer moves when the sums are put before it.
const FOOTER_OFFSET: u64 = 0;

impl Checksums {
    /// It checks the footer too.
    pub async fn read(link: &Link, file: &ObjectMeta, footer: &Footer) -> Result<Self> {
        let end = footer.start.saturating_sub(TAIL_BYTES);
        let length = match length_in(&link.read_part(file, end..footer.start).await?, MARK) {
            Some(length) if length > 0 => length,
            _ if footer.note.is_none() => return Ok(Self(Vec::new())),
            _ => return Err(Fault::damaged("its checksums are missing")),
        };
        let bytes = link
            .read_part(file, end.saturating_sub(length)..end)
            .await?;
        let sums = Self(
            bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_le_bytes)
                .collect(),
        );
        sums.check(FOOTER_OFFSET, &footer.bytes)?;
        Ok(sums)
    }

    pub fn check(&self, offset: u64, piece: &[u8]) -> Result<()> {
        if self.0.is_empty() || self.0.binary_search(&sum(offset, piece)).is_ok() {
            return Ok(());
        }
        Err(Fault::damaged(format!(
            "the bytes at {offset} do not match their checksum"
        )))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

fn read_at(file: &File, part: Range<u64>) -> anyhow::Result<Vec<u8>> {
    ensure!(
        part.start <= part.end && part.end <= file.metadata()?.len(),
        "the file names a part that it does not have"
    );
    let mut bytes = vec![0; (part.end - part.start) as usize];
    file.read_exact_at(&mut bytes, part.start)?;
    Ok(bytes)
}

/// That of a file on this machine.
pub fn footer_of(file: &File) -> anyhow::Result<Footer> {
    let size = file.metadata()?.len();
    let end = size.saturating_sub(TAIL_BYTES);
    let start = footer_start(&read_at(file, end..size)?, size)?;
    Ok(Footer::decode(start, read_at(file, start..end)?.into())?)
}

/// The sums of a file's pieces as they are stored, with their tail.
fn stored_sums(file: &File, footer: &Footer) -> anyhow::Result<Vec<u8>> {
    let mut sums = vec![sum(FOOTER_OFFSET, &footer.bytes)];
    for group in footer.metadata.row_groups() {
        for column in group.columns() {
            let offset_index = offset_index_of(column)?;
            let chunk = Chunk::new(
                column,
                &read_at(file, offset_index.clone())?,
                0..group.num_rows() as usize,
            )?;
            let pages = chunk.pages.into_iter().map(|page| page.bytes);
            for piece in pages
                .chain([chunk.dictionary, offset_index])
                .chain(column.column_index_range())
            {
                sums.push(sum(piece.start, &read_at(file, piece)?));
            }
        }
    }
    sums.sort_unstable();
    sums.dedup();
    let mut stored: Vec<u8> = sums.into_iter().flat_map(u32::to_le_bytes).collect();
    stored.extend((stored.len() as u32).to_le_bytes());
    stored.extend(MARK);
    Ok(stored)
}

/// Puts them into a finished file that has a note.
pub fn add_to(file: &File) -> anyhow::Result<()> {
    let footer = footer_of(file)?;
    let end = [
        stored_sums(file, &footer)?,
        read_at(file, footer.start..file.metadata()?.len())?,
    ]
    .concat();
    Ok(file.write_all_at(&end, footer.start)?)
}

pub fn check_whole(file: &File, footer: &Footer) -> anyhow::Result<()> {
    if footer.note.is_some() {
        let expected = stored_sums(file, footer)?;
        let found = read_at(
            file,
            footer.start.saturating_sub(expected.len() as u64)..footer.start,
        )?;
        ensure!(found == expected, "its bytes do not match their checksums");
    }
    Ok(())
}
