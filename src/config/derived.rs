//! The tables that trendgate adds beside the user's.

use crate::fleet::days::device_days;
use crate::fleet::vehicles::device_names;
use crate::table::derived::Format;
use crate::tiers::{checkpoints, hourly_rollups, packed_rollups, sealed_days};

pub const FORMATS: [&Format; 6] = [
    &hourly_rollups::FORMAT,
    &packed_rollups::FORMAT,
    &sealed_days::FORMAT,
    &checkpoints::FORMAT,
    &device_days::FORMAT,
    &device_names::FORMAT,
];

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::days::totals::DayTotals;
    use crate::readings::feed::Consumer;
    use crate::readings::hour::Hour;
    use crate::table::derived::rows_of;
    use crate::testing::{readings, seeded, small_values};
    use crate::tiers::hourly_rollups;
    use crate::tiers::rolling::Hours;

    #[test]
    fn schema_cql_declares_every_column_of_every_format() {
        let schema = include_str!("../../schema.cql");
        for format in FORMATS {
            let (_, rest) = schema
                .split_once(&format!("telemetry.{} (", format.name))
                .unwrap();
            let (body, _) = rest.split_once("PRIMARY KEY").unwrap();
            let lines = body
                .lines()
                .map(|line| line.split([',', '-']).next().unwrap());
            let declared = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
            let declared: Vec<String> = declared.filter(|column| !column.is_empty()).collect();
            let table = format.table("telemetry");
            let columns = table
                .partition_columns()
                .chain([&table.time])
                .chain(&table.columns);
            let expected: Vec<String> = columns
                .map(|column| format!("{} {}", column.name, column.kind))
                .collect();
            assert_eq!(declared, expected);
        }
    }

    #[test]
    fn a_table_of_an_earlier_format_is_read_without_the_later_columns() {
        let mut table = device_days::FORMAT.table("old");
        table
            .columns
            .retain(|column| column.name != "parked_fuel_loss_pct");
        let totals = DayTotals {
            events: 3,
            distance_m: 5.0,
            max_speed: Some(7.0),
            parked_fuel_loss_pct: Some(1.0),
            ..DayTotals::default()
        };
        let batch = rows_of(&table, [device_days::row(0, "van", &totals, 0, &[])]);
        let read = device_days::read(&table, &batch).next().unwrap();
        assert_eq!(
            (read.device, read.totals),
            (
                "van",
                DayTotals {
                    parked_fuel_loss_pct: None,
                    ..totals
                }
            )
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_hour_reads_back_whatever_the_order_of_the_columns(
            readings in readings(small_values()),
            is_circular in any::<bool>(),
        ) {
            let mut table = hourly_rollups::FORMAT.table("any");
            table.columns.reverse();
            let mut hours = Hours::new(is_circular);
            hours.add_readings(&readings);
            let hours = hours.finish();
            let batch = hourly_rollups::rows(&table, &hours);
            let read: Vec<Hour> = hourly_rollups::read(&table, &batch, true).collect();
            prop_assert_eq!(read, hours);
        }
    }
}
