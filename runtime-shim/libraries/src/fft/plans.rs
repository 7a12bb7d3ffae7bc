//! Making plans, in the many spellings that cuFFT has for it, and running them.

use std::sync::Arc;

use super::transform::{Layout, Transform};
use crate::algebra::DataType;
use crate::algebra::Scalar::{F32, F64};
use crate::call::{Arguments, Failure, Name, Parameter, Plain, Pointer, Result, require};
use crate::device::{self, Queue};
use crate::table::Table;

const INVALID_PLAN: u32 = 1;
const INVALID_TYPE: u32 = 3;
pub const INVALID_VALUE: u32 = 4;
const SETUP_FAILED: u32 = 7;
const INVALID_SIZE: u32 = 8;

const FORWARD: i32 = -1;
const INVERSE: i32 = 1;
/// No memory holds more elements than this.
const MOST_ELEMENTS: usize = 1 << 40;

#[derive(Default)]
struct Plan {
    transform: Option<Arc<Transform>>,
    stream: u64,
}

static PLANS: Table<Plan> = Table::new(INVALID_PLAN);

/// What a function does with the transform that its arguments describe.
#[derive(Clone, Copy)]
pub enum Purpose {
    Plan,
    MakePlan,
    GetSize,
    Estimate,
}

impl Purpose {
    /// With the rest of the name.
    pub fn of(name: &str) -> Option<(Self, &str)> {
        let all = [
            ("Plan", Self::Plan),
            ("MakePlan", Self::MakePlan),
            ("GetSize", Self::GetSize),
            ("Estimate", Self::Estimate),
        ];
        all.into_iter().find_map(|(prefix, purpose)| Some((purpose, name.strip_prefix(prefix)?)))
    }
}

/// The first argument, which an estimate lacks.
pub enum Target {
    New(Pointer<i32>),
    Existing(u64),
    None,
}

impl Parameter<Purpose> for Target {
    fn read(arguments: &mut Arguments, purpose: &Purpose) -> Result<Self> {
        Ok(match purpose {
            Purpose::Plan => Self::New(arguments.take()),
            Purpose::MakePlan => Self::Existing(arguments.take::<u32>().into()),
            Purpose::GetSize => check(arguments.take()).map(|()| Self::None)?,
            Purpose::Estimate => Self::None,
        })
    }
}

/// The last argument, which a function that makes a whole plan lacks.
pub struct WorkSize(Option<Pointer<usize>>);

impl Parameter<Purpose> for WorkSize {
    fn read(arguments: &mut Arguments, purpose: &Purpose) -> Result<Self> {
        Ok(Self((!matches!(purpose, Purpose::Plan)).then(|| arguments.take())))
    }
}

pub struct Sizes<const RANK: usize>(pub [i64; RANK]);

impl<const RANK: usize> Parameter<Purpose> for Sizes<RANK> {
    fn read(arguments: &mut Arguments, _: &Purpose) -> Result<Self> {
        Ok(Self([(); RANK].map(|()| arguments.take::<i32>().into())))
    }
}

/// The sizes, and the layouts of the input and the output unless they are the basic ones.
pub struct Many<Integer>(Vec<i64>, [Option<Layout>; 2], std::marker::PhantomData<Integer>);

fn read_sizes<Integer: Plain + Into<i64> + Copy>(
    arguments: &mut Arguments,
    rank: i32,
) -> Result<Option<Vec<i64>>> {
    require((1..=3).contains(&rank), INVALID_SIZE)?;
    let array: Pointer<Integer> = arguments.take();
    // SAFETY: the rank is its length.
    Ok(unsafe { array.slice(rank as usize) }
        .ok()
        .map(|sizes| sizes.iter().map(|&size| size.into()).collect()))
}

fn read_layout<Integer: Plain + Into<i64> + Copy>(
    arguments: &mut Arguments,
    rank: i32,
) -> Result<Option<Layout>> {
    let room = read_sizes::<Integer>(arguments, rank)?;
    let [step, distance] = [(); 2].map(|()| arguments.take::<Integer>().into());
    Ok(room.map(|room| Layout { room: padded(&room), step, distance }))
}

impl<Integer: Plain + Into<i64> + Copy> Parameter<Purpose> for Many<Integer> {
    fn read(arguments: &mut Arguments, _: &Purpose) -> Result<Self> {
        let rank = arguments.take();
        let sizes = read_sizes::<Integer>(arguments, rank)?.ok_or(Failure::Null)?;
        let layouts =
            [read_layout::<Integer>(arguments, rank)?, read_layout::<Integer>(arguments, rank)?];
        Ok(Self(sizes, layouts, std::marker::PhantomData))
    }
}

/// The arguments of `cufftXtMakePlanMany`, where a type follows each layout.
pub struct TypedMany(Many<i64>, [DataType; 2]);

impl Parameter<Purpose> for TypedMany {
    fn read(arguments: &mut Arguments, _: &Purpose) -> Result<Self> {
        let rank = arguments.take();
        let sizes = read_sizes::<i64>(arguments, rank)?.ok_or(Failure::Null)?;
        let mut side =
            || Ok((read_layout::<i64>(arguments, rank)?, DataType::numbered(arguments.take())?));
        let (input, output) = (side()?, side()?);
        Ok(Self(Many(sizes, [input.0, output.0], std::marker::PhantomData), [input.1, output.1]))
    }
}

