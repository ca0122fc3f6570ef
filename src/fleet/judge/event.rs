//! One event of a vehicle, and what its neighbours say about it.

use geo::{Distance, Haversine, Point};

use crate::answer::error::{Code, Error, Result};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::Cell;
use crate::table::column::Role;
use crate::time::{DAY, MINUTE};

/// Fixes, and fuel readings, that are further apart than this are not neighbours.
pub const NEIGHBOURHOOD: i64 = DAY;
/// A longer pause between events is a silence, and not a tracker's usual interval.
pub const LONGEST_INTERVAL: i64 = 35 * MINUTE;
/// Fixes that are closer than this are at one place, as far as a receiver can tell.
pub const SAME_PLACE_M: f64 = 70.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Event {
    pub time: i64,
    /// `None` if it has no fix, or the fix was dropped.
    pub position: Option<Point>,
    pub is_dropped: bool,
    /// Its position is frozen, so the leg to it goes by the speed.
    pub is_reckoned: bool,
    pub speed: Option<f64>,
    pub rpm: Option<f64>,
    pub fuel: Option<f64>,
    /// The way from the fix before.
    pub leg: Option<Leg>,
    /// The time since the event before, if the vehicle stood with its engine on.
    pub idle_millis: i64,
    /// The fall of the settled level since the fuel reading before. It is zero during a refuel.
    pub fuel_used: Option<f64>,
    /// The size of the refuel that ends at this event.
    pub refuel: Option<f64>,
    /// A trip starts at this fix or, if it is also `is_in_trip`, in the silence before it.
    pub starts_trip: bool,
    /// It comes after a trip's start, and not after its last fix.
    pub is_in_trip: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Leg {
    pub millis: i64,
    /// The distance that counts. Jitter and an implausible jump have none.
    pub metres: f64,
    /// The time spent travelling, which is all of the leg's or none, except across a silence.
    pub moving_millis: i64,
    /// Whether the vehicle went somewhere.
    pub is_travel: bool,
}

impl Event {
    /// `None` if the event cannot tell.
    pub fn idle_seconds(&self) -> Option<f64> {
        (self.rpm.is_some() || self.idle_millis > 0).then(|| self.idle_millis as f64 / 1e3)
    }

    pub fn travelled_leg(&self) -> Option<Leg> {
        self.leg.filter(|leg| leg.is_travel)
    }
}

/// An event that has a position, and its index among the events.
#[derive(Clone, Copy, Debug)]
pub struct Fix {
    pub event: usize,
    pub time: i64,
    pub position: Point,
}

impl Fix {
    pub fn all_of(events: &[Event]) -> Vec<Self> {
        let fix = |(index, event): (usize, &Event)| {
            Some(Self {
                event: index,
                time: event.time,
                position: event.position?,
            })
        };
        events.iter().enumerate().filter_map(fix).collect()
    }

    /// The way to a nearby fix, in metres east and north.
    #[inline]
    pub fn offset_to(&self, other: &Self) -> (f64, f64) {
        // Most fixes are of a parked vehicle, and need no trigonometry.
        if self.position == other.position {
            return (0.0, 0.0);
        }
        let metres_per_degree = Haversine.radius().to_radians();
        let east = other.position.x() - self.position.x();
        let east = if east.abs() > 180.0 {
            east - 360f64.copysign(east)
        } else {
            east
        };
        let north = other.position.y() - self.position.y();
        let shrinking = self
            .position
            .y()
            .midpoint(other.position.y())
            .to_radians()
            .cos();
        (
            east * shrinking * metres_per_degree,
            north * metres_per_degree,
        )
    }

    /// A quick distance, for comparing with a threshold.
    #[inline]
    pub fn metres_to(&self, other: &Self) -> f64 {
        let (east, north) = self.offset_to(other);
        (east * east + north * north).sqrt()
    }

    pub fn great_circle_metres_to(&self, other: &Self) -> f64 {
        Haversine.distance(self.position, other.position)
    }
}

#[inline]
pub fn kmh(metres: f64, millis: i64) -> f64 {
    metres / millis as f64 * 3_600.0
}

/// How long a distance takes at a speed.
pub fn millis_for(metres: f64, kmh: f64) -> i64 {
    (metres / kmh * 3_600.0) as i64
}

/// The columns that have a role for the fleet.
#[derive(Clone, Copy)]
pub struct Roles {
    latitude: usize,
    longitude: usize,
    speed: Option<usize>,
    rpm: Option<usize>,
    pub fuel: Option<usize>,
}

impl Roles {
    /// All that an event is made from.
    pub fn columns(self) -> Vec<usize> {
        let Self {
            latitude,
            longitude,
            speed,
            rpm,
            fuel,
        } = self;
        [Some(latitude), Some(longitude), speed, rpm, fuel]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn of(table: &Table) -> Result<Self> {
        let (Some(latitude), Some(longitude)) =
            (table.role(Role::Latitude), table.role(Role::Longitude))
        else {
            let detail = "The events table has no fields with the roles latitude and longitude.";
            return Err(Error::new(Code::NotFound, detail));
        };
        Ok(Self {
            latitude,
            longitude,
            speed: table.role(Role::Speed),
            rpm: table.role(Role::Rpm),
            fuel: table.role(Role::Fuel),
        })
    }

    #[inline]
    pub fn event(&self, batch: &Batch, row: usize) -> Event {
        let number =
            |column: Option<usize>| column.and_then(|column| batch.cell(column, row).number());
        // Trackers write a negative number for a value that they do not know.
        let amount = |column: Option<usize>| number(column).filter(|&amount| amount >= 0.0);
        let given = number(Some(self.longitude)).zip(number(Some(self.latitude)));
        let valid = given.filter(|&(lon, lat)| {
            (lon, lat) != (0.0, 0.0) && lon.abs() <= 180.0 && lat.abs() <= 90.0
        });
        Event {
            time: batch.times()[row],
            position: valid.map(Point::from),
            is_dropped: given.is_some() && valid.is_none(),
            speed: amount(self.speed),
            rpm: amount(self.rpm),
            // A gauge reads exactly zero while it has no power.
            fuel: number(self.fuel).filter(|&level| level > 0.0),
            ..Event::default()
        }
    }
}

/// A reading as it prints. One that came from a `float` column gets its short decimal form back.
pub fn as_printed(value: f64) -> f64 {
    let is_float = f64::from(value as f32) == value;
    if is_float {
        Cell::Float(value as f32).printed_number().unwrap_or(value)
    } else {
        value
    }
}
