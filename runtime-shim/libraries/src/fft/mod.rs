//! cuFFT, on one device. No plan needs a work area.

mod plans;
mod transform;

use crate::algebra::Scalar::{F32, F64};
use crate::call::{Pointer, Served, Statuses, choose, property};
use plans::{INVALID_VALUE, Many, Purpose, Sizes, execute};

pub const STATUSES: Statuses =
    Statuses { invalid: INVALID_VALUE, lacks: 16, device: 6, unavailable: 7 };
const VERSION: [i32; 3] = [12, 0, 0];

pub fn find(name: &str) -> Option<Served> {
    let name = name.strip_prefix("cufft")?;
    let (single, double) = ([F32.real(), F32.complex()], [F64.real(), F64.complex()]);
    let executes = |[real, complex]: [_; 2], input_is_real, output_is_real| {
        let types =
            [input_is_real, output_is_real].map(|is_real| if is_real { real } else { complex });
        move |name, plan, input, output, direction| {
            execute(name, plan, input, output, direction, Some(types))
        }
    };
    let other = choose! { name, ();
        "ExecC2C" => executes(single, false, false),
        "ExecR2C" => executes(single, true, false),
        "ExecC2R" => executes(single, false, true),
        "ExecZ2Z" => executes(double, false, false),
        "ExecD2Z" => executes(double, true, false),
        "ExecZ2D" => executes(double, false, true),
        "XtExec" => |name, plan, input, output, direction| execute(name, plan, input, output, direction, None),
        "Create" => plans::create,
        "Destroy" => plans::destroy,
        "SetStream" => plans::set_stream,
        "GetSize" => plans::work_size,
        "SetWorkArea" | "SetAutoAllocation" => plans::check,
        "GetVersion" => |version: Pointer<i32>| version.set(VERSION[0] * 1000 + VERSION[1] * 100 + VERSION[2]),
        "GetProperty" => |which, value| property(VERSION, which, value, INVALID_VALUE),
    };
    other.or_else(|| {
        let (purpose, shape) = Purpose::of(name.strip_prefix("Xt").unwrap_or(name))?;
        choose! { shape, purpose;
            "Many" if name.starts_with("Xt") => plans::describe_typed,
            "1d" => |target, Sizes::<1>(sizes), kind, batch: i32, size| plans::describe_dense(target, &sizes, kind, batch, size),
            "2d" => |target, Sizes::<2>(sizes), kind, size| plans::describe_dense(target, &sizes, kind, 1, size),
            "3d" => |target, Sizes::<3>(sizes), kind, size| plans::describe_dense(target, &sizes, kind, 1, size),
            "Many" => |target, many: Many<i32>, kind, batch, size| plans::describe_many(target, many, kind, batch, size),
            "Many64" => |target, many: Many<i64>, kind, batch, size| plans::describe_many(target, many, kind, batch, size),
        }
    })
}
