//! The fields of a table that a question's names choose.

use super::choice::{Choice, Qualities, What};
use crate::answer::error::{Code, Error, Result};
use crate::table::Table;
use crate::table::cell::CqlType;
use crate::table::column::{Field, Role};

/// What a question needs of its fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Any,
    Numbers,
    /// Numbers, unless text is named.
    NumbersOrText,
    /// Texts and booleans, unless there are none or others are named.
    States,
}

/// The chosen fields in the order given, or the usual ones if none is named.
pub fn choose(table: &Table, choice: &Choice, wanted: Wanted) -> Result<Vec<Field>> {
    let Qualities { only, except, .. } = &choice.qualities;
    if choice.qualities.is_filter() && table.role(Role::Quality).is_none() {
        let why = "this table has no field with the role quality";
        return Err(match only.first().or(except.first()) {
            Some(code) => Error::bad_parameter("quality", &code.to_string(), why),
            None => Error::bad_parameter("bad_quality", "true", why),
        });
    }
    let suits = |field: &Field| match wanted {
        Wanted::Any => true,
        // Every row shows the newest value of a static column, so it has no history.
        _ if table.columns[field.column].is_static => false,
        Wanted::Numbers => field.kind.is_numeric(),
        Wanted::NumbersOrText | Wanted::States => true,
    };
    let is_a_state = |field: &&Field| field.kind.is_text() || field.kind == CqlType::Boolean;
    let offered: Vec<Field> = table.all_fields().filter(suits).collect();
    let mut chosen = Vec::new();
    if wanted == Wanted::Any || !offered.is_empty() {
        chosen = named(&offered, &choice.fields)?;
    }
    if chosen.is_empty() {
        chosen = match (wanted, &choice.what) {
            (Wanted::Any, _) => offered,
            (_, What::Readings | What::ReadingsOfSites) => {
                Vec::from_iter(table.role(Role::Value).map(|value| table.field(value)))
            }
            (Wanted::States, _) if offered.iter().any(|field| is_a_state(&field)) => {
                offered.iter().filter(is_a_state).cloned().collect()
            }
            _ => table.numeric_fields().collect(),
        };
    }
    if chosen.is_empty() && wanted != Wanted::Any {
        return Err(Error::new(
            Code::BadParameter,
            "This table has no numeric field to chart.",
        ));
    }
    // A request that names qualities has chosen for itself.
    if choice.qualities.is_filter() {
        chosen.iter_mut().for_each(|field| field.good = None);
    }
    Ok(chosen)
}

fn named(offered: &[Field], given: &[String]) -> Result<Vec<Field>> {
    let mut chosen = Vec::new();
    for list in given.iter().filter(|list| !list.is_empty()) {
        // A comma separates names only where it is no part of one.
        let is_one_name = find(offered, list).is_some();
        for name in list.split(|letter| letter == ',' && !is_one_name) {
            let field = find(offered, name).ok_or_else(|| refusal(offered, name))?;
            if !chosen.contains(&field) {
                chosen.push(field);
            }
        }
    }
    Ok(chosen)
}

/// A whole field, or one bit of an integer, as in `io_flags.3`.
fn find(offered: &[Field], name: &str) -> Option<Field> {
    let whole = |name: &str| offered.iter().find(|field| field.name == name);
    if let Some(field) = whole(name) {
        return Some(field.clone());
    }
    let (name, bit) = name.rsplit_once('.')?;
    let field = whole(name)?;
    let bit: u32 = bit.parse().ok()?;
    let has_bit = field.kind.is_integer() && bit < field.kind.integer_bits();
    has_bit.then(|| Field {
        name: format!("{name}.{bit}"),
        column: field.column,
        kind: CqlType::Tinyint,
        bit: Some(bit),
        is_circular: false,
        states: None,
        good: field.good.clone(),
    })
}

fn refusal(offered: &[Field], name: &str) -> Error {
    let names: Vec<&str> = offered.iter().map(|field| field.name.as_str()).collect();
    let why = format!(
        "use one of [{}], or one bit of an integer, as NAME.0",
        names.join(", ")
    );
    Error::bad_parameter("field", name, why)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{choice_of, daily_table};

    fn names(given: &[&str]) -> Result<Vec<String>> {
        let fields = choose(&daily_table("unused"), &choice_of(given), Wanted::Numbers)?;
        Ok(fields.into_iter().map(|field| field.name).collect())
    }

    #[test]
    fn takes_lists_and_bits_in_the_order_given() {
        assert_eq!(names(&[]).unwrap(), ["value", "flags"]);
        assert_eq!(
            names(&["flags.15,value", "value", ""]).unwrap(),
            ["flags.15", "value"]
        );
    }

    #[test]
    fn refuses_what_the_table_lacks() {
        for name in ["flags.16", "value.0", "seq", "Value"] {
            assert!(
                names(&[name])
                    .unwrap_err()
                    .detail
                    .contains("[value, flags]"),
                "{name}"
            );
        }
    }
}
