//! The one way to choose series.
//!
//! `Selector::select` applies the scope and the matchers, with no I/O, and gives a `Selection`.
//! `Listings` turns that into the series that exist. A table that keeps many series in one
//! partition is read whole, and its rows are filtered with `Selection::admits`.

pub mod access;
pub mod choice;
pub mod fields;
pub mod grant;
pub mod granted;
pub mod label_rule;
pub mod latest_value;
pub mod listings;
mod restriction;
pub mod selection;
pub mod selector;
