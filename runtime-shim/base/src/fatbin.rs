//! Reads the container that NVIDIA's `fatbinary` writes.
//!
//! A fatbin is a header and a run of images, each a header and its contents. NVIDIA does not document
//! the layout; the offsets below are those of CUDA 13's output.

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
/// Starts the record through which a program registers a fatbin.
pub const WRAPPER_MAGIC: u32 = 0x4662_43b1;
/// Enough of a fatbin to learn its [`length`].
pub const HEADER_LENGTH: usize = 16;
const LEAST_IMAGE_HEADER: usize = 48;
/// What marks our images: `fatbinary --ident`.
pub const IDENTIFIER: &str = "cleavecc";

// Flags of an image.
const COMPRESSED: usize = 0x2000 | 0x8000;
const ARCHITECTURE_SPECIFIC: usize = 1 << 20;
const FAMILY_SPECIFIC: usize = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    Cubin,
    Other,
}

pub struct Image<'a> {
    pub kind: Kind,
    /// 90 for `sm_90a`.
    pub architecture: u32,
    /// `a` for `sm_90a`.
    pub suffix: &'static str,
    pub compressed: bool,
    pub is_ours: bool,
    pub contents: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("it is not a fatbin")]
    NotFatbin,
    #[error("a header is too small")]
    SmallHeader,
    #[error("it is cut short")]
    CutShort,
}

/// Why an image has nothing for the CPU device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("its embedded device code is damaged")]
    Damaged,
    #[error(
        "it was not compiled by cleavecc, and only runs on a GPU (NVIDIA's licence restricts \
         translating its compiler's output)"
    )]
    Foreign,
    #[error("a cubin holds only a GPU's machine code; give it a fatbin or PTX from cleavecc")]
    MachineCode,
    #[error("it has no embedded PTX (compile it without --runtime=nvidia)")]
    NoPtx,
}

/// The length of the whole fatbin that starts with `header`.
pub fn length(header: &[u8]) -> Option<usize> {
    header.starts_with(&MAGIC).then_some(())?;
    number::<8>(header, 8).ok()?.checked_add(number::<2>(header, 6).ok()?)
}

/// The images of each fatbin in `data`, which a linker made by joining them with padding.
pub fn read_all(mut data: &[u8]) -> Result<Vec<Vec<Image<'_>>>, Damage> {
    let mut fatbins = Vec::new();
    while let Some(start) = data.iter().position(|&byte| byte != 0) {
        let (images, rest) = read(&data[start..])?;
        fatbins.push(images);
        data = rest;
    }
    Ok(fatbins)
}

/// Our PTX for the highest architecture not above `highest`, or else for the lowest there is.
/// `sm_90a` counts as above `sm_90`.
pub fn select_ptx(fatbin: &[u8], highest: u32) -> Result<&[u8], Refusal> {
    let (images, _) = read(fatbin).or(Err(Refusal::Damaged))?;
    if !images.iter().any(|image| image.is_ours) {
        return Err(Refusal::Foreign);
    }
    let modules = || images.iter().filter(|image| image.is_ours && image.kind == Kind::Ptx);
    let image = modules()
        .filter(|image| image.architecture <= highest)
        .max_by_key(|image| (image.architecture, image.suffix))
        .or_else(|| modules().min_by_key(|image| (image.architecture, image.suffix)))
        .ok_or(Refusal::NoPtx)?;
    Ok(image.contents.split(|&byte| byte == 0).next().unwrap_or_default())
}

/// Our machine code for the highest architecture not above `highest`.
pub fn select_cubin(fatbin: &[u8], highest: u32) -> Option<&[u8]> {
    let images = read(fatbin).ok()?.0.into_iter();
    let fitting =
        images.filter(|it| it.is_ours && it.kind == Kind::Cubin && it.architecture <= highest);
    fitting.max_by_key(|image| (image.architecture, image.suffix)).map(|image| image.contents)
}

/// The images of the fatbin at the start of `data`, and what follows it.
fn read(data: &[u8]) -> Result<(Vec<Image<'_>>, &[u8]), Damage> {
    if !data.starts_with(&MAGIC) {
        return Err(Damage::NotFatbin);
    }
    let [_, mut body, rest] = split(data, number::<2>(data, 6)?, HEADER_LENGTH)?;
    let mut images = Vec::new();
    while !body.is_empty() {
        let [header, contents, next] = split(body, number::<4>(body, 4)?, LEAST_IMAGE_HEADER)?;
        images.push(image(header, contents)?);
        body = next;
    }
    Ok((images, rest))
}

