//! The parameters of aggregates: their windows and statistics, and the stages of a report.

use std::sync::Arc;

use strum::VariantNames;
use utoipa::openapi::ObjectBuilder;

use super::columns::Named;
use super::compare::Shift;
use super::question::{AggregatesQuestion, Combination, Combine, Rank, Stages};
use crate::answer::error::{Code, Error, Result};
use crate::engine::select::choice::Choice;
use crate::http::options::{FromSource, InUnit};
use crate::http::parameters::{Commas, Usual, Value, parameters};
use crate::http::range::{Alignment, InRange};
use crate::http::values::{Step, schema_of_words, words};
use crate::meter::kind::{Gaps, MeterKind};
use crate::series::trend::columns::column_width;
use crate::series::windows::reduction::Fill;
use crate::series::windows::statistic::{Statistic, spelled};
use crate::time::cycle::Cycle;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::{Schedule, WeeklyTimes};
use crate::time::text::{parse_hold, parse_step};

const MOST_STATISTICS: usize = 50;

const MOST_COMPARISONS: usize = 12;
const MOST_WEEKLY_TIMES_BYTES: usize = 2_048;

parameters! {
    pub struct ForWindows {
        range: InRange,
        /// `30s`, `5m`, `1h`, `1d`, `1w`, `1mo`, `1y`, a multiple, or `all`. Default: `{default}`.
        #[example = "1d"]
        step: Usual<Step> = "1h",
        /// The day on which months start, from 1 to 31.
anchor: Option<usize>,
/// In place of `step`: a chart's width in pixels, which chooses the step as a trend does.
        width: Option<usize>,
        alignment: Alignment,
        /// Repeated or comma-separated: `count`, `sum`, `mean`, `min`, `max`, `first`, `last`,
        /// `stddev`, `time_mean`, `increase`, `rate`, `median`, a percentile such as `p95`,
        /// `coverage`, `hours_above:X`, `hours_below:X`, `degree_days_above:X`,
        /// `degree_days_below:X`, `starts`, `longest_flat_h`, `rejected`, `hours_in:STATE`,
        /// `histogram:FROM:TO:BINS`, `integral`, `cost`, `carbon`, `opening`, `closing` or `auto`.
        agg: Commas<NamedStatistic> = "count,mean,min,max",
        /// `previous` repeats mean, min, max, first and last into empty windows.
        fill: Fill = "none",
        as_meter: AsMeter,
        /// `spread` shares a meter step among the windows that it crosses. `end` counts it in the
        /// window in which it ends.
        gaps: Gaps = "spread",
        /// How long a reading holds, at most. Default: the catalog's `hold`, or as the series'
        /// own interval says.
        hold: Option<Hold>,
        tier: FromSource,
        in_unit: InUnit,
    }
}

parameters! {
    pub struct AsMeter {
        /// How `increase` and `rate` read the series. Default: the catalog's `kind`, or
        /// `cumulative`.
        meter: Option<MeterKind>,
    }
}

parameters! {
    pub struct ForStages {
        /// First reduce to a statistic and a step, such as `rate:15m`. Those values are then the
        /// readings.
        of: Option<FirstReduction>,
        /// Count only these local times, such as `mon-fri 08:00-18:00`, `sat,sun` or
        /// `22:00-06:00`.
        during: Vec<String>,
        /// Leave out these local times, spelled as for `during`.
        except: Vec<String>,
        /// Pool the windows by their place in the local day or week. `slots` replaces `ts`.
        fold: Option<Cycle>,
        /// Combine the series' statistics into one series, or one for each value of `by`. `auto` adds totals,
        /// takes the lowest `min` and the highest `max`, and averages the rest.
        combine: Option<HowToCombine>,
        /// With `combine`: a label, `site`, a table's key, or `field`. Several are comma-separated.
        by: Option<String>,
        /// Divide by this label of each series, such as `area_m2`. A sum counts each site's value once.
        per: Option<String>,
        /// With `step=all`: only this many series, with the highest first statistic.
        top: Option<usize>,
        /// With `step=all`: only this many series, with the lowest first statistic.
        bottom: Option<usize>,
        /// Add `STATISTIC@-1w` beside each statistic, from the windows that much earlier on the calendar.
        compare: Commas<Shift>,
    }
}

