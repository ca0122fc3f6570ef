//! One subscriber's events.

use async_stream::stream;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::data::Data;
use super::event_id::EventId;
use super::followed::{Followed, LiveQuestion};
use super::news::{self, Polled};
use super::shared::Live;
use super::site::SiteState;
use super::told::Told;
use crate::answer::error::{Code, Error, Result};
use crate::engine::budget::admission::{Admission, within_deadline};
use crate::engine::budget::heavy;
use crate::engine::budget::tenants::{Tenant, Work};
use crate::engine::read::raw::LOOKUPS_AT_ONCE;
use crate::engine::read::reader::ReadOptions;
use crate::engine::request::Request;
use crate::engine::select::access::Scope;
use crate::engine::select::selector::Selector;
use crate::engine::service::Engine;
use crate::time::{self, HOUR};

/// How often it looks for new sites and series.
const RELISTING: Duration = Duration::from_secs(30);
/// After a longer pause, a client gets a snapshot.
const LONGEST_PAUSE: i64 = HOUR;
/// A quiet stream sends an empty update this often, so that its client's id stays young.
const ID_RENEWAL: i64 = LONGEST_PAUSE / 6;
/// A series in a subscriber's lists, and its row in an event.
const FOLLOWED_BYTES: usize = 600;

pub enum LiveEvent {
    News {
        is_snapshot: bool,
        id: Option<String>,
        data: Data,
    },
    Unavailable(Error),
}

/// Whether a stream's events have ids, and the one to go on from.
pub enum Ids {
    None,
    After(Option<EventId>),
}

/// The stream starts even if the cluster is away, and ends only if the service is full.
pub fn subscribe(
    engine: &Arc<Engine>,
    live: Live,
    scope: Arc<Scope>,
    tenant: &Tenant,
    question: LiveQuestion,
    ids: Ids,
) -> Result<BoxStream<'static, LiveEvent>> {
    check(engine, &scope, &question)?;
    let admission = match engine.places.admit(Work::LiveStream, tenant) {
        Ok(admission) => Arc::new(admission),
        Err(refusal) if refusal.code == Code::TooManyRequests => return Err(refusal),
        Err(full) => return Ok(stream::iter([LiveEvent::Unavailable(full)]).boxed()),
    };
    // This replica's last poll may be older than what another replica has told the client.
    let mut since = if matches!(ids, Ids::After(Some(_))) {
        Instant::now()
    } else {
        live.last_beat()
    };
    let mut subscriber = Subscriber {
        engine: engine.clone(),
        own_bytes: admission.memory.bytes(),
        admission,
        live,
        scope,
        question,
        ids,
        followed: None,
        told: None,
        last_event_at: None,
        knows_of_outage: false,
        is_behind: false,
    };
    let events = stream! {
    loop {
    let Some((event, returned)) = subscriber.turn_in_a_task(since).await else { return };
    subscriber = returned;
    if let Some(event) = event { yield event; }
    if !subscriber.is_behind {
    since = subscriber.live.beat_after(since).max(subscriber.live.last_beat());
    tokio::time::sleep_until(since).await;
    }
    }
    };
    Ok(events.boxed())
}

/// Refuses what is wrong whatever the cluster's state.
fn check(engine: &Engine, scope: &Scope, question: &LiveQuestion) -> Result<()> {
    let described = &engine.settings.described;
    let backend = engine.backend().ok();
    let found = backend
        .as_ref()
        .map_or(described, |backend| &backend.tables);
    let selector = Selector {
        described,
        found,
        catalog: &engine.catalog(),
    };
    question
        .subjects
        .iter()
        .try_for_each(|(what, matchers)| selector.select(scope, what, matchers)?.check_names())
}

struct Subscriber {
    engine: Arc<Engine>,
    live: Live,
    scope: Arc<Scope>,
    admission: Arc<Admission>,
    /// What it has reserved apart from its lists.
    own_bytes: usize,
    question: LiveQuestion,
    ids: Ids,
    followed: Option<Arc<Followed>>,
    told: Option<Told>,
    /// `None` until it has sent news, and after an outage.
    last_event_at: Option<i64>,
    knows_of_outage: bool,
    /// It has more rows to send than one event holds.
    is_behind: bool,
}

impl Subscriber {
    /// A task of its own goes on while this client takes no bytes, and others may be waiting for its reads.
    async fn turn_in_a_task(mut self, since: Instant) -> Option<(Option<LiveEvent>, Self)> {
        let gives_way = self.engine.tenants.gives_way(self.admission.tenant());
        let turn = async move { (self.turn(since).await, self) };
        let task = if gives_way {
            heavy::spawn_giving_way(turn).ok()?
        } else {
            AbortOnDropHandle::new(tokio::spawn(turn))
        };
        task.await.ok()
    }

