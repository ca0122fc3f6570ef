//! CSV files as people save them: their rows, dates and numbers. `load` and the catalog share this.

pub mod dates;
pub mod headings;
pub mod numbers;
pub mod records;
pub mod top;
