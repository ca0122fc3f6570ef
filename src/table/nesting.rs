//! Values inside maps, UDTs and tuples, which are named as `metrics.co2`, `pos.lat` and `pair.0`.
//!
//! A read selects the whole column, since Cassandra can select neither a tuple's member nor, before 4.0, a map's entry.

use super::cell::{CqlType, Key};

/// The type of a column, or of something inside one.
#[derive(Clone, Debug, PartialEq)]
pub enum Nesting {
    Value(CqlType),
    /// Of a UDT by their names, or of a tuple by their numbers.
    Members(Vec<(String, Nesting)>),
    /// With the type of its keys.
    Map(CqlType, Box<Nesting>),
    Unreadable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Member(usize),
    /// The key, as it is stored.
    Entry(Vec<u8>),
}

/// Where a value lies within a column.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub column: String,
    pub path: Vec<Step>,
    /// Before 5.0, Cassandra tells this only of a frozen column.
    pub tells_lifetime: bool,
}

/// The items of a stored UDT or tuple, or of a collection after its count. Each follows its length.
pub fn items(mut bytes: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        bytes = rest;
        let Ok(length) = usize::try_from(i32::from_be_bytes(*length)) else {
            return Some(None);
        };
        bytes.split_off(..length).map(Some)
    })
}

pub fn elements(collection: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    items(collection.get(size_of::<i32>()..).unwrap_or_default())
}

fn entries(map: &[u8]) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
    let mut elements = elements(map);
    std::iter::from_fn(move || Some((elements.next()??, elements.next()?)))
}

impl Part {
    /// `None` if the column's value lacks it.
    pub fn within<'a>(&self, whole: &'a [u8]) -> Option<&'a [u8]> {
        self.path.iter().try_fold(whole, |bytes, step| match step {
            Step::Member(place) => items(bytes).nth(*place)?,
            Step::Entry(wanted) => entries(bytes).find(|(key, _)| key == wanted)?.1,
        })
    }
}

fn stored_key(kind: CqlType, text: &str) -> Option<Vec<u8>> {
    Some(match kind.parse_key(text).ok()? {
        Key::Text(text) => text.as_bytes().to_vec(),
        Key::Uuid(id) => id.as_bytes().to_vec(),
        Key::Int(number) => number.to_be_bytes()[8 - kind.integer_bits() as usize / 8..].to_vec(),
    })
}

impl Nesting {
    /// The path and the type of what a name stands for. A map's key may have dots of its own.
    pub fn locate(&self, name: &str) -> Option<(Vec<Step>, CqlType)> {
        let mut ends = name
            .match_indices('.')
            .map(|(end, _)| end)
            .chain([name.len()]);
        ends.find_map(|end| {
            let (step, inner) = self.step(&name[..end])?;
            let (rest, kind) = match (inner, name.get(end + 1..)) {
                (Self::Value(kind), None) => (Vec::new(), *kind),
                (_, rest) => inner.locate(rest?)?,
            };
            Some(([vec![step], rest].concat(), kind))
        })
    }

    fn step(&self, name: &str) -> Option<(Step, &Self)> {
        match self {
            Self::Members(members) => {
                let place = members.iter().position(|(member, _)| member == name)?;
                Some((Step::Member(place), &members[place].1))
            }
            Self::Map(keys, values) => Some((Step::Entry(stored_key(*keys, name)?), values)),
            Self::Value(_) | Self::Unreadable => None,
        }
    }

    pub fn kind_at(&self, path: &[Step]) -> Option<CqlType> {
        match (self, path) {
            (Self::Value(kind), []) => Some(*kind),
            (Self::Members(members), [Step::Member(place), rest @ ..]) => {
                members.get(*place)?.1.kind_at(rest)
            }
            (Self::Map(_, values), [Step::Entry(_), rest @ ..]) => values.kind_at(rest),
            _ => None,
        }
    }

    /// The name of all that it can hold, in which `*` stands for any key of a map.
    pub fn names(&self, own: &str) -> Vec<String> {
        match self {
            Self::Members(members) => members
                .iter()
                .flat_map(|(member, inner)| inner.names(&format!("{own}.{member}")))
                .collect(),
            Self::Map(..) => vec![format!("{own}.*")],
            Self::Value(_) | Self::Unreadable => vec![own.to_owned()],
        }
    }

    /// The name, type and bytes of each value in a stored one. `spell` gives the text of a map's key.
    pub fn values_in<'a>(
        &self,
        own: &str,
        bytes: &'a [u8],
        spell: &impl Fn(CqlType, &[u8]) -> Option<String>,
    ) -> Vec<(String, CqlType, &'a [u8])> {
        let inside = |name: &str, inner: &Self, bytes: Option<&'a [u8]>| {
            Some(inner.values_in(&format!("{own}.{name}"), bytes?, spell))
        };
        match self {
            Self::Value(kind) => vec![(own.to_owned(), *kind, bytes)],
            Self::Members(members) => members
                .iter()
                .zip(items(bytes))
                .filter_map(|((name, inner), bytes)| inside(name, inner, bytes))
                .flatten()
                .collect(),
            Self::Map(keys, inner) => entries(bytes)
                .filter_map(|(key, bytes)| {
                    inside(
                        &spell(*keys, key).filter(|key| !key.is_empty())?,
                        inner,
                        bytes,
                    )
                })
                .flatten()
                .collect(),
            Self::Unreadable => Vec::new(),
        }
    }
}
