//! Building code: calls by name, and the replacement of a global by a computed address.

use std::collections::HashSet;

use inkwell::AddressSpace;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::llvm_sys::LLVMOpcode;
use inkwell::llvm_sys::core::*;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, PointerType};
use inkwell::values::{
    BasicMetadataValueEnum, InstructionOpcode, IntValue, PhiValue, UnnamedAddress,
};

use super::value::Value;

type Built<'ctx> = Result<Value<'ctx>, BuilderError>;

/// inkwell's builder, with the module at hand.
pub struct Emitter<'module, 'ctx> {
    pub module: &'module Module<'ctx>,
    pub context: ContextRef<'ctx>,
    pub builder: Builder<'ctx>,
}

impl<'module, 'ctx> Emitter<'module, 'ctx> {
    pub fn new(module: &'module Module<'ctx>) -> Self {
        let context = module.get_context();
        Emitter { module, context, builder: context.create_builder() }
    }

    /// New instructions go before this one, and take its source position.
    pub fn before(module: &'module Module<'ctx>, instruction: Value<'ctx>) -> Self {
        let emitter = Emitter::new(module);
        emitter.builder.position_before(&instruction.instruction());
        emitter
    }

    /// The instruction is neither a phi nor the last of its block.
    pub fn after(module: &'module Module<'ctx>, instruction: Value<'ctx>) -> Self {
        let next = instruction.instruction().get_next_instruction();
        Emitter::before(module, Value::of(next.expect("a block ends with a terminator")))
    }

    pub fn at_entry(module: &'module Module<'ctx>, function: Value<'ctx>) -> Self {
        let entry = function.function().get_first_basic_block();
        let first = entry.and_then(|block| block.get_first_instruction());
        Emitter::before(module, Value::of(first.expect("a function with a body")))
    }

    /// Gives a function without a body its entry block, and goes there.
    pub fn begin(&self, function: Value<'ctx>) {
        self.builder.position_at_end(self.context.append_basic_block(function.function(), "entry"));
    }

    /// Adds an internal function and goes to its entry.
    pub fn define(&self, name: &str, signature: FunctionType<'ctx>) -> Value<'ctx> {
        let function =
            Value::of(self.module.add_function(name, signature, Some(Linkage::Internal)));
        self.begin(function);
        function
    }

    pub fn pointer_type(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    pub fn null(&self) -> Value<'ctx> {
        Value::of(self.pointer_type().const_null())
    }

    pub fn i32(&self, value: u32) -> Value<'ctx> {
        Value::of(self.context.i32_type().const_int(value.into(), false))
    }

