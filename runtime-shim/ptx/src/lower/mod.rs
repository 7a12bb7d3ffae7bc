//! Lowers each function that a kernel reaches to micro-ops.
//!
//! To add an instruction, write a function that reads its modifiers and operands through
//! [`Instr`] and [`Builder`], and name it in [`lowering`]. A modifier that the function does not
//! take makes the instruction unsupported, so none is ever ignored by accident.

mod approximate;
mod async_copy;
mod atomic;
mod bits;
mod builder;
mod bulk;
mod cluster;
mod compare;
mod control;
mod convert;
mod copy;
mod depot;
mod float;
mod flow;
mod fragment;
mod half;
mod instr;
mod integer;
mod mark;
mod matrix;
mod mbarrier;
mod memory;
mod narrow;
mod operands;
mod scope;
mod sparse;
mod special;
mod symbols;
mod sync;
mod texture;
mod video;
mod warpgroup;

use std::collections::{BTreeMap, HashMap};

use crate::ir::{
    Block, BlockId, Class, FunctionId, LocalVariable, Location, MAX_LOCAL_SIZE, Reg,
    SharedVariable, VariableId,
};
use crate::syntax::Declaration;
use crate::{Error, Module, Result};
use builder::Builder;
use instr::Instr;

/// Far above any GPU's limit, which the launch checks; this one only keeps offsets small.
const MAX_SHARED_SIZE: u64 = 1 << 30;

/// The size of the system's part of shared memory that cooperative groups use as scratch space.
const RESERVED_SHARED_SIZE: u32 = 288;
/// The most micro-ops in a kernel and the functions that it reaches. A few bytes of text can ask for
/// many, as a call with a huge argument does.
const MAX_OPS: usize = 4_000_000;

type Lowering = fn(&mut Builder, &mut Instr) -> Lowered;

