//! How the addresses of a warp's access lie, which lets each check treat many lanes at once.

use std::ops::Range;

use cleave_base::x86_64::vectorised;
use cleave_vm::lanes::{Mask, first, mask_where};
use cleave_vm::observe::MemoryEvent;

#[derive(Clone, Copy)]
pub struct Layout {
    /// The lanes whose bytes come just after those of the lane before, and those that have the same.
    pub follows: Mask,
    pub repeats: Mask,
}

impl Layout {
    #[inline]
    pub fn of(event: &MemoryEvent, lanes: Mask) -> Self {
        let (addresses, paired) = (event.addresses, lanes & lanes << 1);
        vectorised(
            #[inline(always)]
            || {
                let step =
                    |lane: usize| addresses[lane].wrapping_sub(addresses[lane.saturating_sub(1)]);
                let follows = paired & mask_where(|lane| step(lane) == u64::from(event.size));
                Self { follows, repeats: paired & mask_where(|lane| step(lane) == 0) }
            },
        )
    }

    /// The same for some of its lanes.
    pub fn within(self, lanes: Mask) -> Self {
        Self {
            follows: self.follows & lanes & lanes << 1,
            repeats: self.repeats & lanes & lanes << 1,
        }
    }

    /// The bytes of each run of lanes that follow or repeat one another, if there are few.
    #[inline]
    pub fn runs(
        self,
        event: &MemoryEvent,
        lanes: Mask,
    ) -> Option<impl Iterator<Item = Range<u64>>> {
        let joined = self.follows | self.repeats;
        let (mut starts, size) = (lanes & !joined, u64::from(event.size));
        let next = move || {
            let start = (starts != 0).then(|| first(starts))?;
            starts &= starts - 1;
            let last = start + (joined >> start >> 1).trailing_ones() as usize;
            Some(event.addresses[start]..event.addresses[last].wrapping_add(size))
        };
        ((lanes & !joined).count_ones() <= 8).then(|| std::iter::from_fn(next))
    }
}
