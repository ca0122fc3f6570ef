//! Which points need someone. `rollup` learns each point's habit, and a latest value is judged by it.
//! Nothing here reads or writes.

pub mod habit;
pub mod judge;
pub mod learn;
#[cfg(test)]
mod real_data;