fn lowering(instr: &Instr) -> Option<Lowering> {
    let has_any = |types: &[&str]| types.iter().any(|name| instr.has(name));
    let (float, half) = (has_any(&["f32", "f64"]), has_any(&["f16", "f16x2", "bf16", "bf16x2"]));
    Some(match instr.opcode() {
        "add" | "sub" | "mul" | "fma" if half => half::arithmetic,
        "min" | "max" if half => half::min_max,
        "neg" | "abs" if half => half::sign,
        "ex2" | "tanh" if half => half::function,

        "add" | "sub" | "mul" | "mad" | "fma" | "div" | "sqrt" | "rcp" if float => {
            float::arithmetic
        }
        "min" | "max" if float => float::min_max,
        "neg" | "abs" if float => float::sign,
        "copysign" => float::copy_sign,
        "testp" => float::test,
        "rsqrt" => float::reciprocal_root,
        "ex2" | "lg2" | "sin" | "cos" | "tanh" => approximate::function,

        "add" | "min" | "max" if has_any(&["u16x2", "s16x2"]) => integer::paired,
        "add" | "sub" | "addc" | "subc" => integer::add_sub,
        "mul" | "mad" | "madc" | "mul24" | "mad24" => integer::multiply,
        "div" | "rem" | "min" | "max" => integer::binary,
        "neg" | "abs" => integer::sign,
        "sad" => integer::sum_of_differences,
        "dp4a" | "dp2a" => integer::dot_product,

        "vadd" | "vsub" | "vabsdiff" | "vmin" | "vmax" | "vshl" | "vshr" | "vset" => video::scalar,
        "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => video::vector,
        "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => video::vector,
        "vmad" => video::multiply_add,

        "and" | "or" | "xor" => bits::logic,
        "not" | "cnot" | "popc" | "clz" | "brev" => bits::unary,
        "lop3" => bits::lookup_table,
        "shl" | "shr" => bits::shift,
        "shf" => bits::funnel_shift,
        "bfind" => bits::find,
        "fns" => bits::find_nth,
        "bfe" => bits::extract,
        "bfi" => bits::insert,
        "bmsk" => bits::mask,
        "szext" => bits::extend,
        "prmt" => bits::permute,

        "setp" => compare::set_predicate,
        "set" => compare::set,
        "selp" | "slct" => compare::select,

        "mov" => copy::copy,
        "cvt" => convert::convert,

        "ld" | "ldu" => memory::load,
        "st" | "red" if instr.has("async") => bulk::send_values,
        "st" => memory::store,
        "atom" | "red" => atomic::atomic,
        "cvta" => memory::convert_address,
        "isspacep" => memory::is_in_space,
        "alloca" | "stacksave" | "stackrestore" => memory::stack,
        "mapa" | "getctarank" => cluster::map_address,
        "createpolicy" => memory::create_policy,
        "prefetch" | "prefetchu" | "applypriority" | "discard" | "pmevent" | "setmaxnreg" => {
            |_, instr| instr.ignore_modifiers()
        }
        "griddepcontrol" => control::order_grids,
        "cp" if instr.has("prefetch") => |_, instr| instr.ignore_modifiers(),
        "cp" if has_any(&["commit_group", "wait_group", "wait_all"]) => async_copy::group,
        "cp" if instr.has("mbarrier") => mbarrier::arrive_after_copies,
        "cp" if instr.has("bulk") => bulk::copy,
        "cp" => async_copy::copy,
        "tensormap" if instr.has("replace") => bulk::replace_field,
        "tensormap" => bulk::publish_map,
        "mbarrier" => mbarrier::barrier,

        "tex" | "tld4" => texture::sample,
        "txq" | "suq" => texture::query,
        "suld" => texture::load,
        "sust" => texture::store,
        "sured" => texture::reduce,

        "mma" => matrix::multiply,
        "wgmma" if instr.has("mma_async") => warpgroup::multiply,
        "wgmma" => warpgroup::order,
        "wmma" => fragment::wmma,
        "ldmatrix" | "stmatrix" => fragment::transfer_tiles,
        "movmatrix" => fragment::move_tile,

        "bra" => control::branch,
        "brx" => control::indexed_branch,
        "call" => control::call,
        "ret" | "exit" | "trap" | "brkpt" => control::leave,
        "nanosleep" => control::sleep,

        "barrier" if instr.has("cluster") => cluster::barrier,
        "bar" | "barrier" => sync::barrier,
        "membar" | "fence" => sync::fence,
        "shfl" => sync::shuffle,
        "vote" => sync::vote,
        "match" => sync::match_values,
        "redux" => sync::reduce,
        "elect" => sync::elect,
        "activemask" => sync::active_mask,
        _ => return None,
    })
}

/// Why one instruction could not be lowered. The builder adds its name and line.
enum Failure {
    /// This form of the instruction.
    Unsupported,
    /// Something that the instruction names.
    Missing(String),
    Invalid(String),
}

type Lowered<T = ()> = std::result::Result<T, Failure>;

fn invalid<T>(message: impl Into<String>) -> Lowered<T> {
    Err(Failure::Invalid(message.into()))
}

/// A kernel and the functions that it reaches, not yet linked.
#[derive(Default)]
pub struct Unit {
    pub kernel: FunctionId,
    pub bodies: BTreeMap<FunctionId, Body>,
    pub shared_variables: Vec<SharedVariable>,
    pub shared_size: u32,
    /// The first free shared address.
    pub shared_end: u32,
    pub dynamic_shared_alignment: u32,
    pub locations: Vec<Location>,
    reserved_shared_offset: Option<u32>,
    /// Micro-ops and blocks so far, with the copies that calls will need.
    size: usize,
    /// Where each module-level shared variable was placed.
    shared_offsets: HashMap<VariableId, u32>,
}

/// One function, with registers and blocks of its own.
#[derive(Default)]
pub struct Body {
    pub blocks: Vec<Block>,
    /// Blocks that call before they jump on, or that return in place of their `Exit`.
    pub transfers: BTreeMap<BlockId, Transfer>,
    pub classes: Vec<Class>,
    /// The frame holds the results, the parameters and the local variables, in that order.
    pub frame_size: u32,
    pub results_size: u32,
    pub frame_alignment: u32,
    pub uses_alloca: bool,
    /// The registers that stand for arguments and results, by their offsets in the frame.
    pub promoted: BTreeMap<u32, Reg>,
    pub local_variables: Vec<LocalVariable>,
}

