//! The transcendental `.approx.f32` instructions, as polynomials in micro-ops.
//!
//! PTX bounds their error and fixes no bits. Spelling them out here makes the interpreter and the
//! JIT agree to the bit, and lets both use vector arithmetic.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E, PI};

use super::float::{Sources, literal};
use super::{Builder, Failure, Instr, Lowered};
use crate::ir::Operator::{self, Abs, Add, Div, Exp2, Fma, Mul, RoundToIntegral, Shl, Shr, Sub};
use crate::ir::Type::{F32, S32};
use crate::ir::{Arithmetic, Condition, Operand, Rounding, Type};
use crate::scalar::Scalar;

/// log2(1 + x) / x on [√½ - 1, √2 - 1], interpolated at Chebyshev nodes; the constant term is first.
const LOG2: [f64; 9] = [
    1.442_695_004,
    -0.721_347_468,
    0.480_910_753,
    -0.360_693_268,
    0.287_903_261,
    -0.239_169_881,
    0.216_078_226,
    -0.205_861_880,
    0.123_109_685,
];
const FRACTION_BITS: u64 = 23;

pub fn function(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("approx", ())])?;
    let Sources { scalar: Scalar::F32, flush, args } = Sources::unflushed(b, instr, 1)? else {
        return Err(Failure::Unsupported);
    };
    let x = b.flush_if(flush && instr.opcode() != "ex2", args[0]);
    let value = match instr.opcode() {
        "ex2" if flush => b.op(Exp2, F32, &[x]),
        "ex2" => exp2(b, x),
        "lg2" => log2(b, x, flush),
        "sin" => sine_or_cosine(b, x, 1, flush),
        "cos" => sine_or_cosine(b, x, 0, flush),
        _ => tanh(b, x),
    };
    b.write(instr.operand(0)?, Scalar::F32, value)
}

fn single(value: f64) -> Operand {
    literal(F32, value)
}

fn polynomial(b: &mut Builder, x: Operand, coefficients: &[f64]) -> Operand {
    let terms = coefficients.iter().rev().map(|&coefficient| single(coefficient));
    terms.reduce(|sum, term| b.op(Fma, F32, &[sum, x, term])).unwrap_or(Operand::ZERO)
}

pub fn exp2(b: &mut Builder, x: Operand) -> Operand {
    let is_subnormal = b.compare(Condition::LT, F32, x, single(-126.0));
    let raised = b.op(Add, F32, &[x, single(32.0)]);
    let x = b.select(F32, is_subnormal, raised, x);
    let power = b.op(Exp2, F32, &[x]);
    let scale = b.select(F32, is_subnormal, single(2f64.powi(-32)), single(1.0));
    b.op(Mul, F32, &[power, scale])
}

fn log2(b: &mut Builder, x: Operand, flushed: bool) -> Operand {
    let (normal, bias) = if flushed {
        (x, Operand::ZERO)
    } else {
        let is_subnormal = b.compare(Condition::LT, F32, x, single(f32::MIN_POSITIVE.into()));
        let raised = b.op(Mul, F32, &[x, single(2f64.powi(24))]);
        (
            b.select(F32, is_subnormal, raised, x),
            b.select(S32, is_subnormal, Operand::Imm(24), Operand::ZERO),
        )
    };
    // x = 2^exponent × mantissa, with the mantissa between √½ and √2.
    let shifted = b.op(Sub, S32, &[normal, single(FRAC_1_SQRT_2)]);
    let exponent = b.op_imm(Shr, S32, shifted, FRACTION_BITS);
    let exponent_field = b.op_imm(Shl, S32, exponent, FRACTION_BITS);
    let mantissa = b.op(Sub, S32, &[normal, exponent_field]);
    let exponent = b.op(Sub, S32, &[exponent, bias]);
    let exponent = b.op(Operator::Convert(S32, Rounding::Nearest), F32, &[exponent]);
    let offset = b.op(Sub, F32, &[mantissa, single(1.0)]);
    let slope = polynomial(b, offset, &LOG2);
    let mut value = b.op(Fma, F32, &[slope, offset, exponent]);
    for (condition, bound, result) in [
        (Condition::EQ, f64::INFINITY, single(f64::INFINITY)),
        (Condition::EQ, 0.0, single(f64::NEG_INFINITY)),
        (Condition::LT.or(Condition::UNORDERED), 0.0, Operand::Imm(Type::NAN_32.into())),
    ] {
        let applies = b.compare(condition, F32, x, single(bound));
        value = b.select(F32, applies, result, value);
    }
    value
}

/// Sums the Taylor series whose first term has the power `first`: 1 for sine and 0 for cosine.
fn sine_or_cosine(b: &mut Builder, x: Operand, first: i32, flush: bool) -> Operand {
    let nearest = RoundToIntegral(Rounding::Nearest);
    let half_turns = b.calculate(Arithmetic::Mul, flush, &[x, single(FRAC_1_PI)]);
    let whole = b.op(nearest, F32, &[half_turns]);
    // Adding +0 keeps the sign of a zero argument through the subtraction.
    let whole = b.op(Add, F32, &[whole, Operand::ZERO]);
    let rest = b.op(Sub, F32, &[half_turns, whole]);
    let square = b.op(Mul, F32, &[rest, rest]);
    let coefficient = |power: i32| {
        (-1f64).powi(power / 2) * PI.powi(power) / (1..=power).map(f64::from).product::<f64>()
    };
    let coefficients: Vec<f64> = (first..=12).step_by(2).map(coefficient).collect();
    let mut value = polynomial(b, square, &coefficients);
    if first == 1 {
        value = b.op(Mul, F32, &[value, rest]);
    }
    let turns = b.op(Mul, F32, &[whole, single(0.5)]);
    let whole_turns = b.op(nearest, F32, &[turns]);
    let is_even = b.compare(Condition::EQ, F32, turns, whole_turns);
    let sign = b.select(F32, is_even, single(1.0), single(-1.0));
    b.op(Mul, F32, &[value, sign])
}

pub fn tanh(b: &mut Builder, x: Operand) -> Operand {
    let doubled = b.op(Mul, F32, &[x, single(2.0 * LOG2_E)]);
    let power = b.op(Exp2, F32, &[doubled]);
    let divisor = b.op(Add, F32, &[power, single(1.0)]);
    let gap = b.op(Div, F32, &[single(2.0), divisor]);
    let value = b.op(Sub, F32, &[single(1.0), gap]);
    // Near zero the subtraction loses more than tanh x ≈ x does.
    let size = b.op(Abs, F32, &[x]);
    let is_small = b.compare(Condition::LT, F32, size, single(1.0 / 128.0));
    b.select(F32, is_small, x, value)
}
