//! Texture and surface instructions, on objects that a 64-bit handle names.

use super::atomic::ATOMIC_OPS;
use super::memory::take_elements;
use super::operands::pair;
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::{
    Access, Boundary, Class, Condition, Geometry, Intrinsic, Lookup, Op, Operand, Order, Space,
    Type,
};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

/// Each geometry, and whether it has layers.
const GEOMETRIES: [(&str, (Geometry, bool)); 7] = [
    ("1d", (Geometry::Line, false)),
    ("2d", (Geometry::Plane, false)),
    ("3d", (Geometry::Volume, false)),
    ("cube", (Geometry::Cube, false)),
    ("a1d", (Geometry::Line, true)),
    ("a2d", (Geometry::Plane, true)),
    ("acube", (Geometry::Cube, true)),
];

/// `[handle, {layer, x, y}]`, with zero for what the geometry lacks.
struct Place {
    geometry: Geometry,
    handle: Operand,
    layer: Operand,
    coordinates: [Operand; 3],
}

impl Place {
    fn read(b: &mut Builder, instr: &mut Instr, index: usize, scalar: Scalar) -> Lowered<Self> {
        let (geometry, is_layered) = instr.require(&GEOMETRIES)?;
        let [handle, coordinates] = bracketed(instr.operand(index)?) else {
            return Err(Failure::Unsupported);
        };
        let mut parts = b.elements(coordinates)?;
        let layer = match is_layered && !parts.is_empty() {
            true => b.read(&parts.remove(0), Scalar::U32)?,
            false => Operand::ZERO,
        };
        let coordinates = read_axes(b, &Syntax::Vector(parts), geometry, scalar)?;
        Ok(Self { geometry, handle: b.read(handle, Scalar::U64)?, layer, coordinates })
    }

    /// The handle, x, y and the plane, for integer coordinates.
    fn in_image(&self) -> Vec<Operand> {
        let [x, y, z] = self.coordinates;
        vec![self.handle, x, y, if self.geometry == Geometry::Volume { z } else { self.layer }]
    }
}

fn bracketed<'o, 's>(operand: &'o Syntax<'s>) -> &'o [Syntax<'s>] {
    if let Syntax::Address(parts) = operand { parts } else { &[] }
}

fn read_axes(
    b: &mut Builder,
    vector: &Syntax,
    geometry: Geometry,
    scalar: Scalar,
) -> Lowered<[Operand; 3]> {
    let (parts, mut axes) = (b.elements(vector)?, [Operand::ZERO; 3]);
    let Some(parts) = parts.get(..geometry.axes()) else { return invalid("too few coordinates") };
    for (axis, part) in axes.iter_mut().zip(parts) {
        *axis = b.read(part, scalar)?;
    }
    Ok(axes)
}

/// `tex` and `tld4`.
pub fn sample(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("v4", ())])?;
    let is_word = |scalar: Scalar| scalar.bits == 32 && !scalar.is_pair();
    let (channel, coordinate) = (instr.scalar(is_word)?, instr.scalar(is_word)?);
    let place = Place::read(b, instr, 1, coordinate)?;
    let lookup = match instr.opcode() {
        "tld4" if place.geometry != Geometry::Plane => return Err(Failure::Unsupported),
        "tld4" => Lookup::Gather(instr.require(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)])?),
        _ => {
            let modes =
                [("base", Lookup::Base), ("level", Lookup::Level), ("grad", Lookup::Gradients)];
            instr.take_from(&modes).unwrap_or(Lookup::Base)
        }
    };
    let mut args = [&[place.handle, place.layer], &place.coordinates[..]].concat();
    let mut intrinsic = Intrinsic::Sample(place.geometry, lookup);
    // Offsets and depth comparisons would be further operands.
    match (lookup, &instr.all_operands()[2..]) {
        (Lookup::Base, []) if coordinate.is_integer() => {
            (intrinsic, args) = (Intrinsic::FetchTexel, place.in_image());
        }
        _ if coordinate.is_integer() => return Err(Failure::Unsupported),
        (Lookup::Base | Lookup::Gather(_), []) => {}
        (Lookup::Level, [level]) => args.push(b.read(level, Scalar::F32)?),
        (Lookup::Gradients, gradients @ [_, _]) => {
            for gradient in gradients {
                args.extend(read_axes(b, gradient, place.geometry, Scalar::F32)?);
            }
        }
        _ => return Err(Failure::Unsupported),
    }
    let texel = b.intrinsic(intrinsic, &[Class::B32; 4], args);
    let [results, is_resident] = pair(instr.operand(0)?);
    b.write_vector(results, channel, &texel)?;
    b.write(is_resident, Scalar::PRED, Operand::Imm(1))
}

/// `txq` and `suq`.
pub fn query(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let axis = instr.require(&[("width", 0), ("height", 1), ("depth", 2)])?;
    instr.require(&[("b32", ())])?;
    let [handle] = bracketed(instr.operand(1)?) else { return invalid("expected a handle") };
    let level = match instr.take("level") {
        true => b.read(instr.operand(2)?, Scalar::U32)?,
        false => Operand::ZERO,
    };
    let args = vec![b.read(handle, Scalar::U64)?, level];
    let extent = b.intrinsic(Intrinsic::MeasureImage, &[Class::B32; 3], args);
    b.write(instr.operand(0)?, Scalar::U32, extent[axis])
}

/// Finds `count` elements in a surface, and has `emit` access them unless they are to be dropped.
fn access_surface(
    b: &mut Builder,
    instr: &mut Instr,
    (scalar, count): (Scalar, usize),
    emit: impl FnOnce(Access) -> Op,
) -> Lowered {
    instr.require(&[("b", ())])?;
    instr.ignore_cache_hints();
    let boundaries =
        [("trap", Boundary::Trap), ("clamp", Boundary::Clamp), ("zero", Boundary::Zero)];
    let boundary = instr.require(&boundaries)?;
    let place = Place::read(b, instr, usize::from(instr.opcode() == "suld"), Scalar::S32)?;
    let width = scalar.bytes() as u8;
    let intrinsic = Intrinsic::LocateInSurface { boundary, length: width * count as u8 };
    let address = b.intrinsic(intrinsic, &[Class::B64], place.in_image())[0];
    let is_inside = b.compare(Condition::NE, Type::U64, address, Operand::ZERO);
    b.only_if(is_inside, |b| {
        b.emit(emit(Access::weak(Space::Global, address, 0, width)));
        Ok(())
    })
}

pub fn load(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (scalar, results) = take_elements(b, instr, instr.operand(0)?)?;
    let dsts: Vec<_> = results.iter().map(|_| b.variable(scalar.ty(), Operand::ZERO)).collect();
    let values: Vec<_> = dsts.iter().copied().map(Operand::Reg).collect();
    access_surface(b, instr, (scalar, values.len()), |access| Op::Load { dsts, access })?;
    b.write_vector(instr.operand(0)?, scalar, &values)
}

pub fn store(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (scalar, _) = take_elements(b, instr, instr.operand(1)?)?;
    let values = b.read_vector(instr.operand(1)?, scalar)?;
    access_surface(b, instr, (scalar, values.len()), |access| Op::Store { values, access })
}

pub fn reduce(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (operator, scalar) = (instr.require(&ATOMIC_OPS[..5])?, instr.wide_integer()?);
    let args = [b.read_low(instr.operand(1)?, scalar)?, Operand::ZERO];
    access_surface(b, instr, (scalar, 1), |access| {
        let access = Access { order: Order::Relaxed, ..access };
        Op::Atomic { operator, ty: scalar.ty(), dst: None, access, args }
    })
}
