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
use super::query_string::ACCESS_TOKEN;
use super::range::InZone;
use crate::answer::error::{Error, Result};
use crate::encode::file::Export;
use crate::encode::lists::List;
use crate::encode::records::{Columns, Records};
use crate::encode::text::local_time;
use crate::encode::workbook::{CELL_BYTES, check_cells, workbook};
use crate::engine::budget::heavy::made_aside;
use crate::engine::read::reader::Holding;
use crate::engine::request::Request;
use crate::time::TimeRange;
use crate::time::zone::Tz;

/// A file has no place for a hint, so it comes in this header.
pub const HINT: HeaderName = HeaderName::from_static("trendgate-hint");
const LONGEST_NAME: usize = 100;

/// Sends a list that is whole already: as a file if one is asked for, and otherwise as JSON.
pub async fn list_or_file<T: Send + 'static, A: Serialize>(
    call: &Call,
    request: &Request,
    (contents, range): (&'static str, TimeRange),
    list: impl Into<List<T>>,
    as_json: impl FnOnce(Vec<T>, Notes) -> A,
) -> Result<Response> {
    match call.export {
        Some(export) => {
            File::of_list(contents, range, list)
                .send(call, request, export)
                .await
        }
        None => call.json(&as_json(list.into().items, Notes::of(request))),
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
            self.stem(call)?,
            export.name()
        );
        let headers = [
            (header::CONTENT_TYPE, export.media_type().to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ];
        let mut response = (
            headers,
            if export == Export::Xlsx {
                self.whole_workbook(call, request).await?
            } else {
                self.streamed(call, export).await?
            },
        )
            .into_response();
        response
            .headers_mut()
            .extend(request.hint().and_then(hint_header));
        Ok(response)
    }

    async fn whole_workbook(mut self, call: &Call, request: &Request) -> Result<Body> {
        let (mut parts, mut cells, mut memory) = (Vec::new(), 0, Holding::new(&request.reader));
        while let Some(records) = self.records.try_next().await? {
            cells += records.count() * self.columns.len();
            check_cells(cells)?;
            memory.grow_to(cells * CELL_BYTES)?;
            parts.push(records);
        }
        let tz = call.query.read::<InZone>()?.tz;
        let mut about = Vec::from(
            [
                (
                    "Contents",
                    format!("{} {}", call.name, self.contents).trim().to_owned(),
                ),
                ("From", local_time(self.range.from, tz)),
                ("To", local_time(self.range.to, tz)),
                ("Times in", tz.name().to_owned()),
                ("Made at", local_time(request.now(), tz)),
            ]
            .map(|(name, value)| (name.to_owned(), value)),
        );
        about.extend(request.hint().map(|hint| ("Hint".to_owned(), hint)));
        about.extend(
            call.query
                .pairs()
                .filter(|(name, _)| *name != ACCESS_TOKEN)
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        let file = request
            .engine
            .workers
            .run(move || workbook(&self.columns, &parts, tz, &about))
            .await?;
        Ok(Body::from(call.keeping_its_place(file)))
    }

    async fn streamed(self, call: &Call, export: Export) -> Result<Body> {
        let WithTimes { times, digits } = call.query.read()?;
        let local = (times == Times::Local).then_some(call.query.read::<InZone>()?.tz);
        let mut encoder = export.encoder(self.columns, local, digits)?;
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
        Ok(Body::from_stream(chunks.inspect_err(log)))
    }

    /// A name such as `HQ_L3-Z04.CO2_readings_2026-10-27_2026-10-28`, on the clock of `tz`. It also says which hours count.
    fn stem(&self, call: &Call) -> Result<String> {
        let tz = call.query.read::<InZone>()?.tz;
        let hours = ["during", "except"].into_iter().flat_map(|name| {
            let times = call.query.all(name).filter(|times| !times.is_empty());
            times.map(move |times| format!("{name}-{}", times.replace(':', "")))
        });
        let mut parts = vec![
            safe_name(&call.name),
            safe_name(self.only_series.as_deref().unwrap_or_default()),
            self.contents.to_owned(),
            safe_name(&Vec::from_iter(hours).join("-")),
            short_time(self.range.from, tz),
            short_time(self.range.to, tz),
        ];
        parts.dedup();
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("_"))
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
fn short_time(time: i64, tz: Tz) -> String {
    let to_the_minute = &local_time(time, tz)[.."2026-10-27T08:15".len()];
    to_the_minute.replace("T00:00", "").replace(':', "")
}
