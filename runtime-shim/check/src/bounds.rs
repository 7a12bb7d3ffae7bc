//! The `memory` check of device code: every access lies within one object, and is aligned.

use std::ops::Range;
use std::sync::Arc;

use cleave_ptx::VariableSpace;
use cleave_ptx::ir::Space;

use super::block::{Access, CheckedBlock, noun};
use super::facts::AccessFacts;
use super::regions::Region;
use super::report::{Note, Rule, bytes};
use cleave_vm::lanes::{Mask, first, mask_where};
use cleave_vm::observe::Site;
use cleave_vm::{Grid, readable};

/// How many allocations a block finds again without asking the checker.
const REMEMBERED: usize = 16;
/// An address below this is taken to be a null pointer with an offset.
const NULL_RANGE: u64 = 1 << 24;

pub struct Bounds {
    regions: Vec<Arc<Region>>,
    shared: Vec<Range<u64>>,
    constants: Vec<Range<u64>>,
}

impl Bounds {
    pub fn new(grid: &Grid) -> Self {
        let ranges = |space| variables(grid, space).into_iter().map(|each| each.0).collect();
        Self {
            regions: Vec::new(),
            shared: ranges(Space::Shared),
            constants: ranges(Space::Constant),
        }
    }

    /// The object that an access at this address must stay within, and its allocation.
    #[inline]
    pub fn object_at(
        &mut self,
        block: &CheckedBlock,
        facts: &AccessFacts,
        space: Space,
        address: u64,
    ) -> (Option<Range<u64>>, Option<&Region>) {
        let holding = |ranges: &[Range<u64>], address| {
            ranges.iter().find(|each| each.contains(&address)).cloned()
        };
        match space {
            Space::Shared => (holding(&self.shared, address), None),
            Space::Constant => (holding(&self.constants, address), None),
            Space::Local => (Some(local_variable(block.grid, facts)), None),
            _ => match find(&mut self.regions, block, address) {
                Some(bank)
                    if bank.allocation.address == block.grid.kernel().image().constant_bank =>
                {
                    let base = bank.allocation.address;
                    let range = holding(&self.constants, address - base);
                    (range.map(|range| base + range.start..base + range.end), Some(bank))
                }
                region => (region.map(|it| it.allocation.address..it.allocation.end()), region),
            },
        }
    }

    /// Passes on the lanes whose access is valid, in groups that each lie in one allocation.
    #[inline]
    pub fn split(&mut self, block: &CheckedBlock, whole: &Access, mut pass: impl FnMut(&Access)) {
        let Access { site, event, .. } = *whole;
        let mut unseen = site.lanes;
        while unseen != 0 {
            let address = event.addresses[first(unseen)];
            let (range, region) = self.object_at(block, whole.facts, event.space, address);
            let lanes = range.map_or(0, |range| lanes_within(whole, range)) & unseen;
            if lanes != 0 {
                pass(&Access {
                    site: Site { lanes, ..site },
                    layout: whole.layout.within(lanes),
                    region,
                    ..*whole
                });
            }
            unseen &= !(lanes | 1 << first(unseen));
        }
    }
}

fn find<'a>(
    known: &'a mut Vec<Arc<Region>>,
    block: &CheckedBlock,
    address: u64,
) -> Option<&'a Region> {
    let holds = |region: &Arc<Region>| region.allocation.contains(address, 1) && region.is_live();
    let index = known.iter().position(holds).or_else(|| {
        let region = block.checker.regions.nearest(address).filter(holds)?;
        if known.len() == REMEMBERED {
            known.remove(0);
        }
        known.push(region);
        Some(known.len() - 1)
    });
    index.map(|index| &*known[index])
}

