//! One call from C: its arguments, and why it may fail.
//!
//! Every argument is an integer, a pointer or a float, so one reader serves all signatures. A
//! [`Handler`] is an ordinary function whose parameters each take their own words from it.

use std::ffi::{CStr, c_char};
use std::slice;

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub enum Failure {
    /// In the library's own numbers.
    Status(u32),
    /// A pointer that may not be null is.
    Null,
    /// An argument is wrong, and the user is to be told.
    Invalid(String),
    /// The same for a leading dimension, of which the checker is told too.
    Shape(String),
    /// NVIDIA's library has this feature, and ours lacks it.
    Lacks(&'static str),
    /// The device has refused the work, or faulted.
    Device,
}

pub fn require(condition: bool, status: u32) -> Result {
    if condition { Ok(()) } else { Err(Failure::Status(status)) }
}

pub struct Arguments<'a> {
    /// The function's.
    pub name: &'static CStr,
    registers: &'a [u64; 8],
    stack: *const u64,
    integers: usize,
    floats: usize,
}

const INTEGER_REGISTERS: usize = 6;

impl<'a> Arguments<'a> {
    /// # Safety
    /// They must be those of a call of that function, and be read in the types that it declares.
    pub unsafe fn new(name: &'static CStr, registers: &'a [u64; 8], stack: *const u64) -> Self {
        Self { name, registers, stack, integers: 0, floats: 0 }
    }

    fn integer(&mut self) -> u64 {
        self.integers += 1;
        match self.integers.checked_sub(INTEGER_REGISTERS + 1) {
            None => self.registers[self.integers - 1],
            // SAFETY: the function has this parameter, so its caller has put it there.
            Some(index) => unsafe { *self.stack.add(index) },
        }
    }

    fn float(&mut self) -> u64 {
        self.floats += 1;
        self.registers[INTEGER_REGISTERS + self.floats - 1]
    }

    pub fn take<T: Plain>(&mut self) -> T {
        T::take(self)
    }
}

/// A parameter that takes one word.
pub trait Plain: Sized {
    fn take(arguments: &mut Arguments) -> Self;
}

/// `Form` is what the library has learnt from the function's name.
pub trait Parameter<Form>: Sized {
    fn read(arguments: &mut Arguments, form: &Form) -> Result<Self>;
}

macro_rules! plain {
    ($($(for<$generic:ident>)? [$type:ty] |$arguments:ident| $value:expr;)*) => {$(
        impl $(<$generic>)? Plain for $type {
            fn take($arguments: &mut Arguments) -> Self {
                $value
            }
        }

        impl<Form, $($generic)?> Parameter<Form> for $type {
            fn read(arguments: &mut Arguments, _: &Form) -> Result<Self> {
                Ok(arguments.take())
            }
        }
    )*};
}

/// The name of the function. It takes no word.
pub struct Name(pub &'static CStr);

plain! {
    [Name] |arguments| Name(arguments.name);
    [u64] |arguments| arguments.integer();
    [i64] |arguments| arguments.integer() as i64;
    [usize] |arguments| arguments.integer() as usize;
    [u32] |arguments| arguments.integer() as u32;
    [i32] |arguments| arguments.integer() as i32;
    [f32] |arguments| f32::from_bits(arguments.float() as u32);
    [f64] |arguments| f64::from_bits(arguments.float());
    for<T> [Pointer<T>] |arguments| Pointer(arguments.integer() as *mut T);
}

/// A pointer into the host's memory. Only a C caller can make one, and the API's contract is that
/// it is null or points to what the function's documents say.
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

pub type Text = Pointer<c_char>;

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

impl<T: Copy> Pointer<T> {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn require(self) -> Result<Self> {
        if self.is_null() { Err(Failure::Null) } else { Ok(self) }
    }

    pub fn get(self) -> Result<T> {
        // SAFETY: the API's contract.
        Ok(unsafe { self.require()?.0.read_unaligned() })
    }

    pub fn set(self, value: T) -> Result {
        // SAFETY: the API's contract.
        self.require().map(|_| unsafe { self.0.write_unaligned(value) })
    }

    pub fn set_optional(self, value: T) {
        let _ = self.set(value);
    }

    /// An empty array may be null.
    ///
    /// # Safety
    /// `length` must be the one that the API's contract gives the array.
    pub unsafe fn slice<'a>(self, length: usize) -> Result<&'a [T]> {
        Ok(if length == 0 {
            &[]
        } else {
            // SAFETY: the caller's promise.
            unsafe { slice::from_raw_parts(self.require()?.0, length) }
        })
    }

    /// # Safety
    /// The API's contract must give the array room for them all.
    pub unsafe fn set_all(self, values: &[T]) -> Result {
        if !values.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.require()?.0.copy_from(values.as_ptr(), values.len()) };
        }
        Ok(())
    }
}

impl Text {
    pub fn bytes(self) -> Result<Vec<u8>> {
        // SAFETY: the API's contract.
        Ok(unsafe { CStr::from_ptr(self.require()?.0) }.to_bytes().into())
    }
}

/// What a handler returns.
pub trait Reply {
    fn word(self) -> Result<u64>;
}

impl Reply for Result {
    fn word(self) -> Result<u64> {
        self.map(|()| 0)
    }
}

impl Reply for u64 {
    fn word(self) -> Result<u64> {
        Ok(self)
    }
}

impl Reply for &'static CStr {
    fn word(self) -> Result<u64> {
        Ok(self.as_ptr() as u64)
    }
}

pub type Served = Box<dyn Fn(&mut Arguments) -> Result<u64> + Send + Sync>;

pub trait Handler<Form, Parameters> {
    fn with(self, form: Form) -> Served;
}

macro_rules! handlers {
    () => { handlers!(@one); };
    ($first:ident $($rest:ident)*) => {
        handlers!(@one $first $($rest)*);
        handlers!($($rest)*);
    };
    (@one $($parameter:ident)*) => {
        impl<Form, Function, Answer, $($parameter),*> Handler<Form, ($($parameter,)*)> for Function
        where
            Form: Send + Sync + 'static,
            Function: Fn($($parameter),*) -> Answer + Send + Sync + 'static,
            Answer: Reply,
            $($parameter: Parameter<Form>),*
        {
            #[allow(unused_variables, reason = "a handler may have no parameters")]
            fn with(self, form: Form) -> Served {
                Box::new(move |arguments| self($($parameter::read(arguments, &form)?),*).word())
            }
        }
    };
}

handlers!(A B C D E F G H I J K L M N O P Q);

/// The handler of the first pattern that a name matches.
macro_rules! choose {
    ($name:expr, $form:expr; $($pattern:pat $(if $guard:expr)? => $handler:expr,)*) => {
        match $name {
            $($pattern $(if $guard)? => Some($crate::call::Handler::with($handler, $form)),)*
            _ => None,
        }
    };
}

pub(crate) use choose;

/// A library's numbers for the failures that all have.
pub struct Statuses {
    pub invalid: u32,
    pub lacks: u32,
    pub device: u32,
    /// Neither NVIDIA's library nor ours can be used.
    pub unavailable: u32,
}

/// Serves `…GetProperty`: the major version, the minor one or the patch level.
pub fn property(version: [i32; 3], which: usize, value: Pointer<i32>, invalid: u32) -> Result {
    value.set(*version.get(which as u32 as usize).ok_or(Failure::Status(invalid))?)
}
