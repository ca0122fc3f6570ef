//! The flags that settle what a sample cannot.

use anyhow::Result;

use crate::table::column::EpochUnit;
use crate::time::period::Period;
use crate::time::text::parse_zone;
use crate::time::zone::Tz;

#[derive(Clone, Copy)]
pub enum Width {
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
    pub shards: Option<u16>,
    /// The partition key column that is the shard
    #[arg(long, value_name = "NAME")]
    pub shard_column: Option<String>,
    /// The zone in which the writer works out its buckets
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    pub bucket_tz: Option<Tz>,
    /// The width of a bucket, such as 1h, 1d, 1w or 1mo; or none
    #[arg(long, value_name = "WIDTH", value_parser = parse_width)]
    pub bucket_width: Option<Width>,
    /// The clustering column that is the time
    #[arg(long, value_name = "NAME")]
    pub time_column: Option<String>,
    /// A clustering column after the time that names a series; may be repeated
    #[arg(long = "key", value_name = "NAME")]
    pub keys: Vec<String>,
    /// A column that names no series, though it looks so; may be repeated
    #[arg(long = "not-key", value_name = "NAME")]
    pub not_keys: Vec<String>,
    /// The unit of an integer time column: s, ms, us or ns
    #[arg(
        long,
        value_name = "UNIT",
        value_parser = |text: &str| serde_json::from_value::<EpochUnit>(text.into())
    )]
    pub time_unit: Option<EpochUnit>,
    /// Ask for hourly rollups
    #[arg(long)]
    pub rollup: bool,
}
