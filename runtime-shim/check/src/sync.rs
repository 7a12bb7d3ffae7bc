//! The `sync` check: barriers that only some threads reach, and masks that name absent lanes.
//!
//! A thread that returns early is not waited for, and is no fault. One that goes round a barrier
//! also ends by exiting, but first does work that comes after the barrier, and that gives it away.

use cleave_ptx::ir::{Op, Operand};

use super::block::CheckedBlock;
use super::report::{Note, Rule};
use cleave_ptx::ir::Place;
use cleave_vm::Grid;
use cleave_vm::Triple;
use cleave_vm::lanes::{Mask, first, has, mask_where};
use cleave_vm::observe::Site;

#[derive(Clone, Copy)]
struct Group {
    warp: usize,
    lanes: Mask,
    place: Place,
}

pub struct Barriers {
    /// For each warp, where its lanes last touched memory.
    latest: Vec<Vec<Group>>,
    /// The same for lanes that have exited since the last barrier.
    departed: Vec<Group>,
    /// The lanes of each warp that have exited.
    exited: Vec<Mask>,
    /// A group for each instruction at which threads wait for the whole block, by barrier name.
    waiting: Vec<(u32, Group)>,
    last_barrier: Option<Place>,
    /// For each warp, the last collective that it ran.
    last_collective: Vec<Option<Place>>,
}

impl Barriers {
    pub fn new(grid: &Grid) -> Self {
        Self {
            latest: vec![Vec::new(); grid.warp_count()],
            departed: Vec::new(),
            exited: vec![0; grid.warp_count()],
            waiting: Vec::new(),
            last_barrier: None,
            last_collective: vec![None; grid.warp_count()],
        }
    }

    pub fn start(&mut self) {
        self.latest.iter_mut().for_each(Vec::clear);
        self.departed.clear();
        self.exited.fill(0);
        self.waiting.clear();
        self.last_barrier = None;
        self.last_collective.fill(None);
    }

    pub fn access(&mut self, block: &CheckedBlock, Site { warp, lanes, place, .. }: Site) {
        if block.facts.is_visible(place) {
            self.forget(warp, lanes);
            self.latest[warp].push(Group { warp, lanes, place });
        }
    }

    fn forget(&mut self, warp: usize, lanes: Mask) {
        self.latest[warp].retain_mut(|group| {
            group.lanes &= !lanes;
            group.lanes != 0
        });
    }

    pub fn exit(&mut self, warp: usize, lanes: Mask) {
        let groups = self.latest[warp].iter().map(|it| Group { lanes: it.lanes & lanes, ..*it });
        self.departed.extend(groups.filter(|group| group.lanes != 0));
        self.exited[warp] |= lanes;
    }

    pub fn reach(
        &mut self,
        block: &CheckedBlock,
        Site { warp, lanes, place, .. }: Site,
        name: u32,
    ) {
        self.forget(warp, lanes);
        let is_for_all = block.facts.barrier(place).is_some_and(|it| it.threads.is_none());
        if is_for_all && !self.waiting.iter().any(|(_, group)| group.place == place) {
            self.waiting.push((name, Group { warp, lanes, place }));
        }
    }

    pub fn release(&mut self, block: &CheckedBlock, name: u32) {
        self.waiting.sort_by_key(|(_, group)| (group.warp, first(group.lanes)));
        let mut waiting = self.waiting.extract_if(.., |each| each.0 == name).map(|each| each.1);
        let Some(here) = waiting.next() else { return };
        let is_aligned =
            |group: &Group| block.facts.barrier(group.place).is_some_and(|it| it.aligned);
        let elsewhere = waiting.filter(is_aligned).last().filter(|_| is_aligned(&here));
        let previous = self.last_barrier.replace(here.place);
        let skipper =
            self.departed.drain(..).find(|it| went_round(block, it.place, here.place, previous));
        let other = elsewhere
            .map(|it| (it, "waits at another barrier"))
            .or(skipper.map(|it| (it, "went on without it")));
        let Some((other, deed)) = other else { return self.demand_all(block, here) };
        block.report(Rule::Barrier, [here.place, other.place], 1, || {
            let hint = "every thread that has not returned must reach the same __syncthreads(), the same number of times";
            let notes = vec![culprit(block, here), witness(block, other, deed), Note::plain(hint)];
            ("only part of the block reaches this barrier".into(), notes)
        });
    }

