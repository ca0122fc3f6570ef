//! The one judge of a register: its marks to its steps.

use super::bridges::shaped_by_rejected;
use super::excursions::{without_excursions, without_false_zeros};
use super::freezes::{Freeze, freezes};
use super::kind::{HORIZON, LONGEST_STEP, MeterKind, MeterRules};
use super::marks::{Mark, is_large_fall};
use super::pace::{BURST, DOUBTFUL, PLAUSIBLE, Pace, USUAL, is_alike};
use super::resets;
use super::step::{Finding, Found, Step, Trust, Verdict};
use crate::time::{DAY, HOUR, TimeRange};

/// A lone rise that never comes back counts as a burst only if it is at most the brisk use of this long.
const LONGEST_BURST: i64 = 60 * DAY;
/// One that is this small a share of the reading always does, since another register would differ more.
const SLIVER: f64 = 0.01;

/// The use round a change of register is guessed from this time on each side, or from two steps.
const TIME_OF_A_MEAN: i64 = 7 * DAY;
/// A rate that changes this many times over with the register is most likely in another unit.
const OTHER_UNIT: f64 = 200.0;

pub fn judge(marks: &[Mark], rules: MeterRules) -> Verdict {
    let pace = Pace::new(marks, rules);
    let mut verdict = Verdict {
        steps: Vec::with_capacity(marks.len()),
        ..Verdict::default()
    };
    let is_cumulative = rules.kind == MeterKind::Cumulative;
    if rules.kind == MeterKind::Net || (is_cumulative && !has_trouble(marks, &pace, 0)) {
        verdict
            .steps
            .extend(marks.windows(2).map(|pair| plain_step(&pair[0], &pair[1])));
        return verdict;
    }
    let mut kept = without_excursions(
        if is_cumulative {
            without_false_zeros(marks)
        } else {
            marks.to_vec()
        },
        &pace,
    );
    if is_cumulative {
        drop_unproven_register(&mut kept, &pace);
    }
    let mut bridges = note_rejected(marks, &kept, &mut verdict);
    let doubtful = drop_frozen(&mut kept, &pace, &mut verdict, &mut bridges);
    bridges.sort_unstable();
    for index in 1..kept.len() {
        let mut step = plain_step(&kept[index - 1], &kept[index]);
        if !is_cumulative {
            step.trust = resets::trust_of_step(&kept[..=index], &pace);
        }
        if step.trust == Trust::Read
            && !step.range.is_empty()
            && bridges.binary_search(&step.range.to).is_ok()
        {
            step.trust = Trust::Bridged;
        }
        if doubtful.binary_search(&step.range.to).is_ok() {
            step.trust = Trust::Guessed;
        }
        if step.amount.is_some() && pace.is_odd(&kept[..index], &kept[index]) {
            settle(&mut step, &kept, index, &pace, &mut verdict.findings);
            // Zeros before a register's first value say nothing of the use.
            if is_cumulative
                && step.trust == Trust::Guessed
                && kept[..index].iter().all(|mark| mark.value == 0.0)
                && step.amount != Some(kept[index].value)
            {
                verdict.steps.iter_mut().for_each(|step| step.amount = None);
            }
        }
        let parts = (step.trust == Trust::Bridged).then(|| shaped_by_rejected(&step, marks, &pace));
        match parts.flatten() {
            Some(parts) => verdict.steps.extend(parts),
            None => verdict.steps.push(step),
        }
    }
    verdict.findings.sort_by_key(|finding| finding.range.from);
    verdict
}

/// Notes each freeze, and adds the end of its step to `bridges`. Returns the ends of the steps that may
/// or may not be of one.
fn drop_frozen(
    kept: &mut Vec<Mark>,
    pace: &Pace<'_>,
    verdict: &mut Verdict,
    bridges: &mut Vec<i64>,
) -> Vec<i64> {
    let mut doubtful = Vec::new();
    let mut is_frozen = vec![false; kept.len()];
    for Freeze { repeats, is_sure } in freezes(kept, pace) {
        let end = repeats.end.min(kept.len() - 1);
        let range = TimeRange::new(kept[repeats.start - 1].time, kept[end].time);
        if is_sure {
            verdict.findings.push(Finding {
                range,
                what: Found::Frozen,
            });
            bridges.push(range.to);
            is_frozen[repeats].fill(true);
        } else {
            verdict
                .findings
                .extend((end < repeats.end).then_some(Finding {
                    range,
                    what: Found::Stopped,
                }));
            doubtful.extend(kept[repeats.start..=end].iter().map(|mark| mark.time));
        }
    }
    let mut is_frozen = is_frozen.into_iter();
    kept.retain(|_| is_frozen.next() == Some(false));
    doubtful
}

