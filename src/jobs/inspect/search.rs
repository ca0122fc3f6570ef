//! Tests candidate bucket rules against the sampled rows.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::names;
use super::sample::Sample;
use crate::table::bucket::{BucketRule, Spelling};
use crate::table::cell::{CqlType, Key};
use crate::table::column::Column;
use crate::time::period::Period;
use crate::time::zone::{Tz, offset};
use crate::time::{self, DAY, HOUR, MINUTE, SECOND};

/// `-` stands for each usual separator, and `T` for each usual joint of date and time.
const FORMATS: &str = "%Y-%m-%d %Y-%m %Y %Y-%m-%dT%H %Y-%m-%dT%H:%M %Y-%m-%dT%H:%M:%S \
                       %Y-%m-%dT%H:%M:%SZ %Y-%m-%dT%H%M %Y-%m-%dT%H-%M %d-%m-%Y %m-%d-%Y %m-%Y \
                       %Y-%-m-%-d %Y-%-m %y-%m-%d %G-W%V %G-%V %G %Y-%j %m %d %H %M %V %j %-m %-d \
                       %-H";
/// A coincidence is likely among integers below this, and no longer among greater ones.
const SMALL: i64 = 1_900;
/// 2027-02-03T04:05:00Z, which shows a format's order and padding.
const SMALL_FIELDS: i64 = 1_801_627_500_000;

/// A rule that gives every sampled row's partition.
pub struct Fit {
    pub rule: BucketRule,
    /// How many of its columns fit beyond coincidence.
    pub proven: usize,
}

pub struct Search<'a> {
    columns: &'a [Column],
    samples: &'a [Sample],
    spellings: Vec<Vec<Spelling>>,
    late_by: i64,
}

pub fn is_small(value: &Key) -> bool {
    value
        .to_string()
        .parse::<i64>()
        .is_ok_and(|number| number < SMALL)
}

fn spellings(kind: CqlType) -> Vec<Spelling> {
    let mut formats: Vec<String> = Vec::new();
    for format in FORMATS.split_whitespace() {
        for (separator, joint) in ["-", "", "/", ".", "_"]
            .into_iter()
            .flat_map(|separator| ["T", " ", separator, ":"].map(|joint| (separator, joint)))
        {
            let variant = format
                .replace("%-", "%~")
                .replace('-', separator)
                .replace('T', joint)
                .replace("%~", "%-");
            // Without separators, numbers need their leading zeros.
            let runs_together = separator.is_empty() && variant.contains("%Y%-");
            if !runs_together && !formats.contains(&variant) {
                formats.push(variant);
            }
        }
    }
    let all = [Spelling::Start, Spelling::EpochSeconds, Spelling::Index]
        .into_iter()
        .chain(formats.into_iter().map(Spelling::Format));
    all.filter(|spelling| spelling.check(kind).is_ok())
        .collect()
}

impl<'a> Search<'a> {
    pub(super) fn new(columns: &'a [Column], samples: &'a [Sample]) -> Self {
        Self {
            late_by: 0,
            columns,
            samples,
            spellings: columns
                .iter()
                .map(|column| spellings(column.kind))
                .collect(),
        }
    }

    /// The same search, for a writer that goes by the time of arrival.
    pub fn late_by(&self, late_by: i64) -> Self {
        Self {
            late_by,
            spellings: self.spellings.clone(),
            ..*self
        }
    }

    pub fn times(&self) -> impl Iterator<Item = i64> {
        self.samples
            .iter()
            .flat_map(|sample| sample.times.iter().copied())
    }

    /// The sampled rows whose partition a rule for one column does not give: each one's sample, and
    /// its time.
    pub fn misfits(&self, index: usize, rule: BucketRule) -> impl Iterator<Item = (usize, i64)> {
        let rows = self
            .samples
            .iter()
            .enumerate()
            .flat_map(|(at, sample)| sample.times.iter().map(move |&t| (at, t)));
        rows.filter(move |&(at, time)| !rule.finds(time, &self.samples[at].key[index..=index]))
    }

    /// A rule for each spelling that the column's type allows.
    pub fn rules(&self, index: usize, period: Period, tz: Tz) -> impl Iterator<Item = BucketRule> {
        let spelled = self.spellings[index]
            .iter()
            .map(move |spelling| (self.columns[index].clone(), spelling.clone()));
        spelled.map(move |column| BucketRule {
            late_by: self.late_by.min(period.nominal_millis()),
            period,
            tz,
            columns: vec![column],
        })
    }

    fn fitting_rules(
        &self,
        index: usize,
        period: Period,
        tz: Tz,
    ) -> impl Iterator<Item = BucketRule> {
        self.rules(index, period, tz)
            .filter(move |rule| self.misfits(index, rule.clone()).next().is_none())
    }

    /// A note for each column that another format fits as well, as `%Y-%-m` does from October to
    /// December.
    pub fn other_formats(&self, chosen: &BucketRule) -> Vec<String> {
        let note = |(position, (column, spelling)): (usize, &(Column, Spelling))| {
            let Spelling::Format(format) = spelling else {
                return None;
            };
            let index = self
                .columns
                .iter()
                .position(|other| other.name == column.name)?;
            let ours = chosen.bucket_at(SMALL_FIELDS).values.swap_remove(position);
            self.fitting_rules(index, chosen.period, chosen.tz)
                .find_map(|rule| {
                    let Spelling::Format(other) = &rule.columns[0].1 else {
                        return None;
                    };
                    let theirs = rule.bucket_at(SMALL_FIELDS).values.swap_remove(0);
                    (theirs != ours).then(|| {
                        format!(
                            "note: {:?} is taken for {format:?} ({ours}), but the sample fits \
                         {other:?} ({theirs}) too; if that is the writer's, change the format in \
                         the config",
                            column.name
                        )
                    })
                })
        };
        chosen.columns.iter().enumerate().filter_map(note).collect()
    }

