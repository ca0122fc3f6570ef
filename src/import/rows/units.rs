//! Units, in cells of their own and beside numbers. They are checked and never converted.

const UNITS: &str = "w kw mw wh kwh mwh va kva var kvar kvarh v volt volts a amp amps hz c f k \
                     degc degf deg degrees pa hpa kpa bar mbar psi l m m3 mm cm km ft in gal ccf \
                     therms j kj mj gj btu ppm ppb lx lux db dba s min h rpm mph kg g rn avg max \
                     tot smp";
const SIGNS: [char; 9] = ['°', '%', '/', '³', '²', 'µ', '$', '€', '£'];
const CURRENCIES: [char; 3] = ['$', '€', '£'];
/// After a number, these change its size or make it a time.
const NO_UNITS: [&str; 9] = ["k", "M", "Mio", "Mio.", "bn", "AM", "PM", "am", "pm"];
const LONGEST_UNIT: usize = 12;

/// Whether a cell is plainly a unit, such as `kWh`, `[°C]` or `m³/h`.
pub fn is_unit(text: &str) -> bool {
    let bare = text.trim_matches(['[', ']', '(', ')']);
    let is_known = |word: &str| UNITS.split(' ').any(|unit| unit.eq_ignore_ascii_case(word));
    let has_sign = bare.chars().count() <= 6 && bare.contains(SIGNS);
    has_sign || (!bare.is_empty() && bare.split(' ').all(is_known))
}

/// A cell such as `960 kWh` as its number and its unit, which is empty if it has none.
pub fn split_unit(text: &str) -> (&str, &str) {
    if text.ends_with(|c: char| c.is_ascii_digit()) && !text.ends_with("m3") {
        let number = text.trim_start_matches(CURRENCIES);
        return (number.trim_start(), &text[..text.len() - number.len()]);
    }
    let is_of_number = |c: char| c.is_ascii_digit() || c.is_whitespace() || "+-−.,'’".contains(c);
    let (number, unit) = text.split_at(text.len() - text.trim_start_matches(is_of_number).len());
    // Without a space, `12A` and `3rd` are more likely names.
    let stands_apart =
        number.ends_with(char::is_whitespace) || (is_unit(unit) && (unit.len() > 1 || unit == "%"));
    let is_one_word = !unit.contains(char::is_whitespace) && unit.chars().count() <= LONGEST_UNIT;
    let has_digit = number.contains(|c: char| c.is_ascii_digit());
    if has_digit && stands_apart && is_one_word && !NO_UNITS.contains(&unit) {
        (number.trim_end(), unit)
    } else {
        (text, "")
    }
}
