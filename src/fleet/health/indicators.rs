//! A vehicle's maintenance indicators, and what they are made from.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::encode::lists::{ListColumn, Listed, column};
use crate::table::cell::CqlType::{Double, Text};
use crate::table::cell::{Cell, double_or_null};

/// The days that count as recent.
pub const RECENT_DAYS: i64 = 14;
/// The days before those, from which a vehicle's usual fuel is learned.
pub const EARLIER_DAYS: i64 = 90;
/// The label of the catalog that says which vehicles can be compared.
pub const KIND_LABEL: &str = "model";

/// A day on which a vehicle worked, and its gauge could be read.
#[derive(Clone, Copy, Debug)]
pub struct WorkDay {
    pub km: f64,
    pub moving_h: f64,
    pub idle_h: f64,
    /// Without what went while it was parked.
    pub fuel_pct: f64,
}

#[derive(Default)]
pub struct FuelHistory {
    pub kind: Option<Arc<str>>,
    pub earlier: Vec<WorkDay>,
    pub recent: Vec<WorkDay>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Yardstick {
    OwnPast,
    Peers,
}

#[derive(Clone, Copy, Debug)]
pub struct ExcessFuel {
    pub share: f64,
    pub yardstick: Yardstick,
    /// Whether it is too large to be chance.
    pub is_clear: bool,
}

/// Something that a fleet manager should look into. The most urgent kind comes first.
#[derive(Clone, Debug)]
pub enum Flag {
    ParkedLoss {
        pct: f64,
        worst_day: String,
        worst_pct: f64,
    },
    ExcessFuel(ExcessFuel),
    ServiceOverdue {
        /// How much of its interval it has run, which is over 1.
        share: f64,
        since: String,
    },
    ServiceDue {
        in_days: i64,
        on: String,
    },
    Idling {
        share: f64,
        hours: f64,
    },
}

impl Flag {
    /// The lower is the more urgent: first by its kind, and then by its size.
    pub fn urgency(&self) -> (u8, f64) {
        match *self {
            Self::ParkedLoss { pct, .. } => (0, -pct),
            Self::ExcessFuel(excess) => (1, -excess.share),
            Self::ServiceOverdue { share, .. } => (2, -share),
            Self::ServiceDue { in_days, .. } => (3, in_days as f64),
            Self::Idling { share, .. } => (4, -share),
        }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ParkedLoss {
                pct,
                worst_day,
                worst_pct,
            } => write!(
                f,
                "Its fuel fell by {pct:.1}% of a tank while it was parked in the last {RECENT_DAYS} \
                 days, and by {worst_pct:.1}% on {worst_day} alone."
            ),
            Self::ExcessFuel(excess) => {
                let than = match excess.yardstick {
                    Yardstick::OwnPast => "it used to need for such work",
                    Yardstick::Peers => "like vehicles need for such work",
                };
                let pct = 100.0 * excess.share;
                write!(
                    f,
                    "It burned {pct:.0}% more fuel in the last {RECENT_DAYS} days than {than}."
                )
            }
            Self::ServiceOverdue { share, since } => write!(
                f,
                "Its service has been due since {since}; it has run {:.0}% of its interval.",
                100.0 * share
            ),
            Self::ServiceDue { on, .. } => {
                write!(f, "At its recent rate, its service falls due on {on}.")
            }
            Self::Idling { share, hours } => write!(
                f,
                "It idled for {hours:.0} hours in the last {RECENT_DAYS} days, which is {:.0}% of \
                 its engine's time.",
                100.0 * share
            ),
        }
    }
}

/// A figure is null where the days or the catalog cannot tell it.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Health {
    /// From the catalog's `serviced_on`, that day included.
    #[schema(required)]
    pub km_since_service: Option<f64>,
    /// Moving and idling.
    #[schema(required)]
    pub engine_h_since_service: Option<f64>,
    /// The day on which it reached an interval, or will at its rate of the last 28 days.
    #[schema(required, format = Date)]
    pub service_due_on: Option<String>,
    /// Of its engine's time in the last 14 days.
    #[schema(required)]
    pub idle_share: Option<f64>,
    /// Percent of a tank, over the last 14 days.
    #[schema(required)]
    pub parked_fuel_loss_pct: Option<f64>,
    /// Its last 14 days' fuel over what their work should need, less 1.
    #[schema(required)]
    pub excess_fuel: Option<f64>,
    /// What was seen, in words, and the most urgent first.
    pub flags: Vec<String>,
    /// The same sentences, for one cell of a file.
    #[serde(skip)]
    pub flags_as_text: String,
}

impl Listed for Health {
    fn columns() -> Vec<ListColumn<Self>> {
        let number = |name: &str, value: fn(&Self) -> Option<f64>| {
            column(name, Double, move |health: &Self| {
                double_or_null(value(health))
            })
        };
        vec![
            number("km_since_service", |health| health.km_since_service),
            number("engine_h_since_service", |health| {
                health.engine_h_since_service
            }),
            column("service_due_on", Text, |health: &Self| {
                Cell::text_or_null(health.service_due_on.as_deref())
            }),
            number("idle_share", |health| health.idle_share),
            number("parked_fuel_loss_pct", |health| health.parked_fuel_loss_pct),
            number("excess_fuel", |health| health.excess_fuel),
            column("flags", Text, |health: &Self| {
                Cell::Text(&health.flags_as_text)
            }),
        ]
    }
}
