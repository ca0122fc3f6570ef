//! Reads the two catalog files. `docs/catalog.md` is the reference.

pub mod points;
mod sheet;
pub mod vehicles;
