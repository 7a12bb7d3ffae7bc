//! A terse layer over inkwell's builder, whose methods take scalars and vectors alike.
//!
//! The builder fails only when it is misused, so failure panics, and the device interprets.

use std::cell::Cell;

use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::types::{BasicType, BasicTypeEnum, VectorType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, BasicValueEnum, FunctionValue,
    InstructionOpcode, IntValue, PhiValue,
};
use inkwell::{AddressSpace, FloatPredicate, IntPredicate};

pub type Val<'c> = BasicValueEnum<'c>;
pub type Ty<'c> = BasicTypeEnum<'c>;
pub type Label<'c> = BasicBlock<'c>;

pub struct Llvm<'c, 'm> {
    pub context: &'c Context,
    pub builder: Builder<'c>,
    module: &'m Module<'c>,
    function: FunctionValue<'c>,
    /// Scratch buffers already made, and how many of them the current op has taken.
    scratch: std::cell::RefCell<Vec<Val<'c>>>,
    scratch_taken: Cell<usize>,
}

pub fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder is used as it asks")
}

macro_rules! binary_operators {
    ($($name:ident: $opcode:ident),*) => {$(
        pub fn $name(&self, a: Val<'c>, b: impl Operand<'c>) -> Val<'c> {
            self.binary(InstructionOpcode::$opcode, a, b.like(self, a))
        }
    )*};
}

/// A second operand: a value, or a constant that takes the first one's type.
pub trait Operand<'c> {
    fn like(self, llvm: &Llvm<'c, '_>, other: Val<'c>) -> Val<'c>;
}

impl<'c> Operand<'c> for Val<'c> {
    fn like(self, _: &Llvm<'c, '_>, _: Val<'c>) -> Val<'c> {
        self
    }
}

impl<'c> Operand<'c> for u64 {
    fn like(self, llvm: &Llvm<'c, '_>, other: Val<'c>) -> Val<'c> {
        llvm.constant_like(other, self)
    }
}

impl<'c, 'm> Llvm<'c, 'm> {
    pub fn new(context: &'c Context, module: &'m Module<'c>, function: FunctionValue<'c>) -> Self {
        let (scratch, scratch_taken) = Default::default();
        let llvm = Self {
            context,
            builder: context.create_builder(),
            module,
            function,
            scratch,
            scratch_taken,
        };
        llvm.place(llvm.label("entry"));
        llvm
    }

    pub fn int(&self, bits: u32) -> Ty<'c> {
        let context = self.context;
        match bits {
            1 => context.bool_type(),
            8 => context.i8_type(),
            16 => context.i16_type(),
            32 => context.i32_type(),
            64 => context.i64_type(),
            _ => context.i128_type(),
        }
        .into()
    }

