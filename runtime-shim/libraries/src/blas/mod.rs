//! cuBLAS. A function's name gives its [`Form`], and what is left of the name gives its handler.

mod arguments;
mod extensions;
mod factors;
mod form;
mod handle;
mod level1;
mod level2;
mod level3;
mod products;
mod rotations;
mod transfers;

use crate::call::{Served, Statuses, choose};
pub use arguments::{Transposition, check_leading};
use form::Form;
pub use handle::{HANDLES, INVALID_VALUE, NOT_SUPPORTED, find_shared};
pub use products::Computation;

pub const STATUSES: Statuses =
    Statuses { invalid: INVALID_VALUE, lacks: NOT_SUPPORTED, device: 13, unavailable: 1 };

pub fn find(name: &str) -> Option<Served> {
    let name = name.strip_prefix("cublas")?;
    Form::readings(name)
        .find_map(|(routine, form)| helper(&routine, form).or_else(|| compute(&routine, form)))
}

fn helper(name: &str, form: Form) -> Option<Served> {
    let transfer = choose! { name, form;
        "setVector" => transfers::vector::<true, false>,
        "getVector" => transfers::vector::<false, false>,
        "setVectorAsync" => transfers::vector::<true, true>,
        "getVectorAsync" => transfers::vector::<false, true>,
        "setMatrix" => transfers::matrix::<true, false>,
        "getMatrix" => transfers::matrix::<false, false>,
        "setMatrixAsync" => transfers::matrix::<true, true>,
        "getMatrixAsync" => transfers::matrix::<false, true>,
    };
    transfer.or_else(|| handle::find(name, form.is_current))
}

fn compute(name: &str, form: Form) -> Option<Served> {
    let extension = choose! { name, form;
        "gemmGrouped" => products::grouped,
        "syrkx" | "herkx" => level3::rank_2k::<false>,
        "geam" => extensions::sum,
        "dgmm" => extensions::scale_by_diagonal,
        "tpttr" => extensions::unpack,
        "trttp" => extensions::pack,
        "getrf" => factors::factor,
        "getrs" => factors::solve,
        "getri" => factors::invert_factored,
        "matinv" => factors::invert,
        "geqrf" => factors::reflect,
        "gels" => factors::least_squares,
    };
    // The same names without `_v2` are the first API's, which had other arguments.
    extension.or_else(|| {
        choose! { Some(name).filter(|_| form.is_current)?, form;
            "amax" | "iamax" => level1::extreme::<true>,
            "amin" | "iamin" => level1::extreme::<false>,
            "asum" => level1::sum_of_magnitudes,
            "nrm2" => level1::norm,
            "dot" | "dotu" | "dotc" => level1::dot,
            "axpy" => level1::add_scaled,
            "scal" => level1::scale,
            "copy" => level1::copy::<false>,
            "swap" => level1::copy::<true>,
            "rot" => rotations::apply,
            "rotg" => rotations::make,
            "rotm" => rotations::apply_modified,
            "rotmg" => rotations::make_modified,

            "gemv" => products::with_vector,
            "gbmv" => level2::banded,
            "symv" | "sbmv" | "spmv" | "hemv" | "hbmv" | "hpmv" => level2::symmetric,
            "trmv" | "tbmv" | "tpmv" => level2::triangular::<false>,
            "trsv" | "tbsv" | "tpsv" => level2::triangular::<true>,
            "ger" | "geru" | "gerc" => level2::outer,
            "syr" | "spr" | "her" | "hpr" => level2::rank_1,
            "syr2" | "spr2" | "her2" | "hpr2" => level2::rank_2,

            "gemm" => products::general,
            "symm" | "hemm" => level3::symmetric,
            "syrk" | "herk" => level3::rank_k,
            "syr2k" | "her2k" => level3::rank_2k::<true>,
            "trmm" => level3::triangular,
            "trsm" => level3::solve,
        }
    })
}
