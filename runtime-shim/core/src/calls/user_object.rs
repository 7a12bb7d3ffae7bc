//! The references that the program and its graphs hold to user objects.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::id::{GraphId, Id, UserObjectId};
use crate::objects::operation::HostFunction;
use crate::objects::user_object::{Destructor, References};
use crate::runtime::Call;

impl Call<'_> {
    pub fn create_user_object(
        &mut self,
        destructor: Arc<dyn HostFunction>,
        count: u64,
    ) -> UserObjectId {
        let object = UserObjectId::fresh();
        self.user_objects.gain(object, Arc::new(Destructor(destructor)), count);
        object
    }

    /// Gives references to a graph, or else to the program. With `moves`, they are the program's.
    pub fn retain(
        &mut self,
        owner: Option<GraphId>,
        object: UserObjectId,
        count: u64,
        moves: bool,
    ) -> Result {
        let in_graphs = self.graphs.graphs.values().map(|graph| &graph.user_objects);
        let destructor = [&self.user_objects]
            .into_iter()
            .chain(in_graphs)
            .find_map(|held| held.destructor(object));
        let destructor = destructor.ok_or(Error::InvalidValue)?;
        self.references(owner)?;
        if moves {
            self.user_objects.lose(object, count)?;
        }
        self.references(owner).map(|held| held.gain(object, destructor, count))
    }

    pub fn release(&mut self, owner: Option<GraphId>, object: UserObjectId, count: u64) -> Result {
        self.references(owner)?.lose(object, count)
    }

    fn references(&mut self, owner: Option<GraphId>) -> Result<&mut References> {
        match owner {
            Some(graph) => Ok(&mut self.graphs.graphs.find_mut(graph)?.user_objects),
            None => Ok(&mut self.user_objects),
        }
    }
}
