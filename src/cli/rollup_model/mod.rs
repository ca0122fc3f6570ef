//! Seeded stories of writes, deletions, expiry, jobs, races and kills. After each plain `rollup`, every
//! answer must be what was really measured.

mod truth;
mod world;

use std::time::{Duration, Instant};

use clap::Parser;

use self::truth::{SPAN, Subject};
use self::world::{SlowJob, World};
use crate::jobs::Target;
use crate::jobs::load::writer::Writer;
use crate::jobs::rollup::options::RollupOptions;
use crate::time::{DAY, HOUR, MINUTE, TimeRange, floor_to};

async fn rollup(target: Target, flags: String) {
    let options = RollupOptions::parse_from(format!("rollup {flags}").split_whitespace());
    options.run(target, drop).await.unwrap();
}

/// Rows that a plain run has seen, and that go at some later step.
struct Departure {
    subject: usize,
    times: Vec<i64>,
    /// With none, they are deleted.
    expired_by: Option<Instant>,
}

struct Story {
    world: World,
    random: fastrand::Rng,
    subjects: Vec<Subject>,
    departures: Vec<Departure>,
    told: Vec<String>,
}

impl Story {
    async fn begin(is_on_cassandra: bool, seed: u64) -> Self {
        let world = World::new(is_on_cassandra).await;
        let subjects = ["a", "b", "van-1", "van-2"]
            .map(|name| Subject::new(&world.target, name))
            .into();
        let mut story = Self {
            world,
            random: fastrand::Rng::with_seed(seed),
            subjects,
            departures: Vec::new(),
            told: vec![format!("seed {seed}")],
        };
        for subject in 0..story.subjects.len() {
            let times = story.subjects[subject].usual_times(SPAN);
            story.write(subject, &times).await;
        }
        story
    }

    fn tell(&mut self, what: &str, subject: usize, times: &[i64]) {
        let hours = [times.first(), times.last()]
            .map(|time| time.map(|time| (time - SPAN.from) as f64 / HOUR as f64));
        self.told.push(format!(
            "{what}: subject {subject}, {} in hours {hours:?}",
            times.len()
        ));
    }

    fn measure(&mut self, subject: usize, times: &[i64]) {
        for &time in times {
            self.subjects[subject]
                .values
                .insert(time, self.random.i64(5..15));
        }
    }

    async fn write(&mut self, subject: usize, times: &[i64]) {
        self.tell("write", subject, times);
        self.measure(subject, times);
        self.subjects[subject]
            .write(&self.world.target, times)
            .await;
    }

    async fn delete(&mut self, subject: usize, times: &[i64]) {
        self.tell("delete", subject, times);
        self.subjects[subject]
            .values
            .retain(|time, _| !times.contains(time));
        self.subjects[subject]
            .remove_rows(&self.world.target, times)
            .await;
    }

    /// Changes gather on a few days, so that they meet. They spare the oldest whole day, where a
    /// deletion is a trim.
    fn some_range(&mut self, subject: usize, lengths: &[i64]) -> TimeRange {
        let subject = &self.subjects[subject];
        let is_untouched = |time: i64| {
            !subject
                .sealed
                .iter()
                .any(|sealed| sealed.whole_days().contains(time))
        };
        let oldest = subject.values.keys().find(|&&time| is_untouched(time));
        let open = TimeRange::new(
            oldest.map_or(SPAN.to, |&time| floor_to(time, DAY) + DAY),
            SPAN.to,
        );
        let from =
            SPAN.from + 3 * DAY + self.random.i64(0..self.random.clone().i64(1..360)) * 20 * MINUTE;
        TimeRange::new(from, from + self.random.choice(lengths).unwrap()).intersect(open)
    }

    fn some_times(&mut self, subject: usize) -> Vec<i64> {
        let range = self.some_range(subject, &[20 * MINUTE, HOUR, 7 * HOUR, 2 * DAY]);
        let mut times = self.subjects[subject].usual_times(range);
        if self.random.u8(..4) == 0 {
            times.truncate(1);
            times.iter_mut().for_each(|time| *time += 35 * MINUTE);
        }
        times.retain(|&time| self.subjects[subject].is_open(time) && SPAN.contains(time));
        times
    }

