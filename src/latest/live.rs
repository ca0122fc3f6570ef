//! A site's latest values, as they change.

use std::sync::Arc;

use async_stream::stream;
use futures::StreamExt;
use futures::stream::BoxStream;

use super::newest::correct_future_values;
use super::overwritten::Overwritten;
use super::polls::{Poll, Polls};
use crate::answer::error::{Error, Result};
use crate::catalog::series::SITE;
use crate::engine::budget::admission::{Work, within_deadline};
use crate::engine::read::reader::ReadOptions;
use crate::engine::select::access::Scope;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::latest_value::{LatestValue, is_stale};
use crate::engine::select::selection::Selection;
use crate::engine::select::selector::Selector;
use crate::engine::service::Engine;
use crate::store::scan::Room;
use crate::table::cell::Key;
use crate::table::latest::LatestPoint;
use crate::time;

pub enum LiveEvent {
    /// Every selected point.
    Snapshot(Points),
    /// The points that are new, have changed or have turned stale.
    Update(Points),
    Unavailable(Error),
}

/// The stream starts even if the cluster is away, and ends only if the service is full.
pub fn live(
    engine: &Arc<Engine>,
    (polls, overwritten): (&Polls, Overwritten),
    scope: Arc<Scope>,
    matchers: Vec<Matcher>,
    stale_after: Option<i64>,
) -> Result<BoxStream<'static, LiveEvent>> {
    let selection = select(engine, &scope, &matchers)?;
    let site = selection.only_key(SITE)?;
    let admission = match engine.places.admit(Work::LiveStream) {
        Ok(admission) => admission,
        Err(full) => return Ok(futures::stream::iter([LiveEvent::Unavailable(full)]).boxed()),
    };
    let site_name: Arc<str> = site.to_string().into();
    let poller = engine.clone();
    let room = engine.places.room_for_polls();
    let mut news = polls.subscribe(site.clone(), selection.few_points()?, move |points| {
        poll(
            poller.clone(),
            site.clone(),
            points,
            room.clone(),
            overwritten.clone(),
        )
    });
    let mut subscriber = Subscriber {
        selection: Arc::new(selection),
        site: site_name,
        stale_after,
        known: None,
        knows_of_outage: false,
    };
    let engine = engine.clone();
    let events = stream! {
        let _admission = admission;
        news.mark_changed();
        while news.changed().await.is_ok() {
            let poll = news.borrow_and_update().clone();
            // A new catalog may describe other points, so it takes a new snapshot.
            if !subscriber.selection.is_of(&engine.catalog())
                && let Ok(selection) = select(&engine, &scope, &matchers)
            {
                subscriber.selection = Arc::new(selection);
                subscriber.known = None;
            }
            if let Some(event) = poll.and_then(|poll| subscriber.tell(poll)) {
                yield event;
            }
        }
    };
    Ok(events.boxed())
}

fn select(engine: &Engine, scope: &Scope, matchers: &[Matcher]) -> Result<Selection> {
    let described = &engine.settings.described;
    let backend = engine.backend().ok();
    let found = backend
        .as_ref()
        .map_or(described, |backend| &backend.tables);
    Selector {
        described,
        found,
        catalog: &engine.catalog(),
    }
    .select(scope, &What::Latest, matchers)
}

async fn poll(
    engine: Arc<Engine>,
    site: Key,
    points: Vec<Key>,
    room: Room,
    overwritten: Overwritten,
) -> Poll {
    let reader = engine.reader_within(ReadOptions::default(), room)?;
    let read = async {
        let mut points = reader.latest(site.clone(), points)?.await?;
        overwritten
            .correct(&reader, &site, points.iter_mut().collect())
            .await;
        correct_future_values(&reader, &site, points.iter_mut().collect()).await?;
        Ok(Arc::new(points))
    };
    within_deadline(engine.settings.capacity.deadline, read).await?
}

/// A whole site at one poll, and the time from which a reading was fresh then.
#[derive(Clone)]
struct SiteState {
    points: Arc<Vec<LatestPoint>>,
    fresh_since: Option<i64>,
}

/// What one subscriber has been told.
struct Subscriber {
    selection: Arc<Selection>,
    site: Arc<str>,
    stale_after: Option<i64>,
    known: Option<SiteState>,
    knows_of_outage: bool,
}

impl Subscriber {
    /// After an outage, or when a point has gone, only a new snapshot can set a client right.
    fn tell(&mut self, poll: Poll) -> Option<LiveEvent> {
        let known = self.known.take();
        let knew_of_outage = std::mem::replace(&mut self.knows_of_outage, poll.is_err());
        let points = match poll {
            Ok(points) => points,
            Err(_) if knew_of_outage => return None,
            Err(error) => return Some(LiveEvent::Unavailable(error)),
        };
        let state = SiteState {
            points,
            fresh_since: self.stale_after.map(|age| time::now() - age),
        };
        self.known = Some(state.clone());
        let mut points = Points {
            selection: self.selection.clone(),
            site: self.site.clone(),
            before: known.filter(|known| state.has_every_point_of(known)),
            now: state,
            next: 0,
            next_old: 0,
        };
        if points.before.is_none() {
            return Some(LiveEvent::Snapshot(points));
        }
        points.skip_to_news().then_some(LiveEvent::Update(points))
    }
}

impl SiteState {
    fn has_every_point_of(&self, before: &Self) -> bool {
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
    fn skip_to_news(&mut self) -> bool {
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
        Some(new.judged(self.now.fresh_since, description))
    }
}
