//! Findings as SARIF 2.1.0, which code-scanning resources read.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Finding;
use super::trace::Frame;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write(path: &Path, findings: &[(Finding, u64)]) -> io::Result<()> {
    let rules: BTreeSet<_> = findings.iter().map(|(finding, _)| finding.rule.describe()).collect();
    let rules = rules
        .into_iter()
        .map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    let driver = json!({ "name": "cleavecc", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules) });
    let results = Value::from_iter(findings.iter().map(result));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": results }],
    });
    fs::write(path, format!("{log:#}\n"))
}

fn result((Finding { rule, title, notes }, count): &(Finding, u64)) -> Value {
    let mut locations = notes.iter().flat_map(|note| {
        let frames = note.trace.frames().iter().enumerate();
        frames.map(|(depth, frame)| {
            location(frame, if depth == 0 { &note.text } else { "called from here" })
        })
    });
    let primary = notes[0].trace.frames().first().and_then(|_| locations.next());
    let related = locations.enumerate().map(|(id, mut location)| {
        location["id"] = id.into();
        location
    });
    let lines = [title].into_iter().chain(notes.iter().map(|note| &note.text));
    json!({
        "ruleId": rule.describe().0,
        "level": rule.level(),
        "message": { "text": lines.map(|line| &**line).collect::<Vec<_>>().join("\n") },
        "locations": Value::from_iter(primary),
        "relatedLocations": Value::from_iter(related),
        "occurrenceCount": (*count).max(1),
    })
}

fn location(frame: &Frame, text: &str) -> Value {
    let scheme = if frame.path().is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&frame.path().to_string_lossy(), ESCAPED));
    json!({
        "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": frame.line } },
        "message": { "text": text },
    })
}
