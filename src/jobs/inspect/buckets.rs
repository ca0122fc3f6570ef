//! Which key columns before the time spell a period, of what width and in which zone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::names;
use super::options::{InspectOptions, Width};
use super::sample::Sample;
use super::search::{Fit, Search, is_small};
use crate::import::words::counted;
use crate::table::bucket::BucketRule;
use crate::table::cell::Key;
use crate::table::column::Column;
use crate::time::HOUR;
use crate::time::period::Period;
use crate::time::rfc3339::Time;
use crate::time::zone::{Tz, offset};

const USUAL_WIDTHS: &str = "1m 5m 10m 15m 30m 1h 2h 3h 4h 6h 8h 12h 1d 1w 1w-sunday 1mo 3mo 1y";
/// Rows in the wrong bucket are taken for strays while they are at most one in this many.
const ROWS_PER_STRAY: usize = 10;

/// How late a writer's rows may arrive. No zone is as close to UTC as the first.
const BRIEF_DELAY: i64 = HOUR / 4;
const LONG_DELAY: i64 = 6 * HOUR;

/// Keeps the fits that explain the most columns, and among those the ones that lean on the fewest
/// unproven.
fn keep_best(fits: &mut Vec<Fit>) {
    let score = |fit: &Fit| (fit.proven, std::cmp::Reverse(fit.rule.columns.len()));
    let best = fits.iter().map(score).max();
    fits.retain(|fit| Some(score(fit)) == best);
}

/// Whether a value is what a writer puts in a bucket column before it uses buckets.
fn is_placeholder(value: &Key) -> bool {
    match value {
        Key::Int(number) => *number <= 0 || *number == i64::MAX,
        Key::Text(text) => matches!(&**text, "" | "0"),
        Key::Uuid(_) => false,
    }
}

/// Leaves out the rows whose bucket is a placeholder, if the column is a bucket of all the others.
pub(super) fn set_unbucketed_aside(
    columns: &[Column],
    samples: &mut Vec<Sample>,
    options: &InspectOptions,
    say: &impl Fn(String),
) {
    for (index, column) in columns.iter().enumerate() {
        let (aside, rest): (Vec<Sample>, Vec<Sample>) = samples
            .iter()
            .cloned()
            .partition(|sample| is_placeholder(&sample.key[index]));
        // Hour 0 is a bucket like any other, and small numbers fit one by chance.
        let is_large = |sample: &Sample| !is_small(&sample.key[index]);
        let Some(first) = aside
            .first()
            .filter(|_| !rest.is_empty() && rest.iter().all(is_large))
        else {
            continue;
        };
        let alone = |samples: &[Sample]| -> Vec<Sample> {
            let project = |sample: &Sample| Sample {
                key: vec![sample.key[index].clone()],
                ..sample.clone()
            };
            samples.iter().map(project).collect()
        };
        // An error says that it is a bucket, of a width or zone that needs a flag.
        let is_bucket = |samples: &[Sample]| {
            let column = std::slice::from_ref(column);
            !matches!(
                infer(column, &alone(samples), &InspectOptions::default(), &drop),
                Ok(None)
            )
        };
        if matches!(options.bucket_width, Some(Width::None))
            || is_bucket(samples)
            || !is_bucket(&rest)
        {
            continue;
        }
        let times = || aside.iter().flat_map(|sample| sample.times.iter().copied());
        say(format!(
            "warning: the sample has {} in bucket {} of {:?}, from {} to {}, such as those of \
             {:?}; no answer will have them until they are written to the bucket of their time",
            counted(aside.iter().map(|sample| sample.rows).sum(), "row"),
            first.key[index],
            column.name,
            Time(times().min().unwrap_or(0)),
            Time(times().max().unwrap_or(0)),
            first.key.iter().map(Key::to_string).collect::<Vec<_>>()
        ));
        *samples = rest;
    }
}

/// Once the flags have given the rule, a few rows in the wrong bucket are the writer's fault, not
/// the rule's.
pub(super) fn set_strays_aside(
    columns: &[Column],
    samples: &mut Vec<Sample>,
    options: &InspectOptions,
    say: &impl Fn(String),
) {
    let (Some(Width::Of(period)), Some(tz)) = (options.bucket_width, options.bucket_tz) else {
        return;
    };
    let search = Search::new(columns, samples);
    if search.fit(period, tz).is_some() {
        return;
    }
    let fewest_misfits = |index: usize| {
        search
            .rules(index, period, tz)
            .map(|rule| search.misfits(index, rule).collect::<Vec<_>>())
            .min_by_key(Vec::len)
    };
    let most = (search.times().count() / ROWS_PER_STRAY).max(1);
    let strays: BTreeSet<(usize, i64)> = (0..columns.len())
        .filter_map(fewest_misfits)
        .filter(|misfits| misfits.len() <= most)
        .flatten()
        .collect();
    let Some(&(_, time)) = strays
        .first()
        .filter(|_| strays.len() * 2 < search.times().count())
    else {
        return;
    };
    say(format!(
        "warning: the sample has {} in the bucket of another time, as that of {} is; no answer \
         will have such rows",
        counted(strays.len(), "row"),
        Time(time)
    ));
    for (at, sample) in samples.iter_mut().enumerate() {
        sample.times.retain(|&time| !strays.contains(&(at, time)));
    }
    samples.retain(|sample| !sample.times.is_empty());
}

