//! cuBLASLt. There is one algorithm, which serves every product that cuBLAS has.

mod algorithms;
mod descriptors;
mod epilogue;
mod matmul;

use crate::blas::find_shared;
use crate::call::{Served, choose};
use descriptors::{Algorithm, Layout, Operation, Preference, Transform, destroy, get, set};

pub fn find(name: &str) -> Option<Served> {
    let name = name.strip_prefix("cublasLt")?;
    let own = choose! { name, ();
        "Matmul" => matmul::multiply,
        "MatrixTransform" => matmul::transform,

        "MatrixLayoutCreate" => |it, kind, rows, columns, leading| descriptors::create(it, Layout::new(kind, rows, columns, leading)),
        "MatrixLayoutInit_internal" => |it, size, kind, rows, columns, leading| descriptors::init(it, size, Layout::new(kind, rows, columns, leading)),
        "MatrixLayoutDestroy" => destroy::<Layout>,
        "MatrixLayoutSetAttribute" => set::<Layout>,
        "MatrixLayoutGetAttribute" => get::<Layout>,

        "MatmulDescCreate" => |it, compute, scale| descriptors::create(it, Operation::new(compute, scale)),
        "MatmulDescInit_internal" => |it, size, compute, scale| descriptors::init(it, size, Operation::new(compute, scale)),
        "MatmulDescDestroy" => destroy::<Operation>,
        "MatmulDescSetAttribute" => set::<Operation>,
        "MatmulDescGetAttribute" => get::<Operation>,

        "MatrixTransformDescCreate" => |it, scale| descriptors::create(it, Transform::new(scale)),
        "MatrixTransformDescInit_internal" => |it, size, scale| descriptors::init(it, size, Transform::new(scale)),
        "MatrixTransformDescDestroy" => destroy::<Transform>,
        "MatrixTransformDescSetAttribute" => set::<Transform>,
        "MatrixTransformDescGetAttribute" => get::<Transform>,

        "MatmulPreferenceCreate" => |it| descriptors::create(it, Preference::default()),
        "MatmulPreferenceInit_internal" => |it, size| descriptors::init(it, size, Preference::default()),
        "MatmulPreferenceDestroy" => destroy::<Preference>,
        "MatmulPreferenceSetAttribute" => set::<Preference>,
        "MatmulPreferenceGetAttribute" => get::<Preference>,

        "MatmulAlgoGetHeuristic" => algorithms::suggest,
        "MatmulAlgoGetIds" => algorithms::list,
        "MatmulAlgoInit" => algorithms::init,
        "MatmulAlgoCheck" => algorithms::check,
        "MatmulAlgoCapGetAttribute" => algorithms::capability,
        "MatmulAlgoConfigSetAttribute" => set::<Algorithm>,
        "MatmulAlgoConfigGetAttribute" => get::<Algorithm>,
    };
    own.or_else(|| find_shared(&(name.get(..1)?.to_ascii_lowercase() + &name[1..])))
}
