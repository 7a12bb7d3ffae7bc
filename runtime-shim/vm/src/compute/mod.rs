//! The pure operators. Each is a loop over all 32 lanes, written for the compiler to vectorise.

pub mod combine;
pub mod rounding;

use cleave_ptx::ir::{
    self, Arithmetic, Condition, Dot, Narrow, Operand, Operator, Reg, Rounding, Type,
};

use crate::lanes::{Canonical, Mask, Registers, Value, each, has, mask_where, members};

/// One op's operands and result.
struct Computation<'r, 'a> {
    registers: &'r mut Registers<'a>,
    mask: Mask,
    dst: Reg,
    args: [Operand; 3],
}

macro_rules! integer {
    ($op:ident, $operator:ident, $int:ty, $double:ty) => {
        match $operator {
            Operator::Compare(condition) => $op.compare::<$int>(condition),
            Operator::Div => {
                $op.active(|[a, b, _]: [$int; 3]| if b == 0 { !0 } else { a.wrapping_div(b) })
            }
            Operator::Rem => {
                $op.active(|[a, b, _]: [$int; 3]| if b == 0 { a } else { a.wrapping_rem(b) })
            }
            Operator::Min => $op.binary(<$int>::min),
            Operator::Max => $op.binary(<$int>::max),
            Operator::MulHigh => $op.binary(|a: $int, b: $int| {
                ((<$double>::from(a) * <$double>::from(b)) >> <$int>::BITS) as $int
            }),
            _ => $op.binary(<$int>::unbounded_shr),
        }
    };
}

/// The operators that do not depend on a type's sign, or on whether it is a float.
macro_rules! bitwise {
    ($op:ident, $operator:ident, $bits:ty) => {
        match $operator {
            Operator::Move => $op.unary(|a: $bits| a),
            Operator::Select => $op.select::<$bits>(),
            Operator::Add => $op.binary(<$bits>::wrapping_add),
            Operator::Sub => $op.binary(<$bits>::wrapping_sub),
            Operator::Mul => $op.binary(<$bits>::wrapping_mul),
            Operator::And => $op.binary(|a: $bits, b: $bits| a & b),
            Operator::Or => $op.binary(|a: $bits, b: $bits| a | b),
            Operator::Xor => $op.binary(|a: $bits, b: $bits| a ^ b),
            Operator::Shl => $op.binary(<$bits>::unbounded_shl),
            Operator::PopCount => $op.unary(<$bits>::count_ones),
            Operator::LeadingZeros => $op.unary(<$bits>::leading_zeros),
            Operator::BitReverse => $op.unary(<$bits>::reverse_bits),
            Operator::Neg => $op.unary(|a: $bits| a ^ !(<$bits>::MAX >> 1)),
            Operator::Abs => $op.unary(|a: $bits| a & (<$bits>::MAX >> 1)),
            other => unreachable!("{other:?} is not an integer operator"),
        }
    };
}

macro_rules! float {
    ($op:ident, $operator:ident, $ty:ident, $float:ty) => {{
        // Joining the bits of equal values orders -0 below +0.
        let extreme = |a: $float, b: $float, a_wins: bool, joined: u64| {
            let chosen = if a_wins || b.is_nan() { a } else { b };
            if a == b { <$float>::from_raw(joined) } else { chosen.canonical() }
        };
        match $operator {
            Operator::Compare(condition) => $op.compare::<$float>(condition),
            Operator::Add => $op.binary(|a: $float, b: $float| (a + b).canonical()),
            Operator::Sub => $op.binary(|a: $float, b: $float| (a - b).canonical()),
            Operator::Mul => $op.binary(|a: $float, b: $float| (a * b).canonical()),
            Operator::Div => $op.binary(|a: $float, b: $float| (a / b).canonical()),
            Operator::Min => $op.binary(|a: $float, b| extreme(a, b, a < b, a.raw() | b.raw())),
            Operator::Max => $op.binary(|a: $float, b| extreme(a, b, a > b, a.raw() & b.raw())),
            Operator::Fma => $op.ternary(|a: $float, b, c| a.mul_add(b, c).canonical()),
            // LLVM drops the choice of NaN from `a.sqrt().canonical()`.
            Operator::Sqrt => $op.unary(|a: $float| {
                if a >= 0.0 { a.abs().sqrt().copysign(a) } else { <$float>::NAN.canonical() }
            }),
            Operator::FlushSubnormal => $op.unary(|a: $float| {
                if a.abs() < <$float>::MIN_POSITIVE { (0.0 as $float).copysign(a) } else { a }
            }),
            Operator::RoundToIntegral(rounding) => match rounding {
                Rounding::Nearest => $op.unary(|a: $float| a.round_ties_even().canonical()),
                Rounding::Zero => $op.unary(|a: $float| a.trunc().canonical()),
                Rounding::Down => $op.unary(|a: $float| a.floor().canonical()),
                Rounding::Up => $op.unary(|a: $float| a.ceil().canonical()),
            },
            Operator::Directed(arithmetic, mode) => $op.active(|args: [$float; 3]| {
                let bits = rounding::directed(arithmetic, $ty, mode, args.map(Value::raw));
                <$float>::from_raw(bits).canonical()
            }),
            other => unreachable!("{other:?} is not a float operator"),
        }
    }};
}

