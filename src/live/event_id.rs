//! An event's id: how far the stream has got in each series. It holds no state of a replica, so any replica can go on from it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::{Deserialize, Serialize};
use std::io::Read;

use super::tail::NEVER;
use crate::answer::error::{Error, Result};
use crate::encode::json::to_json;
use crate::time::ALL_TIME;

/// An id must fit in a header. With more series it has no times, and a client that comes back gets a snapshot.
pub const MOST_SERIES: usize = 500;
const LONGEST_JSON_BYTES: u64 = 20 * (MOST_SERIES as u64 + 4);

#[derive(Debug, PartialEq)]
pub struct EventId {
    pub made_at: i64,
    /// Of the list of series, in their order.
    pub fingerprint: u64,
    /// For each series, the time of the newest reading that was sent.
    pub times: Vec<i64>,
}

/// Each time is its age, which is short and often repeats.
#[derive(Serialize, Deserialize)]
struct Stored(i64, u64, Vec<Option<i64>>);

impl EventId {
    pub fn encode(&self) -> Result<String> {
        let ages = self
            .times
            .iter()
            .map(|&time| (time != NEVER).then(|| self.made_at - time));
        let json = to_json(&Stored(self.made_at, self.fingerprint, ages.collect()))?;
        let mut packed = Vec::new();
        DeflateEncoder::new(&json[..], Compression::default())
            .read_to_end(&mut packed)
            .map_err(Error::internal)?;
        Ok(URL_SAFE_NO_PAD.encode(packed))
    }

    pub fn decode(text: &str) -> Option<Self> {
        let packed = URL_SAFE_NO_PAD.decode(text).ok()?;
        let json = DeflateDecoder::new(&packed[..]).take(LONGEST_JSON_BYTES);
        let Stored(made_at, fingerprint, ages) = serde_json::from_reader(json).ok()?;
        let time = |age: Option<i64>| {
            age.map_or(Some(NEVER), |age| {
                made_at
                    .checked_sub(age)
                    .filter(|&time| ALL_TIME.contains(time))
            })
        };
        let times = ages.into_iter().map(time).collect::<Option<_>>()?;
        ALL_TIME.contains(made_at).then_some(Self {
            made_at,
            fingerprint,
            times,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_of_the_most_series_fits_a_header_and_comes_back_whole() {
        let (made_at, mut random) = (1_800_000_000_000, fastrand::Rng::with_seed(1));
        let mut times =
            Vec::from_iter((1..MOST_SERIES).map(|_| made_at - random.i64(-9..1_000_000_000)));
        times.push(NEVER);
        let id = EventId {
            made_at,
            fingerprint: u64::MAX,
            times,
        };
        let text = id.encode().unwrap();
        assert!(text.len() < 4_000, "{}", text.len());
        assert_eq!(EventId::decode(&text), Some(id));
        assert_eq!(EventId::decode(&text[..text.len() / 2]), None);
    }
}