    /// Late rows and corrections, a deletion, or a false row that comes and is taken back.
    async fn change_rows(&mut self) {
        let subject = self.random.usize(..self.subjects.len());
        let times = self.some_times(subject);
        match self.random.u8(..5) {
            0 | 1 => self.write(subject, &times).await,
            2 | 3 => self.delete(subject, &times).await,
            _ => self.depart().await,
        }
    }

    async fn depart(&mut self) {
        let Some(Departure {
            subject,
            times,
            expired_by,
        }) = self.departures.pop()
        else {
            return;
        };
        self.tell("gone", subject, &times);
        match expired_by {
            Some(expired_by) => tokio::time::sleep_until(expired_by.into()).await,
            None => {
                self.subjects[subject]
                    .remove_rows(&self.world.target, &times)
                    .await
            }
        }
    }

    async fn check(&self) {
        for subject in &self.subjects {
            subject.assert_answers(&self.world, &self.told).await;
        }
    }

    async fn plain_run(&mut self) {
        self.told.push("plain run".to_owned());
        rollup(self.world.target.clone(), String::new()).await;
        self.check().await;
    }

    async fn start_job(&mut self) -> SlowJob {
        let day = SPAN.from + self.random.i64(2..7) * DAY;
        let flags = match self.random.u8(..6) {
            0 => return self.start_load().await,
            1 => format!("--from {day} --to {}", day + DAY),
            2 => "--incremental --search-every 0s".to_owned(),
            3 => "--incremental --recheck-every 0s".to_owned(),
            _ => String::new(),
        };
        self.told.push(format!("start rollup {flags}"));
        let mut job = self.world.start(|target| rollup(target, flags));
        job.go_on(0).await;
        job
    }

    async fn start_load(&mut self) -> SlowJob {
        let index = self.random.usize(..self.subjects.len());
        let times = self.some_times(index);
        self.tell("start load", index, &times);
        self.measure(index, &times);
        let subject = &self.subjects[index];
        let (table, key) = (subject.table.clone(), subject.key.clone());
        let rows = Vec::from_iter(times.iter().flat_map(|&time| subject.rows(time)));
        let mut job = self.world.start(async move |target| {
            let mut writer = Writer::new(&target, table);
            rows.into_iter()
                .for_each(|(time, cells)| writer.push(&key, time, cells));
            writer.finish().await.unwrap();
        });
        job.go_on(0).await;
        job
    }

    /// Up to three jobs take turns at their writes while the rows change, and any of them may be killed.
    async fn race(&mut self) {
        let subject = self.random.usize(..self.subjects.len());
        let false_times: Vec<i64> = self.some_times(subject);
        self.write(subject, &false_times).await;
        let mut jobs = vec![self.start_job().await];
        if self.random.bool() {
            self.delete(subject, &false_times).await;
        }
        for _ in 0..self.random.u8(1..10) {
            let (job, writes) = (
                self.random.usize(..jobs.len()),
                self.random.choice([1, 1, 2, 3, 9, 999]).unwrap(),
            );
            match self.random.u8(..4) {
                0 => self.change_rows().await,
                1 if jobs.len() < 3 => jobs.push(self.start_job().await),
                _ => {
                    self.told.push(format!("job {job} makes {writes} writes"));
                    jobs[job].go_on(writes).await;
                }
            }
        }
        self.told.push("kill".to_owned());
    }

