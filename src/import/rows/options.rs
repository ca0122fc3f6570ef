//! The flags that say how to read a file of rows.

use anyhow::Result;

use super::zones::Zone;
use crate::import::sheet::dates::DateOrder;
use crate::import::sheet::numbers::DecimalMark;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Readings,
    Events,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct LoadOptions {
    /// The site of readings whose file has no site column
    #[arg(long, value_name = "SITE")]
    pub site: Option<String>,
    /// The device of events whose file has no device column
    #[arg(long, value_name = "ID")]
    pub device: Option<String>,
    /// The zone or offset of times whose file states none, such as Europe/Zurich or -05:00
    /// [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = Zone::parse)]
    pub tz: Option<Zone>,
    /// Rename a column, by its heading or its position, or with FROM= ignore it; may be repeated
    #[arg(long = "column", value_name = "FROM=TO", value_parser = parse_rename)]
    pub renames: Vec<(String, String)>,
    /// How to read 03/04/2026, if the file does not show it
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The strftime format of every time, for a spelling that is not recognised; %s is epoch
    /// seconds
    #[arg(long, value_name = "FORMAT", conflicts_with = "date_order")]
    pub time_format: Option<String>,
    /// How to read 1,234, if the file does not show it
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
}

fn parse_rename(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(from, to)| (from.trim().to_owned(), to.trim().to_owned()))
        .ok_or_else(|| "use FROM=TO".to_owned())
}
