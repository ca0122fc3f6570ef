//! The turns on one table, each of which goes on from the checkpoint of the last.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::checkpoint::CheckpointStore;
use super::device_days::{self, Summariser};
use super::hours::{self, Action};
use super::pass::{Deletions, Loss, Outcome, Pass, Sealing, Task};
use super::schedule::{Due, Reach, Schedule};
use super::search::Search;
use super::turn::{Stage, Turn, Unit, View};
use super::{blocks, habits, losses};
use crate::fleet::days::fingerprint;
use crate::jobs::{Progress, Target};
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{Checkpoint, Extent, Extents, Marks};
use crate::tiers::{hourly_rollups, packed_rollups, provenance};
use crate::time::rfc3339::Time;
use crate::time::{self, ALL_TIME, DAY, TimeRange, floor_to, union};

const SITES_AT_ONCE: usize = 2;

pub(super) struct TableJob<'a, R> {
    target: &'a Target,
    table: Arc<Table>,
    with_lifetimes: Arc<Table>,
    /// With none, every series is done.
    sites: Vec<String>,
    report: &'a R,
    store: CheckpointStore<'a>,
}

impl<'a, R: Fn(String)> TableJob<'a, R> {
    pub fn new(
        target: &'a Target,
        table: Arc<Table>,
        sites: Vec<String>,
        report: &'a R,
    ) -> Result<Self> {
        Ok(Self {
            store: CheckpointStore::new(target, &table, &sites)?,
            with_lifetimes: table.with_lifetimes(),
            target,
            table,
            sites,
            report,
        })
    }

    pub fn say(&self, words: String) {
        (self.report)(format!("{}: {words}", self.table.source));
    }

