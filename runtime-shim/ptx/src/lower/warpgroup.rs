//! `wgmma`. Each warp of the four makes its own 16 rows, from loads of tiles and products of 16
//! columns. A later pass keeps the results from being seen before they are waited for.

use super::async_copy::commit_or_wait;
use super::fragment::load_tiles;
use super::matrix::{dimensions, take_element, take_product, take_shape};
use super::{Builder, Failure, Instr, Lowered, invalid, sparse};
use crate::ir::Operator::{Add, And, Mul, Shl, Shr, Sub, Xor};
use crate::ir::Type::{U32, U64};
use crate::ir::{
    Access, Barrier, Class, Condition, Dimensions, Element, Intrinsic, Op, Operand, Product, Queue,
    Reg, Space, Special, Terminator, Tiles, Type, WARP_SIZE,
};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

const GROUP: u64 = Barrier::WARPS_IN_GROUP as u64;
/// The bytes along k in a row of a dense A.
const DEPTH: u32 = 32;

/// The fence, the commit and the wait.
pub fn order(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in ["sync", "aligned"] {
        instr.require(&[(modifier, ())])?;
    }
    b.converge_warp();
    if instr.take("fence") {
        return Ok(());
    }
    let waits = instr.has("wait_group");
    commit_or_wait(b, instr, Queue::Products)?;
    if waits {
        // A product is the whole group's, so after the wait one thread may release its operands.
        let warp = b.special(Special::Warp);
        let group = b.op_imm(Shr, U32, warp, GROUP.ilog2().into());
        let (name, next) = (b.op_imm(Add, U32, group, Barrier::WARPGROUPS.into()), b.new_block());
        let threads = Some(Operand::Imm(GROUP * WARP_SIZE as u64));
        let barrier = Barrier { name, threads, vote: None, waits: true, aligned: true };
        b.end_and_continue(Terminator::Barrier { barrier, next }, next);
    }
    Ok(())
}

pub fn multiply(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.take("mma_async");
    let types: Vec<Element> = std::iter::from_fn(|| take_element(instr)).collect();
    let [result, left, right] = types[..] else { return Err(Failure::Unsupported) };
    let (is_sparse, [m, n, k]) = (instr.take("sp"), take_shape(instr, left)?);
    let is_whole =
        m == 64 && n % 8 == 0 && u32::from(k) * left.bits() == (8 * DEPTH) << u32::from(is_sparse);
    if !is_whole || result.class() != Class::B32 {
        return Err(Failure::Unsupported);
    }
    let product =
        take_product(instr, [left, right, result, result], dimensions([16, 16, k], left)?)?;

    let [d, a, b_descriptor, rest @ ..] = instr.all_operands() else {
        return invalid("too few operands");
    };
    let (sparsity, rest) = rest.split_at_checked(if is_sparse { 2 } else { 0 }).unwrap_or_default();
    let [keeps_d, constants @ ..] = rest else { return invalid("too few operands") };
    let in_registers = matches!(a, Syntax::Vector(_));
    let (negates, [a_transposed, b_transposed]) = read_constants(constants, left, in_registers)?;
    let sums = accumulators(b, d, usize::from(n) / 2 / result.in_register() as usize)?;

    b.converge_warp();
    let lane = b.special(Special::Lane);
    let (tile, row) = (b.op_imm(Shr, U32, lane, 3), b.op_imm(And, U32, lane, 7));
    let (odd, pair) = (b.op_imm(And, U32, tile, 1), b.op_imm(Shr, U32, tile, 1));
    let mut a = if in_registers {
        b.read_vector(a, Scalar::U32)?
    } else {
        let (matrix, warp) = (Matrix::read(b, a, a_transposed, row)?, b.special(Special::Warp));
        let member = b.op_imm(And, U32, warp, GROUP - 1);
        let first = b.op_imm(Mul, U32, member, 2);
        let down = b.op(Add, U32, &[first, odd]);
        matrix.load(b, down, pair, 4)
    };
    if a.len() != 4 {
        return invalid("expected four registers of A");
    }
    if let [metadata, selector] = sparsity {
        a = sparse::spread(b, left, &a, [metadata, selector])?;
    }
    if negates {
        let signs = (1..=left.in_register()).map(|count| 1 << (count * left.bits() - 1)).sum();
        a.iter_mut().for_each(|word| *word = b.op_imm(Xor, U32, *word, signs));
    }
    let keeps_d = b.read(keeps_d, Scalar::PRED)?;
    let clears = b.not(Type::Pred, keeps_d);
    b.only_if(clears, |b| {
        sums.iter().for_each(|&sum| b.set(sum, Operand::ZERO));
        Ok(())
    })?;

    let (matrix, in_strip) =
        (Matrix::read(b, b_descriptor, b_transposed, row)?, product.registers()[3]);
    for (strip, sums) in (0..).zip(sums.chunks(in_strip)) {
        let (tiles, mut args) = (2 * sums.len() / in_strip, a.clone());
        if is_sparse {
            (0..tiles as u64)
                .for_each(|it| args.extend(matrix.load(b, Operand::Imm(2 * strip + it), tile, 4)));
        } else {
            let down = b.op_imm(Add, U32, pair, 2 * strip);
            args.extend(matrix.load(b, down, odd, 2 * tiles));
        }
        args.extend(sums.iter().copied().map(Operand::Reg));
        let dimensions = Dimensions { n: (tiles * Tiles::SIDE) as u8, ..product.dimensions };
        let intrinsic =
            Intrinsic::MultiplyMatrices(Product { dimensions, is_async: true, ..product });
        b.emit(Op::Intrinsic { intrinsic, dsts: sums.into(), args });
    }
    Ok(())
}

