//! The allocations that the checker knows, live and freed, each with its shadows.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::Checks;
use super::report::Trace;
use super::shadow::Shadow;
use super::uses::Uses;
use super::written::Written;
use cleave_base::lock;
use cleave_vm::memory::{Allocation, Kind};

/// An address further than this from every allocation is not blamed on one.
const NEAR: u64 = 1 << 30;

pub struct Region {
    pub allocation: Allocation,
    /// Where it was allocated.
    pub origin: OnceLock<Trace>,
    /// Where it was freed.
    pub freed: OnceLock<Trace>,
    /// Absent where the host can write unseen, and without the `init` check.
    pub written: Option<Written>,
    /// Under the `race` check, where the host can touch it.
    pub uses: Option<Uses>,
    shadow: OnceLock<Shadow>,
}

impl Region {
    pub fn new(allocation: Allocation, written: Option<Written>) -> Self {
        let (origin, freed, shadow) = Default::default();
        Self { allocation, origin, freed, written, uses: None, shadow }
    }

    pub fn is_live(&self) -> bool {
        self.freed.get().is_none()
    }

    pub fn shadow(&self) -> &Shadow {
        self.shadow.get_or_init(|| Shadow::new(self.allocation.address..self.allocation.end()))
    }

    /// Such as "a 400-byte allocation".
    pub fn describe(&self) -> String {
        let noun = match self.allocation.kind {
            Kind::Device => "allocation",
            Kind::Pooled => "stream-ordered allocation",
            Kind::Managed => "managed allocation",
            Kind::Pinned => "pinned allocation",
            Kind::Registered => "registered host range",
            Kind::Array => "CUDA array",
            Kind::Variable | Kind::ManagedVariable => "variable",
            Kind::Mapped => "mapping",
            Kind::Imported => "allocation of another process",
            Kind::Heap => "block of the device heap",
        };
        format!("a {}-byte {noun}", self.allocation.size)
    }
}

#[derive(Default)]
pub struct Regions(Mutex<BTreeMap<u64, Arc<Region>>>);

impl Regions {
    pub fn add(&self, allocation: Allocation, checks: Checks) -> Arc<Region> {
        let starts_unwritten =
            matches!(allocation.kind, Kind::Device | Kind::Pooled | Kind::Heap | Kind::Array);
        let written = (checks.init && starts_unwritten).then(|| Written::new(allocation.size));
        // Registered memory shares its pages with the rest of the program.
        let is_guarded =
            checks.race && allocation.kind.is_host_visible() && allocation.kind != Kind::Registered;
        let uses = is_guarded.then(|| Uses::new(allocation.address..allocation.end()));
        let region = Arc::new(Region { uses, ..Region::new(allocation, written) });
        let mut regions = lock(&self.0);
        while let Some((&start, old)) = regions.range(..allocation.end()).next_back()
            && old.allocation.end() > allocation.address
        {
            regions.remove(&start);
        }
        regions.insert(allocation.address, region.clone());
        region
    }

    /// Leaves a record without shadows in place of the allocation at `address`.
    pub fn free(&self, address: u64, trace: Trace) {
        if let Some(region) = lock(&self.0).get_mut(&address) {
            let freed = region.freed.get_or_init(|| trace).clone().into();
            let origin = region.origin.clone();
            *region = Arc::new(Region { origin, freed, ..Region::new(region.allocation, None) });
        }
    }

    /// The region that holds `address`, or else the closest.
    pub fn nearest(&self, address: u64) -> Option<Arc<Region>> {
        let regions = lock(&self.0);
        let distance = |region: &&Arc<Region>| {
            let Allocation { address: start, size, .. } = region.allocation;
            start.saturating_sub(address) + (address.saturating_sub(start)).saturating_sub(size)
        };
        let neighbours = [regions.range(address..).next(), regions.range(..address).next_back()];
        let closest = neighbours.into_iter().flatten().map(|entry| entry.1).min_by_key(distance);
        closest.filter(|region| distance(region) < NEAR).cloned()
    }

    pub fn live(&self) -> Vec<Arc<Region>> {
        lock(&self.0).values().filter(|region| region.is_live()).cloned().collect()
    }
}
