//! Rows and lines to bytes.

pub mod answers;
mod csv;
pub mod file;
pub mod json;
pub mod lines;
pub mod lists;
mod local_times;
mod number_rows;
pub mod parquet;
pub mod prometheus;
pub mod records;
mod text;