/// Whether the product is negated, and whether A and B lie transposed.
fn read_constants(
    constants: &[Syntax],
    factor: Element,
    in_registers: bool,
) -> Lowered<(bool, [bool; 2])> {
    use Syntax::Integer;
    let (negates, rest) = match constants {
        _ if factor.sum_type() == Type::S32 => (false, constants),
        [Integer(a @ (1 | -1)), Integer(b @ (1 | -1)), rest @ ..] => (a != b, rest),
        _ => return invalid("a scale must be 1 or -1"),
    };
    match (rest, factor.bits(), in_registers) {
        ([Integer(a @ (0 | 1)), Integer(b @ (0 | 1))], 16, false) => {
            Ok((negates, [*a == 1, *b == 1]))
        }
        ([Integer(b @ (0 | 1))], 16, true) => Ok((negates, [false, *b == 1])),
        ([], 8 | 32, _) => Ok((negates, [false; 2])),
        _ => invalid("the operands do not fit the types"),
    }
}

fn accumulators(b: &mut Builder, d: &Syntax, count: usize) -> Lowered<Vec<Reg>> {
    let mut sums = Vec::new();
    for element in b.elements(d)? {
        match b.register(&element)? {
            Some(reg) if b.class_of(reg) == Class::B32 && !sums.contains(&reg) => sums.push(reg),
            _ => return invalid("the accumulators must be distinct registers of 32 bits"),
        }
    }
    if sums.len() == count { Ok(sums) } else { invalid(format!("expected {count} accumulators")) }
}

/// A matrix in shared memory, as tiles of eight rows of 16 bytes.
struct Matrix {
    /// The address of the lane's row of the first tile, before the swizzle.
    start: Operand,
    /// The bits of an address that the swizzle changes, and the address at which its pattern starts.
    swizzled: Operand,
    origin: Operand,
    /// The bytes between tiles along m or n, and along k.
    steps: [Operand; 2],
    /// If the rows run along m or n: how many tiles lie side by side in them, as a power of two.
    abreast: Option<Operand>,
}

impl Matrix {
    fn read(
        b: &mut Builder,
        descriptor: &Syntax,
        is_transposed: bool,
        row: Operand,
    ) -> Lowered<Self> {
        let descriptor = b.read(descriptor, Scalar::U64)?;
        let high = b.op_imm(Shr, U64, descriptor, 32);
        let [low, high] = [descriptor, high].map(|half| b.resize(U64, U32, half));
        let [start, leading, stride] = [(low, 0), (low, 16), (high, 0)].map(|(word, position)| {
            let units = b.field(word, position, 14, false);
            b.op_imm(Shl, U32, units, 4)
        });
        let (base, mode) = (b.field(high, 17, 3, false), b.field(high, 30, 2, false));
        // The modes 1, 2 and 3 have rows of 128, 64 and 32 bytes.
        let negated = b.op(Sub, U32, &[Operand::ZERO, mode]);
        let power = b.op_imm(And, U32, negated, 3);
        let (width, is_plain) = (
            b.op(Shl, U32, &[Operand::Imm(16), power]),
            b.compare(Condition::EQ, U32, mode, Operand::ZERO),
        );
        let steps = match is_transposed {
            true => {
                [b.select(U32, is_plain, stride, leading), b.select(U32, is_plain, leading, stride)]
            }
            false => [stride, b.select(U32, is_plain, leading, Operand::Imm(16))],
        };
        let distance = b.op(Mul, U32, &[row, width]);
        Ok(Self {
            start: b.op(Add, U32, &[start, distance]),
            swizzled: b.op_imm(Sub, U32, width, 16),
            origin: b.op_imm(Shl, U32, base, 7),
            steps,
            abreast: is_transposed.then_some(power),
        })
    }

    /// Each eight lanes name a tile, by its place along m or n and along k.
    fn load(
        &self,
        b: &mut Builder,
        mut down: Operand,
        along: Operand,
        count: usize,
    ) -> Vec<Operand> {
        let mut address = self.start;
        if let Some(power) = self.abreast {
            let bytes = b.op_imm(Shl, U32, down, 4);
            let within = b.op(And, U32, &[bytes, self.swizzled]);
            (address, down) = (b.op(Add, U32, &[address, within]), b.op(Shr, U32, &[down, power]));
        }
        for (place, step) in [down, along].into_iter().zip(self.steps) {
            let distance = b.op(Mul, U32, &[place, step]);
            address = b.op(Add, U32, &[address, distance]);
        }
        let from_origin = b.op(Sub, U32, &[address, self.origin]);
        let line = b.op_imm(Shr, U32, from_origin, 3);
        let twist = b.op(And, U32, &[line, self.swizzled]);
        let address = b.op(Xor, U32, &[address, twist]);
        let access = Access { is_async: true, ..Access::weak(Space::Shared, address, 0, 4) };
        load_tiles(b, access, count, self.abreast.is_some())
    }
}
