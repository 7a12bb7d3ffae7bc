//! What is remembered of the accesses to each word of memory.
//!
//! A word has room for three records, which is usually its last write and two readers that are far
//! apart. Forgetting a record can hide a race, but never invents one.

mod line;
mod record;

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use cleave_base::x86_64::prefetch as fetch;

use line::Line;
pub use line::{LINE, Run};
pub use record::{Distance, Horizon, Kind, Record, WORD, Who};

pub const PAGE: u64 = 1024;
const WORDS: usize = (PAGE / WORD) as usize;
const LINES: usize = (PAGE / LINE) as usize;
const GROUP: usize = 1024;
const MOST_RECORDS: usize = 3;

/// The part of a copy or fill that lies in one page.
#[derive(Clone)]
pub struct Span {
    pub addresses: Range<u64>,
    pub serial: u64,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Page {
    lines: Option<Box<[Line; LINES]>>,
    /// The lines whose records are in `planes` instead, a bit each, and the newest record there.
    in_words: u8,
    newest_word: Who,
    /// Each has a record for every word. They are added as some word needs them.
    planes: [Option<Box<[Record; WORDS]>>; MOST_RECORDS],
    transfers: Vec<Span>,
    /// The highest serial number among them, which saves most accesses a cache miss.
    newest_transfer: u64,
    /// The words at which a read has nothing to find and nothing to add, under `quiet_floor`.
    quiet: [u64; WORDS / 64],
    quiet_floor: Who,
}

impl Page {
    /// Prepares for visits under `horizon`.
    #[inline]
    pub fn enter(&mut self, horizon: &Horizon) {
        if self.newest_word < horizon.dead {
            self.in_words = 0;
        }
        if self.quiet_floor != horizon.floor {
            (self.quiet_floor, self.quiet) = (horizon.floor, Default::default());
        }
    }

    /// The transfers at or above a serial number.
    #[inline]
    pub fn transfers(&self, floor: u64) -> impl Iterator<Item = &Span> {
        let all = if self.newest_transfer >= floor { &self.transfers[..] } else { &[] };
        all.iter().filter(move |span| span.serial >= floor)
    }

    /// Those of them that conflict with an access.
    pub fn rival_transfers(
        &self,
        addresses: Range<u64>,
        kind: Kind,
        floor: u64,
    ) -> impl Iterator<Item = &Span> {
        self.transfers(floor).filter(move |span| {
            let overlaps =
                span.addresses.start < addresses.end && addresses.start < span.addresses.end;
            overlaps && (kind.writes() || span.kind.writes())
        })
    }

    /// Adds a transfer, and forgets those that it replaces or that can race with nothing.
    pub fn add_transfer(&mut self, new: Span, floor: u64, settled: u64) {
        self.transfers.retain(|old| {
            let is_covered = new.addresses.start <= old.addresses.start
                && old.addresses.end <= new.addresses.end;
            let is_replaced =
                is_covered && (new.kind.writes() || (!old.kind.writes() && old.serial < floor));
            old.serial >= settled && !is_replaced
        });
        self.newest_transfer = self.newest_transfer.max(new.serial);
        // Most pages never have a second.
        self.transfers.reserve_exact(self.transfers.is_empty().into());
        self.transfers.push(new);
    }

    /// Records an access to a line, unless its words have to be visited one by one.
    #[inline(always)]
    pub fn visit_line(&mut self, line: usize, new: Run, rivals: u8, horizon: &Horizon) -> bool {
        self.in_words >> line & 1 == 0
            && self.lines.get_or_insert_default()[line].visit(new, rivals, horizon)
    }

    /// Must come before a visit to one of the line's words.
    #[inline(always)]
    pub fn split_line(&mut self, line: usize, horizon: &Horizon) {
        if self.in_words >> line & 1 == 0 {
            self.move_to_words(line, horizon.dead);
        }
    }

    fn move_to_words(&mut self, line: usize, dead: Who) {
        self.in_words |= 1 << line;
        self.quiet = Default::default();
        let Some(old) = self.lines.as_mut().map(|lines| std::mem::take(&mut lines[line])) else {
            return;
        };
        for (word, record) in old.records(dead) {
            let word = line * (LINE / WORD) as usize + word;
            let is_vacant = |plane: &Option<Box<[Record; WORDS]>>| {
                plane.as_ref().is_none_or(|it| it[word].bytes() == 0 || { it[word].who } < dead)
            };
            if let Some(plane) = self.planes.iter_mut().find(|plane| is_vacant(plane)) {
                plane.get_or_insert_with(new_plane)[word] = record;
                self.newest_word = self.newest_word.max(record.who);
            }
        }
    }

    #[inline(always)]
    pub fn is_quiet(&self, word: usize) -> bool {
        self.quiet[word / 64] >> (word % 64) & 1 != 0
    }

