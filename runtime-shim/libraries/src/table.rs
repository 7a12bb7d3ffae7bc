//! Objects that the program knows by a number. None is ever reused, so a stale or invented one is an
//! error and not a wild pointer.

use std::collections::BTreeMap;
use std::sync::Mutex;

use cleave_base::lock;

use crate::call::{Failure, Result};

pub struct Table<T> {
    /// The last number that was given out, and the objects.
    objects: Mutex<(u64, BTreeMap<u64, T>)>,
    /// The status for a number that names none.
    unknown: u32,
}

impl<T> Table<T> {
    pub const fn new(unknown: u32) -> Self {
        Self { objects: Mutex::new((0, BTreeMap::new())), unknown }
    }

    pub fn add(&self, object: T) -> u64 {
        let (last, objects) = &mut *lock(&self.objects);
        *last += 1;
        objects.insert(*last, object);
        *last
    }

    /// The whole table is locked meanwhile, so `action` must not wait.
    pub fn with<R>(&self, id: u64, action: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        action(lock(&self.objects).1.get_mut(&id).ok_or(Failure::Status(self.unknown))?)
    }

    pub fn remove(&self, id: u64) -> Result {
        lock(&self.objects).1.remove(&id).map(drop).ok_or(Failure::Status(self.unknown))
    }
}
