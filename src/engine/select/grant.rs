//! What a scope allows of one kind of series.

use super::access::{Grants, Scope};
use super::choice::What;
use super::granted::Granted;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::series::{DEVICE, SITE};
use crate::table::Table;
use crate::table::set::TableSet;

/// Only the series whose label has one of these values may be read.
pub struct Restriction<'a> {
    pub label: &'a str,
    pub values: &'a Granted,
}

pub fn forbidden(what: &str) -> Error {
    Error::new(Code::Forbidden, format!("This key does not cover {what}."))
}

/// `None` if every series of this kind may be read.
pub fn restriction<'a>(
    scope: &'a Scope,
    what: &What,
    described: &'a TableSet,
) -> Result<Option<Restriction<'a>>> {
    let Scope::Only(grants) = scope else {
        return Ok(None);
    };
    match what {
        What::Readings | What::ReadingsOfSites | What::Latest => Ok(Some(Restriction {
            label: SITE,
            values: &grants.sites,
        })),
        What::Events => Ok(Some(Restriction {
            label: DEVICE,
            values: &grants.devices,
        })),
        What::Table(name) => {
            // A table that does not exist gets the same refusal, so a key cannot probe for names.
            let refusal = || forbidden(&format!("the table {}", quote(name)));
            let view = described.table(name).map_err(|_| refusal())?;
            let restriction = restriction_of_view(grants, view, described);
            let is_covered = match &restriction {
                // A view without that column cannot be narrowed, so none of it may be read.
                Some(narrowed) => view.keys.iter().any(|key| key.name == narrowed.label),
                None => grants.tables.contains(name),
            };
            if !is_covered {
                return Err(refusal());
            }
            Ok(restriction)
        }
    }
}

/// A key's sites and devices bound every view of their rows, even a table that the key names.
fn restriction_of_view<'a>(
    grants: &'a Grants,
    view: &Table,
    described: &'a TableSet,
) -> Option<Restriction<'a>> {
    let routed = [
        (&described.readings, &grants.sites),
        (&described.events, &grants.devices),
    ];
    routed.into_iter().find_map(|(table, values)| {
        let table = table
            .as_ref()
            .filter(|table| table.source == view.source && !values.is_empty())?;
        Some(Restriction {
            label: &table.keys.first()?.name,
            values,
        })
    })
}

/// Whether a caller may read any of a table, and so may know its name and columns.
pub fn covers_table(scope: &Scope, name: &str, described: &TableSet) -> bool {
    restriction(scope, &What::Table(name.to_owned()), described).is_ok()
}
