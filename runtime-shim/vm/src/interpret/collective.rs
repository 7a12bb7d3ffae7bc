//! Shuffles, votes and the other ops that combine a warp's lanes.

use cleave_ptx::ir::{Collective, Op, Operand, WARP_SIZE};

use super::Executor;
use crate::compute::combine::combine;
use crate::lanes::{Lanes, Mask, each, has, mask_where, members};

impl Executor<'_> {
    /// All the lanes that some active lane names in its member mask.
    #[inline(always)]
    pub(super) fn named_lanes(&self, masks: Operand) -> Mask {
        if let Operand::Imm(mask) = masks {
            return mask as Mask;
        }
        let masks = self.registers.read::<Mask>(masks);
        members(self.active).fold(0, |named, lane| named | masks[lane])
    }

    /// Runs a collective in the active lanes, given the `values` of all that are `present`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn collective(&mut self, op: &Op, values: &Lanes<u64>, present: Mask) {
        let Op::Collective { kind, dst, flag, args, members: masks, .. } = *op else { return };
        let named = self.named_lanes(masks);
        self.notify(self.active, |observer, grid, site| {
            observer.warp_sync(grid, site, named, present)
        });

        let masks = self.registers.read::<Mask>(masks);
        let group = |lane: usize| masks[lane] & present;
        let matching =
            |lane: usize| group(lane) & mask_where(|other| values[other] == values[lane]);
        let mut flags = 0;
        let results: Lanes<u32> = match kind {
            Collective::Sync => return,
            Collective::Shuffle(mode) => {
                let (offsets, clamps) =
                    (self.registers.read(args[0]), self.registers.read(args[1]));
                let sources =
                    each(|lane| mode.source_lane(lane as i32, offsets[lane], clamps[lane]));
                flags = mask_where(|lane| sources[lane].is_some());
                // What a lane that is not there supplies is undefined; zero is the least harmful.
                let supplied =
                    each(|lane| if has(present, lane) { values[lane] as u32 } else { 0 });
                each(|lane| supplied[sources[lane].map_or(lane, usize::from) % WARP_SIZE])
            }
            Collective::Ballot => {
                let ayes = mask_where(|lane| values[lane] != 0);
                each(|lane| ayes & group(lane))
            }
            Collective::MatchAny(_) => each(matching),
            Collective::MatchAll(_) => {
                flags = mask_where(|lane| matching(lane) == group(lane));
                each(|lane| if has(flags, lane) { group(lane) } else { 0 })
            }
            Collective::Reduce(operator, ty) => {
                let mut last = (0, 0);
                each(|lane| {
                    if last.0 != group(lane) {
                        let terms = members(group(lane)).map(|member| values[member]);
                        let total =
                            terms.reduce(|total, term| combine(operator, ty, total, [term, 0]));
                        last = (group(lane), total.unwrap_or(0) as u32);
                    }
                    last.1
                })
            }
        };
        if let Some(dst) = dst {
            self.registers.write(dst, self.written, results);
        }
        if let Some(flag) = flag {
            self.registers.write_predicate(flag, self.written, flags);
        }
    }
}
