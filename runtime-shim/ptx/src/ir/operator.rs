//! The pure, lane-by-lane operators.

use serde::{Deserialize, Serialize};

use super::Class;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Pred,
    U32,
    S32,
    U64,
    S64,
    F32,
    F64,
}

impl Type {
    /// What `F32` arithmetic gives in place of any NaN, as a GPU does.
    pub const NAN_32: u32 = 0x7fff_ffff;
    /// The same for `F64`.
    pub const NAN_64: u64 = 0xfff8_0000_0000_0000;

    #[inline(always)]
    pub fn class(self) -> Class {
        match self {
            Self::Pred => Class::Pred,
            Self::U32 | Self::S32 | Self::F32 => Class::B32,
            Self::U64 | Self::S64 | Self::F64 => Class::B64,
        }
    }

    pub fn bits(self) -> u32 {
        self.class().bits()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S32 | Self::S64)
    }

    /// The type that treats the same bits as an unsigned integer.
    pub fn unsigned(self) -> Self {
        self.class().unsigned()
    }
}

impl Class {
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::B32 => 32,
            Self::B64 => 64,
        }
    }

    /// A value with all of this class's bits set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn unsigned(self) -> Type {
        match self {
            Self::Pred => Type::Pred,
            Self::B32 => Type::U32,
            Self::B64 => Type::U64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rounding {
    /// Ties go to even.
    Nearest,
    Zero,
    Down,
    Up,
}

/// The 16-bit floats. No operator computes in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Narrow {
    Half,
    BFloat,
}

impl Narrow {
    /// What rounding any NaN gives, in either format.
    pub const NAN: u16 = 0x7fff;
}

/// The 8-bit floats. E4M3 has no infinity, and its NaN has all bits set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tiny {
    E4M3,
    E5M2,
}

impl Tiny {
    /// The fraction's bits, the exponent's bias and the greatest finite value.
    pub fn parameters(self) -> (i32, i32, f64) {
        match self {
            Self::E4M3 => (3, 7, 448.0),
            Self::E5M2 => (2, 15, 57344.0),
        }
    }

    /// Scaled by this and shifted by that, a magnitude has the bits of an `f16`.
    pub fn as_half(self) -> (f64, u64) {
        let (fraction_bits, bias, _) = self.parameters();
        (2f64.powi(bias - 15), 10 - fraction_bits as u64)
    }
}

/// A comparison, as the set of outcomes for which it is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Condition(u8);

impl Condition {
    pub const LT: Self = Self(1);
    pub const EQ: Self = Self(2);
    pub const GT: Self = Self(4);
    /// One side is NaN.
    pub const UNORDERED: Self = Self(8);
    pub const LE: Self = Self::LT.or(Self::EQ);
    pub const GE: Self = Self::GT.or(Self::EQ);
    pub const NE: Self = Self::LT.or(Self::GT);
    pub const ORDERED: Self = Self::NE.or(Self::EQ);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn includes(self, outcome: Self) -> bool {
        self.0 & outcome.0 != 0
    }

    /// The condition without its unordered outcome.
    pub fn ordered(self) -> Self {
        Self(self.0 & Self::ORDERED.0)
    }
}

/// An operator's arguments and result have its op's type, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    Move,
    /// `if c { a } else { b }`, where `c` is a predicate.
    Select,
    /// Gives a predicate.
    Compare(Condition),
    /// Integers wrap; floats round to nearest.
    Add,
    Sub,
    Mul,
    /// An integer divided by zero has all bits set.
    Div,
    /// A float operand that is NaN is ignored, and -0 is less than +0.
    Min,
    Max,
    /// From the type given. Integers are extended as their source type says, or truncated. A float
    /// becomes an integer by rounding toward zero and clamping, with NaN as 0.
    Convert(Type, Rounding),

    /// The upper half of the full integer product.
    MulHigh,
    /// The remainder after dividing by zero is the dividend.
    Rem,
    And,
    Or,
    Xor,
    /// The amount is a `U32`. One beyond the width shifts all bits out.
    Shl,
    Shr,
    /// Gives a `U32`.
    PopCount,
    /// Gives a `U32`.
    LeadingZeros,
    BitReverse,
    /// `prmt` in its default mode.
    Permute,
    /// Adds to `c` the products of fields of `a` and `b`, in 32 bits.
    Dot(Dot),

    /// Flips a float's sign bit.
    Neg,
    /// Clears a float's sign bit.
    Abs,
    /// Replaces a subnormal by the zero of its sign, and leaves other bits alone.
    FlushSubnormal,
    Fma,
    Sqrt,
    /// Float arithmetic that does not round to nearest.
    Directed(Arithmetic, Rounding),
    /// `F32` arithmetic under `.ftz`. A subnormal argument counts as zero, and so does a result that
    /// is below the normal range once it is rounded to 24 bits.
    Flushing(Arithmetic),
    /// Within an ulp of `1 / sqrt(a)` in `F32`, by the steps of [`reciprocal_root`].
    ReciprocalRoot,
    /// `ex2.approx.ftz.f32`, by the steps of [`exp2`].
    Exp2,
    RoundToIntegral(Rounding),
    /// The `F32` that equals the `f16` in the lowest 16 bits of a `U32`.
    FromHalf,
    /// Rounds an `F32` to the nearest `f16`, and gives its bits as a `U32`.
    ToHalf,
}

