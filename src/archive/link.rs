//! The folder or bucket that holds an archive, and reads of it.

use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{
    BackoffConfig, GetOptions, GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt,
    RetryConfig,
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::fault::{Fault, Result, Variables};
use super::resident::Resident;
use super::version::version_of;
use super::{gcs, s3};
use crate::metrics::METRICS;

const READS_AT_ONCE: usize = 64;
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// After a read has waited in vain, others fail at once for this long. Otherwise each day of a partial
/// answer would wait in its turn.
const OUTAGE: Duration = Duration::from_secs(2);

pub struct Link {
    /// That of a folder is its full path.
    pub url: String,
    pub store: Arc<dyn ObjectStore>,
    /// `None` for a folder.
    variables: Option<&'static Variables>,
    permits: Semaphore,
    patience: Option<Duration>,
    /// The last read that was not answered, and when it gave up.
    outage: Mutex<Option<(Instant, Fault)>>,
    /// Only for the reads that a request waits for.
    resident: Option<Resident>,
}

/// The folder that a URL names. `None` if it names something else.
pub fn folder_of(url: &str) -> Option<PathBuf> {
    let path = url.strip_prefix("file://").unwrap_or(url);
    (!path.contains("://")).then(|| path.into())
}

impl Link {
    /// It touches nothing yet. A request to a bucket may take `timeout`, and one that fails is tried again
    /// for `retry_for`.
    pub fn open(url: &str, timeout: Option<Duration>, retry_for: Duration) -> anyhow::Result<Self> {
        if let Some(folder) = folder_of(url) {
            let folder = folder
                .canonicalize()
                .or_else(|_| std::path::absolute(&folder))?;
            let store = PrefixStore::new(
                LocalFileSystem::new().with_fsync(true),
                Path::from_absolute_path(&folder)?,
            );
            return Ok(Self::new(
                folder.display().to_string(),
                Arc::new(store),
                None,
            ));
        }
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        ensure!(!bucket.is_empty(), "the URL names no bucket");
        let prefix = Path::parse(prefix).with_context(|| format!("bad prefix in {url}"))?;
        let timeout = timeout.map(|timeout| format!("{}s", timeout.as_secs()));
        // The client stops at the first of its two limits, so only that on time is left to count.
        let retry = RetryConfig {
            max_retries: usize::MAX,
            retry_timeout: retry_for,
            backoff: BackoffConfig {
                max_backoff: LONGEST_PAUSE
                    .min(retry_for)
                    .max(BackoffConfig::default().init_backoff),
                ..BackoffConfig::default()
            },
        };
        let (store, variables): (Arc<dyn ObjectStore>, _) = match scheme {
            "s3" | "s3a" => (
                Arc::new(PrefixStore::new(s3::open(bucket, timeout, retry)?, prefix)),
                &s3::VARIABLES,
            ),
            "gs" => (
                Arc::new(PrefixStore::new(gcs::open(bucket, timeout, retry)?, prefix)),
                &gcs::VARIABLES,
            ),
            _ => bail!("{url:?} is not a folder, s3://bucket/prefix or gs://bucket/prefix"),
        };
        Ok(Self::new(url.to_owned(), store, Some(variables)))
    }

    fn new(
        url: String,
        store: Arc<dyn ObjectStore>,
        variables: Option<&'static Variables>,
    ) -> Self {
        Self {
            url,
            store,
            variables,
            permits: Semaphore::new(READS_AT_ONCE),
            patience: None,
            outage: Mutex::default(),
            resident: None,
        }
    }

    /// For reads that a request waits for. Each gives up after this long.
    pub fn giving_up_after(self, patience: Duration) -> Self {
        Self {
            patience: Some(patience),
            resident: Some(Resident::default()),
            ..self
        }
    }

    /// A service does so every few seconds, so that it holds on to no file that has been removed.
    pub fn close_files(&self) {
        self.resident.as_ref().inspect(|open| open.close_files());
    }

    pub fn fault(&self, cause: impl Display) -> Fault {
        Fault::of_request(&self.url, &cause.to_string(), self.variables)
    }

    async fn request<T>(
        &self,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T> {
        let _permit = self.permits.acquire().await;
        let request = async {
            METRICS.archive_reads.inc();
            request.await.map_err(|cause| self.fault(cause))
        };
        let Some(patience) = self.patience else {
            return request.await;
        };
        let outage = self.outage.lock().clone();
        if let Some((_, fault)) = outage.filter(|(since, _)| since.elapsed() < OUTAGE) {
            return Err(fault);
        }
        let silence = |_| {
            Err(Fault::Unreachable(format!(
                "the archive {} did not answer within {patience:?}",
                self.url
            )))
        };
        let outcome = tokio::time::timeout(patience, request)
            .await
            .unwrap_or_else(silence);
        if let Err(fault @ Fault::Unreachable(_)) = &outcome {
            *self.outage.lock() = Some((Instant::now(), fault.clone()));
        }
        outcome
    }

    pub async fn list(&self, folder: &str) -> Result<Vec<ObjectMeta>> {
        self.request(
            self.store
                .list(Some(&folder.split('/').collect()))
                .try_collect(),
        )
        .await
    }

    pub async fn find(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        self.request(async { unless_absent(self.store.head(path).await) })
            .await
    }

    /// The whole of a small file.
    pub async fn read(&self, path: &Path) -> Result<Option<Bytes>> {
        let read = async { self.store.get(path).await?.bytes().await };
        self.request(async { unless_absent(read.await) }).await
    }

    /// It gives no byte of another file that has taken this one's place.
    pub async fn read_part(&self, file: &ObjectMeta, part: Range<u64>) -> Result<Bytes> {
        if part.is_empty() || part.end > file.size {
            return Err(Fault::damaged(
                "the file names a part that it does not have",
            ));
        }
        let resident = self.resident.as_ref();
        if let Some(bytes) = resident.and_then(|resident| resident.read(file, &part)) {
            METRICS.archive_reads.inc();
            METRICS.archive_read_bytes.inc_by(bytes.len() as u64);
            return Ok(bytes);
        }
        let read = async {
            let found = self
                .store
                .get_opts(&file.location, GetOptions::new().with_range(Some(part)))
                .await?;
            let is_same = version_of(&found.meta) == version_of(file);
            if is_same && let GetResultPayload::File(open, _) = &found.payload {
                resident.inspect(|resident| resident.keep_open(file, open));
            }
            Ok((is_same, found.bytes().await?))
        };
        let (is_same, bytes) = self.request(read).await?;
        METRICS.archive_read_bytes.inc_by(bytes.len() as u64);
        if is_same {
            Ok(bytes)
        } else {
            Err(self.fault(format!("{} has just been replaced", file.location)))
        }
    }
}

pub fn unless_absent<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}
