//! The choices that change the generated code.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// From 0 to 3.
    pub host_optimization: u8,
    pub host_debug: bool,
    /// Leave the host side as unoptimised bitcode, for clang to instrument and finish.
    pub host_bitcode: bool,
    pub device_debug: DeviceDebug,
    pub floating_point: FloatingPoint,
    /// Device code may call unmarked `constexpr` functions.
    pub relaxed_constexpr: bool,
    /// Kernels and device variables have the visibility of other symbols, and are not hidden.
    pub exports_kernels: bool,
    /// Files share one stub for an instance of a template kernel, where each would have its own.
    pub shares_template_stubs: bool,
    /// Set for separate compilation: letters and digits that no other file of the program shares.
    pub module_id: Option<String>,
    /// Phases to leave out. Check each with [`crate::phase::find`] first.
    pub skipped_phases: Vec<String>,
    pub verify_each: bool,
    /// A debugger does not step into its headers.
    pub toolkit: PathBuf,
    /// Set to measure the coverage of host code.
    pub gcov: Option<Gcov>,
    /// Set to measure that of device code: the file to which runs add their counts.
    pub line_report: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Gcov {
    /// As the host compiler writes it into its own notes: `B22*` for GCC 12.2.
    pub version: u32,
    /// The `.gcda` file.
    pub counts: PathBuf,
}

impl Gcov {
    /// The releases of GCC whose files and structs are known.
    pub const KNOWN: RangeInclusive<u32> = 11..=15;

    pub fn release(version: u32) -> u32 {
        let [tens, units, ..] = version.to_be_bytes();
        u32::from(tens.wrapping_sub(b'A')) * 10 + u32::from(units.wrapping_sub(b'0'))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceDebug {
    #[default]
    None,
    /// Source lines in optimised code.
    Lines,
    /// Lines and variables, and no optimisation beyond what inline PTX needs.
    Unoptimized,
}

/// Device arithmetic. The default is nvcc's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatingPoint {
    pub flush_to_zero: bool,
    pub precise_division: bool,
    pub precise_square_root: bool,
    pub fused_multiply_add: bool,
    /// `sinf` means `__sinf`, and so on.
    pub fast_functions: bool,
}

impl FloatingPoint {
    pub const FAST: FloatingPoint = FloatingPoint {
        flush_to_zero: true,
        precise_division: false,
        precise_square_root: false,
        fused_multiply_add: true,
        fast_functions: true,
    };
}

impl Default for FloatingPoint {
    fn default() -> Self {
        FloatingPoint {
            flush_to_zero: false,
            precise_division: true,
            precise_square_root: true,
            fused_multiply_add: true,
            fast_functions: false,
        }
    }
}

/// A GPU architecture: `sm_90a` has the number 90 and the suffix `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Architecture {
    pub number: u32,
    pub suffix: Option<char>,
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "sm_{}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(formatter, "{suffix}"))
    }
}

/// What device code is generated for.
#[derive(Clone, Copy)]
pub struct DeviceTarget<'a> {
    pub architecture: Architecture,
    /// The contents of the toolkit's `libdevice.10.bc`.
    pub libdevice: &'a [u8],
}
