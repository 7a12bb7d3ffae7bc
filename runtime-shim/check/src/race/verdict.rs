//! Decides whether two conflicting accesses race, and describes them if so.

use cleave_ptx::ir::{Space, WARP_SIZE};

use super::order::Order;
use super::timeline::{Activity, Actor};
use crate::Checker;
use crate::block::{Access, CheckedBlock, noun};
use crate::bounds::{locate, locate_in, space_name};
use crate::regions::Region;
use crate::report::{Finding, Key, Note, Rule, Trace};
use crate::shadow::{Kind, Record, WORD};
use cleave_vm::lanes::has;
use cleave_vm::{block_at, coordinates, readable};

/// An earlier access that conflicts with one lane's, at this byte.
pub struct Suspect {
    pub lane: usize,
    pub address: u64,
    pub kind: Kind,
    pub old: Record,
}

/// How the two threads of a race are related.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    /// Lanes of which the one runs ahead of the other for as long as the warp keeps together.
    Lockstep,
    Lanes,
    Warps,
    /// Blocks of a cluster, in shared memory.
    Neighbours,
    Blocks,
    Streams,
    Dependent,
}

impl Relation {
    fn advice(self) -> (&'static str, &'static str) {
        match self {
            Self::Lockstep => (
                "lanes of a warp",
                "since Volta, a warp's lanes may drift apart; put __syncwarp() between the two",
            ),
            Self::Lanes => (
                "lanes of a warp",
                "give each thread its own element, use an atomic, or put __syncwarp() between the two",
            ),
            Self::Warps => {
                ("warps of a block", "put __syncthreads() between the two, or use atomics for both")
            }
            Self::Neighbours => (
                "blocks of a cluster",
                "put cluster.sync() between the two, or use atomics for both",
            ),
            Self::Blocks => (
                "blocks",
                "blocks run in any order; use atomics for both, a second launch, or __threadfence() and a flag",
            ),
            Self::Dependent => (
                "a kernel and its dependent launch",
                "call cudaGridDependencySynchronize() before using what the earlier kernel wrote",
            ),
            Self::Streams => {
                ("streams", "put both in one stream, or order them with cudaStreamWaitEvent")
            }
        }
    }
}

pub fn judge(
    block: &CheckedBlock,
    activity: &Activity,
    order: &Order,
    access: &Access,
    suspect: Suspect,
) {
    let (Access { site, event, .. }, Suspect { lane, address, kind, old }) = (*access, suspect);
    let is_private = event.space == Space::Shared && block.grid.cluster_size() == 1;
    let serial = if is_private { order.serial } else { old.who.serial() };
    let is_early = |other: &Activity| {
        activity.primary == Some(other.serials.start)
            && !order.has_awaited_grid
            && old.kind().writes()
    };
    let foreign = match activity.serials.contains(&serial) {
        true => None,
        false => {
            match block
                .checker
                .timeline
                .activity_of(serial)
                .filter(|it| !activity.follows(it) || is_early(it))
            {
                None => return,
                unordered => unordered,
            }
        }
    };
    let other = foreign.as_deref().unwrap_or(activity);
    let (other_facts, earlier) = match &other.actor {
        Actor::Kernel { facts, .. } => (&**facts, facts.access(old.access.into())),
        Actor::Transfer { .. } => (block.facts, None),
    };
    let thread = old.thread_at((address % WORD) as u32, earlier.map_or(1, |it| it.size));
    if order.is_before(serial, old.who.time(), thread, (site.warp, lane)) {
        return;
    }
    let relation = if is_early(other) {
        Relation::Dependent
    } else if foreign.is_some() {
        Relation::Streams
    } else if serial != order.serial && event.space == Space::Shared {
        Relation::Neighbours
    } else if serial != order.serial {
        Relation::Blocks
    } else if thread / WARP_SIZE != site.warp {
        Relation::Warps
    } else {
        let (theirs, place) = (thread % WARP_SIZE, earlier.map_or(site.place, |it| it.place));
        let is_active = has(site.lanes, theirs);
        let is_same_op =
            place == site.place && is_active && event.addresses[theirs] == event.addresses[lane];
        let is_other_branch = !is_active && !block.facts.reaches(place, site.place, true);
        if is_same_op || is_other_branch { Relation::Lanes } else { Relation::Lockstep }
    };

    // A write that depends on a flag cannot be made before the flag is read, fence or not.
    let is_glimpsed = order.is_glimpsed(serial, old.who.time(), thread, site.warp);
    let feeder = earlier.filter(|it| it.feeds_flag).map(|_| thread);
    let follows_read = !old.kind().writes()
        && (is_glimpsed || order.knows_of_read(serial, old.who.time(), feeder, site.warp));
    if follows_read || (is_glimpsed && kind != Kind::Read) {
        return;
    }

    // An atomic that reads a counter follows those that it has counted, so the last block may reset it.
    let has_counted = order.counter == Some((event.space, address / WORD));
    if has_counted
        && relation == Relation::Blocks
        && kind.is_plain()
        && old.kind() == Kind::AtomicWrite
    {
        return;
    }

    // Atomics and volatile accesses do not race with each other, but for two cases.
    let is_out_of_scope = serial != order.serial
        && event.space == Space::Global
        && [kind, old.kind()].contains(&Kind::BlockAtomicWrite);
    let is_warp_synchronous = (relation, event.space) == (Relation::Lockstep, Space::Shared)
        && kind.is_volatile()
        && old.kind().is_volatile()
        && !(access.facts.spins || earlier.is_some_and(|it| it.spins));
    if !(kind.is_plain() || old.kind().is_plain() || is_out_of_scope || is_warp_synchronous) {
        return;
    }

    let rule = if relation == Relation::Lockstep { Rule::Lockstep } else { Rule::Race };
    let places =
        [(block.facts, site.place), (other_facts, earlier.map_or(site.place, |it| it.place))];
    block.checker.reporter.add_at(
        Key::new(rule, places.map(|(facts, place)| facts.site(place))),
        1,
        || {
            let culprit = block.culprit(site.warp, lane, site.place);
            let mut notes =
                vec![did(noun(event.effect), culprit), party(other, old, serial, thread)];
            notes.extend(locate(block, event.space, address, 1));
            let fence = if serial == order.serial { "__threadfence_block()" } else { "__threadfence()" };
            let is_between_threads = matches!(relation, Relation::Warps | Relation::Blocks);
            if relation == Relation::Streams {
                notes.extend([activity, other].map(submission));
            } else if is_glimpsed {
                notes.push(Note::plain(format!("the writer has fenced and the reader has seen its flag, but the reader lacks {fence} after that")));
            } else if is_between_threads && order.has_looked && old.kind().writes() {
                notes.push(Note::plain(format!("if a flag is meant to order them, the writer lacks {fence} before it sets the flag")));
            }
            finding(rule, relation, event.space, [kind, old.kind()], notes)
        },
    );
}

