//! PTX's fundamental types, as they are spelled in declarations and modifiers.

use crate::ir::{Class, Narrow, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    /// `f32` and `f64`.
    Float,
    /// `f16`, and `f16x2` when 32 bits wide.
    Half,
    /// `bf16`, and `bf16x2` when 32 bits wide.
    BFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Kind,
    pub bits: u32,
}

impl Scalar {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const U32: Self = Self::new(Kind::Unsigned, 32);
    pub const S32: Self = Self::new(Kind::Signed, 32);
    pub const U64: Self = Self::new(Kind::Unsigned, 64);
    pub const S64: Self = Self::new(Kind::Signed, 64);
    pub const F32: Self = Self::new(Kind::Float, 32);
    pub const F64: Self = Self::new(Kind::Float, 64);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits }
    }

    pub fn named(name: &str) -> Option<Self> {
        let (kind, bits) = match name {
            "pred" => (Kind::Predicate, 1),
            "f16" => (Kind::Half, 16),
            "f16x2" => (Kind::Half, 32),
            "bf16" => (Kind::BFloat, 16),
            "bf16x2" => (Kind::BFloat, 32),
            "f32" => (Kind::Float, 32),
            "f64" => (Kind::Float, 64),
            "b128" => (Kind::Bits, 128),
            _ => match name.split_at_checked(1)? {
                (letter, bits @ ("8" | "16" | "32" | "64")) => {
                    let kind = match letter {
                        "b" => Kind::Bits,
                        "u" => Kind::Unsigned,
                        "s" => Kind::Signed,
                        _ => return None,
                    };
                    (kind, bits.parse().ok()?)
                }
                _ => return None,
            },
        };
        Some(Self { kind, bits })
    }

    pub fn bytes(self) -> u32 {
        self.bits.div_ceil(8)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Bits | Kind::Unsigned | Kind::Signed)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn narrow(self) -> Option<Narrow> {
        match self.kind {
            Kind::Half => Some(Narrow::Half),
            Kind::BFloat => Some(Narrow::BFloat),
            _ => None,
        }
    }

    /// `f16x2` or `bf16x2`.
    pub fn is_pair(self) -> bool {
        self.narrow().is_some() && self.bits == 32
    }

    /// The micro-op type that holds values of this type. Narrow ones are computed in 32 bits.
    pub fn ty(self) -> Type {
        match (self.kind, self.bits > 32) {
            (Kind::Predicate, _) => Type::Pred,
            (Kind::Float, false) => Type::F32,
            (Kind::Float, true) => Type::F64,
            (Kind::Signed, false) => Type::S32,
            (Kind::Signed, true) => Type::S64,
            (_, false) => Type::U32,
            (_, true) => Type::U64,
        }
    }

    pub fn class(self) -> Class {
        self.ty().class()
    }

    /// The least and greatest values of an integer type.
    pub fn range(self) -> (i128, i128) {
        let magnitude = self.bits.min(64) - u32::from(self.is_signed());
        let greatest = (1i128 << magnitude) - 1;
        (if self.is_signed() { -greatest - 1 } else { 0 }, greatest)
    }
}
