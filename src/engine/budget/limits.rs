//! The bounds on one request. Each refusal names the flag that sets its bound.

use std::time::Duration;

use humantime::parse_duration;

use crate::answer::error::{Code, Error, Result, quote};
use crate::table::column::Field;
use crate::table::states::States;

/// A report may compute this many times `--max-windows` on the way to its answer.
pub const WORK_FOR_EACH_WINDOW: usize = 100;

/// Labels count too, so a low `--max-windows` does not lower the limit below this.
const FEWEST_HELD_VALUES: usize = 1_000_000;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Series in a request
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub max_series: usize,
    /// Series in a request that combines, ranks or exports aggregates, or is about the fleet
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    pub max_report_series: usize,
    /// Partitions in a request, after rollups are chosen
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub max_partitions: usize,
    /// Rows read for a JSON answer
    #[arg(long, value_name = "N", default_value_t = 10_000_000)]
    pub max_rows_read: usize,
    /// Rows in a JSON page
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub max_page_rows: usize,
    /// Columns in a trend
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub max_width: usize,
    /// Windows times series in an answer
    #[arg(long, value_name = "N", default_value_t = 2_000_000)]
    pub max_windows: usize,
    /// Longest that a reading holds, for time_mean and the other statistics of held values
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = parse_duration)]
    pub max_hold: Duration,
    /// Serve no raw row older than this [default: no bound]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub retention: Option<Duration>,
}

impl Limits {
    /// For jobs, which read whatever there is.
    pub const NONE: Self = Self {
        max_series: usize::MAX,
        max_report_series: usize::MAX,
        max_partitions: usize::MAX,
        max_rows_read: usize::MAX,
        max_page_rows: usize::MAX,
        max_width: usize::MAX,
        max_windows: usize::MAX,
        max_hold: Duration::from_secs(86_400),
        retention: None,
    };

    pub fn check_series(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_series,
            "series",
            ("max-series", ""),
            "Name fewer series",
        )
    }

    /// Narrow charts may be more, as long as they have no more columns in all than the usual ones would.
    pub fn check_charts(&self, count: usize, width: usize) -> Result<()> {
        const USUAL_WIDTH: usize = 1_000;
        if count.saturating_mul(width) <= self.max_series.saturating_mul(USUAL_WIDTH) {
            self.check_report_series(count)
        } else {
            self.check_series(count)
        }
    }

    /// A field of free text has more states than a request can keep.
    pub fn check_states(&self, fields: &[Field]) -> Result<()> {
        let Some(field) = fields
            .iter()
            .find(|field| field.states.as_ref().is_some_and(States::is_full))
        else {
            return Ok(());
        };
        let detail = format!(
            "The field {} has too many different texts to be a state. Shorten from and to, or read its rows.",
            quote(&field.name)
        );
        Err(Error::new(Code::LimitExceeded, detail))
    }

    pub fn check_report_series(&self, count: usize) -> Result<()> {
        let limit = self.max_report_series.max(self.max_series);
        check(
            count,
            limit,
            "series",
            ("max-report-series", ""),
            "Choose fewer series",
        )
    }

    /// Each series and driver of a baseline has a year of hours, however short the range is.
    pub fn check_learned_hours(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_windows,
            "hours, with a year of each series' history",
            ("max-windows", ""),
            "Choose fewer series or a shorter range",
        )
    }

    /// The series or values in one of PromQL's lists.
    pub fn check_listed_series(&self, count: usize) -> Result<()> {
        let limit = self.max_report_series.saturating_mul(10);
        check(
            count,
            limit,
            "series listed",
            ("max-report-series", ", which is a tenth of it"),
            "Name a site, give limit=",
        )
    }

    /// A percentile holds its readings in memory, so this limit binds a file too.
    pub fn check_percentile_readings(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_rows_read,
            "readings for its percentile",
            ("max-rows-read", ""),
            "Shorten from and to, choose fewer series, reduce them first with of=mean:1h",
        )
    }

    /// What a PromQL query holds at once: its operands, and their labels at 32 bytes for a value.
    pub fn check_held_values(&self, count: usize) -> Result<()> {
        let limit = self.max_windows.saturating_mul(3).max(FEWEST_HELD_VALUES);
        check(
            count,
            limit,
            "values and labels at once",
            ("max-windows", ", which is a third of it"),
            "Use a longer step, fewer series or shorter labels",
        )
    }

    pub fn check_partitions(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_partitions,
            "partitions",
            ("max-partitions", ""),
            "Shorten from and to, or name fewer series",
        )
    }

    /// For a search that has so far found nothing.
    pub fn check_look_back(&self, partitions: usize) -> Result<()> {
        check(
            partitions,
            self.max_partitions,
            "partitions",
            ("max-partitions", ""),
            "Some of its series have long been silent. Shorten within",
        )
    }

    pub fn check_rows_read(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_rows_read,
            "rows read",
            ("max-rows-read", ""),
            "Shorten from and to, or name fewer series",
        )
    }

    pub fn check_page_rows(&self, limit: usize) -> Result<()> {
        check(
            limit,
            self.max_page_rows,
            "rows in a page",
            ("max-page-rows", ""),
            "Lower limit and follow the cursor, or use format=csv",
        )
    }

    pub fn check_width(&self, width: usize) -> Result<()> {
        check(
            width,
            self.max_width,
            "columns",
            ("max-width", ""),
            "Lower width",
        )
    }

    pub fn check_spans(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_windows / 4,
            "spans",
            ("max-windows", ", which is four times it"),
            "Give width=, or shorten from and to",
        )
    }

    pub fn check_windows(&self, count: usize) -> Result<()> {
        check(
            count,
            self.max_windows,
            "windows × series",
            ("max-windows", ""),
            "Use a longer step or a shorter range",
        )
    }
}

/// `relation` says how the flag stands to the limit, if it is not the limit itself.
fn check(
    count: usize,
    limit: usize,
    what: &str,
    (flag, relation): (&'static str, &str),
    remedy: &str,
) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let detail = format!(
        "This request needs {count} {what} or more, and the limit is {limit}. {remedy}, or raise \
         --{flag}{relation}."
    );
    Err(Error::new(Code::LimitExceeded, detail).for_reason(flag))
}
