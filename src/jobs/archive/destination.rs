//! The folder or bucket that holds the archive, and where each thing lies in it.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::{NaiveDate, NaiveTime};
use futures::TryStreamExt;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use parquet::file::metadata::ParquetMetaDataReader;
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

use super::day_file::temporary_file;
use super::options::NamedTable;
use super::s3;
use crate::jobs::failures::Unreachable;
use crate::time::civil;

/// Readers of Hive folders pass over a name that starts with an underscore.
const OWN_FOLDER: &str = "_trendgate";
const FILE_NAME: &str = "rows.parquet";
/// S3 takes parts of at least 5 MiB, and 10,000 of them.
const PART_BYTES: u64 = 8 << 20;

/// Only a file that is sent in one request can be written on a condition. It is held in memory.
const LARGEST_SINGLE_UPLOAD: u64 = 512 << 20;
const SINGLE_UPLOAD_TIMEOUT: Duration = Duration::from_secs(900);
const PARQUET_MARK: &[u8] = b"PAR1";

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

    /// Where the rows are kept that lie in this day's partitions, but belong in others.
    pub fn of_misfiled_rows(&self) -> Self {
        Self {
            folder: misfiled_folder(&self.folder),
            day: self.day.clone(),
        }
    }

    fn path(&self) -> Path {
        self.folder
            .split('/')
            .chain([&self.day, FILE_NAME])
            .collect()
    }
}

impl fmt::Display for DayPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.folder, self.day)
    }
}

pub fn misfiled_folder(folder: &str) -> String {
    format!("{OWN_FOLDER}/misfiled/{folder}")
}

/// The start of the day that a file holds. `None` if it is no day's file.
fn day_of(folder: &str, path: &Path) -> Option<i64> {
    let day = path.parts().nth(folder.split('/').count())?;
    let date: NaiveDate = day.as_ref().strip_prefix("day=")?.parse().ok()?;
    let start = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
    (DayPlace::new(folder, start).path() == *path).then_some(start)
}

enum Kind {
    Folder(PathBuf),
    /// With a client that waits for a whole file. Its lock keeps all but one of them out of memory.
    Bucket(Mutex<Arc<dyn ObjectStore>>),
}

pub struct Destination {
    /// That of a folder is its full path.
    pub url: String,
    store: Arc<dyn ObjectStore>,
    kind: Kind,
}

impl Destination {
    /// A folder is created if it is missing.
    pub fn open(url: &str, retry_for: Duration) -> Result<Self> {
        match url.split_once("://") {
            Some(("s3" | "s3a", rest)) => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let prefix = Path::parse(prefix).with_context(|| format!("bad prefix in {url}"))?;
                let client = |timeout| -> Result<Arc<dyn ObjectStore>> {
                    Ok(Arc::new(PrefixStore::new(
                        s3::open(bucket, timeout, retry_for)?,
                        prefix.clone(),
                    )))
                };
                Ok(Self {
                    url: url.to_owned(),
                    store: client(None)?,
                    kind: Kind::Bucket(Mutex::new(client(Some(SINGLE_UPLOAD_TIMEOUT))?)),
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
            kind: Kind::Folder(folder),
        })
    }

    fn failure(&self, cause: impl std::error::Error) -> anyhow::Error {
        let cause = cause.to_string();
        let said = |cause: &str| format!("cannot use the archive {}: {cause}", self.url);
        match self.kind {
            Kind::Folder(_) => anyhow!(said(&cause)),
            Kind::Bucket(_) if s3::is_unreachable(&cause) => {
                Unreachable(said(&s3::explain(&cause))).into()
            }
            Kind::Bucket(_) => anyhow!(said(&s3::explain(&cause))),
        }
    }

    fn unless_absent<T>(&self, outcome: object_store::Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            outcome => outcome.map(Some).map_err(|cause| self.failure(cause)),
        }
    }

    /// The source whose days a table's folder holds.
    pub async fn claimant(&self, folder: &str) -> Result<Option<String>> {
        let read = async { self.store.get(&claim_path(folder)).await?.bytes().await };
        let bytes = self.unless_absent(read.await)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
    }

