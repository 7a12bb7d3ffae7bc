//! What the program has set in this API's own terms. It changes nothing, and is only read back.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard};

use cleave_core::{ExecutableId, StreamId, ViewId};

use crate::abi::*;

#[derive(Default)]
pub struct Books {
    pub device_flags: u32,
    pub cache_preference: u32,
    pub limits: BTreeMap<u32, u64>,
    pub stream_hints: BTreeMap<StreamId, BTreeMap<u32, cudaLaunchAttributeValue>>,
    /// Of each pinned allocation and registered range.
    pub host_flags: BTreeMap<Address, u32>,
    pub executable_flags: BTreeMap<ExecutableId, u64>,
    pub views: BTreeMap<ViewId, ViewDescription>,
}

/// Of a texture, or, without `sampling`, a surface.
#[derive(Clone, Copy)]
pub struct ViewDescription {
    pub resource: cudaResourceDesc,
    pub sampling: Option<cudaTextureDesc>,
    pub view: Option<cudaResourceViewDesc>,
}

/// The core's lock comes first, so this one must not be held over a call that may wait.
pub fn books() -> MutexGuard<'static, Books> {
    static BOOKS: LazyLock<Mutex<Books>> = LazyLock::new(Mutex::default);
    cleave_base::lock(&BOOKS)
}
