//! Rows and lines to bytes.

pub mod answers;
mod csv;
pub mod file;
pub mod json;
pub mod lists;
mod local_times;
pub mod number_lists;
mod number_rows;
pub mod parquet;
pub mod records;
pub mod text;
pub mod workbook;
