//! User objects: a program's resources, kept alive by the graphs that use them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::operation::HostFunction;
use crate::error::{Error, Result};
use crate::id::UserObjectId;

pub struct Destructor(pub Arc<dyn HostFunction>);

impl Drop for Destructor {
    fn drop(&mut self) {
        self.0.call();
    }
}

/// How many references one owner has to each object.
#[derive(Clone, Default)]
pub struct References(BTreeMap<UserObjectId, (Arc<Destructor>, u64)>);

impl References {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn destructor(&self, object: UserObjectId) -> Option<Arc<Destructor>> {
        Some(self.0.get(&object)?.0.clone())
    }

    pub fn gain(&mut self, object: UserObjectId, destructor: Arc<Destructor>, count: u64) {
        self.0.entry(object).or_insert((destructor, 0)).1 += count;
    }

    pub fn lose(&mut self, object: UserObjectId, count: u64) -> Result {
        let (_, held) = self.0.get_mut(&object).ok_or(Error::InvalidValue)?;
        *held = held.checked_sub(count).ok_or(Error::InvalidValue)?;
        if *held == 0 {
            self.0.remove(&object);
        }
        Ok(())
    }
}