    fn search(&self) -> Search<'_> {
        Search {
            target: self.target,
            table: &self.table,
            sites: &self.sites,
        }
    }

    fn summariser(&self, pass: Pass) -> Result<Summariser<'_>> {
        Summariser::new(self.target, &self.with_lifetimes, pass)
    }

    /// A checkpoint counts only under the settings that made it.
    fn fingerprint(&self, pass: Pass) -> i64 {
        let table = &self.table;
        let mut fingerprint = 0;
        if table.is_rolled_up {
            fingerprint ^=
                provenance::of_fields(table, table.numeric_fields().map(|field| field.column));
        }
        if table.is_sealed && pass.sealing == Sealing::All {
            fingerprint ^= provenance::of_rows(table);
        }
        if device_days::applies(self.target, table) {
            fingerprint ^= fingerprint::of_fleet_days(table, &self.target.fleet);
        }
        fingerprint
    }

    /// A turn that does as much as the schedule asks for, and at least `least`.
    pub async fn begin(
        &self,
        schedule: Schedule,
        least: Reach,
        pass: Pass,
        now: i64,
    ) -> Result<Turn> {
        if least != Reach::Everything
            && let Some(checkpoint) = self.store.load(&self.table).await?
            && checkpoint.marks.made_with == self.fingerprint(pass)
            && let Some(due) = schedule.due(checkpoint.marks, least, now)
        {
            return self.scheduled_turn(checkpoint, due, pass, now).await;
        }
        self.whole_turn(pass, now).await
    }

    async fn walk(&self) -> Result<Extents> {
        self.say("walking the whole table".to_owned());
        let search = self.search();
        let found = search.everything().await?;
        for site in &self.sites {
            if !found
                .iter()
                .any(|(series, extent)| search.is_of(series, site) && !extent.rows.is_empty())
            {
                self.say(format!("the site {site:?} has no rows"));
            }
        }
        Ok(found)
    }

    /// It reads every raw row of the pass.
    async fn whole_turn(&self, pass: Pass, now: i64) -> Result<Turn> {
        let known = self.walk().await?;
        let is_unbounded = pass.range == TimeRange::new(ALL_TIME.from, pass.settled);
        let pass = Pass {
            trusts_receipts: is_unbounded,
            is_first_sight: false,
            ..pass
        };
        let marks = Marks {
            searched_at: now,
            rechecked_at: now,
            rolled_until: pass.settled,
            made_with: self.fingerprint(pass),
            swept: 0.0,
        };
        Ok(Turn {
            marks: is_unbounded.then_some(marks),
            ends_a_sweep: true,
            ..self.turn(pass, tasks_over(&known, pass.range), known)
        })
    }

    async fn scheduled_turn(
        &self,
        Checkpoint {
            marks,
            series: mut known,
        }: Checkpoint,
        mut due: Due,
        pass: Pass,
        now: i64,
    ) -> Result<Turn> {
        self.say(match due.recheck_from {
            Some(from) => format!("rechecking from {}", Time(from)),
            None => format!("going on from {}", Time(marks.rolled_until)),
        });
        if due.recheck_from.is_none() && device_days::applies(self.target, &self.table) {
            // One vehicle's share takes a read of the whole fleet's days, so the shares of a day go together.
            due.swept = marks.swept;
        }
        let pass = Pass {
            is_first_sight: due.recheck_from.is_none(),
            ..pass
        };
        let ends_a_sweep = due.swept >= 1.0;
        let mut news = Vec::new();
        if ends_a_sweep {
            let found = self.walk().await?;
            let is_news = |series: &SeriesKey, extent: &Extent| {
                let looked_at = known.get(series).map_or(&[][..], |known| &known.rows);
                // A series with no row left is not swept again, so its seals have to go now.
                let is_emptied = extent.rows.is_empty() && !extent.seals.is_empty();
                is_emptied
                    || !extent
                        .rows
                        .iter()
                        .all(|&rows| looked_at.iter().any(|known| known.covers(rows)))
            };
            news.extend(
                found
                    .iter()
                    .filter(|(series, extent)| is_news(series, extent))
                    .map(|(series, _)| series.clone()),
            );
            known = found;
        } else if let Some(from) = due.recheck_from {
            let mut found = self.search().new_series(&known, from).await?;
            news.extend(found.keys().cloned());
            known.append(&mut found);
        }
        let tasks = due.tasks(&known, marks, pass, |series| {
            news.binary_search_by(|new| (**new).cmp(series)).is_ok()
        });
        let marks = Marks {
            rechecked_at: due.recheck_from.map_or(marks.rechecked_at, |_| now),
            rolled_until: marks.rolled_until.max(pass.range.to),
            swept: due.swept,
            ..marks
        };
        Ok(Turn {
            view: View::Scheduled,
            marks: Some(marks),
            ends_a_sweep,
            unsaved: news,
            ..self.turn(pass, tasks, known)
        })
    }

    /// A turn that reads no raw row. It also looks at packs whose hours have been deleted.
    pub async fn begin_repacking(&self, pass: Pass) -> Result<Turn> {
        let known = self
            .search()
            .records(&[&hourly_rollups::FORMAT, &packed_rollups::FORMAT])
            .await?;
        let stages = [
            self.table.is_rolled_up.then_some(Stage::Packs),
            habits::applies(self.target, &self.table).then_some(Stage::Sites),
        ]
        .into_iter()
        .flatten()
        .collect();
        Ok(Turn {
            stages,
            ..self.turn(pass, tasks_over(&known, pass.range), known)
        })
    }

    fn turn(&self, pass: Pass, tasks: Vec<Task>, known: Extents) -> Turn {
        let stages = [
            self.table.is_sealed.then_some(Stage::Hours),
            device_days::applies(self.target, &self.table).then_some(Stage::DeviceDays),
            habits::applies(self.target, &self.table).then_some(Stage::Sites),
        ];
        Turn {
            pass,
            known: known.into_iter().collect(),
            tasks,
            stages: stages.into_iter().flatten().collect(),
            view: View::Whole,
            outcome: Outcome::default(),
            losses: Vec::new(),
            held_series: None,
            marks: None,
            ends_a_sweep: false,
            unsaved: Vec::new(),
        }
    }

    /// A stage's title and units.
    pub async fn list(&self, turn: &Turn, stage: Stage) -> Result<(String, Vec<Unit>)> {
        let (source, tasks) = (&self.table.source, turn.tasks_of_stage());
        Ok(match stage {
            Stage::Hours => (
                format!("rolling up {source}"),
                Unit::share_out(hours::months(&tasks), Unit::Hours),
            ),
            Stage::Packs => (
                format!("packing {source}"),
                Unit::share_out(hours::months(&tasks), Unit::Packs),
            ),
            Stage::Sites => (
                format!("summarising the sites of {source}"),
                Unit::of_sites(&turn.known),
            ),
            Stage::DeviceDays => {
                let runs = self.summariser(turn.pass)?.runs_of_days(&tasks).await?;
                (
                    "summarising device-days".to_owned(),
                    runs.into_iter().map(Unit::DeviceDays).collect(),
                )
            }
        })
    }

    pub async fn run_unit(&self, turn: &Turn, unit: Unit, progress: &Progress) -> Result<Outcome> {
        let deletions = match (turn.losses.is_empty(), turn.held_series) {
            (true, _) => turn.pass.deletions,
            (false, None) => Deletions::Follow,
            (false, Some(_)) => Deletions::Hold,
        };
        let pass = Pass {
            deletions,
            ..turn.pass
        };
        let (action, months) = match unit {
            Unit::Hours(months) => (Action::Follow, months),
            Unit::Packs(months) => (Action::Repack, months),
            Unit::Sites(sites) => {
                let updates = stream::iter(&sites).map(Ok);
                updates
                    .try_for_each_concurrent(SITES_AT_ONCE, |site| {
                        self.update_site(turn, site)
                            .inspect_ok(|()| progress.step())
                    })
                    .await?;
                return Ok(Outcome::default());
            }
            Unit::DeviceDays(days) => {
                let known = turn.known.iter().cloned().collect();
                let outcome = self
                    .summariser(pass)?
                    .summarise_run(&turn.tasks_of_stage(), &known, &days)
                    .await;
                progress.step();
                return outcome;
            }
        };
        hours::work_on(
            self.target,
            &self.with_lifetimes,
            &months,
            (action, pass),
            progress,
        )
        .await
    }

    /// Only a turn that leaves a checkpoint has seen to every hour, and one of only new hours changes no block.
    async fn update_site(&self, turn: &Turn, site: &str) -> Result<()> {
        let (target, table, pass) = (self.target, &self.table, turn.pass);
        let points = Vec::from_iter(
            turn.known
                .iter()
                .filter(|(series, _)| series.texts[0] == site)
                .cloned(),
        );
        if pass.range.to == pass.settled {
            habits::update(target, table, site, pass).await?;
        }
        if turn.marks.is_none() {
            let known = points.iter().flat_map(|(series, extent)| {
                extent
                    .rows
                    .iter()
                    .chain(&extent.records)
                    .map(|range| (&**series, range.intersect(pass.range)))
            });
            blocks::withdraw(target, table, known.filter(|(_, range)| !range.is_empty())).await
        } else if pass.is_first_sight {
            Ok(())
        } else {
            blocks::rebuild(target, table, &points, pass.settled).await
        }
    }

    /// Call it once every unit of the turn's first stage is done. If that found deleted rows, it stays
    /// the first, to deal with them.
    pub async fn end_stage(&self, turn: &mut Turn, mut outcome: Outcome, now: i64) -> Result<()> {
        ensure!(!turn.stages.is_empty(), "the round has no stage");
        turn.losses = std::mem::take(&mut outcome.losses);
        let trims = std::mem::take(&mut outcome.trims);
        turn.pass.emptied_until = turn
            .pass
            .emptied_until
            .max(losses::emptied_until(&trims, turn.known.len()));
        turn.outcome += outcome;
        if !turn.losses.is_empty() {
            return self.weigh_losses(turn, now).await;
        }
        let outcome = std::mem::take(&mut turn.outcome);
        match turn.stages.remove(0) {
            Stage::Hours => {
                let series = turn
                    .known
                    .iter()
                    .filter(|(_, extent)| !extent.rows.is_empty());
                self.say(format!("{} series, {outcome}", series.count()));
            }
            Stage::Sites => {}
            Stage::Packs => self.say(format!("{} days packed", outcome.packed_days)),
            Stage::DeviceDays => {
                self.summariser(turn.pass)?.enrol_new(&turn.tasks).await?;
                self.say(format!("{} device-days written", outcome.written));
            }
        }
        Ok(())
    }

    /// Decides whether the rows were deleted or lost. A scheduled turn first has to look at more series.
    async fn weigh_losses(&self, turn: &mut Turn, now: i64) -> Result<()> {
        let (large, all) = (
            losses::series_that_lost_much(&turn.losses),
            turn.known.len(),
        );
        // A job that was killed while it held records has left fewer to count.
        let are_many =
            large > 0 && (losses::are_many(large, all) || self.store.is_holding().await?);
        let is_in_the_emptied = |loss: &Loss| {
            loss.is_large
                && turn
                    .pass
                    .emptied_until
                    .is_some_and(|until| loss.task.range.from < until)
        };
        if turn.view != View::Whole && (are_many || turn.losses.iter().any(is_in_the_emptied)) {
            self.say("many series have lost raw rows, so it checks them all".to_owned());
            *turn = self.whole_turn(turn.pass, now).await?;
        } else if large > 0 && turn.view == View::Scheduled {
            let known = turn.known.iter().cloned().collect();
            for days in losses::telling_days(&std::mem::take(&mut turn.losses)) {
                turn.tasks
                    .extend(tasks_over(&known, days.intersect(turn.pass.range)));
            }
            turn.view = View::Widened;
        } else if are_many {
            self.store.set_holding(true).await?;
            turn.held_series = turn.held_series.or(Some(large));
        }
        Ok(())
    }

    /// Call it once every stage is done. `began` is when the turn did.
    pub async fn end(&self, mut turn: Turn, began: i64) -> Result<()> {
        if let Some(mut marks) = turn.marks {
            let mut series: Extents = turn.known.into_iter().collect();
            if turn.ends_a_sweep {
                (marks.searched_at, marks.swept) = (time::now(), 0.0);
                series.retain(|_, extent| !extent.rows.is_empty());
                turn.unsaved = series.keys().cloned().collect();
            }
            // Any of the series may go on reporting.
            let ahead = TimeRange::new(floor_to(began.min(turn.pass.settled), DAY), ALL_TIME.to);
            for key in &turn.unsaved {
                let extent = series.entry(key.clone()).or_default();
                extent.rows = union(extent.rows.drain(..).chain([ahead]));
                extent.records = union(extent.records.iter().chain(&extent.rows).copied());
            }
            self.store
                .save(&Checkpoint { marks, series }, &turn.unsaved)
                .await?;
        }
        if (turn.held_series.is_some() || (turn.view == View::Whole && turn.marks.is_some()))
            && self.store.is_holding().await?
        {
            self.store.set_holding(false).await?;
        }
        if let Some(series) = turn.held_series {
            bail!("{}: {}", self.table.source, losses::warning(series));
        }
        Ok(())
    }
}

fn tasks_over(known: &Extents, range: TimeRange) -> Vec<Task> {
    known
        .iter()
        .map(|(series, extent)| Task::new(series, range, extent.clone()))
        .collect()
}
