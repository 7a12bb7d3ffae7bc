//! Compiled code in memory. Loading it needs no LLVM, so a cached kernel starts at once.

use std::collections::HashMap;
use std::sync::Arc;

use cleave_base::cache::hash;
use cleave_base::x86_64::far_jump;
use cleave_ptx::ir::Program;
use memmap2::{Mmap, MmapMut};
use object::read::elf::ElfFile64;
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SectionKind,
};

use super::Failure;
use super::frame::{FUNCTION_NAME, Function, START};
use super::library;
use super::plan::{Exit, Plan, Version, VersionId};
use super::regions::{RegionId, Regions};

pub struct Code {
    pub plan: Plan,
    pub regions: Arc<Regions>,
    /// For each region that has been compiled.
    pub functions: Vec<Option<Arc<Compiled>>>,
    /// For each block, the versions that a warp can enter.
    pub entries: Vec<Vec<VersionId>>,
}

/// One part of a plan.
pub struct Compiled {
    /// The hash of the part, with the plan's setting.
    pub identity: u128,
    pub object: Vec<u8>,
    pub exits: Vec<Exit>,
    pub function: Function,
    _mapping: Mmap,
}

impl Code {
    pub fn new(
        program: &Program,
        plan: Plan,
        regions: Arc<Regions>,
        functions: Vec<Option<Arc<Compiled>>>,
    ) -> Self {
        let mut entries = vec![Vec::new(); program.blocks.len()];
        let compiled = plan.parts.iter().zip(&functions).filter(|(_, function)| function.is_some());
        for (&id, version) in compiled.flat_map(|(part, _)| &part.versions) {
            entries[version.block].extend(version.is_entry.then_some(id));
        }
        Self { plan, regions, functions, entries }
    }

    pub fn version(&self, id: VersionId) -> &Version {
        &self.plan.parts[self.regions.of(id.block())].versions[&id]
    }

    #[inline]
    pub fn region_with(&self, entry: u32) -> RegionId {
        if entry == START { RegionId(0) } else { self.regions.of(VersionId(entry - 1).block()) }
    }
}

impl Compiled {
    pub fn identity(plan: &Plan, region: RegionId) -> u128 {
        hash((plan.setting, &plan.parts[region]))
    }

    /// # Safety
    /// `object` must be what the JIT made of this part of the plan.
    pub unsafe fn load(plan: &Plan, region: RegionId, object: Vec<u8>) -> Result<Self, Failure> {
        let (mapping, start) = link(&object)?;
        // SAFETY: the caller vouches for the code at the function's symbol.
        let function =
            unsafe { std::mem::transmute::<*const u8, Function>(mapping[start..].as_ptr()) };
        let exits = plan.parts[region].exits().into_iter().cloned().collect();
        Ok(Self {
            identity: Self::identity(plan, region),
            object,
            exits,
            function,
            _mapping: mapping,
        })
    }
}

/// Lays out and relocates a position-independent object file. The pages become executable only
/// once they are no longer writable. Returns them and the function's offset.
fn link(object: &[u8]) -> Result<(Mmap, usize), Failure> {
    let file = ElfFile64::<Endianness>::parse(object)?;
    let is_loaded = |kind| matches!(kind, SectionKind::Text | SectionKind::ReadOnlyData);
    let sections = || file.sections().filter(|section| is_loaded(section.kind()));

    let (mut image, mut starts) = (Vec::new(), HashMap::new());
    for section in sections() {
        image.resize(image.len().next_multiple_of(section.align().max(1) as usize), 0);
        starts.insert(section.index(), image.len());
        image.extend(section.data()?);
    }
    let mut offsets = HashMap::new();
    for symbol in file.symbols() {
        if let Some(start) = symbol.section_index().and_then(|section| starts.get(&section)) {
            offsets.insert(symbol.index(), start + symbol.address() as usize);
        } else if symbol.is_undefined() {
            // On a processor without FMA or SSE 4.1, LLVM calls `fmaf`, `floorf` and the like.
            offsets.insert(symbol.index(), image.len());
            let name = symbol.name()?;
            image.extend(far_jump(
                library::function(name).ok_or_else(|| Failure::Link(name.into()))?,
            ));
        }
    }
    for section in sections() {
        for (offset, relocation) in section.relocations() {
            let at = starts[&section.index()] + offset as usize;
            let target = match (relocation.kind(), relocation.size(), relocation.target()) {
                (
                    RelocationKind::Relative | RelocationKind::PltRelative,
                    32,
                    RelocationTarget::Symbol(symbol),
                ) => offsets.get(&symbol),
                _ => None,
            };
            let target = target.ok_or_else(|| Failure::Link(format!("{relocation:?}")))?;
            let distance = *target as i64 + relocation.addend() - at as i64;
            image[at..at + 4].copy_from_slice(&(distance as i32).to_le_bytes());
        }
    }
    let function =
        file.symbol_by_name(FUNCTION_NAME).and_then(|symbol| offsets.get(&symbol.index()));
    let function = *function.ok_or_else(|| Failure::Link(FUNCTION_NAME.into()))?;
    let mut pages = MmapMut::map_anon(image.len())?;
    pages.copy_from_slice(&image);
    Ok((pages.make_exec()?, function))
}
