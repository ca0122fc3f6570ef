//! Vehicles' latest fixes, as JSON and as the records of a file.

use std::sync::Arc;

use crate::encode::answers::{JsonRows, write_staleness, write_text_member};
use crate::encode::json::JsonArray;
use crate::encode::lists::{List, column};
use crate::table::cell::Cell;
use crate::table::cell::CqlType::{Boolean, Text};
use crate::table::rows::{Layout, SeriesRows};

/// Where a vehicle was last seen.
#[derive(Debug)]
pub struct LatestFix {
    /// One row of the events table.
    pub event: SeriesRows,
    pub is_stale: Option<bool>,
    pub name: Option<Arc<str>>,
}

pub fn positions_list(
    layout: Layout,
    items: Vec<LatestFix>,
    has_staleness: bool,
) -> List<LatestFix> {
    let layout = Arc::new(layout);
    let mut columns = Vec::new();
    for (index, (name, kind)) in layout.columns().enumerate() {
        let layout = layout.clone();
        columns.push(column(name, kind, move |fix: &LatestFix| {
            layout.cell(index, &fix.event, 0)
        }));
    }
    if layout.leaves_room_for_name() {
        let name = column("name", Text, |fix: &LatestFix| {
            Cell::text_or_null(fix.name.as_deref())
        });
        columns.insert(layout.keys.len(), name);
    }
    columns.extend(has_staleness.then(|| {
        column("stale", Boolean, |fix: &LatestFix| {
            fix.is_stale.map_or(Cell::Null, Cell::Bool)
        })
    }));
    List { columns, items }
}

pub fn append_fixes(array: &mut JsonArray, layout: &Layout, fixes: &[LatestFix]) {
    let rows = JsonRows::new(layout);
    for fix in fixes {
        let out = array.next_item();
        rows.open_first_row(out, &fix.event);
        if layout.leaves_room_for_name() {
            write_text_member(out, "name", fix.name.as_deref());
        }
        write_staleness(out, fix.is_stale);
        out.push(b'}');
    }
}
