//! A library's work, such as a matrix product: host code that takes a kernel's place in a stream.

use std::sync::{Arc, OnceLock};

use cleave_vm::FaultKind;
use cleave_vm::memory::Memory;
use cleave_vm::observe::{Operand, RoutineObserver};
use cleave_vm::schedule::{self, Crew};

pub trait Routine: Send + Sync {
    /// That of the function which the program called.
    fn name(&self) -> &Arc<str>;
    /// It must not block, nor call the runtime.
    fn run(&self, turn: &Turn);
}

/// What a routine may use while it runs.
pub struct Turn<'a> {
    pub crew: &'a Crew<'a>,
    memory: &'a Memory,
    observer: Option<&'a dyn RoutineObserver>,
    fault: OnceLock<FaultKind>,
}

impl Turn<'_> {
    /// Whether anyone looks at an operand's runs.
    pub fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    /// Where the operand's first byte really is. After `None`, the routine must give up.
    pub fn locate(&self, operand: &Operand) -> Option<u64> {
        self.observer.is_none_or(|observer| observer.access(operand)).then_some(())?;
        let (start, end) = (operand.extent.start, operand.extent.end);
        let host = self.memory.host_address(start, end - start, operand.writes);
        if host.is_none() {
            let _ =
                self.fault.set(FaultKind::IllegalOperand { name: operand.name.into(), start, end });
        }
        host
    }
}

pub(crate) fn for_scheduler(
    routine: Arc<dyn Routine>,
    memory: Arc<Memory>,
    observer: Option<Box<dyn RoutineObserver>>,
) -> schedule::Routine {
    let name = routine.name().clone();
    let run = move |crew: &Crew| {
        let observer = observer.as_deref();
        let turn = Turn { crew, memory: &memory, observer, fault: OnceLock::new() };
        routine.run(&turn);
        turn.fault.into_inner().map_or(Ok(()), Err)
    };
    schedule::Routine { name, run: Box::new(run) }
}
