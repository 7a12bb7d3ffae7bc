//! The user's files that the page shows, and a number for each of their lines.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cleave_codegen::listing::Origin;
use serde::Serialize;

#[derive(Serialize)]
pub struct Source {
    name: String,
    lines: Vec<String>,
}

/// Why a source line may have no code on the device.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// The parse made none.
    Nothing,
    Unreached,
    Host,
    Optimised,
}

pub struct Sources {
    list: Vec<Source>,
    /// For each file met so far, the number of lines before it, or `None` if it is not shown.
    starts: HashMap<PathBuf, Option<usize>>,
    toolkit: PathBuf,
}

impl Sources {
    pub fn new(main: &Path, toolkit: &Path) -> Result<Self> {
        let mut sources =
            Sources { list: Vec::new(), starts: HashMap::new(), toolkit: toolkit.to_owned() };
        let start = sources.add(main)?;
        sources.starts.insert(std::path::absolute(main)?, Some(start));
        Ok(sources)
    }

    /// The lines of all shown files are numbered from 1, as if they were one file.
    pub fn number(&mut self, (file, line): &Origin) -> Option<usize> {
        let file = std::path::absolute(file).ok()?;
        if !self.starts.contains_key(&file) {
            // A library's lines count for the user's line that they were inlined into.
            let is_library = cleave_base::folders::is_of_library(&file, &self.toolkit);
            let start = if is_library { None } else { self.add(&file).ok() };
            self.starts.insert(file.clone(), start);
        }
        self.starts[&file].filter(|_| *line > 0).map(|start| start + *line as usize)
    }

    /// For each line in order. Of two sets that have a line, the later counts.
    pub fn fates(&self, sets: [(Fate, &HashSet<Origin>); 3]) -> Vec<Fate> {
        let mut fates = vec![Fate::Nothing; self.list.iter().map(|it| it.lines.len()).sum()];
        for (fate, lines) in sets {
            for (file, line) in lines.iter().filter(|origin| origin.1 > 0) {
                let start = self.starts.get(file).copied().flatten();
                let place = start.and_then(|start| fates.get_mut(start + *line as usize - 1));
                place.into_iter().for_each(|place| *place = fate);
            }
        }
        fates
    }

    fn add(&mut self, file: &Path) -> Result<usize> {
        let text = super::read_text(file.to_owned())?;
        let start = self.list.iter().map(|source| source.lines.len()).sum();
        self.list.push(Source {
            name: file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            lines: text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect(),
        });
        Ok(start)
    }

    pub fn into_list(self) -> Vec<Source> {
        self.list
    }
}
