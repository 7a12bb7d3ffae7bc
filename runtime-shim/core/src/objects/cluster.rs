//! The clusters that a kernel may be launched in.

use cleave_vm::Signature;

use crate::error::{Error, Result, require};
use crate::limits;

#[derive(Clone, Copy)]
pub struct ClusterRules {
    /// All zero unless the kernel's code or its attributes give a size.
    pub required: [u32; 3],
    pub must_be_set: bool,
    pub allows_large: bool,
    is_compiled_in: bool,
    most_blocks: u32,
}

impl ClusterRules {
    pub(crate) fn new(signature: &Signature) -> Self {
        Self {
            required: signature.cluster.unwrap_or_default(),
            must_be_set: signature.needs_cluster || signature.cluster.is_some(),
            allows_large: false,
            is_compiled_in: signature.cluster.is_some(),
            most_blocks: signature.max_cluster_blocks.unwrap_or(u32::MAX),
        }
    }

    pub fn require(&mut self, axis: usize, blocks: u32) -> Result {
        require(!self.is_compiled_in, Error::NotPermitted).map(|()| self.required[axis] = blocks)
    }

    pub fn most_blocks(&self) -> u32 {
        self.most_blocks.min(if self.allows_large {
            limits::BLOCKS_PER_CLUSTER_OPT_IN
        } else {
            limits::BLOCKS_PER_CLUSTER
        })
    }

    /// The size of a launch that asks for this one, or for none with all zeros.
    pub fn size(&self, asked: [u32; 3]) -> Result<Option<[u32; 3]>> {
        let mut given = [asked, self.required].into_iter().filter(|&size| size != [0; 3]);
        let Some(size) = given.next() else { return Ok(None) };
        let blocks = size.into_iter().fold(1, u32::saturating_mul);
        let is_valid =
            given.all(|other| other == size) && (1..=self.most_blocks()).contains(&blocks);
        require(is_valid, Error::InvalidClusterSize).map(|()| Some(size))
    }
}
