//! Keeps the names by which vehicles were loaded, since an id cannot be turned back into one.

use anyhow::Result;

use super::Target;
use crate::fleet::vehicles::device_names;
use crate::import::rows::reader::DeviceNames;
use crate::store::{Nulls, write_series};
use crate::table::derived::rows_of;

pub async fn store(target: &Target, names: &DeviceNames) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let tables = &target.backend.tables;
    let table = target.derived(&device_names::FORMAT)?;
    let rows = rows_of(
        table,
        names.iter().map(|(id, name)| device_names::row(id, name)),
    );
    let key = device_names::key(tables.events()?);
    Ok(write_series(&*target.sink, table, &key, rows, Nulls::Skip).await?)
}
