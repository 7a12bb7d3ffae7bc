//! Files that are costly to make or must exist on disk, kept between compilations.
//!
//! An entry is a folder named by a hash of all that went into it. Its user checks it every time,
//! so a damaged entry is made again. A shared lock keeps an entry in use from being removed.

use std::fs::{self, DirBuilder, File};
use std::hash::Hash;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::Xxh3;

use crate::folders;

const DEFAULT_LIMIT_MIB: u64 = 1024;

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    limit_bytes: u64,
}

pub struct Entry {
    cache: Cache,
    pub path: PathBuf,
    in_use: File,
}

impl Cache {
    /// The user's cache, unless there is no home folder or `CLEAVE_CACHE_MIB` is 0.
    pub fn of_user() -> Option<Self> {
        let chosen = std::env::var("CLEAVE_CACHE_MIB").ok().and_then(|size| size.parse().ok());
        let limit_bytes = chosen.unwrap_or(DEFAULT_LIMIT_MIB).saturating_mul(1 << 20);
        let root = folders::cache()?.join("compiler");
        (limit_bytes > 0).then_some(Self { root, limit_bytes })
    }

    pub fn unbounded(root: PathBuf) -> Self {
        Self { root, limit_bytes: u64::MAX }
    }

    /// Opens an entry, which is empty if it is new.
    pub fn entry(&self, name: &str) -> io::Result<Entry> {
        let path = self.root.join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let in_use = File::open(&path)?;
        in_use.lock_shared()?;
        if in_use.metadata()?.ino() != path.metadata()?.ino() {
            return Err(io::Error::other("the entry was removed as it was opened"));
        }
        // In a read-only cache nothing is removed, so there the time of use does not matter.
        let _ = in_use.set_modified(SystemTime::now());
        Ok(Entry { cache: self.clone(), path, in_use })
    }

    /// Whether an entry has the file just now. This does not count as a use.
    pub fn has(&self, name: &str, file: &str) -> bool {
        self.root.join(name).join(file).exists()
    }

    /// Where it is and how full, if it can be written.
    pub fn describe(&self) -> io::Result<String> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.root)?;
        tempfile::tempfile_in(&self.root)?;
        let (used, limit) = (size_of_folder(&self.root) >> 20, self.limit_bytes >> 20);
        Ok(format!("{}, {used} of {limit} MiB used", self.root.display()))
    }

    /// Removes the entries that were used longest ago, until the rest fit the limit.
    fn trim(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.root)? {
            let path = entry?.path();
            if let Ok(used) = path.metadata().and_then(|metadata| metadata.modified()) {
                entries.push((used, size_of_folder(&path), path));
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in entries {
            if total > self.limit_bytes
                && let Ok(folder) = File::open(&path)
                && folder.try_lock().is_ok()
                && fs::remove_dir_all(&path).is_ok()
            {
                total -= size;
            }
        }
        Ok(())
    }
}

impl Entry {
    /// Calls `make` unless `find` has something sound. Others who want it meanwhile wait for it.
    pub fn find_or_make<T, E: From<io::Error>>(
        &self,
        find: impl Fn() -> Option<T>,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(found) = find() {
            return Ok(found);
        }
        let making = File::create(self.path.join("lock"))?;
        making.lock()?;
        if let Some(found) = find() {
            return Ok(found);
        }
        let made = make()?;
        self.cache.trim()?;
        Ok(made)
    }

    /// Keeps the entry from being removed until this process ends.
    pub fn keep_until_exit(self) -> PathBuf {
        std::mem::forget(self.in_use);
        self.path
    }
}

/// A name for whatever follows from `inputs`.
pub fn digest(inputs: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    inputs.hash(&mut hasher);
    format!("{:032x}", hasher.digest128())
}

fn size_of_folder(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}
