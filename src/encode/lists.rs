//! The answers that are lists, such as trips and latest values, as the records of a file.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::records::{Columns, Records};
use crate::engine::select::choice::LABEL_PREFIX;
use crate::fleet::days::totals::{
    Anomaly, Day, LatestFix, OfVehicle, PlacedTrip, Ranked, VehicleId, Visit,
};
use crate::fleet::health::indicators::Health;
use crate::table::cell::Cell;
use crate::table::cell::CqlType::{self, Bigint, Boolean, Double, Text, Timestamp};
use crate::table::derived::double_or_null;
use crate::table::latest::LatestValue;
use crate::table::rows::Layout;

/// A column's name and type, and how an item gives its cell.
pub struct ListColumn<T> {
    name: String,
    kind: CqlType,
    cell: Box<dyn Fn(&T) -> Cell<'_> + Send + Sync>,
}

fn column<T>(
    name: &str,
    kind: CqlType,
    cell: impl Fn(&T) -> Cell<'_> + Send + Sync + 'static,
) -> ListColumn<T> {
    ListColumn {
        name: name.to_owned(),
        kind,
        cell: Box::new(cell),
    }
}

/// The columns of a part of an item, as columns of the item.
fn of_part<T, P: 'static>(
    columns: Vec<ListColumn<P>>,
    part: fn(&T) -> &P,
) -> impl Iterator<Item = ListColumn<T>>
where
    T: 'static,
{
    columns.into_iter().map(move |inner| {
        column(&inner.name.clone(), inner.kind, move |item: &T| {
            (inner.cell)(part(item))
        })
    })
}

pub trait Listed: Sized + Send + 'static {
    fn columns() -> Vec<ListColumn<Self>>;
}

pub struct List<T> {
    pub columns: Vec<ListColumn<T>>,
    pub items: Vec<T>,
}

impl<T> List<T> {
    pub fn header(&self) -> Columns {
        self.columns
            .iter()
            .map(|column| (column.name.clone(), column.kind))
            .collect()
    }
}

impl<T: Listed> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        Self {
            columns: T::columns(),
            items,
        }
    }
}

impl<T: Send + 'static> Records for List<T> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        (self.columns[column].cell)(&self.items[record])
    }
}

impl Listed for VehicleId {
    fn columns() -> Vec<ListColumn<Self>> {
        vec![
            column("device_id", Text, |id: &Self| Cell::Text(&id.device_id)),
            column("name", Text, |id: &Self| {
                Cell::text_or_null(id.name.as_deref())
            }),
        ]
    }
}

impl<T: Listed> Listed for OfVehicle<T> {
    fn columns() -> Vec<ListColumn<Self>> {
        let of_vehicle = of_part(VehicleId::columns(), |item: &Self| &item.vehicle);
        of_vehicle
            .chain(of_part(T::columns(), |item: &Self| &item.row))
            .collect()
    }
}

impl Listed for Ranked {
    fn columns() -> Vec<ListColumn<Self>> {
        let value = column("value", Double, |ranked: &Self| {
            double_or_null(ranked.value)
        });
        of_part(VehicleId::columns(), |ranked: &Self| &ranked.vehicle)
            .chain([value])
            .collect()
    }
}

impl Listed for PlacedTrip {
    fn columns() -> Vec<ListColumn<Self>> {
        let number = |name: &str, value: fn(&Self) -> Option<f64>| {
            column(name, Double, move |trip: &Self| double_or_null(value(trip)))
        };
        vec![
            column("start", Timestamp, |placed: &Self| {
                Cell::Int(placed.trip.start.0)
            }),
            column("end", Timestamp, |placed: &Self| {
                Cell::Int(placed.trip.end.0)
            }),
            number("duration_s", |placed| Some(placed.duration_s)),
            number("distance_m", |placed| Some(placed.trip.distance_m)),
            number("max_speed", |placed| placed.trip.max_speed),
            number("idle_s", |placed| Some(placed.trip.idle_s)),
            number("fuel_used_pct", |placed| placed.trip.fuel_used_pct),
            column("start_zone", Text, |placed: &Self| {
                Cell::text_or_null(placed.start_zone.as_deref())
            }),
            column("end_zone", Text, |placed: &Self| {
                Cell::text_or_null(placed.end_zone.as_deref())
            }),
            number("start_lat", |placed| Some(placed.trip.start_pos[1])),
            number("start_lon", |placed| Some(placed.trip.start_pos[0])),
            number("end_lat", |placed| Some(placed.trip.end_pos[1])),
            number("end_lon", |placed| Some(placed.trip.end_pos[0])),
            column("clipped", Boolean, |placed: &Self| {
                Cell::Bool(placed.trip.clipped)
            }),
        ]
    }
}

