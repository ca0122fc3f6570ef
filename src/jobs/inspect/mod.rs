//! Describes an existing table from its schema and a sample of its partitions. Every guess is
//! tested against the sample and stated; what the sample cannot decide is refused, with the flag
//! that settles it.

mod buckets;
mod clock;
mod fields;
mod names;
pub mod options;
mod read_back;
pub mod sample;
mod search;
mod series;
mod shards;

use anyhow::{Result, bail, ensure};

use self::read_back::Witness;

use self::options::InspectOptions;
use self::options::Width;
pub use self::read_back::read_back;
use self::sample::Sampled;
use crate::store::cassandra::Cassandra;
use crate::table::Table;
use crate::table::cell::CqlType;
use crate::table::column::Column;
use crate::table::column::Source;

pub struct Inspection {
    pub table: Table,
    pub witnesses: Vec<Witness>,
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
    let unit = if time.kind.is_epoch() {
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
