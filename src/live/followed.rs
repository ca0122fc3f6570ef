//! The sites and series that a stream's question stands for.

use std::sync::Arc;
use tokio::time::Instant;

use super::event_id::MOST_SERIES;
use super::polls::Polled;
use super::shared::Live;
use super::site::FollowedSite;
use super::tail::{Search, Tail};
use crate::answer::error::{Code, Error, Result};
use crate::catalog::Catalog;
use crate::catalog::series::Series;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::selection::Selection;
use crate::engine::service::Engine;
use crate::fleet::judge::event::Roles;
use crate::fleet::vehicles::names::VehicleNames;
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::table::rows::Layout;
use crate::time::{ALL_TIME, DAY};

/// How old a latest row may be, where no walk has said which bucket has it.
const READING_REACH: i64 = 31 * DAY;
const FIX_REACH: i64 = DAY;

pub struct LiveQuestion {
    pub subjects: Vec<(What, Vec<Matcher>)>,
    /// Whether it wants every new reading, and not only each series' newest.
    pub wants_every_row: bool,
    pub stale_after: Option<i64>,
}

/// A table whose rows are followed.
pub struct Subject {
    pub what: What,
    pub table: Arc<Table>,
    pub layout: Layout,
    /// Only for the vehicles.
    pub names: Option<VehicleNames>,
}

pub struct FollowedSeries {
    pub subject: Arc<Subject>,
    pub series: Arc<Series>,
    search: Search,
    polled: Arc<Polled<Tail>>,
}

impl FollowedSeries {
    pub fn slice(&self) -> Slice {
        Slice::new(
            self.subject.table.clone(),
            vec![self.series.clone()],
            ALL_TIME,
        )
    }

    /// It tells the series from all others of a stream.
    pub fn identity(&self) -> (&What, &SeriesKey) {
        (&self.subject.what, &self.series.key)
    }

    pub async fn poll(&self, since: Instant, engine: &Engine) -> Result<Arc<Tail>> {
        let read = |reader: Arc<Reader>, before: Option<Arc<Tail>>| async move {
            Tail::poll(&reader, &self.slice(), self.search, before.as_deref()).await
        };
        self.polled.since(since, engine, read).await
    }
}

pub struct Followed {
    pub sites: Vec<FollowedSite>,
    pub series: Vec<FollowedSeries>,
    pub catalog: Arc<Catalog>,
    pub listed_at: Instant,
}

impl Followed {
    pub async fn list(request: &Request, live: &Live, question: &LiveQuestion) -> Result<Self> {
        let limits = &request.reader.bounds.limits;
        let mut followed = Self {
            sites: Vec::new(),
            series: Vec::new(),
            catalog: request.catalog.clone(),
            listed_at: Instant::now(),
        };
        for (what, matchers) in &question.subjects {
            let selection = Arc::new(request.select(what, matchers)?);
            if *what == What::Latest {
                let sites = request
                    .engine
                    .listings
                    .named_and_listed_sites(&selection, &request.reader)
                    .await?;
                limits.check_report_series(sites.len())?;
                for site in sites {
                    followed.sites.push(FollowedSite::new(
                        request,
                        &live.sites,
                        &selection,
                        &site,
                    )?);
                }
            } else {
                followed
                    .add_series(request, live, question, &selection)
                    .await?;
            }
        }
        Ok(followed)
    }

    async fn add_series(
        &mut self,
        request: &Request,
        live: &Live,
        question: &LiveQuestion,
        selection: &Selection,
    ) -> Result<()> {
        let (what, limits) = (selection.what(), &request.reader.bounds.limits);
        let table = request.reader.tables().holding(what)?;
        let searches = searches(request, selection).await?;
        let count = self.series.len() + searches.len();
        limits.check_report_series(count)?;
        if question.wants_every_row && count > MOST_SERIES {
            let detail = format!(
                "rows=all can follow {MOST_SERIES} series, and this chooses {count} or more."
            );
            return Err(Error::new(Code::LimitExceeded, detail));
        }
        let subject = Arc::new(Subject {
            what: what.clone(),
            table: table.clone(),
            layout: Layout::of(table, 0, &Vec::from_iter(table.all_fields())),
            names: match what {
                What::Events => Some(VehicleNames::read(request).await?),
                _ => None,
            },
        });
        for (series, search) in searches {
            let key = (
                table.name.clone(),
                series.key.clone(),
                search.roles.is_some(),
            );
            self.series.push(FollowedSeries {
                subject: subject.clone(),
                series,
                search,
                polled: live.tails.follow(key, request),
            });
        }
        Ok(())
    }
}

/// The selected series, sorted, and where to look for the latest row of each.
async fn searches(request: &Request, selection: &Selection) -> Result<Vec<(Arc<Series>, Search)>> {
    let (reader, listings) = (&request.reader, &request.engine.listings);
    let mut search = Search {
        reach: READING_REACH,
        newest_bucket: None,
        roles: None,
    };
    match selection.what() {
        What::Table(_) if !selection.names_every_key() => {
            let walked = listings
                .with_newest_buckets(selection, reader)
                .await?
                .into_iter();
            let reach = listings.oldest_walk_millis();
            return Ok(walked
                .map(|(series, newest_bucket)| {
                    (
                        series,
                        Search {
                            reach,
                            newest_bucket,
                            ..search
                        },
                    )
                })
                .collect());
        }
        What::Events => {
            (search.reach, search.roles) = (FIX_REACH, Some(Roles::of(reader.tables().events()?)?))
        }
        _ => {}
    }
    let slice = listings.slice(selection, reader, ALL_TIME).await?.sorted();
    Ok(slice
        .series()
        .iter()
        .map(|series| (series.clone(), search))
        .collect())
}
