//! Reads the container that NVIDIA's `fatbinary` writes, to find the PTX that the CPU device runs.
//!
//! A fatbin is a header and a run of images, each a header and a payload. NVIDIA does not document
//! the layout; the offsets below are those of CUDA 13's output.

use std::fmt;

const MAGIC: u32 = 0xba55_ed50;
/// Enough of a fatbin to learn its [`length`].
pub const HEADER_LENGTH: usize = 16;
const KIND_PTX: u16 = 1;
/// What the driver passes to `fatbinary --ident`.
const OUR_IDENTIFIER: &[u8] = b"cleavecc";

/// One PTX module of a fatbin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ptx<'a> {
    /// 75 for compute capability 7.5.
    pub architecture: u32,
    pub text: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Damaged,
    /// NVIDIA's licence restricts translating its compiler's output.
    Foreign,
    NoPtx,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Damaged => "its embedded device code is damaged",
            Self::Foreign => "it was not compiled by cleavecc, and only runs on a GPU",
            Self::NoPtx => "it has no embedded PTX (compile it without --runtime=nvidia)",
        })
    }
}

/// The length of the whole fatbin that starts with `header`.
pub fn length(header: &[u8]) -> Option<usize> {
    (u32::from_le_bytes(field(header, 0)?) == MAGIC).then_some(())?;
    let images = usize::from_le_bytes(field(header, 8)?);
    images.checked_add(u16::from_le_bytes(field(header, 6)?).into())
}

/// The PTX for the highest architecture not above `capability`, or else for the lowest there is.
pub fn select_ptx(fatbin: &[u8], capability: u32) -> Result<Ptx<'_>, Refusal> {
    let images = images(fatbin).ok_or(Refusal::Damaged)?;
    let ours = || images.iter().filter(|image| image.identifier == OUR_IDENTIFIER);
    if ours().next().is_none() {
        return Err(Refusal::Foreign);
    }
    let modules = || ours().filter(|image| image.kind == KIND_PTX);
    let image = modules()
        .filter(|image| image.architecture <= capability)
        .max_by_key(|image| image.architecture)
        .or_else(|| modules().min_by_key(|image| image.architecture))
        .ok_or(Refusal::NoPtx)?;
    let text = image.payload.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(Ptx { architecture: image.architecture, text })
}

struct Image<'a> {
    kind: u16,
    architecture: u32,
    identifier: &'a [u8],
    payload: &'a [u8],
}

fn images(fatbin: &[u8]) -> Option<Vec<Image<'_>>> {
    let start = usize::from(u16::from_le_bytes(field(fatbin, 6)?));
    let mut rest = fatbin.get(start..length(fatbin)?)?;
    let mut images = Vec::new();
    while !rest.is_empty() {
        let word = |bytes, offset| field(bytes, offset).map(u32::from_le_bytes);
        let (header, after) = rest.split_at_checked(word(rest, 4)? as usize)?;
        let (payload, after) = after.split_at_checked(usize::from_le_bytes(field(header, 8)?))?;
        images.push(Image {
            kind: u16::from_le_bytes(field(header, 0)?),
            architecture: word(header, 28)?,
            identifier: header
                .get(word(header, 32)? as usize..)?
                .get(..word(header, 36)? as usize)?,
            payload,
        });
        rest = after;
    }
    Some(images)
}

fn field<const LENGTH: usize>(bytes: &[u8], offset: usize) -> Option<[u8; LENGTH]> {
    bytes.get(offset..)?.first_chunk().copied()
}
