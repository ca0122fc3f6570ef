pub mod catalog;
pub mod document;
pub mod rows;
pub mod sheet;
pub mod words;
