//! IR for people to read and to compare. A line changes only if what it says does.
//!
//! LLVM prints attributes and metadata as numbers, which shift with every change elsewhere. Here they
//! are spelled out. Source positions and other debug information are left out.

use std::collections::HashMap;

/// Of the metadata within metadata. Deeper than this are only the parents of a type.
const DEPTH: usize = 3;
const DEVICE_CODE: [&str; 2] = ["@__cuda_fatbin = ", "@__cleave_device_code = "];

/// What each `#7` and `!7` stands for.
struct Numbered<'a>(HashMap<&'a str, &'a str>);

pub fn lines(ir: &str) -> Vec<String> {
    let numbered = Numbered(ir.lines().filter_map(definition).collect());
    let is_code = |line: &&str| {
        definition(line).is_none()
            && !["!llvm.", "; ", "    #dbg_"].iter().any(|start| line.starts_with(start))
    };
    let mut lines = Vec::from_iter(ir.lines().filter(is_code).map(|line| {
        match line.split_once(" c\"").filter(|_| DEVICE_CODE.iter().any(|it| line.starts_with(it)))
        {
            Some((start, rest)) => {
                format!(
                    "{start} c\"(the device code)\"{}",
                    rest.split_once('"').unwrap_or_default().1
                )
            }
            None => numbered.spell_out(line, &mut Vec::new()),
        }
    }));
    lines.dedup_by(|one, other| one.is_empty() && other.is_empty());
    lines
}

fn definition(line: &str) -> Option<(&str, &str)> {
    let is_numbered = line.starts_with("attributes #") || reference(line).is_some();
    let (name, text) = is_numbered.then(|| line.split_once(" = "))??;
    Some(match name.strip_prefix("attributes ") {
        Some(name) => (name, text.trim_start_matches("{ ").trim_end_matches(" }")),
        None => (name, text.trim_start_matches("distinct ")),
    })
}

/// The `#7` or `!7` with which the text starts.
fn reference(text: &str) -> Option<&str> {
    let digits = text.strip_prefix(['#', '!'])?.bytes().take_while(u8::is_ascii_digit).count();
    (digits > 0).then(|| &text[..=digits])
}

impl<'a> Numbered<'a> {
    fn spell_out(&self, mut text: &'a str, within: &mut Vec<&'a str>) -> String {
        let mut plain = String::with_capacity(text.len());
        while let Some(at) = text.find(['"', '#', '!', ';']) {
            plain += &text[..at];
            text = &text[at..];
            let length = if let Some(quoted) = text.strip_prefix('"') {
                quoted.find('"').map_or(text.len(), |end| end + 2)
            } else if text.starts_with(';') {
                return plain.trim_end().to_owned();
            } else if let Some(name) = reference(text) {
                self.append(name, &mut plain, within);
                text = &text[name.len()..];
                continue;
            } else {
                1
            };
            plain += &text[..length];
            text = &text[length..];
        }
        plain + text
    }

    fn append(&self, name: &'a str, plain: &mut String, within: &mut Vec<&'a str>) {
        let text = self.0.get(name).copied().unwrap_or(name);
        if text.starts_with("!DI") || within.contains(&name) {
            // Its name and its separator go with it.
            let kept = plain.strip_suffix("!dbg ").unwrap_or(plain).trim_end_matches([' ', ',']);
            plain.truncate(kept.len());
        } else if name.starts_with('#') {
            *plain += text;
        } else if within.len() < DEPTH {
            within.push(name);
            *plain += &self.spell_out(text, within).replace("!{, ", "!{");
            within.pop();
        } else {
            plain.push('…');
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_spelled_out_and_positions_left_out() {
        let ir = "declare !dbg !1 void @f(ptr) #0\n\
                  @s = constant [6 x i8] c\"#0, !1\", !dbg !1\n\
                  loop:    ; preds = %entry\n  \
                  br label %loop, !dbg !1, !llvm.loop !2\n\
                  attributes #0 = { nounwind \"a\"=\"b\" }\n\
                  !1 = !DILocation(line: 1)\n\
                  !2 = distinct !{!2, !1, !3}\n\
                  !3 = !{!\"llvm.loop.unroll.count\", i32 4}";
        let plain = [
            "declare void @f(ptr) nounwind \"a\"=\"b\"",
            "@s = constant [6 x i8] c\"#0, !1\"",
            "loop:",
            "  br label %loop, !llvm.loop !{!{!\"llvm.loop.unroll.count\", i32 4}}",
        ];
        assert_eq!(super::lines(ir), plain);
    }
}