    async fn turn(&mut self, since: Instant) -> Option<LiveEvent> {
        self.is_behind = false;
        let outcome = self.news(since).await;
        let knew_of_outage = std::mem::replace(&mut self.knows_of_outage, outcome.is_err());
        outcome.unwrap_or_else(|error| {
            self.last_event_at = None;
            if !self.question.wants_every_row {
                self.told = None;
            }
            (!knew_of_outage).then_some(LiveEvent::Unavailable(error))
        })
    }

    fn request(&self, is_fresh: bool) -> Result<Request> {
        let options = ReadOptions {
            is_fresh,
            ..ReadOptions::default()
        };
        Request::begin(&self.engine, &self.scope, self.admission.clone(), options)
    }

    async fn followed(&mut self) -> Result<Arc<Followed>> {
        let is_current = |followed: &&Arc<Followed>| {
            followed.listed_at >= self.live.last_multiple_of(RELISTING)
                && Arc::ptr_eq(&followed.catalog, &self.engine.catalog())
        };
        if let Some(followed) = self.followed.as_ref().filter(is_current) {
            return Ok(followed.clone());
        }
        let request = self.request(false)?;
        let listed = within_deadline(
            self.engine.settings.capacity.deadline,
            Followed::list(&request, &self.live, &self.question),
        )
        .await
        .flatten();
        let count = listed
            .as_ref()
            .map_or(0, |listed| listed.sites.len() + listed.series.len());
        request
            .memory()
            .shrink_to(self.own_bytes + count * FOLLOWED_BYTES);
        let listed = Arc::new(listed?);
        request
            .memory()
            .grow_to(self.own_bytes + count * FOLLOWED_BYTES)?;
        let old = self.followed.replace(listed.clone());
        self.told = self.told.take().zip(old).and_then(|(told, old)| {
            told.carried_over(&old, &listed, self.question.wants_every_row)
        });
        Ok(listed)
    }

    async fn poll(&self, followed: &Followed, since: Instant) -> Result<Polled> {
        let sites = stream::iter(0..followed.sites.len())
            .map(|site| followed.sites[site].poll(since, &self.engine, &self.live.overwritten));
        let sites: Vec<_> = sites.buffered(LOOKUPS_AT_ONCE).try_collect().await?;
        let tails = stream::iter(0..followed.series.len())
            .map(|series| followed.series[series].poll(since, &self.engine));
        let tails = tails.buffered(LOOKUPS_AT_ONCE).try_collect().await?;
        let at = time::now();
        let fresh_since = self.question.stale_after.map(|age| at - age);
        Ok(Polled {
            at,
            tails,
            sites: sites
                .into_iter()
                .map(|points| SiteState {
                    points,
                    fresh_since,
                })
                .collect(),
        })
    }

    /// What the client knows, if an update can bring it up to date.
    fn known(&self, followed: &Followed, whole: &Told) -> Option<Told> {
        let LiveQuestion {
            wants_every_row,
            stale_after,
            ..
        } = self.question;
        let told = match &self.ids {
            Ids::After(Some(id)) => whole.up_to(id, followed, wants_every_row, stale_after)?,
            _ => self.told.clone()?,
        };
        let has_every_point = whole
            .sites
            .iter()
            .zip(&told.sites)
            .all(|(now, before)| now.has_every_point_of(before));
        (has_every_point && whole.at - told.at <= LONGEST_PAUSE).then_some(told)
    }

    async fn news(&mut self, since: Instant) -> Result<Option<LiveEvent>> {
        let followed = self.followed().await?;
        let polled = self.poll(&followed, since).await?;
        let LiveQuestion {
            wants_every_row,
            stale_after,
            ..
        } = self.question;
        let mut told = polled.all_told(wants_every_row);
        let known = self.known(&followed, &told);
        let mut data = match &known {
            Some(known) if wants_every_row => {
                let reader = self.request(true)?.reader;
                let rows = news::every_row(&reader, &followed, &polled, known);
                let rows = within_deadline(self.engine.settings.capacity.deadline, rows).await??;
                (told.times, self.is_behind) = (rows.times, rows.is_cut);
                // The rows that are left are still as late as they were.
                if rows.is_cut {
                    told.at = known.at;
                }
                rows.data
            }
            known => news::latest(&followed, &polled, known.as_ref(), stale_after),
        };
        let has_ids = matches!(self.ids, Ids::After(_));
        let is_due = self
            .last_event_at
            .is_none_or(|last| has_ids && polled.at - last > ID_RENEWAL);
        let mut event = None;
        if known.is_none() || is_due || !data.is_empty() {
            let id = has_ids
                .then(|| told.id(&followed, wants_every_row).encode())
                .transpose()?;
            event = Some(LiveEvent::News {
                is_snapshot: known.is_none(),
                id,
                data,
            });
            self.last_event_at = Some(polled.at);
        }
        if let Ids::After(id) = &mut self.ids {
            *id = None;
        }
        self.told = Some(told);
        Ok(event)
    }
}