/// Nothing bears out a new register that has not moved by the newest reading.
fn drop_unproven_register(kept: &mut Vec<Mark>, pace: &Pace<'_>) {
    let newest = kept.last().map(|mark| mark.value);
    if let Some(last) = kept.iter().rposition(|mark| Some(mark.value) != newest)
        && pace.is_odd(&kept[..=last], &kept[last + 1])
        && use_of_odd_step(&kept[last], &kept[last + 1], pace).is_none()
    {
        kept.truncate(last + 1);
    }
}

/// Whether any of the marks from one on needs more than its neighbours to be judged.
pub fn has_trouble_from(marks: &[Mark], rules: MeterRules, first: usize) -> bool {
    rules.kind != MeterKind::Net && has_trouble(marks, &Pace::new(marks, rules), first)
}

fn has_trouble(marks: &[Mark], pace: &Pace<'_>, first: usize) -> bool {
    (first..marks.len()).any(|index| pace.is_odd(&marks[..index], &marks[index]))
        || freezes(marks, pace)
            .iter()
            .any(|freeze| freeze.repeats.end >= first)
}

#[inline]
fn plain_step(from: &Mark, to: &Mark) -> Step {
    let range = TimeRange::new(from.time, to.time);
    let amount = to.gain.unwrap_or(to.value - from.value);
    Step {
        range,
        amount: (range.len() <= LONGEST_STEP).then_some(amount),
        trust: Trust::Read,
    }
}

/// Notes the marks that were not kept. Returns the end of each step that bridges some.
fn note_rejected(marks: &[Mark], kept: &[Mark], verdict: &mut Verdict) -> Vec<i64> {
    let mut bridges = Vec::new();
    let mut kept = kept.iter().peekable();
    let mut open: Option<Finding> = None;
    for mark in marks {
        if kept.next_if(|kept| *kept == mark).is_some() {
            bridges.extend(open.map(|_| mark.time));
            verdict.findings.extend(open.take());
            continue;
        }
        // The readings between two rejected marks go with them.
        let more = 1 + open.map_or(0, |_| i64::from(mark.skipped));
        verdict.rejected.push((mark.time, more));
        let finding = open.get_or_insert(Finding {
            range: TimeRange::new(mark.time, mark.time),
            what: Found::Rejected {
                count: 0,
                first_value: mark.value,
            },
        });
        finding.range.to = mark.time;
        if let Found::Rejected { count, .. } = &mut finding.what {
            *count += more;
        }
    }
    verdict.findings.extend(open);
    bridges
}

/// For an odd step that never comes back. `None` if its readings do not say what was used.
fn use_of_odd_step(from: &Mark, to: &Mark, pace: &Pace<'_>) -> Option<f64> {
    let (rise, millis) = (to.value - from.value, to.time - from.time);
    let brisk = pace.near(from, to);
    if rise > 0.0 {
        let is_a_burst = || {
            from.value != 0.0
                && brisk.is_none_or(|brisk| {
                    rise <= (BURST * brisk.over(millis)).min(brisk.over(LONGEST_BURST))
                        || rise <= SLIVER * from.value
                })
        };
        let is_believed = pace
            .is_within_max_rate(rise, millis)
            .unwrap_or_else(|| pace.is_within(PLAUSIBLE, from, to) || is_a_burst());
        return is_believed.then_some(rise);
    }
    let is_resetting = pace.rules.kind == MeterKind::Resetting;
    let most = match brisk {
        Some(brisk) => brisk.over(millis) * if is_resetting { PLAUSIBLE } else { USUAL },
        None if is_resetting => f64::INFINITY,
        None => from.value / 10.0,
    };
    if !is_large_fall(from.value, to.value) || !(0.0..=most).contains(&to.value) {
        return None;
    }
    // A register that rolls over has first run up to a power of ten.
    let to_the_top = 10f64.powf(from.value.log10().floor() + 1.0) - from.value;
    let rolls_over =
        !is_resetting && to_the_top + to.value <= most && to_the_top <= SLIVER * from.value;
    Some(to.value + if rolls_over { to_the_top } else { 0.0 })
}

