pub mod feed;
pub mod holds;
pub mod hour;
pub mod summary;
