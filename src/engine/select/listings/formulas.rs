//! The inputs of the computed points among some series.

use std::sync::Arc;

use super::Listings;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::computed;
use crate::catalog::series::Series;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::select::selection::Selection;

impl Listings {
    /// Binds each computed point of a slice to its inputs.
    pub(super) async fn with_formulas(
        &self,
        slice: Slice,
        selection: &Selection,
        reader: &Reader,
    ) -> Result<Slice> {
        let is_computed = |series: &Series| {
            series
                .description
                .as_ref()
                .is_some_and(|known| known.is_computed)
        };
        let Some(first) = slice.series().iter().find(|series| is_computed(series)) else {
            return Ok(slice);
        };
        if !selection.takes_computed || !slice.table().keys[1].kind.is_text() {
            return Err(Error::new(
                Code::BadParameter,
                format!(
                    "{} is computed, so it has no rows. Ask for its trend, states, aggregates or latest value.",
                    quote(&first.name)
                ),
            ));
        }
        let mut bound = Vec::new();
        for of_site in slice
            .series()
            .chunk_by(|a, b| a.key.keys[0] == b.key.keys[0])
        {
            let name = &of_site[0].key.texts[0];
            let site = computed::Site::new(&selection.catalog, name);
            let needs_points =
                site.needs_its_points() && of_site.iter().any(|series| is_computed(series));
            let stored = if needs_points {
                self.whole_site(reader, name).await?
            } else {
                Arc::default()
            };
            let site = site.with_points(stored.iter().map(|latest| &*latest.point));
            for series in of_site {
                if !is_computed(series) {
                    bound.push(series.clone());
                    continue;
                }
                let refuse = |why: String| {
                    Error::new(
                        Code::BadParameter,
                        format!("{} cannot be computed: {why}.", quote(&series.name)),
                    )
                };
                let computed = Some(Arc::new(site.bind(&series.key.texts[1]).map_err(refuse)?));
                bound.push(Arc::new(Series {
                    computed,
                    ..(**series).clone()
                }));
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(slice.with_series(bound))
    }
}
