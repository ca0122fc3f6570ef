//! Removes some series from every derived table, and from the archive. It never touches raw rows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use super::archive::forget::ArchiveToClear;
use super::forgotten::{Choice, Forgotten};
use super::{Target, derived_rows};
use crate::answer::error::quote;
use crate::import::words::counted;
use crate::table::key::SeriesKey;
use crate::time::ALL_TIME;

const DELETIONS_AT_ONCE: usize = 16;
const MOST_NAMED_SERIES: usize = 5;

#[derive(Clone, Debug, clap::Args)]
pub struct ForgetOptions {
    #[command(flatten)]
    choice: Choice,
    /// Also take them out of this archive: a folder, s3://bucket/prefix or gs://bucket/prefix
    #[arg(long, value_name = "URL")]
    archive: Option<String>,
    /// Remove them. Without this, it only says what it would remove
    #[arg(long)]
    yes: bool,
}

impl ForgetOptions {
    pub async fn run(
        &self,
        target: &Target,
        retry_for: Duration,
        say: impl Fn(String),
    ) -> Result<()> {
        let tables = &target.backend.tables;
        let all = self.choice.resolve(tables)?;
        let archive = match &self.archive {
            Some(url) => Some(ArchiveToClear::open(url, tables, retry_for).await?),
            None => None,
        };
        for forgotten in &all {
            refuse_while_raw_rows_live(target, forgotten).await?;
        }
        let verb = if self.yes { "removed" } else { "would remove" };
        let (mut lines, mut unreadable) = (0, Vec::new());
        let mut tell = |place: &str, what: String| {
            lines += 1;
            say(format!("{place}: {verb} {what}"));
        };
        for forgotten in &all {
            self.clear_derived_tables(target, forgotten, &mut tell)
                .await?;
            if let Some(archive) = &archive {
                let mut cleared = archive.clear(forgotten, self.yes).await?;
                if cleared.rows > 0 {
                    let place = format!("the archive of {}", forgotten.table.name);
                    tell(
                        &place,
                        format!(
                            "{} from {}",
                            counted(cleared.rows, "row"),
                            counted(cleared.files, "file")
                        ),
                    );
                }
                unreadable.append(&mut cleared.unreadable);
            }
        }
        self.tell_of_latest_values(target, &say).await?;
        ensure!(
            unreadable.is_empty(),
            "these files of the archive may still have the series:\n{}",
            unreadable.join("\n")
        );
        match (lines, self.yes) {
            (0, _) => say("nothing is stored of those series, spelled just so".to_owned()),
            (_, false) => say("nothing was removed; give --yes to remove it".to_owned()),
            (_, true) => {}
        }
        Ok(())
    }

    async fn clear_derived_tables(
        &self,
        target: &Target,
        forgotten: &Forgotten,
        tell: &mut impl FnMut(&str, String),
    ) -> Result<()> {
        let reader = target.reader();
        // A job that is running may pack hours again while they go, so it looks twice.
        for is_first_look in [true, false].into_iter().take(1 + usize::from(self.yes)) {
            for table in &target.backend.tables.derived {
                let found = derived_rows::find(&reader, table, forgotten).await?;
                let what = format!("all that it has of {}", listed(&found.series));
                let is_worth_telling = is_first_look && !found.keys.is_empty();
                let deletions = stream::iter(found.keys)
                    .filter(|_| std::future::ready(self.yes))
                    .map(Ok);
                deletions
                    .try_for_each_concurrent(DELETIONS_AT_ONCE, |key| {
                        target.sink.delete(table, key)
                    })
                    .await?;
                if is_worth_telling {
                    tell(&table.source.to_string(), what);
                }
            }
        }
        Ok(())
    }

    /// The latest table is the writer's, as the raw rows are.
    async fn tell_of_latest_values(&self, target: &Target, say: impl Fn(String)) -> Result<()> {
        let Some(latest) = &target.backend.tables.latest else {
            return Ok(());
        };
        for site in &self.choice.sites {
            let key = latest
                .site
                .kind
                .parse_key(site)
                .map_err(anyhow::Error::msg)?;
            let points = target.reader().latest(key).await?.len();
            if points > 0 {
                say(format!(
                    "warning: your table {} still has {} of {}; delete them there",
                    latest.source,
                    counted(points, "latest value"),
                    quote(site)
                ));
            }
        }
        Ok(())
    }
}

/// The next job would only derive them again.
async fn refuse_while_raw_rows_live(target: &Target, forgotten: &Forgotten) -> Result<()> {
    let table = &forgotten.table;
    let living = target
        .reader()
        .bucket_extents(table, ALL_TIME, |series| forgotten.has(series))
        .await?;
    let living: BTreeSet<Arc<SeriesKey>> = living.into_iter().map(|(series, _)| series).collect();
    ensure!(
        living.is_empty(),
        "{} still has raw rows of {}. Delete those first, since `forget` never does. Nothing was removed",
        table.source,
        listed(&living)
    );
    Ok(())
}

fn listed(series: &BTreeSet<Arc<SeriesKey>>) -> String {
    if series.is_empty() {
        return "the job for those sites".to_owned();
    }
    let names = series.iter().take(MOST_NAMED_SERIES).map(|series| {
        series
            .texts
            .iter()
            .map(|text| quote(text))
            .collect::<Vec<_>>()
            .join("/")
    });
    let more = if series.len() > MOST_NAMED_SERIES {
        ", …"
    } else {
        ""
    };
    format!(
        "{} series ({}{more})",
        series.len(),
        Vec::from_iter(names).join(", ")
    )
}
