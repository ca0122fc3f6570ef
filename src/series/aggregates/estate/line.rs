//! One point's records to its line.

use super::plan::EstatePlan;
use crate::engine::line::{Line, LineId};
use crate::engine::read::carry::Carry;
use crate::meter::kind::HORIZON;
use crate::meter::step::Verdict;
use crate::readings::Reading;
use crate::readings::basis::Basis;
use crate::readings::summary::{Extremes, Summary};
use crate::series::aggregates::recipes::reduce_again;
use crate::series::windows::line::Windows;
use crate::series::windows::reduction::Reduction;
use crate::tiers::block::record::{EDGE_BYTES, EXTREMES_BYTES, Edge, read_extremes};
use crate::tiers::block::{Head, Member};
use crate::time::{self, DAY, HOUR};

/// Trouble this shortly before a block was made may look otherwise once more readings have come.
const RECENT: i64 = 2 * DAY;

pub struct Month<'a> {
    pub head: &'a Head,
    /// In the order of the month's plan.
    pub records: Vec<&'a [u8]>,
}

/// For the points of one block.
pub struct Unfolder<'a> {
    plan: &'a EstatePlan,
    months: Vec<Month<'a>>,
    /// Of the point and the month at hand.
    edges: Vec<Edge>,
    beside: Vec<Reading>,
}

impl<'a> Unfolder<'a> {
    pub fn new(plan: &'a EstatePlan, months: Vec<Month<'a>>) -> Self {
        Self {
            plan,
            months,
            edges: Vec::new(),
            beside: Vec::new(),
        }
    }

    /// `None` if the point has to be read by itself.
    pub fn line(&mut self, id: LineId) -> Option<Line> {
        let (plan, series) = (self.plan, &*id.series);
        let (reader, range) = (&plan.request.reader, plan.question.grid.range);
        let rules = plan
            .question
            .rules_for(series, time::millis(reader.bounds.limits.max_hold));
        let (reduction, mut ends) = (
            &plan.recipes.get(&rules)?.1.reductions.0,
            plan.ends.get(&rules)?.iter().peekable(),
        );
        let needs_steps = reduction.needs(Basis::Steps);
        if series.computed.is_some() || (needs_steps && series.max_rate().is_some()) {
            return None;
        }

        let (mut windows, mut verdict, mut piece, mut rows) =
            (None, Verdict::default(), Summary::default(), 0);
        for (month, planned) in self.months.iter().zip(&plan.months) {
            let place = month
                .head
                .members
                .binary_search_by(|member| member.point.cmp(&series.key.texts[1]))
                .ok()?;
            let member =
                Some(&month.head.members[place]).filter(|member| serves(member, reduction))?;
            let (of_edges, of_hours) = month.records.split_at(planned.edges.len());
            self.edges.clear();
            for (&time, records) in planned.edges.iter().zip(of_edges) {
                self.edges.push(Edge::read(
                    time,
                    records[place * EDGE_BYTES..].first_chunk()?,
                ));
            }
            let windows = windows.get_or_insert_with(|| {
                let last = self.edges[0].before.filter(|last| {
                    (needs_steps || reduction.has_plain_sum()) && range.from - last.time <= HORIZON
                });
                Windows::new(
                    reduction,
                    &id.field,
                    reader.bounds.now,
                    Carry {
                        last,
                        ..Carry::default()
                    },
                    series,
                )
            });
            let mut hours = of_hours.iter().filter_map(|records| {
                records[place * EXTREMES_BYTES..]
                    .first_chunk()
                    .map(read_extremes)
            });
            for (pair, times) in self.edges.windows(2).zip(planned.edges.windows(2)) {
                let summary = between(
                    &pair[0],
                    &pair[1],
                    hours.by_ref().take(((times[1] - times[0]) / HOUR) as usize),
                );
                rows += summary.count;
                piece.extend(&summary);
                if ends.next_if(|&&end| end == times[1]).is_some() {
                    windows.add_piece(std::mem::take(&mut piece));
                }
            }
            if needs_steps {
                let (digest, end) = (member.meter.as_ref()?, self.edges.last()?);
                // Its next reading may have come since the block was made.
                let may_have_reported = end.after.is_none() && end.before.is_some();
                if may_have_reported || digest.has_trouble_since(month.head.until - RECENT) {
                    return None;
                }
                self.beside.clear();
                self.beside.extend(
                    self.edges
                        .iter()
                        .flat_map(|edge| [edge.before, edge.after])
                        .flatten(),
                );
                // Edges within one pause have the same two readings.
                self.beside.sort_by_key(|reading| reading.time);
                digest.unfold(&self.beside, &mut verdict);
            }
        }

        let mut windows = windows?;
        windows.add_verdict(verdict);
        reader.findings.note_all(windows.finish(&id.name));
        reader.findings.count_good_rows(rows);
        if rows > 0 {
            reader.findings.saw_readings();
        }
        let count = windows.finished_count();
        let mut line = Line {
            figures: windows.take_finished(count),
            id,
        };
        if !plan.question.combines_early() {
            reduce_again(&plan.request, &plan.question, &mut line);
        }
        Some(line)
    }
}

fn serves(member: &Member, reduction: &Reduction) -> bool {
    let range = reduction.pieces.grid.range;
    // What a sum with a gap is worth depends on the point's rhythm there. A register has no sum.
    let needs_rhythm = reduction.has_plain_sum()
        && !reduction.rules.has_no_sum
        && member.gaps.iter().any(|gap| gap.overlaps(range));
    !member.is_void && !needs_rhythm
}

/// The readings from one edge to a later one. `hours` has their extremes, if those are wanted.
#[inline]
fn between(start: &Edge, end: &Edge, hours: impl Iterator<Item = (f64, f64)>) -> Summary {
    let (min, max) = hours.fold(
        (f64::INFINITY, f64::NEG_INFINITY),
        |(min, max), (low, high)| (min.min(low), max.max(high)),
    );
    let Some((first, last)) = start
        .after
        .zip(end.before)
        .filter(|_| end.count > start.count)
    else {
        return Summary::default();
    };
    Summary {
        count: (end.count - start.count).into(),
        sum: end.sum.since(start.sum),
        extremes: Extremes {
            first,
            last,
            min: Reading {
                value: min,
                ..first
            },
            max: Reading {
                value: max,
                ..first
            },
        },
        ..Summary::default()
    }
}
