//! Reads what people write: sheets of rows, catalogs and TOML.

pub mod catalog;
pub mod document;
pub mod rows;
pub mod sheet;
pub mod words;