/// A lower rank has leading sizes of one.
fn padded(sizes: &[i64]) -> [i64; 3] {
    std::array::from_fn(|axis| (axis + sizes.len()).checked_sub(3).map_or(1, |index| sizes[index]))
}

fn types_of(kind: u32) -> Result<[DataType; 2]> {
    let scalar = if kind & 0x40 == 0 { F32 } else { F64 };
    match kind & !0x40 {
        0x29 => Ok([scalar.complex(); 2]),
        0x2a => Ok([scalar.real(), scalar.complex()]),
        0x2c => Ok([scalar.complex(), scalar.real()]),
        _ => Err(Failure::Status(INVALID_TYPE)),
    }
}

pub fn describe_dense(
    target: Target,
    sizes: &[i64],
    kind: u32,
    batch: i32,
    size: WorkSize,
) -> Result {
    describe(target, sizes, [None; 2], types_of(kind)?, batch.into(), size)
}

pub fn describe_many<Integer: Into<i64>>(
    target: Target,
    many: Many<Integer>,
    kind: u32,
    batch: Integer,
    size: WorkSize,
) -> Result {
    describe(target, &many.0, many.1, types_of(kind)?, batch.into(), size)
}

pub fn describe_typed(
    target: Target,
    TypedMany(many, types): TypedMany,
    batch: i64,
    size: WorkSize,
) -> Result {
    let is_transform = types[0].scalar == types[1].scalar && types.iter().any(|it| it.is_complex);
    require(is_transform && types[0].scalar.is_float(), INVALID_TYPE)?;
    describe(target, &many.0, many.1, types, batch, size)
}

fn describe(
    target: Target,
    sizes: &[i64],
    layouts: [Option<Layout>; 2],
    types: [DataType; 2],
    batch: i64,
    size: WorkSize,
) -> Result {
    let count = |all: Option<usize>, &size: &i64| all?.checked_mul(usize::try_from(size).ok()?);
    let elements = sizes.iter().chain([&batch]).fold(Some(1), count);
    require(
        elements.is_some_and(|elements| (1..=MOST_ELEMENTS).contains(&elements)),
        INVALID_SIZE,
    )?;
    let layouts = layouts[0].zip(layouts[1]).map(<[_; 2]>::from);
    let transform =
        Transform::new(padded(sizes).map(|size| size as usize), layouts, types, batch as usize);
    require(transform.fits_its_layouts(), INVALID_VALUE)?;
    size.0.map_or(Ok(()), |size| size.set(0))?;
    let transform = Some(Arc::new(transform));
    match target {
        Target::New(result) => add(result, Plan { transform, stream: 0 }),
        Target::Existing(id) => PLANS.with(id, |plan| {
            require(plan.transform.is_none(), INVALID_PLAN).map(|()| plan.transform = transform)
        }),
        Target::None => Ok(()),
    }
}

fn add(result: Pointer<i32>, plan: Plan) -> Result {
    result.require()?;
    device::start().or(Err(Failure::Status(SETUP_FAILED)))?;
    result.set(PLANS.add(plan) as i32)
}

pub fn create(result: Pointer<i32>) -> Result {
    add(result, Plan::default())
}

pub fn destroy(plan: u32) -> Result {
    PLANS.remove(plan.into())
}

pub fn check(plan: u32) -> Result {
    PLANS.with(plan.into(), |_| Ok(()))
}

pub fn work_size(plan: u32, size: Pointer<usize>) -> Result {
    check(plan).and_then(|()| size.set(0))
}

pub fn set_stream(plan: u32, stream: u64) -> Result {
    PLANS.with(plan.into(), |plan| {
        plan.stream = stream;
        Ok(())
    })
}

/// A real transform has no argument for its direction, and `direction` is then not used.
pub fn execute(
    Name(name): Name,
    plan: u32,
    input: u64,
    output: u64,
    direction: i32,
    types: Option<[DataType; 2]>,
) -> Result {
    let (transform, stream) =
        PLANS.with(plan.into(), |plan| Ok((plan.transform.clone(), plan.stream)))?;
    let transform = transform.ok_or(Failure::Status(INVALID_PLAN))?;
    require(types.is_none_or(|types| types == transform.types), INVALID_TYPE)?;
    let direction = match transform.types.map(|it| it.is_complex) {
        [false, _] => FORWARD,
        [_, false] => INVERSE,
        _ => direction,
    };
    // Real arrays too must be aligned as complex ones.
    let alignment = transform.types[0].scalar.complex().size() as u64;
    let is_usable = |address: u64| address != 0 && address.is_multiple_of(alignment);
    require(
        matches!(direction, FORWARD | INVERSE) && is_usable(input) && is_usable(output),
        INVALID_VALUE,
    )?;
    Queue { name, stream, waits: false }
        .run(move |turn| transform.run(turn, [input, output], direction == INVERSE))
}
