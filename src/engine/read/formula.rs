//! The values of a formula, from the readings of its inputs that hold together.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::future::try_join_all;

use super::look_around::look_back;
use super::prefetch::Pace;
use super::reader::{Holding, Reader};
use super::slice::Slice;
use super::tiered::TieredRead;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::series::{Computed, Series};
use crate::catalog::units::Scale;
use crate::engine::plan::{Need, Plan};
use crate::readings::Reading;
use crate::readings::feed::{Consumer, SeriesData, feed};
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, Hold};
use crate::table::cell::CqlType;
use crate::tiers::tiling::{Tiers, WhyRaw};
use crate::time::{self, TimeRange};

/// All of them are read side by side.
const MOST_INPUTS: usize = 100;
/// An input's pages in flight.
const INPUT_BYTES: usize = 500_000;
const VALUES_AT_ONCE: usize = 8_192;

struct Input {
    read: TieredRead,
    is_read: bool,
    unused: Unused,
    hold: Hold,
    scale: Scale,
    is_a_float: bool,
    last: Option<Reading>,
}

/// Readings that have been read, and the rhythm of all so far.
struct Unused {
    readings: VecDeque<Reading>,
    beats: Beats,
}

impl Consumer for Unused {
    fn add_readings(&mut self, readings: &[Reading]) {
        self.beats.add_readings(readings);
        self.readings.extend(readings);
    }

    /// The plan of every reading gives no hours.
    fn add_hour(&mut self, _: &Hour) {}
}

impl Input {
    /// When its last reading stops holding, if that is before a time.
    fn end_before(&self, time: i64) -> Option<i64> {
        let last = self.last?;
        let hold = self.hold.as_far_as(&self.unused.beats, last.time, time);
        Some(last.time + hold).filter(|&end| end < time)
    }

    /// A `float` of 21.1 is 21.1, so that it compares as it was written.
    fn value(&self) -> f64 {
        let printed = |value: f64| {
            if self.is_a_float {
                CqlType::Float.nearest(value).printed_number()
            } else {
                Some(value)
            }
        };
        self.last
            .and_then(|last| printed(last.value))
            .map_or(f64::NAN, |value| self.scale.apply(value))
    }
}

pub struct FormulaRead {
    computed: Arc<Computed>,
    slice: Slice,
    inputs: Vec<Input>,
    values: Vec<f64>,
    has_value: bool,
    /// The end of the range, or the present.
    end: i64,
    _memory: Holding,
}

/// The rule by which the inputs are read.
pub fn tiers_of_inputs(tiers: &Tiers) -> Tiers {
    Tiers {
        why_raw: tiers.why_raw.or(Some(WhyRaw::EveryReading)),
        bases: Vec::new(),
        ..tiers.clone()
    }
}

