//! Float ops that round, or treat subnormals, in another way than the code around them.

use cleave_base::x86_64::float_mode::control_word;
use cleave_ptx::ir::{Arithmetic, Class, Operator, Rounding, Type, WARP_SIZE};

use super::llvm::{Llvm, Val, bits_of, built};

/// x86's rounding control.
fn control(rounding: Rounding) -> u32 {
    match rounding {
        Rounding::Nearest => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::Zero => 3,
    }
}

/// Added to that control within an instruction.
const NO_EXCEPTIONS: u64 = 8;

impl<'c> Llvm<'c, '_> {
    /// Takes and gives vectors. A NaN is canonical if the function flushes.
    pub fn apply_in_own_mode(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let (plain, rounding) = match operator {
            Operator::Directed(arithmetic, rounding) => {
                (arithmetic.rounded(Rounding::Nearest), rounding)
            }
            Operator::Convert(_, rounding) if ty.is_float() => (operator, rounding),
            _ => (operator, Rounding::Nearest),
        };
        if let Operator::Directed(arithmetic, _) = operator
            && self.extensions.avx512
            && !self.flushes
        {
            return self.with_embedded_rounding(arithmetic, rounding, args);
        }
        // LLVM knows of no modes, so only a function of its own keeps other arithmetic out of this one.
        let buffers = Vec::from_iter(args.iter().map(|_| self.scratch()));
        buffers.iter().zip(args).for_each(|(&buffer, &arg)| self.store(buffer, arg));
        let class = operator.result_type(ty).class();
        let result_type = self.vector(self.int(class.bits().max(32)), WARP_SIZE);
        self.call_outlined(&format!("{operator:?}.{ty:?}"), &buffers, |inner, buffers| {
            inner.enter_mode(control_word(control(rounding), false));
            let args = Vec::from_iter(
                args.iter().zip(buffers).map(|(arg, &at)| inner.load(arg.get_type(), at)),
            );
            let mut result = match plain {
                Operator::Convert(from, _) if !from.is_signed() && !from.is_float() => {
                    inner.convert_unsigned(args[0], ty)
                }
                _ => inner.apply(plain, ty, &args),
            };
            if class == Class::Pred {
                result = inner.resize(result, 32, true);
            } else if self.flushes {
                result = inner.canonical(result);
            }
            inner.store(buffers[0], result);
            inner.enter_mode(control_word(0, self.flushes));
        });
        self.resize(self.load(result_type, buffers[0]), class.bits(), false)
    }

    /// LLVM's own way adds and subtracts constants, which is right only when rounding to nearest.
    fn convert_unsigned(&self, value: Val<'c>, to: Type) -> Val<'c> {
        let convert =
            |value| self.apply(Operator::Convert(Type::S64, Rounding::Nearest), to, &[value]);
        let wide = self.resize(value, 64, false);
        let is_large = self.compare(inkwell::IntPredicate::SLT, wide, 0);
        // The lowest bit stays, to say that something was lost.
        let result =
            convert(self.select(is_large, self.or(self.lshr(wide, 1), self.and(wide, 1)), wide));
        self.select(is_large, self.apply(Operator::Add, to, &[result, result]), result)
    }

    fn enter_mode(&self, word: u32) {
        let place = self.variable(self.int(32));
        self.store(place, self.constant(32, word.into()));
        let signature = self.context.void_type().fn_type(&[self.pointer_type().into()], false);
        let text = ("ldmxcsr ($0)".into(), "r,~{memory}".into());
        let assembly =
            self.context.create_inline_asm(signature, text.0, text.1, true, false, None, false);
        built(self.builder.build_indirect_call(signature, assembly, &[place.into()], ""));
    }

    pub fn with_embedded_rounding(
        &self,
        arithmetic: Arithmetic,
        rounding: Rounding,
        args: &[Val<'c>],
    ) -> Val<'c> {
        let name = match arithmetic {
            Arithmetic::Add => "add",
            Arithmetic::Sub => "sub",
            Arithmetic::Mul => "mul",
            Arithmetic::Div => "div",
            Arithmetic::Fma => "vfmadd",
            Arithmetic::Sqrt => "sqrt",
        };
        let name =
            format!("x86.avx512.{name}.{}.512", if bits_of(args[0]) == 32 { "ps" } else { "pd" });
        self.by_pieces(args, |args| {
            let mut args = Vec::from_iter(args.iter().map(|&arg| self.as_float(arg)));
            args.push(self.constant(32, u64::from(control(rounding)) + NO_EXCEPTIONS));
            self.as_int(self.call_overloaded(&name, &[], &args).expect("it has a result"))
        })
    }
}
