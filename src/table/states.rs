//! Text states as numbers, so that whatever works on readings works on them too.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use twox_hash::XxHash64;

/// What one request may keep of the texts that it meets.
const MOST_BYTES: usize = 4_000_000;
const ENTRY_BYTES: usize = 64;

/// The number that stands for a text. It is whole, and far above any state that is a number itself.
pub fn code_of(text: &str) -> f64 {
    (1 << 52 | XxHash64::oneshot(0, text.as_bytes()) >> 12) as f64
}

#[derive(Debug, Default)]
struct Known {
    texts: HashMap<u64, Arc<str>>,
    bytes: usize,
}

/// The texts behind the codes of one field, in one request.
#[derive(Clone, Debug, Default)]
pub struct States(Arc<Mutex<Known>>);

/// A field is the same whatever has been read of it.
impl PartialEq for States {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl States {
    pub fn code(&self, text: &str) -> f64 {
        let (code, mut known) = (code_of(text), self.0.lock());
        if known.bytes <= MOST_BYTES && !known.texts.contains_key(&code.to_bits()) {
            known.bytes += ENTRY_BYTES + text.len();
            known.texts.insert(code.to_bits(), text.into());
        }
        code
    }

    pub fn text(&self, code: f64) -> Option<Arc<str>> {
        self.0.lock().texts.get(&code.to_bits()).cloned()
    }

    /// Whether it has met more texts than it could keep, as in a column of free text.
    pub fn is_full(&self) -> bool {
        self.0.lock().bytes > MOST_BYTES
    }

    /// Sorted.
    pub fn texts(&self) -> Vec<Arc<str>> {
        let mut texts = Vec::from_iter(self.0.lock().texts.values().cloned());
        texts.sort();
        texts
    }
}
