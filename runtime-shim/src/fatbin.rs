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
pub fn select_ptx(fatbin: &[u8], capability: u32) -> Result<&[u8], Refusal> {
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
    Ok(image.payload.split(|&byte| byte == 0).next().unwrap_or_default())
}

struct Image<'a> {
    kind: u16,
    /// 75 for compute capability 7.5.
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

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| pack("cleavecc", &[75, 90, 100]));

    /// Has NVIDIA's tool pack an empty module for each architecture.
    fn pack(identifier: &str, architectures: &[u32]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let mut tool = Command::new(crate::test_toolkit().join("bin/fatbinary"));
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
        for (capability, chosen) in [(90, 90), (89, 75), (120, 100), (60, 75)] {
            let text = str::from_utf8(select_ptx(&SAMPLE, capability).unwrap()).unwrap();
            assert!(text.contains(&format!(".target sm_{chosen}\n")), "{capability}: {text}");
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
