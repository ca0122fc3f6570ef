//! Why the archive could not be used.

use std::fmt::Display;

use parquet::errors::ParquetError;

use crate::answer::error::{Code, Error};
use crate::time::civil;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// It did not answer, however often it was asked.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Refused(String),
    #[error("the file has been cut short")]
    CutShort,
    #[error("{0}")]
    Damaged(String),
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<ParquetError> for Fault {
    fn from(cause: ParquetError) -> Self {
        Self::damaged(cause)
    }
}

/// What a user sets to reach a provider's buckets.
pub struct Variables {
    pub credentials: &'static str,
    pub address: &'static str,
}

impl Fault {
    pub fn damaged(cause: impl Display) -> Self {
        Self::Damaged(cause.to_string())
    }

    /// A failed request. A folder has no `variables`.
    pub fn of_request(url: &str, cause: &str, variables: Option<&Variables>) -> Self {
        let explained = variables.map_or(cause.to_owned(), |variables| explain(cause, variables));
        let said = format!("cannot use the archive {url}: {explained}");
        if is_unreachable(cause) {
            Self::Unreachable(said)
        } else {
            Self::Refused(said)
        }
    }

    /// For a request that needed the day of this time. Only the log says where the archive is.
    pub fn into_error(self, time: i64) -> Error {
        let day = civil(time).date();
        let (code, trouble) = match self {
            Self::Unreachable(_) | Self::Refused(_) => {
                (Code::ArchiveUnavailable, "cannot be read just now")
            }
            Self::CutShort | Self::Damaged(_) => {
                (Code::ArchiveDamaged, "has a damaged file for that day")
            }
        };
        let detail =
            format!("The cluster may no longer have the rows of {day}, and the archive {trouble}.");
        Error::new(code, detail).caused_by(self)
    }
}

/// A failure's remedy, and its cause without the server's XML, which may repeat a session token.
fn explain(
    cause: &str,
    Variables {
        credentials,
        address,
    }: &Variables,
) -> String {
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let advice = if says(&["NoSuchBucket", "InvalidBucketName"]) {
        "the bucket does not exist".to_owned()
    } else if says(&[
        "InvalidAccessKeyId",
        "SignatureDoesNotMatch",
        "ExpiredToken",
        "InvalidToken",
        "AuthenticationRequired",
    ]) {
        format!("the credentials are wrong or have expired; check {credentials}")
    } else if says(&["403 Forbidden", "401 Unauthorized"]) {
        "access is denied; the credentials must be allowed to list and get objects, and a job's to put them".to_owned()
    } else if says(&["AuthorizationHeaderMalformed", "redirect"]) {
        format!("the bucket is in another region; check {address}")
    } else if is_unreachable(cause) {
        format!("the bucket cannot be reached; check the network, and {address}")
    } else {
        "the request failed".to_owned()
    };
    let without_xml = cause.split('<').next().unwrap_or_default();
    let code = cause.split_once("<Code>").map(|(_, rest)| rest);
    let code = code.and_then(|rest| rest.split('<').next());
    format!("{advice} ({}{})", without_xml, code.unwrap_or_default())
}

fn is_unreachable(cause: &str) -> bool {
    cause.contains("error sending request")
}
