//! Whether a read works right now.

use std::sync::Arc;

use futures::future::join_all;
use futures::{FutureExt, TryStreamExt};

use super::probe::Probe;
use super::read::prefetch::Pace;
use super::read::raw;
use super::read::reader::{ReadOptions, Reader};
use super::read::slice::Slice;
use super::select::access::Scope;
use super::select::grant::covers_table;
use super::service::Engine;
use crate::answer::error::{Error, Obstacle, Result};
use crate::table::Table;
use crate::table::cell::Key;
use crate::table::column::Column;
use crate::table::key::SeriesKey;
use crate::table::latest::LatestTable;
use crate::table::schema::AnyTable;
use crate::time::{Order, TimeRange};

const UNNAMED_FAULT: &str = "A table has been dropped or has changed; the log says which, and so does this route to a key that covers it.";

/// It succeeds if some served table can be read, and then says what is wrong with any others.
/// Callers that ask at the same time share one probe. With no `scope`, no table is named.
pub async fn check_ready(engine: &Engine, scope: Option<&Scope>) -> Result<Option<String>> {
    let reader = engine.reader(ReadOptions {
        is_fresh: true,
        ..ReadOptions::default()
    })?;
    let probes = engine.probes.get((), false, probe_all(reader)).await?;
    let may_know = |probe: &Probe| match (scope, &probe.name) {
        (Some(scope), Some(name)) => covers_table(scope, name, &engine.settings.described),
        _ => scope.is_some_and(Scope::is_unlimited),
    };
    let mut faults: Vec<Error> = Vec::new();
    for probe in probes.iter() {
        let Err(mut fault) = probe.outcome.clone() else {
            continue;
        };
        // A role need not be granted every table.
        let is_expected = fault.is(Obstacle::NoPermission) && probe.is_derived;
        if fault.is(Obstacle::TableIsGone) && !may_know(probe) {
            fault = Error::new(fault.code, UNNAMED_FAULT).caused_by(fault);
        }
        if !is_expected && faults.iter().all(|known| known.detail != fault.detail) {
            faults.push(fault);
        }
    }
    let details: Vec<&str> = faults.iter().map(|fault| fault.detail.as_str()).collect();
    let detail = details.join(" ");
    let can_serve = probes
        .iter()
        .any(|probe| !probe.is_derived && probe.outcome.is_ok());
    match faults.into_iter().next() {
        Some(first) if !can_serve => Err(Error { detail, ..first }),
        Some(first) => {
            tracing::warn!(detail, cause = first.cause, "some tables cannot be read");
            Ok(Some(detail))
        }
        None => Ok(None),
    }
}

async fn probe_all(reader: Arc<Reader>) -> Result<Vec<Probe>> {
    let tables = reader.tables();
    let mut probes = Vec::new();
    for table in tables.bucketed() {
        let name = (!table.is_derived).then(|| table.name.clone());
        let probe = probe_table(&reader, table).map(|outcome| Probe {
            name,
            is_derived: table.is_derived,
            outcome,
        });
        probes.push(probe.boxed());
    }
    if let Some(table) = &tables.latest {
        let probe = probe_latest(&reader, table).map(|outcome| Probe {
            name: None,
            is_derived: false,
            outcome,
        });
        probes.push(probe.boxed());
    }
    Ok(join_all(probes).await)
}

async fn probe_latest(reader: &Reader, table: &Arc<LatestTable>) -> Result<()> {
    reader.check(AnyTable::Latest(table.clone())).await?;
    reader
        .latest(unlikely_key(&table.site), Vec::new())?
        .await
        .map(drop)
}

/// Makes one small read, of a partition that is unlikely to exist, and drops what it finds.
async fn probe_table(reader: &Arc<Reader>, table: &Arc<Table>) -> Result<()> {
    reader.check(AnyTable::Bucketed(table.clone())).await?;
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
