//! A day's file, of which only the pages that are asked for get read.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use object_store::ObjectMeta;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as PageBounds;
use parquet::file::page_index::index_reader::decode_column_index;
use parquet::file::statistics::Statistics;

use super::checksums::Checksums;
use super::chunk::{Chunk, PagePlace, offset_index_of, overlap};
use super::fault::{Fault, Result};
use super::files::{Files, PieceId};
use super::footer::Footer;
use super::link::version_of;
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

/// What is read of a file before any of its rows.
struct Contents {
    footer: Footer,
    checksums: Checksums,
    /// The rows of each row group.
    groups: Vec<Range<usize>>,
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
        let id = BuildHasherDefault::<DefaultHasher>::new()
            .hash_one((&object.location, version_of(object)));
        let read = || {
            let (link, object) = (files.link.clone(), object.clone());
            async move {
                let footer = Footer::read(&link, &object).await?;
                let checksums = Checksums::read(&link, &object, &footer).await?;
                let mut rows = 0..0;
                let mut groups = Vec::new();
                for group in footer.metadata.row_groups() {
                    rows = rows.end
                        ..rows.end + usize::try_from(group.num_rows()).map_err(Fault::damaged)?;
                    groups.push(rows.clone());
                }
                let bytes =
                    footer.metadata.memory_size() + 2 * footer.bytes.len() + checksums.bytes();
                Ok((
                    Contents {
                        footer,
                        checksums,
                        groups,
                    },
                    bytes,
                ))
            }
        };
        let contents = files
            .piece(
                PieceId {
                    file: id,
                    offset: 0,
                    owner: None,
                },
                read,
            )
            .await?;
        Ok(Self {
            files: files.clone(),
            object: object.clone(),
            id,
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
        (group, column): (usize, usize),
        chunk: &Chunk,
        place: &PagePlace,
        kind: CqlType,
    ) -> Result<Arc<Values>> {
        let owner = self.owner.filter(|_| column >= self.table.keys.len());
        let read = || {
            let (file, place, dictionary) = (self.clone(), place.clone(), chunk.dictionary.clone());
            async move {
                let column = &file.columns(group)[column];
                let mut pages = file.read_one(place.bytes).await?;
                if !dictionary.is_empty() && page::needs_dictionary(column, &pages)? {
                    pages = [&file.dictionary(dictionary).await?[..], &pages]
                        .concat()
                        .into();
                }
                let values = page::decode(column, pages, place.rows.len(), kind)?;
                let bytes = values.bytes();
                Ok((values, bytes))
            }
        };
        self.files
            .piece(self.piece_at(place.bytes.start, owner), read)
            .await
    }

    async fn dictionary(&self, place: Range<u64>) -> Result<Arc<Vec<u8>>> {
        let id = self.piece_at(place.start, None);
        let read = || {
            let file = self.clone();
            async move {
                file.read_one(place)
                    .await
                    .map(|bytes| (bytes.to_vec(), bytes.len()))
            }
        };
        self.files.piece(id, read).await
    }

    /// Some rows of one column.
    pub async fn values(&self, column: usize, kind: CqlType, rows: Range<usize>) -> Result<Values> {
        let mut values = Values::new(kind, rows.len());
        for (group, rows) in self.groups_of(&rows) {
            let index = self.group(group).await?;
            let chunk = &index.chunks[column];
            let places: Vec<&PagePlace> = chunk
                .pages_of(rows.clone())
                .map(|(_, place)| place)
                .collect();
            let reads: Vec<_> = places
                .iter()
                .map(|place| self.page((group, column), chunk, place, kind))
                .collect();
            for (page, place) in try_join_all(reads).await?.into_iter().zip(places) {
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
                    .page((group, column), chunk, place, self.sorted_kind(column))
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
