//! The end of a day's file: its Parquet metadata, and what the job noted there.

use std::panic::{AssertUnwindSafe, catch_unwind};

use object_store::ObjectMeta;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::fault::{Fault, Result};
use super::link::Link;
use super::note::{DayNote, NOTE_KEY};

/// A length, and a mark that says what it is the length of.
pub const TAIL_BYTES: u64 = 8;
const PARQUET_MARK: &[u8] = b"PAR1";

pub struct Footer {
    pub start: u64,
    pub metadata: ParquetMetaData,
    /// `None` for a file of an earlier release.
    pub note: Option<DayNote>,
    pub bytes: bytes::Bytes,
}

/// The length in a tail that has this mark.
pub fn length_in(tail: &[u8], mark: &[u8]) -> Option<u64> {
    let (length, _) = tail
        .split_first_chunk()
        .filter(|(_, found)| *found == mark)?;
    Some(u32::from_le_bytes(*length).into())
}

/// Where the footer starts, given the last bytes of a file of this size.
pub fn footer_start(tail: &[u8], size: u64) -> Result<u64> {
    let start =
        length_in(tail, PARQUET_MARK).and_then(|length| size.checked_sub(TAIL_BYTES + length));
    start.filter(|&start| start > 0).ok_or(Fault::CutShort)
}

impl Footer {
    pub async fn read(link: &Link, file: &ObjectMeta) -> Result<Self> {
        let end = file.size.checked_sub(TAIL_BYTES).ok_or(Fault::CutShort)?;
        let start = footer_start(&link.read_part(file, end..file.size).await?, file.size)?;
        Self::decode(start, link.read_part(file, start..end).await?)
    }

    pub fn decode(start: u64, bytes: bytes::Bytes) -> Result<Self> {
        // It is decoded before its checksum can be found.
        let decoded = catch_unwind(AssertUnwindSafe(|| {
            ParquetMetaDataReader::decode_metadata(&bytes)
        }));
        let metadata = decoded.map_err(|_| Fault::damaged("its footer cannot be decoded"))??;
        let mut footer = Self {
            start,
            metadata,
            note: None,
            bytes,
        };
        footer.note = footer
            .entry(NOTE_KEY)
            .map(serde_json::from_str)
            .transpose()
            .map_err(Fault::damaged)?;
        Ok(footer)
    }

    pub fn entry(&self, key: &str) -> Option<&str> {
        let entries = self.metadata.file_metadata().key_value_metadata()?;
        entries
            .iter()
            .find(|entry| entry.key == key)?
            .value
            .as_deref()
    }
}
