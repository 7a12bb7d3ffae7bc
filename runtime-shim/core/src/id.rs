//! The numbers by which objects are known. None is ever reused, so a stale or invented one is an
//! error and not a wild pointer.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

pub trait Id: Copy + Ord {
    /// What a call returns for an id that names no such object.
    const INVALID: Error;

    /// Unique among all kinds of object, and across resets.
    fn fresh() -> Self;
}

pub(crate) fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0x1000);
    NEXT.fetch_add(0x10, Ordering::Relaxed)
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident => $invalid:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u64);

        impl Id for $name {
            const INVALID: Error = Error::$invalid;

            fn fresh() -> Self {
                Self(next_number())
            }
        }
    )*};
}

ids! {
    ModuleId => InvalidResourceHandle,
    KernelId => InvalidDeviceFunction,
    StreamId => InvalidResourceHandle,
    EventId => InvalidResourceHandle,
    CaptureId => IllegalState,
    GraphId => InvalidValue,
    NodeId => InvalidValue,
    ExecutableId => InvalidValue,
    FamilyId => InvalidValue,
    UserObjectId => InvalidValue,
    PhysicalId => InvalidValue,
    PoolId => InvalidValue,
    ArrayId => InvalidResourceHandle,
    MipmapId => InvalidResourceHandle,
    /// A texture or surface object. Device code holds its number.
    ViewId => InvalidValue,
}

impl StreamId {
    /// The stream that waits for all blocking ones, and they for it.
    pub const LEGACY: Self = Self(1);
}

pub struct Table<I, T>(BTreeMap<I, T>);

impl<I: Id, T> Table<I, T> {
    pub fn add(&mut self, object: T) -> I {
        let id = I::fresh();
        self.0.insert(id, object);
        id
    }

    pub fn find(&self, id: I) -> Result<&T> {
        self.0.get(&id).ok_or(I::INVALID)
    }

    pub fn find_mut(&mut self, id: I) -> Result<&mut T> {
        self.0.get_mut(&id).ok_or(I::INVALID)
    }

    pub fn take(&mut self, id: I) -> Result<T> {
        self.0.remove(&id).ok_or(I::INVALID)
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<I, T> Deref for Table<I, T> {
    type Target = BTreeMap<I, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<I, T> DerefMut for Table<I, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
