//! Turns the lists in `exports` into a line of assembly for each function.
//!
//! A list has the names in a library's headers, without their prefix. Braces are as in a shell.

use std::path::Path;
use std::{env, fs, io};

/// In the order of `cuda13::LIBRARIES`, each with its prefix.
const LISTS: [(&str, &str); 7] = [
    ("cublas", "cublas"),
    ("cublasLt", "cublasLt"),
    ("cuda", "cu"),
    ("cufft", "cufft"),
    ("curand", "curand"),
    ("nvidia-ml", "nvml"),
    ("nvrtc", "nvrtc"),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=exports");
    let mut assembly = String::new();
    for (number, (library, prefix)) in LISTS.iter().enumerate() {
        let list = fs::read_to_string(format!("exports/{library}.txt"))?;
        for name in list.split_whitespace().flat_map(expand) {
            assembly += &format!("export {prefix}{name}, {number}\n");
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("exports.s"), assembly)
}

fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let (choices, after) = rest.split_once('}').expect("a brace is closed");
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}
