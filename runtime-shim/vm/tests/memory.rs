//! The memory model: who can reach which bytes, and through which addresses.

mod support;

use std::sync::Arc;

use cleave_vm::FaultKind;
use cleave_vm::memory::{GRANULARITY, Kind, Memory, PhysicalMemory, Protection, RegisterError};
use support::Rig;

/// Adds one to a word for each thread.
const INCREMENT: &str =
    "ld.global.u32 %r0, [%mine]; add.u32 %r0, %r0, 1; st.global.u32 [%mine], %r0;";

fn memory() -> Arc<Memory> {
    Memory::new(None).unwrap().into()
}

/// Whether host code could read the byte, by the kernel's own account.
fn is_open(address: u64) -> bool {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().any(|line| {
        let (range, rest) = line.split_once(' ').unwrap();
        let [start, end] = <[&str; 2]>::from(range.split_once('-').unwrap())
            .map(|end| u64::from_str_radix(end, 16).unwrap());
        (start..end).contains(&address) && rest.starts_with('r')
    })
}

fn is_reachable(memory: &Memory, address: u64, length: u64) -> bool {
    memory.host_address(address, length, false).is_some()
}

#[test]
fn the_host_can_follow_only_pointers_to_its_own_kinds_of_memory() {
    let memory = memory();
    let mut pages = Vec::new();
    for (kind, is_visible) in
        [(Kind::Device, false), (Kind::Managed, true), (Kind::Heap, false), (Kind::Pinned, true)]
    {
        for size in [4, 100_000] {
            let address = memory.allocate(size, kind).unwrap();
            assert_eq!(is_open(address), is_visible, "{kind:?}");
            assert!(memory.store(address, b"abcd"));
            assert_eq!(memory.load(address, 4).unwrap(), b"abcd");
            let host = memory.host_address(address, size, true).unwrap();
            pages.extend([host, host + size - 1].map(|end| (end >> 12, is_visible)));
        }
    }
    assert!(pages.iter().all(|&(page, is_visible)| !pages.contains(&(page, !is_visible))));
}

#[test]
fn the_window_follows_the_highest_allocation() {
    let memory = memory();
    let small = memory.allocate(100, Kind::Device).unwrap();
    let large = memory.allocate(64 << 20, Kind::Device).unwrap();
    assert!(is_reachable(&memory, large + (64 << 20) - 4, 4));
    assert!(!is_reachable(&memory, large + (128 << 20), 4));
    assert!(!is_open(memory.window().host + (128 << 20)));
    assert!(!is_reachable(&memory, 0, 1));
    memory.free(large, &[Kind::Device]).unwrap();
    assert_eq!((memory.window().offset(small), memory.window().length), (0, 2 << 20));
}

#[test]
fn only_the_start_of_an_allocation_of_the_right_kind_is_freed() {
    let memory = memory();
    let address = memory.allocate(100, Kind::Pinned).unwrap();
    assert_eq!(memory.find(address + 99).map(|found| found.size), Some(100));
    assert_eq!(memory.find(address + 100), None);
    assert_eq!(memory.free(address + 1, &[Kind::Pinned]), None);
    assert_eq!(memory.free(address, &[Kind::Device]), None);
    assert!(memory.free(address, &[Kind::Pinned]).is_some());
    assert_eq!(memory.available(), memory.capacity());
}

#[test]
fn a_lease_outlasts_a_free_and_a_reset() {
    let memory = memory();
    let (lease, plain) =
        (memory.lease(8, 1, Kind::Pooled).unwrap(), memory.allocate(8, Kind::Pooled));
    assert_eq!(memory.free(lease.address(), &[Kind::Pooled]), None);
    // SAFETY: nothing is running.
    unsafe { memory.reset() };
    assert!(memory.find(lease.address()).is_some() && memory.find(plain.unwrap()).is_none());
    drop(lease);
    assert_eq!(memory.available(), memory.capacity());
}

#[test]
fn running_out_is_not_fatal() {
    let memory = memory();
    assert_eq!(memory.allocate(u64::MAX, Kind::Device), None);
    assert_eq!(memory.allocate(memory.capacity() + 1, Kind::Device), None);
    assert!(memory.allocate(memory.heap_limit(), Kind::Heap).is_some());
    assert_eq!(memory.allocate(1, Kind::Heap), None);
}

