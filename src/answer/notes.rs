//! What an answer says about itself: why it is empty, what it lacks, and what it cost.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use super::error::{Code, quote};
use crate::baseline::findings::FEWEST_DAYS;
use crate::meter::kind::LONGEST_STEP;
use crate::time::rfc3339::Time;
use crate::time::{DAY, TimeRange};

/// One thing that a reader of the answer should know. Every `hint` is worded here.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// `--retention` left out the raw rows before this time.
    Retention(i64),
    /// Rollups show that raw rows of this range have expired.
    Expired(TimeRange),
    /// The same, for an answer that rollups cannot give.
    RowsExpired(TimeRange),
    RollupsAreGone,
    RanksMixedUnits,
    CutsATotal,
    /// The name of `fleet.tz`.
    DaysOfFleetZone(String),
    /// How many there are, and the first and last.
    OnlySummarisedDays(usize, [String; 2]),
    NoVehicleMatches,
    TableIsGone(String),
    OtherFleetSettings,
    NoPointMatches,
    NoSuchLatestPoint,
    NoReading {
        point: String,
        has_quality_filter: bool,
        latest: LastSeen,
    },
    /// Something about the meter steps or the rollups of some lines.
    OfLines(Caveat, Names),
    /// A file began to be sent before all of it was computed.
    HintIsPartial,
    NoDeviceData,
    NoPositions,
    NoRpm,
    /// The vehicle was somewhere else after a silence that is too long to count.
    MovedUnseen(TimeRange),
    /// This many vehicles have no place in the idling ranking.
    UnrankedForIdling(usize),
    EarlierFleetRules,
    /// The last summarised day, which is days ago.
    SummariesEnd(String),
    NoZones,
    NoRules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caveat {
    NoStep,
    StepOutlastsWindow,
    StepOutlastsRange,
    GapMakesNoStep,
    EarlierRollups,
    OtherLayout,
    FutureLatest,
    SearchWasCut,
    PartlyCovered,
    HoldOutlivesReadings,
    IsNoMeter,
    MemberLacksValue,
    MemberFallsShort,
    MemberLacksLabel,
    MemberLacksUnit,
    Unranked,
    NoEvents,
    DistanceUnknown,
    IdlingUnknown,
    TooLittleHistory,
    DriverIsLeftOut,
    MeanOfRegister,
    NoBaselineOfHeading,
    NoSummarisedDays,
    ParkedFuelUnknown,
    DaysSinceServiceAreMissing,
}

/// The names of the lines that a note is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Names(pub BTreeSet<String>);

impl fmt::Display for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 3;
        let shown: Vec<String> = self
            .0
            .iter()
            .take(MOST_SHOWN)
            .map(|name| quote(name))
            .collect();
        f.write_str(&shown.join(", "))?;
        match self.0.len() - shown.len() {
            0 => Ok(()),
            others => write!(f, " and {others} more"),
        }
    }
}

