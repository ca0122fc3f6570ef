//! The pieces of files that have been read, or are being read. Everyone who needs one shares its read.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, ready};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use object_store::ObjectMeta;

use super::fault::{Fault, Result};
use super::link::Link;
use super::version::id_of;

const ENTRY_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PieceId {
    /// It stands for a file's name and version, so a piece is never stale.
    pub file: u64,
    pub offset: u64,
    /// The request that alone may use it. `None` is any.
    pub owner: Option<u64>,
}

impl PieceId {
    /// That of a file's `Contents`. No other piece lies at its start.
    pub fn of_contents(file: &ObjectMeta) -> Self {
        Self {
            file: id_of(file),
            offset: 0,
            owner: None,
        }
    }
}

#[derive(Clone)]
struct Entry {
    /// The piece, and its size in memory.
    piece: Shared<BoxFuture<'static, Result<Loaded>>>,
    bytes: usize,
}

type Loaded = (Arc<dyn Any + Send + Sync>, usize);

pub struct Files {
    pub link: Arc<Link>,
    pieces: Cache<PieceId, Entry>,
}

impl Files {
    pub fn new(link: Arc<Link>, cache_bytes: usize) -> Arc<Self> {
        let pieces = Cache::builder()
            .max_capacity(cache_bytes as u64)
            .eviction_policy(EvictionPolicy::lru())
            .weigher(|_, entry: &Entry| (ENTRY_BYTES + entry.bytes).try_into().unwrap_or(u32::MAX))
            .build();
        Arc::new(Self { link, pieces })
    }

    /// For a piece that has been read in some other way.
    pub fn keep<T: Send + Sync + 'static>(&self, id: PieceId, piece: T, bytes: usize) {
        let loaded: Loaded = (Arc::new(piece), bytes);
        let piece = ready(Ok(loaded)).boxed().shared();
        self.pieces.insert(id, Entry { piece, bytes });
    }

    /// `read` gives the piece and its size in memory. A failure is not kept.
    pub async fn piece<T, Read>(&self, id: PieceId, read: impl FnOnce() -> Read) -> Result<Arc<T>>
    where
        T: Send + Sync + 'static,
        Read: Future<Output = Result<(T, usize)>> + Send + 'static,
    {
        let start = || {
            // Parquet's decoders may panic on a damaged file that has no checksums.
            let guarded = AssertUnwindSafe(read()).catch_unwind().map(|outcome| {
                let (piece, bytes) =
                    outcome.map_err(|_| Fault::damaged("the file cannot be decoded"))??;
                Ok::<Loaded, Fault>((Arc::new(piece), bytes))
            });
            Entry {
                piece: guarded.boxed().shared(),
                bytes: 0,
            }
        };
        let entry = self.pieces.entry(id).or_insert_with(start);
        let is_new = entry.is_fresh();
        let piece = entry.into_value().piece;
        if is_new {
            // A task finishes a slow read even if its caller goes, so that nobody else waits for ever.
            let (pieces, piece) = (self.pieces.clone(), piece.clone());
            let mut finish = Box::pin(async move {
                match piece.clone().await {
                    Ok((_, bytes)) => pieces.insert(id, Entry { piece, bytes }),
                    Err(_) => pieces.invalidate(&id),
                }
            });
            if (&mut finish).now_or_never().is_none() {
                tokio::spawn(finish);
            }
        }
        piece
            .await?
            .0
            .downcast()
            .map_err(|_| Fault::damaged("two pieces of the file lie in one place"))
    }
}
