//! Physical memory that the program maps for itself, and the addresses that it has reserved.

use std::collections::BTreeMap;
use std::sync::Arc;

use cleave_vm::memory::{PhysicalMemory, Protection};

use crate::Address;
use crate::id::{PhysicalId, Table};

pub struct Physical {
    pub memory: PhysicalMemory,
    pub size: u64,
    /// Whether the program may give it to another process.
    pub is_shareable: bool,
}

#[derive(Default)]
pub struct Mappings {
    /// Each with the number of the program's references to it.
    pub handles: Table<PhysicalId, (Arc<Physical>, u64)>,
    /// The size of each reserved range.
    pub reserved: BTreeMap<Address, u64>,
    pub mapped: BTreeMap<Address, Mapping>,
}

pub struct Mapping {
    pub id: PhysicalId,
    pub physical: Arc<Physical>,
    pub protection: Protection,
}
