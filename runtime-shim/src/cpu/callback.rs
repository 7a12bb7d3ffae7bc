//! Calls back into the program, which may not use the API meanwhile.

use std::cell::Cell;
use std::sync::Arc;

use cleave_core::HostFunction;

use crate::abi::{Address, Error, Result, cudaHostFn_t};

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub fn call_program(callback: impl FnOnce()) {
    let outer = IN_CALLBACK.replace(true);
    cleave_base::sanitizer::in_program(callback);
    IN_CALLBACK.set(outer);
}

pub fn is_in_callback() -> bool {
    IN_CALLBACK.get()
}

pub struct Callback {
    pub function: cudaHostFn_t,
    pub data: Address,
}

impl Callback {
    pub fn new(function: Option<cudaHostFn_t>, data: Address) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { function: function.ok_or(Error::InvalidValue)?, data }))
    }
}

impl HostFunction for Callback {
    fn call(&self) {
        call_program(|| (self.function)(self.data));
    }
}
