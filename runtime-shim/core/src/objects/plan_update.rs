//! Which plan may take the place of which, by CUDA's rules for updating an executable graph.

use std::sync::Arc;

use super::operation::Operation;
use super::plan::{Action, Plan, index_with_bodies};
use super::transfer::{Extent, volume};
use crate::error::require;
use crate::id::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Topology,
    NodeKind,
    /// A kernel that launches others, in the place of one that does not.
    Function,
    /// Another kind of memory, or another shape for a fill of several rows.
    Parameters,
    /// Another priority, or a cooperative launch in the place of a plain one or the reverse.
    Attributes,
}

/// Why an executable was not updated. The nodes are the new graph's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UpdateFailure {
    pub mismatch: Mismatch,
    pub node: Option<NodeId>,
    /// The dependency of `node` that has no match.
    pub from: Option<NodeId>,
}

impl Plan {
    /// Takes the ids and switches of `old`, because the program goes on naming the nodes by those of
    /// the graph that it instantiated.
    pub(crate) fn succeed(&mut self, old: &Self) -> Result<(), UpdateFailure> {
        let partners = self.pair_with(old)?;
        for (node, partner) in self.nodes.iter_mut().zip(partners) {
            let (old, at_fault) = (&old.nodes[partner], Some(node.id));
            let failure = |mismatch| UpdateFailure { mismatch, node: at_fault, from: None };
            node.action.succeed(&old.action).map_err(failure)?;
            (node.id, node.is_enabled) = (old.id, old.is_enabled);
        }
        let places = self.nodes.iter().enumerate().map(|(at, node)| (node.id, at));
        self.index = index_with_bodies(places.collect(), &self.nodes);
        Ok(())
    }

    /// For each node, the index of its match in `old`. Exits are paired in the order in which they
    /// were made, and from there on each node's dependencies in the order of their edges.
    fn pair_with(&self, old: &Self) -> Result<Vec<usize>, UpdateFailure> {
        let changed = |node: Option<usize>, from: Option<usize>| {
            let [node, from] = [node, from].map(|index| Some(self.nodes[index?].id));
            Err(UpdateFailure { mismatch: Mismatch::Topology, node, from })
        };
        let (count, exits, old_exits) = (self.nodes.len(), self.exits(), old.exits());
        if count != old.nodes.len() {
            return changed(None, None);
        } else if exits.len() != old_exits.len() {
            return changed(exits.get(old_exits.len()).copied(), None);
        }
        let (mut partners, mut is_taken) = (vec![None; count], vec![false; count]);
        let mut pending = Vec::from_iter(exits.into_iter().zip(old_exits));
        pending.iter().for_each(|&(exit, partner)| partners[exit] = Some(partner));
        while let Some((node, partner)) = pending.pop() {
            let (after, old_after) = (&self.nodes[node].after, &old.nodes[partner].after);
            if after.len() != old_after.len() {
                return changed(Some(node), None);
            }
            for (&from, &old_from) in after.iter().zip(old_after) {
                if partners[from].is_none() && !is_taken[old_from] {
                    (partners[from], is_taken[old_from]) = (Some(old_from), true);
                    pending.push((from, old_from));
                } else if partners[from] != Some(old_from) {
                    return changed(Some(node), Some(from));
                }
            }
        }
        Ok(partners.into_iter().flatten().collect())
    }

    fn exits(&self) -> Vec<usize> {
        let mut is_exit = vec![true; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.after).for_each(|&from| is_exit[from] = false);
        let mut exits = Vec::from_iter((0..self.nodes.len()).filter(|&node| is_exit[node]));
        exits.sort_by_key(|&node| self.nodes[node].id);
        exits
    }
}

impl Action {
    pub(crate) fn succeed(&mut self, old: &Self) -> Result<(), Mismatch> {
        let succeed = |new: &mut Plan, old| new.succeed(old).map_err(|failure| failure.mismatch);
        match (self, old) {
            (Self::Child(new), Self::Child(old)) => succeed(new, old),
            (Self::Conditional(new), Self::Conditional(old)) => {
                let is_alike = (new.choice, new.bodies.len()) == (old.choice, old.bodies.len());
                require(is_alike, Mismatch::Topology)?;
                let mut bodies = Arc::make_mut(new).bodies.iter_mut().zip(&old.bodies);
                bodies.try_for_each(|(new, old)| succeed(new, old))
            }
            (Self::Operation(new), Self::Operation(old)) => check_succession(new, old),
            _ => Err(Mismatch::NodeKind),
        }
    }

    /// Setting one node's parameters asks more of copies and fills than an update of the whole does.
    pub(crate) fn may_replace_alone(&self, old: &Self) -> bool {
        match (self, old) {
            (Self::Operation(Operation::Copy(new)), Self::Operation(Operation::Copy(old))) => {
                volume(new.extent) > 0 && is_one_row(new.extent) && is_one_row(old.extent)
            }
            (Self::Operation(Operation::Fill(new)), _) => volume(new.extent) > 0,
            _ => true,
        }
    }
}

fn check_succession(new: &Operation, old: &Operation) -> Result<(), Mismatch> {
    match (new, old) {
        (Operation::Kernel(new), Operation::Kernel(old)) => {
            require(old.calls_runtime() || !new.calls_runtime(), Mismatch::Function)?;
            require(
                (new.is_cooperative, new.priority) == (old.is_cooperative, old.priority),
                Mismatch::Attributes,
            )
        }
        (Operation::Copy(new), Operation::Copy(old)) => {
            let [places, old_places] = [new, old].map(|it| (it.to.place(), it.from.place()));
            let is_empty = volume(new.extent) == 0 || volume(old.extent) == 0;
            require(places == old_places || is_empty, Mismatch::Parameters)
        }
        (Operation::Fill(new), Operation::Fill(old)) => {
            let [shape, old_shape] = [new, old].map(|it| {
                let rows = (it.extent, it.to.region.pitch, it.element_size);
                (it.to.place(), Some(rows).filter(|_| !is_one_row(it.extent)))
            });
            require(shape == old_shape, Mismatch::Parameters)
        }
        _ => require(new.kind() == old.kind(), Mismatch::NodeKind),
    }
}

fn is_one_row([_, height, depth]: Extent) -> bool {
    height <= 1 && depth <= 1
}
