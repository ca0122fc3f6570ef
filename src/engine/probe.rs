//! How one table fared in a test of whether reads work.

use crate::answer::error::Result;

pub struct Probe {
    /// Its name in `/v1/tables`, if it has one.
    pub name: Option<String>,
    pub is_derived: bool,
    pub outcome: Result<()>,
}