words!(Combine, Cycle, Fill, Gaps);

/// `None` is `auto`.
#[derive(Clone, Copy)]
pub struct HowToCombine(Option<Combine>);

impl Value for HowToCombine {
    fn parse(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        Combine::parse(text)
            .map(|how| Self(Some(how)))
            .map_err(|why| why + ", or auto")
    }

    fn schema() -> ObjectBuilder {
        schema_of_words(Combine::VARIANTS.iter().copied().chain(["auto"]))
    }
}

/// A statistic, and its name as it was asked for.
pub struct NamedStatistic(String, Statistic);

impl Value for NamedStatistic {
    fn parse(text: &str) -> Result<Self, String> {
        let name = spelled(text);
        name.parse().map(|statistic| Self(name, statistic))
    }
}

pub struct FirstReduction(Statistic, Period);

impl Value for FirstReduction {
    fn parse(text: &str) -> Result<Self, String> {
        let (statistic, step) = text
            .trim()
            .rsplit_once(':')
            .ok_or("use a statistic and a step, such as rate:15m")?;
        Ok(Self(spelled(statistic).parse()?, parse_step(step)?))
    }
}

impl Value for Shift {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse()
    }
}

pub struct Hold(pub i64);

impl Value for Hold {
    fn parse(text: &str) -> Result<Self, String> {
        parse_hold(text).map(Self)
    }
}

impl ForWindows {
    /// The question, and the names of its statistics.
    pub fn question(
        &self,
        choice: Choice,
        mut stages: ForStages,
        now: i64,
    ) -> Result<(AggregatesQuestion, Vec<Named>)> {
        let (mut names, mut statistics) = (Vec::<Named>::new(), Vec::new());
        for NamedStatistic(name, statistic) in &self.agg.0 {
            if names.iter().any(|known| known.name == *name) {
                continue;
            }
            if names.len() == MOST_STATISTICS {
                let why = format!("a request may have {MOST_STATISTICS} statistics");
                return Err(Error::bad_parameter("agg", name, why));
            }
            let first = statistics.len();
            match *statistic {
                Statistic::Bin(histogram, _) => statistics.extend(
                    (0..histogram.count_of_places()).map(|place| Statistic::Bin(histogram, place)),
                ),
                other => statistics.push(other),
            }
            names.push(Named {
                name: name.clone(),
                columns: first..statistics.len(),
            });
        }
        let mut question = AggregatesQuestion {
            unit: self.in_unit.unit.clone(),
            grid: self.grid(now)?,
            statistics,
            fill: self.fill,
            meter: self.as_meter.meter,
            hold: self.hold.as_ref().map(|hold| hold.0),
            gaps: self.gaps,
            source: self.tier.source,
            width: self.width,
            comparisons: stages.take_comparisons()?,
            stages: stages.checked()?,
            choice,
        };
        if let Some(day) = self.anchor {
            anchor(&mut question, day)?;
        }
        question.grid = self.alignment.applied_to(question.grid, now);
        Ok((question, names))
    }

    fn grid(&self, now: i64) -> Result<Grid> {
        let range = self.range.at(now)?;
        let step = match self.width {
            Some(_) if self.step.is_given => {
                return Err(Error::new(
                    Code::BadParameter,
                    "Give step= or width=, not both.",
                ));
            }
            Some(width) => Some(Period::of_millis(column_width(range, width))),
            None => self.step.value.period,
        };
        Ok(Grid {
            range,
            step,
            tz: self.range.tz(),
        })
    }

