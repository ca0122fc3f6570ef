//! A day's file, of which only the pages that are asked for get read.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use object_store::ObjectMeta;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as PageBounds;
use parquet::file::page_index::index_reader::decode_column_index;
use parquet::file::statistics::Statistics;

use super::chunk::{Chunk, PagePlace, offset_index_of, overlap};
use super::contents::Contents;
use super::fault::Result;
use super::files::{Files, PieceId};
use super::note::DayNote;
use super::page;
use crate::table::Table;
use crate::table::batch::Values;
use crate::table::cell::{Cell, CqlType};

/// A value of a column that a file is sorted by. Text sorts by its bytes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Sorted<'a> {
    Null,
    Int(i64),
    Text(&'a [u8]),
}

impl<'a> Sorted<'a> {
    pub fn of(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Int(number) => Self::Int(number),
            Cell::Text(text) => Self::Text(text.as_bytes()),
            _ => Self::Null,
        }
    }
}

/// No value of a row group or a page lies outside them.
type Extremes<'a> = Option<(Sorted<'a>, Sorted<'a>)>;

fn extremes_of_group(column: &ColumnChunkMetaData) -> Extremes<'_> {
    Some(match column.statistics()? {
        Statistics::Int32(all) => (
            Sorted::Int((*all.min_opt()?).into()),
            Sorted::Int((*all.max_opt()?).into()),
        ),
        Statistics::Int64(all) => (Sorted::Int(*all.min_opt()?), Sorted::Int(*all.max_opt()?)),
        Statistics::ByteArray(all) => (
            Sorted::Text(all.min_bytes_opt()?),
            Sorted::Text(all.max_bytes_opt()?),
        ),
        _ => return None,
    })
}

fn extremes_of_page(bounds: &PageBounds, page: usize) -> Extremes<'_> {
    Some(match bounds {
        _ if page as u64 >= bounds.num_pages() => return None,
        PageBounds::INT32(all) => (
            Sorted::Int((*all.min_value(page)?).into()),
            Sorted::Int((*all.max_value(page)?).into()),
        ),
        PageBounds::INT64(all) => (
            Sorted::Int(*all.min_value(page)?),
            Sorted::Int(*all.max_value(page)?),
        ),
        PageBounds::BYTE_ARRAY(all) => (
            Sorted::Text(all.min_value(page)?),
            Sorted::Text(all.max_value(page)?),
        ),
        _ => return None,
    })
}

/// The page index of a row group.
struct Group {
    chunks: Vec<Chunk>,
    /// Only for the keys and the time.
    bounds: Vec<PageBounds>,
}

#[derive(Clone)]
pub struct OpenFile {
    files: Arc<Files>,
    object: Arc<ObjectMeta>,
    id: u64,
    contents: Arc<Contents>,
    table: Arc<Table>,
    /// That of the pages of its time and fields.
    owner: Option<u64>,
}

impl OpenFile {
    pub async fn open(
        files: &Arc<Files>,
        object: &Arc<ObjectMeta>,
        table: &Arc<Table>,
        owner: Option<u64>,
    ) -> Result<Self> {
        let id = PieceId::of_contents(object);
        let read = || {
            let (link, object) = (files.link.clone(), object.clone());
            async move { Contents::read(&link, &object).await }
        };
        let contents = files.piece(id, read).await?;
        Ok(Self {
            files: files.clone(),
            object: object.clone(),
            id: id.file,
            contents,
            table: table.clone(),
            owner,
        })
    }

    pub fn all_rows(&self) -> Range<usize> {
        0..self.contents.groups.last().map_or(0, |rows| rows.end)
    }

    pub fn note(&self) -> Option<&DayNote> {
        self.contents.footer.note.as_ref()
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        let columns = self
            .contents
            .footer
            .metadata
            .file_metadata()
            .schema_descr()
            .columns();
        columns.iter().position(|column| column.name() == name)
    }

