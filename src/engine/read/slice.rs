//! The rows that one read is about.

use std::sync::Arc;

use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::engine::budget::bounds::Bounds;
use crate::engine::line::LineId;
use crate::engine::plan::Inputs;
use crate::engine::select::choice::{Qualities, What};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::column::{Field, Role};
use crate::table::key::SeriesKey;
use crate::table::set::TableSet;
use crate::tiers::hourly_rollups;
use crate::time::TimeRange;

/// Some series and fields of a table, over a range.
///
/// A question gets its slice from a selection, and can then only narrow its series.
#[derive(Clone, Debug)]
pub struct Slice {
    table: Arc<Table>,
    /// They are distinct.
    series: Vec<Arc<Series>>,
    pub fields: Vec<Field>,
    pub range: TimeRange,
    qualities: Qualities,
    /// The columns that a read must fill. `None` is all of them.
    needed_columns: Option<Arc<[usize]>>,
    /// Whether it leaves out the rows that only the archive has.
    is_of_cluster: bool,
}

impl Slice {
    pub fn new(table: Arc<Table>, series: Vec<Arc<Series>>, range: TimeRange) -> Self {
        Self {
            table,
            series,
            fields: Vec::new(),
            range,
            qualities: Qualities::default(),
            needed_columns: None,
            is_of_cluster: false,
        }
    }

    /// A series that no scope applies to: one of a derived table, one that a job works on, or one
    /// that a selection has already admitted.
    pub fn unscoped(table: &Arc<Table>, key: &Arc<SeriesKey>, range: TimeRange) -> Self {
        let series = Series {
            key: key.clone(),
            name: key.texts.join("/"),
            ..Series::default()
        };
        Self::new(table.clone(), vec![Arc::new(series)], range)
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    pub fn series(&self) -> &[Arc<Series>] {
        &self.series
    }

    /// The series must be the selected ones, described otherwise, or the inputs of those.
    pub fn with_series(&self, series: Vec<Arc<Series>>) -> Self {
        Self {
            table: self.table.clone(),
            series,
            fields: self.fields.clone(),
            range: self.range,
            qualities: self.qualities.clone(),
            needed_columns: self.needed_columns.clone(),
            is_of_cluster: self.is_of_cluster,
        }
    }

    pub fn try_map_series(&self, change: impl Fn(&Series) -> Result<Series>) -> Result<Self> {
        Ok(self.with_series(
            self.series
                .iter()
                .map(|series| change(series).map(Arc::new))
                .collect::<Result<_>>()?,
        ))
    }

    /// With no unit, each series keeps its own.
    pub fn in_unit(self, unit: Option<&str>) -> Result<Self> {
        match unit {
            Some(unit) => self.try_map_series(|series| series.in_unit(unit)),
            None => Ok(self),
        }
    }

    pub fn with_fields(self, fields: Vec<Field>) -> Self {
        Self {
            fields,
            needed_columns: None,
            ..self
        }
    }

    pub fn with_qualities(self, qualities: Qualities) -> Self {
        Self { qualities, ..self }
    }

    /// For a caller that looks only at the fields and these other columns.
    pub fn needing_only(self, others: &[usize]) -> Self {
        let is_judged = self.is_filtered() || self.fields.iter().any(|field| field.good.is_some());
        let quality = self.table.role(Role::Quality).filter(|_| is_judged);
        let fields = self.fields.iter().map(|field| field.column);
        let columns = (0..self.table.ties)
            .chain(fields)
            .chain(quality)
            .chain(others.iter().copied());
        Self {
            needed_columns: Some(columns.collect()),
            ..self
        }
    }

    pub fn needed_columns(&self) -> Option<Arc<[usize]>> {
        self.needed_columns.clone()
    }

    /// For a search for rows that have come since a job last looked. Those cannot be in the archive alone.
    pub fn without_archive(self) -> Self {
        Self {
            is_of_cluster: true,
            ..self
        }
    }

    pub fn is_of_cluster(&self) -> bool {
        self.is_of_cluster
    }

    /// The series in the order in which raw rows are merged.
    pub fn sorted(mut self) -> Self {
        self.series.sort_by(|a, b| a.key.cmp(&b.key));
        self
    }

    pub fn during(&self, range: TimeRange) -> Self {
        Self {
            range,
            ..self.clone()
        }
    }

    /// A slice for each series, made as it is needed.
    pub fn each_series(&self) -> impl Iterator<Item = Self> + use<> {
        let blank = self.only(|_| false);
        let only = move |series: Arc<Series>| Self {
            series: vec![series],
            ..blank.clone()
        };
        self.series.clone().into_iter().map(only)
    }

    pub fn only(&self, mut is_kept: impl FnMut(&Series) -> bool) -> Self {
        self.with_series(
            self.series
                .iter()
                .filter(|series| is_kept(series))
                .cloned()
                .collect(),
        )
    }

    /// The name of the series, for a slice of one.
    pub fn name(&self) -> &str {
        self.series.first().map_or("", |series| &series.name)
    }

    /// The name of the series, if there is exactly one.
    pub fn only_name(&self) -> Option<String> {
        (self.series.len() == 1).then(|| self.name().to_owned())
    }

    /// What a plan needs to know of the slice.
    pub fn plan_inputs<'a>(&'a self, tables: &'a TableSet, bounds: &'a Bounds) -> Inputs<'a> {
        Inputs {
            table: &self.table,
            series: self.series.len(),
            fields: &self.fields,
            rollups: tables.derived(&hourly_rollups::FORMAT),
            bounds,
        }
    }

    /// Each series and field, in the order of an answer's lines.
    pub fn line_ids(&self, what: &What) -> Vec<LineId> {
        let mut ids = Vec::new();
        for series in &self.series {
            for field in &self.fields {
                let name = what.line_name(series, field);
                ids.push(LineId {
                    series: series.clone(),
                    field: field.clone(),
                    name,
                });
            }
        }
        ids
    }

    /// The partitions that each bucket has for this slice.
    pub fn partitions_per_bucket(&self) -> usize {
        self.series.len() * self.table.shard_values().len()
    }

    /// Whether a read leaves some rows out for their quality.
    pub fn is_filtered(&self) -> bool {
        self.qualities.is_filter()
    }

    pub fn keep_qualities(&self, batch: Batch) -> Batch {
        let Some(column) = self
            .table
            .role(Role::Quality)
            .filter(|_| self.qualities.is_filter())
        else {
            return batch;
        };
        let good = self.table.good_quality.as_deref();
        batch.filter(|row| {
            self.qualities
                .keeps(batch.cell(column, row).integer(), good)
        })
    }
}
