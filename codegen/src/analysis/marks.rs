//! CUDA's qualifiers, as `record-marks` leaves them on functions and variables.

use crate::diagnostic::{Column, Location, readable};
use crate::llvm::Value;

/// Each mark is a function attribute or a variable's metadata whose name starts with this.
pub const PREFIX: &str = "cleave.";
/// Metadata: a variable's memory space, and the file and line that define it.
pub const VARIABLE: &str = "cleave.variable";

/// Metadata on a variable whose visibility the user chose.
pub const VISIBILITY: &str = "cleave.visibility";

pub const BUILTIN_VARIABLES: [&str; 5] =
    ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Kernel,
    Device,
    Both,
    Host,
    /// Runs wherever it is called: an implicit or defaulted member, or a lambda or a local class's
    /// member without a qualifier.
    Inherited,
}

/// In order of precedence, since `__device__` may accompany any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Device,
    Constant,
    Managed,
    Shared,
}

impl Space {
    pub fn named(name: &str) -> Option<Space> {
        match name {
            "device" => Some(Space::Device),
            "constant" => Some(Space::Constant),
            "managed" => Some(Space::Managed),
            "shared" => Some(Space::Shared),
            _ => None,
        }
    }
}

impl Value<'_> {
    /// The mark's arguments, joined by commas.
    pub fn mark(self, name: &str) -> Option<String> {
        self.property(&format!("{PREFIX}{name}"))
    }

    pub fn has_mark(self, name: &str) -> bool {
        self.mark(name).is_some()
    }

    pub fn side(self) -> Side {
        if self.has_mark("global") {
            return Side::Kernel;
        }
        if self.has_mark("defaulted") {
            return Side::Inherited;
        }
        let is_device = self.has_mark("device") || self.wrapped_intrinsic().is_some();
        match (self.has_mark("host"), is_device) {
            (true, true) => Side::Both,
            (false, true) => Side::Device,
            (true, false) => Side::Host,
            // NVRTC's `-default-device` gives every function this mark.
            _ if self.has_mark("device_by_default") => Side::Device,
            _ if self.is_declaration() => Side::Host,
            _ if self.has_mark("written") && !self.is_inside_function() => Side::Host,
            _ => Side::Inherited,
        }
    }

    /// The NVVM intrinsic that a declaration's asm label names.
    pub fn wrapped_intrinsic(self) -> Option<String> {
        self.name().strip_prefix(PREFIX).filter(|name| name.starts_with("llvm.")).map(str::to_owned)
    }

    /// Whether it is a static variable, a lambda or a class's member declared within a function.
    pub fn is_inside_function(self) -> bool {
        self.name().starts_with("_ZZ")
    }

    pub fn space(self) -> Option<Space> {
        Space::named(self.note(VARIABLE)?.first()?)
    }

    /// Whether the host has a twin of this variable, which it registers.
    pub fn is_registered_variable(self) -> bool {
        self.space().is_some_and(|space| space != Space::Shared)
            && !self.is_declaration()
            && !self.is_inside_function()
    }

    pub fn has_stated_visibility(self) -> bool {
        self.has_mark("visibility") || self.note(VISIBILITY).is_some()
    }

    pub fn is_builtin_variable(self) -> bool {
        self.is_variable() && self.is_declaration() && BUILTIN_VARIABLES.contains(&&*self.name())
    }

    /// The name that the user knows, in quotes.
    pub fn quoted(self) -> String {
        // The prelude binds intrinsics such as `__clz` straight to libdevice's `__nv_clz`.
        let name = self.name();
        let intrinsic =
            name.strip_prefix("__nv_").filter(|_| self.is_declaration() && self.has_mark("device"));
        format!("'{}'", intrinsic.map_or_else(|| readable(&name), |rest| format!("__{rest}")))
    }

    /// Where an instruction is, or where a function or a marked variable is defined.
    pub fn location(self) -> Option<Location> {
        let (file, line) = match self.note(VARIABLE).as_deref() {
            Some([_, file, line]) => (file.into(), line.parse().ok().filter(|&line| line != 0)?),
            _ => self.source_line()?,
        };
        let name = || Column::OfName(unqualified(&readable(&self.name())).to_owned());
        Some(Location {
            file,
            line,
            column: self.source_column().map_or_else(name, Column::Lowered),
        })
    }
}

/// `k` for `ns::k<int>(int*)`, and `tile` for `k(int*)::tile`.
fn unqualified(name: &str) -> &str {
    let mut depth = 0;
    let mut is_outermost_word = |character: char| {
        depth += i32::from("<(".contains(character)) - i32::from(">)".contains(character));
        depth == 0 && (character.is_alphanumeric() || character == '_')
    };
    name.split(|character| !is_outermost_word(character))
        .filter(|word| !word.is_empty())
        .last()
        .unwrap_or(name)
}
