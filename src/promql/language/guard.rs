//! Parses a query, once it is known to be small enough for that to be safe.
//!
//! The parser recurses for each bracket and operator, and a stack overflow would end the process.

use promql_parser::parser::Expr;
use promql_parser::util::{ExprVisitor, unquote_string, walk_expr};

use super::patterns;
use super::query::{Query, invalid};
use super::selector::Selector;
use crate::answer::error::{Error, Result};

/// It leaves room for a variable with thousands of values.
pub const LONGEST_QUERY: usize = 131_072;
const DEEPEST_NESTING: usize = 32;
const MOST_OPERATORS: usize = 100;
/// Of the compiled regular expressions of one request. That is a thousand classes such as `\w`.
const MOST_REGEX_BYTES: usize = 50_100_000;
/// A thousand years. The parser panics on far more.
pub const LONGEST_SECONDS: f64 = 3.2e10;
const WORD_OPERATORS: [&str; 5] = ["and", "or", "unless", "atan2", "offset"];

/// Queries that are known to be small enough to parse.
pub struct Checked {
    texts: Vec<String>,
    /// The memory that their regular expressions will take.
    pub regex_bytes: usize,
}

impl Checked {
    pub fn new(texts: &[&str]) -> Result<Self> {
        let mut regex_bytes = 0;
        for text in texts {
            regex_bytes = check(text, regex_bytes)?;
        }
        Ok(Self {
            texts: texts.iter().map(|&text| text.to_owned()).collect(),
            regex_bytes,
        })
    }

    pub fn parse(&self) -> Result<Vec<Query>> {
        let parse = |text: &String| {
            let parsed = promql_parser::parser::parse(text);
            let expression = parsed.map_err(|why| invalid(format!("parse error: {why:.300}")))?;
            walk_expr(&mut SelectorCheck, &expression)?;
            Ok(Query(expression))
        };
        self.texts.iter().map(parse).collect()
    }
}

#[cfg(any(test, fuzzing))]
pub fn parse(text: &str) -> Result<Query> {
    Ok(Checked::new(&[text])?.parse()?.remove(0))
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
fn split_string(text: &str, quote: char) -> Result<(&str, &str)> {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return Ok(text.split_at(at + 1));
        }
        // The parser's decoder panics on such an escape.
        if letter == '\\'
            && quote != '`'
            && let Some((_, escaped)) = letters.next()
            && !escaped.is_ascii()
        {
            return Err(invalid(format!(
                "parse error: {escaped:?} cannot be escaped"
            )));
        }
    }
    Ok((text, ""))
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

#[derive(Default)]
struct Census {
    operators: usize,
    regex_bytes: usize,
    /// The function of each call that is open.
    calls: Vec<String>,
    last_word: String,
    /// An argument of `label_replace`, until a comma shows that it is not the last.
    last_string: Option<String>,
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
                let (string, rest) = split_string(text, first)?;
                let is_pattern = std::mem::take(&mut self.expects_regex);
                // The pattern of `label_replace` is its last argument, perhaps in parentheses.
                let call = self.calls.iter().rfind(|name| !name.is_empty());
                let is_in_replace =
                    call.is_some_and(|name| name == "label_replace") && !self.is_in_braces;
                if is_pattern {
                    self.count_pattern(string)?;
                } else if is_in_replace {
                    self.last_string = Some(string.to_owned());
                }
                return Ok(rest);
            }
            '#' => return Ok(text.find(['\n', '\r']).map_or("", |end| &text[end..])),
            _ if is_of_a_word(first) => {
                let (word, rest) = split_word(text);
                self.count_word(word)?;
                word.clone_into(&mut self.last_word);
                return Ok(rest);
            }
            '(' => self.calls.push(std::mem::take(&mut self.last_word)),
            ')' => {
                if self.calls.pop().is_some_and(|name| !name.is_empty())
                    && let Some(pattern) = self.last_string.take()
                {
                    self.count_pattern(&pattern)?;
                }
            }
            ',' => {
                self.last_string = None;
                self.last_word.clear();
            }
            '{' | '}' => self.is_in_braces = first == '{',
            '[' | ']' => self.is_in_brackets = first == '[',
            '~' => self.expects_regex = true,
            _ => {}
        }
        self.operators += usize::from(!self.is_in_braces && "+-*/%^<>=@[".contains(first));
        Ok(&text[first.len_utf8()..])
    }

    /// Escapes can spell any pattern, so it is weighed as the parser will decode it.
    fn count_pattern(&mut self, string: &str) -> Result<()> {
        let pattern =
            unquote_string(string).map_err(|why| invalid(format!("parse error: {why:.300}")))?;
        self.regex_bytes = self
            .regex_bytes
            .saturating_add(patterns::cost(&pattern)?.bytes);
        Ok(())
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

/// Returns the bytes of its regular expressions, added to those of earlier queries.
fn check(text: &str, regex_bytes: usize) -> Result<usize> {
    let at_most = |count: usize, most: usize, what: &str| {
        if count <= most {
            Ok(())
        } else {
            Err(invalid(format!("a query may have {most} {what}")))
        }
    };
    at_most(text.len(), LONGEST_QUERY, "bytes")?;
    let mut census = Census {
        regex_bytes,
        ..Census::default()
    };
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        rest = census.count(rest, first)?;
        at_most(census.calls.len(), DEEPEST_NESTING, "levels of parentheses")?;
        at_most(census.operators, MOST_OPERATORS, "operators")?;
        if census.regex_bytes > MOST_REGEX_BYTES {
            return Err(invalid(
                "the regular expressions are too large; use fewer character classes and repetitions",
            ));
        }
    }
    Ok(census.regex_bytes)
}
