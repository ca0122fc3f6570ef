//! A job as rounds of units, which a loop in this process or a scheduler such as Spark runs.
//!
//! The units of a round may run in any order, at once, on any machine, and more than once. The next
//! round is listed only after all of them. `docs/spark.md` describes the lines that carry them.

use std::io::{BufRead, IsTerminal, Write};
use std::ops::AddAssign;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Progress;
use super::failures::Failures;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For a scheduler such as Spark")]
pub struct UnitOptions {
    /// Take the last round and its outcomes from standard input, and print the next round
    #[arg(long)]
    list_units: bool,
    /// Take a round's plan and one of its units from standard input, run it, and print its outcome
    #[arg(long, conflicts_with = "list_units")]
    pub run_unit: bool,
}

pub(super) struct Round<J: SplitJob + ?Sized> {
    /// What the progress bar says.
    pub title: String,
    pub plan: J::Plan,
    pub units: Vec<J::Unit>,
}

pub(super) trait SplitJob {
    /// What the units of a round share, and all that the next round needs to know of the earlier.
    type Plan: Serialize + DeserializeOwned;
    type Unit: Serialize + DeserializeOwned;
    type Outcome: Default + AddAssign + Serialize + DeserializeOwned;

    /// How many units one process works on side by side.
    const UNITS_AT_ONCE: usize;

    /// `done` is the last round, with the sum of its outcomes. `None` ends the job.
    async fn next_round(
        &mut self,
        done: Option<(Self::Plan, Self::Outcome)>,
    ) -> Result<Option<Round<Self>>>;

    /// Leaves the table whose round, or the listing of it, has failed, and goes on to the next.
    async fn skip_table(&mut self) -> Result<Option<Round<Self>>>;

    /// How often the unit steps its progress.
    fn steps(&self, plan: &Self::Plan, unit: &Self::Unit) -> usize;

    async fn run_unit(
        &self,
        plan: &Self::Plan,
        unit: Self::Unit,
        progress: &Progress,
    ) -> Result<Self::Outcome>;
}

/// The first line of a round.
#[derive(Serialize, Deserialize)]
struct Heading<Plan> {
    title: String,
    units: usize,
    plan: Plan,
}

impl UnitOptions {
    /// Whether this process does only one step of the job.
    pub fn is_one_step(self) -> bool {
        self.list_units || self.run_unit
    }

    pub(super) async fn run<J: SplitJob>(self, job: &mut J) -> Result<()> {
        if self.list_units {
            list_units(job).await
        } else if self.run_unit {
            run_one_unit(job).await
        } else {
            run_all(job).await
        }
    }
}

/// A unit that fails keeps no other unit, and no other table, from being done.
async fn run_all<J: SplitJob>(job: &mut J) -> Result<()> {
    let mut failures = Failures::default();
    let mut next = job.next_round(None).await;
    loop {
        let done = match next {
            Ok(None) => return failures.verdict(),
            Ok(Some(round)) => run_round(job, round, &mut failures).await?,
            Err(failure) => failures.note(&failure).map(|()| None)?,
        };
        next = match done {
            Some(done) => job.next_round(Some(done)).await,
            None => job.skip_table().await,
        };
    }
}

/// `None` if some unit failed.
async fn run_round<J: SplitJob>(
    job: &J,
    Round { title, plan, units }: Round<J>,
    failures: &mut Failures,
) -> Result<Option<(J::Plan, J::Outcome)>> {
    let steps: usize = units.iter().map(|unit| job.steps(&plan, unit)).sum();
    let progress = Progress::new(title, steps as u64);
    let (mut total, mut is_whole) = (J::Outcome::default(), true);
    let mut outcomes = stream::iter(units)
        .map(|unit| job.run_unit(&plan, unit, &progress))
        .buffer_unordered(J::UNITS_AT_ONCE);
    while let Some(outcome) = outcomes.next().await {
        match outcome {
            Ok(outcome) => {
                total += outcome;
                failures.note_success();
            }
            Err(failure) => {
                is_whole = false;
                failures.note(&failure)?;
            }
        }
    }
    drop(outcomes);
    Ok(is_whole.then_some((plan, total)))
}

async fn list_units<J: SplitJob>(job: &mut J) -> Result<()> {
    let done = finished_round::<J>(&input_lines()?)?;
    let Some(Round { title, plan, units }) = job.next_round(done).await? else {
        return Ok(());
    };
    let heading = Heading {
        title,
        units: units.len(),
        plan,
    };
    print_line(&heading)?;
    units.iter().try_for_each(print_line)
}

/// A round counts as finished only with an outcome for each of its units.
fn finished_round<J: SplitJob>(lines: &[String]) -> Result<Option<(J::Plan, J::Outcome)>> {
    let Some((heading, outcomes)) = lines.split_first() else {
        return Ok(None);
    };
    let Heading { units, plan, .. } = parse(heading, "a round's first line")?;
    ensure!(
        outcomes.len() == units,
        "the round has {units} units, but {} outcomes follow it",
        outcomes.len()
    );
    let mut total = J::Outcome::default();
    for outcome in outcomes {
        total += parse(outcome, "a unit's outcome")?;
    }
    Ok(Some((plan, total)))
}

async fn run_one_unit<J: SplitJob>(job: &J) -> Result<()> {
    let [heading, unit] = <[String; 2]>::try_from(input_lines()?)
        .ok()
        .context("--run-unit takes two lines of --list-units: the first, and one unit")?;
    let Heading { title, plan, .. } = parse(&heading, "a round's first line")?;
    let unit = parse(&unit, "a unit")?;
    let progress = Progress::new(title, job.steps(&plan, &unit) as u64);
    print_line(&job.run_unit(&plan, unit, &progress).await?)
}

/// Nobody types these lines, so a terminal is not waited for.
fn input_lines() -> Result<Vec<String>> {
    let input = std::io::stdin().lock();
    if input.is_terminal() {
        return Ok(Vec::new());
    }
    let lines: Result<Vec<String>, _> = input.lines().collect();
    lines.context("cannot read standard input")
}

fn parse<T: DeserializeOwned>(line: &str, what: &str) -> Result<T> {
    serde_json::from_str(line).with_context(|| format!("standard input does not have {what}"))
}

fn print_line(value: &impl Serialize) -> Result<()> {
    let line = serde_json::to_string(value)?;
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
