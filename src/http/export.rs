//! An answer as a file, streamed at the client's pace.

use async_stream::try_stream;
use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;

use super::answer::Notes;
use super::call::Call;
use super::options::{Times, WithTimes};
use super::range::InZone;
use crate::answer::error::{Error, Result};
use crate::encode::file::Export;
use crate::encode::lists::{List, Listed};
use crate::encode::records::{Columns, Records};
use crate::engine::budget::heavy::made_aside;
use crate::engine::request::Request;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

/// A file has no place for a hint, so it comes in this header.
pub const HINT: HeaderName = HeaderName::from_static("trendgate-hint");
const LONGEST_NAME: usize = 100;

/// Sends a list that is whole already: as a file if one is asked for, and otherwise as JSON.
pub async fn list_or_file<T: Listed + Send + 'static, A: Serialize>(
    call: &Call,
    request: &Request,
    (contents, range): (&'static str, TimeRange),
    items: Vec<T>,
    as_json: impl FnOnce(Vec<T>, Notes) -> A,
) -> Result<Response> {
    match call.export {
        Some(export) => {
            File::of_list(contents, range, items)
                .send(call, request, export)
                .await
        }
        None => call.json(&as_json(items, Notes::of(request))),
    }
}

pub struct File<R> {
    /// The name of the series, if there is exactly one.
    pub only_series: Option<String>,
    /// A word for what the records are, such as `readings`.
    pub contents: &'static str,
    pub range: TimeRange,
    pub columns: Columns,
    pub records: BoxStream<'static, Result<R>>,
}

impl<T: Send + 'static> File<List<T>> {
    /// For an answer that is whole already.
    pub fn of_list(contents: &'static str, range: TimeRange, list: impl Into<List<T>>) -> Self {
        let list = list.into();
        Self {
            only_series: None,
            contents,
            range,
            columns: list.header(),
            records: stream::iter([Ok(list)]).boxed(),
        }
    }
}

impl<R: Records> File<R> {
    /// A failure before the first records gets its own status. A later one aborts the connection.
    pub async fn send(self, call: &Call, request: &Request, export: Export) -> Result<Response> {
        let disposition = format!(
            "attachment; filename=\"{}.{}\"",
            self.stem(&call.name),
            export.name()
        );
        let is_local = call.query.read::<WithTimes>()?.times == Times::Local;
        let mut encoder = export.encoder(
            self.columns,
            is_local.then_some(call.query.read::<InZone>()?.tz),
        )?;
        let mut unsent = self.records;
        let mut next = unsent.try_next().await?;

        let chunks: BoxStream<'static, Result<Vec<u8>>> = try_stream! {

            while let Some(records) = next {
                yield encoder.write(records)?;
                // Encoding is never pending, and other requests share this thread.
                tokio::task::yield_now().await;
                next = unsent.try_next().await?;
            }
            yield encoder.finish()?;
        }
        .boxed();
        // The export keeps its place and memory for as long as its body lasts.
        let admission = call.admission.clone();
        let chunks = made_aside(chunks)?.inspect(move |_| _ = &admission);
        let span = tracing::Span::current();
        let log = move |error: &Error| {
            tracing::warn!(parent: &span, code = ?error.code, cause = error.cause, "an export was aborted");
        };
        let headers = [
            (header::CONTENT_TYPE, export.media_type().to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ];
        let mut response = (headers, Body::from_stream(chunks.inspect_err(log))).into_response();
        response
            .headers_mut()
            .extend(request.hint().and_then(hint_header));
        Ok(response)
    }

    /// A name such as `HQ_L3-Z04.CO2_readings_2026-10-27_2026-10-28`.
    fn stem(&self, subject: &str) -> String {
        let mut parts = vec![
            safe_name(subject),
            safe_name(self.only_series.as_deref().unwrap_or_default()),
            self.contents.to_owned(),
            short_time(self.range.from),
            short_time(self.range.to),
        ];
        parts.dedup();
        parts.retain(|part| !part.is_empty());
        parts.join("_")
    }
}

/// Names in a hint may have any characters, and a header only printable ASCII ones.
fn hint_header(hint: String) -> Option<(HeaderName, HeaderValue)> {
    let mut text = String::new();
    for letter in hint.chars() {
        match letter {
            ' '..='~' => text.push(letter),
            _ => text.extend(letter.escape_unicode()),
        }
    }
    Some((HINT, text.parse().ok()?))
}

/// Keeps to characters that are safe in any header and on any file system.
fn safe_name(name: &str) -> String {
    let safe = |letter: char| {
        if letter.is_ascii_alphanumeric() || letter == '.' {
            letter
        } else {
            '-'
        }
    };
    let name: String = name.chars().map(safe).take(LONGEST_NAME).collect();
    name.trim_matches(['-', '.']).to_owned()
}

/// The date, with the hour and minute unless it is midnight.
fn short_time(time: i64) -> String {
    let to_the_minute = &Time(time).to_string()[.."2026-10-27T08:15".len()];
    to_the_minute.replace("T00:00", "").replace(':', "")
}
