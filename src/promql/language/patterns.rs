//! What a regular expression will cost, told from its syntax before anything is compiled.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    Ast, ClassSet, ClassSetItem, Flag, Flags, RepetitionKind, RepetitionRange,
};

use super::query::invalid;
use crate::answer::error::{Result, quote};

/// Bytes of a compiled pattern. A class such as `\w` covers much of Unicode.
const PATTERN: usize = 50_000;
const UNICODE_CLASS: usize = 50_000;
const WIDE_RANGE: usize = 1_000;
const LETTER: usize = 50;
/// Ignoring case visits each character of a class, which takes milliseconds for a wide one. This
/// stands for that time.
const FOLDED_CLASS: usize = 200_000;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub bytes: usize,
    /// At worst, a match takes this many steps for each byte of text.
    pub steps: usize,
}

impl Cost {
    fn one(bytes: usize) -> Self {
        Self { bytes, steps: 1 }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.saturating_add(other.bytes),
            steps: self.steps.saturating_add(other.steps),
        }
    }

    fn times(self, count: u32) -> Self {
        let count = count.max(1) as usize;
        Self {
            bytes: self.bytes.saturating_mul(count),
            steps: self.steps.saturating_mul(count),
        }
    }
}

/// It fails for what is not a whole pattern, such as `a)|(b`.
pub fn cost(pattern: &str) -> Result<Cost> {
    let parse = |pattern: &str| Parser::new().parse(pattern).ok();
    let syntax = parse(pattern).or_else(|| parse(&with_plain_braces(pattern)));
    let syntax =
        syntax.ok_or_else(|| invalid(format!("{} is not a regular expression", quote(pattern))))?;
    Ok(Cost::one(PATTERN).plus(Walk::default().cost_of(&syntax)))
}

/// In Prometheus, a brace that starts no repetition stands for itself.
fn with_plain_braces(pattern: &str) -> String {
    static BRACES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\\.|\{[0-9]+(,[0-9]*)?\}|\{").expect("it is valid"));
    let escape = |found: &Captures<'_>| {
        if &found[0] == "{" {
            r"\{".to_owned()
        } else {
            found[0].to_owned()
        }
    };
    BRACES.replace_all(pattern, escape).into_owned()
}

/// The parser bounds the depth of a pattern, so this may recurse.
#[derive(Default)]
struct Walk {
    /// Once set, it counts for the rest of the pattern.
    ignores_case: bool,
}

impl Walk {
    fn note(&mut self, flags: Option<&Flags>) {
        self.ignores_case |=
            flags.is_some_and(|flags| flags.flag_state(Flag::CaseInsensitive) == Some(true));
    }

    fn sum(&mut self, parts: &[Ast]) -> Cost {
        parts
            .iter()
            .fold(Cost::default(), |sum, part| sum.plus(self.cost_of(part)))
    }

    fn cost_of(&mut self, syntax: &Ast) -> Cost {
        match syntax {
            Ast::Empty(_) | Ast::Literal(_) | Ast::Assertion(_) => Cost::one(LETTER),
            Ast::Dot(_) => Cost::one(WIDE_RANGE),
            Ast::ClassPerl(_) => Cost::one(UNICODE_CLASS),
            Ast::ClassUnicode(_) => Cost::one(self.or_folded(UNICODE_CLASS)),
            Ast::ClassBracketed(class) => Cost::one(WIDE_RANGE + self.bytes_of_set(&class.kind)),
            Ast::Concat(concat) => self.sum(&concat.asts),
            Ast::Alternation(alternation) => self.sum(&alternation.asts),
            Ast::Flags(set) => {
                self.note(Some(&set.flags));
                Cost::default()
            }
            Ast::Group(group) => {
                self.note(group.flags());
                Cost::one(LETTER).plus(self.cost_of(&group.ast))
            }
            Ast::Repetition(repetition) => {
                use RepetitionRange::{AtLeast, Bounded, Exactly};
                let count = match repetition.op.kind {
                    RepetitionKind::Range(Exactly(count) | AtLeast(count) | Bounded(_, count)) => {
                        count
                    }
                    _ => 1,
                };
                self.cost_of(&repetition.ast).times(count)
            }
        }
    }

    fn or_folded(&self, bytes: usize) -> usize {
        if self.ignores_case {
            FOLDED_CLASS
        } else {
            bytes
        }
    }

    fn bytes_of_set(&self, set: &ClassSet) -> usize {
        match set {
            ClassSet::Item(item) => self.bytes_of_item(item),
            ClassSet::BinaryOp(both) => {
                self.or_folded(WIDE_RANGE)
                    + self.bytes_of_set(&both.lhs)
                    + self.bytes_of_set(&both.rhs)
            }
        }
    }

    fn bytes_of_item(&self, item: &ClassSetItem) -> usize {
        match item {
            ClassSetItem::Range(range) if !range.end.c.is_ascii() => self.or_folded(WIDE_RANGE),
            ClassSetItem::Ascii(class) if class.negated => self.or_folded(WIDE_RANGE),
            ClassSetItem::Unicode(_) | ClassSetItem::Perl(_) => self.or_folded(UNICODE_CLASS),
            ClassSetItem::Bracketed(class) => {
                self.or_folded(WIDE_RANGE) + self.bytes_of_set(&class.kind)
            }
            ClassSetItem::Union(union) => union
                .items
                .iter()
                .map(|item| self.bytes_of_item(item))
                .sum(),
            _ => LETTER,
        }
    }
}