fn lanes_within(access: &Access, range: Range<u64>) -> Mask {
    let (addresses, size) = (access.event.addresses, u64::from(access.event.size));
    let Some(last) = (range.end - range.start).checked_sub(wanted_size(access)) else { return 0 };
    let is_inside = |run: Range<u64>| {
        range.start <= run.start
            && run.start < run.end
            && run.end <= range.end
            && run.start & (size - 1) == 0
    };
    if access
        .layout
        .runs(access.event, access.site.lanes)
        .is_some_and(|mut runs| runs.all(is_inside))
    {
        return Mask::MAX;
    }
    // The top bit says that an address is below the range, above it or misaligned. Unlike a
    // comparison, this becomes vector code on any x86-64.
    let flaws = |lane: usize| {
        let offset = addresses[lane].wrapping_sub(range.start);
        offset | last.wrapping_sub(offset) | (addresses[lane] & (size - 1)).wrapping_neg()
    };
    match (0..addresses.len()).fold(0, |all, lane| all | flaws(lane)) >> 63 {
        0 => Mask::MAX,
        _ => mask_where(|lane| flaws(lane) >> 63 == 0),
    }
}

/// The size of an access, less the end that the compiler added to make it a whole vector.
fn wanted_size(access: &Access) -> u64 {
    let size = access.event.size.min(u64::BITS);
    u64::from(size - (access.facts.unused << (u64::BITS - size)).leading_ones().min(size - 1))
}

fn local_variable(grid: &Grid, facts: &AccessFacts) -> Range<u64> {
    let bytes = facts.variable.clone().unwrap_or(0..grid.local_limit());
    bytes.start.into()..bytes.end.into()
}

/// The variables of a space, with their names.
fn variables(grid: &Grid, space: Space) -> Vec<(Range<u64>, Option<&str>)> {
    let (program, image) = (grid.program(), grid.kernel().image());
    if space == Space::Shared {
        let start = u64::from(program.dynamic_shared_offset);
        let dynamic = (start..start + u64::from(grid.launch().dynamic_shared), None);
        let fixed = program.shared_variables.iter();
        let fixed = fixed.map(|it| (it.bytes.start.into()..it.bytes.end.into(), Some(&*it.name)));
        return fixed.chain([dynamic]).collect();
    }
    let placed = image.ptx.variables.iter().zip(&image.addresses).filter_map(|(variable, &at)| {
        let start = match (variable.space, space) {
            (VariableSpace::Constant(offset), Space::Constant) => offset,
            (VariableSpace::Constant(_) | VariableSpace::Global, Space::Global) => at,
            _ => return None,
        };
        Some((start..start + variable.size, Some(&*variable.name)))
    });
    placed.collect()
}

/// Reports an access whose lanes are all at fault.
#[cold]
pub fn report(block: &CheckedBlock, access: &Access) {
    let Access { site, event, .. } = *access;
    let address = event.addresses[first(site.lanes)];
    let region = (event.space == Space::Global).then(|| block.checker.regions.nearest(address));
    let is_freed =
        |region: Arc<Region>| !region.is_live() && region.allocation.contains(address, 1);
    let (rule, adjective) = match region.flatten().is_some_and(is_freed) {
        true => (Rule::UseAfterFree, "use after free:"),
        false if !address.is_multiple_of(event.size.into()) => (Rule::Misaligned, "misaligned"),
        false => (Rule::OutOfBounds, "out-of-bounds"),
    };
    block.report(rule, [site.place; 2], site.lanes.count_ones(), || {
        let (size, space) = (bytes(event.size.into()), space_name(event.space));
        let title = format!("{adjective} {} of {size} in {space} memory", noun(event.effect));
        let mut notes = vec![block.culprit(site.warp, first(site.lanes), site.place)];
        notes.extend(match event.space {
            Space::Local => {
                let range = local_variable(block.grid, access.facts);
                let noun = if access.facts.variable.is_some() { "local array" } else { "stack" };
                let name = format!("a {}-byte {noun}", range.end - range.start);
                vec![position(address as i32 as u64, wanted_size(access), range, &name)]
            }
            space => locate(block, space, address, wanted_size(access)),
        });
        if rule == Rule::Misaligned {
            notes.push(Note::plain(format!(
                "an access of {size} needs an address that is a multiple of {}",
                event.size
            )));
        }
        (title, notes)
    });
}

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Shared => "shared",
        Space::Local => "local",
        Space::Constant => "constant",
        _ => "global",
    }
}

