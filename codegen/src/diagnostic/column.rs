//! Finds the user's token for a token of a lowered line.
//!
//! Preprocessing and lowering keep lines but not columns. The two versions of a line still share
//! most tokens, in order, so aligning them recovers the column; what is left over came from a macro
//! or a qualifier, and maps to that.

use std::ops::Range;

use crate::lexer::lex;

/// Bounds the alignment table, for lines that macros have made enormous.
const MOST_CELLS: usize = 4 << 20;

/// The span in `source` that stands for byte `offset` of `lowered`. `source` starts at the same
/// line and runs on, because a launch's configuration moves up to the line of its kernel.
pub fn original_span(lowered: &[u8], offset: usize, source: &[u8]) -> Option<Range<usize>> {
    let (spans, words) = tokenize(lowered);
    let target = spans.iter().position(|span| span.end > offset).or(spans.len().checked_sub(1))?;
    if let Some(span) = span_in_configuration(&words, target, source) {
        return Some(span);
    }

    let line = source.split(|&byte| byte == b'\n').next()?;
    let (source_spans, source_words) = tokenize(line);
    if words.len() * source_words.len() > MOST_CELLS {
        return source_spans.first().cloned();
    }
    let pairs = align(&words, &source_words);
    let previous = pairs.iter().rev().find(|&&(ours, _)| ours <= target);
    let index = match previous {
        Some(&(ours, theirs)) if ours == target => theirs,
        // The nearest name that has no counterpart is the macro, whose arguments may lie between.
        _ => {
            let next = previous
                .map_or(0, |&(_, theirs)| theirs + 1)
                .min(source_words.len().checked_sub(1)?);
            let is_vanished_name = |&index: &usize| {
                let first = source_words[index][0];
                (first.is_ascii_alphabetic() || first == b'_')
                    && pairs.iter().all(|&(_, theirs)| theirs != index)
            };
            (0..=next).rev().find(is_vanished_name).unwrap_or(next)
        }
    };
    let span = source_spans.get(index)?.clone();
    // clang points just past a token to say that something is missing there.
    let is_past_token = offset >= spans[target].end;
    Some(if is_past_token { span.end..span.end } else { span })
}

pub fn span_of_name(name: &str, source: &[u8]) -> Option<Range<usize>> {
    let (spans, words) = tokenize(source.split(|&byte| byte == b'\n').next()?);
    let index = words.iter().position(|word| *word == name.as_bytes());
    spans.get(index.unwrap_or(0)).cloned()
}

fn tokenize(text: &[u8]) -> (Vec<Range<usize>>, Vec<&[u8]>) {
    lex(text).map(|token| (token.span.clone(), &text[token.span])).unzip()
}

fn span_in_configuration(words: &[&[u8]], target: usize, source: &[u8]) -> Option<Range<usize>> {
    let push = words[..=target].iter().rposition(|word| *word == b"__cudaPushCallConfiguration")?;
    let depth_change = |word: &&[u8]| i32::from(*word == b"(") - i32::from(*word == b")");
    let mut depth = 0;
    let is_closed = words[..target].iter().skip(push + 1).any(|word| {
        depth += depth_change(word);
        depth == 0
    });
    if is_closed {
        return None;
    }
    let line_end = memchr::memchr(b'\n', source).unwrap_or(source.len());
    let end = memchr::memchr(b';', &source[line_end..]).map_or(source.len(), |at| line_end + at);
    let (spans, source_words) = tokenize(&source[..end]);
    let earlier = words[..push].iter().filter(|word| **word == words[push]).count();
    let mut launches =
        (0..spans.len()).filter(|&at| source_words[at..].starts_with(&[&b"<"[..]; 3]));
    let chevrons = launches.nth(earlier)?;
    let same = (chevrons..spans.len()).find(|&index| source_words[index] == words[target]);
    Some(same.map_or(spans[chevrons].start..spans[chevrons + 2].end, |index| spans[index].clone()))
}

/// The heaviest common subsequence, as index pairs. Weighing by length lets names outvote commas.
fn align(ours: &[&[u8]], theirs: &[&[u8]]) -> Vec<(usize, usize)> {
    let width = theirs.len() + 1;
    let mut best = vec![0u32; (ours.len() + 1) * width];
    for (i, word) in ours.iter().enumerate() {
        for (j, other) in theirs.iter().enumerate() {
            let matched = if word == other { best[i * width + j] + word.len() as u32 } else { 0 };
            let skipped = best[i * width + j + 1].max(best[(i + 1) * width + j]);
            best[(i + 1) * width + j + 1] = matched.max(skipped);
        }
    }
    // From the end, so that a name pairs with its use and not with a copy that lowering put first.
    let (mut i, mut j) = (ours.len(), theirs.len());
    let mut pairs = Vec::new();
    while i > 0 && j > 0 {
        if ours[i - 1] == theirs[j - 1] {
            (i, j) = (i - 1, j - 1);
            pairs.push((i, j));
        } else if best[(i - 1) * width + j] >= best[i * width + j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    pairs.reverse();
    pairs
}

#[cfg(test)]
mod tests {
    use super::original_span;
    use crate::syntax::{self, Audience};

    /// The user's column for the last `needle` in the lowered form of `expanded`.
    fn column(source: &str, expanded: &str, needle: &str) -> usize {
        let lowered =
            String::from_utf8(syntax::lower(expanded.as_bytes(), Audience::Both)).unwrap();
        let line = lowered.lines().nth(1).unwrap();
        original_span(line.as_bytes(), line.rfind(needle).unwrap(), source.as_bytes())
            .unwrap()
            .start
    }

    #[test]
    fn columns_survive_lowering() {
        let source = "__global__  void k(int *p) { /* p */ *p = oops; }";
        assert_eq!(column(source, source, "oops"), source.find("oops").unwrap());
    }

    #[test]
    fn a_macro_stands_for_its_expansion() {
        assert_eq!(column("int x = TWICE + y;", "int x = (2 * oops) + y;", "oops"), 8);
    }

    #[test]
    fn a_moved_configuration_is_found_on_its_own_line() {
        let source = "k<<<grid,\n  oops>>>(grid);";
        assert_eq!(column(source, source, "oops"), source.find("oops").unwrap());
    }
}
