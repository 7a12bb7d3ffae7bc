//! The folder for one run's temporary files. It goes at the end, unless cleavecc itself fails.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{interrupt, report};

/// `EX_SOFTWARE`, which tells our own faults from those of the program being compiled.
const INTERNAL_ERROR_STATUS: i32 = 70;

/// For the handlers of fatal errors, which take no state.
static PATH: OnceLock<PathBuf> = OnceLock::new();

/// Memory that is kept back, to report with when there is no other.
static LAST_WORDS: Mutex<Vec<u8>> = Mutex::new(Vec::new());
const LAST_WORDS_BYTES: usize = 4 << 20;

pub fn create() -> Result<TempDir> {
    let parent = std::path::absolute(std::env::temp_dir())?;
    let folder = TempDir::with_prefix_in("cleavecc-", &parent).with_context(|| {
        format!("cannot make a temporary folder in {} (TMPDIR chooses another)", parent.display())
    })?;
    interrupt::clean_up_on_signal(PATH.get_or_init(|| folder.path().to_owned()).clone())?;
    cleave_codegen::on_fatal_error(|failure| keep_and_exit(failure));
    *cleave_base::lock(&LAST_WORDS) = Vec::with_capacity(LAST_WORDS_BYTES);
    cleave_codegen::on_out_of_memory(exit_for_memory);
    std::panic::set_hook(Box::new(|panic| {
        keep_and_exit(format!(
            "internal error in phase '{}': {panic}",
            cleave_codegen::diagnostic::running_phase()
        ))
    }));
    Ok(folder)
}

/// For when a tool has failed. Most say nothing of a full disk, or crash.
pub fn check_room(folder: &Path) -> Result<()> {
    // A tool removes what it has half written, and a program with its runtime is about this large.
    const LEAST_BYTES: u64 = 16 << 20;
    let free = rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize);
    let place = folder.parent().unwrap_or(folder).display();
    ensure!(
        free >= LEAST_BYTES,
        "there is no space left in {place}\nMake some, or choose another folder with TMPDIR."
    );
    Ok(())
}

fn exit_for_memory() -> ! {
    // The lock holds back any other thread that runs out.
    let mut spare = cleave_base::lock(&LAST_WORDS);
    *spare = Vec::new();
    report::error(&anyhow::anyhow!(
        "out of memory in phase '{}'\nInline or unroll less, or split the file.",
        cleave_codegen::diagnostic::running_phase()
    ));
    interrupt::stop_everything();
    PATH.get().into_iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
    signal_hook::low_level::exit(1)
}

/// Ends the process after a fault of our own, and leaves what is needed to reproduce it.
pub fn keep_and_exit(fault: impl Display) -> ! {
    interrupt::stop_everything();
    let mut text = format!("{fault}\nThis is a fault in cleavecc. Please report it");
    if let Some(folder) = PATH.get() {
        let command = std::env::args_os().map(|word| crate::tools::quote(&word));
        // The report is worth making without this file too.
        let _ =
            std::fs::write(folder.join("command"), command.collect::<Vec<_>>().join(" ") + "\n");
        text += &format!(", with the files in {}", folder.display());
    }
    report::error(&anyhow::anyhow!("{text}."));
    // Other threads are inside LLVM, whose destructors `exit` would run under them.
    signal_hook::low_level::exit(INTERNAL_ERROR_STATUS)
}
