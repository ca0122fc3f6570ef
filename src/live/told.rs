//! What a subscriber has been told, and what follows from it.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use twox_hash::XxHash64;

use super::event_id::{EventId, MOST_SERIES};
use super::followed::{Followed, FollowedSeries};
use super::site::SiteState;
use super::tail::NEVER;
use crate::table::latest::LatestPoint;

/// Its lists are in the order of those of `Followed`.
#[derive(Clone)]
pub struct Told {
    pub at: i64,
    pub sites: Vec<SiteState>,
    /// For each series, the time of the newest reading that was sent.
    pub times: Vec<i64>,
}

impl Told {
    pub fn id(&self, followed: &Followed, wants_every_row: bool) -> EventId {
        let mut hasher = XxHash64::with_seed(wants_every_row.into());
        let mut times = Vec::new();
        for (site, state) in followed.sites.iter().zip(&self.sites) {
            for latest in site
                .selected(state)
                .take((MOST_SERIES + 1).saturating_sub(times.len()))
            {
                (&site.name, &latest.point).hash(&mut hasher);
                times.push(latest.time.unwrap_or(NEVER));
            }
        }
        if times.len() + self.times.len() > MOST_SERIES {
            return EventId {
                made_at: self.at,
                fingerprint: 0,
                times: Vec::new(),
            };
        }
        for one in &followed.series {
            (&one.subject.table.name, &one.series.key.texts).hash(&mut hasher);
        }
        times.extend(&self.times);
        EventId {
            made_at: self.at,
            fingerprint: hasher.finish(),
            times,
        }
    }

    /// What a client was told up to an event, given all that there is now. `None` if the series were others then.
    pub fn up_to(
        &self,
        id: &EventId,
        followed: &Followed,
        wants_every_row: bool,
        stale_after: Option<i64>,
    ) -> Option<Self> {
        let own = self.id(followed, wants_every_row);
        if id.fingerprint == 0
            || (own.fingerprint, own.times.len()) != (id.fingerprint, id.times.len())
        {
            return None;
        }
        let mut times = id.times.iter().copied();
        let sites = followed.sites.iter().zip(&self.sites).map(|(site, state)| {
            let as_told = |(latest, time): (&LatestPoint, i64)| LatestPoint {
                time: (time != NEVER).then_some(time),
                ..latest.clone()
            };
            SiteState {
                points: Arc::new(
                    site.selected(state)
                        .zip(times.by_ref())
                        .map(as_told)
                        .collect(),
                ),
                fresh_since: stale_after.map(|age| id.made_at - age),
            }
        });
        Some(Self {
            at: id.made_at,
            sites: sites.collect(),
            times: times.collect(),
        })
    }

    /// The same for a new list. `None` if only a snapshot can set a client right, which a stream of every row avoids.
    pub fn carried_over(
        self,
        old: &Followed,
        new: &Followed,
        wants_every_row: bool,
    ) -> Option<Self> {
        let mut known: HashMap<_, i64> = old
            .series
            .iter()
            .map(FollowedSeries::identity)
            .zip(self.times)
            .collect();
        let times = new
            .series
            .iter()
            .map(|one| known.remove(&one.identity()).unwrap_or(NEVER))
            .collect();
        let names = |followed: &Followed| {
            Vec::from_iter(followed.sites.iter().map(|site| site.name.clone()))
        };
        let is_alike =
            known.is_empty() && names(old) == names(new) && Arc::ptr_eq(&old.catalog, &new.catalog);
        (wants_every_row || is_alike).then_some(Self {
            at: self.at,
            sites: self.sites,
            times,
        })
    }
}