pub(super) fn infer(
    columns: &[Column],
    samples: &[Sample],
    options: &InspectOptions,
    say: &impl Fn(String),
) -> Result<Option<BucketRule>> {
    let search = Search::new(columns, samples);
    let widths: Vec<Period> = match options.bucket_width {
        Some(Width::None) => Vec::new(),
        Some(Width::Of(given)) => vec![given],
        None => USUAL_WIDTHS
            .split(' ')
            .filter_map(|width| width.parse().ok())
            .collect(),
    };
    let home = options.bucket_tz.unwrap_or(Tz::UTC);
    let in_zone = |widths: &[Period], tz: Tz| {
        widths
            .iter()
            .filter_map(|&period| search.fit(period, tz))
            .collect::<Vec<_>>()
    };
    let most_proven = |fits: &[Fit]| fits.iter().map(|fit| fit.proven).max();
    let mut fits = in_zone(&widths, home);
    let zones = if options.bucket_tz.is_none() {
        search.zones()
    } else {
        Vec::new()
    };
    let unusual = if options.bucket_width.is_none() {
        in_zone(&search.unusual_widths(), home)
    } else {
        Vec::new()
    };
    // Rows just before an edge are late sooner than a zone's. Those that are far from it are a zone's if any fits.
    let late_by = |millis: i64| {
        let search = search.late_by(millis);
        let wider = widths
            .iter()
            .filter(|period| period.nominal_millis() >= 4 * millis);
        wider
            .filter_map(|&period| search.fit(period, home))
            .collect::<Vec<_>>()
    };
    for others in [
        late_by(BRIEF_DELAY),
        zones
            .iter()
            .flat_map(|group| in_zone(&widths, group[0]))
            .collect(),
        unusual,
        late_by(LONG_DELAY),
    ] {
        if most_proven(&others) > most_proven(&fits) {
            fits = others;
        }
    }
    keep_best(&mut fits);
    let Some(first) = fits.first() else {
        let is_asked_for =
            options.bucket_tz.is_some() || matches!(options.bucket_width, Some(Width::Of(_)));
        ensure!(
            !is_asked_for,
            "no key column is a bucket of that --bucket-tz and --bucket-width for every \
             sampled row; given both, it bears with a few rows in the wrong bucket"
        );
        say("bucket: none found".to_owned());
        return Ok(None);
    };
    let named: Vec<String> = first
        .rule
        .columns
        .iter()
        .map(|(column, _)| column.name.clone())
        .collect();
    let hinted = named
        .iter()
        .filter_map(|name| names::period(name))
        .min_by_key(|period| period.nominal_millis());
    let is_hinted = |fit: &Fit| {
        hinted.is_some_and(|hint| hint.nominal_millis() == fit.rule.period.nominal_millis())
    };
    let is_by_name = fits.iter().any(is_hinted) && !fits.iter().all(is_hinted);
    fits.retain(|fit| !is_by_name || is_hinted(fit));
    let tz = fits[0].rule.tz;
    if fits.iter().any(|fit| fit.rule.tz != tz) {
        // The first of each offset is shown, and the signs of the Etc zones confuse.
        fits.sort_by_key(|fit| fit.rule.tz.name().starts_with("Etc/"));
        let by_offset: BTreeMap<i64, Tz> = fits
            .iter()
            .rev()
            .map(|fit| (offset(fit.rule.tz, samples[0].times[0]), fit.rule.tz))
            .collect();
        let zones = Vec::from_iter(
            by_offset
                .into_iter()
                .map(|(by, tz)| format!("UTC{:+} (such as {tz})", by as f64 / HOUR as f64)),
        );
        bail!(
            "{named:?} is a bucket in a zone other than UTC, and the sample fits several, at {}; give the writer's with --bucket-tz",
            zones.join(", ")
        );
    }
    let fitting: Vec<String> = fits
        .iter()
        .map(|fit| fit.rule.period.to_string())
        .take(12)
        .collect();
    ensure!(
        fitting.len() == 1,
        "{named:?} is a bucket, and the sample fits the widths {fitting:?}; give the writer's with \
         --bucket-width"
    );
    let mut rule = fits.remove(0).rule;
    if rule.late_by > 0 {
        // The sample need not have the latest.
        rule.late_by = (4 * rule.late_by).min(rule.period.nominal_millis());
        say("note: some rows lie in the bucket after their own, as if the writer went by the time of arrival; late_by has them read".to_owned());
    }
    say(format!(
        "bucket: {} in {tz}, spelled by {named:?}; every sampled row agrees{}",
        rule.period,
        if is_by_name {
            ", and the name chose among the widths that fit"
        } else {
            ""
        }
    ));
    search.other_formats(&rule).into_iter().for_each(say);
    if options.bucket_tz.is_none()
        && zones.iter().any(|group| {
            samples
                .iter()
                .any(|sample| offset(group[0], sample.times[0]) != offset(tz, sample.times[0]))
                && search
                    .fit(rule.period, group[0])
                    .is_some_and(|fit| fit.rule.columns.len() == named.len())
        })
    {
        say(format!(
            "note: the sample fits other zones too; if the writer does not work in {tz}, give \
             --bucket-tz"
        ));
    } else if tz != home {
        say(format!(
            "note: {tz} stands for every zone with the same clock; --bucket-tz names another"
        ));
    }
    Ok(Some(rule))
}
