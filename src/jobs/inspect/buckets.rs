//! Which partition key columns spell a period, of what width and in which zone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::{InspectOptions, Sample, Width, names};
use crate::model::bucket::{BucketRule, Spelling};
use crate::model::cell::{CqlType, Key};
use crate::model::period::Period;
use crate::model::table::Column;
use crate::model::time::{self, DAY, HOUR, MINUTE, SECOND, offset};

const USUAL_WIDTHS: &str = "1m 5m 10m 15m 30m 1h 2h 3h 4h 6h 8h 12h 1d 1w 1w-sunday 1mo 3mo 1y";
/// `-` stands for each usual separator, and `T` for each usual joint of date and time.
const FORMATS: &str = "%Y-%m-%d %Y-%m %Y %Y-%m-%dT%H %Y-%m-%dT%H:%M %Y-%m-%dT%H:%M:%S %Y-%m-%dT%H:%M:%SZ \
                       %Y-%m-%dT%H%M %Y-%m-%dT%H-%M %d-%m-%Y %m-%d-%Y %m-%Y %Y-%-m-%-d %Y-%-m %y-%m-%d \
                       %G-W%V %G-%V %G %Y-%j %m %d %H %M %V %j %-m %-d %-H";
/// A coincidence is likely among integers below this, and no longer among greater ones.
const SMALL: i64 = 1_900;

/// A rule that gives every sampled row's partition.
struct Fit {
    rule: BucketRule,
    /// How many of its columns fit beyond coincidence.
    proven: usize,
}

struct Search<'a> {
    columns: &'a [Column],
    samples: &'a [Sample],
    spellings: Vec<Vec<Spelling>>,
}

