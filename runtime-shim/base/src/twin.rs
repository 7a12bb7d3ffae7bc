//! A device function's twin: host code with the function's source lines and variables, and no work.
//!
//! The compiler makes one under `-G`, and the CPU device steers it after a thread, so that a stock
//! debugger can follow. A twin calls `rbx` wherever it has to be told the way, and then jumps to `rax`.

/// The start of a twin. `rdi` says where to put the address of a table of the variables' addresses.
pub const PROLOGUE: &str = "callq *%rbx\njmpq *%rax";

/// The code for one place in the source. A twin's sites follow one another.
pub const SITE: &str = "1: nop\n2: callq *%rbx\njmpq *%rax\ncallq *%rdx\njmp 2b\n\
    leave\n.cfi_remember_state\n.cfi_def_cfa %rsp, 8\nretq\n.cfi_restore_state\nint3\njmp 2b";
pub const SITE_SIZE: usize = 14;

/// Offsets in a site.
#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    /// Where a debugger puts a line's breakpoint.
    Start = 0,
    Ask = 1,
    /// Where it puts one to step over the question, and likewise over a call.
    Asked = 3,
    /// Calls `rdx`.
    Call = 5,
    Called = 7,
    Return = 9,
    Trap = 11,
}

pub const BREAKPOINT: u8 = 0xcc;

/// The first of every twin's variables. Each is three words.
pub const BUILT_INS: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

/// Assembly for the note that leads from a key to a twin, for the end of its prologue. It holds the
/// key, and the distances from there to the function, which is operand 1, and to its first site.
pub fn note(key: u64) -> String {
    let (section, header) =
        (crate::note::SECTION, crate::note::write(crate::note::Kind::Twin, &[0; 16]));
    let bytes = Vec::from_iter(header[..header.len() - 16].iter().map(u8::to_string)).join(",");
    format!(
        ".pushsection {section}, \"a\", @note\n.balign 4\n.byte {bytes}\n\
         3: .quad {key}\n.long ${{1:c}} - 3b\n.long 1f - 3b\n.popsection"
    )
}

/// The addresses of a loaded twin.
#[derive(Clone, Copy)]
pub struct Twin {
    pub entry: usize,
    first_site: usize,
}

impl Twin {
    pub fn find(key: u64) -> Option<Self> {
        crate::loaded::find_map(|file| {
            let note = file.note_starting(crate::note::Kind::Twin, &key.to_ne_bytes())?;
            let &[_, _, entry, first_site] = note.as_chunks().0 else { return None };
            let [entry, first_site] = [entry, first_site].map(|it| {
                (note.as_ptr() as usize).wrapping_add_signed(i32::from_ne_bytes(it) as isize)
            });
            Some(Self { entry, first_site })
        })
    }

    pub fn any_is_loaded() -> bool {
        crate::loaded::find_map(|file| file.note(crate::note::Kind::Twin).map(drop)).is_some()
    }

    pub fn address(self, site: usize, point: Point) -> usize {
        self.first_site + site * SITE_SIZE + point as usize
    }
}
