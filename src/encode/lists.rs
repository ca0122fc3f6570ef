//! The answers that are lists, such as trips and latest values, as the records of a file.

use super::records::{Columns, Records};
use crate::table::cell::{Cell, CqlType};

/// A column's name and type, and how an item gives its cell.
pub struct ListColumn<T> {
    pub name: String,
    kind: CqlType,
    cell: Box<dyn Fn(&T) -> Cell<'_> + Send + Sync>,
}

impl<T> ListColumn<T> {
    pub fn cell_of<'a>(&self, item: &'a T) -> Cell<'a> {
        (self.cell)(item)
    }
}

pub fn column<T>(
    name: &str,
    kind: CqlType,
    cell: impl Fn(&T) -> Cell<'_> + Send + Sync + 'static,
) -> ListColumn<T> {
    ListColumn {
        name: name.to_owned(),
        kind,
        cell: Box::new(cell),
    }
}

/// The columns of a part of an item, as columns of the item.
pub fn of_part<T, P: 'static>(
    columns: Vec<ListColumn<P>>,
    part: fn(&T) -> &P,
) -> impl Iterator<Item = ListColumn<T>>
where
    T: 'static,
{
    columns.into_iter().map(move |inner| {
        column(&inner.name.clone(), inner.kind, move |item: &T| {
            (inner.cell)(part(item))
        })
    })
}

pub trait Listed: Sized + Send + 'static {
    fn columns() -> Vec<ListColumn<Self>>;
}

pub struct List<T> {
    pub columns: Vec<ListColumn<T>>,
    pub items: Vec<T>,
}

impl<T> List<T> {
    pub fn header(&self) -> Columns {
        self.columns
            .iter()
            .map(|column| (column.name.clone(), column.kind))
            .collect()
    }
}

impl<T: Listed> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        Self {
            columns: T::columns(),
            items,
        }
    }
}

impl<T: Send + 'static> Records for List<T> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        self.columns[column].cell_of(&self.items[record])
    }
}

/// A list whose file ends with a column that has one unit in every record.
pub fn with_unit<T: Listed>(items: Vec<T>, heading: &str, unit: &'static str) -> List<T> {
    let mut list = List::from(items);
    list.columns
        .push(column(heading, CqlType::Text, move |_: &T| {
            Cell::Text(unit)
        }));
    list
}