/// Says what object an address lies in or near. Of local memory only an unwritten read asks.
pub fn locate(block: &CheckedBlock, space: Space, address: u64, size: u64) -> Vec<Note> {
    if space == Space::Local {
        return vec![Note::plain(
            "a local array starts with whatever its memory held; give it an initialiser, such as = {}",
        )];
    }
    let region = block.checker.regions.nearest(address).filter(|_| space == Space::Global);
    // The other spaces have 32-bit addresses, which wrap below zero.
    let address = if space == Space::Global { address } else { address as i32 as u64 };
    let is_variable =
        region.as_ref().map_or(space != Space::Global, |it| it.allocation.kind.is_variable());
    let distance = |range: &Range<u64>| {
        let offset = address.wrapping_sub(range.start) as i64;
        offset.saturating_neg().max(offset.saturating_sub((range.end - range.start) as i64))
    };
    let has_dynamic = block.grid.program().uses_dynamic_shared;
    let variables = variables(block.grid, space)
        .into_iter()
        .filter(|it| is_variable && (has_dynamic || it.1.is_some()));
    match (variables.min_by_key(|each| distance(&each.0)), region) {
        (Some((range, name)), _) => {
            let length = range.end - range.start;
            let is_short =
                name.is_none() && address.saturating_add(size) > range.end && address as i64 >= 0;
            let cure = is_short.then(|| {
                Note::plain(format!(
                    "give the size of `extern __shared__` memory, in bytes, as the launch's third argument; this access needs <<<grid, block, {}>>> or more",
                    address + size - range.start
                ))
            });
            let name = name.map_or(
                format!("the launch's {length} bytes of dynamic shared memory"),
                |name| {
                    let name = readable(name);
                    format!(
                        "the {length}-byte variable `{}`",
                        name.rsplit("::").next().unwrap_or(&name)
                    )
                },
            );
            [position(address, size, range, &name)].into_iter().chain(cure).collect()
        }
        (None, region) => locate_in(region.as_deref(), address, size),
    }
}

/// Says where an address lies in or near a region, and where that was allocated and freed.
pub fn locate_in(region: Option<&Region>, address: u64, size: u64) -> Vec<Note> {
    let Some(region) = region else {
        let guess = match address {
            ..NULL_RANGE => "it looks like a null pointer",
            _ => "it may be a host pointer, which device code cannot use",
        };
        return vec![Note::plain(format!(
            "address {address:#x} is in no device allocation; {guess}"
        ))];
    };
    let range = region.allocation.address..region.allocation.end();
    let history = [("allocated", &region.origin), ("freed", &region.freed)];
    let history = history.into_iter().filter_map(|(verb, trace)| {
        let trace = trace.get().filter(|trace| !trace.frames().is_empty())?;
        Some(Note::plain(format!("it was {verb}")).at(trace.clone()))
    });
    [position(address, size, range, &region.describe())].into_iter().chain(history).collect()
}

fn position(address: u64, size: u64, range: Range<u64>, name: &str) -> Note {
    let (offset, length) =
        (address.wrapping_sub(range.start) as i64, (range.end - range.start) as i64);
    let remark = match offset.saturating_add_unsigned(size) - length {
        _ if offset < 0 => format!(", {} before its start", bytes(offset.unsigned_abs())),
        _ if offset == length => ", just past its end".into(),
        _ if offset > length => format!(", {} past its end", bytes(offset.abs_diff(length))),
        excess @ 1.. => format!(", and the access overruns its end by {}", bytes(excess as u64)),
        _ => String::new(),
    };
    Note::plain(format!("the address is at offset {offset} of {name}{remark}"))
}
