//! A line's statistics, under their names in JSON.

use std::ops::Range;

use serde::{Serialize, Serializer};
use serde_json::json;
use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::engine::line::{FigureColumn, Figures};
use crate::readings::status::Status;
use crate::series::windows::statistic::{NAMED, Statistic};
use crate::table::states::States;

/// A statistic as it was asked for.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    /// Its places among the question's statistics. Only a histogram has several.
    pub columns: Range<usize>,
}

enum Values {
    Numbers(FigureColumn),
    Texts(FigureColumn, States),
    /// For each window, a list with a value of each column.
    Lists(Vec<FigureColumn>),
    Statuses(Vec<Status>),
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Numbers(column) => serializer.collect_seq(column.cells()),
            Self::Texts(column, states) => {
                serializer.collect_seq(column.values.iter().map(|&code| states.text(code)))
            }
            Self::Lists(columns) => {
                let list = |window: usize| {
                    let is_known = columns[0].values[window].is_finite();
                    is_known
                        .then(|| Vec::from_iter(columns.iter().map(|column| column.cell(window))))
                };
                serializer.collect_seq((0..columns[0].values.len()).map(list))
            }
            Self::Statuses(statuses) => statuses.serialize(serializer),
        }
    }
}

/// Each statistic's values, under its name.
#[derive(Default)]
pub struct Columns(Vec<(String, Values)>);

impl Columns {
    /// `suffix` ends each name.
    pub fn add(
        &mut self,
        names: &[Named],
        suffix: &str,
        figures: Figures,
        states: Option<&States>,
    ) {
        let mut unnamed = figures.columns.into_iter();
        for Named { name, columns } in names {
            let mut columns = Vec::from_iter(unnamed.by_ref().take(columns.len()));
            let values = match states {
                _ if columns.len() > 1 => Values::Lists(columns),
                Some(states) if columns[0].kind.is_text() => {
                    Values::Texts(columns.remove(0), states.clone())
                }
                _ => Values::Numbers(columns.remove(0)),
            };
            self.0.push((format!("{name}{suffix}"), values));
        }
    }

    pub fn add_statuses(&mut self, suffix: &str, statuses: Vec<Status>) {
        self.0
            .push((format!("status{suffix}"), Values::Statuses(statuses)));
    }
}

impl Serialize for Columns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, values)| (name, values)))
    }
}

impl ToSchema for Columns {}

impl PartialSchema for Columns {
    fn schema() -> RefOr<Schema> {
        let about = "A column, as long as `ts` or `slots`, for each statistic in `agg`. One with a number or a state, such as `p95`, has that name too, and a comparison adds such names as `mean@-1w` and `status@-1w`. A histogram has a list of counts for each window.";
        let mut object = ObjectBuilder::new().description(Some(about));
        for (name, statistic) in NAMED {
            let text =
                matches!(statistic, Statistic::First | Statistic::Last).then_some(Type::String);
            let types = SchemaType::from_iter([Type::Number, Type::Null].into_iter().chain(text));
            object = object.property(
                name,
                ArrayBuilder::new().items(ObjectBuilder::new().schema_type(types)),
            );
        }
        // utoipa has no member for this keyword.
        let value = json!({"anyOf": [{"type": ["number", "string", "null"]}, {"type": "array", "items": {"type": "number"}}]});
        let mut others = Extensions::default();
        others.insert(
            "patternProperties".to_owned(),
            json!({"^p[0-9.]|[:@]": {"type": "array", "items": value}}),
        );
        object.extensions(Some(others)).into()
    }
}
