//! The engine as PromQL's source. It has the same selections, plans and reads as every other route.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use super::language::evaluate::Answer;
use super::language::guard::Query;
use super::language::selector::Selector;
use super::language::source::{Samples, Source, Windows};
use super::language::vector::Column;
use super::metrics::{Found, Purpose, find};
use super::windows::cuts::{Cuts, Instants, Over, Sliding};
use super::windows::plan::plan_sliding;
use super::windows::sliding::{SlidingWindows, for_meter};
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::PointKind;
use crate::catalog::series::Series;
use crate::engine::budget::estimates::{self, LISTING_BYTES};
use crate::engine::budget::limits::WORK_FOR_EACH_WINDOW;
use crate::engine::explain::check_cost;
use crate::engine::plan::{Plan, Sources};
use crate::engine::read::look_around::{OpenEnded, look_back, read_last_steps};
use crate::engine::read::prefetch::{Pace, SERIES_AT_ONCE};
use crate::engine::read::slice::Slice;
use crate::engine::read::tiered::TieredRead;
use crate::engine::request::Request;
use crate::meter::kind::MeterKind;
use crate::readings::Reading;
use crate::readings::feed::{Consumer, feed};
use crate::readings::hour::Hour;
use crate::series::aggregates::recipe::note_gauges;
use crate::series::windows::reduction::SeriesRules;
use crate::table::cell::CqlType;
use crate::time::{ALL_TIME, MINUTE, TimeRange};

/// It bridges readings that come every hour, or on a change of value.
const DEFAULT_LOOKBACK: i64 = 90 * MINUTE;
/// A value of a column or a reading, and its text if it is part of the answer.
const VALUE_BYTES: usize = 64;
/// What a series that is being read keeps for each edge of its windows.
const PART_BYTES: usize = 170;

pub struct PromqlQuestion {
    pub query: Query,
    pub instants: Instants,
    pub end: i64,
    /// Replaces each series' own.
    pub lookback: Option<i64>,
    pub source: Sources,
}

pub async fn answer(request: &Request, question: &PromqlQuestion) -> Result<Answer> {
    request.memory().reserve(LISTING_BYTES).await?;
    let source = Reads {
        request,
        question,
        held_values: AtomicUsize::new(0),
        work: AtomicUsize::new(0),
    };
    let answer = super::evaluate(&source, &question.query, question.instants, question.end).await?;
    let limits = &request.reader.bounds.limits;
    match &answer {
        Answer::Vector(vector) => limits.check_series(vector.len())?,
        Answer::Matrix(matrix) => {
            limits.check_series(matrix.len())?;
            source.make_room(matrix.iter().map(|series| series.readings.len()).sum())?;
        }
        Answer::Scalar(_) | Answer::Text(_) => {}
    }
    Ok(answer)
}

struct Reads<'a> {
    request: &'a Request,
    question: &'a PromqlQuestion,
    /// All that has been read for the query. Some of it may have been let go since.
    held_values: AtomicUsize,
    work: AtomicUsize,
}