impl Body {
    /// The local address of the frame.
    pub const FRAME: Reg = Reg(0);
    /// The first free local address.
    pub const STACK_TOP: Reg = Reg(1);
}

pub enum Transfer {
    Call { callee: FunctionId, arguments: Vec<Passed>, results: Vec<Passed> },
    Return,
}

impl Transfer {
    /// The micro-ops that linking adds: a load and a store for each word that is passed.
    pub fn size(&self) -> usize {
        let Self::Call { arguments, results, .. } = self else { return 0 };
        arguments.iter().chain(results).map(|passed| passed.size as usize / 2).sum()
    }
}

/// A value's place in the caller's frame and in the callee's.
#[derive(Clone, Copy)]
pub struct Passed {
    pub caller_offset: u32,
    pub callee_offset: u32,
    pub size: u32,
}

pub fn lower_reachable(module: &Module, kernel: FunctionId) -> Result<Unit> {
    let mut unit = Unit { kernel, dynamic_shared_alignment: 16, ..Unit::default() };
    let mut wanted = vec![kernel];
    while let Some(index) = wanted.pop() {
        if unit.bodies.contains_key(&index) {
            continue;
        }
        let function = &module.functions[index];
        let undefined = || format!("`{}`, which has no body", function.name);
        let statements =
            module.body(function)?.ok_or_else(|| Error::unsupported(function.line, undefined()))?;
        let body = Builder::new(module, function, &mut unit).lower(&statements)?;
        wanted.extend(body.callees());
        unit.bodies.insert(index, body);
    }
    Ok(unit)
}

impl Body {
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.transfers.values().filter_map(|transfer| match transfer {
            Transfer::Call { callee, .. } => Some(*callee),
            Transfer::Return => None,
        })
    }

    fn place_local(&mut self, declared: &Declaration) -> Lowered<u32> {
        // Whole words, so that a call can copy its arguments by words.
        let alignment = declared.alignment.max(4);
        let offset = u64::from(self.frame_size).next_multiple_of(alignment.into());
        let end = offset.saturating_add(declared.size());
        if end.max(alignment.into()) > MAX_LOCAL_SIZE.into() {
            return invalid(format!(
                "too much local memory; the limit is {} KiB",
                MAX_LOCAL_SIZE >> 10
            ));
        }
        self.frame_size = (end as u32).next_multiple_of(4);
        self.frame_alignment = self.frame_alignment.max(alignment);
        Ok(offset as u32)
    }
}

impl Unit {
    /// The static shared memory that counts against a block's limit.
    pub fn declared_shared_size(&self) -> u32 {
        self.shared_size - self.reserved_shared_offset.map_or(0, |_| RESERVED_SHARED_SIZE)
    }

    fn check_size(&self) -> Lowered {
        match self.size {
            ..=MAX_OPS => Ok(()),
            _ => Err(Failure::Missing(format!("kernels of more than {MAX_OPS} micro-ops"))),
        }
    }

    fn reserve_shared(&mut self) -> Lowered<u32> {
        let offset = match self.reserved_shared_offset {
            Some(offset) => offset,
            None => {
                self.place_shared("reserved shared memory", RESERVED_SHARED_SIZE.into(), 8, 0)?
            }
        };
        Ok(*self.reserved_shared_offset.insert(offset))
    }

    fn place_shared(&mut self, name: &str, size: u64, alignment: u32, gap: u32) -> Lowered<u32> {
        let start = u64::from(self.shared_end).next_multiple_of(alignment.into());
        if start.saturating_add(size) > MAX_SHARED_SIZE {
            return invalid("too much shared memory");
        }
        let bytes = start as u32..(start + size) as u32;
        self.shared_size = self.shared_size.next_multiple_of(alignment) + size as u32;
        self.shared_end = bytes.end + gap;
        self.shared_variables.push(SharedVariable { name: name.into(), bytes });
        Ok(start as u32)
    }
}
