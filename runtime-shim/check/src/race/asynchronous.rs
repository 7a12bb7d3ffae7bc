//! The memory that asynchronous copies and warpgroup products use until they are waited for.
//!
//! Each has a ticket: a key of the clocks, and a number. A wait advances that key, so an access is in
//! order if its warp's clock has reached the ticket, whichever thread did the waiting.

use cleave_ptx::ir::{CopyGroup, Op, Order, Place, Queue, Space, WARP_SIZE};
use cleave_vm::lanes::{first, members};
use cleave_vm::observe::{BarrierPlace, Effect, Site};

use foldhash::HashMap;

use super::Races;
use super::order::Party;
use crate::block::{Access, CheckedBlock, noun};
use crate::bounds::{locate, space_name};
use crate::facts::is_of_proxy;
use crate::report::{Note, Rule};
use crate::shadow::WORD;

const CHUNK: u64 = 16;
/// Past this many, the chunks in global memory are forgotten.
const MOST_CHUNKS: usize = 1 << 19;

/// The rank of its block, if it is in shared memory, and its number.
type Chunk = (Option<usize>, u64);

#[derive(Default)]
pub struct Pending {
    uses: HashMap<Chunk, Vec<Use>>,
    /// The ordinary writes that no proxy fence has followed, each with its time.
    unfenced: HashMap<Chunk, (Doer, u32)>,
    /// The copies that have been issued to tell each barrier, and those that have ended.
    barriers: HashMap<BarrierPlace, [u32; 2]>,
    /// By rank and thread, the commits since it first had work in a queue.
    commits: HashMap<(usize, usize, Queue), u32>,
    /// That of the copy being issued, if it has a barrier.
    ticket: Option<(u64, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Doer {
    place: Place,
    rank: usize,
    warp: usize,
    lane: usize,
}

#[derive(Clone, Copy)]
struct Use {
    ticket: (u64, u32),
    bytes: u16,
    effect: Effect,
    doer: Doer,
    has_barrier: bool,
}

impl Doer {
    fn note(self, block: &CheckedBlock, deed: &str) -> Note {
        let note = block.neighbour(self.rank).culprit(self.warp, self.lane, self.place);
        Note { text: format!("{deed} {}", note.text), ..note }
    }
}

impl Use {
    /// What kind of work it is, and how that is waited for.
    fn describe(&self, block: &CheckedBlock) -> (&'static str, &'static str) {
        match block.facts.op(self.doer.place) {
            Some(Op::LoadTiles { .. }) => {
                ("warpgroup product", "wait for its group with wgmma.wait_group first")
            }
            Some(Op::Store { .. }) => (
                "cp.async",
                "its thread must commit it and wait for it, as with __pipeline_wait_prior, and then meet the others",
            ),
            _ if self.has_barrier => (
                "bulk copy",
                "wait for its mbarrier first, with a transaction count that covers every byte",
            ),
            _ => (
                "bulk copy",
                "its thread must commit it and wait for its group first, and then meet the others",
            ),
        }
    }
}

impl Races {
    fn barrier_key(&self, (rank, address): BarrierPlace) -> u64 {
        Party::Barrier(address as usize).key(self.orders[rank].serial)
    }

    pub fn prepare_copy(&mut self, barrier: Option<BarrierPlace>) {
        self.pending.ticket = barrier.map(|barrier| {
            let (key, [issued, _]) =
                (self.barrier_key(barrier), self.pending.barriers.entry(barrier).or_default());
            *issued += 1;
            (key, *issued)
        });
    }

    /// Its accesses count as its thread's own, so those who wait for it come after that thread's past.
    pub fn send_copy(&mut self, site: Site, barrier: Option<BarrierPlace>) {
        if let Some((rank, address)) = barrier {
            let past = self.orders[self.rank].past(site.warp, site.lanes);
            self.flags
                .entry((Space::Shared, rank, u64::from(address) / WORD))
                .or_default()
                .join(&past);
        }
    }

    pub fn end_copy(&mut self, barrier @ (rank, address): BarrierPlace) {
        let (key, [_, ended]) =
            (self.barrier_key(barrier), self.pending.barriers.entry(barrier).or_default());
        *ended += 1;
        self.flags
            .entry((Space::Shared, rank, u64::from(address) / WORD))
            .or_default()
            .advance(key, *ended);
    }

    pub fn copy_group(&mut self, site: Site, group: CopyGroup) {
        // A warp has one queue of `cp.async`, which is kept with its first thread's.
        let (order, lanes) = (
            &mut self.orders[self.rank],
            if group.queue() == Queue::Copies { 1 } else { site.lanes },
        );
        for thread in members(lanes).map(|lane| site.warp * WARP_SIZE + lane) {
            let Some(commits) = self.pending.commits.get_mut(&(self.rank, thread, group.queue()))
            else {
                continue;
            };
            let CopyGroup::Wait { queue, pending, only_reads } = group else {
                *commits += 1;
                continue;
            };
            let parties: &[Party] = match queue {
                Queue::Products => &[Party::Products(thread)],
                Queue::Copies => &[Party::Copies(thread)],
                _ if only_reads => &[Party::Reads(thread)],
                _ => &[Party::Reads(thread), Party::Writes(thread)],
            };
            let serial = order.serial;
            parties.iter().for_each(|party| {
                order
                    .acquired(site.warp)
                    .advance(party.key(serial), commits.saturating_sub(pending))
            });
        }
    }

    pub fn fence_proxy(&mut self, block: &CheckedBlock, site: Site) {
        self.order(block);
        let (orders, own) = (&self.orders, (site.warp, first(site.lanes)));
        self.pending.unfenced.retain(|_, &mut (Doer { rank, warp, lane, .. }, time)| {
            (rank, warp) != (self.rank, site.warp)
                && !orders[self.rank].is_before(
                    orders[rank].serial,
                    time,
                    warp * WARP_SIZE + lane,
                    own,
                )
        });
    }

    fn ticket(&mut self, op: &Op, Access { site, event, .. }: &Access) -> (u64, u32) {
        let thread = site.warp * WARP_SIZE + first(site.lanes);
        let (queue, thread, party): (_, _, fn(usize) -> Party) = match (op, self.pending.ticket) {
            (Op::LoadTiles { .. }, _) => (Queue::Products, site.warp * WARP_SIZE, Party::Products),
            (Op::Store { .. }, _) => (Queue::Copies, site.warp * WARP_SIZE, Party::Copies),
            (_, Some(ticket)) => return ticket,
            _ if event.effect == Effect::Read => (Queue::BulkCopies, thread, Party::Reads),
            _ => (Queue::BulkCopies, thread, Party::Writes),
        };
        let commits = *self.pending.commits.entry((self.rank, thread, queue)).or_default();
        (party(thread).key(self.orders[self.rank].serial), commits + 1)
    }

    /// Holds an access against the pending work, and adds it to that if it is asynchronous. Returns
    /// whether it is in order.
    pub(super) fn meet_pending(&mut self, block: &CheckedBlock, access: &Access) -> bool {
        let Access { site, event, .. } = *access;
        let op = block.facts.op(site.place).filter(|op| {
            event.access.is_async && (is_of_proxy(op) || event.effect == Effect::Write)
        });
        if event.space == Space::Global && !block.facts.uses_proxy {
            return true;
        }
        let (ticket, owner) = (
            op.map(|op| self.ticket(op, access)),
            (event.space == Space::Shared).then_some(event.owner),
        );
        let (order, pending, mut is_in_order) = (&self.orders[self.rank], &mut self.pending, true);
        if pending.uses.len() > MOST_CHUNKS {
            pending.uses.retain(|chunk, _| chunk.0.is_some());
        }
        for lane in members(site.lanes) {
            let (start, doer) = (
                event.addresses[lane],
                Doer { place: site.place, rank: self.rank, warp: site.warp, lane },
            );
            for address in (start..start + u64::from(event.size)).step_by(CHUNK as usize) {
                let (chunk, bytes) = (
                    (owner, address / CHUNK),
                    (((1u32 << event.size.min(CHUNK as u32)) - 1) << (address % CHUNK)) as u16,
                );
                let conflicts = |old: &&Use| {
                    let are_alike = old.effect == event.effect
                        && (ticket.is_some() || old.effect == Effect::Read);
                    old.bytes & bytes != 0
                        && !are_alike
                        && !order.knows(site.warp, old.ticket.0, old.ticket.1)
                };
                if let Some(old) =
                    pending.uses.get(&chunk).and_then(|uses| uses.iter().find(conflicts))
                {
                    report_unawaited(block, access, (doer, address), old);
                    is_in_order = false;
                }
                match (ticket, event.effect, owner) {
                    (Some(_), Effect::Read, None) | (None, Effect::Read, _) | (None, _, None) => {}
                    (None, ..) if !block.facts.uses_proxy || event.access.order != Order::Weak => {}
                    (None, ..) => _ = pending.unfenced.insert(chunk, (doer, order.now)),
                    (Some(ticket), effect, _) => {
                        if let Some((writer, _)) =
                            pending.unfenced.remove(&chunk).filter(|_| effect == Effect::Read)
                        {
                            report_unfenced(block, doer, writer);
                        }
                        let has_barrier = pending.ticket == Some(ticket);
                        let uses = pending.uses.entry(chunk).or_default();
                        uses.retain(|old| {
                            old.bytes & !bytes != 0
                                || (old.ticket.0 != ticket.0 && effect != Effect::Write)
                        });
                        uses.push(Use { ticket, bytes, effect, doer, has_barrier });
                    }
                }
            }
        }
        is_in_order
    }

    pub(super) fn check_pending_at_exit(&self, block: &CheckedBlock) {
        let is_awaited = |it: &Use| {
            (0..block.grid.warp_count())
                .any(|warp| self.orders[self.rank].knows(warp, it.ticket.0, it.ticket.1))
        };
        let own = self.pending.uses.iter().filter(|(chunk, _)| chunk.0 == Some(self.rank));
        if let Some(old) = own
            .flat_map(|(_, uses)| uses)
            .filter(|it| block.facts.op(it.doer.place).is_some_and(is_of_proxy) && !is_awaited(it))
            .min_by_key(|it| it.doer)
        {
            block.report(Rule::ExitedBlock, [old.doer.place; 2], 1, || {
                let (work, cure) = old.describe(block);
                (
                    format!("a block exits while a {work} may still use its shared memory"),
                    vec![old.doer.note(block, "issued"), Note::plain(cure)],
                )
            });
        }
    }
}

#[cold]
fn report_unawaited(
    block: &CheckedBlock,
    Access { event, .. }: &Access,
    (doer, address): (Doer, u64),
    old: &Use,
) {
    block.report(Rule::Unawaited, [doer.place, old.doer.place], 1, || {
        let ((work, cure), own) = (old.describe(block), noun(event.effect));
        let verb = if old.effect == Effect::Read { "reading" } else { "writing" };
        let mut notes =
            vec![doer.note(block, own), old.doer.note(block, &format!("the {work} was issued"))];
        notes.extend(locate(block, event.space, address, 1));
        notes.push(Note::plain(cure));
        (
            format!(
                "{own} of {} memory that a {work} may still be {verb}",
                space_name(event.space)
            ),
            notes,
        )
    });
}

#[cold]
fn report_unfenced(block: &CheckedBlock, reader: Doer, writer: Doer) {
    block.report(Rule::ProxyFence, [reader.place, writer.place], 1, || {
        let hint = Note::plain(
            "each writer needs fence.proxy.async after its writes, and before the barrier",
        );
        let notes = vec![reader.note(block, "read"), writer.note(block, "write"), hint];
        ("asynchronous read of shared memory with no proxy fence after its write".into(), notes)
    });
}
