//! Reading files, and writing results so that each appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memmap2::Mmap;

use crate::interrupt;

/// A finished file in the scratch folder, and where the user wants it. `-` is standard output.
pub struct Delivery {
    pub from: PathBuf,
    pub to: PathBuf,
}

pub fn standard_output() -> PathBuf {
    "-".into()
}

impl Delivery {
    /// Fails now, before any work is done, where the delivery is sure to fail or to do harm.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let to = self.to.display();
        // Comparing opens both files, which would wait on a pipe.
        let is_output = |input: &&Path| {
            input.is_file() && same_file::is_same_file(input, &self.to).unwrap_or(false)
        };
        if self.to == standard_output() {
            Ok(())
        } else if self.to.is_file() && inputs.iter().any(is_output) {
            bail!("the output {to} is also an input\nChoose another name with -o.")
        } else if self.to.is_dir() {
            bail!("the output {to} is a folder\nName a file with -o, or a folder with -odir.")
        } else if !folder_of(&self.to).is_dir() {
            bail!("cannot write {to}: its folder does not exist")
        } else {
            Ok(())
        }
    }

    pub fn deliver(&self) -> Result<()> {
        self.move_file().with_context(|| format!("cannot write {}", self.to.display()))
    }

    fn move_file(&self) -> io::Result<()> {
        let mut source = File::open(&self.from)?;
        if self.to == standard_output() {
            return to_standard_output(|stdout| io::copy(&mut source, stdout).map(drop));
        }
        // /dev/null, a pipe or a terminal must be written to, and never replaced.
        if self.to.metadata().is_ok_and(|existing| !existing.is_file()) {
            return io::copy(&mut source, &mut File::create(&self.to)?).map(drop);
        }
        let to = self.to.canonicalize().unwrap_or_else(|_| self.to.clone());
        fs::rename(&self.from, &to).or_else(|_| copy(&self.from, &to))
    }
}

pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    replace(to, |file| {
        file.set_permissions(source.metadata()?.permissions())?;
        io::copy(&mut source, file).map(drop)
    })
}

/// Fills a new file beside `path`, then gives it that name.
fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    interrupt::postponed(|| {
        let mut file =
            tempfile::Builder::new().prefix(".cleavecc-").tempfile_in(folder_of(path))?;
        fill(file.as_file_mut())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    })
}

/// Writes a file of our own, and the folders above it.
pub fn install(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    replace(path, |file| {
        file.set_permissions(Permissions::from_mode(0o644))?;
        file.write_all(contents)
    })
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Refuses a text whose first two bytes are a wide byte order mark, or a wide ASCII character.
pub fn check_encoding(path: &Path, text: &[u8]) -> Result<()> {
    ensure!(
        !matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, ..] | [0, _, ..]),
        "{} is encoded as UTF-16 or UTF-32, which compilers do not read\nSave it as UTF-8.",
        path.display()
    );
    Ok(())
}

/// The contents of a file that may be large, of which only parts may be needed.
pub fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: mapping is unsound if the file changes meanwhile. Ours are only ever replaced by
    // renaming, and a build that rewrites a linker's inputs under it is broken for any linker.
    unsafe { Mmap::map(&File::open(path)?) }
}

pub fn print(text: &str) -> Result<()> {
    to_standard_output(|stdout| stdout.write_all(text.as_bytes())).context("cannot print")
}

/// A reader such as `head` may leave early, which is no fault.
fn to_standard_output(write: impl FnOnce(&mut io::StdoutLock) -> io::Result<()>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