#[test]
fn a_registered_range_is_open_to_the_byte() {
    let rig = Rig::new("", INCREMENT);
    let (memory, mut host) = (&rig.resources.memory, vec![7u32; 200]);
    let address = host.as_mut_ptr() as u64;
    // SAFETY: `host` outlives every launch.
    let outcomes = [(address, 400), (address + 399, 1)]
        .map(|(address, size)| unsafe { memory.register(address, size, Protection::ReadWrite) });
    assert_eq!(outcomes, [Ok(()), Err(RegisterError::AlreadyRegistered)]);
    assert!(is_reachable(memory, address + 396, 4) && !is_reachable(memory, address + 397, 4));
    rig.launch_on(address, 1, [100, 1]).unwrap();
    assert_eq!((&host[..100], &host[100..]), (&[8; 100][..], &[7; 100][..]));
    let fault = rig.launch_on(address, 1, [101, 1]).unwrap_err();
    assert!(
        matches!(fault.kind, FaultKind::IllegalAddress { .. }) && fault.thread[0] == 100,
        "{fault}"
    );
}

#[test]
fn a_kernel_runs_across_mappings_as_far_as_their_protection_allows() {
    const HALF: u64 = GRANULARITY;
    let rig = Rig::new("", INCREMENT);
    let (memory, pages) = (&rig.resources.memory, PhysicalMemory::new(HALF).unwrap());
    let start = memory.reserve_addresses(3 * HALF, 0).unwrap();
    // The same pages twice, so that the second mapping's first words are the first one's.
    [start, start + HALF].into_iter().for_each(|at| memory.map(at, HALF, &pages, 0).unwrap());
    assert!(memory.map(start + HALF, HALF, &pages, 0).is_err());
    assert!(memory.map(start + 3 * HALF, HALF, &pages, 0).is_err());
    assert!(memory.protect(start, 3 * HALF, Protection::Read).is_err());

    let across = || rig.launch_on(start + HALF - 64, 1, [32, 1]);
    assert!(across().is_err());
    memory.protect(start, 2 * HALF, Protection::Read).unwrap();
    assert!(across().is_err() && is_reachable(memory, start + HALF - 64, 128));
    memory.protect(start, 2 * HALF, Protection::ReadWrite).unwrap();
    across().unwrap();
    assert_eq!(memory.load(start + 60, 8).unwrap(), [1, 0, 0, 0, 0, 0, 0, 0]);
    assert!(!is_open(start));

    // SAFETY: nothing is running.
    let release = || unsafe { memory.release_addresses(start) };
    assert!(release().is_err());
    memory.unmap(start, 2 * HALF).unwrap();
    assert!(across().is_err() && release().is_ok() && !memory.is_reserved(start));
}

#[test]
fn an_export_keeps_its_address_and_its_bytes_and_is_private_again_once_freed() {
    let (owner, guest) = (memory(), memory());
    let [before, shared] = [100, 1 << 20].map(|size| owner.allocate(size, Kind::Device).unwrap());
    assert!(owner.store(before, b"near") && owner.store(shared + 8192, b"mine"));
    let handle = owner.export(shared).unwrap();
    let imported = guest.import(handle).unwrap();
    assert_eq!(guest.load(imported + 8192, 4).unwrap(), b"mine");
    assert!(
        guest.store(imported, b"ours")
            && !is_open(imported)
            && !is_reachable(&guest, imported - 1, 1)
    );
    assert_eq!([before, shared].map(|at| owner.load(at, 4).unwrap()), [b"near", b"ours"]);

    owner.free(shared, &[Kind::Device]).unwrap();
    assert_eq!(owner.allocate(1 << 20, Kind::Device), Some(shared));
    assert!(owner.store(shared + 8192, b"next"));
    assert_eq!(guest.load(imported + 8192, 4).unwrap(), [0; 4]);
    let mut forged = handle;
    forged.process = 0;
    assert!(guest.import(forged).is_err());
}
