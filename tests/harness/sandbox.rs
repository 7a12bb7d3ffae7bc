//! A scratch folder for one test, and commands that run in it with the tools on their `PATH`.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use cleave_tests::{Compiler, Fixture, repository, succeed};
use tempfile::TempDir;

/// Long enough for a busy machine; its only purpose is to end a test that hangs.
const TIME_LIMIT: &str = "300s";

/// Shared by all tests, and apart from the user's.
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

pub struct Sandbox {
    root: TempDir,
    pub compiler: &'static Compiler,
    search_path: OsString,
}

impl Sandbox {
    pub fn new(compiler: &'static Compiler) -> Result<Self> {
        let root = TempDir::with_prefix("cleave-test-")?;
        let bin = root.path().join("bin");
        fs::create_dir(&bin)?;
        fs::create_dir(root.path().join("work"))?;
        symlink(&compiler.executable, bin.join("cleavecc"))?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let ours = [bin, compiler.llvm.join("bin"), compiler.toolkit.join("bin")];
        let search_path = env::join_paths(ours.into_iter().chain(env::split_paths(&inherited)))?;
        Ok(Self { root, compiler, search_path })
    }

    /// The empty folder in which commands start.
    pub fn folder(&self) -> PathBuf {
        self.root.path().join("work")
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command
            .args(["--verbose", "--kill-after=5s", TIME_LIMIT])
            .arg(program)
            .current_dir(self.folder())
            .env("PATH", &self.search_path)
            .env("TOOLKIT", &self.compiler.toolkit)
            .env("REPOSITORY", repository())
            .env("XDG_CACHE_HOME", CACHE)
            .env_remove("CLEAVE_CACHE_DIR")
            .env("CLEAVE_VERIFY", "1")
            .env("CLEAVE_DEVICE", "cpu");
        command
    }

    /// Matches `text` against the fixture's `CHECK` lines, if it has any.
    pub fn file_check(&self, fixture: &Fixture, text: &str) -> Result<()> {
        if ["// CHECK:", "// CHECK-"].iter().any(|prefix| fixture.text.contains(prefix)) {
            let input = self.root.path().join("checked");
            fs::write(&input, text)?;
            succeed(self.command("FileCheck").arg(&fixture.path).arg("--input-file").arg(input))?;
        }
        Ok(())
    }
}
