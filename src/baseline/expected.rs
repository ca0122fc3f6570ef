//! What is normal for each line in each hour, learned from the year before the range.

use std::sync::Arc;

use super::findings::{ExpectedLine, ExpectedQuestion, HourlyValue, UnusualHours};
use super::hourly::{HourlyLine, Timeline};
use super::known::Baselines;
use super::learn::anomalies::{self, Observed};
use super::learn::hours::{Conditions, Driver, WEEK};
use super::learn::model::can_explain;
use super::notes::{DRIVER_IS_LEFT_OUT, NO_BASELINE_OF_HEADING, TOO_LITTLE_HISTORY};
use crate::answer::error::{Error, Result};
use crate::answer::notes::{Caveat, Note};
use crate::catalog::PointKind;
use crate::catalog::series::{POINT, SITE};
use crate::engine::budget::estimates::NUMBER_TEXT_BYTES;
use crate::engine::line::LineId;
use crate::engine::request::Request;
use crate::engine::select::choice::{Choice, Matcher, Qualities, What};
use crate::engine::select::fields::Wanted;
use crate::meter::kind::only_grows;
use crate::series::notes::MEAN_OF_REGISTER;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

const MOST_DRIVERS: usize = 8;

pub struct Expected {
    /// The whole hours that the question's range touches.
    pub range: TimeRange,
    pub starts: Vec<i64>,
    pub lines: Vec<ExpectedLine>,
}

/// A line that explains others.
struct DriverLine {
    id: LineId,
    driver: Driver,
    /// Whether it is a field of each chosen series, and so explains only its own.
    is_of_own_series: bool,
}

impl DriverLine {
    /// A line never explains itself, so that `match=*` can take any driver.
    fn is_for(&self, id: &LineId) -> bool {
        let is_same_series = self.id.series.key == id.series.key;
        let is_itself = is_same_series && self.id.field == id.field;
        !is_itself && (is_same_series || !self.is_of_own_series)
    }
}

pub async fn expected(
    request: &Request,
    known: &Baselines,
    question: &ExpectedQuestion,
) -> Result<Expected> {
    if question.drivers.len() > MOST_DRIVERS {
        let why = format!("give at most {MOST_DRIVERS}");
        return Err(Error::bad_parameter(
            "driver",
            &question.drivers.join(","),
            why,
        ));
    }
    let timeline = Arc::new(Timeline::new(request, question.range, question.tz)?);
    let limits = &request.reader.bounds.limits;
    let hours = timeline.slots.len();
    let slice = request
        .slice(&question.choice, Wanted::Numbers, timeline.grid.range)
        .await?;
    let line_count = slice.series().len() * slice.fields.len();
    let make_room_for = async |drivers: usize| {
        limits.check_learned_hours(hours.saturating_mul(line_count + drivers))?;
        let bytes = memory_of_baselines(hours, timeline.asked().len(), line_count, drivers);
        request.memory().reserve(bytes).await
    };
    make_room_for(question.drivers.len()).await?;
    let lines = timeline
        .read(request, &question.choice, question.value, question.meter)
        .await?;
    let mut drivers = Vec::new();
    for name in &question.drivers {
        drivers.extend(read_driver(request, question, &timeline, name).await?);
        make_room_for(drivers.len()).await?;
    }
    let drivers = Arc::new(drivers);
    let mut judged = Vec::new();
    for line in lines {
        if question.value == HourlyValue::Mean && is_register(&line) {
            request
                .reader
                .findings
                .note(MEAN_OF_REGISTER.about(&line.id.name));
        }
        let (known, timeline, drivers) = (known.clone(), timeline.clone(), drivers.clone());
        let work = move || judge(&known, line, &timeline, &drivers);
        let (line, notes) = request.engine.workers.run(work).await?;
        request.reader.findings.note_all(notes);
        judged.push(line);
    }
    Ok(Expected {
        range: timeline.range_of(timeline.asked()),
        starts: timeline.asked().map(|hour| timeline.edges[hour]).collect(),
        lines: judged,
    })
}

fn kind_of(id: &LineId) -> Option<PointKind> {
    id.series.description.as_ref()?.kind
}

/// Whether it is a meter that counts up: by the catalog or, without one, by its history.
fn is_register(line: &HourlyLine) -> bool {
    match kind_of(&line.id) {
        Some(PointKind::Meter(meter)) => meter.is_register(),
        Some(_) => false,
        None => only_grows(&line.values[..line.history_end], WEEK),
    }
}

