//! The text of every statement. Names are quoted here and values are always bound, so neither can
//! become CQL.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use crate::table::Table;
use crate::table::cell::CqlType;
use crate::table::column::{Column, Source};
use crate::table::latest::LatestTable;
use crate::time::Order;

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn qualified(source: &Source) -> String {
    format!(
        "{}.{}",
        identifier(&source.keyspace),
        identifier(&source.table)
    )
}

pub fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names
        .into_iter()
        .map(|name| identifier(name))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn all_equal<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names
        .into_iter()
        .map(|name| format!("{} = ?", identifier(name)))
        .collect::<Vec<_>>()
        .join(" AND ")
}

fn one_of(name: &str, values: usize) -> String {
    format!("{} IN ({})", identifier(name), vec!["?"; values].join(", "))
}

fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> impl Iterator<Item = &'a String> {
    columns.into_iter().map(|column| &column.name)
}

/// The time column, the stored columns behind the rest of a batch's, any lifetimes, and then the sliced
/// buckets.
pub fn row_columns(table: &Table) -> impl Iterator<Item = &Column> {
    let of_batch = &table.columns[usize::from(table.has_exact_time())..];
    [&table.time]
        .into_iter()
        .chain(of_batch.iter().flat_map(Column::stored))
        .chain(&table.lifetimes)
        .chain(table.sliced_columns())
}

/// One item of a scan's select list.
#[derive(PartialEq)]
pub struct Selector<'a> {
    column: &'a str,
    pub is_lifetime: bool,
}

impl Selector<'_> {
    fn text(&self) -> String {
        let name = identifier(self.column);
        if self.is_lifetime {
            format!("TTL({name})")
        } else {
            name
        }
    }
}

/// What a scan selects, and the place there of each of `row_columns`. The parts of one column share its place.
pub fn selectors(table: &Table) -> (Vec<Selector<'_>>, Vec<usize>) {
    let (mut selectors, mut places) = (Vec::new(), Vec::new());
    for column in row_columns(table) {
        let is_lifetime = table
            .lifetimes
            .iter()
            .any(|lifetime| std::ptr::eq(lifetime, column));
        let selector = Selector {
            column: column.holder(),
            is_lifetime,
        };
        let shared = column
            .part
            .as_ref()
            .and_then(|_| selectors.iter().position(|known| *known == selector));
        places.push(shared.unwrap_or(selectors.len()));
        selectors.extend(shared.is_none().then_some(selector));
    }
    (selectors, places)
}

/// The markers of the first and the last time of a slice.
fn time_markers(time: &Column) -> (&'static str, &'static str) {
    if time.kind == CqlType::Timeuuid {
        ("minTimeuuid(?)", "maxTimeuuid(?)")
    } else {
        ("?", "?")
    }
}

/// Binds `Table::partition_columns`, and then the first and the last row's place: any sliced
/// buckets, and the time.
pub fn scan(table: &Table, order: Order) -> String {
    let (first, last) = time_markers(&table.time);
    let leading = identifier(&table.sliced_columns().next().unwrap_or(&table.time).name);
    let slice = if table.placement.sliced.is_some() {
        let place = list(names(table.sliced_columns().chain([&table.time])));
        let buckets = "?, ".repeat(table.sliced_columns().count());
        format!("({place}) >= ({buckets}{first}) AND ({place}) <= ({buckets}{last})")
    } else {
        format!("{leading} >= {first} AND {leading} <= {last}")
    };

    format!(
        "SELECT {} FROM {} WHERE {} AND {slice} ORDER BY {leading} {}{}",
        Vec::from_iter(selectors(table).0.iter().map(Selector::text)).join(", "),
        qualified(&table.source),
        all_equal(names(table.partition_columns())),
        if order == Order::Asc { "ASC" } else { "DESC" },
        // The filter works within one slice of one partition.
        if table.placement.is_filtered {
            " ALLOW FILTERING"
        } else {
            ""
        },
    )
}

