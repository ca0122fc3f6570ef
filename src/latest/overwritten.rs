//! Finds the latest values that a late, older reading has overwritten.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;

use super::newest::{correct_future_values, newest_reading_in};
use super::notes::NOT_ALL_CHECKED;
use crate::answer::error::Result;
use crate::engine::read::reader::Reader;
use crate::table::cell::Key;
use crate::table::latest::LatestPoint;
use crate::time::{HOUR, MINUTE, Order, TimeRange};

/// A value of this age may have been overwritten. In a site with many such, only far older ones are
/// looked at, which an hourly sensor's never is.
const SUSPECT_AGE: i64 = 2 * MINUTE;
const STALE_AGE: i64 = 75 * MINUTE;
const MOST_CHECKS: usize = 100;
/// A check holds while the stored time stays. A few old ones are made again with each snapshot.
const RECHECK_AFTER: i64 = HOUR;
const MOST_RECHECKS: usize = 4;

struct Check {
    stored_time: i64,
    made_at: i64,
    newer: Option<LatestPoint>,
}

type ChecksByPoint = HashMap<Arc<str>, Check>;

/// What has been found, by site and point.
#[derive(Clone, Default)]
pub struct Overwritten(Arc<Mutex<HashMap<Key, ChecksByPoint>>>);

impl Overwritten {
    /// Replaces the stored values that are not their points' newest readings up to now. The caller must have
    /// applied the scope to the points.
    pub async fn correct(
        &self,
        reader: &Arc<Reader>,
        site: &Key,
        mut points: Vec<&mut LatestPoint>,
    ) -> Result<()> {
        let each = points.iter_mut().map(|point| &mut **point).collect();
        self.correct_stale_values(reader, site, each).await;
        correct_future_values(reader, site, points).await
    }

    /// Replaces each value that seems stale by its point's newest reading, if that is newer.
    async fn correct_stale_values(
        &self,
        reader: &Arc<Reader>,
        site: &Key,
        mut points: Vec<&mut LatestPoint>,
    ) {
        let now = reader.bounds.now;
        let is_older =
            |point: &LatestPoint, age: i64| point.time.is_some_and(|time| time < now - age);
        points.retain(|point| is_older(point, SUSPECT_AGE));
        let Some(table) = reader
            .tables()
            .readings
            .as_ref()
            .filter(|_| !points.is_empty())
        else {
            return;
        };
        let least_age = if points.len() > MOST_CHECKS {
            STALE_AGE
        } else {
            SUSPECT_AGE
        };
        let suspects = points
            .iter()
            .map(|point| &**point)
            .filter(|point| is_older(point, least_age));
        let mut due = self.due(site, suspects, now);
        if due.len() > MOST_CHECKS + MOST_RECHECKS {
            reader.findings.note(NOT_ALL_CHECKED);
        }
        due.truncate(MOST_CHECKS + MOST_RECHECKS);

        let buckets = table
            .buckets(TimeRange::new(0, now + 1), Order::Desc)
            .take(2);
        let oldest = buckets.last().map_or(now, |(_, part)| part.from);
        let (searcher, site_name) = (reader.aside(), site.to_string());
        let search = async |(point, stored_time): &(Arc<str>, i64)| {
            let range = TimeRange::new(oldest.max(stored_time + 1), now + 1);
            newest_reading_in(&searcher, &site_name, point, range).await
        };
        let found = join_all(due.iter().map(search)).await;

        let mut sites = self.0.lock();
        let checks = sites.entry(site.clone()).or_default();
        for ((point, stored_time), newer) in due.into_iter().zip(found) {
            match newer {
                Ok(newer) => {
                    _ = checks.insert(
                        point,
                        Check {
                            stored_time,
                            made_at: now,
                            newer: newer.filter(|newer| newer.time.is_some()),
                        },
                    )
                }
                // The snapshot itself was read, so this costs only the check.
                Err(_) => reader.findings.note(NOT_ALL_CHECKED),
            }
        }
        for point in points {
            let check = checks
                .get(&point.point)
                .filter(|check| Some(check.stored_time) == point.time);
            if let Some(newer) = check.and_then(|check| check.newer.as_ref()) {
                (point.time, point.value) = (newer.time, newer.value);
            }
        }
    }

    /// The points to look at, each with its stored time. Those that were never checked come first.
    fn due<'a>(
        &self,
        site: &Key,
        points: impl Iterator<Item = &'a LatestPoint>,
        now: i64,
    ) -> Vec<(Arc<str>, i64)> {
        let sites = self.0.lock();
        let checks = sites.get(site);
        let (mut unchecked, mut outdated) = (Vec::new(), Vec::new());
        for point in points {
            let Some(time) = point.time else { continue };
            match checks
                .and_then(|checks| checks.get(&point.point))
                .filter(|check| check.stored_time == time)
            {
                None => unchecked.push((point.point.clone(), time)),
                Some(check)
                    if check.made_at < now - RECHECK_AFTER && outdated.len() < MOST_RECHECKS =>
                {
                    outdated.push((point.point.clone(), time))
                }
                Some(_) => {}
            }
        }
        unchecked.extend(outdated);
        unchecked
    }
}