    pub fn i64(&self, value: u64) -> Value<'ctx> {
        Value::of(self.context.i64_type().const_int(value, false))
    }

    pub fn structure(&self, fields: &[Value<'ctx>]) -> Value<'ctx> {
        let fields: Vec<_> = fields.iter().map(|field| field.basic()).collect();
        Value::of(self.context.const_struct(&fields, false))
    }

    pub fn variable(&self, name: &str, initializer: Value<'ctx>, linkage: Linkage) -> Value<'ctx> {
        let variable = self.module.add_global(initializer.basic_type(), None, name);
        variable.set_initializer(&initializer.basic());
        variable.set_linkage(linkage);
        Value::of(variable)
    }

    pub fn string(&self, text: &str) -> Value<'ctx> {
        let bytes = Value::of(self.context.const_string(text.as_bytes(), true));
        let string = self.variable(".str", bytes, Linkage::Private);
        string.global().set_constant(true);
        string.global().set_unnamed_address(UnnamedAddress::Global);
        string
    }

    pub fn alloca(&self, kind: impl BasicType<'ctx>, name: &str) -> Built<'ctx> {
        self.builder.build_alloca(kind, name).map(Value::of)
    }

    pub fn load(
        &self,
        kind: impl BasicType<'ctx>,
        address: Value<'ctx>,
        name: &str,
    ) -> Built<'ctx> {
        self.builder.build_load(kind, address.pointer(), name).map(Value::of)
    }

    pub fn store(&self, address: Value<'ctx>, value: Value<'ctx>) -> Built<'ctx> {
        self.builder.build_store(address.pointer(), value.basic()).map(Value::of)
    }

    /// The address so many bytes on.
    pub fn offset(&self, address: Value<'ctx>, bytes: Value<'ctx>) -> Built<'ctx> {
        if bytes.as_integer() == Some(0) {
            return Ok(address);
        }
        let (byte, index) = (self.context.i8_type(), bytes.basic().into_int_value());
        // SAFETY: one index never steps into the element type, so it cannot be out of range.
        unsafe { self.builder.build_gep(byte, address.pointer(), &[index], "") }.map(Value::of)
    }

    /// Inline assembly that has an effect and no result.
    pub fn assembly(
        &self,
        text: &str,
        constraints: &str,
        arguments: &[Value<'ctx>],
    ) -> Built<'ctx> {
        let signature = self.context.void_type().fn_type(
            &Vec::from_iter(arguments.iter().map(|it| it.basic().get_type().into())),
            false,
        );
        let assembly = self.context.create_inline_asm(
            signature,
            text.into(),
            constraints.into(),
            true,
            true,
            None,
            false,
        );
        let arguments = Vec::from_iter(arguments.iter().map(|it| it.basic().into()));
        self.builder.build_indirect_call(signature, assembly, &arguments, "").map(Value::of)
    }

    pub fn freeze(&self, value: Value<'ctx>) -> Value<'ctx> {
        assert!(!value.is_void() && self.builder.get_insert_block().is_some());
        // SAFETY: the builder has a position, and the value a type.
        let frozen =
            unsafe { LLVMBuildFreeze(self.builder.as_mut_ptr(), value.raw(), c"".as_ptr()) };
        Value::from_raw(frozen).expect("LLVM returns the instruction")
    }

    /// A vector of the two.
    pub fn pair(&self, elements: [IntValue<'ctx>; 2]) -> Built<'ctx> {
        let mut pair = elements[0].get_type().vec_type(2).get_poison();
        for (lane, element) in (0..).zip(elements) {
            let lane = self.context.i32_type().const_int(lane, false);
            pair = self.builder.build_insert_element(pair, element, lane, "")?;
        }
        Ok(Value::of(pair))
    }

    pub fn in_address_space(&self, address: Value<'ctx>, space: u16) -> Built<'ctx> {
        let kind = self.context.ptr_type(AddressSpace::from(space));
        self.builder.build_address_space_cast(address.pointer(), kind, "").map(Value::of)
    }

    /// An integer comparison that holds whenever the given one does not.
    pub fn inverse_comparison(&self, comparison: Value<'ctx>) -> Value<'ctx> {
        use inkwell::IntPredicate::*;
        const OPPOSITES: [[inkwell::IntPredicate; 2]; 5] =
            [[EQ, NE], [UGT, ULE], [UGE, ULT], [SGT, SLE], [SGE, SLT]];
        let predicate = comparison.instruction().get_icmp_predicate().expect("a comparison");
        let index = OPPOSITES
            .as_flattened()
            .iter()
            .position(|&each| each == predicate)
            .expect("all ten are listed");
        let operands: Vec<_> = comparison.operands().map(|operand| operand.raw()).collect();
        // SAFETY: the operands are those of a valid comparison.
        let inverse = unsafe {
            let predicate = OPPOSITES.as_flattened()[index ^ 1].into();
            LLVMBuildICmp(
                self.builder.as_mut_ptr(),
                predicate,
                operands[0],
                operands[1],
                c"".as_ptr(),
            )
        };
        Value::from_raw(inverse).expect("LLVM returns the instruction")
    }

    /// Stores the values in a new struct on the function's stack, and returns its address.
    pub fn pack(&self, values: &[Value<'ctx>], name: &str) -> Built<'ctx> {
        let fields: Vec<_> = values.iter().map(|value| value.basic_type()).collect();
        let kind = self.context.struct_type(&fields, false);
        let function = self.builder.get_insert_block().and_then(|block| block.get_parent());
        let function = Value::of(function.ok_or(BuilderError::UnsetPosition)?);
        let packed = Emitter::at_entry(self.module, function).alloca(kind, name)?;
        for (index, &value) in (0..).zip(values) {
            let field = self.builder.build_struct_gep(kind, packed.pointer(), index, "")?;
            self.store(Value::of(field), value)?;
        }
        Ok(packed)
    }

    pub fn declare(&self, name: &str, signature: FunctionType<'ctx>) -> Value<'ctx> {
        let existing = self.module.get_function(name);
        Value::of(existing.unwrap_or_else(|| self.module.add_function(name, signature, None)))
    }

    /// Calls a function by name, and declares it if need be. `None` returns nothing.
    pub fn call(
        &self,
        name: &str,
        returns: Option<BasicTypeEnum<'ctx>>,
        arguments: &[Value<'ctx>],
    ) -> Built<'ctx> {
        let types: Vec<BasicMetadataTypeEnum> =
            arguments.iter().map(|argument| argument.basic_type().into()).collect();
        let signature = match returns {
            Some(returns) => returns.fn_type(&types, false),
            None => self.context.void_type().fn_type(&types, false),
        };
        let arguments: Vec<BasicMetadataValueEnum> =
            arguments.iter().map(|argument| argument.basic().into()).collect();
        let callee = self.declare(name, signature).pointer();
        self.builder.build_indirect_call(signature, callee, &arguments, "").map(Value::of)
    }

    /// Emits `then` under a condition, and goes on after it.
    pub fn when(
        &self,
        condition: IntValue<'ctx>,
        then: impl FnOnce() -> Built<'ctx>,
    ) -> Result<(), BuilderError> {
        let current = self.builder.get_insert_block().ok_or(BuilderError::UnsetPosition)?;
        let taken = self.context.insert_basic_block_after(current, "then");
        let done = self.context.insert_basic_block_after(taken, "done");
        self.builder.build_conditional_branch(condition, taken, done)?;
        self.builder.position_at_end(taken);
        then()?;
        self.builder.build_unconditional_branch(done)?;
        self.builder.position_at_end(done);
        Ok(())
    }

    /// Repeats a constant expression or aggregate as instructions, on other operands.
    fn rebuild(&self, constant: Value<'ctx>, operands: &[Value<'ctx>]) -> Value<'ctx> {
        let (builder, name) = (self.builder.as_mut_ptr(), c"".as_ptr());
        let mut raw: Vec<_> = operands.iter().map(|operand| operand.raw()).collect();
        // SAFETY: each operand has the type of the one that it replaces, so the operation is as
        // valid as the constant was.
        let rebuilt = unsafe {
            let kind = LLVMTypeOf(constant.raw());
            match (constant.raw_opcode(), raw.as_mut_slice()) {
                (Some(LLVMOpcode::LLVMGetElementPtr), [base, indices @ ..]) => {
                    let element = LLVMGetGEPSourceElementType(constant.raw());
                    let count = indices.len() as u32;
                    LLVMBuildGEP2(builder, element, *base, indices.as_mut_ptr(), count, name)
                }
                (Some(cast), [operand]) => LLVMBuildCast(builder, cast, *operand, kind, name),
                (Some(binary), [left, right]) => {
                    LLVMBuildBinOp(builder, binary, *left, *right, name)
                }
                (_, members) => {
                    (0..).zip(members).fold(LLVMGetPoison(kind), |whole, (at, member)| {
                        LLVMBuildInsertValue(builder, whole, *member, at, name)
                    })
                }
            }
        };
        Value::from_raw(rebuilt).expect("LLVM returns the instruction")
    }
}

/// Replaces a global, wherever code uses it, by what `compute` emits just before the use.
/// Returns the globals whose initializers use it too, which no code can replace.
pub fn expand_uses<'module, 'ctx>(
    module: &'module Module<'ctx>,
    global: Value<'ctx>,
    mut compute: impl FnMut(&Emitter<'module, 'ctx>) -> Built<'ctx>,
) -> Result<Vec<Value<'ctx>>, BuilderError> {
    let (mut instructions, mut holders) = (Vec::new(), Vec::new());
    let mut dependent = HashSet::from([global]);
    let mut pending = global.users();
    while let Some(user) = pending.pop() {
        if user.is_instruction() {
            instructions.push(user);
        } else if user.is_global() {
            holders.extend((!holders.contains(&user)).then_some(user));
        } else if dependent.insert(user) {
            pending.extend(user.users());
        }
    }
    for user in instructions {
        for index in 0..user.operand_count() {
            let Some(operand) = user.operand(index).filter(|used| dependent.contains(used)) else {
                continue;
            };
            let emitter = Emitter::before(module, evaluation_point(user, index));
            let address = compute(&emitter)?;
            user.set_operand(index, substitute(&emitter, operand, &dependent, (global, address)));
        }
    }
    Ok(holders)
}

/// A phi's operand is evaluated in the block that it comes from.
fn evaluation_point(user: Value, operand: u32) -> Value {
    let phi = user.is(InstructionOpcode::Phi).then(|| PhiValue::try_from(user.instruction()).ok());
    let source = phi.flatten().and_then(|phi| phi.get_incoming(operand));
    source.and_then(|(_, block)| block.get_terminator()).map_or(user, Value::of)
}

fn substitute<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    constant: Value<'ctx>,
    dependent: &HashSet<Value<'ctx>>,
    (old, new): (Value<'ctx>, Value<'ctx>),
) -> Value<'ctx> {
    if constant == old {
        return new;
    }
    if !dependent.contains(&constant) {
        return constant;
    }
    let operands: Vec<_> = constant
        .operands()
        .map(|operand| substitute(emitter, operand, dependent, (old, new)))
        .collect();
    emitter.rebuild(constant, &operands)
}

/// Adds an element to one of LLVM's special arrays, such as `llvm.global_ctors`, at the front.
pub fn prepend_to_array<'ctx>(module: &Module<'ctx>, name: &str, element: Value<'ctx>) {
    let old = module.get_global(name).map(Value::of);
    let old_elements = old.and_then(Value::initializer).into_iter().flat_map(Value::elements);
    let mut elements: Vec<_> =
        [element].into_iter().chain(old_elements).map(|value| value.raw()).collect();
    old.into_iter().for_each(Value::erase_global);
    // SAFETY: the elements of each such array are constants of one type that LLVM prescribes.
    let array = unsafe {
        LLVMConstArray2(LLVMTypeOf(element.raw()), elements.as_mut_ptr(), elements.len() as u64)
    };
    let array = Value::from_raw(array).expect("LLVM returns the array");
    let list = Emitter::new(module).variable(name, array, Linkage::Appending);
    list.global().set_section(name.ends_with(".used").then_some("llvm.metadata"));
}
