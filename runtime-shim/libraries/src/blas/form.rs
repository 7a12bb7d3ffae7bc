//! What a function's name says of its arguments, as in `Dgemm` `StridedBatched` `_64`.

use crate::algebra::DataType;
use crate::algebra::Scalar::{Bf16, F16, F32, F64};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Batching {
    None,
    Strided,
    Pointers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Full,
    Banded,
    Packed,
}

#[derive(Clone, Copy)]
pub struct Form {
    /// The elements' type, unless only the arguments tell it.
    pub input: Option<DataType>,
    pub output: Option<DataType>,
    /// Its scalars are real though its arrays are not, as in `Csscal`.
    pub has_real_scalars: bool,
    /// An `Ex` form, in which a type follows each array.
    pub is_typed: bool,
    /// Its integers have 64 bits.
    pub is_wide: bool,
    /// It takes a handle.
    pub is_current: bool,
    pub batching: Batching,
    /// That of a square matrix.
    pub storage: Storage,
    /// It is Hermitian where its twin is symmetric, or conjugates where its twin does not.
    pub conjugates: bool,
}

/// Each with its input's type and its output's.
const PREFIXES: [(&str, DataType, DataType); 17] = [
    ("HSH", F16.real(), F16.real()),
    ("HSS", F16.real(), F32.real()),
    ("TST", Bf16.real(), Bf16.real()),
    ("TSS", Bf16.real(), F32.real()),
    ("Is", F32.real(), F32.real()),
    ("Id", F64.real(), F64.real()),
    ("Ic", F32.complex(), F32.complex()),
    ("Iz", F64.complex(), F64.complex()),
    ("Sc", F32.complex(), F32.complex()),
    ("Dz", F64.complex(), F64.complex()),
    ("Cs", F32.complex(), F32.complex()),
    ("Zd", F64.complex(), F64.complex()),
    ("S", F32.real(), F32.real()),
    ("D", F64.real(), F64.real()),
    ("C", F32.complex(), F32.complex()),
    ("Z", F64.complex(), F64.complex()),
    ("H", F16.real(), F16.real()),
];

impl Form {
    /// Each routine that the name could stand for, with its form: `Csyr` is `C` and `syr`, not `Cs`.
    pub fn readings(name: &str) -> impl Iterator<Item = (String, Self)> {
        let mut name = name.to_owned();
        let mut strip =
            |suffix| name.strip_suffix(suffix).map(str::len).map(|it| name.truncate(it)).is_some();
        let (is_wide, is_second, is_typed) = (strip("_64"), strip("_v2"), strip("Ex"));
        let batching = match (strip("Batched"), strip("Strided")) {
            (false, _) => Batching::None,
            (true, true) => Batching::Strided,
            (true, false) => Batching::Pointers,
        };
        // Gauss's three multiplications are only a way to the same product.
        let is_current = strip("3m") || is_second || is_typed || batching != Batching::None;
        let typed =
            PREFIXES.iter().map(|&(prefix, input, output)| (prefix, Some(input), Some(output)));
        typed.chain([("", None, None)]).filter_map(move |(prefix, input, output)| {
            let mut routine = name.strip_prefix(prefix)?.to_owned();
            if prefix.is_empty() {
                routine.get_mut(..1)?.make_ascii_lowercase();
            }
            let storage = match routine.get(..2)? {
                "sb" | "hb" | "tb" => Storage::Banded,
                "sp" | "hp" | "tp" => Storage::Packed,
                _ => Storage::Full,
            };
            let form = Self {
                input,
                output,
                has_real_scalars: matches!(prefix, "Cs" | "Zd"),
                is_typed,
                is_wide,
                is_current: is_current || prefix == "H",
                batching,
                storage,
                conjugates: routine.starts_with('h') || routine.ends_with('c'),
            };
            Some((routine, form))
        })
    }
}
