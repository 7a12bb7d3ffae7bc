//! Floats narrower than `f32`. They are widened to compute with, and the result is rounded back.

use super::Builder;
use super::float::literal;
use crate::ir::Operator::{Abs, Add, And, Convert, FromHalf, Max, Mul, Or, Shl, Shr, Sub, ToHalf};
use crate::ir::Type::{F32, F64, Pred, S32, U32};
use crate::ir::{Condition, Narrow, Operand, Rounding, Tiny, Type};

const SIGN_16: u64 = 0x8000;

impl Builder<'_> {
    /// The `f32` that the lowest 16 bits stand for.
    pub fn widen(&mut self, format: Narrow, bits: Operand) -> Operand {
        match format {
            Narrow::Half => self.op(FromHalf, F32, &[bits]),
            Narrow::BFloat => self.op_imm(Shl, U32, bits, 16),
        }
    }

    /// Rounds an `f32` to 16 bits, with zeros above them.
    pub fn narrow(&mut self, format: Narrow, rounding: Rounding, value: Operand) -> Operand {
        let nearest = match format {
            Narrow::Half => self.op(ToHalf, F32, &[value]),
            Narrow::BFloat => {
                let rounded = self.drop_bits(value, 16, Some(Rounding::Nearest));
                self.op_imm(Shr, U32, rounded, 16)
            }
        };
        if rounding == Rounding::Nearest {
            return nearest;
        }
        // Where the nearest value lies on the wrong side, its neighbour is the answer.
        let reached = self.widen(format, nearest);
        let [is_below, is_above] =
            [Condition::LT, Condition::GT].map(|side| self.compare(side, F32, reached, value));
        let is_negative = self.compare(Condition::LT, S32, value, Operand::ZERO);
        let is_wrong = match rounding {
            Rounding::Down => is_above,
            Rounding::Up => is_below,
            _ => self.select(Pred, is_negative, is_below, is_above),
        };
        let is_too_small = self.select(Pred, is_negative, is_above, is_below);
        let step = self.select(U32, is_too_small, Operand::Imm(1), Operand::Imm(u64::MAX));
        let neighbour = self.op(Add, U32, &[nearest, step]);
        self.select(U32, is_wrong, neighbour, nearest)
    }

    /// Rounds away the lowest bits of an `f32`: to nearest, toward zero, or for `None` to nearest
    /// with ties away from zero.
    pub fn drop_bits(&mut self, value: Operand, count: u32, rounding: Option<Rounding>) -> Operand {
        let (half, kept) = (1 << (count - 1), u64::MAX << count);
        let raised = match rounding {
            None => self.op_imm(Add, U32, value, half),
            Some(Rounding::Nearest) => {
                let is_odd = self.field(value, count, 1, false);
                let bias = self.op_imm(Add, U32, is_odd, half - 1);
                self.op(Add, U32, &[value, bias])
            }
            Some(_) => value,
        };
        let is_nan = self.compare(Condition::UNORDERED, F32, value, value);
        let chosen = self.select(U32, is_nan, Operand::Imm(Type::NAN_32.into()), raised);
        self.op_imm(And, U32, chosen, kept)
    }

    /// `x + y`, two floats of type `ty`, as an `f32` that is rounded toward zero and then made odd
    /// if it is inexact. Rounding that to a narrow format is the same as rounding the exact sum.
    pub fn sum_rounded_to_odd(&mut self, ty: Type, x: Operand, y: Operand) -> Operand {
        let sum = self.op(Add, ty, &[x, y]);
        let y_part = self.op(Sub, ty, &[sum, x]);
        let x_part = self.op(Sub, ty, &[sum, y_part]);
        let errors = [self.op(Sub, ty, &[x, x_part]), self.op(Sub, ty, &[y, y_part])];
        let (mut nearest, mut excess) = (sum, self.op(Add, ty, &errors));
        if ty == F64 {
            nearest = self.op(Convert(F64, Rounding::Nearest), F32, &[sum]);
            let reached = self.op(Convert(F32, Rounding::Nearest), F64, &[nearest]);
            let lost = self.op(Sub, F64, &[sum, reached]);
            excess = self.op(Add, F64, &[lost, excess]);
        }
        let [is_less, is_more] = [Condition::LT, Condition::GT]
            .map(|side| self.compare(side, ty, excess, Operand::ZERO));
        let is_negative = self.compare(Condition::LT, S32, nearest, Operand::ZERO);
        let went_too_far = self.select(Pred, is_negative, is_more, is_less);
        let smaller = self.op_imm(Sub, U32, nearest, 1);
        let truncated = self.select(U32, went_too_far, smaller, nearest);
        let odd = self.op_imm(Or, U32, truncated, 1);
        let is_inexact = self.op(Or, Pred, &[is_less, is_more]);
        self.select(U32, is_inexact, odd, nearest)
    }

    /// Replaces a subnormal in the lowest 16 bits by the zero of its sign.
    pub fn flush_narrow(&mut self, format: Narrow, bits: Operand) -> Operand {
        let exponent_mask = if format == Narrow::Half { 0x7c00 } else { 0x7f80 };
        let [exponent, sign] =
            [exponent_mask, SIGN_16].map(|mask| self.op_imm(And, U32, bits, mask));
        let is_subnormal = self.compare(Condition::EQ, U32, exponent, Operand::ZERO);
        self.select(U32, is_subnormal, sign, bits)
    }

    /// The `f32` that the lowest 8 bits stand for.
    pub fn widen_tiny(&mut self, format: Tiny, bits: Operand) -> Operand {
        let (scale, shift) = format.as_half();
        let magnitude = self.op_imm(And, U32, bits, 0x7f);
        let half = self.op_imm(Shl, U32, magnitude, shift);
        let scaled = self.widen(Narrow::Half, half);
        let size = self.op(Mul, F32, &[scaled, literal(F32, 1.0 / scale)]);
        let sign = self.op_imm(Shl, U32, bits, 24);
        let value = self.copy_sign(F32, size, sign);
        // E4M3 has no infinity, and only this NaN.
        let is_nan = self.compare(Condition::EQ, U32, magnitude, Operand::Imm(0x7f));
        self.select(F32, is_nan, Operand::Imm(Type::NAN_32.into()), value)
    }

    /// Rounds an `f32` to the nearest finite value of 8 bits, with zeros above them.
    pub fn narrow_tiny(&mut self, format: Tiny, value: Operand) -> Operand {
        let ((fraction_bits, bias, greatest), (scale, shift)) =
            (format.parameters(), format.as_half());
        let size = self.op(Abs, F32, &[value]);
        let size = self.limit(size, Condition::GT, greatest);
        // Adding a number whose last place is the format's does the rounding.
        let power = self.op(And, U32, &[size, literal(F32, f64::INFINITY)]);
        let power = self.op(Max, U32, &[power, literal(F32, 2f64.powi(1 - bias))]);
        let coarse = self.op(Mul, F32, &[power, literal(F32, 2f64.powi(23 - fraction_bits))]);
        let sum = self.op(Add, F32, &[size, coarse]);
        let rounded = self.op(Sub, F32, &[sum, coarse]);
        let scaled = self.op(Mul, F32, &[rounded, literal(F32, scale)]);
        let half = self.op(ToHalf, F32, &[scaled]);
        let magnitude = self.field(half, shift as u32, 7, false);
        let sign = self.op_imm(Shr, U32, value, 31);
        let bits = self.join(&[magnitude, sign], 7);
        let is_nan = self.compare(Condition::UNORDERED, F32, value, value);
        self.select(U32, is_nan, Operand::Imm(0x7f), bits)
    }

    /// The lowest `count` parts of a word, each of `bits` bits and with unspecified ones above.
    pub fn split(&mut self, word: Operand, count: u32, bits: u32) -> Vec<Operand> {
        let part = |index| match index {
            0 => word,
            _ => self.op_imm(Shr, U32, word, (index * bits).into()),
        };
        (0..count).map(part).collect()
    }

    /// Packs zero-extended parts of `bits` bits into a word, the first lowest.
    pub fn join(&mut self, parts: &[Operand], bits: u32) -> Operand {
        let mut word = parts[0];
        for (index, &part) in (1..).zip(&parts[1..]) {
            let placed = self.op_imm(Shl, U32, part, (index * bits).into());
            word = self.op(Or, U32, &[word, placed]);
        }
        word
    }
}
