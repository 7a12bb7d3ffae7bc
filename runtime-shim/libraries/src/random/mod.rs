//! cuRAND's host API.

mod borrowed;
mod distribution;
mod engines;
mod generator;
mod poisson;
mod sequence;
mod sobol;

use crate::call::{Pointer, Served, Statuses, choose, property};
use distribution::Distribution::{self, Bits, LongBits, Uniform};
use distribution::OUT_OF_RANGE;
use generator::generate;

/// It has no status for what is not supported, and says "architecture mismatch" for a lacking feature.
pub const STATUSES: Statuses =
    Statuses { invalid: OUT_OF_RANGE, lacks: 204, device: 201, unavailable: 203 };
const VERSION: [i32; 3] = [10, 4, 0];

pub fn find(name: &str) -> Option<Served> {
    let plain = |distribution| {
        move |name, id, output, count| generate(name, id, output, count, distribution)
    };
    let is_logarithmic = name.contains("LogNormal");
    let normal = move |is_double, mean, deviation| Distribution::Normal {
        is_double,
        is_logarithmic,
        mean,
        deviation,
    };
    choose! { name.strip_prefix("curand")?, ();
        "CreateGenerator" => generator::create::<false>,
        "CreateGeneratorHost" => generator::create::<true>,
        "DestroyGenerator" => generator::destroy,
        "SetStream" => generator::set_stream,
        "SetPseudoRandomGeneratorSeed" => generator::set_seed,
        "SetGeneratorOffset" => generator::set_offset,
        "SetGeneratorOrdering" => generator::set_ordering,
        "SetQuasiRandomGeneratorDimensions" => generator::set_dimensions,
        "GenerateSeeds" => generator::prepare,

        "Generate" => plain(Bits),
        "GenerateLongLong" => plain(LongBits),
        "GenerateUniform" => plain(Uniform { is_double: false }),
        "GenerateUniformDouble" => plain(Uniform { is_double: true }),
        "GenerateNormal" | "GenerateLogNormal" => move |name, id, output, count, mean: f32, deviation: f32| {
            generate(name, id, output, count, normal(false, mean.into(), deviation.into()))
        },
        "GenerateNormalDouble" | "GenerateLogNormalDouble" => move |name, id, output, count, mean: f64, deviation: f64| {
            generate(name, id, output, count, normal(true, mean, deviation))
        },
        "GeneratePoisson" | "GeneratePoissonMethod" => |name, id, output, count, mean: f64| {
            generate(name, id, output, count, Distribution::Poisson { mean: poisson::checked(mean)? })
        },
        "CreatePoissonDistribution" => poisson::create,
        "DestroyDistribution" => poisson::destroy,

        "GetDirectionVectors32" => sobol::vectors::<32>,
        "GetDirectionVectors64" => sobol::vectors::<64>,
        "GetScrambleConstants32" | "GetScrambleConstants64" => |name, result: Pointer<u64>| {
            borrowed::call(name, [result.require()?.address(), 0])
        },
        "GetVersion" => |version: Pointer<i32>| version.set(VERSION[0] * 1000 + VERSION[1] * 100 + VERSION[2]),
        "GetProperty" => |which, value| property(VERSION, which, value, OUT_OF_RANGE),
    }
}
