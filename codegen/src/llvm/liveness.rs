//! Which handles still name something. A handle may be copied freely, so the borrow checker cannot
//! tell; using a stale one panics instead.
//!
//! Each thread has a clock, which ticks whenever LLVM frees values, and a handle notes its time:
//!
//! ```text
//! let sum = …;   // made at 7
//! sum.erase();   // its address is marked as freed at 8
//! sum.name();    // panics, since 7 < 8, even if a new value has that address by now
//! ```

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use inkwell::llvm_sys::prelude::LLVMValueRef;

pub type Time = u64;

#[derive(Default)]
struct Freed {
    /// When LLVM last freed values without saying which.
    any: Time,
    since: HashMap<LLVMValueRef, Time>,
}

thread_local! {
    static NOW: Cell<Time> = const { Cell::new(0) };
    static FREED: RefCell<Freed> = RefCell::default();
}

pub fn now() -> Time {
    NOW.get()
}

fn tick() -> Time {
    NOW.set(now() + 1);
    now()
}

pub fn is_live(value: LLVMValueRef, made: Time) -> bool {
    made == now()
        || FREED.with_borrow(|freed| {
            made >= freed.any && freed.since.get(&value).is_none_or(|&time| made >= time)
        })
}

/// Call this once LLVM has freed them.
pub fn retire(values: impl IntoIterator<Item = LLVMValueRef>) {
    let time = tick();
    FREED
        .with_borrow_mut(|freed| freed.since.extend(values.into_iter().map(|value| (value, time))));
}

/// For LLVM's passes and its linker.
pub fn retire_all() {
    FREED.set(Freed { any: tick(), since: HashMap::default() });
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use inkwell::context::Context;

    use crate::llvm::{self, Value};

    const MODULE: &str = "
        @table = global [4 x i32] zeroinitializer
        define i32 @f(i32 %x) {
          %unused = add i32 %x, 1
          %item = load i32, ptr getelementptr (i8, ptr @table, i64 4)
          ret i32 %item
        }";

    /// Whether each of the function, its argument, its first instruction and its constant operand is
    /// refused after `change`, which is given the table and those four.
    fn stale_after(change: impl FnOnce(&inkwell::module::Module, Value, [Value; 4])) -> [bool; 4] {
        let context = Context::create();
        let module =
            llvm::parse_ir(context.create_module("").get_context(), MODULE.as_bytes()).unwrap();
        let (function, table) = (
            Value::of(module.get_function("f").unwrap()),
            Value::of(module.get_global("table").unwrap()),
        );
        let [first, load, _] = function.instructions()[..] else { panic!("three instructions") };
        let handles = [function, first.operand(0).unwrap(), first, load.operand(0).unwrap()];
        change(&module, table, handles);
        handles.map(|handle| catch_unwind(AssertUnwindSafe(|| handle.name())).is_err())
    }

    #[test]
    fn a_handle_is_refused_once_its_value_may_have_been_freed() {
        assert_eq!(
            stale_after(|_, _, [_, _, first, _]| first.erase()),
            [false, false, true, false]
        );
        assert_eq!(
            stale_after(|_, _, [function, ..]| function.erase_global()),
            [true, true, true, false]
        );
        assert_eq!(stale_after(|_, table, _| table.erase_global()), [false, false, false, true]);
        assert_eq!(
            stale_after(|module, _, _| llvm::run_passes_for_any_target(module, c"dce")),
            [true; 4]
        );
    }
}
