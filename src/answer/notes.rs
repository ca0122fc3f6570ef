//! What an answer says about itself: why it is empty, what it lacks, and what it cost. Each feature
//! words its own notes, in its `notes.rs`.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use super::error::{Code, quote};
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

const MOST_SHOWN: usize = 3;
/// Of the names and the spans that a note lists beside its words.
const MOST_LISTED: usize = 200;

/// One thing that a reader of the answer should know.
#[derive(Clone, Debug)]
pub struct Note {
    /// Notes with the same code say the same thing, perhaps of other lines or times.
    code: &'static str,
    content: Content,
    /// The first of the lines and times that its cases are of.
    spans: BTreeSet<NotedSpan>,
}

/// A time of one line that a note is about. Both ends are included.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct NotedSpan {
    name: String,
    from: Time,
    to: Time,
}

/// One sentence of the `hint`, for a client that words it in its own way.
#[derive(Serialize, ToSchema)]
#[schema(as = Note)]
pub struct ListedNote {
    /// It stays the same from release to release.
    code: &'static str,
    text: String,
    /// The first 200 of the series that it is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    names: Vec<String>,
    /// For what was found of a meter, such as `rejected` readings: the first 200 cases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    spans: Vec<NotedSpan>,
}

/// The notes of an answer, as its JSON has them.
#[derive(Serialize, ToSchema)]
pub struct Told {
    /// Why the answer is empty, or what it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    hint: Option<String>,
    /// The same, one note at a time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    notes: Vec<ListedNote>,
}

#[derive(Clone, Debug)]
enum Content {
    Sentence(Cow<'static, str>),
    OfLines(Names, fn(&Names) -> String),
    /// The first few cases, and how many there are.
    OfCases(BTreeSet<String>, usize, fn(&str) -> String),
    OfRange(TimeRange, fn(Time, Time) -> String),
}

impl Note {
    const fn of(code: &'static str, content: Content) -> Self {
        Self {
            code,
            content,
            spans: BTreeSet::new(),
        }
    }

    pub const fn fixed(code: &'static str, sentence: &'static str) -> Self {
        Self::of(code, Content::Sentence(Cow::Borrowed(sentence)))
    }

    pub fn new(code: &'static str, sentence: String) -> Self {
        Self::of(code, Content::Sentence(sentence.into()))
    }

    /// Several of these become one, about the least range that covers theirs.
    pub fn of_range(code: &'static str, range: TimeRange, words: fn(Time, Time) -> String) -> Self {
        Self::of(code, Content::OfRange(range, words))
    }

    /// Several of these become one, which lists the first few cases.
    pub fn of_case(code: &'static str, case: String, words: fn(&str) -> String) -> Self {
        Self::of(code, Content::OfCases([case].into(), 1, words))
    }

    /// Says which line and time its case is of.
    pub fn at(mut self, line: &str, range: TimeRange) -> Self {
        self.spans.insert(NotedSpan {
            name: line.to_owned(),
            from: Time(range.from),
            to: Time(range.to),
        });
        self
    }

    fn listed(&self) -> ListedNote {
        let names = match &self.content {
            Content::OfLines(names, _) => names.0.iter().take(MOST_LISTED).cloned().collect(),
            _ => Vec::new(),
        };
        ListedNote {
            code: self.code,
            text: self.sentence(),
            names,
            spans: self.spans.iter().cloned().collect(),
        }
    }

    /// Takes in a note that says the same, perhaps of another series. Returns whether it did.
    fn absorb(&mut self, other: &Self) -> bool {
        match (&mut self.content, &other.content) {
            _ if self.code != other.code => return false,
            (Content::OfRange(own, _), Content::OfRange(other, _)) => *own = own.hull(*other),
            (Content::OfLines(own, _), Content::OfLines(other, _)) => {
                own.0.extend(other.0.iter().cloned())
            }
            (Content::OfCases(own, count, _), Content::OfCases(others, more, _)) => {
                *count += more - own.intersection(others).count();
                own.extend(others.iter().cloned());
                while own.len() > MOST_SHOWN {
                    own.pop_last();
                }
                self.spans.extend(other.spans.iter().cloned());
                while self.spans.len() > MOST_LISTED {
                    self.spans.pop_last();
                }
            }
            (Content::Sentence(own), Content::Sentence(other)) => return own == other,
            _ => return false,
        }
        true
    }

    fn sentence(&self) -> String {
        match &self.content {
            Content::Sentence(sentence) => sentence.to_string(),
            Content::OfLines(names, words) => words(names),
            Content::OfCases(cases, count, words) => {
                let others =
                    (*count > cases.len()).then(|| format!("and {} more", count - cases.len()));
                words(
                    &cases
                        .iter()
                        .cloned()
                        .chain(others)
                        .collect::<Vec<_>>()
                        .join("; "),
                )
            }
            Content::OfRange(range, words) => words(Time(range.from), Time(range.to)),
        }
    }
}

/// Something that may have to be said of any line. It is said once, of all of them.
#[derive(Clone, Copy, Debug)]
pub struct Caveat {
    code: &'static str,
    words: fn(&Names) -> String,
}

impl Caveat {
    pub const fn new(code: &'static str, words: fn(&Names) -> String) -> Self {
        Self { code, words }
    }

    pub fn about(self, line: &str) -> Note {
        Note::of(
            self.code,
            Content::OfLines(Names([line.to_owned()].into()), self.words),
        )
    }
}

impl PartialEq for Caveat {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

/// The caveats of one line, each once, in the order of their codes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Caveats(pub Vec<Caveat>);

impl Caveats {
    pub fn insert(&mut self, caveat: Caveat) {
        if let Err(place) = self
            .0
            .binary_search_by_key(&caveat.code, |known| known.code)
        {
            self.0.insert(place, caveat);
        }
    }

    pub fn about(self, line: &str) -> impl Iterator<Item = Note> {
        self.0.into_iter().map(move |caveat| caveat.about(line))
    }
}

/// The names of the lines that a note is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Names(pub BTreeSet<String>);

impl fmt::Display for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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

    pub fn told(&self) -> Told {
        Told {
            hint: self.text(),
            notes: self.0.iter().map(Note::listed).collect(),
        }
    }

    pub fn text(&self) -> Option<String> {
        let sentences: Vec<String> = self.0.iter().map(Note::sentence).collect();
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