    /// Records an access, and passes on the earlier ones of `rivals` that may be unordered with it.
    #[inline(always)]
    pub fn visit(
        &mut self,
        word: usize,
        new: Record,
        rivals: u8,
        horizon: &Horizon,
        mut suspect: impl FnMut(Record),
    ) {
        let (mut vacant, mut spare, mut is_merged, mut has_rival) = (None, None, false, false);
        // Unordered records that stand for the new one as well as it would itself.
        let (mut first_peer, mut second_peer): (Option<Who>, _) = (None, None);
        for (index, plane) in self.planes.iter_mut().map_while(Option::as_mut).enumerate() {
            let (old, slot) = (plane[word], &mut plane[word]);
            if { old.who } < horizon.dead {
                vacant = vacant.or(Some(index));
                continue;
            }
            if old.differs_only_in_bytes(new) {
                (slot.flags, is_merged) = (old.flags | new.flags, true);
                continue;
            }
            let (overlap, is_ordered) = (old.bytes() & new.bytes(), horizon.orders(old, new));
            let is_rival = overlap != 0 && rivals >> old.kind() as u8 & 1 != 0;
            has_rival |= is_rival && { old.who } >= horizon.floor;
            if is_rival && !is_ordered {
                suspect(old);
            }
            if new.kind() == Kind::Write || (is_ordered && old.kind() == new.kind()) {
                slot.flags &= !overlap;
            }
            if slot.bytes() == 0 {
                (*slot, vacant) = (Record::default(), vacant.or(Some(index)));
            } else if is_ordered {
                spare = Some(index);
            } else if old.kind() == new.kind()
                && overlap == new.bytes()
                && new.kind() != Kind::Write
            {
                second_peer = first_peer.map(|first| (index, first.distance(old.who), old.bytes()));
                first_peer = first_peer.or(Some(old.who));
            }
        }
        self.quiet[word / 64] &= !(1 << (word % 64));
        self.newest_word = self.newest_word.max(new.who);
        let home = match first_peer.zip(second_peer) {
            _ if is_merged => None,
            Some((first, (index, distance, _))) if first.distance(new.who) > distance => {
                Some(index)
            }
            Some((_, (_, distance, bytes))) => {
                let is_quiet = distance == horizon.widest
                    && bytes & new.bytes() == Record::BYTES
                    && new.kind() == Kind::Read
                    && !has_rival;
                self.quiet[word / 64] |= u64::from(is_quiet) << (word % 64);
                None
            }
            None => {
                vacant.or_else(|| self.add_plane()).or(spare).or(new.kind().writes().then_some(0))
            }
        };
        if let Some(plane) = home.and_then(|index| self.planes[index].as_mut()) {
            plane[word] = new;
        }
    }

    #[inline]
    fn add_plane(&mut self) -> Option<usize> {
        let index = self.planes.iter().position(Option::is_none)?;
        self.planes[index] = Some(new_plane());
        Some(index)
    }

    /// The records at or above `floor` that touch `addresses`, each with the first such address.
    pub fn records(
        &self,
        addresses: Range<u64>,
        floor: Who,
    ) -> impl Iterator<Item = (u64, Record)> {
        let (start, end) = (addresses.start, addresses.end);
        let lines = self.lines.iter().flat_map(move |lines| {
            (start / LINE..end.div_ceil(LINE)).map(|line| (line, &lines[line as usize % LINES]))
        });
        let of_lines =
            lines.filter(move |(_, line)| line.reaches(floor)).flat_map(move |(number, line)| {
                let records = line
                    .records(floor)
                    .map(move |(word, record)| (number * LINE + word as u64 * WORD, record));
                records
                    .filter(move |&(at, _)| start < at + WORD && at < end)
                    .map(move |(at, record)| (at.max(start), record))
            });
        let of_words = self
            .planes
            .iter()
            .flatten()
            .filter(move |_| self.newest_word >= floor)
            .flat_map(move |plane| {
                let addresses = addresses.clone();
                (addresses.start / WORD..addresses.end.div_ceil(WORD)).filter_map(move |word| {
                    let record =
                        Some(plane[word as usize % WORDS]).filter(|it| { it.who } >= floor)?;
                    let touched = (0..WORD).filter(|byte| record.bytes() >> byte & 1 != 0);
                    Some((
                        touched.map(|byte| word * WORD + byte).find(|it| addresses.contains(it))?,
                        record,
                    ))
                })
            });
        of_lines.chain(of_words)
    }
}

#[cold]
fn new_plane() -> Box<[Record; WORDS]> {
    Box::new([Record::default(); WORDS])
}

/// The pages of an allocation, in groups that are made when first used.
pub struct Shadow {
    pages: Range<u64>,
    groups: Box<[OnceLock<Group>]>,
}

type Group = Box<[Mutex<Page>]>;

impl Shadow {
    pub fn new(addresses: Range<u64>) -> Self {
        let pages = addresses.start / PAGE..addresses.end.div_ceil(PAGE);
        Self { groups: pages.clone().step_by(GROUP).map(|_| OnceLock::new()).collect(), pages }
    }

    pub fn page(&self, number: u64) -> &Mutex<Page> {
        let index = (number - self.pages.start) as usize;
        let make = || self.pages.clone().take(GROUP).map(|_| Mutex::default()).collect();
        &self.groups[index / GROUP].get_or_init(make)[index % GROUP]
    }

    /// Fetches the records of scattered addresses side by side, where visits would wait for each.
    pub fn prefetch(&self, addresses: impl Iterator<Item = u64> + Clone) {
        addresses.clone().for_each(|address| fetch(self.page(address / PAGE)));
        for address in addresses {
            if let Ok(page) = self.page(address / PAGE).try_lock() {
                let word = (address % PAGE / WORD) as usize;
                page.planes.iter().flatten().for_each(|plane| fetch(&plane[word]));
            }
        }
    }
}

impl Span {
    pub fn record(&self) -> Record {
        Record::new(Who::new(self.serial, 0, 0), 0, self.kind, 0, false)
    }
}
