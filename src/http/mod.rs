//! What every feature's routes are built from: the gate, typed parameters, errors and files.

pub mod answer;
pub mod app;
pub mod call;
pub mod choice;
pub mod etag;
pub mod export;
pub mod form;
pub mod gate;
pub mod options;
pub mod parameters;
pub mod problem;
pub mod query_string;
pub mod range;
pub mod values;