impl FormulaRead {
    /// For a slice of one computed point. It also returns the value that holds at the start of the range.
    pub async fn start(
        reader: &Arc<Reader>,
        slice: &Slice,
        computed: Arc<Computed>,
        plan: &Plan,
    ) -> Result<(Self, Option<Reading>)> {
        if !computed.has_readings() || computed.inputs.len() > MOST_INPUTS {
            let why = if computed.has_readings() {
                format!("has over {MOST_INPUTS} inputs to read at once")
            } else {
                "is computed from each window's use".to_owned()
            };
            return Err(Error::new(
                Code::BadParameter,
                format!(
                    "{} {why}, so it has no value at an instant.",
                    quote(slice.name())
                ),
            ));
        }
        let mut memory = Holding::new(reader);
        memory.grow_to(computed.inputs.len() * INPUT_BYTES)?;
        let plan = &Plan {
            tiers: tiers_of_inputs(&plan.tiers),
            ..plan.clone()
        };
        let pace = Pace::for_series(computed.inputs.len());
        let start = async |series: Series| {
            let (hold, scale) = (
                series.hold(time::millis(reader.bounds.limits.max_hold)),
                series.scale(),
            );
            // What cannot be read of an input is missing from the computed point.
            let input = slice.with_series(vec![Arc::new(Series {
                name: slice.name().to_owned(),
                ..series
            })]);
            let read = TieredRead::start(reader, &input, &plan.tiers, pace);
            let need = Need {
                nearest: Some(hold.longest()),
                has_rhythm: matches!(hold, Hold::Learned(_)),
                meter: None,
            };
            let before = look_back(reader, &input, plan, need)
                .await?
                .pop()
                .unwrap_or_default();
            let unused = Unused {
                readings: VecDeque::new(),
                beats: before.beats,
            };
            Ok::<_, Error>(Input {
                read,
                is_read: false,
                unused,
                hold,
                scale,
                is_a_float: slice.fields[0].kind == CqlType::Float,
                last: before.last,
            })
        };
        let mut inputs = try_join_all(slice.series()[0].inputs().into_iter().map(start)).await?;
        for input in &mut inputs {
            if input.end_before(slice.range.from + 1).is_some() {
                input.last = None;
            }
        }
        let values: Vec<f64> = inputs.iter().map(Input::value).collect();
        let since = inputs
            .iter()
            .filter_map(|input| Some(input.last?.time))
            .max();
        let before = since
            .map(|time| Reading {
                time,
                value: computed.formula.value(&values),
            })
            .filter(|before| !before.value.is_nan());
        let end = slice
            .range
            .intersect(TimeRange::new(i64::MIN, reader.bounds.now))
            .to;
        Ok((
            Self {
                computed,
                slice: slice.clone(),
                inputs,
                values,
                has_value: before.is_some(),
                end,
                _memory: memory,
            },
            before,
        ))
    }

    /// There is a value at each time at which some input has a reading.
    pub async fn next(&mut self) -> Result<Option<SeriesData>> {
        let mut made = Vec::new();
        while made.len() < VALUES_AT_ONCE {
            for input in &mut self.inputs {
                while input.unused.readings.is_empty() && !input.is_read {
                    match input.read.next().await? {
                        Some(data) => feed(
                            &data,
                            &self.slice.fields,
                            std::slice::from_mut(&mut input.unused),
                        ),
                        None => input.is_read = true,
                    }
                }
            }
            let next = self
                .inputs
                .iter()
                .filter_map(|input| Some(input.unused.readings.front()?.time))
                .min();
            self.end_holds_before(next.unwrap_or(self.end), &mut made);
            let Some(time) = next else { break };
            for (input, value) in self.inputs.iter_mut().zip(&mut self.values) {
                while let Some(reading) = input
                    .unused
                    .readings
                    .pop_front_if(|reading| reading.time == time)
                {
                    input.last = Some(reading);
                    *value = input.value();
                }
            }
            // One that ends just then does not hold with these.
            self.end_holds_before(time + 1, &mut made);
            self.add_value(time, &mut made);
        }
        Ok((!made.is_empty()).then_some(SeriesData::Computed(made)))
    }

    /// An input that stops holding ends the value, unless the formula does without it just then.
    fn end_holds_before(&mut self, time: i64, made: &mut Vec<Reading>) {
        let first_end = |inputs: &[Input]| {
            inputs
                .iter()
                .enumerate()
                .filter_map(|(place, input)| Some((input.end_before(time)?, place)))
                .min()
        };
        while let Some((end, place)) = first_end(&self.inputs) {
            (self.inputs[place].last, self.values[place]) = (None, f64::NAN);
            if self.has_value
                && end + 1 < time
                && self.computed.formula.value(&self.values).is_nan()
            {
                self.add_value(end, made);
            }
        }
    }

    fn add_value(&mut self, time: i64, made: &mut Vec<Reading>) {
        let value = self.computed.formula.value(&self.values);
        if std::mem::replace(&mut self.has_value, !value.is_nan()) || self.has_value {
            made.push(Reading { time, value });
        }
    }
}
