//! The rows of a CSV file, with any line end, and with the line numbers that an editor shows.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use unicode_normalization::UnicodeNormalization;

use crate::spreadsheet_text::without_apostrophe;

/// Added to every file. Only an unclosed quote takes both into a field.
const LAST_LINE_ENDS: &[u8] = b"\n\n";
pub const NOT_UTF8: &str = "the text is not UTF-8; save the file as CSV UTF-8";

const LONGEST_ROW_MB: usize = 4;
const MOST_FIELDS: usize = 100_000;

/// Turns CRLF and CR into LF, so that line numbers are an editor's.
struct Newlines<R> {
    text: R,
    follows_return: bool,
}

impl<R: Read> Read for Newlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer)?;
            let mut kept = 0;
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

/// Gives out no more than a row may have. Its reader renews that for each row.
type Rationed = io::Take<Box<dyn Read + Send>>;

pub struct Record {
    pub line: u64,
    /// Trimmed, or why the row cannot be read.
    pub fields: Result<Vec<String>, String>,
}

/// The rows that are not blank.
pub struct Records {
    reader: csv::Reader<Rationed>,
    record: csv::ByteRecord,
    separator: u8,
    /// The header's last line and its number of fields, once they are known.
    header: Option<(u64, usize)>,
}

impl Records {
    pub fn open(path: &Path, separator: u8, most_bytes: u64) -> Result<Self> {
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(File::open(path)?.take(most_bytes));
        Ok(Self::of(text, separator))
    }

    pub fn of(text: impl Read + Send + 'static, separator: u8) -> Self {
        let text: Box<dyn Read + Send> = Box::new(
            Newlines {
                text,
                follows_return: false,
            }
            .chain(LAST_LINE_ENDS),
        );
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.take(0));
        Self {
            reader,
            record: csv::ByteRecord::new(),
            separator,
            header: None,
        }
    }

    /// Only the rows after this line, each with this number of fields.
    pub fn after(self, line: u64, width: usize) -> Self {
        Self {
            header: Some((line, width)),
            ..self
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte()
    }

    /// Returns whether there was one.
    fn read_row(&mut self) -> Result<bool> {
        let line = self.reader.position().line();
        self.reader
            .get_mut()
            .set_limit(LONGEST_ROW_MB as u64 * 1_000_000);
        let is_read = self.reader.read_byte_record(&mut self.record)?;
        let is_short = self.reader.get_ref().limit() > 0 && self.record.len() <= MOST_FIELDS;
        ensure!(
            is_short,
            "line {line} is too long, or has a quote that is not closed; a line may have {LONGEST_ROW_MB} MB and {MOST_FIELDS} columns"
        );
        Ok(is_read)
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        while self.read_row()? {
            let inner_lines = self
                .record
                .as_slice()
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count() as u64;
            let own_line_end = u64::from(!self.record.as_slice().ends_with(LAST_LINE_ENDS));
            let line = (self.reader.position().line() - inner_lines - own_line_end).max(1);
            let fields = self.fields();
            let is_blank = fields
                .as_ref()
                .is_ok_and(|fields| fields.iter().all(String::is_empty));
            if !is_blank && self.header.is_none_or(|(header, _)| line > header) {
                return Ok(Some(Record { line, fields }));
            }
        }
        Ok(None)
    }

    /// The next row that can be read, with its line.
    pub fn next_good(&mut self) -> Result<Option<(u64, Vec<String>)>> {
        while let Some(Record { line, fields }) = self.next()? {
            if let Ok(fields) = fields {
                return Ok(Some((line, fields)));
            }
        }
        Ok(None)
    }

    fn fields(&self) -> Result<Vec<String>, String> {
        let text = |bytes: &[u8]| {
            str::from_utf8(bytes)
                .map(unquoted)
                .map_err(|_| NOT_UTF8.to_owned())
        };
        let mut fields: Vec<String> = self.record.iter().map(text).collect::<Result<_, _>>()?;
        let Some((_, width)) = self
            .header
            .filter(|_| fields.iter().any(|field| !field.is_empty()))
        else {
            return Ok(fields);
        };
        let holds_a_row = |field: &String| {
            field
                .lines()
                .skip(1)
                .any(|line| line.matches(char::from(self.separator)).count() + 1 >= width)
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
            return Err(format!(
                "it has {} fields and the header {width}{advice}",
                fields.len()
            ));
        }
        fields.truncate(width);
        Ok(fields)
    }
}

/// After a space, a quote is no quote to a CSV parser, but it is one to the person who typed it.
fn unquoted(field: &str) -> String {
    let trimmed = field.trim();
    let inner = trimmed
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|_| field.starts_with(' '));
    let text = without_apostrophe(inner.map_or(trimmed, str::trim));
    if text.is_ascii() {
        text.to_owned()
    } else {
        text.nfc().collect()
    }
}
