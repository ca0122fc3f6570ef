//! The folder or bucket that holds the archive, and where each thing lies in it.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::{NaiveDate, NaiveTime};
use futures::TryStreamExt;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use super::day_file::temporary_file;
use super::options::NamedTable;
use super::s3;
use crate::time::civil;

/// Readers of Hive folders pass over a name that starts with an underscore.
const OWN_FOLDER: &str = "_trendgate";
const FILE_NAME: &str = "rows.parquet";
/// S3 takes parts of at least 5 MiB, and 10,000 of them.
const PART_BYTES: u64 = 8 << 20;

/// A day of a table.
pub struct DayPlace {
    folder: String,
    day: String,
}

impl DayPlace {
    pub fn new(folder: &str, start: i64) -> Self {
        Self {
            folder: folder.to_owned(),
            day: format!("day={}", civil(start).date()),
        }
    }

    fn path(&self) -> Path {
        Path::from_iter([&self.folder, &self.day, FILE_NAME])
    }
}

impl fmt::Display for DayPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.folder, self.day)
    }
}

/// The start of the day that a file holds. `None` if it is no day's file.
fn day_of(folder: &str, path: &Path) -> Option<i64> {
    let day = path.parts().nth(1)?;
    let date: NaiveDate = day.as_ref().strip_prefix("day=")?.parse().ok()?;
    let start = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
    (DayPlace::new(folder, start).path() == *path).then_some(start)
}

pub struct Destination {
    /// That of a folder is its full path.
    pub url: String,
    store: Arc<dyn ObjectStore>,
    /// `None` for a bucket.
    folder: Option<PathBuf>,
}

impl Destination {
    /// A folder is created if it is missing.
    pub fn open(url: &str) -> Result<Self> {
        match url.split_once("://") {
            Some(("s3" | "s3a", rest)) => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let prefix = Path::parse(prefix).with_context(|| format!("bad prefix in {url}"))?;
                Ok(Self {
                    url: url.to_owned(),
                    store: Arc::new(PrefixStore::new(s3::open(bucket)?, prefix)),
                    folder: None,
                })
            }
            Some(("file", path)) => Self::open_folder(path),
            Some(_) => bail!("{url:?} is neither a folder nor s3://bucket/prefix"),
            None => Self::open_folder(url),
        }
    }

    fn open_folder(path: &str) -> Result<Self> {
        let folder = std::path::absolute(path)
            .and_then(|folder| std::fs::create_dir_all(&folder).map(|()| folder))
            .with_context(|| format!("cannot create the folder {path:?}"))?;
        Ok(Self {
            url: folder.display().to_string(),
            store: Arc::new(LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true)),
            folder: Some(folder),
        })
    }

    fn failure(&self, cause: impl std::error::Error) -> anyhow::Error {
        let cause = match self.folder {
            Some(_) => cause.to_string(),
            None => s3::explain(&cause.to_string()),
        };
        anyhow!("cannot use the archive {}: {cause}", self.url)
    }

    fn unless_absent<T>(&self, outcome: object_store::Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            outcome => outcome.map(Some).map_err(|cause| self.failure(cause)),
        }
    }

    /// The source whose days a table's folder holds.
    async fn claimant(&self, folder: &str) -> Result<Option<String>> {
        let read = async { self.store.get(&claim_path(folder)).await?.bytes().await };
        let bytes = self.unless_absent(read.await)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
    }

    /// Notes which source a folder holds. A second one would find its days already done.
    pub async fn claim(&self, NamedTable { folder, table }: &NamedTable) -> Result<()> {
        let source = table.source.to_string();
        let Some(claimant) = self.claimant(folder).await? else {
            let note = format!("{source}\n");
            let written = self.store.put(&claim_path(folder), note.into()).await;
            return written.map(drop).map_err(|cause| self.failure(cause));
        };
        ensure!(
            claimant == source,
            "{folder} in {} holds the days of {claimant}, not of {source}; give another URL or, if \
             the table has only moved, delete {}",
            self.url,
            claim_path(folder)
        );
        Ok(())
    }

    /// A machine that runs a unit must see the same archive as the one that listed it.
    pub async fn check_claim(&self, named: &NamedTable) -> Result<()> {
        ensure!(
            self.claimant(&named.folder).await?.is_some(),
            "{} is not the archive that the units were listed for; a folder must be shared by \
             every machine",
            self.url
        );
        Ok(())
    }

    /// When each day's file was written, by the start of the day.
    pub async fn written_days(&self, folder: &str) -> Result<BTreeMap<i64, i64>> {
        let listing = self.store.list(Some(&Path::from(folder)));
        let objects: Vec<ObjectMeta> = listing
            .try_collect()
            .await
            .map_err(|cause| self.failure(cause))?;
        let written = |object: &ObjectMeta| {
            let start = day_of(folder, &object.location)?;
            Some((start, object.last_modified.timestamp_millis()))
        };
        Ok(objects.iter().filter_map(written).collect())
    }

    pub async fn find(&self, place: &DayPlace) -> Result<Option<ObjectMeta>> {
        self.unless_absent(self.store.head(&place.path()).await)
    }

    /// A temporary copy. It is fetched in parts, each of which gets the whole timeout.
    pub async fn download(&self, object: &ObjectMeta) -> Result<File> {
        let mut file = temporary_file()?;
        for start in (0..object.size).step_by(PART_BYTES as usize) {
            let range = start..object.size.min(start + PART_BYTES);
            let part = self.store.get_range(&object.location, range).await;
            file.write_all(&part.map_err(|cause| self.failure(cause))?)?;
        }
        Ok(file)
    }

    /// Makes a file the day's, in one step. It fails if the day's file is no longer `before`, which
    /// is checked at the last moment.
    pub async fn publish(
        &self,
        place: &DayPlace,
        file: File,
        before: Option<&ObjectMeta>,
    ) -> Result<()> {
        let check_unchanged = async || {
            ensure!(
                self.find(place).await?.as_ref() == before,
                "another run has written it"
            );
            Ok(())
        };
        let Some(root) = &self.folder else {
            return self.upload(place.path(), file, check_unchanged()).await;
        };
        // In a folder, a kill leaves the part that was written, and readers would trip over it.
        let staging = format!("{OWN_FOLDER}/staging/{place}");
        let staged = Path::from(format!("{staging}/{}", uuid::Uuid::new_v4()));
        self.upload(staged.clone(), file, async { Ok(()) }).await?;
        check_unchanged().await?;
        let renamed = self.store.rename(&staged, &place.path()).await;
        renamed.map_err(|cause| self.failure(cause))?;
        // This also clears what killed runs left of the day. Failing to does no harm.
        std::fs::remove_dir_all(root.join(staging)).ok();
        Ok(())
    }

    /// The object appears only if `last_check` passes, once all of its parts have been sent.
    async fn upload(
        &self,
        path: Path,
        mut file: File,
        last_check: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mut upload = BufWriter::with_capacity(self.store.clone(), path, PART_BYTES as usize)
            .with_max_concurrency(1);
        let send = async {
            file.rewind()?;
            loop {
                let mut part = Vec::new();
                if (&mut file).take(PART_BYTES / 8).read_to_end(&mut part)? == 0 {
                    return last_check.await;
                }
                upload
                    .put(part.into())
                    .await
                    .map_err(|cause| self.failure(cause))?;
            }
        };
        if let Err(error) = send.await {
            upload.abort().await.ok();
            return Err(error);
        }
        upload.shutdown().await.map_err(|cause| self.failure(cause))
    }
}

fn claim_path(folder: &str) -> Path {
    Path::from_iter([OWN_FOLDER, "sources", folder])
}
