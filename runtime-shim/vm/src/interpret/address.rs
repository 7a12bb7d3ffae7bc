//! Turns device addresses into host pointers. Every access that device code makes is checked here.

use cleave_ptx::ir::{Access, Operand, Space, Type, cluster, window};

use super::located::Located;
use super::{Executor, LaneFault, Surroundings};
use crate::FaultKind;
use crate::lanes::{Lanes, Mask, SLOT_SIZE, each, first, has, mask_where, members};
use crate::memory::Window;
use crate::observe::{Effect, MemoryEvent};

/// A space, and the rank of the block that has it.
type Home = (Space, usize);

impl Executor<'_> {
    /// Checks an access of `size` bytes, a power of two, by each of `lanes`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn locate(
        &mut self,
        lanes: Mask,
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
        let window = self.window_of((space, self.around.rank));
        let (offsets, starts) =
            (each(|lane| window.offset(addresses[lane])), window.length & !(size as u64 - 1));
        let is_bad =
            |lane: usize| (offsets[lane] >= starts) | (offsets[lane] & (size as u64 - 1) != 0);
        if mask_where(is_bad) & lanes != 0 {
            return self.locate_each(lanes, access, &addresses, size, effect);
        }
        let lanes = self.admit(lanes, access, (space, self.around.rank), &addresses, size, effect);
        let (pointers, masks) = match space {
            Space::Local => {
                (each(|lane| interleave(window.host, lane, offsets[lane])), [lanes, lanes, 0])
            }
            _ => {
                let global = if space == Space::Global { lanes } else { 0 };
                (each(|lane| window.host.wrapping_add(offsets[lane])), [lanes, 0, global])
            }
        };
        // SAFETY: each lane's bytes are aligned and inside the space's window.
        Ok(unsafe { Located::new(pointers, size, masks) })
    }

    /// Those of `lanes` that the observer, if there is one, lets make an access.
    #[inline(always)]
    pub(super) fn admit(
        &mut self,
        lanes: Mask,
        access: &Access,
        home @ (space, owner): Home,
        addresses: &Lanes<u64>,
        size: usize,
        effect: Effect,
    ) -> Mask {
        if self.around.commons.observer.is_none() {
            return lanes;
        }
        let (window, memory) = (self.window_of(home), &*self.around.grid.resources.memory);
        let event = MemoryEvent {
            effect,
            space,
            addresses,
            owner,
            size: size as u32,
            access,
            window,
            memory,
        };
        let admitted =
            self.notify(lanes, |observer, grid, site| observer.access(grid, site, &event));
        admitted.unwrap_or(lanes) & lanes
    }

    /// The addresses that are surely valid in a space. Its start is aligned for any access.
    #[inline(always)]
    fn window_of(&mut self, (space, owner): Home) -> Window {
        let grid = self.around.grid;
        let (length, host) = match space {
            Space::Generic | Space::Global => return self.window,
            Space::Shared => return self.around.commons.window(owner),
            Space::Local => (grid.local_limit.into(), self.around.local.as_mut_ptr() as u64),
            Space::Param => {
                ((grid.parameters.len() * SLOT_SIZE) as u64, grid.parameters.as_ptr() as u64)
            }
            Space::Constant => (grid.kernel.image.constant_limit(), grid.kernel.image.constants),
        };
        Window::onto(0, length, host)
    }

    /// The slow path: lane by lane, with generic addresses, memory outside the arena, and faults.
    pub(super) fn locate_each(
        &mut self,
        lanes: Mask,
        access: &Access,
        addresses: &Lanes<u64>,
        size: usize,
        effect: Effect,
    ) -> Result<Located, LaneFault> {
        let resolved = addresses.map(|address| match resolve(access.space, address) {
            (Space::Shared, address) => match cluster::split(address as u32, self.around.rank) {
                (owner, offset) if owner < self.around.grid.cluster_size() => {
                    ((Space::Shared, owner), offset.into())
                }
                _ => ((Space::Shared, self.around.rank), address),
            },
            (space, address) => ((space, self.around.rank), address),
        });
        let offsets = resolved.map(|(_, offset)| offset);
        let (mut pointers, [mut admitted, mut local, mut global]) = (offsets, [0; 3]);
        let mut unseen = lanes;
        while unseen != 0 {
            let home @ (space, owner) = resolved[first(unseen)].0;
            let here = unseen & mask_where(|lane| resolved[lane].0 == home);
            unseen &= !here;
            let (allowed, mut window) =
                (self.admit(here, access, home, &offsets, size, effect), self.window_of(home));
            if allowed != 0 && self.around.commons.exited >> owner & 1 != 0 {
                return Err(LaneFault { lane: first(here), kind: FaultKind::ExitedBlock(owner) });
            }
            for lane in members(here) {
                let pointer =
                    self.host_pointer(&mut window, lane, space, offsets[lane], size as u32, effect);
                match pointer {
                    Ok(pointer) => pointers[lane] = pointer,
                    Err(kind) if has(allowed, lane) => return Err(LaneFault { lane, kind }),
                    Err(kind) => {
                        let Surroundings { grid, block, warp, ref mut commons, .. } = self.around;
                        commons.deferred_fault.get_or_insert_with(|| {
                            grid.fault(kind, block, (warp, lane), self.place)
                        });
                    }
                }
            }
            admitted |= allowed;
            local |= if space == Space::Local { here } else { 0 };
            global |= if space == Space::Global { here } else { 0 };
        }
        // SAFETY: `host_pointer` has checked each of these lanes.
        Ok(unsafe { Located::new(pointers, size, [admitted, local, global]) })
    }

    /// In global memory, `window` becomes the one that holds the address, to be tried first next time.
    fn host_pointer(
        &self,
        window: &mut Window,
        lane: usize,
        space: Space,
        address: u64,
        size: u32,
        effect: Effect,
    ) -> Result<u64, FaultKind> {
        let (grid, writes) = (self.around.grid, effect != Effect::Read);
        if space == Space::Global && !window.contains(address, size.into()) {
            *window = grid
                .resources
                .memory
                .window_around(address, size.into(), writes)
                .unwrap_or_default();
        }
        match window.host_address(address, size.into()) {
            None if space == Space::Local && grid.program.stack_grows => {
                Err(FaultKind::StackOverflow)
            }
            None => Err(FaultKind::IllegalAddress { space, address, size }),
            Some(_) if space == Space::Param && writes => {
                Err(FaultKind::IllegalAddress { space, address, size })
            }
            Some(_) if !address.is_multiple_of(size.into()) => {
                Err(FaultKind::MisalignedAddress { space, address, size })
            }
            Some(_) if space == Space::Local => Ok(interleave(window.host, lane, address)),
            Some(host) => Ok(host),
        }
    }

    /// Reads up to eight bytes at a generic address, for an intrinsic that one lane called.
    pub(super) fn read_generic(
        &mut self,
        lane: usize,
        address: u64,
        size: usize,
    ) -> Result<u64, LaneFault> {
        let mut bytes = [0; 8];
        self.read_bytes(lane, address, &mut bytes[..size]).map(|()| u64::from_le_bytes(bytes))
    }

    /// The same for any power of two up to 64.
    pub(super) fn read_bytes(
        &mut self,
        lane: usize,
        address: u64,
        bytes: &mut [u8],
    ) -> Result<(), LaneFault> {
        let access = Access::weak(Space::Generic, Operand::ZERO, 0, bytes.len().min(8) as u8);
        let located =
            self.locate_each(1 << lane, &access, &each(|_| address), bytes.len(), Effect::Read)?;
        if located.lanes() != 0 {
            located.read(lane, bytes);
        }
        Ok(())
    }
}

/// The space that an address is in, and the address within it.
pub fn resolve(space: Space, address: u64) -> (Space, u64) {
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
    (address / 4).wrapping_mul(SLOT_SIZE as u64).wrapping_add(local + lane as u64 * 4 + address % 4)
}
