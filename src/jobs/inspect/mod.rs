//! Describes an existing table from its schema and a sample of its partitions. Every guess is
//! tested against the sample and stated; what the sample cannot decide is refused, with the flag
//! that settles it.

mod buckets;
mod clock;
mod fields;
mod names;
mod read_back;
mod search;
mod series;
mod shards;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use self::clock::Clock;
use self::read_back::Witness;
pub use self::read_back::read_back;
use crate::import::words::counted;
use crate::store::cassandra::{Cassandra, SampledRow};
use crate::table::Table;
use crate::table::cell::{CqlType, Key};
use crate::table::column::{Column, EpochUnit, Source};
use crate::table::key::SeriesKey;
use crate::table::schema::SchemaColumn;
use crate::time::ALL_TIME;
use crate::time::period::Period;
use crate::time::text::parse_zone;
use crate::time::zone::Tz;

const MOST_WITNESSES: usize = 200;

#[derive(Clone, Copy)]
enum Width {
    None,
    Of(Period),
}

fn parse_width(text: &str) -> Result<Width, String> {
    if text.eq_ignore_ascii_case("none") {
        Ok(Width::None)
    } else {
        text.parse().map(Width::Of)
    }
}

#[derive(Default, clap::Args)]
pub struct InspectOptions {
    /// The number of shards; 0 says that the table has none
    #[arg(long, value_name = "N")]
    shards: Option<u16>,
    /// The partition key column that is the shard
    #[arg(long, value_name = "NAME")]
    shard_column: Option<String>,
    /// The zone in which the writer works out its buckets
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    bucket_tz: Option<Tz>,
    /// The width of a bucket, such as 1h, 1d, 1w or 1mo; or none
    #[arg(long, value_name = "WIDTH", value_parser = parse_width)]
    bucket_width: Option<Width>,
    /// The clustering column that is the time
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// A clustering column after the time that names a series; may be repeated
    #[arg(long = "key", value_name = "NAME")]
    keys: Vec<String>,
    /// A column that names no series, though it looks so; may be repeated
    #[arg(long = "not-key", value_name = "NAME")]
    not_keys: Vec<String>,
    /// The unit of an integer time column: s, ms, us or ns
    #[arg(
        long,
        value_name = "UNIT",
        value_parser = |text: &str| serde_json::from_value::<EpochUnit>(text.into())
    )]
    time_unit: Option<EpochUnit>,
    /// Ask for hourly rollups
    #[arg(long)]
    rollup: bool,
}

/// A table's columns, and some of its rows.
struct Sampled {
    /// The primary key, which starts with the partition key.
    key: Vec<Column>,
    partition_key_len: usize,
    fields: Vec<Column>,
    rows: Vec<SampledRow>,
}

/// The rows that agree in every key column before the time.
#[derive(Clone)]
struct Sample {
    key: Vec<Key>,
    /// Those of the first and the last.
    times: Vec<i64>,
    rows: usize,
}

pub struct Inspection {
    pub table: Table,
    pub witnesses: Vec<Witness>,
}

fn key_columns(found: &[SchemaColumn], part: &str) -> Result<Vec<Column>> {
    let column = |found: &SchemaColumn| {
        let kind = found.kind().with_context(|| {
            format!(
                "the {part} column {:?} is {}, which trendgate cannot read",
                found.name, found.type_name
            )
        })?;
        Ok(Column::new(&found.name, kind))
    };
    found.iter().map(column).collect()
}

impl Sampled {
    async fn read(cassandra: &Cassandra, source: &Source, say: &impl Fn(String)) -> Result<Self> {
        let schema = cassandra.schema(source).await?;
        let schema = schema.with_context(|| {
            format!("the cluster has no table {source}; names are case-sensitive")
        })?;
        let partition_key = key_columns(&schema.partition_key, "partition key")?;
        let clustering = key_columns(&schema.clustering, "clustering")?;
        ensure!(
            !clustering.is_empty(),
            "{source} has no clustering column, so its rows cannot be read by a range of time"
        );
        let mut fields = Vec::new();
        for column in &schema.others {
            match column.kind().filter(|kind| kind.can_be_field()) {
                Some(kind) => fields.push(Column::new(&column.name, kind)),
                None => say(format!(
                    "warning: {:?} is left out, since its type is {}",
                    column.name, column.type_name
                )),
            }
        }
        let partitions = cassandra
            .sample(source, &partition_key, &clustering, &fields)
            .await?;
        let count = counted(partitions.len(), "partition");
        let rows = partitions.concat();
        ensure!(
            !rows.is_empty(),
            "{source} has no rows to test a guess against, and no flag such as --bucket-width or \
             --shards can stand in for them; write a few, or write the config by hand"
        );
        say(format!("sample: the first and last rows of {count}"));
        Ok(Self {
            partition_key_len: partition_key.len(),
            key: [partition_key, clustering].concat(),
            fields,
            rows,
        })
    }

