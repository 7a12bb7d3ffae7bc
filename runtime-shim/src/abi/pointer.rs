//! Pointer arguments. Only a C caller can make one, and the API's contract is that it is null or
//! points to a value of its type. Whatever assumes more than that is unsafe.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use cleave_core::{Error, Result};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl<T: Copy> In<T> {
    /// # Safety
    /// The pointer must be valid for as long as the result is used.
    pub unsafe fn new(pointer: *const T) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> Result<T> {
        self.optional().ok_or(Error::InvalidValue)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn optional(self) -> Option<T> {
        // SAFETY: the API's contract.
        (!self.0.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// An empty array may be null.
    ///
    /// # Safety
    /// `length` must be the one that the API's contract gives the array.
    pub unsafe fn slice(&self, length: usize) -> Result<&[T]> {
        match (length, self.0.is_null()) {
            (0, _) => Ok(&[]),
            (_, true) => Err(Error::InvalidValue),
            // SAFETY: the caller's promise.
            _ => Ok(unsafe { slice::from_raw_parts(self.0, length) }),
        }
    }
}

impl Text {
    pub fn get(&self) -> Result<&CStr> {
        // SAFETY: the API's contract.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }).ok_or(Error::InvalidValue)
    }
}

impl Out<u8> {
    /// As much of the text as fits, and a terminator.
    ///
    /// # Safety
    /// The API's contract must give it room for `room` bytes.
    pub unsafe fn set_text(self, text: &[u8], room: usize) -> Result {
        let length = room.checked_sub(1).ok_or(Error::InvalidValue)?;
        // SAFETY: the caller's promise.
        unsafe { self.set_all(text.iter().copied().take(length).chain([0])) }
    }
}

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(ptr::null_mut());

    /// # Safety
    /// The pointer must be valid for as long as the result is used.
    pub unsafe fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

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
        // SAFETY: there is room for one.
        unsafe { self.set_all([value]) }
    }

    pub fn set_optional(self, value: T) {
        let _ = self.set(value);
    }

    /// # Safety
    /// The API's contract must give the array room for them all.
    pub unsafe fn set_all(self, values: impl IntoIterator<Item = T>) -> Result {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { self.require()?.0.add(index).write_unaligned(value) };
        }
        Ok(())
    }

    /// For an argument that is read as well as written.
    pub fn get(self) -> Result<T> {
        In(self.0).get()
    }

    /// For a union, or an argument whose type depends on another.
    ///
    /// # Safety
    /// The API's contract must put a `U` at `offset`. A null pointer stays null.
    pub unsafe fn part<U>(self, offset: usize) -> Out<U> {
        Out(if self.is_null() { ptr::null_mut() } else { self.0.wrapping_byte_add(offset).cast() })
    }
}

impl<T> From<Out<T>> for In<T> {
    fn from(pointer: Out<T>) -> Self {
        Self(pointer.0)
    }
}
