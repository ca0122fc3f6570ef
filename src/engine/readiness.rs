//! Whether a read works right now.

use std::sync::Arc;

use futures::TryStreamExt;
use futures::future::join_all;

use super::notes;
use super::read::prefetch::Pace;
use super::read::raw;
use super::read::reader::{ReadOptions, Reader};
use super::read::slice::Slice;
use super::service::Engine;
use crate::answer::error::{Obstacle, Result};
use crate::answer::notes::Hint;
use crate::table::Table;
use crate::table::cell::Key;
use crate::table::column::Column;
use crate::table::key::SeriesKey;
use crate::time::{Order, TimeRange};

/// Callers that ask at the same time share one probe. The hint names the tables that have been
/// dropped, since the others still serve.
pub async fn check_ready(engine: &Engine) -> Result<Option<String>> {
    let reader = engine.reader(ReadOptions {
        is_fresh: true,
        ..ReadOptions::default()
    })?;
    Ok(engine.probes.get((), false, probe(reader)).await?.text())
}

async fn probe(reader: Arc<Reader>) -> Result<Hint> {
    let tables = reader.tables();
    let Some(first) = tables.named.first() else {
        let site = unlikely_key(&tables.latest()?.site);
        return reader.latest(site, None)?.await.map(|_| Hint::default());
    };
    let others: Vec<&Arc<Table>> = tables.bucketed().skip(1).collect();
    let probes = join_all(others.iter().map(|table| probe_table(&reader, table)));
    let (of_first, of_others) = futures::join!(probe_table(&reader, first), probes);
    of_first?;
    let mut hint = Hint::default();
    for (table, outcome) in others.into_iter().zip(of_others) {
        if outcome.is_err_and(|error| error.is(Obstacle::TableIsGone)) {
            hint.add(notes::table_is_gone(&table.name));
        }
    }
    Ok(hint)
}

/// Makes one small read, of a partition that is unlikely to exist, and drops what it finds.
async fn probe_table(reader: &Arc<Reader>, table: &Arc<Table>) -> Result<()> {
    let key = SeriesKey::new(table.keys.iter().map(unlikely_key).collect());
    let now = reader.bounds.now;
    let slice = Slice::unscoped(table, &key, TimeRange::new(now, now + 1));
    let mut rows = raw::rows(&reader.aside(), slice, Order::Desc, Pace::Nearest(1));
    rows.try_next().await.map(drop)
}

fn unlikely_key(column: &Column) -> Key {
    match column.kind {
        kind if kind.is_uuid() => Key::Uuid(uuid::uuid!("00000000-0000-1000-8000-000000000000")),
        kind if kind.is_text() => Key::text("readyz"),
        _ => Key::Int(0),
    }
}
