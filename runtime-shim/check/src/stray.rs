//! Explains why host code crashed on a device pointer, for a run with no checker.

use cleave_vm::memory::Allocation;
use cleave_vm::observe::HostFault;

use crate::block::noun;
use crate::bounds::locate_in;
use crate::regions::Region;
use crate::report::{Note, Trace, describe_notes};

pub const CURE: &str = "only kernels can follow a device pointer; copy with cudaMemcpy, or allocate with cudaMallocManaged";

/// Where an allocation was made.
#[derive(Clone)]
pub struct Origin(Trace);

impl Origin {
    pub fn here() -> Self {
        Self(Trace::of_host())
    }
}

pub fn explain_crash(
    fault: HostFault,
    allocation: Option<Allocation>,
    origin: Option<Origin>,
) -> String {
    let (region, noun) = (allocation.map(|it| Region::new(it, None)), noun(fault.effect));
    region.iter().zip(origin).for_each(|(region, Origin(trace))| _ = region.origin.set(trace));
    let mut notes =
        vec![Note::plain(format!("{noun} on the host")).at(Trace::of_fault(fault.code))];
    notes.extend(region.iter().flat_map(|region| locate_in(Some(region), fault.address, 1)));
    notes.push(Note::plain(CURE));
    format!(
        "the program crashes, as it would with a GPU, on a {noun} of device memory\n{}",
        describe_notes(&notes).trim_end()
    )
}
