//! The Parquet archive: where its files lie, what they note, and how a series' rows are read from them.

pub mod checksums;
mod chunk;
mod contents;
pub mod day_rows;
pub mod fault;
pub mod files;
pub mod footer;
mod gcs;
pub mod index;
pub mod layout;
pub mod link;
pub mod note;
mod open_file;
pub mod overlay;
mod page;
mod resident;
mod s3;
pub mod series_list;
pub mod served;
pub mod version;
