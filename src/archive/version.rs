//! Which of the files that have had one name is meant.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use object_store::ObjectMeta;

/// What tells a file from an earlier or a later one of its name.
pub fn version_of(file: &ObjectMeta) -> (u64, Option<&str>) {
    (
        file.size,
        file.e_tag.as_deref().map(|tag| tag.trim_matches('"')),
    )
}

/// It stands for a file's name and version.
pub fn id_of(file: &ObjectMeta) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((&file.location, version_of(file)))
}
