//! Runs the commands that the manual shows.
//!
//! Each line of an `sh test` block is a command, and so is each line of a `console` block that
//! starts with `$ `. It must succeed, and the other lines below it must appear in its output, in
//! order. Blanks do not count, and `...` stands for anything.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cleave_tests::{repository, succeed};

use crate::sandbox::Sandbox;

/// The pages that show commands to run.
pub fn pages() -> Result<Vec<PathBuf>> {
    let mut pages = vec![repository().join("README.md")];
    for entry in fs::read_dir(repository().join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| fs::read_to_string(page).is_ok_and(|text| !steps(&text).is_empty()));
    pages.sort();
    Ok(pages)
}

/// A page's commands share one folder, in which `samples` and `tests` are the checkout's.
pub fn test(page: &Path, sandbox: &Sandbox) -> Result<()> {
    for folder in ["samples", "tests"] {
        symlink(repository().join(folder), sandbox.folder().join(folder))?;
    }
    for (command, expected) in steps(&fs::read_to_string(page)?) {
        let script = format!("exec 2>&1; {command}");
        let output = succeed(sandbox.command("bash").args(["-o", "pipefail", "-c", &script]))?;
        check(&expected, &output).with_context(|| format!("`{command}` printed:\n{output}"))?;
    }
    Ok(())
}

/// Each command, with the lines expected of it.
fn steps(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps = Vec::new();
    for (language, block) in
        page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    {
        for line in block.lines() {
            match (language, line.strip_prefix("$ "), steps.last_mut()) {
                ("sh test", ..) => steps.push((line, Vec::new())),
                ("console", Some(command), _) => steps.push((command, Vec::new())),
                ("console", None, Some((_, expected))) => expected.push(line),
                _ => {}
            }
        }
    }
    steps
}

fn check(expected: &[&str], output: &str) -> Result<()> {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let output = squeeze(output);
    let mut rest = output.as_str();
    for piece in expected.iter().flat_map(|line| line.split("...")) {
        rest = rest.split_once(&squeeze(piece)).with_context(|| format!("`{piece}` is missing"))?.1;
    }
    Ok(())
}
