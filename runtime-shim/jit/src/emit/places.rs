//! The forms in which compiled code holds the addresses of an access.

use cleave_vm::jit::pattern::Pattern;

use super::llvm::Val;
use super::value::Indexed;

/// Where the lanes' bytes are: at 64-bit addresses in a space, or at host pointers.
#[derive(Clone)]
pub enum Addresses<'c> {
    Linear(Linear<'c>),
    Indexed(Indexed<'c>),
    /// One for each lane.
    Separate(Val<'c>),
}

#[derive(Clone)]
pub struct Linear<'c> {
    pub bases: Vec<Val<'c>>,
    pub pattern: Pattern,
    /// Whether the bytes of lanes that are not active can be read too.
    pub is_readable: bool,
}

/// Addresses that are valid in the active lanes.
#[derive(Clone)]
pub struct Checked<'c> {
    pub usual: Addresses<'c>,
    /// When the usual form holds, if not always, and the form that always does.
    pub unless: Option<(Val<'c>, Addresses<'c>)>,
    pub region: Region<'c>,
}

/// The valid addresses of a space.
#[derive(Clone)]
pub struct Region<'c> {
    pub origin: Val<'c>,
    pub length: Val<'c>,
    /// The host pointer for `origin`; `None` where addresses are host addresses.
    pub host: Option<Val<'c>>,
    /// Whether the origin is aligned for any access.
    pub is_aligned: bool,
}

impl<'c> Linear<'c> {
    pub fn contiguous(base: Val<'c>, size: usize) -> Self {
        Self { bases: vec![base], pattern: Pattern::strided(size as i32), is_readable: true }
    }

    pub fn scattered(bases: Vec<Val<'c>>) -> Self {
        Self { bases, pattern: Pattern::SCATTERED, is_readable: true }
    }

    pub fn map(&self, change: impl Fn(Val<'c>) -> Val<'c>) -> Self {
        Self { bases: self.bases.iter().copied().map(change).collect(), ..*self }
    }
}