    /// Whether a column that fits could not have done so by chance, as shard 0 fits hour 0.
    fn is_proven(&self, index: usize) -> bool {
        let values: BTreeSet<&Key> = self
            .samples
            .iter()
            .map(|sample| &sample.key[index])
            .collect();

        let name = &self.columns[index].name;
        !values.iter().copied().all(is_small)
            || names::period(name).is_some()
            || (values.len() > 1 && !names::suggests_shard(name))
            || values.len() > 4
    }

    /// Whether the columns name a period outright, as a day of the month alone does not.
    fn identifies(&self, rule: &BucketRule) -> bool {
        let rule = BucketRule {
            tz: Tz::UTC,
            ..rule.clone()
        };
        let start = self.samples[0].times[0];
        let shifts = [rule.period.nominal_millis(), HOUR, DAY].into_iter().chain(
            (28..=31)
                .chain(59..=62)
                .chain(364..=371)
                .map(|days| days * DAY),
        );
        let buckets: HashSet<_> = shifts
            .chain([0])
            .map(|shift| rule.bucket_at(start + shift))
            .collect();
        buckets
            .iter()
            .map(|bucket| &bucket.values)
            .collect::<HashSet<_>>()
            .len()
            == buckets.len()
    }

    pub fn fit(&self, period: Period, tz: Tz) -> Option<Fit> {
        let rule_of = |columns: Vec<(Column, Spelling)>| BucketRule {
            late_by: self.late_by.min(period.nominal_millis()),
            period,
            tz,
            columns,
        };
        let mut proven = Vec::new();
        let mut all = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let mut fitting: Vec<_> = self
                .fitting_rules(index, period, tz)
                .flat_map(|rule| rule.columns)
                .collect();
            // On the 10th of October, only its name tells the day from the month.
            let letters = match names::period(&column.name) {
                Some(Period::Fixed(HOUR)) => "H",
                Some(Period::Fixed(_)) => "M",
                Some(Period::DAY) => "dj",
                Some(Period::Days { .. }) => "V",
                _ => "",
            };
            let is_as_named =
                |format: &str| format.len() <= 3 && format.ends_with(|c| letters.contains(c));
            fitting.sort_by_key(|(_, spelling)| !matches!(spelling, Spelling::Format(format) if is_as_named(format)));
            proven.extend(fitting.first().filter(|_| self.is_proven(index)).cloned());
            all.extend(fitting.into_iter().next());
        }
        let count = proven.len();
        [proven, all]
            .map(with_iso_year)
            .map(rule_of)
            .into_iter()
            .find(|rule| count > 0 && self.identifies(rule))
            .map(|rule| Fit {
                rule,
                proven: count,
            })
    }

    /// Widths such as 20m, 36h or 10d, and those that the keys themselves suggest.
    pub fn unusual_widths(&self) -> Vec<Period> {
        let steps = [(SECOND, 59), (MINUTE, 360), (HOUR, 240), (DAY, 400)];
        let mut widths: BTreeSet<i64> = steps
            .into_iter()
            .flat_map(|(unit, most)| (1..=most).map(move |count| count * unit))
            .collect();
        for index in 0..self.columns.len() {
            let values = || {
                self.samples
                    .iter()
                    .filter_map(|sample| sample.key[index].cell().integer())
            };
            let common = values().fold(0, |a, b| gcd(a, b.saturating_abs()));
            let by_index = values()
                .next()
                .filter(|&value| value > 0)
                .map(|value| self.samples[0].times[0] / value / SECOND * SECOND);
            widths.extend(
                [common, common.saturating_mul(SECOND)]
                    .into_iter()
                    .chain(by_index)
                    .filter(|width| (SECOND..=400 * DAY).contains(width) && width % SECOND == 0),
            );
        }
        widths
            .into_iter()
            .map(Period::of_millis)
            .chain([2, 4, 6].map(|count| Period::Months(count, 1)))
            .collect()
    }

    /// Zones, grouped by their clocks from the sample's start until a year from now.
    pub fn zones(&self) -> Vec<Vec<Tz>> {
        let from = self.times().min().unwrap_or(0);
        let span = (time::now() + 366 * DAY - from).max(366 * DAY);
        let mut groups: BTreeMap<Vec<i64>, Vec<Tz>> = BTreeMap::new();
        for zone in Tz::all().filter(|zone| zone.name().contains('/')) {
            groups
                .entry(
                    (0..=400)
                        .map(|step| offset(zone, from + span / 400 * step))
                        .collect(),
                )
                .or_default()
                .push(zone);
        }
        groups.into_values().collect()
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// A year that stands beside an ISO week is that week's year.
fn with_iso_year(mut columns: Vec<(Column, Spelling)>) -> Vec<(Column, Spelling)> {
    let format = |text: &str| Spelling::Format(text.to_owned());
    if columns
        .iter()
        .any(|(_, spelling)| *spelling == format("%V"))
    {
        columns
            .iter_mut()
            .filter(|(_, spelling)| *spelling == format("%Y"))
            .for_each(|(_, spelling)| *spelling = format("%G"));
    }
    columns
}