fn spellings(kind: CqlType) -> Vec<Spelling> {
    let mut formats: Vec<String> = Vec::new();
    for format in FORMATS.split_whitespace() {
        for (separator, joint) in ["-", "", "/", ".", "_"]
            .into_iter()
            .flat_map(|separator| ["T", " ", separator, ":"].map(|joint| (separator, joint)))
        {
            let variant = format.replace("%-", "%~").replace('-', separator).replace('T', joint).replace("%~", "%-");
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
    all.filter(|spelling| spelling.check(kind).is_ok()).collect()
}

impl Search<'_> {
    fn times(&self) -> impl Iterator<Item = i64> {
        self.samples.iter().flat_map(|sample| sample.times.iter().copied())
    }

    fn holds(&self, index: usize, rule: &BucketRule) -> bool {
        self.samples
            .iter()
            .all(|sample| sample.times.iter().all(|&time| rule.bucket_at(time).values[0] == sample.key[index]))
    }

    /// Whether a column that fits could not have done so by chance, as shard 0 fits hour 0.
    fn is_proven(&self, index: usize) -> bool {
        let values: BTreeSet<&Key> = self.samples.iter().map(|sample| &sample.key[index]).collect();
        let is_small = |key: &&Key| key.to_string().parse::<i64>().is_ok_and(|number| number < SMALL);
        let name = &self.columns[index].name;
        !values.iter().all(is_small)
            || names::period(name).is_some()
            || (values.len() > 1 && !names::suggests_shard(name))
            || values.len() > 4
    }

    /// Whether the columns name a period outright, as a day of the month alone does not.
    fn identifies(&self, rule: &BucketRule) -> bool {
        let (rule, start) = (BucketRule { tz: Tz::UTC, ..rule.clone() }, self.samples[0].times[0]);
        let shifts = [rule.period.nominal_millis(), HOUR, DAY]
            .into_iter()
            .chain((28..=31).chain(59..=62).chain(364..=371).map(|days| days * DAY));
        let buckets: HashSet<_> = shifts.chain([0]).map(|shift| rule.bucket_at(start + shift)).collect();
        buckets.iter().map(|bucket| &bucket.values).collect::<HashSet<_>>().len() == buckets.len()
    }

    fn fit(&self, period: Period, tz: Tz) -> Option<Fit> {
        let rule_of = |columns: Vec<(Column, Spelling)>| BucketRule { period, tz, columns };
        let (mut proven, mut all) = (Vec::new(), Vec::new());
        for (index, column) in self.columns.iter().enumerate() {
            let spelled = self.spellings[index].iter().map(|spelling| (column.clone(), spelling.clone()));
            let mut fitting: Vec<_> =
                spelled.filter(|spelled| self.holds(index, &rule_of(vec![spelled.clone()]))).collect();
            // On the 10th of October, only its name tells the day from the month.
            let letters = match names::period(&column.name) {
                Some(Period::Fixed(HOUR)) => "H",
                Some(Period::Fixed(_)) => "M",
                Some(Period::DAY) => "dj",
                Some(Period::Days { .. }) => "V",
                _ => "",
            };
            let is_as_named = |format: &str| format.len() <= 3 && format.ends_with(|c| letters.contains(c));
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
            .map(|rule| Fit { rule, proven: count })
    }

    /// Widths such as 20m, 36h or 10d, and those that the keys themselves suggest.
    fn unusual_widths(&self) -> Vec<Period> {
        let steps = [(SECOND, 59), (MINUTE, 360), (HOUR, 240), (DAY, 400)];
        let mut widths: BTreeSet<i64> =
            steps.into_iter().flat_map(|(unit, most)| (1..=most).map(move |count| count * unit)).collect();
        for index in 0..self.columns.len() {
            let values = || self.samples.iter().filter_map(|sample| sample.key[index].cell().integer());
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
        widths.into_iter().map(Period::of_millis).chain([2, 4, 6].map(Period::Months)).collect()
    }

    /// Zones, grouped by their clocks from the sample's start until a year from now.
    fn zones(&self) -> Vec<Vec<Tz>> {
        let from = self.times().min().unwrap_or(0);
        let span = (time::now() + 366 * DAY - from).max(366 * DAY);
        let mut groups: BTreeMap<Vec<i64>, Vec<Tz>> = BTreeMap::new();
        for zone in TZ_VARIANTS.into_iter().filter(|zone| zone.name().contains('/')) {
            groups
                .entry((0..=400).map(|step| offset(zone, from + span / 400 * step)).collect())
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
    if columns.iter().any(|(_, spelling)| *spelling == format("%V")) {
        columns
            .iter_mut()
            .filter(|(_, spelling)| *spelling == format("%Y"))
            .for_each(|(_, spelling)| *spelling = format("%G"));
    }
    columns
}

/// Keeps the fits that explain the most columns, and among those the ones that lean on the fewest unproven.
fn keep_best(fits: &mut Vec<Fit>) {
    let score = |fit: &Fit| (fit.proven, std::cmp::Reverse(fit.rule.columns.len()));
    let best = fits.iter().map(score).max();
    fits.retain(|fit| Some(score(fit)) == best);
}

pub(super) fn infer(
    columns: &[Column],
    samples: &[Sample],
    options: &InspectOptions,
    say: &impl Fn(String),
) -> Result<Option<BucketRule>> {
    let search = Search { columns, samples, spellings: columns.iter().map(|column| spellings(column.kind)).collect() };
    let widths: Vec<Period> = match options.bucket_width {
        Some(Width::None) => Vec::new(),
        Some(Width::Of(given)) => vec![given],
        None => USUAL_WIDTHS.split(' ').filter_map(|width| width.parse().ok()).collect(),
    };
    let home = options.bucket_tz.unwrap_or(Tz::UTC);
    let in_zone =
        |widths: &[Period], tz: Tz| widths.iter().filter_map(|&period| search.fit(period, tz)).collect::<Vec<_>>();
    let most_proven = |fits: &[Fit]| fits.iter().map(|fit| fit.proven).max();
    let (mut fits, zones) =
        (in_zone(&widths, home), if options.bucket_tz.is_none() { search.zones() } else { Vec::new() });
    let unusual = if options.bucket_width.is_none() { in_zone(&search.unusual_widths(), home) } else { Vec::new() };
    for others in [zones.iter().flat_map(|group| in_zone(&widths, group[0])).collect(), unusual] {
        if most_proven(&others) > most_proven(&fits) {
            fits = others;
        }
    }
    keep_best(&mut fits);
    let Some(first) = fits.first() else {
        let is_asked_for = options.bucket_tz.is_some() || matches!(options.bucket_width, Some(Width::Of(_)));
        ensure!(
            !is_asked_for,
            "no partition key column is a bucket of that --bucket-tz and --bucket-width for every sampled row"
        );
        say("bucket: none found".to_owned());
        return Ok(None);
    };
    let named: Vec<String> = first.rule.columns.iter().map(|(column, _)| column.name.clone()).collect();
    let hinted = named.iter().filter_map(|name| names::period(name)).min_by_key(|period| period.nominal_millis());
    let is_hinted = |fit: &Fit| hinted.is_some_and(|hint| hint.nominal_millis() == fit.rule.period.nominal_millis());
    let is_by_name = fits.iter().any(is_hinted) && !fits.iter().all(is_hinted);
    fits.retain(|fit| !is_by_name || is_hinted(fit));
    let tz = fits[0].rule.tz;
    if fits.iter().any(|fit| fit.rule.tz != tz) {
        let groups = zones.iter().filter(|group| fits.iter().any(|fit| fit.rule.tz == group[0]));
        let examples: Vec<&str> = groups.filter_map(|group| group.last()).map(|zone| zone.name()).take(6).collect();
        bail!(
            "{named:?} is a bucket in a zone other than UTC, and the sample fits several, such as {examples:?}; \
             give the writer's with --bucket-tz"
        );
    }
    let fitting: Vec<String> = fits.iter().map(|fit| fit.rule.period.to_string()).take(12).collect();
    ensure!(
        fitting.len() == 1,
        "{named:?} is a bucket, and the sample fits the widths {fitting:?}; give the writer's with --bucket-width"
    );
    let rule = fits.remove(0).rule;
    say(format!(
        "bucket: {} in {tz}, spelled by {named:?}; every sampled row agrees{}",
        rule.period,
        if is_by_name { ", and the name chose among the widths that fit" } else { "" }
    ));
    if options.bucket_tz.is_none()
        && zones.iter().any(|group| {
            samples.iter().any(|sample| offset(group[0], sample.times[0]) != offset(tz, sample.times[0]))
                && search.fit(rule.period, group[0]).is_some_and(|fit| fit.rule.columns.len() == named.len())
        })
    {
        say(format!("note: the sample fits other zones too; if the writer does not work in {tz}, give --bucket-tz"));
    } else if tz != home {
        say(format!("note: {tz} stands for every zone with the same clock; --bucket-tz names another"));
    }
    Ok(Some(rule))
}
