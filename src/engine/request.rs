//! One caller's access to the engine.

use std::sync::Arc;

use super::budget::admission::Admission;
use super::budget::estimates::LISTING_BYTES;
use super::budget::memory::Reservation;
use super::read::reader::{ReadOptions, Reader};
use super::read::slice::Slice;
use super::select::access::Scope;
use super::select::choice::{Choice, Matcher, What};
use super::select::fields::{self, Wanted};
use super::select::selection::Selection;
use super::select::selector::Selector;
use super::service::Engine;
use crate::answer::error::Result;
use crate::answer::notes::{Missing, Stats, Told};
use crate::catalog::Catalog;
use crate::store::scan::Room;
use crate::time::TimeRange;

/// Outside the engine, a request can only be given to a question, and asked how that went.
#[derive(Clone)]
pub struct Request {
    pub engine: Arc<Engine>,
    pub reader: Arc<Reader>,
    /// As it was when the request began.
    pub catalog: Arc<Catalog>,
    scope: Arc<Scope>,
    admission: Arc<Admission>,
}

impl Request {
    pub fn begin(
        engine: &Arc<Engine>,
        scope: &Arc<Scope>,
        admission: Arc<Admission>,
        options: ReadOptions,
    ) -> Result<Self> {
        Ok(Self {
            engine: engine.clone(),
            reader: engine.reader_within(options, admission.memory.room())?,
            scope: scope.clone(),

            catalog: engine.catalog(),
            admission,
        })
    }

    /// The instant from which the request's relative times count.
    pub fn now(&self) -> i64 {
        self.reader.bounds.now
    }

    pub fn memory(&self) -> &Reservation {
        &self.admission.memory
    }

    /// For a poll that this caller is the first to follow.
    pub fn room_for_polls(&self) -> Room {
        self.engine.places.room_for_polls(self.admission.tenant())
    }

    pub fn page_rows(&self) -> usize {
        self.engine.settings.page_rows
    }

    pub fn hint(&self) -> Option<String> {
        self.reader.findings.hint().text()
    }

    pub fn told(&self) -> Told {
        self.reader.findings.hint().told()
    }

    /// `None` unless the answer may be partial.
    pub fn missing(&self) -> Option<Vec<Missing>> {
        self.reader.findings.missing()
    }

    pub fn stats(&self) -> Stats {
        self.reader.stats()
    }

    fn selector(&self) -> Selector<'_> {
        Selector {
            described: &self.engine.settings.described,
            found: self.reader.tables(),
            catalog: &self.catalog,
        }
    }

    pub fn select(&self, what: &What, matchers: &[Matcher]) -> Result<Selection> {
        self.selector().select(&self.scope, what, matchers)
    }

    /// Takes the names that the caller may not read out of a matcher. It may be left with none.
    pub fn keep_within_scope(&self, what: &What, matcher: &mut Matcher) -> Result<()> {
        self.selector().keep_within(&self.scope, what, matcher)
    }

    pub fn covers_zone(&self, name: &str) -> bool {
        self.scope.covers_zone(name)
    }

    /// The chosen series and fields, over a range.
    pub async fn slice(&self, choice: &Choice, wanted: Wanted, range: TimeRange) -> Result<Slice> {
        let selection = self.select(&choice.what, &choice.matchers)?;
        let selection = if wanted == Wanted::Any {
            selection
        } else {
            selection.with_computed_points()
        };
        selection.require_chosen_points()?;
        if selection.needs_listing() {
            self.memory().reserve(LISTING_BYTES).await?;
        }
        let slice = self
            .engine
            .listings
            .slice(&selection, &self.reader, range)
            .await?;
        let fields = fields::choose(slice.table(), choice, wanted)?;
        Ok(slice
            .with_fields(fields)
            .with_qualities(choice.qualities.clone()))
    }
}
