//! What the device and the JIT say to each other. Each message is its length and then its bytes.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use cleave_ptx::ir::Program;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::plan::{KnownRegisters, Part, Setting};

/// The device sends references, and the JIT receives values.
#[derive(Serialize, Deserialize)]
pub struct Request<Program, Part, Known> {
    pub program: Program,
    pub part: Part,
    pub known: Known,
    pub setting: Setting,
    /// The JIT also writes what it did to files with this stem.
    pub dump: Option<PathBuf>,
}

pub type Sent<'a> = Request<&'a Program, &'a Part, &'a KnownRegisters>;
pub type Received = Request<Program, Part, KnownRegisters>;

/// An object file, or why there is none.
pub type Reply = Result<Vec<u8>, String>;

pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    to.write_all(&bytes.len().to_le_bytes())?;
    to.write_all(&bytes)
}

pub fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<u64>()];
    from.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    from.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
