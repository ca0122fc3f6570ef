//! A CSV file as people save it: any usual separator and line end, with blank rows and a title above the header.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::LoadOptions;
use super::columns::names_the_time;
use super::dates::looks_like_a_time;
use crate::model::error::quote;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The header must be among this many rows, and bytes.
const TOP_ROWS: usize = 50;
const TOP_BYTES: u64 = 16_000_000;

/// Turns CRLF and CR into LF, so that line numbers are an editor's.
struct Newlines<R> {
    text: R,
    follows_return: bool,
}

impl<R: Read> Read for Newlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            for index in 0..read {
                let byte = buffer[index];
                if !(std::mem::replace(&mut self.follows_return, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}

pub struct Record {
    pub line: u64,
    /// Trimmed, or why the row cannot be read.
    pub fields: Result<Vec<String>, String>,
}

/// The rows that are not blank.
pub struct Records {
    reader: csv::Reader<Box<dyn Read + Send>>,
    record: csv::ByteRecord,
    separator: u8,
    /// The header's line and number of fields, once it is known.
    header: Option<(u64, usize)>,
}

impl Records {
    fn open(path: &Path, separator: u8, most_bytes: u64) -> Result<Self> {
        let text =
            encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?.take(most_bytes));
        let text: Box<dyn Read + Send> = Box::new(Newlines { text, follows_return: false }.chain(&b"\n"[..]));
        let reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        Ok(Self { reader, record: csv::ByteRecord::new(), separator, header: None })
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte()
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        while self.reader.read_byte_record(&mut self.record)? {
            let inner_lines = self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            // An unclosed quote has swallowed the last line end too.
            let line = (self.reader.position().line() - inner_lines - u64::from(!self.reader.is_done())).max(1);
            let fields = self.fields();
            let is_blank = fields.as_ref().is_ok_and(|fields| fields.iter().all(String::is_empty));
            if !is_blank && self.header.is_none_or(|(header, _)| line > header) {
                return Ok(Some(Record { line, fields }));
            }
        }
        Ok(None)
    }

    fn fields(&self) -> Result<Vec<String>, String> {
        let text = |bytes: &[u8]| {
            str::from_utf8(bytes).map(unquoted).map_err(|_| "not UTF-8; save the file as CSV UTF-8".to_owned())
        };
        let mut fields: Vec<String> = self.record.iter().map(text).collect::<Result<_, _>>()?;
        let Some((_, width)) = self.header.filter(|_| fields.iter().any(|field| !field.is_empty())) else {
            return Ok(fields);
        };
        let holds_a_row = |field: &String| {
            field.lines().skip(1).any(|line| line.matches(char::from(self.separator)).count() + 1 >= width)
        };
        if fields.iter().any(holds_a_row) {
            return Err("a quote is not closed, and takes in the rows after it".to_owned());
        }
        if fields.len() < width || fields[width..].iter().any(|extra| !extra.is_empty()) {
            let advice = if fields.len() > width {
                "; a value that holds the separator, as a decimal comma does, needs quotes"
            } else {
                ""
            };
            return Err(format!("it has {} fields and the header {width}{advice}", fields.len()));
        }
        fields.truncate(width);
        Ok(fields)
    }
}

/// After a space, a quote is no quote to a CSV parser, but it is one to the person who typed it.
fn unquoted(field: &str) -> String {
    let trimmed = field.trim();
    let inner = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| field.starts_with(' '));
    let text = inner.map_or(trimmed, str::trim);
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

pub struct Sheet {
    path: PathBuf,
    separator: u8,
    header_line: u64,
    lines_above: usize,
    pub header: Vec<String>,
    pub bytes: u64,
}

type TopRows = Vec<(u64, Vec<String>)>;

fn is_wide(row: &[String]) -> bool {
    row.iter().filter(|field| !field.is_empty()).count() >= 2
}

impl Sheet {
    pub fn open(path: &Path, options: &LoadOptions) -> Result<Self> {
        let file = std::fs::metadata(path).context("cannot read the file")?;
        ensure!(file.is_file(), "it is not a plain file, and it has to be read twice");
        let (mut tops, mut unreadable): (Vec<(u8, TopRows)>, _) = (Vec::new(), None);
        for separator in SEPARATORS {
            let (mut records, mut rows) = (Records::open(path, separator, TOP_BYTES)?, Vec::new());
            while rows.len() < TOP_ROWS
                && let Some(Record { line, fields }) = records.next()?
            {
                rows.push((
                    line,
                    fields
                        .inspect_err(|cause| _ = unreadable.get_or_insert(format!("line {line} is {cause}")))
                        .unwrap_or_default(),
                ));
            }
            tops.push((separator, rows));
        }
        ensure!(tops.iter().any(|(_, rows)| !rows.is_empty()), "the file is empty");
        let could_be_header = |row: &[String]| is_wide(row) && !row.iter().any(|field| looks_like_a_time(field));
        let by_name = |rows: &TopRows| {
            rows.iter()
                .position(|(_, row)| could_be_header(row) && row.iter().any(|name| names_the_time(name, options)))
        };
        let by_place = |rows: &TopRows| {
            rows.windows(2).position(|pair| {
                could_be_header(&pair[0].1) && pair[1].1.iter().take(2).any(|field| looks_like_a_time(field))
            })
        };
        let find = |locate: &dyn Fn(&TopRows) -> Option<usize>| {
            let found = tops.iter().rev().filter_map(|(separator, rows)| Some((*separator, rows, locate(rows)?)));
            // A header of one layout can look like a wider one of another; the first row under it tells them apart.
            found.max_by_key(|(_, rows, at)| {
                (rows.get(at + 1).is_some_and(|(_, row)| row.len() >= rows[*at].1.len()), rows[*at].1.len())
            })
        };
        let Some((separator, rows, at)) = find(&by_name).or_else(|| find(&by_place)) else {
            bail!(unreadable.unwrap_or_else(|| {
                let first =
                    tops.first().and_then(|(_, rows)| rows.first()).map(|(_, row)| row.join(",")).unwrap_or_default();
                format!(
                    "no header row has a time column (ts); name it with --column NAME=ts. The file starts {}",
                    quote(&first)
                )
            }));
        };
        let (header_line, mut header) = rows[at].clone();
        while header
            .pop_if(|name| {
                name.is_empty()
                    && rows[at + 1..]
                        .iter()
                        .all(|(_, row)| row.last().is_none_or(String::is_empty) || row.len() < rows[at].1.len())
            })
            .is_some()
        {}
        // R writes each row's name first, and no heading for it.
        let time = header.iter().position(|name| names_the_time(name, options)).unwrap_or(0);
        let is_shifted = |row: &Vec<String>| {
            row.len() > header.len() && !looks_like_a_time(&row[time]) && looks_like_a_time(&row[time + 1])
        };
        if rows.get(at + 1).is_some_and(|(_, row)| is_shifted(row)) {
            header.insert(0, String::new());
        }
        Ok(Self { path: path.to_owned(), separator, header_line, lines_above: at, header, bytes: file.len() })
    }

    pub fn skipped_lines(&self) -> Option<String> {
        (self.lines_above > 0).then(|| {
            format!("the header is on line {}; the {} rows above it were skipped", self.header_line, self.lines_above)
        })
    }

    /// The rows under the header, each with exactly its number of fields.
    pub fn records(&self) -> Result<Records> {
        Ok(Records {
            header: Some((self.header_line, self.header.len())),
            ..Records::open(&self.path, self.separator, u64::MAX)?
        })
    }
}
