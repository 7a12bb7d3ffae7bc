//! Enters one warp's access in the shadow, and gathers the earlier ones that may race with it.

use std::ops::Range;

use cleave_ptx::ir::{Space, WARP_SIZE};
use cleave_vm::lanes::{Lanes, Mask, first, members};

use super::verdict::Suspect;
use crate::block::Access;
use crate::shadow::{Horizon, Kind, LINE, PAGE, Page, Record, Run, WORD, Who};

pub struct Visit<'a> {
    pub access: &'a Access<'a>,
    pub horizon: Horizon,
    pub serial: u64,
    pub time: u32,
    pub kind: Kind,
    pub rivals: u8,
    pub is_spread: bool,
    pub values: &'a [Lanes<u64>],
    pub suspects: &'a mut Vec<Suspect>,
}

impl Visit<'_> {
    /// Records the lowest of `lanes` for as long as they stay in this page. Returns the rest.
    pub fn page(&mut self, page: &mut Page, number: u64, mut lanes: Mask) -> Mask {
        let Access { event, layout, facts, .. } = *self.access;
        page.enter(&self.horizon);
        let has_transfers = page.transfers(self.horizon.floor.serial()).next().is_some();
        let follows = if self.kind.is_plain() && facts.unused == 0 { layout.follows } else { 0 };
        while lanes != 0 {
            let (lane, address) = (first(lanes), event.addresses[first(lanes)]);
            if address / PAGE != number {
                break;
            }
            let (line, room) = (
                (address % PAGE / LINE) as usize,
                (LINE - address % LINE) as u32 >> event.size.ilog2(),
            );
            let count = room.min(1 + (follows >> lane >> 1).trailing_ones());
            let (run, bytes) = (
                Mask::MAX >> (Mask::BITS - count) << lane,
                address..address + u64::from(count * event.size),
            );
            lanes &= !run;
            let meets_transfer = has_transfers
                && page
                    .rival_transfers(bytes.clone(), self.kind, self.horizon.floor.serial())
                    .next()
                    .is_some();
            if follows != 0 && !meets_transfer && self.line(page, line, run, bytes) {
                continue;
            }
            page.split_line(line, &self.horizon);
            for lane in members(run) {
                if meets_transfer {
                    self.transfers(page, lane, event.addresses[lane]);
                }
                for offset in (0..event.size).step_by(WORD as usize) {
                    let word = ((event.addresses[lane] + u64::from(offset)) % PAGE / WORD) as usize;
                    if self.kind != Kind::Read || !page.is_quiet(word) {
                        self.word(page, word, lane, offset);
                    }
                }
            }
        }
        lanes
    }

    /// Returns whether the lanes, which access these bytes of a line, could be recorded together.
    #[inline(always)]
    fn line(&mut self, page: &mut Page, line: usize, lanes: Mask, bytes: Range<u64>) -> bool {
        let Access { site, event, index, .. } = *self.access;
        let (start, words) = (bytes.start % LINE, (bytes.end - bytes.start) / WORD);
        if !(bytes.start | bytes.end).is_multiple_of(WORD) {
            return false;
        }
        let who = Who::new(self.serial, self.time, site.warp * WARP_SIZE);
        let run = Run {
            record: Record::new(
                who,
                index.try_into().unwrap_or(u16::MAX),
                self.kind,
                Record::BYTES,
                false,
            ),
            power: event.size.ilog2() as u8,
            origin: start as i16 - (first(lanes) as u32 * event.size) as i16,
            words: Mask::MAX >> (u64::from(Mask::BITS) - words) << (start / WORD),
        };
        let is_recorded = page.visit_line(line, run, self.rivals, &self.horizon);
        // Another core must find the value there as soon as it can find the record.
        if is_recorded && !self.values.is_empty() && event.space == Space::Global {
            let (width, mut early) =
                (event.size as usize / self.values.len(), [0; LINE as usize + 8]);
            for (nth, lane) in members(lanes).enumerate() {
                for (at, element) in self.values.iter().enumerate() {
                    early[nth * event.size as usize + at * width..][..8]
                        .copy_from_slice(&element[lane].to_le_bytes());
                }
            }
            event.store_early(bytes.start, &early[..(words * WORD) as usize]);
        }
        is_recorded
    }

    #[inline(always)]
    fn word(&mut self, page: &mut Page, word: usize, lane: usize, offset: u32) {
        let Access { site, event, index, facts, .. } = *self.access;
        let (address, length) =
            (event.addresses[lane] + u64::from(offset), event.size.min(WORD as u32));
        let byte = (address % WORD) as u32;
        let bytes = (((1 << length) - 1) & !(facts.unused >> offset) as u8) << byte;
        let lead = if self.is_spread { (byte / length) as usize } else { 0 };
        let who =
            Who::new(self.serial, self.time, (site.warp * WARP_SIZE + lane).wrapping_sub(lead));
        let new = Record::new(
            who,
            index.try_into().unwrap_or(u16::MAX),
            self.kind,
            bytes,
            self.is_spread,
        );
        let repeats = !self.values.is_empty() && self.store(lane, offset, length);
        page.visit(word, new, self.rivals, &self.horizon, |old| {
            if !(repeats && old.kind() == Kind::Write) {
                let byte = (old.bytes() & bytes).trailing_zeros();
                let address = address - address % WORD + u64::from(byte);
                self.suspects.push(Suspect { lane, address, kind: self.kind, old });
            }
        });
    }

    /// Makes a part of the store ahead of the interpreter, while its record is locked, and says
    /// whether memory held that value already: threads that all write the same do not conflict.
    #[inline(always)]
    fn store(&self, lane: usize, offset: u32, length: u32) -> bool {
        let event = self.access.event;
        let width = event.size >> self.values.len().ilog2();
        let value = (0..length).step_by(width as usize).fold(0, |word, byte| {
            let element = self.values[((offset + byte) >> width.ilog2()) as usize][lane];
            let element = element & u64::MAX >> (64 - 8 * width);
            word | (element >> (8 * (offset & (width - 1))) << (8 * byte)) as u32
        });
        let value = value & u32::MAX >> (32 - 8 * length);
        event.exchange(event.addresses[lane] + u64::from(offset), length, value) == Some(value)
    }

    fn transfers(&mut self, page: &Page, lane: usize, address: u64) {
        let addresses = address..address + u64::from(self.access.event.size);
        for span in page.rival_transfers(addresses, self.kind, self.horizon.floor.serial()) {
            let address = address.max(span.addresses.start);
            self.suspects.push(Suspect { lane, address, kind: self.kind, old: span.record() });
        }
    }
}
