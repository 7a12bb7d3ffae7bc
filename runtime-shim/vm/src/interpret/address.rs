//! Turns device addresses into host pointers. Every access that device code makes is checked here.

use cleave_ptx::ir::{Access, Operand, Space, Type, window};

use super::{Executor, LaneFault};
use crate::FaultKind;
use crate::lanes::{Lanes, Mask, SLOT_SIZE, each, first, mask_where, members};
use crate::memory::Window;
use crate::observe::{Effect, MemoryEvent};

/// Where each lane's bytes are. Every pointer of a lane in `lanes` is valid and aligned.
pub struct Located {
    pub pointers: Lanes<u64>,
    /// The active lanes, less those that an observer held back.
    pub lanes: Mask,
    /// The lanes whose bytes are in local memory, where consecutive words are a slot apart.
    pub local: Mask,
    /// The lanes whose bytes another block can see.
    pub global: Mask,
}

impl Located {
    /// The host address of the byte at `offset` from a lane's own.
    #[inline(always)]
    pub fn byte(&self, lane: usize, offset: usize) -> *mut u8 {
        let is_local = self.local & (1 << lane) != 0;
        let distance = if is_local { offset / 4 * SLOT_SIZE + offset % 4 } else { offset };
        (self.pointers[lane] as usize + distance) as *mut u8
    }
}

impl Executor<'_> {
    /// Checks an access of `size` bytes, a power of two, by each active lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn locate(
        &mut self,
        access: &Access,
        size: usize,
        effect: Effect,
    ) -> Result<Located, LaneFault> {
        let addresses = if access.space.address_type() == Type::U64 {
            let bases = self.registers.read::<u64>(access.base);
            each(|lane| bases[lane].wrapping_add_signed(access.offset))
        } else {
            let bases = self.registers.read::<u32>(access.base);
            each(|lane| bases[lane].wrapping_add(access.offset as u32).into())
        };
        let space = if access.space == Space::Generic { Space::Global } else { access.space };
        let (valid, host) = self.extent(space);
        let is_bad = |lane: usize| {
            (addresses[lane].wrapping_sub(valid.base) >= valid.length)
                | (addresses[lane] & (size as u64 - 1) != 0)
        };
        if mask_where(is_bad) & self.active != 0 {
            return self.locate_each(self.active, access, &addresses, size, effect);
        }
        let lanes = self.admit(self.active, access, space, &addresses, size, effect);
        Ok(if space == Space::Local {
            let pointers = each(|lane| interleave(host, lane, addresses[lane]));
            Located { pointers, lanes, local: lanes, global: 0 }
        } else {
            let pointers = each(|lane| host.wrapping_add(addresses[lane]));
            Located {
                pointers,
                lanes,
                local: 0,
                global: if space == Space::Global { lanes } else { 0 },
            }
        })
    }

    /// Those of `lanes` that the observer, if there is one, lets make an access.
    #[inline(always)]
    fn admit(
        &mut self,
        lanes: Mask,
        &Access { order, scope, .. }: &Access,
        space: Space,
        addresses: &Lanes<u64>,
        size: usize,
        effect: Effect,
    ) -> Mask {
        if self.around.observer.is_none() {
            return lanes;
        }
        let (host, size) = (self.extent(space).1, size as u32);
        let event = MemoryEvent { effect, space, addresses, host, size, order, scope };
        self.notify(lanes, |observer, grid, site| observer.access(grid, site, &event))
            .unwrap_or(lanes)
    }

    /// The addresses that are surely valid in a space, and the host address of its address 0. The
    /// length is a multiple of every access's size.
    #[inline(always)]
    fn extent(&mut self, space: Space) -> (Window, u64) {
        let grid = self.around.grid;
        let (length, host) = match space {
            Space::Generic | Space::Global => return (self.window, 0),
            Space::Shared => (grid.shared_limit.into(), self.around.shared.as_mut_ptr() as u64),
            Space::Local => (grid.local_limit.into(), self.around.local.as_mut_ptr() as u64),
            Space::Param => {
                ((grid.parameters.len() * SLOT_SIZE) as u64, grid.parameters.as_ptr() as u64)
            }
            Space::Constant => {
                (grid.kernel.image.constant_limit(), grid.kernel.image.constant_bank)
            }
        };
        (Window { base: 0, length }, host)
    }

    /// The slow path: lane by lane, with generic addresses, registered host memory and faults.
    pub(super) fn locate_each(
        &mut self,
        lanes: Mask,
        access: &Access,
        addresses: &Lanes<u64>,
        size: usize,
        effect: Effect,
    ) -> Result<Located, LaneFault> {
        let resolved = addresses.map(|address| resolve(access.space, address));
        let offsets = resolved.map(|(_, offset)| offset);
        let mut located = Located { pointers: offsets, lanes: 0, local: 0, global: 0 };
        let mut unseen = lanes;
        while unseen != 0 {
            let space = resolved[first(unseen)].0;
            let here = unseen & mask_where(|lane| resolved[lane].0 == space);
            unseen &= !here;
            let here = self.admit(here, access, space, &offsets, size, effect);
            for lane in members(here) {
                let pointer = self.host_pointer(lane, space, offsets[lane], size as u32, effect);
                located.pointers[lane] = pointer.map_err(|kind| LaneFault { lane, kind })?;
            }
            located.lanes |= here;
            located.local |= if space == Space::Local { here } else { 0 };
            located.global |= if space == Space::Global { here } else { 0 };
        }
        Ok(located)
    }

    fn host_pointer(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        size: u32,
        effect: Effect,
    ) -> Result<u64, FaultKind> {
        let (grid, (valid, host)) = (self.around.grid, self.extent(space));
        let is_mapped = valid.contains(address, size.into())
            || (space == Space::Global && grid.services.memory.check(address, size.into()));
        if !is_mapped && space == Space::Local && grid.program.stack_grows {
            Err(FaultKind::StackOverflow)
        } else if !is_mapped || (space == Space::Param && effect != Effect::Read) {
            Err(FaultKind::IllegalAddress { space, address, size })
        } else if !address.is_multiple_of(size.into()) {
            Err(FaultKind::MisalignedAddress { space, address, size })
        } else if space == Space::Local {
            Ok(interleave(host, lane, address))
        } else {
            Ok(host + address)
        }
    }

    /// Reads up to eight bytes at a generic address, for a service that one lane called.
    pub(super) fn read_generic(
        &mut self,
        lane: usize,
        address: u64,
        size: usize,
    ) -> Result<u64, LaneFault> {
        let access = Access::weak(Space::Generic, Operand::ZERO, 0, size as u8);
        let located =
            self.locate_each(1 << lane, &access, &each(|_| address), size, Effect::Read)?;
        let mut bytes = [0; 8];
        if located.lanes != 0 {
            located.read(lane, &mut bytes[..size]);
        }
        Ok(u64::from_le_bytes(bytes))
    }
}

/// The space that an address is in, and the address within it.
fn resolve(space: Space, address: u64) -> (Space, u64) {
    let offset = u64::from(address as u32);
    match (space, address - offset) {
        (Space::Generic, window::SHARED) => (Space::Shared, offset),
        (Space::Generic, window::LOCAL) => (Space::Local, offset),
        (Space::Generic | Space::Global, window::PARAM) => (Space::Param, offset),
        (Space::Generic, _) => (Space::Global, address),
        _ => (space, address),
    }
}

#[inline(always)]
fn interleave(local: u64, lane: usize, address: u64) -> u64 {
    local + address / 4 * SLOT_SIZE as u64 + lane as u64 * 4 + address % 4
}
