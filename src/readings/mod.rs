//! Readings, what some of them add up to, and how they are given to operators.

pub mod basis;
pub mod feed;
pub mod holds;
pub mod hour;
pub mod rhythm;
pub mod status;
pub mod summary;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    pub time: i64,
    pub value: f64,
}