impl Caveat {
    fn text(self, names: &Names) -> String {
        let days = LONGEST_STEP / DAY;
        match self {
            Self::NoStep => format!(
                "The use of {names} in this range is unknown: it takes a second reading, at most \
                 {days} days away, to make a meter step, and none falls in this range."
            ),
            Self::StepOutlastsWindow => format!(
                "A meter step of {names} is longer than the window in which it ends, so that \
                 window has the use of earlier times too; gaps=spread shares it out."
            ),
            Self::StepOutlastsRange => format!(
                "A meter step of {names} is longer than the range of increase, so a value has the \
                 use of earlier times too; rate is not affected."
            ),
            Self::GapMakesNoStep => format!(
                "Readings of {names} lie over {days} days apart, and the use between them is left \
                 out."
            ),
            Self::OtherLayout => format!(
                "Rollups of {names} were made under another config of the table, and the raw rows \
                 have expired, so they may lack readings."
            ),
            Self::FutureLatest => format!(
                "The latest table dates {names} over a day ahead. The newest true reading of the \
                 last month is shown in its place, or null."
            ),
            Self::SearchWasCut => format!(
                "--max-partitions cut short the search for readings of {names} outside the range, \
                 so the first or last window may lack a step. Ask for fewer series."
            ),
            Self::PartlyCovered => format!(
                "No reading of {names} holds for a part of this time, which adds no hours or \
                 degree days; agg=coverage shows how much."
            ),
            Self::HoldOutlivesReadings => format!(
                "The steady readings of {names} stop, and the last one counts for hours after. If \
                 the sensor died, give a shorter hold=."
            ),
            Self::NoEvents => format!(
                "There are no events of {names} in this range. Check the name or id: /v1/devices \
                 lists the known ones."
            ),
            Self::IsNoMeter => format!(
                "The catalog gives no meter's kind to {names}, so increase and rate mean little."
            ),
            Self::MemberLacksValue => format!(
                "Some windows lack members, such as {names}, and combine only the rest; members \
                 counts those."
            ),
            Self::MemberFallsShort => format!(
                "The readings of {names} start late or stop early in a window, so its total may be \
                 short."
            ),
            Self::MemberLacksLabel => format!(
                "The label of by= is missing from {names}, which make the group \"(none)\"."
            ),
            Self::MemberLacksUnit => format!(
                "The catalog gives no unit for {names}, so it may differ from that of the others."
            ),
            Self::Unranked => format!("There is no value to rank {names} by."),
            Self::DistanceUnknown => format!(
                "The fixes of {names} do not show all of their travel; each vehicle's own /trips \
                 says why."
            ),
            Self::IdlingUnknown => {
                format!("Some or all events of {names} have no rpm, so idle time is missing there.")
            }
            Self::TooLittleHistory => format!(
                "There is too little history of {names} to learn from: it takes {FEWEST_DAYS} days \
                 with hourly values in the year before the range. A later range may have them."
            ),
            Self::DriverIsLeftOut => format!(
                "The driver {names} is left out, since it has too few readings in the weeks before \
                 from. Check its spelling."
            ),
            Self::MeanOfRegister => format!(
                "The mean of {names} only grows, as that of a meter does. Ask for the meter's \
                 increase instead (agg=increase)."
            ),
            Self::NoBaselineOfHeading => format!("A heading has no baseline, so {names} has none."),
            Self::NoSummarisedDays => {
                format!("No recent day of {names} is summarised, so its figures are null.")
            }
            Self::ParkedFuelUnknown => format!(
                "Some recent days of {names} do not say how much fuel went while parked. \
                 `trendgate rollup --from now-15d` redoes them."
            ),
            Self::DaysSinceServiceAreMissing => format!(
                "Some days since the service of {names} have no summary, so it may have run \
                 further, and be due sooner."
            ),
            Self::EarlierRollups => format!(
                "Rollups of {names} were made by earlier rules, which can take a meter's dip for a \
                 reset or misjudge a heading. `trendgate rollup` redoes them while the raw rows \
                 live."
            ),
        }
    }
}

/// What the latest table says about a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastSeen {
    At(i64),
    Never,
    Unknown,
}

impl Note {
    pub fn of_line(caveat: Caveat, name: &str) -> Self {
        Self::OfLines(caveat, Names([name.to_owned()].into()))
    }