pub fn report_transfer(
    checker: &Checker,
    (activity, kind): (&Activity, Kind),
    (other, old): (&Activity, Record),
    region: &Region,
    address: u64,
) {
    let own = Record::new(Default::default(), 0, kind, 0, false);
    let mut notes = vec![party(activity, own, 0, 0), party_at(other, old, address)];
    notes.extend(locate_in(Some(region), address, 1));
    notes.extend([activity, other].map(submission));
    checker
        .reporter
        .add(finding(Rule::Race, Relation::Streams, Space::Global, [kind, old.kind()], notes), 1);
}

pub fn report_host(
    checker: &Checker,
    culprit: Note,
    (other, old): (&Activity, Record),
    region: &Region,
    address: u64,
) {
    let mut notes = vec![culprit, party_at(other, old, address)];
    notes.extend(locate_in(Some(region), address, 1));
    let cure = "wait for it first, with cudaStreamSynchronize, cudaEventSynchronize or cudaDeviceSynchronize";
    notes.extend([submission(other), Note::plain(cure)]);
    let title = "the host touches memory that the device may still be using".into();
    checker.reporter.add(Finding { rule: Rule::Race, title, notes }, 1);
}

fn party_at(activity: &Activity, record: Record, address: u64) -> Note {
    let size = match &activity.actor {
        Actor::Kernel { facts, .. } => facts.access(record.access.into()).map_or(1, |it| it.size),
        Actor::Transfer { .. } => 1,
    };
    party(activity, record, record.who.serial(), record.thread_at((address % WORD) as u32, size))
}

/// Names an activity's stream, and for a kernel the line of its launch.
fn submission(activity: &Activity) -> Note {
    let stream = match activity.stream {
        0 => "the default stream".into(),
        number => format!("stream {number}"),
    };
    match &activity.actor {
        Actor::Transfer { noun, .. } => Note::plain(format!("the {noun} is in {stream}")),
        Actor::Kernel { facts, trace, .. } => {
            Note::plain(format!("{} was launched in {stream}", readable(facts.kernel.name())))
                .at(trace.clone())
        }
    }
}

/// The notes start with the two accesses. Whichever ran first, a read is told before a write.
fn finding(
    rule: Rule,
    relation: Relation,
    space: Space,
    kinds: [Kind; 2],
    mut notes: Vec<Note>,
) -> Finding {
    let [new, old] = [0, 1].map(|index| (kinds[index].writes(), notes[index].trace.frames()));
    if old < new {
        notes.swap(0, 1);
    }
    let ((parties, advice), space) = (relation.advice(), space_name(space));
    notes.push(Note::plain(advice));
    let title = match rule {
        Rule::Lockstep => format!("{parties} count on lockstep for their order in {space} memory"),
        _ => format!("race in {space} memory between {parties}"),
    };
    Finding { rule, title, notes }
}

/// Describes the access that a record stands for.
fn party(activity: &Activity, record: Record, serial: u64, thread: usize) -> Note {
    let earlier = match &activity.actor {
        Actor::Transfer { noun, trace } => Note::plain(format!("by a {noun}")).at(trace.clone()),
        Actor::Kernel { facts, grid, cluster, block, .. } => {
            let (block, thread) = (
                block_at(serial - activity.serials.start, *grid, *cluster),
                coordinates(thread as u64, *block),
            );
            let trace =
                facts.access(record.access.into()).map_or(Trace::None, |it| facts.trace(it.place));
            Note::in_kernel(facts.kernel.name(), block, thread).at(trace)
        }
    };
    let noun = match record.kind() {
        Kind::AtomicWrite => "atomic update",
        Kind::BlockAtomicWrite => "block-scoped atomic update",
        kind if kind.writes() => "write",
        _ => "read",
    };
    did(noun, earlier)
}

fn did(noun: &str, note: Note) -> Note {
    Note { text: format!("{noun} {}", note.text), ..note }
}
