//! A cubin from our NVRTC. It carries its PTX in a last section, so that the CPU device can load it.

use crate::fatbin::number;

pub const MAGIC: &[u8] = b"\x7fELF";
/// Enough of a cubin to learn its [`length`].
pub const HEADER_LENGTH: usize = 64;

// Offsets in ELF's header, and in the header of a section.
const SECTIONS: usize = 40;
const SECTION_COUNT: usize = 60;
const TYPE: usize = 4;
const CONTENTS: usize = 24;
const SIZE: usize = 32;
const SECTION_HEADER_LENGTH: usize = 64;
/// In the range that ELF leaves to applications.
const PTX_SECTION: u32 = 0x8c1e_a7ec;

/// Where the table of sections starts and ends.
fn table(header: &[u8]) -> Option<(usize, usize)> {
    let (start, count) = (number::<8>(header, SECTIONS), number::<2>(header, SECTION_COUNT));
    Some((start.ok()?, start.ok()?.checked_add(count.ok()? * SECTION_HEADER_LENGTH)?))
}

/// The bytes up to the end of the table of sections, which are all that [`ptx`] reads.
pub fn length(header: &[u8]) -> Option<usize> {
    Some(table(header)?.1.max(HEADER_LENGTH))
}

/// Appends the text, and a table that has a section for it.
pub fn with_ptx(mut cubin: Vec<u8>, ptx: &[u8]) -> Option<Vec<u8>> {
    let (start, end) = table(&cubin)?;
    let mut section = [0; SECTION_HEADER_LENGTH];
    section[TYPE..][..4].copy_from_slice(&PTX_SECTION.to_le_bytes());
    section[CONTENTS..][..8].copy_from_slice(&cubin.len().to_le_bytes());
    section[SIZE..][..8].copy_from_slice(&ptx.len().to_le_bytes());
    let sections = [cubin.get(start..end)?, &section].concat();
    let count = u16::try_from(sections.len() / SECTION_HEADER_LENGTH).ok()?;
    cubin.extend(ptx);
    let start = cubin.len().next_multiple_of(8);
    cubin.resize(start, 0);
    cubin.extend(sections);
    cubin[SECTIONS..][..8].copy_from_slice(&start.to_le_bytes());
    cubin[SECTION_COUNT..][..2].copy_from_slice(&count.to_le_bytes());
    Some(cubin)
}

pub fn ptx(cubin: &[u8]) -> Option<&[u8]> {
    let last = cubin.get(..table(cubin)?.1)?.last_chunk::<SECTION_HEADER_LENGTH>()?;
    (number::<4>(last, TYPE) == Ok(PTX_SECTION as usize)).then_some(())?;
    cubin.get(number::<8>(last, CONTENTS).ok()?..)?.get(..number::<8>(last, SIZE).ok()?)
}