    /// The type in which a key or the time is searched.
    pub fn sorted_kind(&self, column: usize) -> CqlType {
        match self.table.keys.get(column) {
            Some(key) if !key.kind.is_integer() => CqlType::Text,
            _ => CqlType::Bigint,
        }
    }

    fn columns(&self, group: usize) -> &[ColumnChunkMetaData] {
        self.contents.footer.metadata.row_group(group).columns()
    }

    fn groups_of(&self, rows: &Range<usize>) -> Vec<(usize, Range<usize>)> {
        let parts = self
            .contents
            .groups
            .iter()
            .map(|group| overlap(group, rows));
        parts
            .enumerate()
            .filter(|(_, part)| !part.is_empty())
            .collect()
    }

    fn piece_at(&self, offset: u64, owner: Option<u64>) -> PieceId {
        PieceId {
            file: self.id,
            offset,
            owner,
        }
    }

    /// Pieces that lie together, in one request.
    async fn read(&self, pieces: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let start = pieces.iter().map(|piece| piece.start).min().unwrap_or(0);
        let end = pieces.iter().map(|piece| piece.end).max().unwrap_or(0);
        let all = self.files.link.read_part(&self.object, start..end).await?;
        let cut = |piece: &Range<u64>| {
            let bytes = all.slice((piece.start - start) as usize..(piece.end - start) as usize);
            self.contents
                .checksums
                .check(piece.start, &bytes)
                .map(|()| bytes)
        };
        pieces.iter().map(cut).collect()
    }

    async fn read_one(&self, piece: Range<u64>) -> Result<Bytes> {
        Ok(self.read(&[piece]).await?.remove(0))
    }

    async fn group(&self, group: usize) -> Result<Arc<Group>> {
        let id = self.piece_at(offset_index_of(&self.columns(group)[0])?.start, None);
        self.files
            .piece(id, || self.clone().read_group(group))
            .await
    }

    async fn read_group(self, group: usize) -> Result<(Group, usize)> {
        let columns = self.columns(group);
        let of_offsets: Vec<_> = columns.iter().map(offset_index_of).collect::<Result<_>>()?;
        let sorted_columns = &columns[..=self.table.keys.len()];
        let of_bounds: Vec<_> = sorted_columns
            .iter()
            .map_while(ColumnChunkMetaData::column_index_range)
            .collect();
        let (offsets, bounds) = futures::try_join!(self.read(&of_offsets), self.read(&of_bounds))?;
        // The compact integers of an index take about four times the room once they are decoded.
        let bytes = 4 * offsets.iter().chain(&bounds).map(Bytes::len).sum::<usize>();
        let rows = &self.contents.groups[group];
        let chunks = columns
            .iter()
            .zip(offsets)
            .map(|(column, index)| Chunk::new(column, &index, rows.clone()));
        let bounds = columns
            .iter()
            .zip(bounds)
            .map(|(column, index)| decode_column_index(&index, column.column_type()));
        Ok((
            Group {
                chunks: chunks.collect::<Result<_>>()?,
                bounds: bounds.collect::<Result<_, _>>()?,
            },
            bytes,
        ))
    }

    async fn page(
        &self,
        (group, index): (usize, &Arc<Group>),
        (column, number): (usize, usize),
        kind: CqlType,
    ) -> Result<Arc<Values>> {
        let owner = self.owner.filter(|_| column >= self.table.keys.len());
        let start = index.chunks[column].pages[number].bytes.start;
        let read = || {
            let (file, index) = (self.clone(), index.clone());
            async move {
                let (chunk, metadata) = (&index.chunks[column], &file.columns(group)[column]);
                let pages = if column < file.table.keys.len() && chunk.is_small() {
                    // Any other series of the row group is then found without a request.
                    let all = file.with_dictionary(chunk, &chunk.pages).await?;
                    [&all[0][..], &all[1 + number]].concat().into()
                } else {
                    file.decodable(metadata, chunk, number).await?
                };
                let values = page::decode(metadata, pages, chunk.pages[number].rows.len(), kind)?;
                let bytes = values.bytes();
                Ok((values, bytes))
            }
        };
        self.files.piece(self.piece_at(start, owner), read).await
    }

