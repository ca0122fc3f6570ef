//! Rows as a file, streamed at the client's pace.

use async_stream::try_stream;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use super::call::Call;
use crate::encode::Export;
use crate::model::error::{Error, Result};
use crate::model::query::Selection;
use crate::model::rows::{Layout, Rows};
use crate::model::time::{Time, TimeRange};

const LONGEST_NAME: usize = 100;

/// Such as `HQ_L3-Z04.CO2_readings_2026-10-27_2026-10-28.csv`, in characters that are safe anywhere.
fn file_name(subject: &str, selection: &Selection, what: &str, export: Export) -> String {
    let only = if let [series] = &selection.series[..] { selection.name_of(series) } else { String::new() };
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    let names = [subject, &only].into_iter().map(|name| name.chars().map(safe).take(LONGEST_NAME).collect::<String>());
    let TimeRange { from, to } = selection.range;
    let times = [from, to].map(|time| Time(time).to_string()[..16].replace("T00:00", "").replace(':', ""));
    let parts: Vec<String> =
        names.map(|name| name.trim_matches(['-', '.']).to_owned()).chain([what.to_owned()]).chain(times).collect();
    format!(
        "{}.{}",
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_"),
        export.extension()
    )
}

impl Call {
    /// A failure before the first rows gets its own status. A later one aborts the connection.
    pub async fn stream(
        &self,
        export: Export,
        (selection, what): (&Selection, &str),
        layout: Layout,
        mut rows: BoxStream<'static, Result<Rows>>,
    ) -> Result<Response> {
        let (mut encoder, mut next) = (export.encoder(layout)?, rows.try_next().await?);
        let (admission, request) = (self.admission.clone(), tracing::Span::current());
        let chunks: BoxStream<'static, Result<Vec<u8>>> = try_stream! {
            let _admission = admission;
            while let Some(stretch) = next {
                yield encoder.write(&stretch)?;
                // Encoding is never pending, and other requests share this thread.
                tokio::task::yield_now().await;
                next = rows.try_next().await?;
            }
            yield encoder.finish()?;
        }
        .boxed();
        let log = move |error: &Error| {
            tracing::warn!(parent: &request, code = ?error.code, cause = error.cause, "an export was aborted");
        };
        let disposition = format!("attachment; filename=\"{}\"", file_name(&self.name, selection, what, export));
        let headers =
            [(header::CONTENT_TYPE, export.media_type().to_owned()), (header::CONTENT_DISPOSITION, disposition)];
        Ok((headers, Body::from_stream(chunks.inspect_err(log))).into_response())
    }
}
