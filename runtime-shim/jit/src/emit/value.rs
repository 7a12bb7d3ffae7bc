//! Registers as LLVM values, and their homes in memory.

use std::collections::BTreeMap;

use cleave_ptx::ir::{BlockId, Class, Operand, Operator, Reg, Type, WARP_SIZE};
use cleave_vm::jit::frame::Scalars;
use cleave_vm::jit::pattern::Pattern;
use cleave_vm::jit::plan::{Assumptions, Representation, Shape};

use super::Emitter;
use super::llvm::{Llvm, Ty, Val, bits_of};
use super::warp_loop::SLOT_SIZE;

/// A register's value. Floats are held as integers, and a varying predicate as 32 `i1`s.
#[derive(Clone)]
pub struct Value<'c> {
    pub class: Class,
    pub form: Representation,
    /// The bases, or the one vector. There are none for a constant or a value left at its home.
    pub parts: Vec<Val<'c>>,
    pub hint: Option<Hint<'c>>,
}

/// A cheaper way to use a varying value, known only in the block that computes it.
#[derive(Clone, Copy)]
pub enum Hint<'c> {
    Indexed(Indexed<'c>),
    /// The same, but with any NaNs.
    RawNans(Val<'c>),
    /// Scalar conditions that suffice for a predicate to hold in all lanes, and in none.
    Verdict {
        all: Val<'c>,
        none: Val<'c>,
    },
}

/// `base + extend(index) × scale`, where `index` is a vector of 32-bit integers.
#[derive(Clone, Copy)]
pub struct Indexed<'c> {
    pub base: Val<'c>,
    pub index: Val<'c>,
    pub signed: bool,
    pub scale: u32,
}

/// A warp, at some point of the code.
#[derive(Clone)]
pub struct State<'c> {
    pub registers: BTreeMap<Reg, Value<'c>>,
    /// `None` if the mask is full.
    pub active: Option<Val<'c>>,
    pub waiting: BTreeMap<BlockId, Val<'c>>,
}

impl<'c> Value<'c> {
    pub fn new(class: Class, form: Representation, parts: Vec<Val<'c>>) -> Self {
        Self { class, form, parts, hint: None }
    }
}