/// Conversions that Rust's `as` gets right: to integers, and to floats by rounding to nearest.
macro_rules! cast {
    ($op:ident, $to:ident, $from:ty) => {
        match $to {
            Type::U32 => $op.unary(|a: $from| a as u32),
            Type::S32 => $op.unary(|a: $from| a as i32),
            Type::U64 => $op.unary(|a: $from| a as u64),
            Type::S64 => $op.unary(|a: $from| a as i64),
            Type::F32 => $op.unary(|a: $from| (a as f32).canonical()),
            Type::F64 => $op.unary(|a: $from| (a as f64).canonical()),
            Type::Pred => unreachable!("nothing converts to a predicate"),
        }
    };
}

/// Runs an operator and writes its result to the lanes in `mask`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn run(
    registers: &mut Registers,
    mask: Mask,
    operator: Operator,
    ty: Type,
    dst: Reg,
    args: [Operand; 3],
) {
    use Operator::*;
    let op = Computation { registers, mask, dst, args };
    let is_sign_blind = !matches!(operator, Compare(_) | Div | Rem | Min | Max | MulHigh | Shr);
    let is_arithmetic = ty.is_float() && !matches!(operator, Move | Select | Neg | Abs);
    match (operator, ty) {
        (_, Type::Pred) => op.logic(operator),
        (Convert(from, rounding), _) => convert(op, from, ty, rounding),
        (FromHalf, _) => op.unary(|bits: u32| rounding::widen(Narrow::Half, bits as u16)),
        (ToHalf, _) => op.unary(|a: f32| u32::from(rounding::narrow(Narrow::Half, a))),
        (Dot(dot), _) => op.dot(dot),
        (Permute, _) => op.ternary(permute),
        (Flushing(arithmetic), _) => match arithmetic {
            Arithmetic::Add => op.flushing(|a, b, _| (a + b, 2.0 * (a + b))),
            Arithmetic::Sub => op.flushing(|a, b, _| (a - b, 2.0 * (a - b))),
            Arithmetic::Mul => op.flushing(|a, b, _| (a * b, 2.0 * a * b)),
            Arithmetic::Div => op.flushing(|a, b, _| (a / b, 2.0 * a / b)),
            Arithmetic::Fma => {
                op.flushing(|a, b, c| (a.mul_add(b, c), (2.0 * a).mul_add(b, 2.0 * c)))
            }
            Arithmetic::Sqrt => op.flushing(|a, _, _| (root(a), 1.0)),
        },
        (Exp2, _) => op.unary(exp2),
        (ReciprocalRoot, _) => op.unary(reciprocal_root),
        (_, Type::F32) if is_arithmetic => float!(op, operator, ty, f32),
        (_, Type::F64) if is_arithmetic => float!(op, operator, ty, f64),
        (_, Type::S32) if !is_sign_blind => integer!(op, operator, i32, i64),
        (_, Type::U32) if !is_sign_blind => integer!(op, operator, u32, u64),
        (_, Type::S64) if !is_sign_blind => integer!(op, operator, i64, i128),
        (_, Type::U64) if !is_sign_blind => integer!(op, operator, u64, u128),
        (_, Type::U32 | Type::S32 | Type::F32) => bitwise!(op, operator, u32),
        (_, Type::U64 | Type::S64 | Type::F64) => bitwise!(op, operator, u64),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[allow(clippy::unnecessary_cast, reason = "the macro covers every pair of types")]
fn convert(op: Computation, from: Type, to: Type, rounding: Rounding) {
    if to.is_float() && rounding != Rounding::Nearest {
        let values = op.registers.read_raw(op.args[0]);
        let converted = each(|lane| rounding::convert(from, to, rounding, values[lane]));
        return op.registers.write_raw(op.dst, op.mask, converted);
    }
    match from {
        Type::U32 => cast!(op, to, u32),
        Type::S32 => cast!(op, to, i32),
        Type::U64 => cast!(op, to, u64),
        Type::S64 => cast!(op, to, i64),
        Type::F32 => cast!(op, to, f32),
        Type::F64 => cast!(op, to, f64),
        Type::Pred => unreachable!("a predicate converts to nothing"),
    }
}

/// LLVM drops the choice of NaN from `a.sqrt().canonical()`.
#[inline(always)]
fn root(a: f32) -> f32 {
    if a >= 0.0 { a.abs().sqrt().copysign(a) } else { f32::NAN.canonical() }
}

#[inline(always)]
fn exp2(x: f32) -> f32 {
    use ir::exp2::{BIASED, LIMITS, POLYNOMIAL};
    let x = x.clamp(LIMITS[0], LIMITS[1]);
    let (whole, [first, rest @ ..]) = (x.floor(), POLYNOMIAL);
    let power = rest.into_iter().fold(first, |sum, term| sum.mul_add(x - whole, term));
    (power * f32::from_bits((whole + BIASED).to_bits() << 23)).canonical()
}

#[inline(always)]
fn reciprocal_root(x: f32) -> f32 {
    use ir::reciprocal_root::{GUESS, OFFSET, SCALE};
    let y = f32::from_bits(GUESS.wrapping_sub(x.to_bits() >> 1));
    let y = y * SCALE * (x * y).mul_add(-y, OFFSET);
    let error = (x * y).mul_add(-y, 1.0);
    let refined = (y * error).mul_add(error.mul_add(0.375, 0.5), y);
    if (f32::MIN_POSITIVE..=f32::MAX).contains(&x) { refined } else { (1.0 / root(x)).canonical() }
}

/// Picks four of eight bytes. A selector's top bit asks for the byte's sign in place of the byte.
#[inline(always)]
fn permute(low: u32, high: u32, selectors: u32) -> u32 {
    let mut result = 0;
    for place in 0..4 {
        let selector = selectors >> (4 * place);
        let byte = (if selector & 4 == 0 { low } else { high } >> (8 * (selector & 3))) & 0xff;
        result |= if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff } << (8 * place);
    }
    result
}

impl Computation<'_, '_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unary<A: Value, R: Value>(self, f: impl Fn(A) -> R) {
        let a = self.registers.read(self.args[0]);
        self.registers.write(self.dst, self.mask, each(|lane| f(a[lane])));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn binary<A: Value, B: Value>(self, f: impl Fn(A, B) -> A) {
        let (a, b) = (self.registers.read(self.args[0]), self.registers.read(self.args[1]));
        self.registers.write(self.dst, self.mask, each(|lane| f(a[lane], b[lane])));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ternary<A: Value>(self, f: impl Fn(A, A, A) -> A) {
        let (a, b) = (self.registers.read(self.args[0]), self.registers.read(self.args[1]));
        let c = self.registers.read(self.args[2]);
        self.registers.write(self.dst, self.mask, each(|lane| f(a[lane], b[lane], c[lane])));
    }

    /// `f` gives its result, and twice that with one rounding, which tells whether it underflows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn flushing(self, f: impl Fn(f32, f32, f32) -> (f32, f32)) {
        let zero_if = |is_tiny, a: f32| if is_tiny { 0f32.copysign(a) } else { a };
        let flush = |a: f32| zero_if(a.abs() < f32::MIN_POSITIVE, a);
        self.ternary(
            #[inline(always)]
            |a, b, c| {
                let (result, doubled) = f(flush(a), flush(b), flush(c));
                zero_if(doubled.abs() < 2.0 * f32::MIN_POSITIVE, result).canonical()
            },
        );
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dot(self, dot: Dot) {
        let (a, b) = (self.registers.read(self.args[0]), self.registers.read(self.args[1]));
        let mut sums = self.registers.read::<u32>(self.args[2]);
        for [left, right] in dot.factors() {
            sums = each(|lane| {
                sums[lane].wrapping_add(left.of(a[lane]).wrapping_mul(right.of(b[lane])))
            });
        }
        self.registers.write(self.dst, self.mask, sums);
    }

    /// For an operator too slow to run in lanes that do not need it.
    #[inline(never)]
    fn active<A: Value>(self, f: impl Fn([A; 3]) -> A) {
        let [a, b, c] = self.args.map(|arg| self.registers.read::<A>(arg));
        let mut results = a;
        members(self.mask).for_each(|lane| results[lane] = f([a[lane], b[lane], c[lane]]));
        self.registers.write(self.dst, self.mask, results);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select<A: Value>(self) {
        let (a, b) = (self.registers.read::<A>(self.args[0]), self.registers.read(self.args[1]));
        let chosen = self.registers.predicate(self.args[2]);
        let values = each(|lane| if has(chosen, lane) { a[lane] } else { b[lane] });
        self.registers.write(self.dst, self.mask, values);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare<A: Value>(self, condition: Condition) {
        let (a, b) =
            (self.registers.read::<A>(self.args[0]), self.registers.read::<A>(self.args[1]));
        let less = mask_where(|lane| a[lane] < b[lane]);
        let equal = mask_where(|lane| a[lane] == b[lane]);
        let greater = mask_where(|lane| a[lane] > b[lane]);
        let when = |outcome, lanes| if condition.includes(outcome) { lanes } else { 0 };
        let result = when(Condition::LT, less)
            | when(Condition::EQ, equal)
            | when(Condition::GT, greater)
            | when(Condition::UNORDERED, !(less | equal | greater));
        self.registers.write_predicate(self.dst, self.mask, result);
    }

    #[inline(always)]
    fn logic(self, operator: Operator) {
        let [a, b, c] = self.args.map(|arg| self.registers.predicate(arg));
        let result = match operator {
            Operator::Move => a,
            Operator::Select => (a & c) | (b & !c),
            Operator::And => a & b,
            Operator::Or => a | b,
            Operator::Xor => a ^ b,
            other => unreachable!("{other:?} is not a predicate operator"),
        };
        self.registers.write_predicate(self.dst, self.mask, result);
    }
}
