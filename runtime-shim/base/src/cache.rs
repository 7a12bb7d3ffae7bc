//! What is costly to make or must exist on disk, kept between runs: the compiler's headers, and
//! the JIT's kernels.
//!
//! An entry is named by a hash of all that went into it, and is checked at each use, so a damaged
//! one is made again. It is either one checksummed file, or a folder that a shared lock keeps from
//! being removed while it is in use.

use std::fs::{self, DirBuilder, File};
use std::hash::Hash;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::Xxh3;

use crate::folders;

/// The parts of a user's cache. Each has a limit of its own.
#[derive(Clone, Copy)]
pub enum Part {
    Compiler,
    Jit,
}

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
    pub fn of_user(part: Part) -> Option<Self> {
        let (folder, default_mib) = match part {
            Part::Compiler => ("compiler", 1024u64),
            Part::Jit => ("jit", 256),
        };
        let chosen = std::env::var("CLEAVE_CACHE_MIB").ok().and_then(|size| size.parse().ok());
        let limit_bytes = chosen.unwrap_or(default_mib).saturating_mul(1 << 20);
        (limit_bytes > 0).then_some(Self::new(folders::cache()?.join(folder), limit_bytes))
    }

    pub fn new(root: PathBuf, limit_bytes: u64) -> Self {
        Self { root, limit_bytes }
    }

    pub fn unbounded(root: PathBuf) -> Self {
        Self::new(root, u64::MAX)
    }

    /// What [`Cache::write`] stored under `name`, if it is whole.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        self.check_private().ok()?;
        let path = self.root.join(name);
        let bytes = fs::read(&path).ok()?;
        let (_, contents) = bytes
            .split_first_chunk()
            .filter(|(sum, contents)| **sum == checksum(name, contents))?;
        _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(contents.into())
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        crate::guest::check_file_size((size_of::<u128>() + contents.len()) as u64)?;
        create_private(&self.root)?;
        self.check_private()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
        file.write_all(&[&checksum(name, contents), contents].concat())?;
        file.persist(self.root.join(name))?;
        self.trim()
    }

    /// Files may hold machine code, so nobody else may have been able to write them.
    fn check_private(&self) -> io::Result<()> {
        let folder = fs::metadata(&self.root)?;
        // SAFETY: `geteuid` has no preconditions.
        let is_private = folder.uid() == unsafe { libc::geteuid() } && folder.mode() & 0o022 == 0;
        if is_private { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    /// Opens a folder entry, which is empty if it is new.
    pub fn entry(&self, name: &str) -> io::Result<Entry> {
        let path = self.root.join(name);
        create_private(&path)?;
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
        create_private(&self.root)?;
        tempfile::tempfile_in(&self.root)?;
        let (used, limit) = (size_on_disk(&self.root) >> 20, self.limit_bytes >> 20);
        Ok(format!("{}, {used} of {limit} MiB used", self.root.display()))
    }

    /// Removes the entries that were used longest ago, until the rest fit the limit.
    fn trim(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.root)? {
            let path = entry?.path();
            if let Ok(used) = path.metadata().and_then(|metadata| metadata.modified()) {
                entries.push((used, size_on_disk(&path), path));
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in entries {
            if total > self.limit_bytes
                && let Ok(entry) = File::open(&path)
                && entry.try_lock().is_ok()
                && if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
                    .is_ok()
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
    format!("{:032x}", hash(inputs))
}

pub fn hash(inputs: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    inputs.hash(&mut hasher);
    hasher.digest128()
}

fn checksum(name: &str, contents: &[u8]) -> [u8; 16] {
    hash((name, contents)).to_le_bytes()
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn size_on_disk(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}
