//! The names of keyspaces and tables, as flags and the config give them.

use anyhow::Result;

use crate::table::column::Source;

/// A keyspace or table name, exactly as the cluster has it. CQL's quotes may stand round it.
pub fn parse_name(text: &str) -> Result<String, String> {
    let name = text.trim().trim_matches('"');
    let is_valid = !name.is_empty()
        && name.len() <= 222
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_valid {
        Ok(name.to_owned())
    } else {
        Err(format!(
            "{text:?} is not a name of letters, digits and underscores"
        ))
    }
}

/// `KEYSPACE.TABLE`, or a table of `keyspace`.
pub fn parse_source(text: &str, keyspace: &str) -> Result<Source, String> {
    let (keyspace, table) = text.split_once('.').unwrap_or((keyspace, text));
    Ok(Source {
        keyspace: parse_name(keyspace)?,
        table: parse_name(table)?,
    })
}