fn image<'a>(header: &[u8], contents: &'a [u8]) -> Result<Image<'a>, Damage> {
    let (start, length) = (number::<4>(header, 32)?, number::<4>(header, 36)?);
    let flags = number::<8>(header, 40)?;
    Ok(Image {
        kind: match number::<2>(header, 0)? {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            _ => Kind::Other,
        },
        architecture: number::<4>(header, 28)? as u32,
        suffix: match flags {
            _ if flags & ARCHITECTURE_SPECIFIC != 0 => "a",
            _ if flags & FAMILY_SPECIFIC != 0 => "f",
            _ => "",
        },
        compressed: flags & COMPRESSED != 0,
        is_ours: header.get(start..start + length) == Some(IDENTIFIER.as_bytes()),
        contents,
    })
}

/// A header, the contents whose size it gives at offset 8, and the rest.
fn split(data: &[u8], header_size: usize, least: usize) -> Result<[&[u8]; 3], Damage> {
    if header_size < least {
        return Err(Damage::SmallHeader);
    }
    let (header, after) = data.split_at_checked(header_size).ok_or(Damage::CutShort)?;
    let (contents, rest) =
        after.split_at_checked(number::<8>(header, 8)?).ok_or(Damage::CutShort)?;
    Ok([header, contents, rest])
}

pub(crate) fn number<const BYTES: usize>(data: &[u8], offset: usize) -> Result<usize, Damage> {
    let bytes = data.get(offset..offset + BYTES).ok_or(Damage::CutShort)?;
    Ok(bytes.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| pack(IDENTIFIER, &[75, 90, 100]));

    /// Has NVIDIA's tool pack an empty module for each architecture.
    fn pack(identifier: &str, architectures: &[u32]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let mut tool = Command::new(crate::folders::toolkit_for_tests().join("bin/fatbinary"));
        tool.current_dir(&folder).args(["--create=out", "-64", "--compress=false"]);
        tool.arg(format!("--ident={identifier}"));
        for number in architectures {
            let text = format!(".version 9.0\n.target sm_{number}\n.address_size 64\n");
            fs::write(folder.path().join(format!("{number}.ptx")), text).unwrap();
            tool.arg(format!("--image3=kind=ptx,sm={number},file={number}.ptx"));
        }
        assert!(tool.status().unwrap().success());
        fs::read(folder.path().join("out")).unwrap()
    }

    #[test]
    fn the_highest_ptx_that_the_device_can_run_is_chosen_or_else_the_lowest() {
        assert_eq!(length(&SAMPLE[..HEADER_LENGTH]), Some(SAMPLE.len()));
        for (highest, chosen) in [(90, 90), (89, 75), (120, 100), (60, 75)] {
            let text = str::from_utf8(select_ptx(&SAMPLE, highest).unwrap()).unwrap();
            assert!(text.contains(&format!(".target sm_{chosen}\n")), "{highest}: {text}");
            assert!(!text.contains('\0'));
        }
    }

    #[test]
    fn another_compilers_code_is_refused() {
        assert_eq!(select_ptx(&pack("kernel.cu", &[75]), 90), Err(Refusal::Foreign));
    }

    #[test]
    fn every_truncation_is_damage() {
        for length in 0..SAMPLE.len() {
            assert_eq!(select_ptx(&SAMPLE[..length], 90), Err(Refusal::Damaged));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn changed_bytes_give_a_refusal_or_text_from_inside_the_fatbin(
            changes in prop::collection::vec(
                (any::<Index>(), prop_oneof![Just(0), Just(255), any::<u8>()]),
                1..12,
            ),
        ) {
            let mut fatbin = SAMPLE.clone();
            for (place, byte) in changes {
                *place.get_mut(&mut fatbin) = byte;
            }
            if let Ok(text) = select_ptx(&fatbin, 90) {
                prop_assert!(text.len() < length(&fatbin).unwrap() && !text.contains(&0));
            }
        }
    }
}
