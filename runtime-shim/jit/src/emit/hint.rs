//! Finds cheaper forms of varying values. LLVM drops whichever form goes unused.

use cleave_ptx::ir::{Class, Condition, Operator, Type};
use cleave_vm::jit::plan::Shape;

use super::llvm::Val;
use super::ops::BlockEmitter;
use super::value::{Hint, Indexed, Value};

/// A larger scale could overflow the bounds check's arithmetic.
const MAX_SCALE: u64 = 1 << 24;

impl<'c> BlockEmitter<'_, 'c, '_> {
    pub fn hint(&self, operator: Operator, ty: Type, args: &[Value<'c>]) -> Option<Hint<'c>> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        match operator {
            Operator::Move => args[0].hint,
            Operator::Neg | Operator::Abs => {
                let raw_nans = match args[0].hint {
                    Some(Hint::RawNans(raw_nans)) => raw_nans,
                    _ => emitter.lanes(&args[0]),
                };
                Some(Hint::RawNans(llvm.apply(operator, ty, &[raw_nans])))
            }
            _ if ty.is_float() => None,
            Operator::Compare(condition) => self.compare_ends(condition, ty, args),
            _ if ty == Type::Pred => self.combine_verdicts(operator, args),
            _ if ty.class() == Class::B64 => self.indexed(operator, args).map(Hint::Indexed),
            _ => None,
        }
    }

    fn indexed(&self, operator: Operator, args: &[Value<'c>]) -> Option<Indexed<'c>> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        if let Operator::Convert(from @ (Type::S32 | Type::U32), _) = operator {
            let index = emitter.lanes(&emitter.exact(args[0].clone()));
            return Some(Indexed {
                base: llvm.constant(64, 0),
                index,
                signed: from.is_signed(),
                scale: 1,
            });
        }
        let (indexed, other) = match (operator, args) {
            (_, [Value { hint: Some(Hint::Indexed(indexed)), .. }, other]) => (*indexed, other),
            (Operator::Add, [other, Value { hint: Some(Hint::Indexed(indexed)), .. }]) => {
                (*indexed, other)
            }
            _ => return None,
        };
        let scaled = |factor: u64| {
            let scale = factor
                .checked_mul(indexed.scale.into())
                .filter(|scale| (1..=MAX_SCALE).contains(scale))?;
            Some(Indexed { base: llvm.mul(indexed.base, factor), scale: scale as u32, ..indexed })
        };
        match (operator, other.form.shape) {
            (Operator::Mul, Shape::Const(factor)) => scaled(factor),
            (Operator::Shl, Shape::Const(amount)) => scaled(1u64.unbounded_shl(amount as u32)),
            (Operator::Add | Operator::Sub, shape) if shape.is_uniform() => {
                let term = emitter.in_lane(&emitter.exact(other.clone()), 0);
                Some(Indexed {
                    base: llvm.apply(operator, Type::U64, &[indexed.base, term]),
                    ..indexed
                })
            }
            _ => None,
        }
    }

    /// A linear value that does not wrap lies between its ends, so they can decide a comparison.
    fn compare_ends(&self, condition: Condition, ty: Type, args: &[Value<'c>]) -> Option<Hint<'c>> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        let side = args.iter().position(|arg| !arg.form.shape.is_uniform())?;
        let (linear, bound) = (&args[side], &args[1 - side]);
        let pattern = linear.form.shape.pattern()?;
        if !bound.form.shape.is_uniform() || linear.form.raw_nans || bound.form.raw_nans {
            return None;
        }
        let (bound, (least, greatest)) = (emitter.in_lane(bound, 0), pattern.span());
        let compare = |condition, a, b| llvm.apply(Operator::Compare(condition), ty, &[a, b]);
        let (below, above) =
            if side == 0 { (Condition::LT, Condition::GT) } else { (Condition::GT, Condition::LT) };
        // Whether every lane's outcome is one for which the condition is `wanted`.
        let always = |wanted: bool| {
            let is_wanted = |outcome| condition.includes(outcome) == wanted;
            let or_equal = |strict: Condition| {
                if is_wanted(Condition::EQ) { strict.or(Condition::EQ) } else { strict }
            };
            llvm.all(linear.parts.iter().flat_map(|&base| {
                let (low, high) = (llvm.add(base, least as u64), llvm.add(base, greatest as u64));
                let sides = [(below, Condition::LT, high), (above, Condition::GT, low)];
                let sides = sides.into_iter().filter(|side| is_wanted(side.0));
                let on_a_side = sides.fold(llvm.constant(1, 0), |any, (_, strict, end)| {
                    llvm.or(any, compare(or_equal(strict), end, bound))
                });
                [compare(Condition::LE, low, high), on_a_side]
            }))
        };
        Some(Hint::Verdict { all: always(true), none: always(false) })
    }

    fn combine_verdicts(&self, operator: Operator, args: &[Value<'c>]) -> Option<Hint<'c>> {
        let llvm = self.llvm;
        let verdict = |arg: &Value<'c>| -> Option<(Val<'c>, Val<'c>)> {
            if let Some(Hint::Verdict { all, none }) = arg.hint {
                return Some((all, none));
            }
            let holds = arg.form.shape.is_uniform().then(|| self.emitter.in_lane(arg, 0))?;
            Some((holds, llvm.not(holds)))
        };
        let [a, b] = args else { return None };
        let ((all_a, none_a), (all_b, none_b)) = (verdict(a)?, verdict(b)?);
        let (all, none) = match operator {
            Operator::And => (llvm.and(all_a, all_b), llvm.or(none_a, none_b)),
            Operator::Or => (llvm.or(all_a, all_b), llvm.and(none_a, none_b)),
            Operator::Xor if b.form.shape == Shape::Const(1) => (none_a, all_a),
            _ => return None,
        };
        Some(Hint::Verdict { all, none })
    }
}