    /// One page, after its dictionary if it needs one.
    async fn decodable(
        &self,
        column: &ColumnChunkMetaData,
        chunk: &Chunk,
        number: usize,
    ) -> Result<Bytes> {
        let page = self.read_one(chunk.pages[number].bytes.clone()).await?;
        if chunk.dictionary.is_empty() || !page::needs_dictionary(column, &page)? {
            return Ok(page);
        }
        let dictionary = self.with_dictionary(chunk, &[]).await?;
        Ok([&dictionary[0][..], &page].concat().into())
    }

    /// A chunk's dictionary, and then these pages. They must be the same each time.
    async fn with_dictionary(&self, chunk: &Chunk, pages: &[PagePlace]) -> Result<Arc<Vec<Bytes>>> {
        let read = || {
            let file = self.clone();
            let mut pieces = vec![chunk.dictionary.clone()];
            pieces.extend(pages.iter().map(|page| page.bytes.clone()));
            async move {
                let read = file.read(&pieces).await?;
                // A copy lets go of the connection's buffer, which may be far larger.
                let kept = Vec::from_iter(read.iter().map(|piece| Bytes::copy_from_slice(piece)));
                let bytes = size_of_val(&kept[..]) + kept.iter().map(Bytes::len).sum::<usize>();
                Ok((kept, bytes))
            }
        };
        let id = self.piece_at(chunk.dictionary.start, None);
        self.files.piece(id, read).await
    }

    /// Some rows of one column.
    pub async fn values(&self, column: usize, kind: CqlType, rows: Range<usize>) -> Result<Values> {
        let mut values = Values::new(kind, rows.len());
        for (group, rows) in self.groups_of(&rows) {
            let index = self.group(group).await?;
            let chunk = &index.chunks[column];
            let places = Vec::from_iter(chunk.pages_of(rows.clone()));
            let reads: Vec<_> = places
                .iter()
                .map(|&(number, _)| self.page((group, &index), (column, number), kind))
                .collect();
            for (page, (_, place)) in try_join_all(reads).await?.into_iter().zip(places) {
                overlap(&place.rows, &rows)
                    .for_each(|row| values.push(page.get(row - place.rows.start)));
            }
        }
        Ok(values)
    }

    /// The first of some rows whose value in a key or the time is not before a place, or else their end.
    /// The rows must be sorted by that column. It reads a page only if its extremes cannot tell.
    pub async fn first_not_before(
        &self,
        column: usize,
        rows: Range<usize>,
        is_before: impl Fn(Sorted<'_>) -> bool,
    ) -> Result<usize> {
        for (group, rows) in self.groups_of(&rows) {
            match extremes_of_group(&self.columns(group)[column]) {
                Some((_, most)) if is_before(most) => continue,
                Some((least, _)) if !is_before(least) => return Ok(rows.start),
                _ => {}
            }
            let index = self.group(group).await?;
            let chunk = &index.chunks[column];
            for (number, place) in chunk.pages_of(rows.clone()) {
                let mut open = overlap(&place.rows, &rows);
                match index
                    .bounds
                    .get(column)
                    .and_then(|bounds| extremes_of_page(bounds, number))
                {
                    Some((_, most)) if is_before(most) => continue,
                    Some((least, _)) if !is_before(least) => return Ok(open.start),
                    _ => {}
                }
                let page = self
                    .page((group, &index), (column, number), self.sorted_kind(column))
                    .await?;
                let end = open.end;
                while !open.is_empty() {
                    let middle = open.start.midpoint(open.end);
                    if is_before(Sorted::of(page.get(middle - place.rows.start))) {
                        open.start = middle + 1;
                    } else {
                        open.end = middle;
                    }
                }
                if open.start < end {
                    return Ok(open.start);
                }
            }
        }
        Ok(rows.end)
    }
}
