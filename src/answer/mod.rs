//! What any answer may have: its notes, or an error.

pub mod error;
pub mod notes;
