//! The code that each line of the table of exports stands for.

/// Defines the exports, and the code that binds them. See [`crate::table`] for the syntax.
macro_rules! exports {
    ($($name:ident $(| $per_thread:ident)? $(=> $kind:ident($($path:path),+))?;)*) => {
        use $crate::dispatch::{Entry, Implementation};

        $(exports!(@both $name [$($per_thread)?] [$($kind($($path),+))?]);)*

        static ENTRIES: &[&Entry] = &[$(&$name::ENTRY, $(&$per_thread::ENTRY,)?)*];

        #[unsafe(naked)]
        extern "C" fn bind_then_jump() {
            cleave_base::bind_then_jump!(bind)
        }

        extern "C" fn bind(entry: &Entry) {
            $crate::dispatch::bind(entry, resolve);
        }

        unsafe extern "C" fn resolve(name: *const std::ffi::c_char) -> $crate::abi::Code {
            // SAFETY: a resolver is given a C string.
            $crate::dispatch::resolve(ENTRIES, unsafe { std::ffi::CStr::from_ptr(name) })
        }

        /// Other compilers' objects register late, and a host-only file never does.
        extern "C" fn prepare_before_constructors() {
            bind(&__cudaRegisterFatBinary::ENTRY);
        }

        cleave_base::note_entrance!(Resolver, resolve);

        // A constructor at the priority of NVIDIA's static runtime's.
        std::arch::global_asm!(
            ".pushsection .init_array.00150, \"awR\", @init_array",
            ".balign 8",
            ".quad {prepare}",
            ".popsection",
            prepare = sym prepare_before_constructors,
        );
    };
    (@both $name:ident [$($per_thread:ident)?] $how:tt) => {
        exports!(@one $name false $how);
        $(exports!(@one $per_thread true $how);)?
    };
    (@one $name:ident $per_thread:literal $how:tt) => {
        #[allow(non_snake_case)]
        pub mod $name {
            use super::*;

            pub static ENTRY: Entry = Entry::new(
                concat!(stringify!($name), "\0"),
                bind_then_jump as _,
                exports!(@how $per_thread $how),
            );

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $name() {
                cleave_base::jump_through!(ENTRY)
            }
        }
    };
    (@how $per_thread:literal []) => { Implementation::Missing };
    (@how $per_thread:literal [cpu($handler:path)]) => {
        Implementation::Cpu(|| $crate::cpu::Handler::export::<{
            $crate::cpu::rules::STICKY | ($crate::cpu::rules::PER_THREAD * $per_thread as u8)
        }>($handler))
    };
    (@how $per_thread:literal [query($handler:path)]) => {
        Implementation::Cpu(|| $crate::cpu::Handler::export::<0>($handler))
    };
    (@how $per_thread:literal [raw($function:path)]) => {
        Implementation::Cpu(|| $function as _)
    };
    (@how $per_thread:literal [pure($function:path)]) => {
        Implementation::Pure(|| $function as _)
    };
    (@how $per_thread:literal [deferred($hold:path, $function:path)]) => {
        Implementation::Deferred(|| $hold as _, || $function as _)
    };
    (@how $per_thread:literal [renamed($successor:path)]) => {
        Implementation::Renamed({
            use $successor as successor;
            &successor::ENTRY
        })
    };
}
pub(crate) use exports;
