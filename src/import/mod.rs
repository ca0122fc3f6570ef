pub mod catalog;
pub mod rows;
pub mod sheet;
pub mod words;