/// Binds `Table::partition_columns`, with this many values of the first bucket column.
pub fn any_row(table: &Table, buckets: usize) -> String {
    let condition = |(place, column): (usize, &Column)| {
        if place == table.keys.len() {
            one_of(&column.name, buckets)
        } else {
            all_equal([&column.name])
        }
    };
    format!(
        "SELECT {} FROM {} WHERE {} LIMIT 1",
        identifier(&table.time.name),
        qualified(&table.source),
        Vec::from_iter(table.partition_columns().enumerate().map(condition)).join(" AND ")
    )
}

/// The texts of scans, which are built once for each table and not for each partition.
#[derive(Default)]
pub struct ScanTexts(RwLock<HashMap<(usize, Order), ScanText>>);

struct ScanText {
    text: Arc<str>,
    /// Its address is the key, so it must stay there.
    _table: Arc<Table>,
}

impl ScanTexts {
    pub fn get(&self, table: &Arc<Table>, order: Order) -> Arc<str> {
        let key = (Arc::as_ptr(table) as usize, order);
        if let Some(known) = self.0.read().get(&key) {
            return known.text.clone();
        }
        let text: Arc<str> = scan(table, order).into();
        let known = ScanText {
            text: text.clone(),
            _table: table.clone(),
        };
        self.0.write().insert(key, known);
        text
    }
}

/// Binds the first and last token and then, with a time column, the first and last time.
pub fn walk(
    source: &Source,
    selected: &[Column],
    partition_key: &[String],
    time: Option<&Column>,
    gives_every_row: bool,
) -> String {
    let token = format!("token({})", list(partition_key));
    let mut cql = format!(
        "SELECT {token}, {} FROM {} WHERE {token} >= ? AND {token} <= ?",
        list(names(selected)),
        qualified(source)
    );
    if let Some(time) = time {
        let name = identifier(&time.name);
        let (first, last) = time_markers(time);
        cql += &format!(" AND {name} >= {first} AND {name} <= {last}");
    }
    if !gives_every_row {
        cql += " PER PARTITION LIMIT 1";
    }
    if time.is_some() {
        cql += " ALLOW FILTERING";
    }
    cql
}

/// Binds the site, and then this many points. With none, it reads the whole site.
pub fn latest(table: &LatestTable, points: usize) -> String {
    let mut cql = format!(
        "SELECT {} FROM {} WHERE {}",
        list(names([&table.point, &table.time, &table.value])),
        qualified(&table.source),
        all_equal(names([&table.site]))
    );
    if points > 0 {
        cql += &format!(" AND {}", one_of(&table.point.name, points));
    }
    cql
}

/// Binds a token, and asks its replicas for next to nothing.
pub fn at_token(source: &Source, partition_key: &[String]) -> String {
    let token = format!("token({})", list(partition_key));
    format!(
        "SELECT {token} FROM {} WHERE {token} = ? LIMIT 1",
        qualified(source)
    )
}

pub fn sites(table: &LatestTable) -> String {
    format!(
        "SELECT DISTINCT {} FROM {}",
        identifier(&table.site.name),
        qualified(&table.source)
    )
}

pub fn add_column(source: &Source, column: &Column) -> String {
    format!(
        "ALTER TABLE {} ADD {} {}",
        qualified(source),
        identifier(&column.name),
        column.kind
    )
}

/// Binds the columns and then, if the rows expire, their lifetime.
pub fn insert(source: &Source, columns: &[&Column], expires: bool) -> String {
    let markers = vec!["?"; columns.len()].join(", ");
    format!(
        "INSERT INTO {} ({}) VALUES ({markers}){}",
        qualified(source),
        list(names(columns.iter().copied())),
        if expires { " USING TTL ?" } else { "" }
    )
}

pub fn delete(source: &Source, key: &[&Column]) -> String {
    format!(
        "DELETE FROM {} WHERE {}",
        qualified(source),
        all_equal(names(key.iter().copied()))
    )
}

/// Binds a timestamp, `Table::partition_columns`, and a range's start and end.
pub fn delete_range(table: &Table) -> String {
    let time = identifier(&table.time.name);
    format!(
        "DELETE FROM {} USING TIMESTAMP ? WHERE {} AND {time} >= ? AND {time} < ?",
        qualified(&table.source),
        all_equal(names(table.partition_columns()))
    )
}
