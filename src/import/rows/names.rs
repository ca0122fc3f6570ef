//! What a heading says, and how a message names it. Where cells can tell more, they decide.

use super::options::LoadOptions;
use crate::answer::error::quote;

pub use crate::import::sheet::headings::{DEVICE_NAMES, POINT_NAMES, SITE_NAMES, fold};
use crate::import::words::words;

/// Joins the parts of a name that comes from several columns.
pub const NAME_JOINT: &str = ".";

/// In order of preference, and folded.
pub const TIME_NAMES: [&str; 5] = ["ts", "timestamp", "datetime", "date", "time"];

/// The index of the column that `--column` names by its position, which counts from 1.
pub fn position(from: &str) -> Option<usize> {
    from.parse::<usize>().ok()?.checked_sub(1)
}

pub fn names_the_time(name: &str, options: &LoadOptions) -> bool {
    let renamed = options
        .renames
        .iter()
        .find(|(from, _)| position(from).is_none() && fold(from) == fold(name));
    TIME_NAMES.contains(&fold(renamed.map_or(name, |(_, to)| to)).as_str())
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn ends_in(name: &str, list: &str) -> bool {
    words(name).last().is_some_and(|word| is_listed(word, list))
}

fn mentions(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| is_listed(word, list))
}

pub fn says_id(name: &str) -> bool {
    ends_in(name, "id nr number serial") || (ends_in(name, "no") && words(name).len() > 1)
}

/// `Gas meter` may hold a meter's number, or its readings.
pub fn may_be_id(name: &str) -> bool {
    ends_in(
        name,
        "id no nr number serial sensor meter device tag channel station node",
    )
}

pub fn says_row_counter(name: &str) -> bool {
    name == "#"
        || is_listed(
            &fold(name),
            "record recordno recnbr row rowid index nr lfdnr unnamed0",
        )
}

pub fn says_duration(name: &str) -> bool {
    mentions(
        name,
        "duration dauer durée runtime uptime interval length sunrise sunset",
    )
}

/// Whether it describes each reading, rather than saying whose it is.
pub fn says_remark(name: &str) -> bool {
    mentions(
        name,
        "status statut quality qualität flag flags note notes comment comments remark remarks \
         bemerkung kommentar estimated validation mode condition conditions weather weekday tariff \
         direction dir",
    )
}

/// Whether a cell says how good a reading is.
pub fn is_status_word(cell: &str) -> bool {
    is_listed(
        &fold(cell),
        "ok good bad valid invalid actual estimated uncertain error fault alarm normal yes no \
         logged",
    )
}

/// A word as a shell takes it.
pub fn for_shell(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.escape_debug().to_string(), String::from)
}

/// The flag that renames a column, ready to be pasted. It needs no quotes where the heading's
/// letters and digits are enough to find it.
pub fn column_flag(header: &[String], column: usize, to: &str) -> String {
    let name = &header[column];
    let is_alone = header
        .iter()
        .filter(|other| fold(other) == fold(name))
        .count()
        == 1;
    if is_alone && !fold(name).is_empty() {
        let squeezed: String = name
            .chars()
            .filter(|&c| c.is_alphanumeric() || c == '_')
            .collect();
        format!("--column {squeezed}={to}")
    } else if name.is_empty() || header.iter().filter(|other| *other == name).count() > 1 {
        format!("--column {}={to}", column + 1)
    } else {
        format!("--column {}", for_shell(&format!("{name}={to}")))
    }
}

/// Says how to tell apart two columns with one name.
pub fn named_twice(name: &str, second: usize) -> String {
    let position = second + 1;
    format!(
        "two columns are named {}; rename the second with --column {position}=NAME, or ignore it with --column {position}=",
        quote(name)
    )
}
