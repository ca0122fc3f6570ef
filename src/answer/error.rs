//! The one error type of the read path.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

/// The stable `code` of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadParameter,
    UnknownParameter,
    BadCursor,
    LimitExceeded,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooManyRequests,
    ServiceFull,
    IssuerUnavailable,
    ClusterUnavailable,
    ClusterOverloaded,
    ClusterRefused,
    ArchiveUnavailable,
    ArchiveDamaged,
    ReadTimeout,
    DeadlineExceeded,
    Internal,
}

impl Code {
    /// Whether the cluster or the archive failed a read, which `partial=true` may report instead of failing.
    pub fn is_failed_read(self) -> bool {
        matches!(
            self,
            Self::ClusterUnavailable
                | Self::ClusterOverloaded
                | Self::ClusterRefused
                | Self::ArchiveUnavailable
                | Self::ArchiveDamaged
                | Self::ReadTimeout
        )
    }
}

/// A refusal by the cluster that a read can work round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// The read met too many expired or deleted cells. A narrower one meets fewer.
    Tombstones,
    /// The table, or one of its columns, has been dropped.
    TableIsGone,
    /// The role has not been granted the table.
    NoPermission,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub code: Code,
    /// Safe to show to a client.
    pub detail: String,
    /// For operators only: it may hold node addresses and CQL.
    pub cause: Option<String>,
    pub obstacle: Option<Obstacle>,
    /// A stable word for the kind of refusal, where a client can offer a remedy.
    pub reason: Option<&'static str>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            code,
            detail: detail.into(),
            cause: None,
            obstacle: None,
            reason: None,
        }
    }

    pub fn bad_parameter(name: &str, given: &str, why: impl fmt::Display) -> Self {
        Self::new(
            Code::BadParameter,
            format!("{name}={}: {why}", quote(given)),
        )
    }

    /// Says which parameter led to a bad request, where the error itself names another.
    pub fn about_parameter(self, name: &str, given: &str) -> Self {
        match self.code {
            Code::BadParameter => Self::bad_parameter(name, given, self.detail),
            _ => self,
        }
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, "The service failed; its log has the cause.").caused_by(cause)
    }

    pub fn is(&self, obstacle: Obstacle) -> bool {
        self.obstacle == Some(obstacle)
    }

    pub fn for_reason(self, reason: &'static str) -> Self {
        Self {
            reason: Some(reason),
            ..self
        }
    }

    pub fn caused_by(self, cause: impl fmt::Display) -> Self {
        Self {
            cause: Some(cause.to_string()),
            ..self
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Some(cause) => write!(f, "{} ({cause})", self.detail),
            None => f.write_str(&self.detail),
        }
    }
}

impl std::error::Error for Error {}

/// A user's text for a message: quoted, with control characters escaped, and cut short if long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
