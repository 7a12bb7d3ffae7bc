//! Contexts. All lie on the one device and see each other's memory. Each owns what was made while it
//! was current, and the runtime API works in the primary one unless another is current.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use cleave_core::{ArrayId, EventId, StreamId};

use crate::abi::{Address, Error, Handle, Result, require};

pub const PRIMARY: Handle = 0x10;

/// Whether `cuInit` or the runtime API has been called.
pub static IS_STARTED: AtomicBool = AtomicBool::new(false);
/// The runtime API holds a reference to the primary context, until the device is reset.
pub static RUNTIME_HOLDS_PRIMARY: AtomicBool = AtomicBool::new(false);

// Neither has a destructor, so both still work while the process exits.
thread_local! {
    /// The top of the thread's stack, or 0.
    pub static CURRENT: Cell<Handle> = const { Cell::new(0) };
    static BELOW: ManuallyDrop<RefCell<Vec<Handle>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Memory(Address),
    Pinned(Address),
    Array(ArrayId),
    Stream(StreamId),
    Event(EventId),
    Module(Handle),
}

pub struct Contexts {
    /// Those of the driver API.
    pub primary_references: u64,
    /// The flags of each other context.
    pub created: BTreeMap<Handle, u32>,
    pub last: Handle,
    pub owners: BTreeMap<Object, Handle>,
}

/// The core's lock comes first, so this one must not be held over a call that may wait.
pub fn contexts() -> MutexGuard<'static, Contexts> {
    static CONTEXTS: Mutex<Contexts> = Mutex::new(Contexts {
        primary_references: 0,
        created: BTreeMap::new(),
        last: PRIMARY,
        owners: BTreeMap::new(),
    });
    cleave_base::lock(&CONTEXTS)
}

impl Contexts {
    pub fn is_active(&self, context: Handle) -> bool {
        match context {
            PRIMARY => self.primary_references > 0 || RUNTIME_HOLDS_PRIMARY.load(Relaxed),
            _ => self.created.contains_key(&context),
        }
    }

    pub fn owner(&self, object: Object) -> Handle {
        self.owners.get(&object).copied().unwrap_or(PRIMARY)
    }
}

/// What a call of the runtime API does first.
#[inline]
pub fn enter_runtime() {
    if CURRENT.get() == 0 {
        CURRENT.set(PRIMARY);
    }
    if CURRENT.get() == PRIMARY && !RUNTIME_HOLDS_PRIMARY.load(Relaxed) {
        RUNTIME_HOLDS_PRIMARY.store(true, Relaxed);
    }
}

/// The thread's context, if it has one that can be used.
pub fn current() -> Result<Handle> {
    let context = CURRENT.get();
    require(context != 0, Error::DeviceUninitialized)?;
    require(contexts().is_active(context), Error::ContextIsDestroyed).map(|()| context)
}

pub fn push(context: Handle) {
    let old = CURRENT.replace(context);
    BELOW.with(|below| below.borrow_mut().extend((old != 0).then_some(old)));
}

/// Returns 0 if the stack is empty.
pub fn pop() -> Handle {
    CURRENT.replace(BELOW.with(|below| {
        let mut below = below.borrow_mut();
        let next = below.pop().unwrap_or(0);
        below.shrink_to_fit();
        next
    }))
}

pub fn adopt(object: Object) {
    contexts().owners.insert(object, CURRENT.get());
}

pub fn disown(object: Object) {
    contexts().owners.remove(&object);
}
