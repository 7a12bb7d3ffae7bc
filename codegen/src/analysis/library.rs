//! The functions that device code may call without defining them.

use cleave_base::device_runtime;
use inkwell::module::Module;

use crate::diagnostic::Failure;
use crate::llvm::{self, Value};
use crate::options::{DeviceTarget, Options};

/// The driver, or the CPU device, supplies these when it loads the PTX.
pub const SYSTEM_CALLS: [&str; 5] =
    ["vprintf", "malloc", "free", "__assertfail", "cudaGraphSetConditional"];

pub const PUSH_CONFIGURATION: &str = "__cudaPushCallConfiguration";

/// The device runtime's name for a function of the runtime, if it has it.
pub fn in_device_runtime(name: &str) -> Option<String> {
    let rest = name.strip_prefix("cuda")?;
    device_runtime::FUNCTIONS
        .contains(&rest.trim_end_matches("_ptsz"))
        .then(|| format!("{}{rest}", device_runtime::PREFIX))
}

/// Each spelling of printf, and how many arguments precede its format.
pub const PRINTF: [(&str, usize); 2] = [("printf", 0), ("__printf_chk", 1)];

/// The math intrinsics that NVPTX has no instruction for, or only an approximate one.
const MATH_INTRINSICS: [&str; 26] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "frexp", "ldexp",
    "llrint", "llround", "log", "log10", "log2", "lrint", "lround", "modf", "pow", "powi", "sin",
    "sincos", "sinh", "tan", "tanh",
];

pub struct Library<'ctx> {
    /// Ours, which builds on libdevice.
    pub own: Module<'ctx>,
    pub libdevice: Module<'ctx>,
    use_fast_functions: bool,
}

pub fn load<'ctx>(
    module: &Module<'ctx>,
    target: DeviceTarget<'ctx>,
    options: &Options,
) -> Result<Library<'ctx>, Failure> {
    let context = module.get_context();
    Ok(Library {
        own: llvm::parse_ir(context, include_bytes!("../device/library.ll"))?,
        libdevice: llvm::load_bitcode_lazily(context, target.libdevice)?,
        use_fast_functions: options.floating_point.fast_functions,
    })
}

impl Library<'_> {
    /// The name of the library's function that stands for this one.
    pub fn replacement(&self, function: Value) -> Option<String> {
        let name = function.name();
        let candidates = match name.strip_prefix("llvm.") {
            Some(intrinsic) => {
                let c_name = c_name_of_intrinsic(intrinsic)?;
                // Where the intrinsic returns a pair, C returns through pointers.
                [vec![format!("__cleave_paired_{c_name}")], self.candidates(&c_name)].concat()
            }
            None => self.candidates(&name),
        };
        let defines = |name: &String| {
            let mut found = [&self.own, &self.libdevice]
                .into_iter()
                .filter_map(|module| module.get_function(name));
            found.any(|function| !Value::of(function).is_declaration())
        };
        candidates.into_iter().find(defines)
    }

    fn candidates(&self, name: &str) -> Vec<String> {
        let fast = self.use_fast_functions.then(|| format!("__nv_fast_{name}"));
        let exact = name.starts_with("__nv_").then(|| name.to_owned());
        let others = [format!("__cleave_{name}"), format!("__nv_{name}")];
        exact.into_iter().chain(fast).chain(others).collect()
    }
}

/// `sinf` for `sin.f32`.
fn c_name_of_intrinsic(intrinsic: &str) -> Option<String> {
    let mut parts = intrinsic.split('.');
    let base = parts.next().filter(|base| MATH_INTRINSICS.contains(base))?;
    parts.find_map(|kind| match kind {
        "f32" => Some(format!("{base}f")),
        "f64" => Some(base.to_owned()),
        _ => None,
    })
}
