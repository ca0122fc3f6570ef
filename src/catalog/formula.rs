//! A formula: its text to a tree, and the tree to a value.

use winnow::ascii::{Caseless, float, multispace0};
use winnow::combinator::{
    Infix, Prefix, alt, delimited, expression, not, peek, preceded, separated, separated_pair,
    terminated,
};
use winnow::error::ContextError;
use winnow::token::{one_of, take_till};
use winnow::{Parser, Result as Parsed};

use super::description::label_key;
use super::units::Scale;
use crate::answer::error::quote;

const LONGEST: usize = 4_000;
const DEEPEST: usize = 20;
const MOST_OPERATORS: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
    Not,
    Negate,
    Abs,
    Min,
    Max,
    If,
}

/// What a formula's text may refer to.
#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    Point(String),
    /// The sum of the site's points that have this value of a label.
    Labelled(String, String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Formula<Input> {
    Number(f64),
    Input(Input),
    /// `Add`, `Min` and `Max` take any number of operands.
    Apply(Operator, Vec<Self>),
    Scaled(Box<Self>, Scale),
}

use Formula::Apply;
use Operator::{
    Abs, Add, And, AtLeast, AtMost, Divide, Equal, Greater, If, Less, Max, Min, Multiply, Negate,
    Not, Or, Subtract, Unequal,
};

type Written = Formula<Reference>;

fn word<'a>(word: &'static str) -> impl Parser<&'a str, &'a str, ContextError> {
    terminated(Caseless(word), not(one_of(char::is_alphanumeric)))
}

fn spaced<'a, T>(
    inner: impl Parser<&'a str, T, ContextError>,
) -> impl Parser<&'a str, T, ContextError> {
    delimited(multispace0, inner, multispace0)
}

/// A spreadsheet's `;` parts operands too.
fn call(text: &mut &str) -> Parsed<Written> {
    let name = alt((
        word("abs").value(Abs),
        word("min").value(Min),
        word("max").value(Max),
        word("if").value(If),
    ));
    let operands = delimited(spaced('('), separated(1.., whole, one_of([',', ';'])), ')');
    let has_enough = |(name, operands): &(Operator, Vec<Written>)| match name {
        Abs => operands.len() == 1,
        If => operands.len() == 3,
        _ => operands.len() > 1,
    };
    (name, operands)
        .verify(has_enough)
        .map(|(name, operands)| Apply(name, operands))
        .parse_next(text)
}

fn operand(text: &mut &str) -> Parsed<Written> {
    let point = delimited('{', take_till(1.., '}'), '}')
        .map(|name: &str| Reference::Point(name.to_owned()));
    let label = separated_pair(take_till(1.., ['=', ')', '{']), '=', take_till(1.., ')'));
    let sum = preceded(word("sum"), delimited(spaced('('), label, ')')).map(
        |(key, value): (&str, &str)| Reference::Labelled(label_key(key), value.trim().to_owned()),
    );
    let number = preceded(peek(one_of(('0'..='9', '.'))), float)
        .verify(|number: &f64| number.is_finite())
        .map(Formula::Number);
    spaced(alt((
        alt((point, sum)).map(Formula::Input),
        call,
        number,
        delimited('(', whole, ')'),
    )))
    .parse_next(text)
}

fn whole(text: &mut &str) -> Parsed<Written> {
    macro_rules! infix {
        ($side:ident $power:literal: $($sign:expr => $operator:ident),+) => {
            alt(($($sign.value(Infix::$side($power, |_, left, right| Ok(Apply($operator, vec![left, right])))),)+))
        };
    }
    let prefix = alt((
        '-'.value(Prefix(7, |_, only| Ok(Apply(Negate, vec![only])))),
        word("not").value(Prefix(3, |_, only| Ok(Apply(Not, vec![only])))),
    ));
    let infix = alt((
        infix!(Left 1: word("or") => Or),
        infix!(Left 2: word("and") => And),
        infix!(Neither 4: "<=" => AtMost, ">=" => AtLeast, alt(("!=", "<>")) => Unequal, alt(("==", "=")) => Equal, "<" => Less, ">" => Greater),
        infix!(Left 5: "+" => Add, "-" => Subtract),
        infix!(Left 6: "*" => Multiply, "/" => Divide),
    ));
    expression(operand)
        .prefix(spaced(prefix))
        .infix(infix)
        .parse_next(text)
}

/// The parser and the tree's walks recurse, so their depth is bounded first.
fn check_size(text: &str) -> Result<(), String> {
    let mut is_in_a_name = false;
    let is_outside_names = |letter: &char| {
        is_in_a_name = *letter == '{' || (is_in_a_name && *letter != '}');
        !is_in_a_name
    };
    let outside_names = text
        .chars()
        .filter(is_outside_names)
        .collect::<String>()
        .to_lowercase();
    let (mut depth, mut deepest) = (0_usize, 0);
    for letter in outside_names.chars() {
        depth = (depth + usize::from(letter == '(')).saturating_sub(usize::from(letter == ')'));
        deepest = deepest.max(depth);
    }
    let operators: usize = ["+", "-", "*", "/", "not", "and", "or"]
        .iter()
        .map(|sign| outside_names.matches(sign).count())
        .sum();
    if text.len() > LONGEST || deepest > DEEPEST || operators > MOST_OPERATORS {
        return Err(format!(
            "a formula may have {LONGEST} bytes, {MOST_OPERATORS} operators and {DEEPEST} levels of brackets"
        ));
    }
    Ok(())
}