impl Source for Reads<'_> {
    fn samples<'a>(
        &'a self,
        selector: &'a Selector,
        range: TimeRange,
    ) -> BoxFuture<'a, Result<Vec<Samples>>> {
        async move {
            let mut all = Vec::new();
            for found in self.find(selector, 1).await? {
                all.extend(self.samples_of(found, range.intersect(ALL_TIME)).await?);
            }
            Ok(all)
        }
        .boxed()
    }

    fn windows<'a>(
        &'a self,
        selector: &'a Selector,
        windows: Windows,
    ) -> BoxFuture<'a, Result<Vec<Column>>> {
        async move {
            let mut all = Vec::new();
            for found in self.find(selector, windows.ends.count).await? {
                if windows.over.is_of_a_meter() {
                    note_gauges(&self.request.reader, &found.slice);
                }
                let rules_of = |series: &Series| self.rules_of(series, windows);
                let all_rules: BTreeSet<SeriesRules> = found
                    .slice
                    .series()
                    .iter()
                    .map(|series| rules_of(series))
                    .collect();
                for rules in all_rules {
                    let slice = found.slice.only(|series| rules_of(series) == rules);
                    let labels = found.slice.series().iter().zip(&found.labels);
                    let labels: Vec<_> = labels
                        .filter(|(series, _)| rules_of(series) == rules)
                        .map(|(_, labels)| labels.clone())
                        .collect();
                    let values = self.windows_of(slice, windows, rules).await?;
                    all.extend(
                        labels
                            .into_iter()
                            .zip(values)
                            .map(|(labels, values)| Column::new(labels, values)),
                    );
                }
            }
            Ok(all)
        }
        .boxed()
    }

    fn make_room(&self, values: usize) -> Result<()> {
        self.request.reader.bounds.limits.check_windows(values)?;
        self.request
            .memory()
            .grow_to((self.held_values.load(Relaxed) + values) * VALUE_BYTES)
    }

    fn spend(&self, work: usize) -> BoxFuture<'_, Result<()>> {
        let total = self.work.fetch_add(work, Relaxed) + work;
        async move {
            self.request
                .reader
                .bounds
                .limits
                .check_windows(total / WORK_FOR_EACH_WINDOW)?;
            // The deadline needs a chance to fire.
            tokio::task::yield_now().await;
            Ok(())
        }
        .boxed()
    }
}

