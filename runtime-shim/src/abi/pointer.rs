//! Pointer arguments. Only a C caller can make one, and the API's contract is that it is null or
//! valid for the documented number of elements; so their methods are safe.

use std::ffi::{CStr, c_char};
use std::slice;

use super::{Error, Result};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> In<T> {
    pub fn get(self) -> Result<T> {
        self.optional().ok_or(Error::InvalidValue)
    }

    pub fn optional(self) -> Option<T> {
        // SAFETY: the API's contract.
        (!self.0.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// An empty array may be null.
    pub fn slice(&self, length: usize) -> Result<&[T]> {
        match (length, self.0.is_null()) {
            (0, _) => Ok(&[]),
            (_, true) => Err(Error::InvalidValue),
            // SAFETY: the API's contract.
            _ => Ok(unsafe { slice::from_raw_parts(self.0, length) }),
        }
    }

    /// For an argument whose type depends on another.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl In<c_char> {
    pub fn string(&self) -> Result<&CStr> {
        // SAFETY: the API's contract.
        self.get().map(|_| unsafe { CStr::from_ptr(self.0) })
    }
}

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// Fails on null, before anything is made that would then be lost.
    pub fn require(self) -> Result<Self> {
        if self.is_null() { Err(Error::InvalidValue) } else { Ok(self) }
    }

    pub fn set(self, value: T) -> Result {
        self.set_all([value])
    }

    pub fn set_optional(self, value: T) {
        let _ = self.set(value);
    }

    pub fn set_all(self, values: impl IntoIterator<Item = T>) -> Result {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: the API's contract.
            unsafe { self.require()?.0.add(index).write_unaligned(value) };
        }
        Ok(())
    }

    /// For an argument that is read as well as written.
    pub fn get(self) -> Result<T> {
        In(self.0).get()
    }

    /// For an argument whose type depends on another.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// The member at `offset` of a struct that is known not to be null.
    pub fn field<U>(self, offset: usize) -> Out<U> {
        Out(self.0.wrapping_byte_add(offset).cast())
    }
}

impl<T> From<Out<T>> for In<T> {
    fn from(pointer: Out<T>) -> Self {
        Self(pointer.0)
    }
}
