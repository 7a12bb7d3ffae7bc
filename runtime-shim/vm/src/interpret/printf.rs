//! Device `printf`. As on a GPU, the host's C library formats each value.

use std::ffi::CString;

use super::{Executor, LaneFault};

/// Widths and precisions are cut to this, so that a wild `*` cannot exhaust memory.
const MAX_FIELD: i32 = 1 << 20;

/// One lane's packed arguments, each aligned to its size.
struct Arguments<'e, 'a> {
    executor: &'e mut Executor<'a>,
    lane: usize,
    next: u64,
    count: u64,
}

impl Executor<'_> {
    /// Returns how many arguments the format took, or -1 if it is null.
    pub(super) fn print(
        &mut self,
        lane: usize,
        format: u64,
        arguments: u64,
    ) -> Result<u64, LaneFault> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let format = self.read_string(lane, format, usize::MAX)?;
        let mut arguments = Arguments { executor: self, lane, next: arguments, count: 0 };
        let (mut text, mut rest) = (Vec::new(), &format[..]);
        while let [first, after @ ..] = rest {
            rest = after;
            match first {
                b'%' => text.extend(arguments.convert(&mut rest)?),
                _ => text.push(*first),
            }
        }
        let count = arguments.count;
        self.around.grid.resources.console.print(&text);
        Ok(count)
    }
}

macro_rules! c_format {
    ($specification:expr, $value:expr) => {{
        let (format, value) = (CString::new($specification).expect("it has no zero byte"), $value);
        // SAFETY: the format has one conversion, of the value's type, and the buffer is as long
        // as the first call asked for.
        unsafe {
            let length =
                libc::snprintf(std::ptr::null_mut(), 0, format.as_ptr(), value).max(0) as usize;
            let mut buffer = vec![0u8; length + 1];
            libc::snprintf(buffer.as_mut_ptr().cast(), length + 1, format.as_ptr(), value);
            buffer.truncate(length);
            buffer
        }
    }};
}

impl Arguments<'_, '_> {
    fn take(&mut self, size: u64) -> Result<u64, LaneFault> {
        let address = self.next.wrapping_add(size - 1) & !(size - 1);
        (self.next, self.count) = (address.wrapping_add(size), self.count + 1);
        self.executor.read_generic(self.lane, address, size as usize)
    }

    /// A width or a precision, written out or given by `*`.
    fn field(&mut self, rest: &mut &[u8]) -> Result<Option<i32>, LaneFault> {
        if let Some(after) = rest.strip_prefix(b"*") {
            *rest = after;
            return Ok(Some((self.take(4)? as i32).clamp(-MAX_FIELD, MAX_FIELD)));
        }
        let digits = take_from(rest, "0123456789");
        Ok((!digits.is_empty()).then(|| digits.parse().unwrap_or(MAX_FIELD).min(MAX_FIELD)))
    }

    /// Formats the conversion that follows a `%`, and moves `rest` past it.
    fn convert(&mut self, rest: &mut &[u8]) -> Result<Vec<u8>, LaneFault> {
        let written = *rest;
        let mut head = format!("%{}", take_from(rest, "-+ #0"));
        head.extend(self.field(rest)?.map(|width| width.to_string()));
        let mut precision = None;
        if let Some(after) = rest.strip_prefix(b".") {
            *rest = after;
            precision = usize::try_from(self.field(rest)?.unwrap_or(0)).ok();
            head.extend(precision.map(|precision| format!(".{precision}")));
        }
        let length = take_from(rest, "hlLjzt");
        let conversion = rest.split_off_first().map_or('\0', |&byte| char::from(byte));
        Ok(match (conversion, length.as_str()) {
            ('%', _) => b"%".into(),
            ('d' | 'i' | 'o' | 'u' | 'x' | 'X', "" | "h" | "hh") | ('c', "") => {
                c_format!(format!("{head}{length}{conversion}"), self.take(4)? as libc::c_int)
            }
            ('d' | 'i' | 'o' | 'u' | 'x' | 'X', _) => {
                c_format!(format!("{head}ll{conversion}"), self.take(8)? as libc::c_longlong)
            }
            ('a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => {
                c_format!(format!("{head}{conversion}"), f64::from_bits(self.take(8)?))
            }
            ('p', _) => c_format!(format!("{head}p"), self.take(8)? as *const libc::c_void),
            ('s', _) => {
                let mut bytes = match self.take(8)? {
                    0 => b"(null)".into(),
                    address => self.executor.read_string(
                        self.lane,
                        address,
                        precision.unwrap_or(usize::MAX),
                    )?,
                };
                bytes.push(0);
                c_format!(format!("{head}s"), bytes.as_ptr())
            }
            _ => [b"%", &written[..written.len() - rest.len()]].concat(),
        })
    }
}

/// Takes the longest prefix made of the characters in `set`.
fn take_from(rest: &mut &[u8], set: &str) -> String {
    let length = rest.iter().take_while(|byte| set.as_bytes().contains(byte)).count();
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken.iter().map(|&byte| char::from(byte)).collect()
}