/// Whether another step within the horizon rises about as much. No meter is swapped twice so.
fn recurs(kept: &[Mark], index: usize) -> bool {
    let rise_to = |index: usize| kept[index].value - kept[index - 1].value;
    let index_of = |time: i64| kept.partition_point(|mark| mark.time < time);
    let time = kept[index].time;
    let is_brief = |other: usize| {
        kept[other].time - kept[other - 1].time <= 2 * (time - kept[index - 1].time).max(HOUR)
    };
    let mut near = index_of(time - HORIZON).max(1)..index_of(time + HORIZON);
    rise_to(index) > 0.0
        && near.any(|other| {
            other != index && is_brief(other) && is_alike(rise_to(other), rise_to(index))
        })
}

fn settle(
    step: &mut Step,
    kept: &[Mark],
    index: usize,
    pace: &Pace<'_>,
    findings: &mut Vec<Finding>,
) {
    let (from, to) = (&kept[index - 1], &kept[index]);
    let mut note = |what: Found| {
        findings.push(Finding {
            range: step.range,
            what,
        })
    };
    let new_register = Found::NewRegister {
        from: from.value,
        to: to.value,
    };
    let rise = to.value - from.value;
    let (amount, is_a_guess) = match use_of_odd_step(from, to, pace)
        .or_else(|| (pace.rules.max_rate.is_none() && recurs(kept, index)).then_some(rise))
    {
        Some(_)
            if rise > 0.0
                && (pace.rules.max_rate.is_some() || pace.is_within(DOUBTFUL, from, to)) =>
        {
            return;
        }
        Some(_) if rise > 0.0 => {
            note(Found::LoneRise(rise));
            (Some(rise), true)
        }
        Some(amount) if pace.rules.kind == MeterKind::Resetting => (Some(amount), false),
        Some(amount) => {
            note(new_register);
            (Some(amount), true)
        }
        None => {
            note(new_register);
            let before = mean_rate((1..index).rev(), kept, pace);
            let after = mean_rate(index + 1..kept.len(), kept, pace);
            let ratio = before.zip(after).map(|(before, after)| after.0 / before.0);
            let is_other_unit = |ratio: &f64| {
                ratio.is_normal()
                    && ratio.max(ratio.recip()) >= OTHER_UNIT
                    && (0.1..10.0).contains(&(to.value / from.value / ratio))
            };
            ratio
                .filter(is_other_unit)
                .into_iter()
                .for_each(|ratio| note(Found::NewRate(ratio)));
            (guessed_use(step.range.len(), before, after), true)
        }
    };
    step.amount = amount;
    if is_a_guess {
        step.trust = Trust::Guessed;
    }
}

/// The rate of the steps to some marks, up to the first that is odd, and the longest of them.
fn mean_rate(
    indices: impl Iterator<Item = usize>,
    kept: &[Mark],
    pace: &Pace<'_>,
) -> Option<(f64, i64)> {
    let (mut rise, mut millis, mut longest, mut count) = (0.0, 0, 0, 0);
    for index in indices.take_while(|&index| !pace.is_odd(&kept[..index], &kept[index])) {
        let step = plain_step(&kept[index - 1], &kept[index]);
        count += 1;
        if count > 2 && millis + step.range.len() > TIME_OF_A_MEAN {
            break;
        }
        rise += step.amount?;
        millis += step.range.len();
        longest = longest.max(step.range.len());
    }
    (millis > 0).then(|| (rise / millis as f64, longest))
}

/// At the lower of the rates on each side. Nothing is guessed for an outage of over a day.
fn guessed_use(millis: i64, before: Option<(f64, i64)>, after: Option<(f64, i64)>) -> Option<f64> {
    let sides = || before.into_iter().chain(after);
    let is_short = millis <= DAY || sides().any(|(_, longest)| millis <= 2 * longest);
    let rate = sides()
        .map(|(rate, _)| rate)
        .reduce(f64::min)
        .unwrap_or(0.0);
    is_short.then_some(rate * millis as f64)
}
