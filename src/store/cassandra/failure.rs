//! The driver's errors as ours, and which of them are worth another attempt.

use std::time::{Duration, Instant};

use scylla::errors::{DbError, ExecutionError, PrepareError, RequestAttemptError};

use crate::answer::error::{Code, Error, Obstacle, Result};
use crate::metrics::METRICS;

/// The pauses between attempts.
const BACKOFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];

const LATER_PAUSE: Duration = Duration::from_secs(1);

fn code_of_attempt(error: &RequestAttemptError) -> Code {
    match error {
        RequestAttemptError::DbError(error, _) => match error {
            DbError::ReadTimeout { .. } | DbError::WriteTimeout { .. } => Code::ReadTimeout,
            DbError::Unavailable { .. } | DbError::IsBootstrapping => Code::ClusterUnavailable,
            // The driver has prepared it again already, so the node has no room for statements.
            DbError::Unprepared { .. } => Code::ClusterOverloaded,
            DbError::Overloaded | DbError::RateLimitReached { .. } => Code::ClusterOverloaded,
            _ => Code::ClusterRefused,
        },
        RequestAttemptError::BrokenConnectionError(_) => Code::ClusterUnavailable,
        RequestAttemptError::UnableToAllocStreamId => Code::ClusterOverloaded,
        _ => Code::ClusterRefused,
    }
}

/// The protocol has no code for most of these, so they are told by the cluster's words.
fn obstacle_in(message: &str) -> Option<(Obstacle, &'static str)> {
    let message = message.to_lowercase();
    let says = |words: &str| message.contains(words);
    if says("too_many_tombstones") || says("tombstones and aborted") {
        Some((
            Obstacle::Tombstones,
            "The cluster gave up on a read that met too many tombstones.",
        ))
    } else if ["does not exist", "unconfigured table", "undefined column"]
        .into_iter()
        .any(says)
    {
        Some((
            Obstacle::TableIsGone,
            "The cluster no longer has this table, or one of its columns.",
        ))
    } else if says("permission on") {
        Some((
            Obstacle::NoPermission,
            "The cluster refused the statement, since the role lacks a permission.",
        ))
    } else {
        None
    }
}

pub fn of_execution(error: ExecutionError) -> Error {
    let code = match &error {
        ExecutionError::LastAttemptError(attempt)
        | ExecutionError::PrepareError(PrepareError::AllAttemptsFailed {
            first_attempt: attempt,
        }) => code_of_attempt(attempt),
        ExecutionError::RequestTimeout(_) => Code::ReadTimeout,
        ExecutionError::EmptyPlan
        | ExecutionError::ConnectionPoolError(_)
        | ExecutionError::PrepareError(PrepareError::ConnectionPoolError(_)) => {
            Code::ClusterUnavailable
        }
        _ => Code::ClusterRefused,
    };
    let obstacle = obstacle_in(&error.to_string()).filter(|_| code == Code::ClusterRefused);
    let mut failure = failure(code, error);
    if let Some((obstacle, detail)) = obstacle {
        failure.obstacle = Some(obstacle);
        failure.detail = detail.to_owned();
    }
    failure
}

pub fn failure(code: Code, cause: impl std::fmt::Display) -> Error {
    let (kind, detail) = match code {
        Code::ReadTimeout => ("timeout", "The cluster did not answer in time."),
        Code::ClusterUnavailable => ("unavailable", "The cluster is unavailable."),
        Code::ClusterOverloaded => ("overloaded", "The cluster is overloaded."),
        _ => (
            "refused",
            "The cluster refused the statement; the service's log has its reason.",
        ),
    };
    METRICS
        .driver_errors
        .get_or_create(&[("kind", kind.to_owned())])
        .inc();
    Error::new(code, detail).caused_by(cause)
}

/// Every statement of ours is idempotent, so any failure that may pass is retried: twice, and
/// then for as long as `patience` lasts.
pub async fn with_retries<T, F: Future<Output = Result<T>>>(
    patience: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    let started = Instant::now();
    let mut pauses = BACKOFF.into_iter();
    loop {
        let outcome = attempt().await;
        let may_pass = outcome
            .as_ref()
            .is_err_and(|error| error.code != Code::ClusterRefused);
        match pauses
            .next()
            .or((started.elapsed() < patience).then_some(LATER_PAUSE))
        {
            Some(pause) if may_pass => tokio::time::sleep(pause).await,
            _ => return outcome,
        }
    }
}
