//! A turn on each of some tables, one after another, with a round for each stage.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::options::RollupOptions;
use super::pass::Outcome;
use super::schedule::Reach;
use super::table_job::TableJob;
use super::turn::{Turn, Unit};
use crate::jobs::Progress;
use crate::jobs::units::{Round, SplitJob};

pub(super) struct Rounds<'j, 'a, R> {
    pub options: &'j RollupOptions,
    pub tables: &'j [TableJob<'a, R>],
    /// The least that each turn does.
    pub least: Reach,
    pub now: i64,
    /// The table that was begun last.
    pub current: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// When the first round was listed. Every table is rolled up to the same hour.
    now: i64,
    table: usize,
    turn: Turn,
}

const OTHER_FLAGS: &str = "the round was listed with other flags";

impl<R: Fn(String)> Rounds<'_, '_, R> {
    /// The first stage that is left, of this table or of a later one.
    async fn round_from(&mut self, mut next: Option<Plan>) -> Result<Option<Round<Self>>> {
        while let Some(plan) = next {
            let job = &self.tables[plan.table];
            if let Some(&stage) = plan.turn.stages.first() {
                let (title, units) = job.list(&plan.turn, stage).await?;
                return Ok(Some(Round { title, plan, units }));
            }
            job.end(plan.turn, plan.now).await?;
            next = self.begin(plan.table + 1, plan.now).await?;
        }
        Ok(None)
    }

    /// `None` after the last table.
    async fn begin(&mut self, table: usize, now: i64) -> Result<Option<Plan>> {
        self.current = table;
        let Some(job) = self.tables.get(table) else {
            return Ok(None);
        };
        let pass = self.options.pass(now)?;
        let turn = if self.options.repack {
            job.begin_repacking(pass).await?
        } else {
            job.begin(self.options.schedule(), self.least, pass, now)
                .await?
        };
        Ok(Some(Plan { now, table, turn }))
    }
}

impl<R: Fn(String)> SplitJob for Rounds<'_, '_, R> {
    type Plan = Plan;
    type Unit = Unit;
    type Outcome = Outcome;

    /// A unit works on its own months side by side.
    const UNITS_AT_ONCE: usize = 1;

    async fn next_round(&mut self, done: Option<(Plan, Outcome)>) -> Result<Option<Round<Self>>> {
        let next = match done {
            None => self.begin(0, self.now).await?,
            Some((mut plan, outcome)) => {
                let job = self.tables.get(plan.table).context(OTHER_FLAGS)?;
                job.end_stage(&mut plan.turn, outcome, plan.now).await?;
                Some(plan)
            }
        };
        self.round_from(next).await
    }

    async fn skip_table(&mut self) -> Result<Option<Round<Self>>> {
        let next = self.begin(self.current + 1, self.now).await?;
        self.round_from(next).await
    }

    fn steps(&self, _: &Plan, unit: &Unit) -> usize {
        unit.steps()
    }

    async fn run_unit(&self, plan: &Plan, unit: Unit, progress: &Progress) -> Result<Outcome> {
        let job = self.tables.get(plan.table).context(OTHER_FLAGS)?;
        job.run_unit(&plan.turn, unit, progress).await
    }
}
