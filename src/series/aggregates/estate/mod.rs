//! A report of very many points, from their sites' blocks. Any point that those cannot serve is read by itself.

mod line;
mod plan;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use self::line::{Month, Unfolder};
pub use self::plan::EstatePlan;
use super::recipes::lines_of;
use crate::answer::error::{Error, Result};
use crate::engine::line::{Line, LineBlock, Lines, whole_lines};
use crate::engine::read::blocks::BlockRead;
use crate::engine::read::reader::Holding;
use crate::engine::read::slice::Slice;
use crate::tiers::block::{self, Head};

const SITES_AT_ONCE: usize = 16;
const BLOCKS_AT_ONCE: usize = 16;

impl EstatePlan {
    /// Whether the slice's first, middle or last site has blocks of the range. If not, the others are unlikely to.
    pub async fn has_blocks(&self, slice: &Slice) -> Result<bool> {
        let series = slice.series();
        let mut samples = Vec::from_iter(
            [0, series.len() / 2, series.len().saturating_sub(1)]
                .into_iter()
                .filter_map(|place| series.get(place)),
        );
        samples.dedup_by_key(|sample| &sample.key.texts[0]);
        for sample in samples {
            if self
                .heads(&slice.with_series(vec![sample.clone()]), 0)
                .await?
                .is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The lines of the first reduction, or of both, in the order of the slice.
    pub fn lines(self: &Arc<Self>, slice: &Slice) -> Lines {
        let plan = self.clone();
        let of_site = move |site: Slice| aside(plan.clone().lines_of_site(site));
        let of_sites = stream::iter(sites(slice))
            .map(of_site)
            .buffered(SITES_AT_ONCE.min(self.at_once));
        of_sites
            .map_ok(|lines| stream::iter(lines).map(|line| Ok(LineBlock { lines: vec![line] })))
            .try_flatten()
            .boxed()
    }

    /// For each series, whether blocks serve it.
    pub async fn served(self: &Arc<Self>, slice: &Slice) -> Result<Vec<bool>> {
        let of_sites = stream::iter(sites(slice))
            .map(|site| async move { self.served_lines(&site).await })
            .buffered(SITES_AT_ONCE.min(self.at_once));
        of_sites
            .map_ok(|lines| Vec::from_iter(lines.iter().map(Option::is_some)))
            .try_concat()
            .await
    }

    async fn lines_of_site(self: Arc<Self>, site: Slice) -> Result<Vec<Line>> {
        let served = self.served_lines(&site).await?;
        let mut is_left = served.iter().map(Option::is_none);
        let left = site.only(|_| is_left.next() == Some(true));
        let mut others = whole_lines(lines_of(
            &self.request,
            &self.question,
            &left,
            &self.recipes,
        ))
        .await?
        .into_iter();
        Ok(served
            .into_iter()
            .filter_map(|line| line.or_else(|| others.next()))
            .collect())
    }

    /// For each series of one site, its line if the blocks can give it.
    async fn served_lines(self: &Arc<Self>, site: &Slice) -> Result<Vec<Option<Line>>> {
        let mut lines = Vec::from_iter(site.series().iter().map(|_| None));
        let Some(first) = self.heads(site, 0).await? else {
            return Ok(lines);
        };
        let blocks = first[0].blocks;
        let mut places: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (place, series) in site.series().iter().enumerate() {
            places
                .entry(block::number_of(&series.key.texts[1], blocks))
                .or_default()
                .push(place);
        }
        let mut first = Some(first);
        let mut tasks = Vec::new();
        for (number, places) in places {
            let members = site.with_series(
                places
                    .iter()
                    .map(|&place| site.series()[place].clone())
                    .collect(),
            );
            tasks.push((
                self.clone().lines_of_block(
                    members,
                    (number, blocks),
                    first.take_if(|_| number == 0),
                ),
                places,
            ));
        }
        let mut done = stream::iter(tasks)
            .map(|(task, places)| aside(task).map_ok(|found| places.into_iter().zip(found)))
            .buffer_unordered(BLOCKS_AT_ONCE.min(self.at_once));
        while let Some(found) = done.try_next().await? {
            found.for_each(|(place, line)| lines[place] = line);
        }
        Ok(lines)
    }

    fn read_of(&self, site: &Slice, number: usize) -> Option<BlockRead> {
        BlockRead::new(
            &self.request.reader,
            site.table(),
            &site.series().first()?.key.texts[0],
            number,
        )
    }

    /// A block's head for each month. `None` unless they all know the whole range.
    async fn heads(&self, site: &Slice, number: usize) -> Result<Option<Vec<Head>>> {
        let Some(read) = self.read_of(site, number) else {
            return Ok(None);
        };
        let heads = try_join_all(self.months.iter().map(|month| read.head(month.range))).await?;
        let serving = heads.into_iter().zip(&self.months).map(|(head, month)| {
            head.filter(|head| head.made_with == self.made_with && month.is_known_to(head))
        });
        Ok(serving
            .collect::<Option<Vec<Head>>>()
            .filter(|heads| heads.iter().all(|head| head.blocks == heads[0].blocks)))
    }

    async fn lines_of_block(
        self: Arc<Self>,
        members: Slice,
        (number, blocks): (usize, usize),
        known: Option<Vec<Head>>,
    ) -> Result<Vec<Option<Line>>> {
        let heads = match known {
            Some(heads) => Some(heads),
            None => self.heads(&members, number).await?,
        };
        let Some((heads, read)) = heads
            .filter(|heads| heads[0].blocks == blocks)
            .zip(self.read_of(&members, number))
        else {
            return Ok(Vec::new());
        };
        let mut memory = Holding::new(&self.request.reader);
        memory.grow_to(self.bytes_of_a_point * heads[0].members.len())?;
        let records = try_join_all(
            heads
                .iter()
                .zip(&self.months)
                .map(|(head, month)| read.records(head, month.range, &month.wanted)),
        )
        .await?;
        let Some(records) = records.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(Vec::new());
        };
        let months = heads
            .iter()
            .zip(&records)
            .map(|(head, records)| Month {
                head,
                records: records.bytes(),
            })
            .collect();
        let (mut unfolder, mut lines) = (Unfolder::new(&self, months), Vec::new());
        for id in members.line_ids(&self.question.choice.what) {
            lines.push(unfolder.line(id));
            tokio::task::coop::consume_budget().await;
        }
        Ok(lines)
    }
}

fn sites(slice: &Slice) -> Vec<Slice> {
    slice
        .series()
        .chunk_by(|a, b| a.key.keys[0] == b.key.keys[0])
        .map(|of_site| slice.with_series(of_site.to_vec()))
        .collect()
}

/// A task of its own lets the work use another core.
async fn aside<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    AbortOnDropHandle::new(tokio::spawn(work))
        .await
        .map_err(Error::internal)?
}
