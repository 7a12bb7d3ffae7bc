//! The page's long texts. Each is compressed on its own, and unpacked only when it is shown.

use std::collections::BTreeMap;

use base64::Engine;
use cleave_codegen::diagnostic::readable;
use serde::Serialize;

const LEVEL: u8 = 3;

/// A part's index.
pub type Part = usize;

#[derive(Default, Serialize)]
pub struct Parts(Vec<String>);

impl Parts {
    /// The readable form of each symbol in it goes along.
    pub fn add(&mut self, contents: &impl Serialize) -> Part {
        let contents = serde_json::to_string(contents).expect("it has only texts and numbers");
        let names = serde_json::json!(readable_names(&contents));
        let part = format!("{{\"contents\":{contents},\"names\":{names}}}");
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(part.as_bytes(), LEVEL);
        self.0.push(base64::engine::general_purpose::STANDARD.encode(packed));
        self.0.len() - 1
    }
}

/// By each word that starts with a symbol. PTX names a parameter after its function.
fn readable_names(text: &str) -> BTreeMap<&str, String> {
    let mut names = BTreeMap::new();
    for (start, _) in text.match_indices("_Z") {
        let word = text[start..].split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next();
        names.entry(word.unwrap_or_default()).or_insert_with_key(|word: &&str| {
            word.rfind("_param_").map_or_else(|| readable(word), |at| word[at + 1..].into())
        });
    }
    names.retain(|symbol, name| symbol != name);
    names
}
