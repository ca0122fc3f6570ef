//! Combines the statistics of many lines into a line for each group.

use std::collections::HashMap;
use std::sync::Arc;

use super::groups::Group;
use super::question::{AggregatesQuestion, Combine};
use crate::answer::notes::Note;
use crate::catalog::series::Series;
use crate::engine::line::{FigureColumn, Figures, Line, LineId, Members};
use crate::readings::status::Status;
use crate::series::notes::MEMBER_LACKS_VALUE;
use crate::series::windows::statistic::Statistic;
use crate::table::cell::CqlType;
use crate::time::grid::Grid;

struct Totals {
    group: Group,
    /// For each statistic and window: what the values so far come to, and how many they are.
    columns: Vec<Vec<(f64, usize)>>,
    status: Vec<Status>,
    /// For each window of the answer.
    members: Members,
    /// By window: the first member without a value in it.
    absentees: HashMap<usize, Arc<Series>>,
}

/// What one member has shown in each window of the answer.
struct Member {
    id: LineId,
    group: usize,
    has_value: Vec<bool>,
    is_measured: Vec<bool>,
}

/// With `of=`, it combines the windows of that, and still counts members by those of the answer.
pub struct Combiner {
    question: Arc<AggregatesQuestion>,
    how: Combine,
    statistics: Vec<Statistic>,
    starts: Vec<i64>,
    /// For each of those, its window of the answer.
    places: Vec<usize>,
    groups: Vec<Totals>,
    /// The lines of the series whose blocks are coming.
    open: Vec<Member>,
}

impl Combiner {
    pub fn new(question: Arc<AggregatesQuestion>, how: Combine, groups: Vec<Group>) -> Self {
        let (grid, outer) = (question.grid, question.starts());
        let starts = question.stages.of.map_or(outer.clone(), |(_, step)| {
            Grid {
                step: Some(step),
                ..grid
            }
            .starts()
            .collect()
        });
        let place = |&start: &i64| match (question.stages.of, question.stages.fold) {
            (Some(_), Some(cycle)) => {
                cycle.slot_of(grid.start_of(start.max(grid.range.from)), grid)
            }
            _ => outer
                .partition_point(|&outer| outer <= start)
                .saturating_sub(1),
        };
        let statistics = question.first_statistics();
        let empty = |group: Group| Totals {
            columns: vec![vec![(f64::NAN, 0); starts.len()]; statistics.len()],
            status: vec![Status::Measured; starts.len()],
            members: Members {
                with_value: vec![0; outer.len()],
                measured: vec![0; outer.len()],
                total: group.size,
            },
            absentees: HashMap::new(),
            group,
        };
        Self {
            groups: groups.into_iter().map(empty).collect(),
            places: starts.iter().map(place).collect(),
            question,
            how,
            statistics,
            starts,
            open: Vec::new(),
        }
    }

    /// Adds some windows of a member of a group. The blocks of a series must come in turn.
    pub fn add(&mut self, group: usize, Line { id, figures }: &Line) {
        let Some(&first) = figures.times.first() else {
            return;
        };
        if self
            .open
            .first()
            .is_some_and(|member| !Arc::ptr_eq(&member.id.series, &id.series))
        {
            self.count_members();
        }
        let totals = &mut self.groups[group];
        let offset = self.starts.partition_point(|&start| start < first);
        for (combined, column) in totals.columns.iter_mut().zip(&figures.columns) {
            for ((combined, count), cell) in combined[offset..].iter_mut().zip(column.cells()) {
                let Some(value) = cell.printed_number() else {
                    continue;
                };
                *combined = if *count == 0 {
                    value
                } else {
                    self.how.join(*combined, value)
                };
                *count += 1;
            }
        }
        let known = self
            .open
            .iter()
            .position(|member| member.id.field == id.field)
            .unwrap_or_else(|| {
                let windows = totals.members.with_value.len();
                self.open.push(Member {
                    id: id.clone(),
                    group,
                    has_value: vec![false; windows],
                    is_measured: vec![true; windows],
                });
                self.open.len() - 1
            });
        let member = &mut self.open[known];
        for (window, own) in (offset..self.starts.len())
            .take(figures.times.len())
            .enumerate()
        {
            let has_value = has_value(&self.statistics, figures, window);
            let status = figures.status(window).unwrap_or(if has_value {
                Status::Measured
            } else {
                Status::Partial
            });
            totals.status[own] = totals.status[own].max(status);
            member.has_value[self.places[own]] |= has_value;
            member.is_measured[self.places[own]] &= status == Status::Measured;
            if !has_value {
                totals
                    .absentees
                    .entry(own)
                    .or_insert_with(|| id.series.clone());
            }
        }
    }

    fn count_members(&mut self) {
        for member in self.open.drain(..) {
            let members = &mut self.groups[member.group].members;
            for (place, &has_value) in member.has_value.iter().enumerate() {
                members.with_value[place] += usize::from(has_value);
                members.measured[place] += usize::from(has_value && member.is_measured[place]);
            }
        }
    }

    /// For each window that has values of only some of a group, the first member that it lacks.
    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for totals in &self.groups {
            let has_others = |window: usize| match self.question.stages.of {
                Some(_) => totals.columns[0][window].1 > 0,
                None => totals.members.with_value[window] > 0,
            };
            let in_part = totals
                .absentees
                .iter()
                .filter(|&(&window, _)| has_others(window));
            notes.extend(in_part.map(|(_, series)| MEMBER_LACKS_VALUE.about(&series.name)));
        }
        notes
    }

    pub fn finish(mut self) -> (Vec<Line>, Vec<Note>) {
        self.count_members();
        let notes = self.notes();
        let groups = std::mem::take(&mut self.groups);
        let Self {
            question,
            how,
            statistics,
            starts,
            ..
        } = &self;

        let is_early = question.combines_early();
        let line = |totals: Totals| {
            let value = |(combined, count): (f64, usize)| {
                if *how == Combine::Mean {
                    combined / count as f64
                } else {
                    combined
                }
            };
            let column = |(combined, &statistic): (Vec<(f64, usize)>, &Statistic)| FigureColumn {
                kind: if is_early {
                    CqlType::Double
                } else {
                    question.kind_of(statistic, totals.group.id.field.kind)
                },
                values: combined.into_iter().map(value).collect(),
                status: if is_early || statistic.is_a_total() {
                    totals.status.clone()
                } else {
                    Vec::new()
                },
            };
            let columns = totals
                .columns
                .into_iter()
                .zip(statistics)
                .map(column)
                .collect();
            Line {
                id: totals.group.id,
                figures: Figures {
                    times: starts.clone(),
                    columns,
                    members: Some(totals.members),
                },
            }
        };
        (groups.into_iter().map(line).collect(), notes)
    }
}

/// A count of zero is no value.
fn has_value(statistics: &[Statistic], figures: &Figures, window: usize) -> bool {
    statistics
        .iter()
        .zip(&figures.columns)
        .all(|(statistic, column)| match statistic {
            Statistic::Count => column.values[window] > 0.0,
            _ => column.values[window].is_finite(),
        })
}