    /// Takes in a note that says the same of another series. Returns whether it did.
    fn absorb(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Expired(own), Self::Expired(other))
            | (Self::RowsExpired(own), Self::RowsExpired(other)) => {
                *own = own.hull(*other);
                true
            }
            (Self::OfLines(caveat, names), Self::OfLines(other, others)) if caveat == other => {
                names.0.extend(others.0.iter().cloned());
                true
            }
            (Self::MovedUnseen(_), Self::MovedUnseen(_)) => true,
            (own, other) => own == other,
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Retention(oldest) => {
                let oldest = Time(*oldest);
                write!(
                    f,
                    "Raw rows before {oldest} are left out, by the service's --retention."
                )
            }
            Self::Expired(range) => write!(
                f,
                "Raw rows between {} and {} have expired, and this answer lacks them. Rollups \
                 still hold them, and serve whole UTC hours when neither quality= nor source=raw \
                 is given.",
                Time(range.from),
                Time(range.to)
            ),
            Self::RowsExpired(range) => write!(
                f,
                "Raw rows between {} and {} have expired, and this answer lacks them.",
                Time(range.from),
                Time(range.to)
            ),
            Self::RollupsAreGone => f.write_str(
                "The rollup table has been dropped, so this answer is from raw rows alone, and \
                 lacks any that have expired. `trendgate rollup` makes the table anew.",
            ),
            Self::OnlySummarisedDays(count, [first, last]) => write!(
                f,
                "Only {count} days of the range are summarised and counted, from {first} to {last}."
            ),
            Self::RanksMixedUnits => {
                f.write_str("These series have different units; choose one with label.unit=.")
            }
            Self::CutsATotal => f.write_str(
                "The range, or the present, cuts a window of of=, whose value is then too small. \
                 Ask for whole windows, as from=now-7d/d&to=now/d does for days.",
            ),
            Self::DaysOfFleetZone(name) => write!(
                f,
                "Days are cut in {name}, the service's fleet.tz, and not in the tz of this request."
            ),
            Self::NoVehicleMatches => {
                f.write_str("No vehicle matches; /v1/devices lists them, with their labels.")
            }
            Self::TableIsGone(name) => write!(f, "The table {name} has been dropped."),
            Self::OtherFleetSettings => f.write_str(
                "Some of these days were summarised with other fleet settings, rules, geofences or \
                 zone rules than this service has. `trendgate rollup`, with the same --config and \
                 --geofences, redoes them while the raw events live.",
            ),
            Self::NoPointMatches => {
                f.write_str("No point of this site matches; its /latest lists them.")
            }
            Self::NoSuchLatestPoint => {
                f.write_str("The site has no such point; leave out point= and match= to list them.")
            }
            Self::NoReading {
                point,
                has_quality_filter,
                latest,
            } => {
                let filter = if *has_quality_filter {
                    " of that quality"
                } else {
                    ""
                };
                write!(f, "{} has no reading{filter} in this range.", quote(point))?;
                match latest {
                    LastSeen::At(time) => write!(f, " Its latest reading is at {}.", Time(*time)),
                    LastSeen::Never => f.write_str(
                        " The site's latest table does not list it: check the spelling of the \
                         site and the point.",
                    ),
                    LastSeen::Unknown => Ok(()),
                }
            }
            Self::OfLines(caveat, names) => f.write_str(&caveat.text(names)),
            Self::HintIsPartial => f.write_str(
                "This file is too long to be checked before it is sent; ask for a shorter range to \
                 get every hint.",
            ),
            Self::NoDeviceData => f.write_str(
                "This device has no data in this range. Check its name or id: /v1/devices lists \
                 the known ones.",
            ),
            Self::NoPositions => f.write_str(
                "This device's events in this range have no valid position, so its distance, trips \
                 and visits are unknown.",
            ),
            Self::NoRpm => f.write_str(
                "This device's events in this range have no rpm, so the idle time of its trips is \
                 unknown.",
            ),
            Self::MovedUnseen(range) => write!(
                f,
                "This device has no fix from {} to {}, and moved meanwhile. No distance is counted \
                 across a silence of over 24 hours.",
                Time(range.from),
                Time(range.to)
            ),
            Self::UnrankedForIdling(count) => write!(
                f,
                "Vehicles that report no rpm are left out, since their idle time is unknown: \
                 {count} in all."
            ),
            Self::EarlierFleetRules => f.write_str(
                "Some of these days were summarised by earlier rules, which lose distance between \
                 sparse fixes and take slosh for refuels. `trendgate rollup` redoes them while the \
                 raw events live.",
            ),
            Self::SummariesEnd(day) => write!(
                f,
                "The last summarised day is {day}, and these figures end there. `trendgate rollup` \
                 adds any later days."
            ),
            Self::NoZones => f.write_str("The service has no zones; give it --geofences."),
            Self::NoRules => {
                f.write_str("The service has no rules; add [[fleet.rules]] to its config.")
            }
        }
    }
}

/// The notes of one answer. Each is kept, and none is said twice.
#[derive(Clone, Debug, Default)]
pub struct Hint(Vec<Note>);

impl Hint {
    pub fn add(&mut self, note: Note) {
        if !self.0.iter_mut().any(|known| known.absorb(&note)) {
            self.0.push(note);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().cloned().for_each(|note| self.add(note));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self) -> Option<String> {
        let sentences: Vec<String> = self.0.iter().map(Note::to_string).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// A part of a series that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Missing {
    pub name: String,
    pub from: Time,
    pub to: Time,
    pub code: Code,
}

/// What an answer cost.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Stats {
    /// Partitions opened, from the cluster or the cache.
    pub partitions: usize,
    /// Rows that came from them, rollup rows included.
    pub rows_read: usize,
    pub cached_partitions: usize,
    pub elapsed_ms: f64,
}
