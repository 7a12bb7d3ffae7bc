//! Reads the images out of fatbins. The layout is the one that `fatbinary` writes.

use anyhow::{Context, Result, ensure};

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

/// Flags of an image.
const COMPRESSED: u64 = 0x2000 | 0x8000;
const ARCHITECTURE_SPECIFIC: u64 = 1 << 20;
const FAMILY_SPECIFIC: u64 = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    Cubin,
    Other,
}

pub struct Image<'data> {
    pub kind: Kind,
    /// `90a`, for example.
    pub version: String,
    pub compressed: bool,
    pub contents: &'data [u8],
}

/// The images of each fatbin in `data`, which a linker made by joining them with padding.
pub fn read_all(mut data: &[u8]) -> Result<Vec<Vec<Image<'_>>>> {
    let mut fatbins = Vec::new();
    while let Some(start) = data.iter().position(|&byte| byte != 0) {
        data = &data[start..];
        ensure!(data.starts_with(&MAGIC), "it is not a fatbin");
        let (mut body, rest) = payload(data, number::<2>(data, 6)?, 16)?;
        let mut images = Vec::new();
        while !body.is_empty() {
            let (contents, next) = payload(body, number::<4>(body, 4)?, 48)?;
            images.push(image(body, contents)?);
            body = next;
        }
        fatbins.push(images);
        data = rest;
    }
    Ok(fatbins)
}

fn image<'data>(header: &[u8], contents: &'data [u8]) -> Result<Image<'data>> {
    let flags = number::<8>(header, 40)?;
    let suffix = match flags {
        _ if flags & ARCHITECTURE_SPECIFIC != 0 => "a",
        _ if flags & FAMILY_SPECIFIC != 0 => "f",
        _ => "",
    };
    Ok(Image {
        kind: match number::<2>(header, 0)? {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            _ => Kind::Other,
        },
        version: format!("{}{suffix}", number::<4>(header, 28)?),
        compressed: flags & COMPRESSED != 0,
        contents,
    })
}

/// Splits what follows a header into its payload, whose size is at offset 8, and the rest.
fn payload(data: &[u8], header_size: u64, least: u64) -> Result<(&[u8], &[u8])> {
    ensure!(header_size >= least, "a header is too small");
    let size = number::<8>(data, 8)?;
    let after_header = data.get(header_size as usize..);
    after_header.and_then(|rest| rest.split_at_checked(size as usize)).context("it is cut short")
}

fn number<const BYTES: usize>(data: &[u8], offset: usize) -> Result<u64> {
    let bytes = data.get(offset..offset + BYTES).context("it is cut short")?;
    Ok(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}
