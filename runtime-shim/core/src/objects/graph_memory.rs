//! What a graph's nodes allocate and free, so that a later node can have the same memory.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use cleave_vm::memory::Lease;

use super::operation::Operation;
use crate::Address;
use crate::error::{Result, ensure};
use crate::id::{GraphId, NodeId};

/// How many of its nearest ancestors an allocation node looks among.
const MOST_VISITED: usize = 1024;

#[derive(Default)]
pub struct MemoryNodes {
    pub first: Option<NodeId>,
    live: BTreeMap<Address, Arc<Lease>>,
    /// By the node that frees each.
    freed: BTreeMap<NodeId, Arc<Lease>>,
}

impl MemoryNodes {
    pub fn note(&mut self, node: NodeId, operation: &Operation) {
        match operation {
            Operation::Allocate(lease, _) => _ = self.live.insert(lease.address(), lease.clone()),
            Operation::Free(address) => {
                self.freed.extend(self.live.remove(address).map(|it| (node, it)))
            }
            _ => {}
        }
    }

    /// Memory of one of these sizes, that one of the nodes or their ancestors frees.
    pub fn take_freed<'a>(
        &mut self,
        nodes: &[NodeId],
        dependencies: impl Fn(NodeId) -> &'a [NodeId],
        sizes: RangeInclusive<u64>,
    ) -> Option<Arc<Lease>> {
        let (&oldest, _) = self.freed.first_key_value()?;
        let mut newest_first = BinaryHeap::from(nodes.to_vec());
        for _ in 0..MOST_VISITED {
            let node = newest_first.pop().filter(|&node| node >= oldest)?;
            while newest_first.peek() == Some(&node) {
                newest_first.pop();
            }
            if self.freed.get(&node).is_some_and(|lease| sizes.contains(&lease.allocation().size)) {
                return self.freed.remove(&node);
            }
            newest_first.extend(dependencies(node));
        }
        None
    }
}

/// Which graphs free each allocation of a node. That is its own graph or others, and each only once.
#[derive(Default)]
pub struct Fates(BTreeMap<Address, Fate>);

#[derive(Default)]
struct Fate {
    owner: Option<GraphId>,
    freed_in: BTreeSet<GraphId>,
}

impl Fates {
    pub fn note(&mut self, graph: GraphId, operation: &Operation) -> Result {
        match operation {
            Operation::Allocate(lease, _) => {
                self.0.insert(lease.address(), Fate { owner: Some(graph), ..Fate::default() });
                Ok(())
            }
            Operation::Free(address) => {
                let Fate { owner, freed_in } = self.0.entry(*address).or_default();
                let involves_owner = owner.is_some_and(|it| it == graph || freed_in.contains(&it));
                ensure((freed_in.is_empty() || !involves_owner) && freed_in.insert(graph))
            }
            _ => Ok(()),
        }
    }

    /// For each node of a graph that is destroyed.
    pub fn forget(&mut self, graph: GraphId, operation: &Operation) {
        let address = match operation {
            Operation::Allocate(lease, _) => lease.address(),
            Operation::Free(address) => *address,
            _ => return,
        };
        let Some(Fate { owner, freed_in }) = self.0.get_mut(&address) else { return };
        owner.take_if(|it| *it == graph);
        freed_in.remove(&graph);
        if owner.is_none() && freed_in.is_empty() {
            self.0.remove(&address);
        }
    }
}