impl Listed for Day {
    fn columns() -> Vec<ListColumn<Self>> {
        let number = |name: &str, value: fn(&Self) -> Option<f64>| {
            column(name, Double, move |day: &Self| double_or_null(value(day)))
        };
        let count = |name: &str, value: fn(&Self) -> i64| {
            column(name, Bigint, move |day: &Self| Cell::Int(value(day)))
        };
        vec![
            column("day", Text, |day: &Self| Cell::Text(&day.day)),
            count("events", |day| day.totals.events),
            number("distance_m", |day| Some(day.totals.distance_m)),
            number("moving_s", |day| Some(day.totals.moving_s)),
            number("idle_s", |day| day.totals.idle_s),
            count("trips", |day| day.totals.trips),
            number("fuel_used_pct", |day| day.totals.fuel_used_pct),
            count("refuels", |day| day.totals.refuels),
            number("refuelled_pct", |day| Some(day.totals.refuelled_pct)),
            number("max_speed", |day| day.totals.max_speed),
            number("dwell_s", |day| Some(day.totals.dwell_s)),
            count("anomalies", |day| day.totals.anomalies),
        ]
    }
}

impl Listed for Health {
    fn columns() -> Vec<ListColumn<Self>> {
        let number = |name: &str, value: fn(&Self) -> Option<f64>| {
            column(name, Double, move |health: &Self| {
                double_or_null(value(health))
            })
        };
        vec![
            number("km_since_service", |health| health.km_since_service),
            number("engine_h_since_service", |health| {
                health.engine_h_since_service
            }),
            column("service_due_on", Text, |health: &Self| {
                Cell::text_or_null(health.service_due_on.as_deref())
            }),
            number("idle_share", |health| health.idle_share),
            number("parked_fuel_loss_pct", |health| health.parked_fuel_loss_pct),
            number("excess_fuel", |health| health.excess_fuel),
            column("flags", Text, |health: &Self| {
                Cell::Text(&health.flags_as_text)
            }),
        ]
    }
}

impl Listed for Visit {
    fn columns() -> Vec<ListColumn<Self>> {
        vec![
            column("zone", Text, |visit: &Self| Cell::Text(&visit.zone)),
            column("start", Timestamp, |visit: &Self| Cell::Int(visit.start.0)),
            column("end", Timestamp, |visit: &Self| Cell::Int(visit.end.0)),
            column("dwell_s", Double, |visit: &Self| {
                Cell::Double(visit.dwell_s)
            }),
            column("clipped", Boolean, |visit: &Self| Cell::Bool(visit.clipped)),
        ]
    }
}

impl Listed for Anomaly {
    fn columns() -> Vec<ListColumn<Self>> {
        vec![
            column("rule", Text, |anomaly: &Self| Cell::Text(&anomaly.rule)),
            column("start", Timestamp, |anomaly: &Self| {
                Cell::Int(anomaly.start.0)
            }),
            column("end", Timestamp, |anomaly: &Self| Cell::Int(anomaly.end.0)),
            column("peak", Double, |anomaly: &Self| {
                double_or_null(Some(anomaly.peak).filter(|peak| peak.is_finite()))
            }),
        ]
    }
}

/// It has a column for each label that one of the points has.
pub fn latest_values(items: Vec<LatestValue>, has_staleness: bool) -> List<LatestValue> {
    let mut columns = vec![
        column("point_id", Text, |value: &LatestValue| {
            Cell::Text(&value.latest.point)
        }),
        column("ts", Timestamp, |value: &LatestValue| {
            value.latest.time.map_or(Cell::Null, Cell::Int)
        }),
        column("value", Double, |value: &LatestValue| {
            double_or_null(value.latest.value.printed_number())
        }),
    ];
    columns.extend(has_staleness.then(|| {
        column("stale", Boolean, |value: &LatestValue| {
            value.is_stale.map_or(Cell::Null, Cell::Bool)
        })
    }));
    let descriptions = || {
        items
            .iter()
            .filter_map(|value| value.description.as_deref())
    };
    if descriptions().next().is_some() {
        columns.push(column("title", Text, |value: &LatestValue| {
            Cell::text_or_null(
                value
                    .description
                    .as_ref()
                    .and_then(|known| known.title.as_deref()),
            )
        }));
        let labels: BTreeSet<&str> = descriptions()
            .flat_map(|known| known.labels.keys().map(|key| &**key))
            .collect();
        for key in ["unit"].into_iter().chain(labels) {
            let is_taken = columns.iter().any(|column| column.name == key);
            let name = if is_taken {
                format!("{LABEL_PREFIX}{key}")
            } else {
                key.to_owned()
            };
            let key = key.to_owned();
            columns.push(column(&name, Text, move |value: &LatestValue| {
                Cell::text_or_null(
                    value
                        .description
                        .as_ref()
                        .and_then(|known| known.label(&key)),
                )
            }));
        }
    }
    List { columns, items }
}

pub fn positions(layout: Layout, items: Vec<LatestFix>, has_staleness: bool) -> List<LatestFix> {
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