impl Reads<'_> {
    async fn find(&self, selector: &Selector, instants: usize) -> Result<Vec<Found>> {
        // A subquery may have no step within its range.
        if instants == 0 {
            return Ok(Vec::new());
        }
        let found = find(self.request, selector, Purpose::Reading).await?;
        let count: usize = found.iter().map(|found| found.labels.len()).sum();
        let limits = &self.request.reader.bounds.limits;
        limits.check_report_series(count)?;
        limits.check_windows(count * instants)?;
        Ok(found)
    }

    /// The hold of the result is the length of the series' windows.
    fn rules_of(&self, series: &Series, windows: Windows) -> SeriesRules {
        let description = series.description.as_deref();
        let meter = match description.and_then(|known| known.kind) {
            Some(PointKind::Meter(meter)) if windows.over.is_of_a_meter() => meter,
            _ => MeterKind::default(),
        };
        let lookback = self
            .question
            .lookback
            .or(description.and_then(|known| known.hold));
        SeriesRules {
            meter,
            hold: windows.length.or(lookback).unwrap_or(DEFAULT_LOOKBACK),
        }
    }

    /// Plans a read, and reserves what it needs on top of what the query holds. It can wait for
    /// that only while it holds nothing.
    async fn plan(
        &self,
        slice: &Slice,
        windows: Option<(Sliding, Cuts)>,
        meter: MeterKind,
    ) -> Result<Plan> {
        let reader = &self.request.reader;
        let inputs = slice.plan_inputs(reader.tables(), &reader.bounds);
        let (instants, edges) = windows.as_ref().map_or((0, 0), |(sliding, cuts)| {
            (sliding.ends.count, cuts.times.len())
        });
        let plan = plan_sliding(slice.range, windows, meter, self.question.source, inputs)?;
        let values = inputs.series * instants;
        let held = self.held_values.fetch_add(values, Relaxed);
        let bytes = estimates::of_tiers(&plan, inputs, self.request.page_rows())
            + inputs.series.min(SERIES_AT_ONCE) * edges * PART_BYTES
            + (held + values) * VALUE_BYTES;
        match held {
            0 => self.request.memory().reserve(bytes).await?,
            _ => self.request.memory().grow_to(bytes)?,
        }
        check_cost(reader, slice, &plan).await?;
        Ok(plan)
    }

    async fn samples_of(
        &self,
        Found { slice, labels }: Found,
        range: TimeRange,
    ) -> Result<Vec<Samples>> {
        let slice = slice.during(range);
        let plan = &self.plan(&slice, None, MeterKind::default()).await?;
        let pace = Pace::for_series(labels.len());
        let read = |slice: Slice| async move {
            let mut read = TieredRead::start(&self.request.reader, &slice, &plan.tiers, pace);
            let mut kept = [Kept {
                kind: slice.fields[0].kind,
                readings: Vec::new(),
            }];
            while let Some(data) = read.next().await? {
                let before = kept[0].readings.len();
                feed(&data, &slice.fields, &mut kept);
                // A reading takes half as much as a value that may become text.
                self.held_values
                    .fetch_add((kept[0].readings.len() - before) / 2, Relaxed);
                self.make_room(0)?;
            }
            let [Kept { readings, .. }] = kept;
            Ok(readings)
        };
        let of_series: Result<Vec<Vec<Reading>>> = stream::iter(slice.each_series())
            .map(read)
            .buffered(SERIES_AT_ONCE)
            .try_collect()
            .await;
        let series = labels
            .into_iter()
            .zip(of_series.map_err(|error| plan.with_why_raw(error))?);
        Ok(series
            .map(|(labels, readings)| Samples {
                labels,
                drops_name: false,
                readings,
            })
            .collect())
    }

    async fn windows_of(
        &self,
        slice: Slice,
        Windows { ends, over, .. }: Windows,
        rules: SeriesRules,
    ) -> Result<Vec<Vec<Option<f64>>>> {
        let reader = &self.request.reader;
        let sliding = for_meter(
            Sliding {
                ends,
                length: rules.hold,
                over,
            },
            rules.meter,
        );
        self.spend(sliding.work().saturating_mul(slice.series().len()))
            .await?;
        let cuts = &sliding.cuts();
        let range = TimeRange::new(
            sliding.ends.first - sliding.length + 1,
            sliding.ends.last() + 1,
        );
        let slice = slice.during(range.intersect(ALL_TIME));
        let plan = &self
            .plan(&slice, Some((sliding, cuts.clone())), rules.meter)
            .await?;
        let slice = slice.during(plan.tiers.grid.range);
        let pace = Pace::for_series(slice.series().len());
        let read = |slice: Slice| async move {
            let mut read = TieredRead::start(reader, &slice, &plan.tiers, pace);
            let (before, mut next) =
                futures::try_join!(look_back(reader, &slice, plan), read.next())?;
            let mut windows = SlidingWindows::new(sliding, cuts.clone(), rules.meter, &before[0]);
            let mut reached = i64::MIN;
            while let Some(data) = next {
                OpenEnded::add(&mut windows, &data, &slice, reader);
                reached = data.end().unwrap_or(reached);
                next = read.next().await?;
            }
            read_last_steps(reader, &slice, plan, reached, &mut windows).await?;
            let (mut values, caveats) = windows.finish();
            for caveat in caveats {
                reader.findings.note(Note::of_line(caveat, slice.name()));
            }
            if matches!(over, Over::Last | Over::Min | Over::Max) {
                values
                    .iter_mut()
                    .flatten()
                    .for_each(|value| *value = as_written(*value, slice.fields[0].kind));
            }
            Ok(values)
        };
        let of_series: Result<_> = stream::iter(slice.each_series())
            .map(read)
            .buffered(SERIES_AT_ONCE)
            .try_collect()
            .await;
        of_series.map_err(|error| plan.with_why_raw(error))
    }
}

/// A `float` of 21.1 stays 21.1, so that it prints and compares as it was written.
fn as_written(value: f64, kind: CqlType) -> f64 {
    if kind == CqlType::Float {
        kind.nearest(value).printed_number().unwrap_or(value)
    } else {
        value
    }
}

struct Kept {
    kind: CqlType,
    readings: Vec<Reading>,
}

impl Consumer for Kept {
    fn add_readings(&mut self, readings: &[Reading]) {
        let written = |reading: &Reading| Reading {
            value: as_written(reading.value, self.kind),
            ..*reading
        };
        self.readings.extend(readings.iter().map(written));
    }

    /// The plan of every reading gives no hours.
    fn add_hour(&mut self, _: &Hour) {}
}
