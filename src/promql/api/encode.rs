//! The result of a query in Prometheus's JSON.

use crate::answer::error::{Error, Result};
use crate::catalog::Labels;
use crate::encode::json::{JsonArray, JsonObject};
use crate::promql::language::evaluate::Answer;
use crate::promql::language::vector::Column;
use crate::promql::number_text::{prometheus_number, write_prometheus_number};
use crate::promql::windows::cuts::Instants;
use crate::time::SECOND;

const USUAL_SAMPLE_BYTES: usize = 24;

/// The text of a sample up to its value, such as `[1793088900.5,"`. Every series of a range query has the same.
fn opening(time: i64) -> Vec<u8> {
    let mut text = Vec::with_capacity(24);
    text.push(b'[');
    write_time(&mut text, time);
    text.extend_from_slice(b",\"");
    text
}

fn write_time(out: &mut Vec<u8>, time: i64) {
    if time % SECOND == 0 {
        out.extend_from_slice(itoa::Buffer::new().format(time / SECOND).as_bytes());
    } else {
        write_prometheus_number(out, time as f64 / SECOND as f64);
    }
}

/// A series of an instant vector has one `value`, and any other has `values`.
fn write_series(
    result: &mut JsonArray,
    labels: &Labels,
    samples: impl Iterator<Item = (impl AsRef<[u8]>, f64)>,
    is_instant: bool,
) -> Result<()> {
    let out = result.next_item();
    out.extend_from_slice(b"{\"metric\":");
    serde_json::to_writer(&mut *out, labels).map_err(Error::internal)?;
    out.extend_from_slice(if is_instant {
        b",\"value\":"
    } else {
        b",\"values\":["
    });
    for (index, (opening, value)) in samples.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.extend_from_slice(opening.as_ref());
        write_prometheus_number(out, value);
        out.extend_from_slice(b"\"]");
    }
    out.extend_from_slice(if is_instant { b"}" } else { b"]}" });
    Ok(())
}

/// The `data` of an answer. An instant query is one with a step of 0.
pub fn query_data(answer: Answer, instants: Instants) -> Result<Vec<u8>> {
    let is_instant = instants.step == 0;
    let open = |kind: &str| -> Result<JsonArray> {
        Ok(JsonObject::new()
            .members(&serde_json::json!({"resultType": kind}))?
            .array("result"))
    };
    let result: Result<JsonArray> = match answer {
        Answer::Scalar(values) if is_instant => {
            let mut result = open("scalar")?;
            write_time(result.next_item(), instants.first);
            let text = values.first().map(|&value| prometheus_number(value));
            serde_json::to_writer(result.next_item(), &text).map_err(Error::internal)?;
            Ok(result)
        }
        Answer::Text(text) => {
            let mut result = open("string")?;
            write_time(result.next_item(), instants.first);
            serde_json::to_writer(result.next_item(), &text).map_err(Error::internal)?;
            Ok(result)
        }
        Answer::Scalar(values) => {
            let column = Column::new(Labels::new(), values.into_iter().map(Some).collect());
            return query_data(Answer::Vector(vec![column]), instants);
        }
        Answer::Vector(mut vector) => {
            let mut result = open(if is_instant { "vector" } else { "matrix" })?;
            if !is_instant {
                vector.sort_by(|a, b| a.labels.cmp(&b.labels));
            }
            let openings = Vec::from_iter(instants.iter().map(opening));
            result.reserve(vector.len() * instants.count * USUAL_SAMPLE_BYTES);
            for Column { labels, values, .. } in vector {
                let samples = openings
                    .iter()
                    .zip(values)
                    .filter_map(|(opening, value)| Some((opening, value?)));
                write_series(&mut result, &labels, samples, is_instant)?;
            }
            Ok(result)
        }
        Answer::Matrix(matrix) => {
            let mut result = open("matrix")?;
            for series in matrix {
                let samples = series
                    .readings
                    .iter()
                    .map(|reading| (opening(reading.time), reading.value));
                write_series(&mut result, &series.labels, samples, false)?;
            }
            Ok(result)
        }
    };
    Ok(result?.end().finish())
}

/// Puts `data`, which is JSON, into the envelope of a success.
pub fn success(data: &[u8], warnings: &[String]) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(data.len() + 64);
    text.extend_from_slice(b"{\"status\":\"success\",\"data\":");
    text.extend_from_slice(data);
    if !warnings.is_empty() {
        text.extend_from_slice(b",\"warnings\":");
        serde_json::to_writer(&mut text, warnings).map_err(Error::internal)?;
    }
    text.push(b'}');
    Ok(text)
}
