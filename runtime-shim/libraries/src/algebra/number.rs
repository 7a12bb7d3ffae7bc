//! The types in which numbers are stored, and those in which they are computed.

use num_complex::{Complex, ComplexFloat};
use num_traits::NumAssign;

use crate::call::{Failure, Result};

/// It holds any number of any type exactly.
pub type Wide = Complex<f64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    F16,
    Bf16,
    F32,
    F64,
    I8,
    U8,
    I32,
}

/// `cudaDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataType {
    pub scalar: Scalar,
    pub is_complex: bool,
}

/// Each with the number of its real type, and of its complex one.
const NUMBERS: [(Scalar, u32, u32); 7] = [
    (Scalar::F32, 0, 4),
    (Scalar::F64, 1, 5),
    (Scalar::F16, 2, 6),
    (Scalar::I8, 3, 7),
    (Scalar::U8, 8, 9),
    (Scalar::I32, 10, 11),
    (Scalar::Bf16, 14, 15),
];
const LAST_NUMBER: u32 = 33;

impl Scalar {
    pub const fn real(self) -> DataType {
        DataType { scalar: self, is_complex: false }
    }

    pub const fn complex(self) -> DataType {
        DataType { scalar: self, is_complex: true }
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::I8 | Self::U8 | Self::I32)
    }
}

impl DataType {
    pub fn numbered(number: u32) -> Result<Self> {
        match NUMBERS.iter().find(|known| known.1 == number || known.2 == number) {
            Some(&(scalar, real, _)) => Ok(Self { scalar, is_complex: number != real }),
            None if number <= LAST_NUMBER => {
                Err(Failure::Lacks("a float of 8 bits or fewer, or an integer of 4, 16 or 64"))
            }
            None => Err(Failure::Invalid(format!("{number} is no cudaDataType"))),
        }
    }

    pub fn size(self) -> usize {
        self.scalar.size() << u8::from(self.is_complex)
    }

    pub fn real(self) -> Self {
        self.scalar.real()
    }
}

pub trait Number: ComplexFloat + NumAssign + Default + Send + Sync + 'static {
    const TYPE: DataType;

    /// A real type drops the imaginary part.
    fn of(value: Wide) -> Self;
    fn wide(self) -> Wide;

    fn of_real(value: f64) -> Self {
        Self::of(value.into())
    }

    fn conjugated_if(self, condition: bool) -> Self {
        if condition { self.conj() } else { self }
    }
}

macro_rules! numbers {
    ($($real:ident $scalar:ident)*) => {$(
        impl Number for $real {
            const TYPE: DataType = Scalar::$scalar.real();

            #[inline(always)]
            fn of(value: Wide) -> Self {
                value.re as $real
            }

            #[inline(always)]
            fn wide(self) -> Wide {
                Wide::new(self.into(), 0.0)
            }
        }

        impl Number for Complex<$real> {
            const TYPE: DataType = Scalar::$scalar.complex();

            #[inline(always)]
            fn of(value: Wide) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            #[inline(always)]
            fn wide(self) -> Wide {
                Wide::new(self.re.into(), self.im.into())
            }
        }
    )*};
}

numbers!(f32 F32 f64 F64);

/// Calls a generic function with the least [`Number`] that holds a data type.
macro_rules! in_own_type {
    ($type:expr, $function:ident $arguments:tt) => {{
        use $crate::algebra::Scalar::{F64, I32};
        match (matches!($type.scalar, F64 | I32), $type.is_complex) {
            (false, false) => $function::<f32> $arguments,
            (true, false) => $function::<f64> $arguments,
            (false, true) => $function::<num_complex::Complex<f32>> $arguments,
            (true, true) => $function::<num_complex::Complex<f64>> $arguments,
        }
    }};
}

/// The same in double precision, for work that waits for memory anyway.
macro_rules! in_wide_type {
    ($type:expr, $function:ident $arguments:tt) => {
        match $type.is_complex {
            false => $function::<f64> $arguments,
            true => $function::<$crate::algebra::Wide> $arguments,
        }
    };
}

pub(crate) use {in_own_type, in_wide_type};
