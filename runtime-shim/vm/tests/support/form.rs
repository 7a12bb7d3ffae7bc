//! The notation in which the tables write PTX.
//!
//! `%r` stands for an input and `=r` for an output; the letters are those of [`KINDS`]. `cell` is the
//! address of 64 bytes of global memory, and `nook` that of as many in shared memory. `(a|b)` stands
//! for one form with each spelling.

use half::{bf16, f16};

pub struct Kind {
    pub name: &'static str,
    register: &'static str,
    pub bits: u32,
    /// A float's bits, for the kinds that are floats.
    pub encode: Option<fn(f64) -> u64>,
}

const KINDS: [Kind; 11] = [
    Kind { name: "p", register: "pred", bits: 1, encode: None },
    Kind { name: "h", register: "b16", bits: 16, encode: None },
    Kind { name: "r", register: "b32", bits: 32, encode: None },
    Kind { name: "l", register: "b64", bits: 64, encode: None },
    Kind { name: "f", register: "f32", bits: 32, encode: Some(|x| (x as f32).to_bits().into()) },
    Kind { name: "d", register: "f64", bits: 64, encode: Some(f64::to_bits) },
    Kind {
        name: "half",
        register: "b16",
        bits: 16,
        encode: Some(|x| f16::from_f64(x).to_bits().into()),
    },
    Kind {
        name: "bf",
        register: "b16",
        bits: 16,
        encode: Some(|x| bf16::from_f64(x).to_bits().into()),
    },
    Kind { name: "halves", register: "b32", bits: 32, encode: None },
    Kind { name: "bfs", register: "b32", bits: 32, encode: None },
    Kind { name: "tf", register: "b32", bits: 32, encode: None },
];

impl Kind {
    pub fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    fn constant(&self, bits: u64) -> String {
        match self.register {
            "f32" => format!("0f{bits:08x}"),
            "f64" => format!("0d{bits:016x}"),
            _ => format!("{bits:#x}"),
        }
    }
}

/// A placeholder, and the text up to the next one.
pub struct Slot<'a> {
    pub kind: &'static Kind,
    pub is_output: bool,
    /// Whether PTX allows only a register here.
    needs_register: bool,
    after: &'a str,
}

pub struct Template<'a> {
    start: &'a str,
    pub slots: Vec<Slot<'a>>,
}

impl<'a> Template<'a> {
    pub fn new(text: &'a str) -> Self {
        let (mut start, mut slots) = (text, Vec::new());
        for (at, sigil) in text.rmatch_indices(['%', '=']) {
            let rest = &start[at + 1..];
            let after = rest.trim_start_matches(char::is_alphanumeric);
            let name = &rest[..rest.len() - after.len()];
            if let Some(kind) = KINDS.iter().find(|kind| kind.name == name) {
                start = &text[..at];
                let needs_register = after.starts_with('.') || start.ends_with(['-', '!', '@']);
                slots.insert(0, Slot { kind, is_output: sigil == "=", needs_register, after });
            }
        }
        Self { start, slots }
    }

    pub fn indices(&self, is_output: bool) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(move |&index| self.slots[index].is_output == is_output)
    }

    /// The form between the loads of its inputs and the stores of its outputs. With `constants`,
    /// which has a value for each slot, the inputs are written in instead.
    pub fn ptx(&self, address: impl Fn(usize) -> String, constants: Option<&[u64]>) -> String {
        let (mut before, mut middle, mut end) =
            (String::new(), self.start.to_owned(), String::new());
        for (index, &Slot { kind, is_output, needs_register, after }) in
            self.slots.iter().enumerate()
        {
            let (name, ty) = (format!("x{index}"), kind.register);
            let address = address(index);
            before += &format!(".reg .{ty} {name};");
            match (is_output, ty) {
                (false, "pred") => {
                    before += &format!("ld.u32 %r0, {address}; setp.ne.u32 {name}, %r0, 0;")
                }
                (false, _) => before += &format!("ld.{ty} {name}, {address};"),
                (true, "pred") => {
                    end += &format!("selp.u32 %r0, 1, 0, {name}; st.u32 {address}, %r0;")
                }
                (true, _) => end += &format!("st.{ty} {address}, {name};"),
            }
            let constants = constants.filter(|_| !is_output && !needs_register);
            middle += &(constants.map_or(name, |row| kind.constant(row[index])) + after);
        }
        format!("{{ {before}\n{middle};\n{end} }}\n")
    }
}

/// Declares `cell` and `nook`. The threads' cells are `stride` bytes apart, and warps share the nooks.
pub fn scratch_memory(stride: usize) -> String {
    format!(
        ".reg .b64 cell; .reg .b32 nook; .shared .align 128 .b8 nooks[2048];
        mad.wide.u32 cell, %thread, {stride}, %buffer;
        mov.u32 nook, nooks; mov.u32 %r0, %laneid; mad.lo.u32 nook, %r0, 64, nook;\n"
    )
}

/// Every way to choose from the groups in parentheses. The first group changes most slowly.
pub fn spellings(text: &str) -> Vec<String> {
    let Some((before, rest)) = text.split_once('(') else { return vec![text.into()] };
    let (choices, after) = rest.split_once(')').expect("a group is closed");
    choices.split('|').flat_map(|choice| spellings(&[before, choice, after].concat())).collect()
}
