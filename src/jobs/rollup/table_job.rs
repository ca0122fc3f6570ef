//! The turns on one table, each of which goes on from the checkpoint of the last.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use super::checkpoint::CheckpointStore;
use super::device_days;
use super::hours::{self, Outcome};
use super::packs::Packer;
use super::pass::{Extents, MONTHS_AT_ONCE, Pass};
use super::schedule::{Reach, Schedule};
use super::turn::{Stage, Turn, Unit};
use crate::fleet::days::fingerprint;
use crate::jobs::{Progress, Target};
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{Checkpoint, Marks};
use crate::tiers::provenance;
use crate::time::rfc3339::Time;
use crate::time::{ALL_TIME, TimeRange};

type SeriesSet = BTreeSet<Arc<SeriesKey>>;

pub(super) struct TableJob<'a, R> {
    target: &'a Target,
    table: Arc<Table>,
    /// With none, every series is done.
    sites: Vec<String>,
    report: &'a R,
    store: CheckpointStore<'a>,
    checkpoint: Option<Checkpoint>,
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
            target,
            table,
            sites,
            report,
            checkpoint: None,
        })
    }

    pub fn say(&self, words: String) {
        (self.report)(format!("{}: {words}", self.table.source));
    }

    fn is_of(&self, series: &SeriesKey, site: &str) -> bool {
        self.table.keys[0].kind.parse_key(site).as_ref() == Ok(&series.keys[0])
    }

    fn wants(&self, series: &SeriesKey) -> bool {
        self.sites.is_empty() || self.sites.iter().any(|site| self.is_of(series, site))
    }

    /// A checkpoint counts only under the settings that made it.
    fn fingerprint(&self) -> i64 {
        let table = &self.table;
        let mut fingerprint = 0;
        if table.is_rolled_up {
            fingerprint ^=
                provenance::of_fields(table, table.numeric_fields().map(|field| field.column));
        }
        if device_days::applies(self.target, table) {
            fingerprint ^= fingerprint::of_fleet_days(table, &self.target.fleet);
        }
        fingerprint
    }

    async fn last_checkpoint(&mut self) -> Result<Option<Checkpoint>> {
        if self.checkpoint.is_none() {
            let stored = self.store.load(&self.table).await?;
            self.checkpoint = stored.filter(|stored| stored.marks.made_with == self.fingerprint());
        }
        Ok(self.checkpoint.clone())
    }

    /// A turn that does as much as the schedule asks for, and at least `least`.
    pub async fn begin(
        &mut self,
        schedule: Schedule,
        least: Reach,
        pass: Pass,
        now: i64,
    ) -> Result<Turn> {
        let Some(Checkpoint {
            mut marks,
            mut series,
        }) = self.last_checkpoint().await?
        else {
            return self.search(pass, now).await;
        };
        let redo_from = schedule.recheck_from(marks).min(pass.redo_from);
        let pass = Pass { redo_from, ..pass };
        let mut turn = match schedule.reach(marks, now).max(least) {
            Reach::Search => return self.search(pass, now).await,
            Reach::Recheck => {
                self.say(format!("rechecking from {}", Time(redo_from)));
                let new = self.new_series(&series, redo_from).await?;
                // Enrolling a vehicle says that all its past is done, which only a search can know.
                if !new.is_empty() && device_days::applies(self.target, &self.table) {
                    return self.search(pass, now).await;
                }
                let extents = [from_then_on(&series, redo_from), new.clone()].concat();
                let mut turn = self.turn(extents, pass, Reach::Recheck);
                turn.unsaved.extend(series_of(&new));
                series.extend(series_of(&new));
                marks.rechecked_at = now;
                turn
            }
            Reach::NewHours => {
                let from = marks.rolled_until;
                self.say(format!("going on from {}", Time(from)));
                let new_hours = Pass {
                    range: TimeRange::new(from, ALL_TIME.to).intersect(pass.range),
                    redo_from: from,
                    ..pass
                };
                self.turn(from_then_on(&series, from), new_hours, Reach::NewHours)
            }
        };
        marks.rolled_until = marks.rolled_until.max(pass.range.to);
        turn.checkpoint = Some(Checkpoint { marks, series });
        Ok(turn)
    }

    /// Walks the whole table, for a turn that does whatever of the pass is not done or is due to be
    /// redone.
    async fn search(&self, pass: Pass, now: i64) -> Result<Turn> {
        self.say("walking the whole table".to_owned());
        let reader = self.target.reader();
        let extents = reader
            .extents(&self.table, ALL_TIME, |series| self.wants(series))
            .await?;
        for site in &self.sites {
            if !extents.iter().any(|(series, _)| self.is_of(series, site)) {
                self.say(format!("the site {site:?} has no rows"));
            }
        }
        let mut turn = self.turn(extents, pass, Reach::Search);
        if pass.range == TimeRange::new(ALL_TIME.from, pass.settled) {
            let marks = Marks {
                searched_at: now,
                rechecked_at: now,
                rolled_until: pass.settled,
                made_with: self.fingerprint(),
            };
            let series = series_of(&turn.extents);
            turn.unsaved = series.iter().cloned().collect();
            turn.checkpoint = Some(Checkpoint { marks, series });
        }
        Ok(turn)
    }

    /// The unknown series that have a row since a time, each with its past.
    async fn new_series(&self, known: &SeriesSet, since: i64) -> Result<Extents> {
        let reader = self.target.reader();
        let recent = TimeRange::new(since, ALL_TIME.to);
        let is_new = |series: &SeriesKey| self.wants(series) && !known.contains(series);
        let found = reader.extents(&self.table, recent, is_new).await?;
        let found: Extents = found
            .into_iter()
            .filter(|(_, extent)| extent.overlaps(recent))
            .collect();
        let with_pasts = stream::iter(from_then_on(&series_of(&found), since))
            .map(|extent| reader.with_its_past(&self.table, extent));
        Ok(with_pasts.buffered(MONTHS_AT_ONCE).try_collect().await?)
    }

    /// A turn that reads no raw row.
    pub fn begin_repacking(&self, pass: Pass) -> Turn {
        let mut turn = self.turn(Extents::new(), pass, Reach::Search);
        turn.stages.retain(|&stage| stage == Stage::Packs);

        turn.is_repacking = true;
        turn
    }

    /// Only a search also walks the rollups, for days that lack a pack.
    fn turn(&self, extents: Extents, pass: Pass, reach: Reach) -> Turn {
        let mut stages = Vec::new();
        if self.table.is_rolled_up {
            stages.push(Stage::Hours);
            if reach == Reach::Search {
                stages.push(Stage::Packs);
            }
        }
        if device_days::applies(self.target, &self.table) {
            stages.push(Stage::DeviceDays);
        }
        Turn {
            pass,
            extents,
            stages,
            is_repacking: false,
            outcome: Outcome::default(),
            checkpoint: None,
            unsaved: Vec::new(),
        }
    }

    /// A stage's title and units.
    pub async fn list(&self, turn: &Turn, stage: Stage) -> Result<(String, Vec<Unit>)> {
        let source = &self.table.source;
        Ok(match stage {
            Stage::Hours => {
                let months = hours::months(&turn.extents, turn.pass);
                (format!("rolling up {source}"), Unit::of_hours(&months))
            }
            Stage::Packs => {
                let is_wanted = |series: &SeriesKey| self.wants(series);
                let months = Packer::new(self.target)?
                    .months(&self.table, is_wanted, turn.pass)
                    .await?;
                (format!("packing {source}"), Unit::of_packs(&months))
            }
            Stage::DeviceDays => {
                let runs = device_days::runs_of_days(self.target, &turn.extents, turn.pass)?;
                let units = runs.into_iter().map(Unit::DeviceDays).collect();
                ("summarising device-days".to_owned(), units)
            }
        })
    }

    pub async fn run_unit(&self, turn: &Turn, unit: Unit, progress: &Progress) -> Result<Outcome> {
        let pass = turn.pass;
        let mut outcome = Outcome::default();
        match unit {
            Unit::Hours(months) => {
                outcome =
                    hours::roll_months(self.target, &self.table, &months, pass, progress).await?;
            }
            Unit::Packs(months) => {
                outcome.packed_days = Packer::new(self.target)?
                    .pack_months(months, pass, progress)
                    .await?;
            }
            Unit::DeviceDays(days) => {
                outcome.written =
                    device_days::summarise_run(self.target, &turn.extents, &days, pass).await?;
                progress.step();
            }
        }
        Ok(outcome)
    }

    /// Call it once every unit of the turn's first stage is done.
    pub async fn end_stage(&self, turn: &mut Turn, outcome: Outcome) -> Result<()> {
        ensure!(!turn.stages.is_empty(), "the round has no stage");
        let stage = turn.stages.remove(0);
        if stage == Stage::DeviceDays {
            device_days::enrol_new(self.target, &turn.extents, turn.pass).await?;
            self.say(format!("{} device-days written", outcome.written));
        } else if turn.is_repacking {
            self.say(format!("{} days packed", outcome.packed_days));
        } else {
            turn.outcome += outcome;
            // One line tells of the hours and their packs together.
            if !turn.stages.contains(&Stage::Packs) {
                let series = series_of(&turn.extents).len();
                self.say(format!("{series} series, {}", turn.outcome));
            }
        }
        Ok(())
    }

    /// Call it once every stage is done.
    pub async fn end(&mut self, turn: Turn) -> Result<()> {
        if let Some(checkpoint) = turn.checkpoint {
            self.store.save(checkpoint.marks, &turn.unsaved).await?;
            self.checkpoint = Some(checkpoint);
        }
        Ok(())
    }
}

fn series_of(extents: &Extents) -> SeriesSet {
    extents.iter().map(|(series, _)| series.clone()).collect()
}

/// Any of the series may go on reporting.
fn from_then_on(series: &SeriesSet, from: i64) -> Extents {
    let range = TimeRange::new(from, ALL_TIME.to);
    series
        .iter()
        .map(|series| (series.clone(), range))
        .collect()
}
