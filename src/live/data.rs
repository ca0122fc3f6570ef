//! The data of a snapshot or an update, written a piece at a time.

use serde::Serialize;
use std::sync::Arc;
use utoipa::ToSchema;

use super::followed::{FollowedSeries, Subject};
use super::site::Points;
use super::sse::Pieces;
use crate::answer::error::Result;
use crate::encode::answers::{JsonRows, write_staleness, write_text_member};
use crate::encode::json::{JsonArray, JsonObject};
use crate::engine::select::choice::What;
use crate::engine::select::latest_value::{LatestValue, is_stale};
use crate::fleet::vehicles::fixes::{LatestFix, append_fixes};
use crate::http::answer::Row;
use crate::latest::encode::{append_points, open_snapshot};
use crate::latest::newest::latest_point;
use crate::latest::snapshot_route::PointOfSite;
use crate::table::batch::Batch;
use crate::table::rows::SeriesRows;

const PIECE_ITEMS: usize = 128;

/// The data of a `snapshot` or an `update` of `/v1/stream`.
#[derive(Serialize, ToSchema)]
pub struct StreamData<'a> {
    points: Vec<PointOfSite<'a>>,
    /// As `/v1/fleet/latest` gives them.
    #[schema(value_type = Vec<Row>)]
    devices: (),
    /// As a table's `/latest` gives them. Where several tables are followed, each has its `_table`.
    #[schema(value_type = Vec<Row>)]
    rows: (),
}

struct NewRow {
    subject: Arc<Subject>,
    row: SeriesRows,
    is_stale: Option<bool>,
}

#[derive(Default)]
pub struct Data {
    pub of_sites: Vec<Points>,
    points: Vec<LatestValue>,
    devices: Vec<NewRow>,
    rows: Vec<NewRow>,
}

/// Each call appends some items, and returns whether more may follow.
type Section = Box<dyn FnMut(&mut JsonArray) -> bool + Send>;

fn section<T>(
    mut items: impl Iterator<Item = T> + Send + 'static,
    append: impl Fn(&mut JsonArray, &[T]) + Send + 'static,
) -> Section {
    Box::new(move |array| {
        let some = Vec::from_iter(items.by_ref().take(PIECE_ITEMS));
        append(array, &some);
        some.len() == PIECE_ITEMS
    })
}

impl Data {
    pub fn is_empty(&mut self) -> bool {
        self.points.is_empty()
            && self.devices.is_empty()
            && self.rows.is_empty()
            && !self.of_sites.iter_mut().any(Points::skip_to_news)
    }

    /// `row` is a batch of one. A point without one has nulls, and any other series is left out.
    pub fn add(
        &mut self,
        FollowedSeries {
            subject, series, ..
        }: &FollowedSeries,
        row: Option<Batch>,
        fresh_since: Option<i64>,
    ) {
        if let (What::ReadingsOfSites, [site, point]) = (&subject.what, &series.key.texts[..]) {
            let value = latest_point(&subject.table, point, row.as_ref())
                .judged(fresh_since, series.description.clone())
                .multiplied();
            return self.points.push(LatestValue {
                site: Some(site.as_str().into()),
                ..value
            });
        }
        let list = if subject.what == What::Events {
            &mut self.devices
        } else {
            &mut self.rows
        };
        list.extend(row.map(|batch| NewRow {
            subject: subject.clone(),
            is_stale: is_stale(Some(batch.times()[0]), fresh_since),
            row: SeriesRows {
                key: series.key.clone(),
                shard: 0,
                batch,
            },
        }));
    }

    pub fn sort_by_time(&mut self) {
        self.points.sort_by_key(|value| value.latest.time);
        for list in [&mut self.devices, &mut self.rows] {
            list.sort_by_key(|new| new.row.batch.times()[0]);
        }
    }

    /// As the stream of one site has it.
    pub fn of_site(self, site: &str) -> Result<Pieces> {
        let points = self
            .of_sites
            .into_iter()
            .flatten()
            .map(|value| LatestValue {
                site: None,
                ..value
            });
        Ok(in_pieces(
            open_snapshot(site)?,
            section(points, append_points),
            Vec::new(),
        ))
    }

    pub fn of_everything(self, names_tables: bool) -> Pieces {
        let points = section(
            self.of_sites.into_iter().flatten().chain(self.points),
            append_points,
        );
        let devices = section(self.devices.into_iter(), append_devices);
        let rows = section(self.rows.into_iter(), move |array, rows| {
            append_rows(array, rows, names_tables)
        });
        in_pieces(
            JsonObject::new().array("points"),
            points,
            vec![("devices", devices), ("rows", rows)],
        )
    }
}

fn append_devices(array: &mut JsonArray, rows: &[NewRow]) {
    let Some(NewRow { subject, .. }) = rows.first() else {
        return;
    };
    let fix = |new: &NewRow| LatestFix {
        event: new.row.clone(),
        is_stale: new.is_stale,
        name: subject
            .names
            .as_ref()
            .and_then(|names| names.of(&new.row.key.texts[0]).name),
    };
    append_fixes(
        array,
        &subject.layout,
        &Vec::from_iter(rows.iter().map(fix)),
    );
}

fn append_rows(array: &mut JsonArray, rows: &[NewRow], names_tables: bool) {
    for alike in rows.chunk_by(|a, b| Arc::ptr_eq(&a.subject, &b.subject)) {
        let subject = &alike[0].subject;
        let encoder = JsonRows::new(&subject.layout);
        for new in alike {
            let out = array.next_item();
            encoder.open_first_row(out, &new.row);
            write_text_member(out, "_table", names_tables.then_some(&subject.table.name));
            write_staleness(out, new.is_stale);
            out.push(b'}');
        }
    }
}

fn in_pieces(
    array: JsonArray,
    mut section: Section,
    later: Vec<(&'static str, Section)>,
) -> Pieces {
    let (mut unfinished, mut later) = (Some(array), later.into_iter());
    Box::new(std::iter::from_fn(move || {
        let mut array = unfinished.take()?;
        while !section(&mut array) {
            let Some((name, next)) = later.next() else {
                return Some(array.end().finish());
            };
            (array, section) = (array.end().array(name), next);
        }
        Some(unfinished.insert(array).take_text())
    }))
}
