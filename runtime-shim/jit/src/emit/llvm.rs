//! A terse layer over inkwell's builder, whose methods take scalars and vectors alike.
//!
//! The builder fails only when it is misused, so failure panics, and the device interprets.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use cleave_base::x86_64::{CACHE_LINE, Extensions};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::{Linkage, Module};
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
    pub extensions: Extensions,
    /// Whether the function runs with subnormals flushed.
    pub flushes: bool,
    /// For a vector that was arranged from loads, where each element was loaded.
    pub origins: RefCell<HashMap<Val<'c>, Vec<(Val<'c>, usize)>>>,
    /// Results since the last branch that nothing has used yet.
    pinned: RefCell<Vec<Val<'c>>>,
    /// Scratch buffers already made, and how many of them the current op has taken.
    scratch: RefCell<Vec<Val<'c>>>,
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
    pub fn new(
        context: &'c Context,
        module: &'m Module<'c>,
        function: FunctionValue<'c>,
        (extensions, flushes): (Extensions, bool),
    ) -> Self {
        let subnormals = if flushes { "preserve-sign,preserve-sign" } else { "ieee,ieee" };
        let flags = ["nounwind", "noinline"]
            .map(|name| context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0));
        let settings = [
            ("prefer-vector-width", "512"),
            ("probe-stack", "inline-asm"),
            ("denormal-fp-math", subnormals),
        ];
        // Or a spilled vector would straddle two cache lines.
        let alignment =
            context.create_enum_attribute(Attribute::get_named_enum_kind_id("alignstack"), 64);
        for attribute in flags
            .into_iter()
            .chain([alignment])
            .chain(settings.map(|(key, value)| context.create_string_attribute(key, value)))
        {
            function.add_attribute(AttributeLoc::Function, attribute);
        }
        let (origins, pinned, scratch, scratch_taken) = Default::default();
        let llvm = Self {
            context,
            builder: context.create_builder(),
            module,
            function,
            extensions,
            flushes,
            origins,
            pinned,
            scratch,
            scratch_taken,
        };
        llvm.place(llvm.label("entry"));
        llvm
    }

    /// Calls a function of pointers, which `define` emits if the module lacks it. It does not flush.
    pub fn call_outlined(
        &self,
        name: &str,
        pointers: &[Val<'c>],
        define: impl FnOnce(&Self, &[Val<'c>]),
    ) {
        let function = self.module.get_function(name).unwrap_or_else(|| {
            let signature = self
                .context
                .void_type()
                .fn_type(&vec![self.pointer_type().into(); pointers.len()], false);
            let function = self.module.add_function(name, signature, Some(Linkage::Internal));
            let inner = Self::new(self.context, self.module, function, (self.extensions, false));
            define(&inner, &function.get_params());
            built(inner.builder.build_return(None));
            function
        });
        built(self.builder.build_call(
            function,
            &Vec::from_iter(pointers.iter().map(|&it| it.into())),
            "",
        ));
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

    /// Points to these constants.
    pub fn table(&self, bits: u32, values: Vec<u64>) -> Val<'c> {
        let name = format!("table.{}", cleave_base::cache::digest((bits, &values)));
        let table = self.module.get_global(&name).unwrap_or_else(|| {
            let element = self.int(bits).into_int_type();
            let array = element.const_array(&Vec::from_iter(
                values.iter().map(|&it| self.constant(bits, it).into_int_value()),
            ));
            let table = self.module.add_global(array.get_type(), None, &name);
            table.set_initializer(&array);
            table.set_constant(true);
            table.set_linkage(Linkage::Internal);
            table.set_alignment(64);
            table
        });
        table.as_pointer_value().into()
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

    /// To a pointer that is aligned to a cache line.
    pub fn store_past_caches(&self, pointer: Val<'c>, value: Val<'c>) {
        let store = built(self.builder.build_store(pointer.into_pointer_value(), value));
        let (one, kind) = (
            self.context.metadata_node(&[self.constant(32, 1).into()]),
            self.context.get_kind_id("nontemporal"),
        );
        _ = (store.set_alignment(CACHE_LINE as u32), store.set_metadata(one, kind));
    }

    /// For a vector whose parts are loaded again. LLVM would shuffle them, which is slower.
    pub fn store_volatile(&self, pointer: Val<'c>, value: Val<'c>) {
        let store = built(self.builder.build_store(pointer.into_pointer_value(), value));
        _ = (store.set_alignment(bits_of(value).div_ceil(8)), store.set_volatile(true));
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

    /// Room for the widest access in each lane, until [`Llvm::release_scratch`].
    pub fn scratch(&self) -> Val<'c> {
        let (index, mut buffers) = (self.scratch_taken.get(), self.scratch.borrow_mut());
        if index == buffers.len() {
            buffers.push(self.variable(self.vector(self.int(64), 8).array_type(32).into()));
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
        self.store_volatile(buffer, lanes);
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

    /// Keeps arithmetic ahead of the next guard. LLVM would sink it to its use, and so keep the
    /// arguments of a whole unrolled loop alive.
    pub fn pin(&self, result: Val<'c>, args: &[Val<'c>]) {
        let mut pinned = self.pinned.borrow_mut();
        pinned.retain(|known| !args.contains(known));
        pinned.push(result);
    }

    pub fn forget_pins(&self) {
        self.pinned.take();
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
        for result in self.pinned.take() {
            self.call_overloaded("fake.use", &[], &[result]);
        }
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

    /// Emits both ways, and merges their results.
    pub fn choose(
        &self,
        condition: Val<'c>,
        likely: Option<bool>,
        then: impl FnOnce() -> Vec<Val<'c>>,
        otherwise: impl FnOnce() -> Vec<Val<'c>>,
    ) -> Vec<Val<'c>> {
        let [yes, no, join] = ["then", "otherwise", "join"].map(|name| self.label(name));
        self.branch(condition, yes, no, likely);
        let finish = |results| {
            self.jump(join);
            (results, self.here())
        };
        let (yes, no) =
            (self.within(yes, || finish(then())), self.within(no, || finish(otherwise())));
        self.place(join);
        let merge = |(first, second): (&Val<'c>, &Val<'c>)| {
            let phi = self.phi(first.get_type());
            phi.add_incoming(&[(first, yes.1), (second, no.1)]);
            phi.as_basic_value()
        };
        yes.0.iter().zip(&no.0).map(merge).collect()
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
