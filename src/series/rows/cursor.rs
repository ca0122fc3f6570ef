//! Where a page ended. It holds no secret and no state of a replica, so any replica can go on from
//! it.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::plan::RowsQuestion;
use super::table_name;
use crate::answer::error::{Code, Error, Result};
use crate::encode::json::to_json;
use crate::engine::request::Request;
use crate::engine::select::choice::{KEY_PREFIX, LABEL_PREFIX};
use crate::http::call::Call;
use crate::http::range::{InRange, instant};
use crate::table::rows::SortKey;
use crate::time::text::is_relative;
use crate::time::{ALL_TIME, Order, TimeRange};

const FINGERPRINT_BYTES: usize = 6;

/// The request's fingerprint, its range, and the last row given.
#[derive(Serialize, Deserialize)]
struct Cursor(String, TimeRange, SortKey);

/// Covers what chooses and orders the rows. A glob may match more points on a later page.
fn fingerprint(call: &Call, request: &Request, question: &RowsQuestion) -> Result<String> {
    let chooses = |name: &str| {
        ["point", "match", "quality", "except_quality", "bad_quality"].contains(&name)
            || name.starts_with(KEY_PREFIX)
            || name.starts_with(LABEL_PREFIX)
    };
    let choice: BTreeSet<_> = call
        .query
        .pairs()
        .filter(|(name, _)| chooses(name))
        .collect();
    let table = table_name(request, &question.choice)?;
    let covered = to_json(&(table, &call.name, choice, question.order))?;
    Ok(hex::encode(&Sha256::digest(covered)[..FINGERPRINT_BYTES]))
}

pub fn encode(
    call: &Call,
    request: &Request,
    question: &RowsQuestion,
    last: SortKey,
) -> Result<String> {
    let cursor = Cursor(fingerprint(call, request, question)?, question.range, last);
    Ok(URL_SAFE_NO_PAD.encode(to_json(&cursor)?))
}

/// Gives the question the range that the cursor pins, and the row to go on from.
pub fn resume(
    call: &Call,
    request: &Request,
    question: &mut RowsQuestion,
    text: &str,
    asked: &InRange,
) -> Result<()> {
    let own_fingerprint = fingerprint(call, request, question)?;
    let refusal = |why: &str| Error {
        code: Code::BadCursor,
        ..Error::bad_parameter("cursor", text, why)
    };
    let Some(Cursor(given_fingerprint, range, last)) = decode(text) else {
        return Err(refusal("not a next_cursor of this service"));
    };
    let mut is_same = given_fingerprint == own_fingerprint;
    let ends = [
        ("from", asked.start.from.as_ref(), range.from),
        ("to", Some(&asked.end.to), range.to),
    ];
    for (name, given, pinned) in ends {
        if let Some(fixed) = given.filter(|text| !is_relative(text)) {
            is_same &= instant(name, fixed, asked.tz(), request.now())? == pinned;
        }
    }
    if !is_same {
        return Err(refusal(
            "it belongs to a request with other series, range, order or quality",
        ));
    }
    question.range = range;
    question.after = Some(last);
    // An ascending tail gives no cursor, so an ascending cursor is from a range.
    question.is_tail &= question.order == Order::Desc;
    Ok(())
}

fn decode(text: &str) -> Option<Cursor> {
    let json = URL_SAFE_NO_PAD.decode(text).ok()?;
    let cursor: Cursor = serde_json::from_slice(&json).ok()?;
    let Cursor(_, range, last) = &cursor;
    let is_sound = ALL_TIME.covers(*range) && range.contains(last.time);
    is_sound.then_some(cursor)
}

#[cfg(fuzzing)]
pub fn is_cursor(text: &str) -> bool {
    decode(text).is_some()
}
