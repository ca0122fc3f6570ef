//! Looks up the names that a config or a token gives.

use super::Catalog;
use crate::table::set::TableSet;

/// What the names in keys and rules are looked up in.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub tables: &'a TableSet,
    pub catalog: &'a Catalog,
}
impl Known<'_> {
    pub fn device_id(self, name_or_id: &str) -> Result<String, String> {
        let key = self.tables.device(self.catalog.device_id(name_or_id));
        Ok(key.map_err(|error| error.detail)?.texts.concat())
    }
}
