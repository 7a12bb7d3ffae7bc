//! Tells the brackets of templates from comparisons, without knowing which names are templates.

use super::tokens::Tokens;
use crate::lexer::Kind;

/// What a `<` that is known to be a bracket opens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Arguments,
    Parameters,
}

impl Tokens<'_> {
    /// Whether this is a `<` that could open template arguments.
    pub fn opens_angle(&self, index: usize) -> bool {
        self.at(index) == b"<"
            && self.is(index.wrapping_sub(1), Kind::Identifier)
            && !(self.at(index + 1) == b"<" && self.touches_next(index))
    }

    /// The `>` that balances `opening`, which may be a comparison and have none.
    pub fn closing_angle(&self, opening: usize) -> Option<usize> {
        let mut depth = 0;
        self.siblings(opening).take_while(|&index| !matches!(self.at(index), b";" | b"=")).find(
            |&index| {
                depth += i32::from(self.opens_angle(index)) - i32::from(self.at(index) == b">");
                depth == 0
            },
        )
    }

    /// Like [`Self::skip`], and balanced angles count as a group too.
    pub fn skip_with_angles(&self, index: usize) -> usize {
        let closing = self.opens_angle(index).then(|| self.closing_angle(index)).flatten();
        self.skip(closing.unwrap_or(index))
    }

    /// The index after a list in a declaration, where a `<` within may be a comparison. No argument
    /// has a name after a `>`, so that ends the list, however many seem to be open.
    pub fn skip_list(&self, opening: usize, list: List) -> usize {
        let mut depth = 1;
        let mut outermost = (i32::MAX, opening);
        for at in self.siblings(opening + 1) {
            match self.at(at) {
                b"<" => depth += i32::from(self.opens_angle(at)),
                b">" => {
                    depth -= 1;
                    let is_keyword = matches!(self.at(at + 1), b"class" | b"typename");
                    if depth > 0 && list == List::Parameters && self.names_parameter(at + 1) {
                        depth = if is_keyword { depth } else { 1 };
                    } else if depth == 0 || self.starts_declaration(at + 1) {
                        return at + 1;
                    } else if depth <= outermost.0 {
                        outermost = (depth, at);
                    }
                }
                b";" => break,
                b"=" if list == List::Arguments => break,
                b"{" if matches!(self.before(at), b")" | b"const" | b"noexcept") => break,
                _ => {}
            }
        }
        outermost.1 + 1
    }

    fn starts_declaration(&self, index: usize) -> bool {
        self.opens_standard_attribute(index)
            || (self.is(index, Kind::Identifier)
                && !matches!(self.at(index), b"const" | b"volatile" | b"and" | b"or"))
    }

    /// Whether the rest of a template parameter starts here: `N = 0`, or `class... Lists`.
    fn names_parameter(&self, start: usize) -> bool {
        let has_keyword = matches!(self.at(start), b"class" | b"typename");
        let mut end = start + usize::from(has_keyword);
        end += usize::from(self.at(end) == b"...");
        let is_named = self.is(end, Kind::Identifier);
        (has_keyword || is_named)
            && matches!(self.at(end + usize::from(is_named)), b"=" | b"," | b">")
    }

    /// The `<` that opens the template arguments which end a launch's callee. As a launch is void,
    /// it is no operand: what looks like one, as in `k<N < 4>`, is within the arguments.
    pub fn opening_angle_of_callee(&self, closing: usize) -> Option<usize> {
        let (mut at, mut depth, mut found) = (closing, 1, None);
        // A launch may be a branch of a conditional, whose test is a comparison.
        let mut is_past_separator = false;
        while let Some(previous) = at.checked_sub(1) {
            at = previous;
            match self.at(at) {
                b";" | b"(" | b"[" | b"{" | b"=" | b"return" | b"else" | b"case" => break,
                b"}" if found.is_some() && depth == 0 && self.is(at + 1, Kind::Identifier) => break,
                b"?" | b":" => is_past_separator |= found.is_some() && depth == 0,
                b">" => depth += 1,
                b"<" if self.at(at + 1) == b"<" && self.at(at + 2) == b"<" => break,
                b"<" if !self.opens_angle(at) => {}
                b"<" if depth > 0 => {
                    depth -= 1;
                    found = found.or((depth == 0).then_some(at));
                }
                // Either reading is C++. People put blanks around a comparison, if anywhere.
                b"<" if is_past_separator && !self.touches_next(at - 1) => {}
                b"<" => (found, is_past_separator) = (Some(at), false),
                _ => at = self.partner(at).min(at),
            }
        }
        found
    }
}
