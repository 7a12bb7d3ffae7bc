//! The rule that tells make which files a CUDA source includes.
//!
//! It comes from the preprocessor's line markers, so that it covers every side's headers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::cli::DependencyOptions;
use crate::markers::{self, Passage};

pub struct Rule {
    /// As make spells it.
    pub target: String,
    pub file: PathBuf,
}

impl Rule {
    /// `texts` are the preprocessed forms of `source`. Headers in `transient` are left out.
    pub fn text<'a>(
        &self,
        options: &DependencyOptions,
        source: &Path,
        texts: impl Iterator<Item = &'a [u8]>,
        transient: &Path,
    ) -> String {
        let mut seen = HashSet::new();
        let headers: Vec<_> = texts
            .flat_map(markers::all)
            .filter(|marker| marker.step == Passage::Enter && !marker.is_built_in())
            .filter(|marker| options.system_headers || !marker.is_system)
            .map(|marker| marker.file())
            .filter(|file| !file.starts_with(transient) && seen.insert(file.clone()))
            .map(|file| escape(file.strip_prefix(".").unwrap_or(&file)))
            .collect();

        let mut text = format!("{} : {}", self.target, escape(source));
        text.extend(headers.iter().map(|header| format!(" \\\n    {header}")));
        text.push('\n');
        if options.phony_headers {
            text.extend(headers.iter().map(|header| format!("\n{header}:\n")));
        }
        text
    }
}

/// A path as make and ninja read it in a rule.
pub fn escape(path: &Path) -> String {
    path.to_string_lossy().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")
}