    /// The step as it was given, or as `width` chose it.
    pub fn step_text(&self, grid: Grid) -> String {
        grid.step
            .filter(|_| self.width.is_some())
            .map_or_else(|| self.step.value.text.clone(), |step| step.to_string())
    }
}

fn anchor(question: &mut AggregatesQuestion, day: usize) -> Result<()> {
    let steps = question
        .grid
        .step
        .iter_mut()
        .chain(question.stages.of.iter_mut().map(|(_, step)| step));
    let months = Vec::from_iter(steps.filter(|step| matches!(step, Period::Months(..))));
    if months.is_empty() || day > 31 {
        return Err(Error::bad_parameter(
            "anchor",
            &day.to_string(),
            "use a day from 1 to 31, with a step of months such as step=1mo",
        ));
    }
    months
        .into_iter()
        .for_each(|step| *step = step.anchored(day as u32));
    Ok(())
}

fn weekly_times(name: &str, texts: &[String]) -> Result<Vec<WeeklyTimes>> {
    if texts.iter().map(String::len).sum::<usize>() > MOST_WEEKLY_TIMES_BYTES {
        let why = format!("they may have {MOST_WEEKLY_TIMES_BYTES} bytes in all");
        return Err(Error::bad_parameter(name, &texts.concat(), why));
    }
    let parse = |text: &String| {
        text.parse()
            .map_err(|why| Error::bad_parameter(name, text, why))
    };
    texts
        .iter()
        .filter(|text| !text.is_empty())
        .map(parse)
        .collect()
}

impl ForStages {
    fn take_comparisons(&mut self) -> Result<Vec<Shift>> {
        let mut shifts = Vec::new();
        for shift in self.compare.0.drain(..) {
            if shifts.len() == MOST_COMPARISONS {
                return Err(Error::bad_parameter(
                    "compare",
                    &shift.name,
                    format!("a request may have {MOST_COMPARISONS} comparisons"),
                ));
            }
            if !shifts.contains(&shift) {
                shifts.push(shift);
            }
        }
        Ok(shifts)
    }

    fn schedule(&self) -> Result<Option<Arc<Schedule>>> {
        let during = weekly_times("during", &self.during)?;
        let except = weekly_times("except", &self.except)?;
        if during.is_empty() && except.is_empty() {
            return Ok(None);
        }
        let nothing_left = || {
            Error::new(
                Code::BadParameter,
                "during= and except= leave no time of the week.",
            )
        };
        Ok(Some(Arc::new(
            Schedule::new(&during, &except).ok_or_else(nothing_left)?,
        )))
    }

    fn checked(self) -> Result<Stages> {
        let schedule = self.schedule()?;
        if let (None, Some(by)) = (self.combine, &self.by) {
            return Err(Error::bad_parameter(
                "by",
                by,
                "it goes with combine=, such as combine=sum",
            ));
        }
        if self.top.is_some() && self.bottom.is_some() {
            return Err(Error::new(
                Code::BadParameter,
                "Give top= or bottom=, not both.",
            ));
        }
        Ok(Stages {
            of: self.of.map(|of| (of.0, of.1)),
            schedule,
            fold: self.fold,
            per: self.per,
            combine: self.combine.map(|HowToCombine(how)| Combination {
                how: how.unwrap_or(Combine::Mean),
                is_auto: how.is_none(),
                by: self.by,
            }),
            rank: self.top.map(Rank::Top).or(self.bottom.map(Rank::Bottom)),
        })
    }
}

#[cfg(test)]
mod tests {
    use utoipa::IntoParams;

    use super::*;
    use crate::series::windows::statistic::NAMED;

    #[test]
    fn agg_describes_every_statistic() {
        let parameters = ForWindows::into_params(|| None);
        let agg = parameters.iter().find(|parameter| parameter.name == "agg");
        let about = agg.unwrap().description.as_ref().unwrap();
        for (name, _) in NAMED {
            assert!(about.contains(&format!("`{name}`")), "{name}");
        }
    }
}
