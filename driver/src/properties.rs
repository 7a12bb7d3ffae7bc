//! Whatever the readers of flags, fatbins and objects are given, they answer and do not panic.

use cleave_base::note::Kind;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::plan::targets::Targets;
use crate::{assets, cli, embedded};

fn word() -> impl Strategy<Value = String> {
    let flags = "-I -D -O -arch -code -gencode -Xcompiler -Xptxas --std -t -rdc -x -Werror -c - --";
    let values = r#"[=,"'\\()\[\] a0-9é]{0,6}|=?(arch=|code=|sm_|compute_|[89]0[af]?|all|,){1,6}"#;
    (select(flags.split(' ').chain([""]).collect::<Vec<_>>()), values)
        .prop_map(|(flag, value)| format!("{flag}{value}"))
}

/// A fatbin with one PTX image.
fn fatbin() -> Vec<u8> {
    let ptx = b".entry k()\n\0\0\0\0\0";
    let mut image = [0; 48];
    (image[0], image[4], image[8], image[28]) = (1, 48, ptx.len() as u8, 80);
    let size = (image.len() + ptx.len()) as u64;
    [b"\x50\xed\x55\xba\x01\0\x10\0", &size.to_le_bytes()[..], &image, ptx].concat()
}

fn damaged(mut bytes: Vec<u8>, changes: &[(Index, u8)], length: Option<Index>) -> Vec<u8> {
    for (position, byte) in changes {
        *position.get_mut(&mut bytes) = *byte;
    }
    bytes.truncate(length.map_or(bytes.len(), |length| length.index(bytes.len())));
    bytes
}

#[test]
fn the_fatbin_that_is_damaged_below_starts_out_sound() {
    let lines = embedded::describe(&fatbin()).unwrap();
    assert_eq!(lines, ["  fatbin 1", "    ptx compute_80, 16 bytes", "      kernel k"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn flags_that_are_accepted_name_an_architecture(words in prop::collection::vec(word(), 0..4)) {
        if let Ok(targets) = cli::parse(words).and_then(|o| Targets::resolve(&o.targets, true)) {
            prop_assert!(!targets.codes.is_empty());
        }
    }

    #[test]
    fn an_option_file_means_what_its_words_mean(definitions in prop::collection::vec("[ -~é]{1,9}", 1..4)) {
        let words: Vec<_> = definitions.iter().map(|text| format!("-DA{text}")).collect();
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, shlex::try_join(words.iter().map(String::as_str))?)?;
        let from_file = cli::parse(vec![format!("--options-file={}", file.path().display())]).unwrap();
        let direct = cli::parse(words).unwrap();
        prop_assert_eq!(from_file.source.preprocessor_flags, direct.source.preprocessor_flags);
    }

    #[test]
    fn damage_cannot_make_a_listing_outgrow_its_file(
        is_object: bool,
        changes in prop::collection::vec(any::<(Index, u8)>(), 0..5),
        length in prop::option::weighted(0.2, any::<Index>()),
    ) {
        let sound = if is_object { assets::path_object(&[(Kind::Toolkit, "/".as_ref())]).unwrap() } else { fatbin() };
        let bytes = damaged(sound, &changes, length);
        if let Ok(lines) = embedded::describe(&bytes) {
            prop_assert!(lines.len() <= bytes.len());
        }
    }
}
