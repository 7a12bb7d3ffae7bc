//! Compiled kernels on disk. Any failure here only means compiling again.
//!
//! An entry is a checksum, the length of the profile that was compiled, that profile, and the
//! object file. The checksum covers the key too.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct Cache {
    pub folder: PathBuf,
    /// Past this many bytes, the entries that were used longest ago are removed.
    pub limit: u64,
}

pub struct Entry {
    pub profile: Vec<u8>,
    pub object: Vec<u8>,
}

impl Cache {
    pub(super) fn read(&self, key: u128) -> Option<Entry> {
        self.check_private().ok()?;
        let bytes = fs::read(self.path(key)).ok()?;
        let (sum, body) = bytes.split_first_chunk()?;
        let (length, rest) = body.split_first_chunk().filter(|_| *sum == checksum(key, body))?;
        let (profile, object) = rest.split_at_checked(usize::from_le_bytes(*length))?;
        _ = File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Entry { profile: profile.into(), object: object.into() })
    }

    pub(super) fn write(&self, key: u128, entry: &Entry) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.check_private()?;
        let body = [&entry.profile.len().to_le_bytes(), &entry.profile[..], &entry.object].concat();
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&checksum(key, &body), &body[..]].concat())?;
        file.persist(self.path(key))?;
        self.trim()
    }

    /// Entries are machine code, so nobody else may have been able to write them.
    fn check_private(&self) -> io::Result<()> {
        let folder = fs::metadata(&self.folder)?;
        // SAFETY: `geteuid` has no preconditions.
        let is_private = folder.uid() == unsafe { libc::geteuid() } && folder.mode() & 0o022 == 0;
        if is_private { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    fn trim(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for file in fs::read_dir(&self.folder)?.flatten() {
            let Ok(metadata) = file.metadata() else { continue };
            files.push((metadata.modified()?, metadata.len(), file.path()));
        }
        files.sort_unstable();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size;
            if total > self.limit {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}"))
    }
}

fn checksum(key: u128, body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, key as u64).to_le_bytes()
}
