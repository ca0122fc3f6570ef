//! Keeps the lines whose first statistic is highest or lowest.

use super::question::Rank;
use crate::engine::line::Line;

pub struct Ranker {
    rank: Rank,
    /// Each with its score, of which less is better.
    best: Vec<(f64, Line)>,
}

impl Ranker {
    pub fn new(rank: Rank) -> Self {
        Self {
            rank,
            best: Vec::new(),
        }
    }

    fn wanted(&self) -> usize {
        let (Rank::Top(count) | Rank::Bottom(count)) = self.rank;
        count
    }

    /// Takes a line of one window. One without a value has no place, and is handed back.
    pub fn add(&mut self, line: Line) -> Option<Line> {
        let first = line
            .figures
            .columns
            .first()
            .and_then(|column| column.values.first());
        let Some(&value) = first.filter(|value| value.is_finite()) else {
            return Some(line);
        };
        let score = match self.rank {
            Rank::Top(_) => -value,
            Rank::Bottom(_) => value,
        };
        self.best.push((score, line));
        if self.best.len() / 2 > self.wanted() {
            self.prune();
        }
        None
    }

    /// Of equal lines, the first by name wins.
    fn prune(&mut self) {
        self.best.sort_by(|a, b| {
            a.0.total_cmp(&b.0)
                .then_with(|| a.1.id.name.cmp(&b.1.id.name))
        });
        self.best.truncate(self.wanted());
    }

    pub fn finish(mut self) -> Vec<Line> {
        self.prune();
        self.best.into_iter().map(|(_, line)| line).collect()
    }
}
