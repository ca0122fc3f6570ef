//! Parses a query, once it is known to be small enough for that to be safe.
//!
//! The parser recurses for each bracket and operator, and a stack overflow would end the process.

use promql_parser::parser::Expr;
use promql_parser::util::{ExprVisitor, walk_expr};

use super::query::{Query, invalid};
use super::selector::Selector;
use crate::answer::error::{Error, Result};

/// It leaves room for a variable with thousands of values.
pub const LONGEST_QUERY: usize = 131_072;
const DEEPEST_NESTING: usize = 32;
const MOST_OPERATORS: usize = 100;
/// Of character classes times their repetitions. Each takes some 50 kB when it is compiled.
const MOST_REGEX_WEIGHT: usize = 1_000;
/// A thousand years. The parser panics on far more.
pub const LONGEST_SECONDS: f64 = 3.2e10;
const WORD_OPERATORS: [&str; 5] = ["and", "or", "unless", "atan2", "offset"];

pub fn parse(text: &str) -> Result<Query> {
    check(text)?;
    let parsed = promql_parser::parser::parse(text);
    let expression = parsed.map_err(|why| invalid(format!("parse error: {why:.300}")))?;
    walk_expr(&mut SelectorCheck, &expression)?;
    Ok(Query(expression))
}

/// Refuses the selectors that the parser takes and Prometheus does not.
struct SelectorCheck;

impl ExprVisitor for SelectorCheck {
    type Error = Error;

    fn pre_visit(&mut self, expression: &Expr) -> Result<bool> {
        match expression {
            Expr::VectorSelector(selector) => Selector::of(selector).map(|_| true),
            Expr::MatrixSelector(matrix) => Selector::of(&matrix.vs).map(|_| true),
            _ => Ok(true),
        }
    }
}

/// Splits a quoted string off a text that starts with one.
fn split_string(text: &str, quote: char) -> (&str, &str) {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return text.split_at(at + 1);
        }
        if letter == '\\' && quote != '`' {
            letters.next();
        }
    }
    (text, "")
}

fn is_of_a_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'
}

/// Splits a name or a number off a text that starts with one.
fn split_word(text: &str) -> (&str, &str) {
    let length = |text: &str| {
        text.find(|letter| !is_of_a_word(letter))
            .unwrap_or(text.len())
    };
    let mut end = length(text);
    let is_number = text.starts_with(|letter: char| letter.is_ascii_digit() || letter == '.');
    if is_number && text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
        end += 1 + length(&text[end + 1..]);
    }
    text.split_at(end)
}

fn regex_weight(pattern: &str) -> usize {
    let classes =
        ["\\w", "\\W", "\\p", "\\P", "\\d", "\\D", "["].map(|class| pattern.matches(class).count());
    let counts = pattern.split('{').skip(1).filter_map(|rest| {
        let (bounds, _) = rest.split_once('}')?;
        bounds
            .split(',')
            .filter_map(|bound| bound.trim().parse::<usize>().ok())
            .max()
    });
    counts.fold(1 + classes.iter().sum::<usize>(), |weight, count| {
        weight.saturating_mul(count.max(1))
    })
}

#[derive(Default)]
struct Census {
    depth: usize,
    operators: usize,
    regex_weight: usize,
    is_in_braces: bool,
    is_in_brackets: bool,
    /// What the next string or word is.
    expects_regex: bool,
    expects_duration: bool,
}

impl Census {
    /// Counts the first token of a text, and returns the rest.
    fn count<'a>(&mut self, text: &'a str, first: char) -> Result<&'a str> {
        match first {
            '"' | '\'' | '`' => {
                let (string, rest) = split_string(text, first);
                if std::mem::take(&mut self.expects_regex) {
                    self.regex_weight = self.regex_weight.saturating_add(regex_weight(string));
                }
                return Ok(rest);
            }
            '#' => return Ok(text.find(['\n', '\r']).map_or("", |end| &text[end..])),
            _ if is_of_a_word(first) => {
                let (word, rest) = split_word(text);
                self.count_word(word)?;
                return Ok(rest);
            }
            '(' => self.depth += 1,
            ')' => self.depth = self.depth.saturating_sub(1),
            '{' | '}' => self.is_in_braces = first == '{',
            '[' | ']' => self.is_in_brackets = first == '[',
            '~' => self.expects_regex = true,
            _ => {}
        }
        self.operators += usize::from(!self.is_in_braces && "+-*/%^<>=@[".contains(first));
        Ok(&text[first.len_utf8()..])
    }

    fn count_word(&mut self, word: &str) -> Result<()> {
        let is_duration = self.is_in_brackets || self.expects_duration;
        let is_too_long = |seconds: f64| seconds.is_nan() || seconds > LONGEST_SECONDS;
        if is_duration && word.replace('_', "").parse().is_ok_and(is_too_long) {
            return Err(invalid(format!(
                "{word:.40} is not a duration of at most 1000 years"
            )));
        }
        self.expects_duration = word.eq_ignore_ascii_case("offset");
        self.operators += usize::from(
            WORD_OPERATORS
                .iter()
                .any(|operator| word.eq_ignore_ascii_case(operator)),
        );
        Ok(())
    }
}

fn check(text: &str) -> Result<()> {
    let at_most = |count: usize, most: usize, what: &str| {
        if count <= most {
            Ok(())
        } else {
            Err(invalid(format!("a query may have {most} {what}")))
        }
    };
    at_most(text.len(), LONGEST_QUERY, "bytes")?;
    let mut census = Census::default();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        rest = census.count(rest, first)?;
        at_most(census.depth, DEEPEST_NESTING, "levels of parentheses")?;
        at_most(census.operators, MOST_OPERATORS, "operators")?;
        at_most(
            census.regex_weight,
            MOST_REGEX_WEIGHT,
            "character classes and repetitions in its regular expressions",
        )?;
    }
    Ok(())
}
