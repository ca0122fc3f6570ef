//! Bytes of a folder's files that the system has in memory.
//!
//! Any other read goes to a thread that may wait for a disk or a mount. Getting there and back takes many times as
//! long as copying a page.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use object_store::ObjectMeta;
use parking_lot::Mutex;

use super::version::id_of;

const MOST_OPEN_FILES: usize = 128;

/// Open files, by their ids.
#[derive(Default)]
pub struct Resident(Mutex<HashMap<u64, Arc<File>>>);

impl Resident {
    pub fn keep_open(&self, object: &ObjectMeta, file: &File) {
        let (mut files, id) = (self.0.lock(), id_of(object));
        if files.len() < MOST_OPEN_FILES
            && !files.contains_key(&id)
            && let Ok(file) = file.try_clone()
        {
            files.insert(id, Arc::new(file));
        }
    }

    pub fn close_files(&self) {
        let files = std::mem::take(&mut *self.0.lock());
        // Closing a file of a mount that hangs can wait too.
        if !files.is_empty() {
            tokio::task::spawn_blocking(|| drop(files));
        }
    }

    /// `None` if the file is not open or has changed, or if the read would have to wait.
    pub fn read(&self, object: &ObjectMeta, part: &Range<u64>) -> Option<Bytes> {
        let file = self.0.lock().get(&id_of(object))?.clone();
        let mut bytes = vec![0; (part.end - part.start) as usize];
        let is_whole = read_without_waiting(&file, &mut bytes, part.start)? == bytes.len();
        (is_whole && is_unchanged(&file, object)?).then(|| bytes.into())
    }
}

/// A file that another has replaced has no name left.
fn is_unchanged(file: &File, object: &ObjectMeta) -> Option<bool> {
    let now = file.metadata().ok()?;
    let is_same =
        now.len() == object.size && now.modified().ok()? == SystemTime::from(object.last_modified);
    Some(is_same && now.nlink() > 0)
}

#[cfg(target_os = "linux")]
fn read_without_waiting(file: &File, bytes: &mut [u8], offset: u64) -> Option<usize> {
    use rustix::io::{ReadWriteFlags, preadv2};
    let buffers = &mut [std::io::IoSliceMut::new(bytes)];
    preadv2(file, buffers, offset, ReadWriteFlags::NOWAIT).ok()
}

#[cfg(not(target_os = "linux"))]
fn read_without_waiting(_: &File, _: &mut [u8], _: u64) -> Option<usize> {
    None
}
