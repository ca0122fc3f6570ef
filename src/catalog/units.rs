//! Units of measure. One that is unknown, or that could be either of two, is never guessed.

use crate::answer::error::quote;

/// Takes a value into another unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// It is above zero, so the order of values stays.
    pub factor: f64,
    pub offset: f64,
}

impl Default for Scale {
    fn default() -> Self {
        Self::times(1.0)
    }
}

impl Scale {
    pub const fn times(factor: f64) -> Self {
        Self {
            factor,
            offset: 0.0,
        }
    }

    pub fn changes_nothing(self) -> bool {
        self == Self::default()
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        value * self.factor + self.offset
    }

    /// For a threshold. It is rounded, so that 69.8 °F is 21 °C and not a hair less.
    pub fn undo(self, value: f64) -> f64 {
        let exact = (value - self.offset) / self.factor;
        if self.changes_nothing() {
            value
        } else {
            format!("{exact:.12e}").parse().unwrap_or(exact)
        }
    }

    pub fn then(self, next: Self) -> Self {
        Self {
            factor: self.factor * next.factor,
            offset: next.apply(self.offset),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quantity {
    Energy,
    Power,
    Volume,
    Flow,
    Mass,
    Pressure,
    Temperature,
}

use Quantity::{Energy, Flow, Mass, Power, Pressure, Temperature, Volume};

/// The International Table's, in joules.
const BTU: f64 = 1_055.055_852_62;
/// In litres.
const CUBIC_FOOT: f64 = 28.316_846_592;
const US_GALLON: f64 = 3.785_411_784;
const IMPERIAL_GALLON: f64 = 4.546_09;
const POUND: f64 = 0.453_592_37;

/// Each unit's spellings, and its size in joules, watts, litres, litres an hour, kilograms, pascals or kelvins.
const UNITS: &[(&str, Quantity, f64)] = &[
    ("J", Energy, 1.0),
    ("kJ", Energy, 1e3),
    ("MJ", Energy, 1e6),
    ("GJ", Energy, 1e9),
    ("mWh", Energy, 3.6),
    ("Wh", Energy, 3.6e3),
    ("kWh", Energy, 3.6e6),
    ("MWh", Energy, 3.6e9),
    ("GWh", Energy, 3.6e12),
    ("Btu", Energy, BTU),
    ("kBtu", Energy, 1e3 * BTU),
    ("MMBtu", Energy, 1e6 * BTU),
    ("therm therms", Energy, 1e5 * BTU),
    ("mW", Power, 1e-3),
    ("W", Power, 1.0),
    ("kW", Power, 1e3),
    ("MW", Power, 1e6),
    ("GW", Power, 1e9),
    ("Btu/h Btu/hr", Power, BTU / 3.6e3),
    ("kBtu/h kBtu/hr", Power, BTU / 3.6),
    ("MJ/h", Power, 1e6 / 3.6e3),
    ("GJ/h", Power, 1e9 / 3.6e3),
    ("mL ml", Volume, 1e-3),
    ("L litre litres liter liters", Volume, 1.0),
    ("hL", Volume, 1e2),
    ("m3 cbm kL", Volume, 1e3),
    ("ML Ml", Volume, 1e6),
    ("ft3 cf", Volume, CUBIC_FOOT),
    ("ccf", Volume, 1e2 * CUBIC_FOOT),
    ("USgal galUS", Volume, US_GALLON),
    ("impgal UKgal galUK", Volume, IMPERIAL_GALLON),
    ("L/h lph", Flow, 1.0),
    ("L/min lpm", Flow, 60.0),
    ("L/s lps", Flow, 3.6e3),
    ("m3/h m3/hr cmh", Flow, 1e3),
    ("m3/min", Flow, 6e4),
    ("m3/s", Flow, 3.6e6),
    ("ft3/h", Flow, CUBIC_FOOT),
    ("cfm ft3/min", Flow, 60.0 * CUBIC_FOOT),
    ("USgpm USgal/min", Flow, 60.0 * US_GALLON),
    ("USgal/h", Flow, US_GALLON),
    ("g", Mass, 1e-3),
    ("kg", Mass, 1.0),
    ("tonne tonnes", Mass, 1e3),
    ("lb lbs", Mass, POUND),
    ("mPa", Pressure, 1e-3),
    ("Pa", Pressure, 1.0),
    ("hPa mbar", Pressure, 1e2),
    ("kPa", Pressure, 1e3),
    ("MPa", Pressure, 1e6),
    ("bar", Pressure, 1e5),
    ("psi", Pressure, POUND * 9.806_65 / (0.0254 * 0.0254)),
    ("inH2O inWC", Pressure, 249.088_91),
    ("mmHg", Pressure, 133.322_387_415),
    ("K kelvin ΔK", Temperature, 1.0),
    ("°C C degC celsius Δ°C", Temperature, 1.0),
    ("°F F degF fahrenheit Δ°F", Temperature, 5.0 / 9.0),
];

/// Spellings that stand for several units, and those to use instead.
const AMBIGUOUS: [(&str, &str); 4] = [
    ("t ton tons", "tonne, kg or lb"),
    ("gal gallon gallons", "USgal or impgal"),
    ("gpm gal/min gal/h", "USgpm or L/min"),
    ("mbtu", "kBtu or MMBtu"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Unit {
    quantity: Quantity,
    size: f64,
    /// Of its own degrees, how many its zero lies above absolute zero. `None` for a difference.
    zero: Option<f64>,
}

/// It takes `m³`, `m^3` and `m3` alike, and any letter case but that of a leading m, which is milli or mega.
fn unit(text: &str) -> Result<Unit, String> {
    let plain: String = text
        .replace(['º', '˚'], "°")
        .replace('℃', "°C")
        .replace('℉', "°F")
        .replace('³', "3")
        .replace('₂', "2")
        .replace([' ', '^', '_', '·'], "");
    let is_among = |spellings: &str| {
        spellings
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(&plain))
    };
    if let Some((_, others)) = AMBIGUOUS.iter().find(|(spellings, _)| is_among(spellings)) {
        return Err(format!(
            "{} may be any of several units; write {others}",
            quote(text)
        ));
    }
    let mut alike: Vec<_> = UNITS
        .iter()
        .filter(|(spellings, ..)| is_among(spellings))
        .collect();
    let could_be_several = alike.len() > 1 || plain == "mJ";
    alike.retain(|(spellings, ..)| {
        !could_be_several || spellings.split(' ').any(|known| known == plain)
    });
    let [&(spellings, quantity, size)] = alike[..] else {
        let why = if could_be_several {
            "may be milli or mega; write it as in mW, MW or MWh"
        } else {
            "is not a unit that can be converted"
        };
        return Err(format!("{} {why}", quote(text)));
    };
    let zero = if spellings.starts_with("°C") {
        273.15
    } else if spellings.starts_with("°F") {
        459.67
    } else {
        0.0
    };
    Ok(Unit {
        quantity,
        size,
        zero: (!plain.starts_with('Δ')).then_some(zero),
    })
}

/// Any text converts to itself. A difference of temperatures takes no offset.
pub fn conversion(from: &str, to: &str, is_a_difference: bool) -> Result<Scale, String> {
    if from == to {
        return Ok(Scale::default());
    }
    let (old, new) = (unit(from)?, unit(to)?);
    if old.quantity != new.quantity
        || (new.zero.is_none() && old.zero.is_some() && !is_a_difference && old.zero != Some(0.0))
    {
        return Err(format!(
            "{} and {} measure different things",
            quote(from),
            quote(to)
        ));
    }
    let factor = rounded(old.size / new.size);
    let zeros = old.zero.zip(new.zero).filter(|_| !is_a_difference);
    Ok(Scale {
        factor,
        offset: zeros.map_or(0.0, |(old, new)| rounded(old * factor - new)),
    })
}

/// Takes off the noise of a division, so that 0 °C is 32 °F.
fn rounded(number: f64) -> f64 {
    format!("{number:.13e}").parse().unwrap_or(number)
}

/// The known spelling from which a text differs at most in letter case.
pub fn usual_spelling(text: &str) -> Option<&'static str> {
    let own = unit(text).ok()?;
    UNITS
        .iter()
        .flat_map(|(spellings, ..)| spellings.split(' '))
        .find(|known| known.eq_ignore_ascii_case(text) && unit(known) == Ok(own))
}

pub fn is_kelvin(text: &str) -> bool {
    unit(text).is_ok_and(|own| unit("K") == Ok(own) || unit("ΔK") == Ok(own))
}

/// The unit of an amount for each hour, such as kW for kWh.
pub fn per_hour(amount: &str) -> String {
    const OF_AN_HOUR: [&str; 5] = ["Wh", "VAh", "varh", "VArh", "Ah"];
    let rate = amount
        .strip_suffix('h')
        .filter(|_| OF_AN_HOUR.iter().any(|unit| amount.ends_with(unit)));
    rate.map_or_else(|| format!("{amount}/h"), str::to_owned)
}

/// The unit of a rate times hours, such as kWh for kW.
pub fn times_hours(rate: &str) -> String {
    match rate.strip_suffix("/h") {
        Some(amount) => amount.to_owned(),
        None if per_hour(&format!("{rate}h")) == rate => format!("{rate}h"),
        None => format!("{rate}·h"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_equalities_hold() {
        for (value, from, expected, to) in [
            (1_500.0, "Wh", 1.5, "KWH"),
            (1.0, "kWh", 3.6, "MJ"),
            (1.0, "therm", 29.307_107, "kWh"),
            (1.0, "MW", 1e9, "mW"),
            (1.0, "m³", 264.172_05, "US gal"),
            (1.0, "l/s", 3.6, "m^3/h"),
            (1.0, "cfm", 1.699_010_8, "m3/h"),
            (1.0, "bar", 14.503_774, "psi"),
            (100.0, "°C", 212.0, "degF"),
            (-40.0, "°F", -40.0, "℃"),
            (300.0, "K", 26.85, "°C"),
            (10.0, "ΔK", 18.0, "°F"),
            (1.0, "tonne", 2_204.622_6, "lb"),
        ] {
            let converted = conversion(from, to, false).unwrap().apply(value);
            assert!(
                (converted / expected - 1.0).abs() < 1e-7,
                "{from} to {to}: {converted}"
            );
        }
        assert_eq!(conversion("°C", "°F", true), Ok(Scale::times(1.8)));
        assert_eq!(conversion("°C", "°F", false).unwrap().undo(69.8), 21.0);
    }

    #[test]
    fn nothing_is_guessed() {
        for (from, to) in [
            ("t", "kg"),
            ("gal", "L"),
            ("mw", "kW"),
            ("MWH", "kWh"),
            ("mJ", "J"),
            ("EUR", "USD"),
            ("kW", "kWh"),
            ("m3", "kWh"),
            ("", "W"),
        ] {
            assert!(conversion(from, to, false).is_err(), "{from} to {to}");
        }
    }
}
