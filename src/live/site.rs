//! A site's latest values, from one poll to the next.

use std::sync::Arc;
use tokio::time::Instant;

use super::polls::{Polled, Polls};
use crate::answer::error::Result;
use crate::engine::read::reader::Reader;
use crate::engine::request::Request;
use crate::engine::select::latest_value::{LatestValue, is_stale};
use crate::engine::select::selection::Selection;
use crate::engine::service::Engine;
use crate::latest::computed::add_computed;
use crate::latest::overwritten::Overwritten;
use crate::table::cell::Key;
use crate::table::latest::LatestPoint;
use crate::time;

/// From this many polls of a few points each, one of the whole site is likely to cost less.
const MOST_POLLS_OF_A_SITE: usize = 8;

/// By the site and the points that it reads. With none, it reads the whole site.
pub type SitePolls = Polls<(Key, Vec<Key>), Vec<LatestPoint>>;

#[derive(Clone)]
pub struct FollowedSite {
    pub name: Arc<str>,
    selection: Arc<Selection>,
    read: (Key, Vec<Key>),
    polled: Arc<Polled<Vec<LatestPoint>>>,
}

impl FollowedSite {
    pub fn new(
        request: &Request,
        polls: &SitePolls,
        selection: &Arc<Selection>,
        name: &str,
    ) -> Result<Self> {
        let site = request.reader.tables().latest()?.site_key(name)?;
        let (few, whole) = (
            (site.clone(), selection.few_points()?),
            (site.clone(), Vec::new()),
        );

        let is_apart = polls.has(&few)
            || (!polls.has(&whole)
                && polls.count(|(other, _)| *other == site) < MOST_POLLS_OF_A_SITE);
        let read = if is_apart { few } else { whole };
        Ok(Self {
            name: name.into(),
            selection: selection.clone(),
            polled: polls.follow(read.clone(), request),
            read,
        })
    }

    /// It has the selected points, and perhaps the rest of the site.
    pub async fn poll(
        &self,
        since: Instant,
        engine: &Engine,
        overwritten: &Overwritten,
    ) -> Result<Arc<Vec<LatestPoint>>> {
        let (site, points) = &self.read;
        let read = |reader: Arc<Reader>, _| async move {
            let mut points = reader.latest(site.clone(), points.clone())?.await?;
            overwritten
                .correct(&reader, site, points.iter_mut().collect())
                .await?;
            // A poll of a few points is followed only by those who want no computed one.
            add_computed(
                &mut points,
                &engine.catalog(),
                &self.name,
                time::millis(reader.bounds.limits.max_hold),
            );
            Ok(points)
        };
        self.polled.since(since, engine, read).await
    }

    pub fn selected<'a>(&'a self, state: &'a SiteState) -> impl Iterator<Item = &'a LatestPoint> {
        state
            .points
            .iter()
            .filter(|latest| self.selection.point(&self.name, &latest.point).is_some())
    }

    /// With `before`, only the points that are new, have changed or have turned stale.
    pub fn news(&self, now: &SiteState, before: Option<&SiteState>) -> Points {
        Points {
            selection: self.selection.clone(),
            site: self.name.clone(),
            now: now.clone(),
            before: before.cloned(),
            next: 0,
            next_old: 0,
        }
    }
}

/// A whole site at one poll, and the time from which a reading was fresh then.
#[derive(Clone)]
pub struct SiteState {
    pub points: Arc<Vec<LatestPoint>>,
    pub fresh_since: Option<i64>,
}

impl SiteState {
    pub fn has_every_point_of(&self, before: &Self) -> bool {
        // Both are sorted.
        let mut points = self.points.iter();
        before
            .points
            .iter()
            .all(|old| points.any(|new| new.point == old.point))
    }
}

/// The points of an event. They are taken one by one from the polls that all subscribers share, so
/// a subscriber's memory does not grow with the site.
pub struct Points {
    selection: Arc<Selection>,
    site: Arc<str>,
    now: SiteState,
    /// With it, only the points that are new, have changed or have turned stale are given.
    before: Option<SiteState>,
    next: usize,
    next_old: usize,
}

impl Points {
    /// The next point as it was before, if it was there.
    fn as_it_was(&self, new: &LatestPoint) -> Option<(&LatestPoint, Option<bool>)> {
        let before = self.before.as_ref()?;
        let old = before
            .points
            .get(self.next_old)
            .filter(|old| old.point == new.point)?;
        Some((old, is_stale(old.time, before.fresh_since)))
    }

    fn step(&mut self) {
        let was_there = self.as_it_was(&self.now.points[self.next]).is_some();
        self.next_old += usize::from(was_there);
        self.next += 1;
    }

    /// Returns whether there is a point left to give.
    pub fn skip_to_news(&mut self) -> bool {
        while let Some(new) = self.now.points.get(self.next) {
            let is_same =
                self.as_it_was(new) == Some((new, is_stale(new.time, self.now.fresh_since)));
            if !is_same && self.selection.point(&self.site, &new.point).is_some() {
                return true;
            }
            self.step();
        }
        false
    }
}

impl Iterator for Points {
    type Item = LatestValue;

    fn next(&mut self) -> Option<LatestValue> {
        let new = self
            .skip_to_news()
            .then(|| self.now.points[self.next].clone())?;
        self.step();
        let description = self.selection.point(&self.site, &new.point)?;
        Some(LatestValue {
            site: Some(self.site.clone()),
            ..new.judged(self.now.fresh_since, description).multiplied()
        })
    }
}
