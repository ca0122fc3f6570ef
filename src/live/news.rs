//! What a poll has that a subscriber has not been told.

use futures::stream::{self, StreamExt, TryStreamExt};
use std::sync::Arc;

use super::data::Data;
use super::followed::{Followed, FollowedSeries};
use super::site::SiteState;
use super::tail::{LATENESS, NEVER, Tail, time_of};
use super::told::Told;
use crate::answer::error::Result;
use crate::engine::read::prefetch::Pace;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::select::latest_value::is_stale;
use crate::table::batch::Batches;
use crate::time::{Order, TimeRange};

/// An update ends soon after this many rows, and the next one follows at once.
const EVENT_ROWS: usize = 1_000;

/// All that a subscriber follows, at one poll. Its lists are in the order of those of `Followed`.
pub struct Polled {
    pub at: i64,
    pub sites: Vec<SiteState>,
    pub tails: Vec<Arc<Tail>>,
}

impl Polled {
    pub fn all_told(&self, wants_every_row: bool) -> Told {
        let time = |tail: &Arc<Tail>| {
            if wants_every_row {
                tail.newest
            } else {
                time_of(tail.latest.as_ref())
            }
        };
        Told {
            at: self.at,
            sites: self.sites.clone(),
            times: self.tails.iter().map(time).collect(),
        }
    }
}

/// Each series' latest row. With `known`, only those that are new or have turned stale.
pub fn latest(
    followed: &Followed,
    polled: &Polled,
    known: Option<&Told>,
    stale_after: Option<i64>,
) -> Data {
    let mut data = Data::default();
    for (index, (site, state)) in followed.sites.iter().zip(&polled.sites).enumerate() {
        data.of_sites
            .push(site.news(state, known.map(|known| &known.sites[index])));
    }
    let fresh_since = |at: i64| stale_after.map(|age| at - age);
    for (index, (series, tail)) in followed.series.iter().zip(&polled.tails).enumerate() {
        let time = time_of(tail.latest.as_ref());
        let is_news = |known: &Told| {
            time > known.times[index]
                || (time != NEVER
                    && is_stale(Some(time), fresh_since(known.at))
                        != is_stale(Some(time), fresh_since(polled.at)))
        };
        if known.is_none_or(is_news) {
            data.add(series, tail.latest.clone(), fresh_since(polled.at));
        }
    }
    data
}

pub struct NewRows {
    pub data: Data,
    /// How far they take each series.
    pub times: Vec<i64>,
    /// Whether some may be left.
    pub is_cut: bool,
}

/// The rows that follow those known, oldest first.
pub async fn every_row(
    reader: &Arc<Reader>,
    followed: &Followed,
    polled: &Polled,
    known: &Told,
) -> Result<NewRows> {
    let (mut data, mut times, mut count) = (Data::default(), known.times.clone(), 0);
    for ((series, tail), time) in followed.series.iter().zip(&polled.tails).zip(&mut times) {
        if tail.newest <= *time {
            continue;
        }
        let from = (*time + 1).max(known.at - LATENESS).min(tail.newest + 1);
        let mut batches = rows_since(
            reader,
            series,
            tail,
            *time,
            TimeRange::new(from, tail.newest + 1),
        );
        while count < EVENT_ROWS {
            let Some(batch) = batches.try_next().await? else {
                *time = tail.newest;
                break;
            };
            (0..batch.len())
                .for_each(|row| data.add(series, Some(batch.slice(row..row + 1)), None));
            count += batch.len();
            *time = batch.final_time(Order::Asc).unwrap_or(*time);
        }
        if count >= EVENT_ROWS {
            break;
        }
    }
    data.sort_by_time();
    Ok(NewRows {
        data,
        times,
        is_cut: count >= EVENT_ROWS,
    })
}

/// The shared poll has them, unless the subscriber has missed a poll.
fn rows_since(
    reader: &Arc<Reader>,
    series: &FollowedSeries,
    tail: &Tail,
    told: i64,
    range: TimeRange,
) -> Batches {
    if told < tail.complete_after {
        return raw::batches(
            reader,
            series.slice().during(range),
            Order::Asc,
            Pace::First(EVENT_ROWS),
        );
    }
    stream::iter(Vec::from_iter(
        tail.rows.iter().map(|batch| Ok(batch.within(range))),
    ))
    .boxed()
}
