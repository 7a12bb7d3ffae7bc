//! What chooses among the bodies of a conditional node.

use std::sync::Arc;

use cleave_vm::memory::{Lease, Memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The first body unless the value is zero, and else the second if there is one.
    If,
    While,
    /// The body with that number, if there is one.
    Switch,
}

/// A word of device memory, whose address is the program's handle.
#[derive(Clone)]
pub struct Condition {
    pub(crate) word: Arc<Lease>,
    /// What each launch sets it to first.
    pub(crate) default: Option<u32>,
}

impl Condition {
    pub(crate) fn reset(&self, memory: &Memory) {
        self.default.inspect(|value| _ = memory.store(self.word.address(), &value.to_le_bytes()));
    }

    /// The index of the body that is to run now. It may be past the last.
    pub(crate) fn choose(&self, choice: Choice, memory: &Memory) -> usize {
        let bytes =
            memory.load(self.word.address(), size_of::<u32>()).and_then(|it| it.try_into().ok());
        let value = u32::from_le_bytes(bytes.unwrap_or_default());
        if choice == Choice::Switch { value as usize } else { usize::from(value == 0) }
    }
}