/// The constants by which [`Operator::ReciprocalRoot`] treats a positive normal number. They make
/// every processor give the same bits, which its own estimate would not.
pub mod reciprocal_root {
    /// The first guess `y` has these bits, less half of those of `x`.
    pub const GUESS: u32 = 0x5f1f_fff9;
    /// Then `y × SCALE × (OFFSET - x y²)` has ten right bits, and a step of third order gives all.
    pub const SCALE: f32 = 0.703_952_25;
    pub const OFFSET: f32 = 2.389_244_6;
}

/// The constants of [`Operator::Exp2`].
pub mod exp2 {
    /// At these the exponent field becomes that of zero and of infinity.
    pub const LIMITS: [f32; 2] = [-127.0, 128.0];
    /// 2^x on [0, 1], interpolated at Chebyshev nodes; the constant term is last.
    pub const POLYNOMIAL: [f32; 7] = [
        0.000_208_179,
        0.001_269_217,
        0.009_652_195,
        0.055_496_024,
        0.240_227_2,
        std::f32::consts::LN_2,
        1.0,
    ];
    /// Adding it to a whole number leaves the biased exponent in the lowest bits.
    pub const BIASED: f32 = ((1 << 23) + 127) as f32;
}

/// `dp4a`, with four terms, and `dp2a`, with two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dot {
    pub terms: u8,
    /// The byte of `b` that the first term takes.
    pub first_byte: u8,
    pub signed: [bool; 2],
}

/// Some bits of a word, as a number.
#[derive(Clone, Copy)]
pub struct Field {
    pub position: u32,
    pub length: u32,
    pub signed: bool,
}

impl Dot {
    /// The fields of `a` and of `b` in each term.
    pub fn factors(self) -> impl Iterator<Item = [Field; 2]> {
        let (length, first_byte) = (32 / u32::from(self.terms), u32::from(self.first_byte));
        (0..self.terms.into()).map(move |term: u32| {
            [
                Field { position: term * length, length, signed: self.signed[0] },
                Field { position: (first_byte + term) * 8, length: 8, signed: self.signed[1] },
            ]
        })
    }
}

impl Field {
    #[inline(always)]
    pub fn of(self, word: u32) -> u32 {
        let (raised, unused) = (word << (32 - self.position - self.length), 32 - self.length);
        if self.signed { (raised as i32 >> unused) as u32 } else { raised >> unused }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
}

impl Arithmetic {
    pub fn rounded(self, rounding: Rounding) -> Operator {
        match (self, rounding) {
            (Self::Add, Rounding::Nearest) => Operator::Add,
            (Self::Sub, Rounding::Nearest) => Operator::Sub,
            (Self::Mul, Rounding::Nearest) => Operator::Mul,
            (Self::Div, Rounding::Nearest) => Operator::Div,
            (Self::Fma, Rounding::Nearest) => Operator::Fma,
            (Self::Sqrt, Rounding::Nearest) => Operator::Sqrt,
            _ => Operator::Directed(self, rounding),
        }
    }
}

impl Operator {
    pub fn arity(self) -> usize {
        use Operator::*;
        match self {
            Directed(arithmetic, _) | Flushing(arithmetic) => {
                arithmetic.rounded(Rounding::Nearest).arity()
            }
            Move | Convert(..) | PopCount | LeadingZeros | BitReverse | Neg | Abs | Sqrt
            | FlushSubnormal | ReciprocalRoot | Exp2 | RoundToIntegral(_) | FromHalf | ToHalf => 1,
            Compare(_) | Add | Sub | Mul | Div | Min | Max | MulHigh | Rem | And | Or | Xor
            | Shl | Shr => 2,
            Select | Permute | Dot(_) | Fma => 3,
        }
    }

    /// The type of the argument at `index`, in an op of type `ty`.
    pub fn argument_type(self, ty: Type, index: usize) -> Type {
        match (self, index) {
            (Self::Convert(from, _), _) => from,
            (Self::Select, 2) => Type::Pred,
            (Self::Shl | Self::Shr, 1) | (Self::FromHalf, _) => Type::U32,
            _ => ty,
        }
    }

    /// Whether it can tell a subnormal from zero, or give one.
    pub fn needs_subnormals(self, ty: Type) -> bool {
        use Operator::*;
        match self {
            Move | Select | Neg | Abs | FlushSubnormal | Flushing(_) | Exp2 | FromHalf | ToHalf => {
                false
            }
            Compare(Condition::ORDERED | Condition::UNORDERED) => false,
            Convert(from, _) => from.is_float() && ty.is_float(),
            _ => ty.is_float(),
        }
    }

    pub fn result_type(self, ty: Type) -> Type {
        match self {
            Self::Compare(_) => Type::Pred,
            Self::PopCount | Self::LeadingZeros | Self::ToHalf => Type::U32,
            _ => ty,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// Counts up to the argument, then wraps to zero.
    Increment,
    /// Counts down to zero, then wraps to the argument.
    Decrement,
    Exchange,
    CompareExchange,
    /// These three work on each 16-bit float in the access.
    AddHalves(Narrow),
    MinHalves(Narrow),
    MaxHalves(Narrow),
    /// Adds to an [`mbarrier`](super::mbarrier), and starts its next phase if nothing is awaited.
    Arrive,
}