    /// Notes which source a folder holds. A second one would find its days already done.
    pub async fn claim(&self, NamedTable { folder, table }: &NamedTable) -> Result<()> {
        let source = table.source.to_string();
        if self.claimant(folder).await?.is_none() {
            let (path, note) = (claim_path(folder), format!("{source}\n"));
            let written = match self
                .store
                .put_opts(&path, note.clone().into(), PutMode::Create.into())
                .await
            {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
                // Some file systems and servers cannot write on a condition.
                Err(cause) if !s3::is_unreachable(&cause.to_string()) => {
                    self.store.put(&path, note.into()).await.map(drop)
                }
                other => other.map(drop),
            };
            written.map_err(|cause| self.failure(cause))?;
        }
        let claimant = self.claimant(folder).await?.unwrap_or_default();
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

    async fn list(&self, folder: &str) -> Result<Vec<ObjectMeta>> {
        let listing = self.store.list(Some(&folder.split('/').collect()));
        listing
            .try_collect()
            .await
            .map_err(|cause| self.failure(cause))
    }

    /// Each day's file, by the start of the day.
    pub async fn written_days(&self, folder: &str) -> Result<BTreeMap<i64, ObjectMeta>> {
        let written = |object: ObjectMeta| Some((day_of(folder, &object.location)?, object));
        Ok(self
            .list(folder)
            .await?
            .into_iter()
            .filter_map(written)
            .collect())
    }

    /// The copies of a folder's damaged files, and the parts of files that killed runs left behind.
    pub async fn strays(&self, folder: &str) -> Result<[Vec<ObjectMeta>; 2]> {
        let mut strays = [Vec::new(), Vec::new()];
        for (found, kind) in strays.iter_mut().zip(["damaged", "staging"]) {
            *found = self.list(&format!("{OWN_FOLDER}/{kind}/{folder}")).await?;
        }
        Ok(strays)
    }

    pub async fn remove(&self, object: &ObjectMeta) -> Result<()> {
        self.unless_absent(self.store.delete(&object.location).await)
            .map(drop)
    }

    /// Where a file's footer lies, if it ends as Parquet does: with the length of that, and a mark.
    async fn footer_of(&self, object: &ObjectMeta) -> Result<Option<Range<u64>>> {
        let Some(end_at) = object.size.checked_sub(8) else {
            return Ok(None);
        };
        let end = self
            .store
            .get_range(&object.location, end_at..object.size)
            .await;
        let end = end.map_err(|cause| self.failure(cause))?;
        let length = end
            .split_first_chunk()
            .filter(|(_, mark)| *mark == PARQUET_MARK);
        let length = length.map(|(length, _)| u64::from(u32::from_le_bytes(*length)));
        Ok(length
            .filter(|&length| length < end_at)
            .map(|length| end_at - length..end_at))
    }

    pub async fn is_whole(&self, object: &ObjectMeta) -> Result<bool> {
        Ok(self.footer_of(object).await?.is_some())
    }

    /// An entry of a file's metadata. `None` if it has none, or is damaged.
    pub async fn note_of(&self, object: &ObjectMeta, key: &str) -> Result<Option<String>> {
        let Some(place) = self
            .footer_of(object)
            .await?
            .filter(|place| !place.is_empty())
        else {
            return Ok(None);
        };
        let footer = self.store.get_range(&object.location, place).await;
        let footer = footer.map_err(|cause| self.failure(cause))?;
        let metadata = ParquetMetaDataReader::decode_metadata(&footer).ok();
        let entries = metadata
            .iter()
            .filter_map(|metadata| metadata.file_metadata().key_value_metadata());
        Ok(entries
            .flatten()
            .find(|entry| entry.key == key)
            .and_then(|entry| entry.value.clone()))
    }

    /// Keeps a copy of a damaged file where no reader looks, and returns its name.
    pub async fn keep_aside(&self, place: &DayPlace, object: &ObjectMeta) -> Result<Path> {
        let aside = Path::from(format!(
            "{OWN_FOLDER}/damaged/{place}/{}",
            uuid::Uuid::new_v4()
        ));
        self.upload(aside.clone(), self.download(object).await?, async {
            Ok(())
        })
        .await?;
        Ok(aside)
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

    /// Makes a file the day's, in one step. It fails if the day's file is no longer `before`.
    pub async fn publish(
        &self,
        place: &DayPlace,
        file: File,
        before: Option<&ObjectMeta>,
    ) -> Result<()> {
        match &self.kind {
            Kind::Folder(root) => self.publish_in_folder(root, place, file, before).await,
            Kind::Bucket(client) => self.publish_in_bucket(client, place, file, before).await,
        }
    }

    async fn check_unchanged(&self, place: &DayPlace, before: Option<&ObjectMeta>) -> Result<()> {
        ensure!(
            self.find(place).await?.as_ref() == before,
            "another run has written it"
        );
        Ok(())
    }

    async fn publish_in_folder(
        &self,
        root: &std::path::Path,
        place: &DayPlace,
        file: File,
        before: Option<&ObjectMeta>,
    ) -> Result<()> {
        // A kill leaves the part that was written, and readers would trip over it.
        let staging = format!("{OWN_FOLDER}/staging/{place}");
        let staged = Path::from(format!("{staging}/{}", uuid::Uuid::new_v4()));
        self.upload(staged.clone(), file, async { Ok(()) }).await?;
        let lock = File::create(root.join(OWN_FOLDER).join("lock"))
            .map_err(|cause| self.failure(cause))?;
        // On a file system without locks, only the check below guards the file.
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await?;
        self.check_unchanged(place, before).await?;
        let renamed = self.store.rename(&staged, &place.path()).await;
        renamed.map_err(|cause| self.failure(cause))?;
        // This also clears what killed runs left of the day. Failing to does no harm.
        std::fs::remove_dir_all(root.join(staging)).ok();
        Ok(())
    }

    async fn publish_in_bucket(
        &self,
        client: &Mutex<Arc<dyn ObjectStore>>,
        place: &DayPlace,
        mut file: File,
        before: Option<&ObjectMeta>,
    ) -> Result<()> {
        if file.metadata()?.len() <= LARGEST_SINGLE_UPLOAD {
            let client = client.lock().await;
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            let version = |object: &ObjectMeta| UpdateVersion {
                e_tag: object.e_tag.clone(),
                version: object.version.clone(),
            };
            let condition = before.map(version).map_or(PutMode::Create, PutMode::Update);
            // Some servers ignore a condition.
            self.check_unchanged(place, before).await?;
            match client
                .put_opts(&place.path(), bytes.into(), condition.into())
                .await
            {
                Ok(_) => return Ok(()),
                Err(object_store::Error::NotImplemented { .. }) => {}
                Err(cause) => return Err(self.failure(cause)),
            }
        }
        self.upload(place.path(), file, self.check_unchanged(place, before))
            .await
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
