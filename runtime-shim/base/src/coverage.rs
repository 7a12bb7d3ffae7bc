//! How often threads entered each line of device code, and the LCOV file that holds the counts.
//!
//! The compiler writes the file with zeros, and lists the same lines in a variable of the PTX. Each
//! run adds its counts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::{fmt, iter};

use crate::cache::{digest, hash};

/// A comment would not get past fatbinary, nor a pragma past ptxas.
const VARIABLE: &str = ".global .b8 cleave_lines_";

/// The count of each file's lines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lines(pub BTreeMap<String, BTreeMap<u32, u64>>);

/// The number by which a mark in the PTX names a line.
pub fn key(report: &Path, file: &str, line: u32) -> u64 {
    hash((report.to_string_lossy(), file, line)) as u64
}

impl Lines {
    pub fn add(&mut self, file: &str, line: u32, count: u64) {
        let total = self.0.entry(file.into()).or_default().entry(line).or_default();
        *total = total.saturating_add(count);
    }

    /// Each file, line and count.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u32, u64)> {
        let files = self.0.iter().flat_map(|(file, lines)| iter::repeat(file).zip(lines));
        files.map(|(file, (&line, &count))| (&**file, line, count))
    }

    fn read(&mut self, lcov: &str) {
        let mut file = "";
        for record in lcov.lines() {
            file = record.strip_prefix("SF:").unwrap_or(file);
            if let Some((line, count)) =
                record.strip_prefix("DA:").and_then(|it| it.split_once(','))
                && let (Ok(line), Ok(count)) = (line.parse(), count.parse())
            {
                self.add(file, line, count);
            }
        }
    }

    pub fn to_ptx(&self, report: &Path) -> String {
        let text = format!("{}\0{self}", report.display());
        let bytes = Vec::from_iter(text.bytes().map(|byte| byte.to_string())).join(",");
        format!("{VARIABLE}{}[{}] = {{{bytes}}};", digest(&text), text.len())
    }

    /// What each such variable of a module holds. They come before any function's body.
    pub fn in_ptx(ptx: &str) -> impl Iterator<Item = (PathBuf, Self)> {
        let preamble = ptx.lines().take_while(|line| !line.starts_with('{'));
        preamble.filter_map(|line| {
            let bytes = line.strip_prefix(VARIABLE)?.split(['{', '}']).nth(1)?.split(',');
            let bytes = bytes.map(|byte| byte.trim().parse().ok()).collect::<Option<_>>()?;
            let text = String::from_utf8(bytes).ok()?;
            let ((report, lcov), mut lines) = (text.split_once('\0')?, Self::default());
            lines.read(lcov);
            Some((report.into(), lines))
        })
    }

    /// Tests that run side by side take turns.
    pub fn add_to_file(mut self, report: &Path) -> io::Result<()> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(report)?;
        file.lock()?;
        let mut earlier = String::new();
        file.read_to_string(&mut earlier)?;
        self.read(&earlier);
        let text = self.to_string();
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (file, lines) in &self.0 {
            writeln!(f, "TN:\nSF:{file}")?;
            lines.iter().try_for_each(|(line, count)| writeln!(f, "DA:{line},{count}"))?;
            let hit = lines.values().filter(|&&count| count > 0).count();
            writeln!(f, "LF:{}\nLH:{hit}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}
