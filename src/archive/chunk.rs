//! Where the pages of one column of one row group lie.

use std::ops::Range;

use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::index_reader::decode_offset_index;

use super::fault::{Fault, Result};

const SMALL_PAGES_BYTES: u64 = 16_000;

pub struct Chunk {
    /// It is empty if there is no dictionary.
    pub dictionary: Range<u64>,
    pub pages: Vec<PagePlace>,
}

pub struct PagePlace {
    /// Counted from the start of the file.
    pub rows: Range<usize>,
    pub bytes: Range<u64>,
}

pub fn offset_index_of(column: &ColumnChunkMetaData) -> Result<Range<u64>> {
    column
        .offset_index_range()
        .ok_or_else(|| Fault::damaged("the file has no page index"))
}

impl Chunk {
    /// `rows` are those of its row group.
    pub fn new(
        column: &ColumnChunkMetaData,
        offset_index: &[u8],
        rows: Range<usize>,
    ) -> Result<Self> {
        let index = decode_offset_index(offset_index)?;
        let locations = index.page_locations();
        let starts = locations
            .iter()
            .map(|page| rows.start.saturating_add(page.first_row_index as usize));
        let edges: Vec<usize> = starts.chain([rows.end]).collect();
        if edges[0] != rows.start || !edges.is_sorted() {
            return Err(Fault::damaged("the page index is out of order"));
        }
        let place = |(page, edges): (
            &parquet::file::page_index::offset_index::PageLocation,
            &[usize],
        )| PagePlace {
            rows: edges[0]..edges[1],
            bytes: page.offset as u64
                ..page.offset.saturating_add(page.compressed_page_size.into()) as u64,
        };
        let pages: Vec<PagePlace> = locations.iter().zip(edges.windows(2)).map(place).collect();
        let dictionary = column.dictionary_page_offset().zip(pages.first());
        Ok(Self {
            dictionary: dictionary.map_or(0..0, |(start, first)| start as u64..first.bytes.start),
            pages,
        })
    }

    /// Whether it has a dictionary, and its pages add little to the cost of fetching that.
    pub fn is_small(&self) -> bool {
        let end = self.pages.last().map_or(0, |page| page.bytes.end);
        !self.dictionary.is_empty() && end.saturating_sub(self.dictionary.end) <= SMALL_PAGES_BYTES
    }

    /// The pages that have any of these rows, each with its number.
    pub fn pages_of(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, &PagePlace)> {
        let first = self
            .pages
            .partition_point(|page| page.rows.end <= rows.start);
        self.pages
            .iter()
            .enumerate()
            .skip(first)
            .take_while(move |(_, page)| page.rows.start < rows.end)
    }
}

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}