    /// It shows before any job has run.
    async fn backfill(&mut self) {
        let subject = self.random.usize(..self.subjects.len());
        let range = self.some_range(subject, &[3 * HOUR, 30 * HOUR]);
        let range = if self.subjects[subject].is_van {
            range.whole_days()
        } else {
            range
        };
        let of_subject = &self.subjects[subject];
        if range.is_empty()
            || of_subject
                .sealed
                .iter()
                .any(|sealed| sealed.overlaps(range.whole_days()))
        {
            return;
        }
        let (lost, found) = (
            Vec::from_iter(
                of_subject
                    .values
                    .range(range.from..range.to)
                    .map(|(&time, _)| time),
            ),
            of_subject.usual_times(range),
        );
        self.delete(subject, &lost).await;
        self.plain_run().await;
        self.write(subject, &found).await;
        self.check().await;
    }

    /// The oldest rows are to be deleted, up to any time of some day.
    async fn plan_a_trim(&mut self) {
        self.plain_run().await;
        let index = self.random.usize(..self.subjects.len());
        let until = SPAN.from + self.random.i64(1..3 * 72) * 20 * MINUTE;
        let subject = &mut self.subjects[index];
        subject
            .sealed
            .push(TimeRange::new(SPAN.from, until).whole_days());
        let times = subject
            .values
            .range(..until)
            .map(|(&time, _)| time)
            .collect();
        self.departures.push(Departure {
            subject: index,
            times,
            expired_by: None,
        });
    }

    /// Some rows of any age get a short TTL, which a plain run then sees.
    async fn plan_expiry(&mut self) {
        let index = self.random.usize(..self.subjects.len());
        let from = SPAN.from + self.random.i64(0..7 * 24) * HOUR;
        let range = TimeRange::new(
            from,
            from + self.random.choice([HOUR, 9 * HOUR, DAY]).unwrap(),
        );
        let subject = &self.subjects[index];
        let within = subject
            .values
            .range(range.from..range.to)
            .map(|(&time, _)| time);
        let times: Vec<i64> = within
            .filter(|&time| subject.is_open(time))
            .step_by(self.random.usize(1..3))
            .collect();
        self.tell("doom", index, &times);
        // On a busy machine the run may come too late, and then they get longer.
        for seconds in [4, 16, 64] {
            let subject = &self.subjects[index];
            let write = subject.write(&self.world.target, &times);
            let first_expiry = self
                .world
                .doom(&subject.table, subject.places(&times), seconds, write)
                .await;
            let expired_by =
                first_expiry.map(|_| Instant::now() + Duration::from_secs(seconds + 1));
            rollup(self.world.target.clone(), String::new()).await;
            if first_expiry.is_none_or(|first| Instant::now() < first) {
                let sealed = if subject.is_van {
                    range.whole_days()
                } else {
                    range
                };
                self.subjects[index].sealed.push(sealed);
                return self.departures.push(Departure {
                    subject: index,
                    times,
                    expired_by,
                });
            }
        }
        panic!("no run saw the rows before they expired");
    }

    async fn unfold(mut self, steps: usize) {
        for step in 0..steps {
            match (step, self.random.u8(..12)) {
                (2, _) | (_, 0) => self.plan_expiry().await,
                (_, 1) => self.plan_a_trim().await,
                (_, 2) => self.backfill().await,
                (_, 3 | 4) => self.plain_run().await,
                (_, 5..=7) => self.change_rows().await,
                _ => self.race().await,
            }
        }
        while !self.departures.is_empty() {
            self.depart().await;
        }
        self.plain_run().await;
        // The typed hours must be right too, though packs have served so far.
        rollup(self.world.target.clone(), "--repack".to_owned()).await;
        self.check().await;
    }
}

#[tokio::test]
async fn on_the_embedded_store() {
    for seed in 0..10 {
        Story::begin(false, seed).await.unfold(30).await;
    }
}

mod slow {
    use super::*;

    #[tokio::test]
    #[ignore = "slow"]
    async fn more_stories_on_the_embedded_store() {
        let stories = std::env::var("STORIES").map_or(50, |count| count.parse().unwrap());
        for seed in 1_000..1_000 + stories {
            Story::begin(false, seed).await.unfold(30).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Cassandra"]
async fn on_cassandra_with_real_ttls() {
    for seed in 0..2 {
        Story::begin(true, seed).await.unfold(20).await;
    }
}
