//! The phases that make device code faster. None changes what it computes.
//!
//! LLVM's passes do most of the work. The others close the gaps to nvcc that `make bench-sass` shows.

pub mod branch_to_loop_heads;
pub mod copy_written_parameters;
pub mod find_state_spaces;
pub mod join_halves;
pub mod keep_table_branches;
pub mod keep_wide_accesses;
pub mod limit_hoisting;
pub mod mark_read_only;
pub mod pipeline;
pub mod request_unrolling;
pub mod share_addresses;
pub mod spell_for_ptxas;
pub mod split_pairs;
pub mod unroll_over_local_arrays;
pub mod widen_block_copies;