    pub fn float(&self, bits: u32) -> Ty<'c> {
        match bits {
            16 => self.context.f16_type(),
            32 => self.context.f32_type(),
            _ => self.context.f64_type(),
        }
        .into()
    }

    pub fn pointer_type(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    pub fn vector(&self, element: Ty<'c>, length: usize) -> Ty<'c> {
        match element {
            Ty::IntType(int) => int.vec_type(length as u32).into(),
            Ty::FloatType(float) => float.vec_type(length as u32).into(),
            _ => element.into_pointer_type().vec_type(length as u32).into(),
        }
    }

    /// `element`, as a vector if `other` is one.
    pub fn shaped_like(&self, other: Val<'c>, element: Ty<'c>) -> Ty<'c> {
        length_of(other).map_or(element, |length| self.vector(element, length))
    }

    pub fn constant(&self, bits: u32, value: u64) -> Val<'c> {
        let fitted = value & (u64::MAX >> 64u32.saturating_sub(bits));
        self.int(bits).into_int_type().const_int(fitted, false).into()
    }

    pub fn constants(&self, bits: u32, values: impl IntoIterator<Item = u64>) -> Val<'c> {
        let values: Vec<Val> = values.into_iter().map(|value| self.constant(bits, value)).collect();
        VectorType::const_vector(&values).into()
    }

    pub fn constant_like(&self, other: Val<'c>, value: u64) -> Val<'c> {
        match length_of(other) {
            Some(length) => self.constants(bits_of(other), vec![value; length]),
            None => self.constant(bits_of(other), value),
        }
    }

    pub fn binary(&self, opcode: InstructionOpcode, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        built(self.builder.build_binop(opcode, a, b, ""))
    }

    binary_operators!(add: Add, sub: Sub, mul: Mul, and: And, or: Or, xor: Xor, shl: Shl, lshr: LShr, ashr: AShr);

    pub fn not(&self, value: Val<'c>) -> Val<'c> {
        self.xor(value, u64::MAX)
    }

    pub fn negate(&self, float: Val<'c>) -> Val<'c> {
        match float {
            Val::VectorValue(lanes) => built(self.builder.build_float_neg(lanes, "")).into(),
            _ => built(self.builder.build_float_neg(float.into_float_value(), "")).into(),
        }
    }

    pub fn all(&self, conditions: impl IntoIterator<Item = Val<'c>>) -> Val<'c> {
        conditions
            .into_iter()
            .reduce(|all, next| self.and(all, next))
            .unwrap_or(self.constant(1, 1))
    }

    pub fn compare(&self, predicate: IntPredicate, a: Val<'c>, b: impl Operand<'c>) -> Val<'c> {
        match (a, b.like(self, a)) {
            (Val::VectorValue(a), b) => {
                built(self.builder.build_int_compare(predicate, a, b.into_vector_value(), ""))
                    .into()
            }
            (a, b) => built(self.builder.build_int_compare(
                predicate,
                a.into_int_value(),
                b.into_int_value(),
                "",
            ))
            .into(),
        }
    }

    pub fn is_zero(&self, value: Val<'c>) -> Val<'c> {
        self.compare(IntPredicate::EQ, value, 0)
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        match a {
            Val::VectorValue(a) => {
                built(self.builder.build_float_compare(predicate, a, b.into_vector_value(), ""))
                    .into()
            }
            _ => built(self.builder.build_float_compare(
                predicate,
                a.into_float_value(),
                b.into_float_value(),
                "",
            ))
            .into(),
        }
    }

    pub fn select(&self, condition: Val<'c>, yes: Val<'c>, no: impl Operand<'c>) -> Val<'c> {
        let no = no.like(self, yes);
        built(match condition {
            Val::VectorValue(condition) => self.builder.build_select(condition, yes, no, ""),
            _ => self.builder.build_select(condition.into_int_value(), yes, no, ""),
        })
    }

    /// Converts each element to `element`.
    pub fn cast(&self, opcode: InstructionOpcode, value: Val<'c>, element: Ty<'c>) -> Val<'c> {
        built(self.builder.build_cast(opcode, value, self.shaped_like(value, element), ""))
    }

    pub fn reinterpret(&self, value: Val<'c>, ty: Ty<'c>) -> Val<'c> {
        built(self.builder.build_bit_cast(value, ty, ""))
    }

    pub fn as_float(&self, value: Val<'c>) -> Val<'c> {
        self.cast(InstructionOpcode::BitCast, value, self.float(bits_of(value)))
    }

    pub fn as_int(&self, value: Val<'c>) -> Val<'c> {
        self.cast(InstructionOpcode::BitCast, value, self.int(bits_of(value)))
    }

    /// Extends or truncates integers.
    pub fn resize(&self, value: Val<'c>, bits: u32, signed: bool) -> Val<'c> {
        let opcode = match bits_of(value) {
            have if have == bits => return value,
            have if have > bits => InstructionOpcode::Trunc,
            _ if signed => InstructionOpcode::SExt,
            _ => InstructionOpcode::ZExt,
        };
        self.cast(opcode, value, self.int(bits))
    }

    pub fn splat(&self, value: Val<'c>, length: usize) -> Val<'c> {
        let single = self.vector(value.get_type(), 1).into_vector_type().get_poison();
        self.pick(self.insert(single.into(), 0, value), vec![0; length])
    }

    pub fn insert(&self, vector: Val<'c>, index: usize, value: Val<'c>) -> Val<'c> {
        let index = self.constant(32, index as u64).into_int_value();
        built(self.builder.build_insert_element(vector.into_vector_value(), value, index, ""))
            .into()
    }

    pub fn extract(&self, vector: Val<'c>, index: Val<'c>) -> Val<'c> {
        built(self.builder.build_extract_element(
            vector.into_vector_value(),
            index.into_int_value(),
            "",
        ))
    }

    /// The elements at these indices.
    pub fn pick(&self, vector: Val<'c>, indices: impl IntoIterator<Item = usize>) -> Val<'c> {
        self.shuffle(vector, vector.get_type().into_vector_type().get_poison().into(), indices)
    }

    pub fn shuffle(
        &self,
        a: Val<'c>,
        b: Val<'c>,
        indices: impl IntoIterator<Item = usize>,
    ) -> Val<'c> {
        let indices = self.constants(32, indices.into_iter().map(|index| index as u64));
        let [a, b, indices] = [a, b, indices].map(Val::into_vector_value);
        built(self.builder.build_shuffle_vector(a, b, indices, "")).into()
    }

    /// Joins vectors of one length, whose number is a power of two.
    pub fn concatenate(&self, parts: &[Val<'c>]) -> Val<'c> {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let (low, high) = (self.concatenate(low), self.concatenate(high));
        self.shuffle(low, high, 0..2 * length_of(low).unwrap_or(1))
    }

    /// Calls an intrinsic that is overloaded on `types`. Returns `None` if it has no result.
    pub fn call_overloaded(
        &self,
        name: &str,
        types: &[Ty<'c>],
        args: &[Val<'c>],
    ) -> Option<Val<'c>> {
        let intrinsic = Intrinsic::find(&format!("llvm.{name}"));
        let function = intrinsic.and_then(|found| found.get_declaration(self.module, types));
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        let function = function.unwrap_or_else(|| panic!("LLVM has no intrinsic {name}"));
        built(self.builder.build_call(function, &args, "")).try_as_basic_value().basic()
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    pub fn call(&self, name: &str, args: &[Val<'c>]) -> Val<'c> {
        self.call_overloaded(name, &[args[0].get_type()], args).expect("it has a result")
    }

    /// `ctlz` or `cttz`, defined for zero too.
    pub fn count_zeros(&self, name: &str, value: Val<'c>) -> Val<'c> {
        self.call(name, &[value, self.constant(1, 0)])
    }

    pub fn to_pointer(&self, address: Val<'c>) -> Val<'c> {
        self.cast(InstructionOpcode::IntToPtr, address, self.pointer_type())
    }

    /// `pointer + index × scale`, a vector of pointers if `index` is a vector.
    pub fn index(&self, pointer: Val<'c>, index: Val<'c>, scale: u32) -> Val<'c> {
        let element = self.context.i8_type().array_type(scale);
        // SAFETY: LLVM's `getelementptr` takes vectors of indices too, which inkwell cannot say,
        // and without `inbounds` it is defined for any offset.
        unsafe {
            let index = IntValue::new(index.as_value_ref());
            let result =
                built(self.builder.build_gep(element, pointer.into_pointer_value(), &[index], ""));
            Val::new(result.as_value_ref())
        }
    }

    pub fn offset(&self, pointer: Val<'c>, bytes: usize) -> Val<'c> {
        self.index(pointer, self.constant(64, bytes as u64), 1)
    }

    /// Loads from a pointer that is aligned to one element.
    pub fn load(&self, ty: Ty<'c>, pointer: Val<'c>) -> Val<'c> {
        let value = built(self.builder.build_load(ty, pointer.into_pointer_value(), ""));
        value
            .as_instruction_value()
            .inspect(|load| _ = load.set_alignment(bits_of(value).div_ceil(8)));
        value
    }

    /// Loads what does not change while the function runs.
    pub fn load_invariant(&self, ty: Ty<'c>, pointer: Val<'c>) -> Val<'c> {
        let (value, kind) = (self.load(ty, pointer), self.context.get_kind_id("invariant.load"));
        value
            .as_instruction_value()
            .inspect(|load| _ = load.set_metadata(self.context.metadata_node(&[]), kind));
        value
    }

    pub fn store(&self, pointer: Val<'c>, value: Val<'c>) {
        let store = built(self.builder.build_store(pointer.into_pointer_value(), value));
        _ = store.set_alignment(bits_of(value).div_ceil(8));
    }

    /// Room on the stack, made in the entry block.
    pub fn variable(&self, ty: Ty<'c>) -> Val<'c> {
        let (builder, entry) =
            (self.context.create_builder(), self.function.get_first_basic_block());
        let entry = entry.expect("`new` made it");
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        built(builder.build_alloca(ty, "")).into()
    }

    /// The same for some 64-bit words, which are zero when the function starts.
    pub fn zeroed_words(&self, count: usize) -> Val<'c> {
        let (ty, builder) = (self.vector(self.int(64), count), self.context.create_builder());
        let variable = self.variable(ty);
        let next = variable.as_instruction_value().and_then(|made| made.get_next_instruction());
        builder.position_before(&next.expect("the entry block has been ended"));
        built(builder.build_store(variable.into_pointer_value(), ty.const_zero()));
        variable
    }

    /// Room for 64 bits in each lane, until [`Llvm::release_scratch`].
    pub fn scratch(&self) -> Val<'c> {
        let (index, mut buffers) = (self.scratch_taken.get(), self.scratch.borrow_mut());
        if index == buffers.len() {
            buffers.push(self.variable(self.vector(self.int(64), 8).array_type(4).into()));
        }
        self.scratch_taken.set(index + 1);
        buffers[index]
    }

    pub fn release_scratch(&self) {
        self.scratch_taken.set(0);
    }

    /// Spills a vector, and returns what reads one lane of it back.
    pub fn lane_values(&self, lanes: Val<'c>) -> Box<dyn Fn(Val<'c>) -> Val<'c> + '_> {
        let (buffer, element) =
            (self.scratch(), lanes.get_type().into_vector_type().get_element_type());
        self.store(buffer, lanes);
        Box::new(move |lane| self.load(element, self.index(buffer, lane, bits_of(lanes) / 8)))
    }

    pub fn label(&self, name: &str) -> Label<'c> {
        self.context.append_basic_block(self.function, name)
    }

    pub fn place(&self, label: Label<'c>) {
        self.builder.position_at_end(label);
    }

    pub fn here(&self) -> Label<'c> {
        self.builder.get_insert_block().expect("the builder is always in a block")
    }

    /// Emits into `label`, and then comes back.
    pub fn within<T>(&self, label: Label<'c>, emit: impl FnOnce() -> T) -> T {
        let back = self.here();
        self.place(label);
        let result = emit();
        self.place(back);
        result
    }

    pub fn jump(&self, to: Label<'c>) {
        built(self.builder.build_unconditional_branch(to));
    }

    /// `likely` is what the condition nearly always is, if it is known.
    pub fn branch(
        &self,
        condition: Val<'c>,
        then: Label<'c>,
        otherwise: Label<'c>,
        likely: Option<bool>,
    ) {
        let branch = built(self.builder.build_conditional_branch(
            condition.into_int_value(),
            then,
            otherwise,
        ));
        if let Some(likely) = likely {
            let [yes, no] = [likely, !likely]
                .map(|hot| self.constant(32, if hot { 1 << 20 } else { 1 }).into());
            let weights = self.context.metadata_node(&[
                self.context.metadata_string("branch_weights").into(),
                yes,
                no,
            ]);
            _ = branch.set_metadata(weights, self.context.get_kind_id("prof"));
        }
    }

    pub fn phi(&self, ty: Ty<'c>) -> PhiValue<'c> {
        built(self.builder.build_phi(ty, ""))
    }

    /// Gives `phi` its value for the edge from the current block.
    pub fn feed(&self, phi: PhiValue<'c>, value: Val<'c>) {
        phi.add_incoming(&[(&value, self.here())]);
    }

    /// A loop that runs at least once. `body` maps the carried values to whether to go round again
    /// and their next values, the last of which are returned.
    pub fn repeat<const N: usize>(
        &self,
        initial: [Val<'c>; N],
        body: impl FnOnce([Val<'c>; N]) -> (Val<'c>, [Val<'c>; N]),
    ) -> [Val<'c>; N] {
        let (head, done) = (self.label("repeat"), self.label("repeated"));
        let phis = self.within(head, || initial.map(|value| self.phi(value.get_type())));
        phis.into_iter().zip(initial).for_each(|(phi, value)| self.feed(phi, value));
        self.jump(head);
        self.place(head);
        let (again, next) = body(phis.map(PhiValue::as_basic_value));
        phis.into_iter().zip(next).for_each(|(phi, value)| self.feed(phi, value));
        self.branch(again, head, done, None);
        self.place(done);
        next
    }
}

pub fn length_of(value: Val) -> Option<usize> {
    value.is_vector_value().then(|| value.get_type().into_vector_type().get_size() as usize)
}

/// The width of the value, or of its elements.
pub fn bits_of(value: Val) -> u32 {
    let element = match value.get_type() {
        Ty::VectorType(vector) => vector.get_element_type(),
        scalar => scalar,
    };
    match element {
        Ty::IntType(int) => int.get_bit_width(),
        Ty::FloatType(float) => float.get_bit_width(),
        _ => 64,
    }
}
