//! Combines the statistics of many lines into a line for each group.

use std::collections::HashMap;
use std::sync::Arc;

use super::groups::Group;
use super::question::{AggregatesQuestion, Combine};
use crate::answer::notes::Note;
use crate::catalog::series::Series;
use crate::engine::line::{FigureColumn, Figures, Line, Members};
use crate::series::notes::MEMBER_LACKS_VALUE;
use crate::series::windows::statistic::Statistic;

struct Totals {
    group: Group,
    /// For each statistic and window: what the values so far come to, and how many they are.
    columns: Vec<Vec<(f64, usize)>>,
    members: Vec<usize>,
    /// By window: the first member without a value in it.
    absentees: HashMap<usize, Arc<Series>>,
}

pub struct Combiner {
    question: Arc<AggregatesQuestion>,
    how: Combine,
    starts: Vec<i64>,
    groups: Vec<Totals>,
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

impl Combiner {
    pub fn new(question: Arc<AggregatesQuestion>, how: Combine, groups: Vec<Group>) -> Self {
        let starts = question.starts();
        let empty = |group: Group| Totals {
            group,
            columns: vec![vec![(f64::NAN, 0); starts.len()]; question.statistics.len()],
            members: vec![0; starts.len()],
            absentees: HashMap::new(),
        };
        let groups = groups.into_iter().map(empty).collect();
        Self {
            question,
            how,
            starts,
            groups,
        }
    }

    /// Adds some windows of a member of a group.
    pub fn add(&mut self, group: usize, Line { id, figures }: &Line) {
        let totals = &mut self.groups[group];
        let Some(&first) = figures.times.first() else {
            return;
        };
        let offset = self.starts.partition_point(|&start| start < first);
        for (combined, column) in totals.columns.iter_mut().zip(&figures.columns) {
            for ((combined, count), cell) in combined[offset..].iter_mut().zip(column.cells()) {
                let Some(value) = cell.printed_number() else {
                    continue;
                };
                *combined = match self.how {
                    _ if *count == 0 => value,
                    Combine::Sum | Combine::Mean => *combined + value,
                    Combine::Min => combined.min(value),
                    Combine::Max => combined.max(value),
                };
                *count += 1;
            }
        }
        for (window, place) in (offset..self.starts.len())
            .take(figures.times.len())
            .enumerate()
        {
            if has_value(&self.question.statistics, figures, window) {
                totals.members[place] += 1;
            } else {
                totals
                    .absentees
                    .entry(place)
                    .or_insert_with(|| id.series.clone());
            }
        }
    }

    /// For each window that has values of only some of a group, the first member that it lacks.
    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.groups.iter().flat_map(|totals| {
            let in_part = totals
                .absentees
                .iter()
                .filter(|&(&window, _)| totals.members[window] > 0);
            in_part.map(|(_, series)| MEMBER_LACKS_VALUE.about(&series.name))
        })
    }

    pub fn finish(self) -> impl Iterator<Item = Line> {
        let Self {
            question,
            how,
            starts,
            groups,
        } = self;
        groups.into_iter().map(move |totals| {
            let value = |(combined, count): (f64, usize)| match how {
                Combine::Mean => combined / count as f64,
                _ => combined,
            };
            let column = |(combined, &statistic): (Vec<(f64, usize)>, &Statistic)| FigureColumn {
                kind: question.kind_of(statistic, totals.group.id.field.kind),
                values: combined.into_iter().map(value).collect(),
            };
            let figures = Figures {
                times: starts.clone(),
                columns: totals
                    .columns
                    .into_iter()
                    .zip(&question.statistics)
                    .map(column)
                    .collect(),
                members: Some(Members {
                    with_value: totals.members,
                    total: totals.group.size,
                }),
            };
            Line {
                id: totals.group.id,
                figures,
            }
        })
    }
}