/// The choice that a driver's name stands for, and whether it is a field of the chosen series.
fn driver_choice(request: &Request, own: &Choice, name: &str) -> Result<(Choice, bool)> {
    let mut choice = own.clone();
    choice.qualities = Qualities::default();
    if own.what.is_readings() {
        choice.matchers.retain(|matcher| matcher.label == SITE);
        choice.matchers.push(Matcher::any_of(POINT, [name]));
        return Ok((choice, false));
    }
    let table = request.reader.tables().holding(&own.what)?;
    let is_table = matches!(own.what, What::Table(_));
    let of_other_series = name
        .rsplit_once(':')
        .filter(|_| is_table && table.column(name).is_none());
    let Some((series, field)) = of_other_series else {
        choice.fields = vec![name.to_owned()];
        return Ok((choice, true));
    };
    let values = series.splitn(table.keys.len(), '/');
    if values.clone().count() < table.keys.len() {
        let why = "give a value for each key, as key/key:field";
        return Err(Error::bad_parameter("driver", name, why));
    }
    let keys = table.keys.iter().zip(values);
    choice.matchers = keys
        .map(|(key, value)| Matcher::any_of(&key.name, [value]))
        .collect();
    choice.fields = vec![field.to_owned()];
    Ok((choice, false))
}

/// A driver that the catalog calls a meter counts by its use.
async fn read_driver(
    request: &Request,
    question: &ExpectedQuestion,
    timeline: &Timeline,
    name: &str,
) -> Result<Vec<DriverLine>> {
    let (choice, is_of_own_series) = driver_choice(request, &question.choice, name)?;
    let slice = request
        .slice(&choice, Wanted::Numbers, timeline.grid.range)
        .await;
    let slice = slice.map_err(|error| error.about_parameter("driver", name))?;
    let is_meter = |id: &LineId| matches!(kind_of(id), Some(PointKind::Meter(_)));
    let value = if slice.line_ids(&choice.what).iter().any(is_meter) {
        HourlyValue::Increase
    } else {
        HourlyValue::Mean
    };
    let lines = timeline.read(request, &choice, value, None).await?;
    let from = timeline.asked().start;
    let driver_line = move |mut line: HourlyLine| {
        line.values[line.history_end..from].fill(f64::NAN);
        DriverLine {
            driver: Driver::new(&line.values),
            id: line.id,
            is_of_own_series,
        }
    };
    let prepare = move || Ok(lines.into_iter().map(driver_line).collect());
    request.engine.workers.run(prepare).await
}

fn judge(
    known: &Baselines,
    line: HourlyLine,
    timeline: &Timeline,
    all_drivers: &[DriverLine],
) -> Result<(ExpectedLine, Vec<Note>)> {
    let asked = timeline.asked();
    let mut answer = ExpectedLine {
        actual: line.values[asked.clone()].to_vec(),
        id: line.id,
        predictions: Vec::new(),
        anomalies: Vec::new(),
        model: None,
    };
    let about_line = |caveat: Caveat| caveat.about(&answer.id.name);
    if answer.id.field.is_circular {
        let notes = vec![about_line(NO_BASELINE_OF_HEADING)];
        return Ok((answer, notes));
    }
    let history = &line.values[..line.history_end];
    let (used, unused): (Vec<&DriverLine>, Vec<&DriverLine>) = all_drivers
        .iter()
        .filter(|driver| driver.is_for(&answer.id))
        .partition(|driver| can_explain(&driver.driver, history));
    let drivers: Vec<&Driver> = used.iter().map(|line| &line.driver).collect();
    let conditions = Conditions {
        slots: &timeline.slots,
        drivers: &drivers,
    };
    let Some(baseline) = known.baseline(history, conditions)? else {
        let notes = vec![about_line(TOO_LITTLE_HISTORY)];
        return Ok((answer, notes));
    };
    let observed = Observed {
        values: &line.values[..timeline.ended],
        is_silent: &line.is_silent[..timeline.ended],
        from: asked.start,
    };
    answer.model = Some(baseline.summary);
    answer.predictions = baseline.predict(conditions, asked.clone());
    for (hours, kind) in anomalies::find(&observed, &answer.predictions) {
        let range = timeline.range_of(asked.start + hours.start..asked.start + hours.end);
        let (from, to) = (Time(range.from), Time(range.to));
        let deviations = hours.map(|hour| answer.actual[hour] - answer.predictions[hour].expected);
        let deviation = deviations
            .filter(|size| size.is_finite())
            .max_by(|a, b| a.abs().total_cmp(&b.abs()));
        answer.anomalies.push(UnusualHours {
            from,
            to,
            kind,
            deviation,
        });
    }
    let note = |driver: &DriverLine| DRIVER_IS_LEFT_OUT.about(&driver.id.name);
    Ok((answer, unused.into_iter().map(note).collect()))
}

/// Every line and driver is held over all the hours, and one line at a time is learned from.
pub fn memory_of_baselines(
    hours: usize,
    asked_hours: usize,
    lines: usize,
    drivers: usize,
) -> usize {
    const LEARNING_BYTES_OF_AN_HOUR: usize = 800;
    let held = hours * (16 * lines + 24 * drivers + LEARNING_BYTES_OF_AN_HOUR);
    held + lines * asked_hours * 4 * (24 + NUMBER_TEXT_BYTES)
}
