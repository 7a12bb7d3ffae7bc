//! Under `-G`, gives each of the user's functions a [twin](cleave_base::twin) on the host, and marks
//! that tell the CPU device which site of the twin a thread is at and where its variables are.
//!
//! A mark is a move to a register that nothing reads. It takes each variable's address, so all stay in
//! memory, where a GPU's debugger finds them too.

use std::hash::{DefaultHasher, Hash, Hasher};

use cleave_base::{folders, twin};
use indexmap::IndexSet;
use inkwell::attributes::{Attribute, AttributeLoc::Function};
use inkwell::module::{Linkage, Module};
use inkwell::types::BasicTypeEnum;
use inkwell::values::InstructionOpcode::{Alloca, LandingPad, Phi, Return};

use crate::analysis::marks::Space;
use crate::diagnostic::{Failure, readable};
use crate::llvm::describe::{
    ADD, DEREFERENCE, Describer, Encoding, List, Node, Variable, compile_units,
};
use crate::llvm::{self, Emitter, Value};
use crate::unit::{Outcome, Unit};

const EMPTY_MODULE: &[u8] = b"!llvm.module.flags = !{!0, !1}
    !0 = !{i32 7, !\"Dwarf Version\", i32 5}
    !1 = !{i32 2, !\"Debug Info Version\", i32 3}";

pub fn run(unit: &mut Unit) -> Outcome {
    let twins = llvm::parse_ir(unit.module.get_context(), EMPTY_MODULE)?;
    let (describer, units) = (Describer::new(&twins), compile_units(&unit.module));
    for function in unit.defined_functions() {
        let is_users = function
            .source_line()
            .is_some_and(|(file, _)| !folders::is_of_library(&file, &unit.options.toolkit));
        if let Some(subprogram) = function.description().filter(|_| is_users) {
            let subject = Subject { unit, function, subprogram, describer: &describer };
            subject.pair_with_twin(&twins)?;
        }
    }
    // The host describes its own variables, and each twin has the device's among its locals.
    let globals = Vec::from_iter(units.iter().map(|it| it.list(List::Globals)));
    // A twin has no result, and a debugger would show whatever a register held.
    let subprograms = llvm::defined_functions(&twins).into_iter().filter_map(Value::description);
    let restorers = Vec::from_iter(subprograms.map(|it| it.hide_result(&describer)));
    for &it in &units {
        describer.add_unit(it);
        it.set_list(List::Globals, &[]);
    }
    unit.twins = Some(twins.write_bitcode_to_memory().as_slice().to_vec());
    units.iter().zip(globals).for_each(|(it, globals)| it.set_list(List::Globals, &globals));
    restorers.into_iter().for_each(|restore| restore());
    Ok(())
}

struct Subject<'a, 'ctx> {
    unit: &'a Unit<'ctx>,
    function: Value<'ctx>,
    subprogram: Node<'ctx>,
    describer: &'a Describer<'a, 'ctx>,
}

impl<'ctx> Subject<'_, 'ctx> {
    fn pair_with_twin(&self, twins: &Module<'ctx>) -> Outcome {
        // Without these, variables do not share their places.
        let lifetimes = self.function.instructions().into_iter();
        lifetimes
            .filter(|it| it.callee_name().is_some_and(|name| name.starts_with("llvm.lifetime")))
            .for_each(Value::erase);
        let (instructions, emitter) = (self.function.instructions(), self.unit.emitter());
        let (variables, sites) = (self.variables(&instructions), sites(&instructions));
        let Some(&(first, _)) = sites.first() else { return Ok(()) };

        let mut key = DefaultHasher::new();
        (
            self.function.name(),
            variables.len(),
            Vec::from_iter(sites.iter().map(|it| it.0.source_line())),
        )
            .hash(&mut key);
        let start = instructions.iter().copied().find(|it| !it.is(Alloca)).unwrap_or(first);
        let mark = |before: Value<'ctx>, name: &str, value: Value<'ctx>| {
            let text = format!("{{ .reg .b64 cleave_{name}; mov.b64 cleave_{name}, $0; }}");
            self.unit.before(before).assembly(&text, "l,~{memory}", &[value]).map(drop)
        };
        mark(start, "enter", emitter.i64(key.finish()))?;
        for &(storage, _) in &variables {
            if storage.is(Alloca)
                && storage.block() == start.block()
                && !start.preceding().any(|it| it == storage)
            {
                storage.instruction().remove_from_basic_block();
                Emitter::at_entry(&self.unit.module, self.function)
                    .builder
                    .insert_instruction(&storage.instruction(), None);
            }
            mark(start, "variable", storage)?;
        }
        for (number, &(instruction, _)) in (0..).zip(&sites) {
            mark(instruction, "site", emitter.i64(number))?;
        }
        for &exit in instructions.iter().filter(|it| it.is(Return)) {
            mark(exit, "leave", emitter.i64(0))?;
        }
        self.define_twin(twins, key.finish(), variables.into_iter().map(|it| it.1), &sites)
    }

    /// Its own, and then those in shared, constant and global memory that it names.
    fn variables(&self, instructions: &[Value<'ctx>]) -> Vec<(Value<'ctx>, Variable<'ctx>)> {
        let entry = self.function.function().get_first_basic_block();
        let is_fixed = |storage: Value<'ctx>| {
            storage.is_argument()
                || (storage.is(Alloca)
                    && Some(storage.block()) == entry
                    && storage.operands().all(Value::is_constant))
        };
        let own =
            instructions.iter().flat_map(|it| it.declared_variables()).filter(|it| is_fixed(it.0));
        let operands =
            instructions.iter().flat_map(|it| it.operands()).filter(|it| it.is_constant());
        let named = IndexSet::<Value>::from_iter(
            operands.map(Value::base_address).filter(|it| it.is_variable()),
        );
        let described = named.into_iter().filter_map(|global| {
            let (name, kind) = global
                .description()
                .and_then(Node::name_and_type)
                .or_else(|| self.dynamic_shared(global))?;
            Some((global, self.describer.variable(self.subprogram, &name, kind)))
        });
        own.chain(described).collect()
    }

    /// clang does not describe a declaration, so only the type in the IR is known.
    fn dynamic_shared(&self, global: Value<'ctx>) -> Option<(String, Node<'ctx>)> {
        let (Some(Space::Shared), BasicTypeEnum::ArrayType(array)) =
            (global.space(), global.variable_type())
        else {
            return None;
        };
        let element = array.get_element_type();
        let (name, bits, encoding) =
            match (element, self.unit.machine.get_target_data().get_bit_size(&element)) {
                (BasicTypeEnum::FloatType(_), 32) => ("float", 32, Encoding::Float),
                (BasicTypeEnum::FloatType(_), 64) => ("double", 64, Encoding::Float),
                (BasicTypeEnum::IntType(_), 16) => ("short", 16, Encoding::Signed),
                (BasicTypeEnum::IntType(_), 32) => ("int", 32, Encoding::Signed),
                (BasicTypeEnum::IntType(_), 64) => ("long", 64, Encoding::Signed),
                _ => ("unsigned char", 8, Encoding::Unsigned),
            };
        let kind = self.describer.open_array(self.describer.number(name, bits, encoding), bits);
        Some((readable(&global.name()).rsplit("::").next()?.into(), kind))
    }

    fn define_twin(
        &self,
        twins: &Module<'ctx>,
        key: u64,
        variables: impl Iterator<Item = Variable<'ctx>>,
        sites: &[(Value<'ctx>, Node<'ctx>)],
    ) -> Result<(), Failure> {
        let emitter = Emitter::new(twins);
        let signature = emitter.context.void_type().fn_type(&[], false);
        let function = Value::of(twins.add_function(
            &format!("{}.twin", self.function.name()),
            signature,
            Some(Linkage::Internal),
        ));
        ["noinline", "optnone", "noredzone", "nounwind"]
            .iter()
            .for_each(|flag| function.add_flag(Function, flag));
        function.add_attribute(
            Function,
            emitter.context.create_enum_attribute(Attribute::get_named_enum_kind_id("uwtable"), 2),
        );
        function.set_property("frame-pointer", "all");
        function.describe(self.subprogram);
        llvm::prepend_to_array(twins, "llvm.compiler.used", function);
        emitter.begin(function);

        let table = emitter.alloca(emitter.pointer_type(), "table")?;
        let built_ins = twin::BUILT_INS
            .map(|name| self.describer.variable(self.subprogram, name, self.describer.triple()));
        for (index, variable) in (0..).zip(built_ins.into_iter().chain(variables)) {
            self.describer.declare(
                &variable,
                table,
                &[DEREFERENCE, ADD, 8 * index, DEREFERENCE],
                table.block(),
            );
        }
        emitter.assembly(
            &[twin::PROLOGUE, &twin::note(key)].join("\n"),
            "{di},s",
            &[table, function],
        )?;
        for &(_, location) in sites {
            emitter.assembly(twin::SITE, "", &[])?.describe(location);
        }
        emitter.builder.build_return(None)?;
        Ok(())
    }
}

/// The instructions that start a line, or go on with one in another block or scope.
fn sites<'ctx>(instructions: &[Value<'ctx>]) -> Vec<(Value<'ctx>, Node<'ctx>)> {
    let located = instructions
        .iter()
        .filter(|it| ![Alloca, Phi, LandingPad].into_iter().any(|kind| it.is(kind)));
    let located = located.filter_map(|&it| Some((it, it.description()?)));
    let mut sites =
        Vec::from_iter(located.filter(|(_, location)| location.scope_and_line().1 != 0));
    sites.dedup_by_key(|(instruction, location)| (instruction.block(), location.scope_and_line()));
    sites
}