    /// In strict mode, no thread may have returned before a barrier.
    fn demand_all(&self, block: &CheckedBlock, barrier: Group) {
        let gone = self.exited.iter().position(|&lanes| lanes != 0);
        let Some(warp) = gone.filter(|_| block.checker.checks.strict) else { return };
        block.report(Rule::Barrier, [barrier.place; 2], 1, || {
            let thread = Triple(block.grid.thread_at(warp, first(self.exited[warp])));
            let hint = format!(
                "thread {thread} has returned; let it pass the barrier, and only skip its work"
            );
            (
                "a thread never reaches this barrier".into(),
                vec![culprit(block, barrier), Note::plain(hint)],
            )
        });
    }

    /// Returns whether the collective's mask is right.
    pub fn warp_sync(
        &mut self,
        block: &CheckedBlock,
        site: Site,
        named: Mask,
        present: Mask,
    ) -> bool {
        let Site { warp, lanes, place, .. } = site;
        let previous = self.last_collective[warp].replace(place);
        let absent = named & block.grid.lanes_of(warp) & !present;
        let unnamed = match block.facts.op(place) {
            Some(&Op::Collective { members: masks @ Operand::Reg(_), .. }) => {
                let masks = site.registers.read::<Mask>(masks);
                lanes & mask_where(|lane| !has(masks[lane], lane))
            }
            _ => lanes & !named,
        };
        if absent | unnamed == 0 {
            return true;
        }
        let mut skippers =
            self.departed.iter().filter(|it| it.warp == warp && it.lanes & absent != 0);
        let skipper = skippers.find(|it| went_round(block, it.place, place, previous));
        let missing = absent & !self.exited[warp] | skipper.map_or(0, |it| it.lanes & absent);
        if missing | unnamed == 0 {
            return true;
        }
        block.report(Rule::WarpMask, [place; 2], 1, || {
            let lanes = if unnamed == 0 { lanes } else { unnamed };
            let mut notes = vec![culprit(block, Group { warp, lanes, place })];
            notes.push(Note::plain(format!(
                "the mask is {named:#010x}, and the lanes that came are {present:#010x}"
            )));
            notes.extend(skipper.map(|&it| witness(block, it, "went on without it")));
            notes.push(Note::plain(
                "take the mask from __ballot_sync() before the lanes part, or have them all come",
            ));
            let title = match unnamed {
                0 => format!("a warp mask names lane {}, which never arrives", first(missing)),
                _ => format!("a warp mask leaves out lane {}, which uses it", first(unnamed)),
            };
            (title, notes)
        });
        false
    }
}

/// Whether a thread that did `work` and exited has avoided `meeting`, having been at `previous`.
fn went_round(block: &CheckedBlock, work: Place, meeting: Place, previous: Option<Place>) -> bool {
    let facts = block.facts;
    let is_earlier_turn = |previous| facts.share_a_loop(&[previous, work, meeting]);
    work > meeting
        && facts.reaches(meeting, work, false)
        && !previous.is_some_and(is_earlier_turn)
        && !facts.is_merged_store(work)
}

fn culprit(block: &CheckedBlock, group: Group) -> Note {
    block.culprit(group.warp, first(group.lanes), group.place)
}

fn witness(block: &CheckedBlock, group: Group, deed: &str) -> Note {
    let thread = Triple(block.grid.thread_at(group.warp, first(group.lanes)));
    Note::plain(format!("thread {thread} {deed}")).at(block.facts.trace(group.place))
}
