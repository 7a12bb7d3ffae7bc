//! Float arithmetic and conversion in the rounding modes and formats that Rust lacks.

use std::cmp::Ordering;

use cleave_ptx::ir::{Arithmetic, Narrow, Rounding, Tiny, Type};
use half::{bf16, f16};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::lanes::Canonical;
use crate::lanes::Value;

/// The bits of the result; any NaN may stand for NaN.
pub fn directed(arithmetic: Arithmetic, ty: Type, rounding: Rounding, args: [u64; 3]) -> u64 {
    match (ty, arithmetic) {
        (Type::F32, _) => {
            single(arithmetic, rounding, args.map(|arg| f32::from_raw(arg).into())).raw()
        }
        (_, Arithmetic::Sqrt) => double_root(f64::from_raw(args[0]), rounding).raw(),
        _ => {
            let ([a, b, c], round) =
                (args.map(|arg| Double::from_bits(arg.into())), mode(rounding));
            let result = match arithmetic {
                Arithmetic::Add => a.add_r(b, round),
                Arithmetic::Sub => a.sub_r(b, round),
                Arithmetic::Mul => a.mul_r(b, round),
                Arithmetic::Div => a.div_r(b, round),
                _ => a.mul_add_r(b, c, round),
            };
            result.value.to_bits() as u64
        }
    }
}

/// Converts an integer or a float to a float.
pub fn convert(from: Type, to: Type, rounding: Rounding, bits: u64) -> u64 {
    fn to_float<F: Float>(from: Type, round: Round, bits: u64) -> u64
    where
        Single: FloatConvert<F>,
        Double: FloatConvert<F>,
    {
        let result: rustc_apfloat::StatusAnd<F> = match from {
            Type::F32 => Single::from_bits(bits.into()).convert_r(round, &mut false),
            Type::F64 => Double::from_bits(bits.into()).convert_r(round, &mut false),
            Type::S32 => F::from_i128_r((bits as i32).into(), round),
            Type::S64 => F::from_i128_r((bits as i64).into(), round),
            _ => F::from_u128_r(bits.into(), round),
        };
        result.value.to_bits() as u64
    }
    match to {
        Type::F32 => {
            f32::from_raw(to_float::<Single>(from, mode(rounding), bits)).canonical().raw()
        }
        _ => f64::from_raw(to_float::<Double>(from, mode(rounding), bits)).canonical().raw(),
    }
}

#[inline(always)]
pub fn widen(format: Narrow, bits: u16) -> f32 {
    match format {
        // Without branches, so that a loop over lanes is vectorised.
        Narrow::Half => {
            let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
            let size = match magnitude {
                ..0x400 => (magnitude as i32 as f32 / (1 << 24) as f32).to_bits(),
                0x7c00.. => magnitude << 13 | f32::INFINITY.to_bits(),
                _ => (magnitude << 13) + ((127 - 15) << 23),
            };
            f32::from_bits(sign | size).canonical()
        }
        Narrow::BFloat => bf16::from_bits(bits).to_f32().canonical(),
    }
}

#[inline(always)]
pub fn widen_tiny(format: Tiny, bits: u8) -> f32 {
    let (scale, shift) = format.as_half();
    let half = u16::from(bits & 0x80) << 8 | u16::from(bits & 0x7f) << shift;
    if bits & 0x7f == 0x7f { f32::NAN } else { widen(Narrow::Half, half) * (1.0 / scale) as f32 }
}

/// Rounds to nearest.
#[inline(always)]
pub fn narrow(format: Narrow, value: f32) -> u16 {
    match format {
        _ if value.is_nan() => Narrow::NAN,
        Narrow::Half => f16::from_f32(value).to_bits(),
        Narrow::BFloat => bf16::from_f32(value).to_bits(),
    }
}

fn mode(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

/// `expf` rounds down, so `f32` has a path much quicker than soft floats. In `f64` a product is
/// exact, the error of a sum can be recovered, and no inexact quotient or root lands on an `f32`.
fn single(arithmetic: Arithmetic, rounding: Rounding, [a, b, c]: [f64; 3]) -> f32 {
    let sum = |x: f64, y: f64| {
        let total = x + y;
        if total == 0.0 && rounding == Rounding::Down {
            // Rounding down, terms that cancel give -0.
            return (-(-x - y), 0.0);
        }
        let y_part = total - x;
        (total, (x - (total - y_part)) + (y - y_part))
    };
    let (value, error) = match arithmetic {
        Arithmetic::Add => sum(a, b),
        Arithmetic::Sub => sum(a, -b),
        Arithmetic::Fma => sum(a * b, c),
        Arithmetic::Mul => (a * b, 0.0),
        Arithmetic::Div => (a / b, 0.0),
        Arithmetic::Sqrt => (a.sqrt(), 0.0),
    };
    let nearest = value as f32;
    let excess = value - f64::from(nearest);
    let excess = if excess == 0.0 { error } else { excess };
    match correction(rounding, excess, value < 0.0) {
        Ordering::Less => nearest.next_down(),
        Ordering::Equal => nearest,
        Ordering::Greater => nearest.next_up(),
    }
}

fn double_root(square: f64, rounding: Rounding) -> f64 {
    let nearest = square.sqrt();
    // Scaling up a small square keeps the residual from underflowing.
    let scale = if square < 1.0 { 2f64.powi(200) } else { 1.0 };
    let root = nearest * scale;
    match correction(rounding, root.mul_add(-root, square * scale * scale), false) {
        Ordering::Less => nearest.next_down(),
        Ordering::Equal => nearest,
        Ordering::Greater => nearest.next_up(),
    }
}

/// Which way to step from the nearest value, given by how much the exact one exceeds it.
fn correction(rounding: Rounding, excess: f64, is_negative: bool) -> Ordering {
    let toward = match rounding {
        Rounding::Nearest => Ordering::Equal,
        Rounding::Up => Ordering::Greater,
        Rounding::Zero if is_negative => Ordering::Greater,
        Rounding::Zero | Rounding::Down => Ordering::Less,
    };
    if excess.partial_cmp(&0.0) == Some(toward) { toward } else { Ordering::Equal }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_as_the_half_crate_has_it() {
        for bits in 0..=u16::MAX {
            assert_eq!(
                widen(Narrow::Half, bits).raw(),
                f16::from_bits(bits).to_f32().canonical().raw()
            );
        }
    }
}
