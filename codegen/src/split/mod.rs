//! The phases that decide what belongs to which side, and check that the program keeps to it.

pub mod check_device_code;
pub mod check_host_code;
pub mod check_kernels;
pub mod check_launches;
pub mod extract_device;
pub mod narrow_long_double;
pub mod record_marks;
pub mod shield_optimiser;
pub mod skip_shared_constructors;
pub mod strip;
pub mod symbol;
pub mod trap_unchecked_calls;
