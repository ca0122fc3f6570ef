//! Numbers as spreadsheets write them. `1,234` is read only if the file shows what its comma is.

use crate::table::cell::{Cell, CqlType};

const NO_VALUE: [&str; 11] = [
    "",
    "na",
    "n/a",
    "#n/a",
    "null",
    "none",
    "-",
    "--",
    "---",
    "unavailable",
    "unknown",
];
const MARKS: [char; 2] = ['.', ','];
const AMBIGUOUS: &str = "its mark may be a decimal mark or a thousands separator; write it with no separator or, to load rows, give --decimal point or --decimal comma";
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What the point and the comma have been seen to do in a file.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    is_decimal: [bool; 2],
    is_grouping: [bool; 2],
}

/// Accounts write a negative number as `(3.5)` or `3.5-`.
fn with_leading_minus(text: &str) -> String {
    let text = text.replace('−', "-");
    let bracketed = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or(text.strip_suffix('-')) {
        Some(amount) => format!("-{amount}"),
        None => text,
    }
}

/// The text as Rust parses it, if it is a number with `MARKS[decimal]` as its decimal mark.
fn plain(text: &str, decimal: usize) -> Option<String> {
    let text = with_leading_minus(text);
    let (whole, fraction) = text.split_once(MARKS[decimal]).unwrap_or((&text, ""));
    let groups: Vec<&str> = whole
        .split(|c| c == MARKS[1 - decimal] || SPACES.contains(&c))
        .collect();
    let first = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    let joined = if fraction.is_empty() {
        groups.concat()
    } else {
        format!("{}.{fraction}", groups.concat())
    };
    ((groups.len() == 1 || is_grouped) && joined.parse::<f64>().is_ok()).then_some(joined)
}

pub fn is_no_value(text: &str) -> bool {
    NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn as_boolean(text: &str) -> Option<&'static str> {
    [("true", "1"), ("false", "0"), ("on", "1"), ("off", "0")]
        .into_iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text))
        .map(|(_, number)| number)
}

impl Marks {
    pub fn given(mark: DecimalMark) -> Self {
        let is_point = mark == DecimalMark::Point;
        Self {
            is_decimal: [is_point, !is_point],
            is_grouping: [!is_point, is_point],
        }
    }

    pub fn has_decimal_comma(self) -> bool {
        self.is_decimal[1]
    }

    /// Learns from a cell, and says whether it can be a number at all.
    pub fn observe(&mut self, text: &str) -> bool {
        let readings = [0, 1].map(|decimal| plain(text, decimal).is_some());
        if readings[0] != readings[1] {
            let decimal = usize::from(readings[1]);
            self.is_decimal[decimal] |= text.contains(MARKS[decimal]);
            self.is_grouping[1 - decimal] |= text.contains(MARKS[1 - decimal]);
        }
        readings.contains(&true) || as_boolean(text).is_some()
    }

    fn settle(&self, text: &str, is_whole: bool) -> Result<String, String> {
        match [0, 1].map(|decimal| plain(as_boolean(text).unwrap_or(text), decimal)) {
            [None, None] => Err("not a number".to_owned()),
            [Some(with_point), Some(with_comma)] if with_point != with_comma => {
                let mark = usize::from(text.contains(','));
                // A point is a decimal point unless the file hints otherwise; a comma has to prove
                // itself.
                let is_decimal = self.is_decimal[mark]
                    || (mark == 0 && !self.is_decimal[1] && !self.is_grouping[0]);
                // In a column of whole numbers, it is enough that the other mark is the decimal one.
                let is_grouping = self.is_grouping[mark]
                    || (is_whole && !is_decimal && self.is_decimal[1 - mark]);
                match (is_decimal, is_grouping) {
                    (true, false) | (false, true) => Ok(if is_decimal == (mark == 0) {
                        with_point
                    } else {
                        with_comma
                    }),
                    _ => Err(AMBIGUOUS.to_owned()),
                }
            }
            [Some(only), _] | [None, Some(only)] => Ok(only),
        }
    }

    /// NaN and infinities are null, as they are in every answer.
    pub fn parse(&self, text: &str, kind: CqlType) -> Result<Cell<'static>, String> {
        if is_no_value(text) {
            return Ok(Cell::Null);
        }
        let digits = self.settle(text, kind.is_integer())?;
        let number: f64 = digits.parse().unwrap_or(f64::NAN);
        let cell = match kind {
            _ if !digits.contains(|c: char| c.is_ascii_digit()) => return Ok(Cell::Null),
            CqlType::Float => Cell::Float(digits.parse().unwrap_or(f32::NAN)),
            _ if kind.is_integer() => digits
                .parse()
                .ok()
                .filter(|whole| kind.integer_range().contains(whole))
                .map_or(kind.nearest(number), Cell::Int),
            _ => kind.nearest(number),
        };
        let fits = cell
            .number()
            .is_some_and(|kept| kept == number || kind == CqlType::Float);
        if fits {
            Ok(cell)
        } else {
            Err(format!("it does not fit the column's type, {kind}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &[&str]) -> Vec<Option<f64>> {
        let mut marks = Marks::default();
        file.iter().for_each(|text| _ = marks.observe(text));
        file.iter()
            .map(|text| {
                marks
                    .parse(text, CqlType::Double)
                    .ok()
                    .and_then(Cell::number)
            })
            .collect()
    }

    #[test]
    fn a_mark_is_read_only_as_the_file_shows_it() {
        assert_eq!(
            read(&["1.234", "−2e3", "1 234.5"]),
            [Some(1.234), Some(-2000.0), Some(1234.5)]
        );
        assert_eq!(read(&["1,234", "0,5"]), [Some(1.234), Some(0.5)]);
        assert_eq!(read(&["1,234", "1,234.5"]), [Some(1234.0), Some(1234.5)]);
        assert_eq!(read(&["1.234", "1.234,5"]), [Some(1234.0), Some(1234.5)]);
        assert_eq!(read(&["1,234", "7"]), [None, Some(7.0)]);
        assert_eq!(read(&["1.234", "1,5"]), [None, Some(1.5)]);
        assert_eq!(read(&["1,23,4", "12 34", "1e999"]), [None; 3]);
        assert_eq!(read(&["5-", "(5)"]), [Some(-5.0); 2]);
    }

    #[test]
    fn an_integer_must_be_whole_and_in_range() {
        let parse = |text| Marks::default().parse(text, CqlType::Tinyint);
        assert_eq!(
            [parse("12.0"), parse("1.2e1"), parse("NaN")],
            [Ok(Cell::Int(12)), Ok(Cell::Int(12)), Ok(Cell::Null)]
        );
        assert!(parse("12.5").is_err() && parse("128").is_err());
    }

    #[test]
    fn a_whole_number_is_grouped_by_the_mark_that_is_not_the_decimal_one() {
        for (decimal, whole) in [("47.3769", "1,800"), ("47,3769", "1.800")] {
            let mut marks = Marks::default();
            marks.observe(decimal);
            assert_eq!(marks.parse(whole, CqlType::Int), Ok(Cell::Int(1_800)));
            assert!(marks.parse(whole, CqlType::Double).is_err());
        }
    }
}