impl<'c> Emitter<'c, '_> {
    pub fn operand(&self, state: &State<'c>, operand: Operand, class: Class) -> Value<'c> {
        match operand {
            Operand::Reg(reg) => self.loaded(reg, &state.registers[&reg]),
            Operand::Imm(bits) => {
                Value::new(class, Representation::exact(Shape::Const(bits)), Vec::new())
            }
        }
    }

    /// The exact bits of an operand in every lane.
    pub fn read(&self, state: &State<'c>, operand: Operand, class: Class) -> Val<'c> {
        self.lanes(&self.exact(self.operand(state, operand, class)))
    }

    fn loaded(&self, reg: Reg, value: &Value<'c>) -> Value<'c> {
        if !value.parts.is_empty() {
            return value.clone();
        }
        if let Some(known) = self.known.get(&reg) {
            return self.unpacked(value.class, value.form, self.known_parts(known, value.class));
        }
        let types = self.part_types(value.class, value.form.shape).into_iter().enumerate();
        let parts =
            types.map(|(index, ty)| self.llvm.load(ty, self.home(reg, value.form.shape, index)));
        self.unpacked(value.class, value.form, parts.collect())
    }

    /// The types of a value's parts in memory and between blocks.
    pub fn part_types(&self, class: Class, shape: Shape) -> Vec<Ty<'c>> {
        let element = self.llvm.int(class.bits().max(32));
        match (shape, class) {
            (Shape::Varying, Class::Pred) => vec![element],
            (Shape::Varying, _) => vec![self.llvm.vector(element, WARP_SIZE)],
            _ => vec![element; shape.bases()],
        }
    }

    pub fn unpacked(
        &self,
        class: Class,
        form: Representation,
        mut parts: Vec<Val<'c>>,
    ) -> Value<'c> {
        for part in parts.iter_mut().filter(|_| class == Class::Pred) {
            *part = if form.shape == Shape::Varying {
                self.mask_lanes(*part)
            } else {
                self.llvm.not(self.llvm.is_zero(*part))
            };
        }
        Value::new(class, form, parts)
    }

    /// The register's parts as [`Emitter::part_types`] lists them for `wanted`, which admits it.
    pub fn packed(&self, state: &State<'c>, reg: Reg, wanted: Representation) -> Vec<Val<'c>> {
        let class = self.program[reg].class;
        let Some(value) = state.registers.get(&reg) else {
            // Only lanes that are not waiting on this way here would need it.
            return self
                .part_types(class, wanted.shape)
                .into_iter()
                .map(|ty| ty.const_zero())
                .collect();
        };
        let value = self.loaded(reg, value);
        let value = if wanted.raw_nans { value } else { self.exact(value) };
        match wanted.shape {
            Shape::Varying if class == Class::Pred => vec![self.mask(&value)],
            Shape::Varying => vec![self.lanes(&value)],
            shape => {
                let bases = leaders(shape).map(|lane| self.in_lane(&value, lane));
                bases.map(|base| self.llvm.resize(base, class.bits().max(32), false)).collect()
            }
        }
    }

    pub fn home(&self, reg: Reg, shape: Shape, part: usize) -> Val<'c> {
        match shape {
            Shape::Varying => self
                .llvm
                .offset(self.warps.registers(), self.program[reg].slot as usize * SLOT_SIZE),
            _ => self.scalar_word(Scalars::base(self.program, reg, part)),
        }
    }

    pub fn scalar_word(&self, index: usize) -> Val<'c> {
        self.llvm.offset(self.warps.scalars(), index * size_of::<u64>())
    }

    /// Makes the register's home for `wanted` hold it, unless it does already.
    pub fn store_home(&self, state: &State<'c>, reg: Reg, wanted: Representation) {
        let is_home = |form: Representation| {
            form.stored && form.shape == wanted.shape && (wanted.raw_nans || !form.raw_nans)
        };
        // Only the interpreter looks for a known register in its slot.
        let is_known = self.known.contains_key(&reg);
        let is_missing =
            |value: &Value| if is_known { !wanted.stored } else { !is_home(value.form) };
        if state.registers.get(&reg).is_some_and(is_missing) {
            for (index, part) in self.packed(state, reg, wanted).into_iter().enumerate() {
                self.llvm.store(self.home(reg, wanted.shape, index), part);
            }
        }
    }

    /// Leaves all of the warp in memory, in the form that `assumptions` describe.
    pub fn store_state(&self, state: &State<'c>, assumptions: &Assumptions) {
        assumptions.registers.iter().for_each(|(&reg, &form)| self.store_home(state, reg, form));
        for (word, mask) in self.masks_for(state, assumptions) {
            self.llvm.store(self.scalar_word(word), mask);
        }
    }

    /// The masks that `assumptions` have, each with its word among the scalars.
    pub fn masks_for(&self, state: &State<'c>, assumptions: &Assumptions) -> Vec<(usize, Val<'c>)> {
        let waiting = assumptions.waiting.iter().map(|block| state.waiting.get(block).copied());
        let waiting = waiting.map(|mask| mask.unwrap_or(self.llvm.constant(32, 0)));
        let masks = (!assumptions.full).then(|| self.active_mask(state)).into_iter().chain(waiting);
        mask_words(assumptions).zip(masks).collect()
    }

    /// A warp with every register at its home. `mask` gives the mask for a word of the scalars.
    pub fn state_at_home(
        &self,
        assumptions: &Assumptions,
        mask: impl FnMut(usize) -> Val<'c>,
    ) -> State<'c> {
        let mut masks = mask_words(assumptions).map(mask);
        let active = if assumptions.full { None } else { masks.next() };
        let registers = assumptions.registers.iter().map(|(&reg, &form)| {
            (
                reg,
                Value::new(
                    self.program[reg].class,
                    Representation { stored: true, ..form },
                    Vec::new(),
                ),
            )
        });
        State {
            registers: registers.collect(),
            active,
            waiting: assumptions.waiting.iter().copied().zip(masks).collect(),
        }
    }

    pub fn load_state(&self, assumptions: &Assumptions) -> State<'c> {
        self.state_at_home(assumptions, |word| {
            self.llvm.load(self.llvm.int(32), self.scalar_word(word))
        })
    }

    /// Replaces a value's raw NaNs by the canonical one.
    pub fn exact(&self, mut value: Value<'c>) -> Value<'c> {
        if std::mem::take(&mut value.form.raw_nans) {
            for part in &mut value.parts {
                *part = self.llvm.canonical(*part);
                if self.setting.flushes && value.class == Class::B32 {
                    *part = self.llvm.apply(Operator::FlushSubnormal, Type::F32, &[*part]);
                }
            }
            (value.form.stored, value.hint) = (false, None);
        }
        value
    }

    /// It must not be varying.
    pub fn in_lane(&self, value: &Value<'c>, lane: usize) -> Val<'c> {
        match value.form.shape {
            Shape::Const(bits) => self.llvm.constant(value.class.bits(), bits),
            Shape::Linear(pattern) => {
                match (value.parts[pattern.group_of(lane)], pattern.distance(lane)) {
                    (base, 0) => base,
                    (base, distance) => self.llvm.add(base, distance as u64),
                }
            }
            Shape::Varying => unreachable!("the plan says so"),
        }
    }

    pub fn lanes(&self, value: &Value<'c>) -> Val<'c> {
        match value.form.shape {
            Shape::Varying => value.parts[0],
            Shape::Const(bits) => self.llvm.constants(value.class.bits(), [bits; WARP_SIZE]),
            Shape::Linear(pattern) => self.llvm.expand(&value.parts, pattern),
        }
    }

    /// A predicate as one bit for each lane.
    pub fn mask(&self, predicate: &Value<'c>) -> Val<'c> {
        match predicate.form.shape {
            Shape::Varying => self.lanes_mask(predicate.parts[0]),
            _ => self.llvm.resize(self.in_lane(predicate, 0), 32, true),
        }
    }

    pub fn lanes_mask(&self, lanes: Val<'c>) -> Val<'c> {
        self.llvm.reinterpret(lanes, self.llvm.int(32))
    }

    pub fn mask_lanes(&self, mask: Val<'c>) -> Val<'c> {
        self.llvm.reinterpret(mask, self.llvm.vector(self.llvm.int(1), WARP_SIZE))
    }

    pub fn active_mask(&self, state: &State<'c>) -> Val<'c> {
        state.active.unwrap_or(self.llvm.constant(32, u64::MAX))
    }

    /// The active lanes as 32 `i1`s, made in the way that suits selecting 32-bit values.
    pub fn active_lanes(&self, state: &State<'c>) -> Val<'c> {
        let llvm = &self.llvm;
        let Some(mask) = state.active else { return llvm.constants(1, [1; WARP_SIZE]) };
        if llvm.extensions.avx512 {
            return self.mask_lanes(mask);
        }
        let at_sign =
            llvm.shl(llvm.splat(mask, WARP_SIZE), llvm.constants(32, (0..WARP_SIZE as u64).rev()));
        llvm.compare(inkwell::IntPredicate::SLT, at_sign, 0)
    }

    pub fn waiting_mask(&self, state: &State<'c>) -> Val<'c> {
        state.waiting.values().fold(self.llvm.constant(32, 0), |all, &mask| self.llvm.or(all, mask))
    }

    /// `values`, with `filler` in the lanes that are not active.
    pub fn where_active(&self, state: &State<'c>, values: Val<'c>, filler: Val<'c>) -> Val<'c> {
        if state.active.is_some() {
            self.llvm.select(self.active_lanes(state), values, filler)
        } else {
            values
        }
    }

    /// Whether a condition holds in every active lane.
    pub fn in_all_active(&self, state: &State<'c>, condition: Val<'c>) -> Val<'c> {
        let failing = self.lanes_mask(self.llvm.not(condition));
        self.llvm.is_zero(self.llvm.and(failing, self.active_mask(state)))
    }
}

impl<'c> Llvm<'c, '_> {
    /// The value in each lane.
    pub fn expand(&self, bases: &[Val<'c>], pattern: Pattern) -> Val<'c> {
        let length = WARP_SIZE / bases.len();
        let spread = if pattern.leaders().eq((0..WARP_SIZE).step_by(length)) {
            self.concatenate(&Vec::from_iter(bases.iter().map(|&base| self.splat(base, length))))
        } else {
            let all =
                self.concatenate(&Vec::from_iter(bases.iter().map(|&base| self.splat(base, 1))));
            self.pick(all, (0..WARP_SIZE).map(|lane| pattern.group_of(lane)))
        };
        match pattern.span() {
            (0, 0) => spread,
            _ => self.add(spread, self.distances(bits_of(spread), pattern)),
        }
    }

    pub fn distances(&self, bits: u32, pattern: Pattern) -> Val<'c> {
        self.constants(bits, (0..WARP_SIZE).map(|lane| pattern.distance(lane) as u64))
    }
}

/// The lanes whose values are the shape's bases.
pub fn leaders(shape: Shape) -> impl Iterator<Item = usize> {
    shape.pattern().into_iter().flat_map(Pattern::leaders).take(shape.bases())
}

fn mask_words(assumptions: &Assumptions) -> impl Iterator<Item = usize> + use<> {
    let waiting = (0..assumptions.waiting.len()).map(Scalars::waiting_mask);
    (!assumptions.full).then_some(Scalars::ACTIVE_MASK).into_iter().chain(waiting)
}
