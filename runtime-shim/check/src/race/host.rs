//! Races with what the host asks for, and with what it does itself.

use std::ops::Range;

use cleave_base::lock;
use cleave_vm::observe::Effect;

use super::timeline::Activity;
use super::verdict;
use crate::Checker;
use crate::regions::Region;
use crate::report::Note;
use crate::shadow::{Kind, PAGE, Span, Who};

/// Checks and records one side of a copy or a fill.
pub fn check_transfer(
    checker: &Checker,
    activity: &Activity,
    region: &Region,
    rows: impl Iterator<Item = Range<u64>>,
    effect: Effect,
) {
    let serial = activity.serials.start;
    if serial >= Who::SERIALS {
        return;
    }
    let kind = if effect == Effect::Read { Kind::Read } else { Kind::Write };
    let (mut acquitted, mut culprit) = (serial..serial + 1, None);
    for row in rows {
        region.uses.iter().for_each(|uses| uses.note_row(row.clone(), kind.writes(), serial));
        for number in row.start / PAGE..row.end.div_ceil(PAGE) {
            let addresses = row.start.max(number * PAGE)..row.end.min((number + 1) * PAGE);
            let page = &mut *lock(region.shadow().page(number));
            let spans = page.rival_transfers(addresses.clone(), kind, activity.floor);
            let spans = spans.map(|it| (it.addresses.start.max(addresses.start), it.record()));
            let records = page.records(addresses.clone(), Who::new(activity.floor, 0, 0));
            let suspects = records.filter(|(_, old)| kind.writes() || old.kind().writes());
            for (address, old) in spans.chain(suspects) {
                if culprit.is_none() && !acquitted.contains(&old.who.serial()) {
                    match checker.timeline.activity_of(old.who.serial()) {
                        Some(other) if activity.follows(&other) => {
                            acquitted = other.serials.clone()
                        }
                        Some(other) if other.serials != activity.serials => {
                            culprit = Some((other, address, old))
                        }
                        _ => {}
                    }
                }
            }
            page.add_transfer(Span { addresses, serial, kind }, activity.floor, activity.settled);
        }
    }
    if let Some((other, address, old)) = culprit {
        verdict::report_transfer(checker, (activity, kind), (&other, old), region, address);
    }
}

/// Checks an access to a byte by host code, which `culprit` describes.
pub fn check_host_access(
    checker: &Checker,
    region: &Region,
    address: u64,
    writes: bool,
    culprit: Note,
) {
    let (kind, page) =
        (if writes { Kind::Write } else { Kind::Read }, lock(region.shadow().page(address / PAGE)));
    let records = page.records(address..address + 1, Who::new(1, 0, 0)).map(|(_, old)| old);
    let rivals = records.filter(|old| writes || old.kind().writes());
    let mut rivals =
        rivals.chain(page.rival_transfers(address..address + 1, kind, 0).map(Span::record));
    if let Some((other, old)) =
        rivals.find_map(|old| Some((checker.timeline.unknown_to_host(old.who.serial())?, old)))
    {
        verdict::report_host(checker, culprit, (&other, old), region, address);
    }
}