    /// Each row whose time can be served, with that time.
    fn timed_rows<'a>(&'a self, clock: &'a Clock) -> impl Iterator<Item = (&'a SampledRow, i64)> {
        let rows = self.rows.iter().zip(&clock.times);
        rows.filter_map(|(row, time)| Some((row, time.filter(|&time| ALL_TIME.contains(time))?)))
    }

    fn samples(&self, clock: &Clock) -> Vec<Sample> {
        let mut groups: BTreeMap<&[Key], Vec<i64>> = BTreeMap::new();
        for (row, time) in self.timed_rows(clock) {
            groups.entry(&row.key[..clock.at]).or_default().push(time);
        }
        let sample = |(key, times): (&[Key], Vec<i64>)| Sample {
            key: key.to_vec(),
            times: times
                .iter()
                .min()
                .into_iter()
                .chain(times.iter().max())
                .copied()
                .collect(),
            rows: times.len(),
        };
        groups.into_iter().map(sample).collect()
    }

    /// Rows from all over the samples that were kept. `keys` are the places of the series' keys.
    fn witnesses(&self, clock: &Clock, samples: &[Sample], keys: &[usize]) -> Vec<Witness> {
        let kept: BTreeMap<&[Key], &[i64]> = samples
            .iter()
            .map(|sample| (&sample.key[..], &sample.times[..]))
            .collect();
        let is_kept = |&(row, time): &(&SampledRow, i64)| {
            kept.get(&row.key[..clock.at])
                .is_some_and(|ends| ends.contains(&time))
        };
        let rows: Vec<_> = self.timed_rows(clock).filter(is_kept).collect();
        let witness = |&(row, time): &(&SampledRow, i64)| Witness {
            series: SeriesKey::new(keys.iter().map(|&at| row.key[at].clone()).collect()),
            time,
        };
        rows.iter()
            .step_by(rows.len().div_ceil(MOST_WITNESSES).max(1))
            .map(witness)
            .collect()
    }

    fn columns(&self, places: &[usize]) -> Vec<Column> {
        places.iter().map(|&at| self.key[at].clone()).collect()
    }
}

fn names_of(columns: &[Column]) -> Vec<&String> {
    columns.iter().map(|column| &column.name).collect()
}

/// Refuses a key that cannot be one, or that looks like a bucket whose rule was not found.
fn check_keys(keys: &[Column], has_bucket: bool, options: &InspectOptions) -> Result<()> {
    let is_settled = options
        .bucket_width
        .is_some_and(|width| has_bucket || matches!(width, Width::None));
    for Column { name, kind, .. } in keys {
        ensure!(
            kind.can_be_key(),
            "the key column {name:?} fits no bucket rule on the sample, and a {kind} cannot name a \
             series. If it is a bucket, give the writer's --bucket-width and --bucket-tz"
        );
        if !is_settled && names::suggests_time(name) && *kind != CqlType::Uuid {
            bail!(
                "the key column {name:?} ({kind}) fits no bucket rule on the sample. Give \
                 --bucket-tz or --bucket-width if it is a bucket, --shards N if it is a shard, or \
                 --bucket-width none if it names a series"
            );
        }
    }
    Ok(())
}

/// `say` gets a line for each thing that was inferred.
pub async fn inspect(
    cassandra: &Cassandra,
    source: Source,
    options: &InspectOptions,
    say: impl Fn(String),
) -> Result<Inspection> {
    let sampled = Sampled::read(cassandra, &source, &say).await?;
    let clock = clock::infer(&sampled, options)?;
    let time = sampled.key[clock.at].clone();
    let unit = if time.kind.is_integer() {
        format!(" of epoch {:?}", clock.unit).to_lowercase()
    } else {
        String::new()
    };
    say(format!("time: {:?}, a {}{unit}", time.name, time.kind));

    let before_time = &sampled.key[..clock.at];
    let mut samples = sampled.samples(&clock);
    ensure!(
        !samples.is_empty(),
        "no sampled row has a time in the years 1 to 9999"
    );
    buckets::set_unbucketed_aside(before_time, &mut samples, options, &say);
    buckets::set_strays_aside(before_time, &mut samples, options, &say);
    let bucket = buckets::infer(before_time, &samples, options, &say)?;
    let bucket_columns = || bucket.iter().flat_map(|rule| &rule.columns);
    let mut rest: Vec<(usize, &Column)> = before_time.iter().enumerate().collect();
    rest.retain(|(_, column)| bucket_columns().all(|(spelled, _)| spelled.name != column.name));
    let shards = shards::infer(&rest, &samples, options, &say)?;
    rest.retain(|(_, column)| {
        shards
            .as_ref()
            .is_none_or(|shards| shards.column.name != column.name)
    });

    let mut key_places: Vec<usize> = rest.into_iter().map(|(at, _)| at).collect();
    check_keys(&sampled.columns(&key_places), bucket.is_some(), options)?;
    let (later_keys, ties) = series::after_time(&sampled, clock.at, options);
    key_places.extend(&later_keys);
    series::check_unmixed(&sampled, &key_places, options)?;
    let (keys, ties) = (sampled.columns(&key_places), sampled.columns(&ties));
    if let Some(unknown) = options
        .keys
        .iter()
        .find(|given| !names_of(&keys).contains(given))
    {
        bail!("--key {unknown}: no column of that name in the primary key can name a series");
    }
    say(format!("keys: {:?}", names_of(&keys)));
    if !later_keys.is_empty() {
        say(format!(
            "note: each value of {:?}, after the time, is a series of its own; --not-key NAME \
             takes them together",
            names_of(&sampled.columns(&later_keys))
        ));
    }
    if !ties.is_empty() {
        say(format!(
            "note: rows of one time are told apart by {:?}; trends and aggregates take all of them \
             together, unless --key NAME says that one names a series",
            names_of(&ties)
        ));
    }

    let rows = Table::of_rows(
        source,
        (time, clock.unit),
        ties,
        fields::infer(&sampled, &say),
    );
    Ok(Inspection {
        table: Table {
            keys,
            bucket,
            shards,
            is_rolled_up: options.rollup,
            ..rows
        },
        witnesses: sampled.witnesses(&clock, &samples, &key_places),
    })
}
