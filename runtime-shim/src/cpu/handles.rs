//! Objects that the program knows by handle.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::abi::{Error, Handle, Result};

pub trait Object {
    /// What a call returns for a handle that names no such object.
    const INVALID: Error = Error::InvalidResourceHandle;
}

/// Unique among all kinds of object, and across resets.
pub fn new_handle() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(0x1000);
    NEXT.fetch_add(0x10, Ordering::Relaxed)
}

pub struct Table<T>(BTreeMap<Handle, T>);

impl<T: Object> Table<T> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = new_handle();
        self.0.insert(handle, object);
        handle
    }

    pub fn find(&self, handle: Handle) -> Result<&T> {
        self.0.get(&handle).ok_or(T::INVALID)
    }

    pub fn find_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or(T::INVALID)
    }

    pub fn take(&mut self, handle: Handle) -> Result<T> {
        self.0.remove(&handle).ok_or(T::INVALID)
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Deref for Table<T> {
    type Target = BTreeMap<Handle, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