pub fn parse(text: &str) -> Result<Written, String> {
    check_size(text)?;
    whole.parse(text).map_err(|error| {
        format!("it cannot be read from {} on; write points as {{NAME}}, with numbers such as 0.4, + - * /, comparisons, and, or, not, abs(x), min(x, y), max(x, y), if(test, x, y) and sum(KEY=VALUE)", quote(&text[error.offset()..]))
    })
}

impl Formula<usize> {
    /// NaN stands for null. A null operand gives null, apart from the side of an `if` that is not taken.
    pub fn value(&self, inputs: &[f64]) -> f64 {
        let value = match self {
            Self::Number(number) => *number,
            Self::Input(place) => inputs[*place],
            Self::Scaled(inner, scale) => scale.apply(inner.value(inputs)),
            Apply(If, operands) => match operands[0].value(inputs) {
                test if test.is_nan() => test,
                test => operands[if test == 0.0 { 2 } else { 1 }].value(inputs),
            },
            Apply(operator, operands) => {
                let mut values = operands.iter().map(|operand| operand.value(inputs));
                let first = values.next().unwrap_or(f64::NAN);
                values.fold(operator.of_one(first), |left, right| {
                    operator.of_two(left, right)
                })
            }
        };
        if value.is_finite() { value } else { f64::NAN }
    }

    /// If every input doubles, the value doubles this many times. `None` if it does something else.
    pub fn degree(&self) -> Option<i32> {
        // Zero is zero in any unit, as in `max(0, …)`.
        let common = |operands: &[Self]| {
            let mut degrees = operands
                .iter()
                .filter(|operand| **operand != Self::Number(0.0))
                .map(Self::degree);
            let first = degrees.next().unwrap_or(Some(0));
            degrees.all(|other| other == first).then_some(first)?
        };
        match self {
            Self::Number(_) => Some(0),
            Self::Input(_) => Some(1),
            Self::Scaled(inner, _) => inner.degree(),
            Apply(Multiply, operands) => Some(operands[0].degree()? + operands[1].degree()?),
            Apply(Divide, operands) => Some(operands[0].degree()? - operands[1].degree()?),
            Apply(If, operands) => operands[0].degree().and(common(&operands[1..])),
            Apply(Add | Subtract | Negate | Abs | Min | Max, operands) => common(operands),
            Apply(_, operands) => common(operands).map(|_| 0),
        }
    }

    /// Whether it only adds, subtracts and scales its inputs.
    pub fn is_linear(&self) -> bool {
        match self {
            Self::Number(_) | Self::Input(_) => true,
            Self::Scaled(inner, _) => inner.is_linear(),
            Apply(Add | Subtract | Negate, operands) => operands.iter().all(Self::is_linear),
            Apply(Multiply, operands) => {
                operands.iter().any(Self::is_constant) && operands.iter().all(Self::is_linear)
            }
            Apply(Divide, operands) => operands[0].is_linear() && operands[1].is_constant(),
            Apply(..) => self.is_constant(),
        }
    }
}

impl<Input> Formula<Input> {
    /// Whether it has a sum by label with no member.
    pub fn sums_nothing(&self) -> bool {
        match self {
            Apply(_, operands) => operands.is_empty() || operands.iter().any(Self::sums_nothing),
            Self::Scaled(inner, _) => inner.sums_nothing(),
            _ => false,
        }
    }

    /// Whether its value, and not only some test within it, takes one thing from another.
    pub fn subtracts(&self) -> bool {
        match self {
            Apply(Subtract | Negate, _) => !self.is_constant(),
            Apply(If, operands) => operands[1..].iter().any(Self::subtracts),
            Apply(Add | Multiply | Divide | Abs | Min | Max, operands) => {
                operands.iter().any(Self::subtracts)
            }
            Self::Scaled(inner, _) => inner.subtracts(),
            _ => false,
        }
    }

    fn is_constant(&self) -> bool {
        match self {
            Self::Number(_) => true,
            Self::Input(_) => false,
            Self::Scaled(inner, _) => inner.is_constant(),
            Apply(_, operands) => operands.iter().all(Self::is_constant),
        }
    }
}

impl Operator {
    fn of_one(self, value: f64) -> f64 {
        match self {
            Negate => -value,
            Abs => value.abs(),
            Not if !value.is_nan() => (value == 0.0).into(),
            _ => value,
        }
    }

    fn of_two(self, left: f64, right: f64) -> f64 {
        match self {
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
            Min => left.min(right),
            Max => left.max(right),
            Less => (left < right).into(),
            AtMost => (left <= right).into(),
            Greater => (left > right).into(),
            AtLeast => (left >= right).into(),
            Equal => (left == right).into(),
            Unequal => (left != right).into(),
            And => (left != 0.0 && right != 0.0).into(),
            Or => (left != 0.0 || right != 0.0).into(),
            Not | Negate | Abs | If => f64::NAN,
        }
    }
}
