//! What the page shows of a file that `CLEAVE_PROFILE` named.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::sources::Sources;

#[derive(Deserialize, Serialize)]
pub struct Profile {
    card: Card,
    kernels: Vec<Kernel>,
}

#[derive(Deserialize, Serialize)]
struct Card {
    name: String,
    bytes_per_second: f64,
}

#[derive(Deserialize, Serialize)]
struct Kernel {
    name: String,
    launches: u64,
    occupancy: Occupancy,
    model: Model,
    lines: Vec<Line>,
}

#[derive(Deserialize, Serialize)]
struct Occupancy {
    percent: u32,
    limit: String,
}

#[derive(Deserialize, Serialize)]
struct Model {
    operations: f64,
    bytes: f64,
    peak_operations_per_second: f64,
    seconds: f64,
    bound: String,
}

#[derive(Deserialize, Serialize)]
struct Line {
    #[serde(skip_serializing)]
    file: PathBuf,
    /// On the page, it is the line's number there, or 0 if its file is not shown.
    line: u32,
    #[serde(flatten)]
    counts: BTreeMap<String, u64>,
}

pub fn read(file: &Path, sources: &mut Sources) -> Result<Profile> {
    let opened = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut profile: Profile = serde_json::from_reader(BufReader::new(opened))
        .with_context(|| format!("{} is not a profile from CLEAVE_PROFILE", file.display()))?;
    for line in profile.kernels.iter_mut().flat_map(|kernel| &mut kernel.lines) {
        line.line = sources.number(&(line.file.clone(), line.line)).unwrap_or(0) as u32;
    }
    Ok(profile)
}
