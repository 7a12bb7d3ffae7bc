//! The ELF notes that cleavecc leaves in programs and libraries. The runtime finds a note in any
//! loaded file, where a symbol would have to be exported, and would keep that file from unloading.

pub const SECTION: &str = ".note.cleave";
/// With its terminator, and padded to whole words.
const OWNER: &[u8; 8] = b"cleave\0\0";
const OWNER_LENGTH: u32 = 7;

#[derive(Clone, Copy)]
pub enum Kind {
    /// The 32-bit distance from the note's contents to a copy of the runtime's resolver.
    Resolver = 1,
    /// The path of the toolkit that the file was built with.
    Toolkit = 2,
    /// The same distance to the entrance of a copy of the libraries.
    Libraries = 3,
    /// The path of the cleavecc that linked the file, for NVRTC.
    Compiler = 4,
    /// A [twin](crate::twin) of a device function.
    Twin = 5,
    /// The path of the LLVM that the file was built with, for the JIT.
    Llvm = 6,
}

pub fn write(kind: Kind, contents: &[u8]) -> Vec<u8> {
    let header = [OWNER_LENGTH, contents.len() as u32, kind as u32].map(u32::to_ne_bytes);
    let mut note = [header.as_flattened(), OWNER, contents].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The contents of the first such note in a segment of notes, of those that begin with `start`.
pub fn find<'a>(segment: &'a [u8], kind: Kind, start: &[u8]) -> Option<&'a [u8]> {
    let tag = [&(kind as u32).to_ne_bytes()[..], OWNER, start].concat();
    let at = segment.windows(tag.len()).position(|bytes| bytes == tag)?;
    let length = u32::from_ne_bytes(*segment[..at].last_chunk()?);
    segment[at + tag.len() - start.len()..].get(..length as usize)
}
