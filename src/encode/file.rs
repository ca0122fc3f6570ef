//! The formats of an export.

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::csv::Csv;
use super::local_times::LocalTimes;
use super::parquet::Parquet;
use super::records::{Columns, Encoder, Records};
use crate::answer::error::{Error, Result};
use crate::time::zone::Tz;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Export {
    Csv,
    Ndjson,
    Parquet,
    Xlsx,
}

impl Export {
    /// With `local`, times are written on that zone's clock. Parquet's are instants, and stay so.
    /// Only CSV is rounded to `digits`.
    pub fn encoder<R: Records>(
        self,
        columns: Columns,
        local: Option<Tz>,
        digits: Option<usize>,
    ) -> Result<Box<dyn Encoder<R>>> {
        let Some(tz) = local.filter(|_| self != Self::Parquet) else {
            return self.plain_encoder(columns, digits);
        };
        let inner = self.plain_encoder(columns.clone(), digits)?;
        Ok(Box::new(LocalTimes { columns, tz, inner }))
    }

    fn plain_encoder<R: Records>(
        self,
        columns: Columns,
        digits: Option<usize>,
    ) -> Result<Box<dyn Encoder<R>>> {
        Ok(match self {
            Self::Csv => Box::new(Csv::new(columns, digits)),
            Self::Ndjson => Box::new(Ndjson(columns)),
            Self::Xlsx => return Err(Error::internal("a workbook is not streamed")),
            Self::Parquet => Box::new(Parquet::new(&columns)?),
        })
    }

    /// The word for it in `format=`, which is also a file's extension.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Ndjson => "application/x-ndjson",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }
}

struct Ndjson(Columns);

impl<R: Records> Encoder<R> for Ndjson {
    fn write(&mut self, records: R) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        records.write_json_lines(&self.0, &mut lines);
        Ok(lines)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}
