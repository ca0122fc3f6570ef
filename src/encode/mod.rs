//! Rows to bytes.

mod csv;
mod json;
mod parquet;
mod text;

pub use json::{JsonRows, append_points};

use crate::model::error::Result;
use crate::model::rows::{Layout, Rows};

/// Writes a file a stretch at a time.
pub trait Encoder: Send {
    /// The bytes that are ready, which may be none.
    fn write(&mut self, rows: &Rows) -> Result<Vec<u8>>;
    fn finish(&mut self) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Export {
    Csv,
    Ndjson,
    Parquet,
}

impl Export {
    pub fn encoder(self, layout: Layout) -> Result<Box<dyn Encoder>> {
        Ok(match self {
            Self::Csv => Box::new(csv::Csv::new(layout)),
            Self::Ndjson => Box::new(JsonRows::new(layout)),
            Self::Parquet => Box::new(parquet::Parquet::new(layout)?),
        })
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Ndjson => "ndjson",
            Self::Parquet => "parquet",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Ndjson => "application/x-ndjson",
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }
}
