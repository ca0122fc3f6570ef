//! PromQL, for floats. It sees the data only through `Source`.
//!
//! An expression is evaluated once for all of its instants, as a column for each series.

pub mod api;
pub mod language;
pub mod metrics;
pub mod number_text;
pub mod reads;
pub mod windows;

use self::language::evaluate::evaluate;
use self::language::guard::parse;
