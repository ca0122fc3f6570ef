//! Records as an Excel workbook. Text is never a formula there, so it needs no apostrophe.

use rust_xlsxwriter::{Format, Workbook as File, Worksheet, XlsxError};

use super::records::{Columns, Records};
use super::text::write_plain;
use crate::answer::error::{Code, Error, Result};
use crate::table::cell::{Cell, CqlType};
use crate::time::zone::{Tz, offset};
use crate::time::{DAY, text::parse_time};

pub const MOST_COLUMNS: usize = 16_384;
/// A workbook is held whole.
const MOST_CELLS: usize = 1_000_000;
pub const CELL_BYTES: usize = 150;
/// 1970-01-01, as a spreadsheet counts days. Its count is off before March 1900.
const EPOCH_DAY: f64 = 25_569.0;
const FIRST_TRUE_DAY: f64 = 61.0;
/// A spreadsheet keeps 15 digits.
const LONGEST_NUMBER: i64 = 999_999_999_999_999;
/// The name of a text column whose values are dates.
const DATES: &str = "day";

pub fn check_cells(count: usize) -> Result<()> {
    if count <= MOST_CELLS {
        return Ok(());
    }
    Err(Error::new(
        Code::LimitExceeded,
        format!(
            "A workbook may have {MOST_CELLS} cells. Ask for less, or use format=csv or parquet."
        ),
    ))
}

/// Its first sheet has the records, with their times on the clock of `tz`. Its second has `about`, as names and values.
pub fn workbook(
    columns: &Columns,
    parts: &[impl Records],
    tz: Tz,
    about: &[(String, String)],
) -> Result<Vec<u8>> {
    let write = || {
        let mut file = File::new();
        write_records(file.add_worksheet().set_name("Data")?, columns, parts, tz)?;
        let sheet = file.add_worksheet().set_name("About")?;
        for (row, (name, value)) in (0..).zip(about) {
            sheet
                .write_string(row, 0, name)?
                .write_string(row, 1, value)?;
        }
        sheet
            .set_column_width(0, 16)?
            .set_column_width(1, 100)?
            .set_column_format(1, &Format::new().set_text_wrap())?;
        file.save_to_buffer()
    };
    write().map_err(|error| match error {
        XlsxError::MaxStringLengthExceeded | XlsxError::RowColumnLimitError => Error::new(
            Code::LimitExceeded,
            "A text is too long for a workbook's cell. Use format=csv.",
        ),
        error => Error::internal(error),
    })
}

fn write_records(
    sheet: &mut Worksheet,
    columns: &Columns,
    parts: &[impl Records],
    tz: Tz,
) -> Result<(), XlsxError> {
    let bold = Format::new().set_bold();
    for (place, (name, kind)) in (0..).zip(columns) {
        let cells = || {
            parts.iter().flat_map(|part| {
                (0..part.count()).map(move |record| part.cell(record, usize::from(place)))
            })
        };
        let wall_time = |cell: Cell<'_>| match cell {
            Cell::Int(time) if *kind == CqlType::Timestamp => Some(time + offset(tz, time)),
            Cell::Text(date) if name == DATES && date.len() == "2026-10-27".len() => {
                parse_time(date, Tz::UTC, 0).ok()
            }
            _ => None,
        };
        let has_clock_times = cells().filter_map(wall_time).any(|wall| wall % DAY != 0);
        let dated = Format::new().set_num_format(if has_clock_times {
            "yyyy-mm-dd hh:mm:ss"
        } else {
            "yyyy-mm-dd"
        });
        sheet
            .write_string_with_format(0, place, name, &bold)?
            .set_column_width(place, name.chars().count().clamp(17, 60) as u32 + 2)?;
        for (row, cell) in (1..).zip(cells()) {
            let day = wall_time(cell).map(|wall| wall as f64 / DAY as f64 + EPOCH_DAY);
            let is_exact =
                !matches!(cell, Cell::Int(number) if number.unsigned_abs() > LONGEST_NUMBER as u64);
            match (day, cell, cell.printed_number()) {
                (Some(day), ..) if day >= FIRST_TRUE_DAY => {
                    sheet.write_number_with_format(row, place, day, &dated)?
                }
                (_, Cell::Bool(truth), _) => sheet.write_boolean(row, place, truth)?,
                (None, _, Some(number)) if is_exact => sheet.write_number(row, place, number)?,
                _ => {
                    let mut text = Vec::new();
                    write_plain(&mut text, cell, *kind);
                    sheet.write_string(row, place, String::from_utf8_lossy(&text))?
                }
            };
        }
    }
    sheet.set_freeze_panes(1, 1).map(drop)
}
