//! A latest value against its point's habit.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantNames};
use utoipa::ToSchema;

use super::habit::{HOURS_OF_A_WEEK, Habit, Values};
use crate::catalog::{Description, PointKind};
use crate::meter::kind::MeterKind;
use crate::readings::Reading;
use crate::time::rfc3339::Time;
use crate::time::{HOUR, MINUTE, floor_to};

/// A value is implausible this many times its point's range beyond it.
pub const FAR: f64 = 3.0;
/// A register cannot rise this many times as fast as in a brisk hour.
const TIMES_BRISK: f64 = 100.0;
/// What the job last saw is taken to go on for this long, which is a turn and some slack.
const TRUSTED_FOR: i64 = 2 * HOUR;

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, ToSchema, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = FaultKind)]
pub enum Kind {
    Silent,
    Stuck,
    Implausible,
    BadQuality,
}

/// Why a point needs someone.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Fault {
    pub kind: Kind,
    pub since: Time,
    pub detail: String,
}

pub fn is_plausible(values: Values, Reading { time, value }: Reading) -> bool {
    match values {
        Values::Unknown => true,
        Values::Between(low, high) => {
            // A point that has hardly moved may still be set to something else.
            let span = (high - low).max(low.abs().max(high.abs()) / 4.0);
            let is_far_below_zero = low >= 0.0 && value < -high.max(4.0) / 4.0;
            !is_far_below_zero
                && (span == 0.0 || (low - FAR * span..=high + FAR * span).contains(&value))
        }
        Values::Register {
            believed,
            brisk_hour,
        } => {
            let hours = (time - believed.time).max(HOUR) as f64 / HOUR as f64;
            time < believed.time
                || (-brisk_hour..=brisk_hour * (TIMES_BRISK + hours))
                    .contains(&(value - believed.value))
        }
    }
}

fn in_words(millis: i64) -> String {
    match millis / MINUTE {
        minutes @ ..120 => format!("{minutes} minutes"),
        minutes @ ..2_880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1_440),
    }
}

impl Habit {
    /// `latest` is as it is stored, and its value is NaN if it has none. The worst kind wins.
    pub fn fault(
        &self,
        latest: Reading,
        now: i64,
        description: Option<&Description>,
    ) -> Option<Fault> {
        let fault = |kind: Kind, since: i64, detail: String| {
            Some(Fault {
                kind,
                since: Time(since),
                detail,
            })
        };
        let kind = description.and_then(|known| known.kind);
        let shown = |value: f64| {
            description
                .and_then(|known| known.scale)
                .unwrap_or_default()
                .apply(value) as f32
        };
        let heard = latest.time.max(self.last.time);
        let hold = description.and_then(|known| known.hold).unwrap_or(0);
        if let Some(longest) = self
            .longest_silence
            .filter(|&longest| self.is_overdue(heard, now, longest.max(hold)))
        {
            return fault(
                Kind::Silent,
                heard,
                format!(
                    "It has not reported for {}. It is overdue after {}.",
                    in_words(now - heard),
                    in_words(longest.max(hold))
                ),
            );
        }
        if let Some(since) = self
            .flagged_since
            .filter(|_| latest.time < self.until + TRUSTED_FOR)
        {
            return fault(
                Kind::BadQuality,
                since,
                "Its newest readings have a quality code that is not good.".to_owned(),
            );
        }
        let is_as_last_seen = latest.value == self.last.value;
        let may_fall = matches!(
            (kind, self.values),
            (
                Some(
                    PointKind::Gauge
                        | PointKind::Meter(
                            MeterKind::Net | MeterKind::Resetting | MeterKind::Interval
                        )
                ),
                Values::Register { .. }
            )
        );
        if !latest.value.is_nan()
            && !may_fall
            && kind != Some(PointKind::State)
            && !is_plausible(self.values, latest)
        {
            let detail = match self.values {
                Values::Register { believed, .. } => format!(
                    "It reads {}, which its meter cannot have reached from {}.",
                    shown(latest.value),
                    shown(believed.value)
                ),
                Values::Between(low, high) => format!(
                    "It reads {}, and has otherwise stayed between {} and {}.",
                    shown(latest.value),
                    shown(low),
                    shown(high)
                ),
                Values::Unknown => String::new(),
            };
            return fault(
                Kind::Implausible,
                if is_as_last_seen {
                    self.still_since
                } else {
                    latest.time
                },
                detail,
            );
        }
        let may_rest =
            kind == Some(PointKind::State) || (self.rests_at_zero && latest.value == 0.0);
        let still = latest.time.min(self.last.time + TRUSTED_FOR) - self.still_since;
        let longest = self
            .longest_still
            .filter(|&longest| is_as_last_seen && !may_rest && still > longest)?;
        fault(
            Kind::Stuck,
            self.still_since,
            format!(
                "It has read {} for {}. It usually changes well within {}.",
                shown(latest.value),
                in_words(latest.time - self.still_since),
                in_words(longest)
            ),
        )
    }

    /// Only the hours in which it usually reports count.
    fn is_overdue(&self, heard: i64, now: i64, longest: i64) -> bool {
        if now - heard <= longest {
            return false;
        }
        let hours = (floor_to(heard, HOUR)..now)
            .step_by(HOUR as usize)
            .take(2 * HOURS_OF_A_WEEK);
        let quiet: i64 = hours
            .filter(|&start| self.is_quiet_at(start))
            .map(|start| now.min(start + HOUR) - heard.max(start))
            .sum();
        now - heard - quiet > longest
    }
}
