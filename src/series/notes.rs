//! What trends and aggregates say of their lines.

use std::sync::Arc;

use crate::answer::error::quote;
use crate::answer::notes::{Caveat, Note};

pub const PARTLY_COVERED: Caveat = Caveat::new("partly_covered", |names| {
    format!(
        "No reading of {names} holds for a part of this time, which adds no hours or degree days; \
         agg=coverage shows how much."
    )
});

pub const HOLD_OUTLIVES_READINGS: Caveat = Caveat::new("hold_outlives_readings", |names| {
    format!(
        "The steady readings of {names} stop, and the last one counts for hours after. If the \
         sensor died, give a shorter hold=."
    )
});

pub const MEMBER_LACKS_VALUE: Caveat = Caveat::new("member_lacks_value", |names| {
    format!(
        "Some windows lack members, such as {names}, and combine only the rest; members counts \
         those."
    )
});

pub const MEMBER_FALLS_SHORT: Caveat = Caveat::new("member_falls_short", |names| {
    format!(
        "The readings of {names} start late or stop early in a window, so its total may be short."
    )
});

pub const MEMBER_LACKS_LABEL: Caveat = Caveat::new("member_lacks_label", |names| {
    format!("The label of by= is missing from {names}, which make the group \"(none)\".")
});

pub const MEMBER_LACKS_UNIT: Caveat = Caveat::new("member_lacks_unit", |names| {
    format!("The catalog gives no unit for {names}, so it may differ from that of the others.")
});

pub const UNRANKED: Caveat = Caveat::new("unranked", |names| {
    format!("There is no value to rank {names} by.")
});

pub const RANKS_MIXED_UNITS: Note = Note::fixed(
    "ranks_mixed_units",
    "These series have different units; choose one with label.unit=.",
);

pub const CUTS_A_TOTAL: Note = Note::fixed(
    "cuts_a_total",
    "The range, or the present, cuts a window of of=, whose value is then too small. Ask for \
     whole windows, as from=now-7d/d&to=now/d does for days.",
);

pub const HINT_IS_PARTIAL: Note = Note::fixed(
    "hint_is_partial",
    "This file is too long to be checked before it is sent; ask for a shorter range to get every \
     hint.",
);

pub const EARLIER_ROLLUPS: Caveat = Caveat::new("earlier_rollups", |names| {
    format!(
        "Rollups of {names} were made by earlier rules, which can misjudge a heading. `trendgate rollup` redoes them while the raw rows live."
    )
});

pub const STATE_IS_SILENT: Caveat = Caveat::new("state_is_silent", |names| {
    format!(
        "The state of {names} is taken to hold, though it has been silent for far longer than before. If the point died, give hold=."
    )
});

pub const REGISTER_HAS_NO_SUM: Caveat = Caveat::new("register_has_no_sum", |names| {
    format!(
        "The readings of {names} are those of a register, so their sum means nothing. Ask for agg=increase."
    )
});

pub fn state_not_seen(seen: &[Arc<str>]) -> Note {
    const MOST_NAMED: usize = 10;
    let names = Vec::from_iter(seen.iter().take(MOST_NAMED).map(|text| quote(text))).join(", ");
    Note::new(
        "state_not_seen",
        format!(
            "No reading has a state that hours_in names. The states that were read include {names}."
        ),
    )
}

pub const BEFORE_ITS_TARIFF: Caveat = Caveat::new("before_its_tariff", |names| {
    format!(
        "Some use of {names} lies before its tariff's first entry, so those windows have no price."
    )
});

pub const ONLY_OF_USE: Caveat = Caveat::new("only_of_use", |names| {
    format!(
        "The formula of {names} applies to each window's use. A sum or a difference has increase, rate, cost and carbon, and a ratio has mean. For any other statistic, reduce it first with of=auto:1h."
    )
});

pub const INPUT_LACKS_VALUE: Caveat = Caveat::new("input_lacks_value", |names| {
    format!(
        "The use of {names} is not known for all of some windows, so a point that is computed from it has no value there."
    )
});

pub const REMAINDER_BELOW_ZERO: Caveat = Caveat::new("remainder_below_zero", |names| {
    format!(
        "The meters that {names} takes off show more than their main meter in some windows. Unless something there generates, check their units and multiply_by."
    )
});

pub const NO_STANDING_CHARGE: Caveat = Caveat::new("no_standing_charge", |names| {
    format!(
        "The cost of {names} has no standing charge, since it is computed as a part of a meter with the same tariff. If it has the contract, take that tariff off its inputs."
    )
});

pub const COST_OF_USE_ALONE: Note = Note::fixed(
    "cost_of_use_alone",
    "With during= or except=, a cost is that of the use alone, and has no standing charge.",
);

pub const MEAN_OF_REGISTER: Caveat = Caveat::new("mean_of_register", |names| {
    format!(
        "The mean of {names} only grows, as that of a meter does. Ask for the meter's increase \
         instead (agg=increase)."
    )
});

pub const SUMS_NOTHING: Caveat = Caveat::new("sums_nothing", |names| {
    format!("The formula of {names} has a sum of a label that no point of its site has.")
});

pub const CHARTS_EACH_COLUMN: Caveat = Caveat::new("charts_each_column", |names| {
    format!("The line of {names} is its formula over the use of each column, or of each hour.")
});
