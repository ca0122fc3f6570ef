//! Writes to the folder or bucket that holds the archive.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

use super::day_file::temporary_file;
use crate::archive::fault::Fault;
use crate::archive::footer::Footer;
use crate::archive::layout::{DayPlace, NamedTable, OWN_FOLDER, claim_path, claimant};
use crate::archive::link::{Link, folder_of, unless_absent};

/// S3 takes parts of at least 5 MiB, and 10,000 of them.
const PART_BYTES: u64 = 8 << 20;

/// Only a file that is sent in one request can be written on a condition. It is held in memory.
const LARGEST_SINGLE_UPLOAD: u64 = 512 << 20;
const SINGLE_UPLOAD_TIMEOUT: Duration = Duration::from_secs(900);

enum Kind {
    Folder(PathBuf),
    /// With a client that waits for a whole file. Its lock keeps all but one of them out of memory.
    Bucket(Mutex<Arc<dyn ObjectStore>>),
}

pub struct Destination {
    pub link: Arc<Link>,
    kind: Kind,
}

impl Destination {
    /// A folder is created if it is missing.
    pub fn open(url: &str, retry_for: Duration) -> Result<Self> {
        let kind = match folder_of(url) {
            Some(folder) => {
                std::fs::create_dir_all(&folder)
                    .with_context(|| format!("cannot create the folder {folder:?}"))?;
                Kind::Folder(folder)
            }
            None => Kind::Bucket(Mutex::new(
                Link::open(url, Some(SINGLE_UPLOAD_TIMEOUT), retry_for)?.store,
            )),
        };
        Ok(Self {
            link: Arc::new(Link::open(url, None, retry_for)?),
            kind,
        })
    }

    fn failure(&self, cause: impl std::error::Error) -> anyhow::Error {
        self.link.fault(cause).into()
    }

    /// Notes which source a folder holds. A second one would find its days already done.
    pub async fn claim(&self, NamedTable { folder, table }: &NamedTable) -> Result<()> {
        let source = table.source.to_string();
        if claimant(&self.link, folder).await?.is_none() {
            let (path, note) = (claim_path(folder), format!("{source}\n"));
            let written = match self
                .link
                .store
                .put_opts(&path, note.clone().into(), PutMode::Create.into())
                .await
            {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
                // Some file systems and servers cannot write on a condition.
                Err(cause) if !matches!(self.link.fault(&cause), Fault::Unreachable(_)) => {
                    self.link.store.put(&path, note.into()).await.map(drop)
                }
                other => other.map(drop),
            };
            written.map_err(|cause| self.failure(cause))?;
        }
        let claimant = claimant(&self.link, folder).await?.unwrap_or_default();
        ensure!(
            claimant == source,
            "{folder} in {} holds the days of {claimant}, not of {source}; give another URL or, if \
             the table has only moved, delete {}",
            self.link.url,
            claim_path(folder)
        );
        Ok(())
    }

    /// A machine that runs a unit must see the same archive as the one that listed it.
    pub async fn check_claim(&self, named: &NamedTable) -> Result<()> {
        ensure!(
            claimant(&self.link, &named.folder).await?.is_some(),
            "{} is not the archive that the units were listed for; a folder must be shared by \
             every machine",
            self.link.url
        );
        Ok(())
    }

    /// The copies of a folder's damaged files, and the parts of files that killed runs left behind.
    pub async fn strays(&self, folder: &str) -> Result<[Vec<ObjectMeta>; 2]> {
        let mut strays = [Vec::new(), Vec::new()];
        for (found, kind) in strays.iter_mut().zip(["damaged", "staging"]) {
            *found = self
                .link
                .list(&format!("{OWN_FOLDER}/{kind}/{folder}"))
                .await?;
        }
        Ok(strays)
    }

    pub async fn remove(&self, object: &ObjectMeta) -> Result<()> {
        let removed = unless_absent(self.link.store.delete(&object.location).await);
        removed.map(drop).map_err(|cause| self.failure(cause))
    }

    /// Whether a file ends as Parquet does.
    pub async fn is_whole(&self, object: &ObjectMeta) -> Result<bool> {
        match Footer::read(&self.link, object).await {
            Ok(_) | Err(Fault::Damaged(_)) => Ok(true),
            Err(Fault::CutShort) => Ok(false),
            Err(fault) => Err(fault.into()),
        }
    }

    /// `None` if it is damaged.
    pub async fn footer_of(&self, object: &ObjectMeta) -> Result<Option<Footer>> {
        match Footer::read(&self.link, object).await {
            Err(Fault::CutShort | Fault::Damaged(_)) => Ok(None),
            footer => Ok(Some(footer?)),
        }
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
        Ok(self.link.find(&place.path()).await?)
    }

    /// A temporary copy. It is fetched in parts, each of which gets the whole timeout.
    pub async fn download(&self, object: &ObjectMeta) -> Result<File> {
        let mut file = temporary_file()?;
        for start in (0..object.size).step_by(PART_BYTES as usize) {
            let range = start..object.size.min(start + PART_BYTES);
            file.write_all(&self.link.read_part(object, range).await?)?;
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
        let renamed = self.link.store.rename(&staged, &place.path()).await;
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
        let mut upload =
            BufWriter::with_capacity(self.link.store.clone(), path, PART_BYTES as usize)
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
