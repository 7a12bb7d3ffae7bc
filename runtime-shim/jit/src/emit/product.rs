//! Matrix products, on fragments as they lie in a warp's registers.
//!
//! Four lanes share a row of A, so a step of `k` needs one of each four in all four, and the same
//! four elements of B in every row. That is a shuffle within 128 bits, a broadcast from memory, and
//! a multiply-add for each register of sums. The terms come in the interpreter's order.

use std::collections::HashMap;

use cleave_ptx::ir::{
    Dimensions, Dot, Element, Fragment, Narrow, Operator, Product, Term, Type, WARP_SIZE,
};
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode::FPExt;

use super::llvm::{Llvm, Val};

const QUAD: usize = Fragment::LANES_IN_ROW;
/// The rows of a fragment's tile.
const ROWS: usize = WARP_SIZE / QUAD;

impl<'c> Llvm<'c, '_> {
    /// Takes the homes of the registers of A, B, C and D.
    pub fn multiply_matrices(&self, product: Product, homes: &[Val<'c>]) {
        self.call_outlined(&format!("{product:?}"), homes, |inner, homes| {
            inner.product(product, homes)
        });
    }

    fn product(&self, product: Product, mut homes: &[Val<'c>]) {
        let [a, b, c, d] =
            product.registers().map(|count| homes.split_off(..count).expect("they fit"));
        let [left, right, addend, result] = product.elements;
        // Bytes are multiplied four at a time.
        let (dimensions, dot) = match (product.dimensions, left, right) {
            (
                whole,
                Element::Integer { bits: 8, signed: first },
                Element::Integer { signed, .. },
            ) => (
                Dimensions { k: whole.k / 4, run: 1, ..whole },
                Some(Dot { terms: 4, first_byte: 0, signed: [first, signed] }),
            ),
            (whole, ..) => (whole, None),
        };
        let [left, right] =
            [left, right].map(|element| if dot.is_some() { Element::Bits } else { element });
        let [in_a, in_b, in_sums] = dimensions.fragments();
        let unpack = |element: Element, homes: &[Val<'c>], order: fn(usize) -> usize| {
            Vec::from_iter(homes.iter().flat_map(|&home| self.unpack(element, home, order)))
        };
        // B goes to memory by place in the quad, then by the parity of its column, then by column.
        let by_place = |at: usize| QUAD * (at % QUAD * 2 + at / QUAD % 2) + at / ROWS;
        let spill = |element: Val<'c>| {
            let buffer = self.variable(element.get_type());
            self.store_volatile(buffer, element);
            buffer
        };
        let b_elements = Vec::from_iter(unpack(right, b, by_place).into_iter().map(spill));
        let (a_elements, addends) = (unpack(left, a, |lane| lane), unpack(addend, c, |lane| lane));

        let (a_holders, b_holders) = (holders(in_a), holders(in_b));
        let (bits, mut sums) = (left.sum_type().bits(), addends.clone());
        if product.saturates {
            sums.fill(self.constant_like(addends[0], 0));
        }
        // With sixteen registers, only the sums of eight rows fit.
        let rows_at_once = if self.extensions.avx512 { in_sums.rows } else { ROWS };
        for first_row in (0..in_sums.rows).step_by(rows_at_once) {
            for step in 0..in_a.columns {
                for (element, sum) in sums.iter_mut().enumerate() {
                    let (row, column) = in_sums.origin(element);
                    if !(first_row..first_row + rows_at_once).contains(&row) {
                        continue;
                    }
                    let (held, place) = a_holders[&(row, step)];
                    let a = self.pick(
                        a_elements[held],
                        (0..WARP_SIZE).map(|lane| lane / QUAD * QUAD + place),
                    );
                    let (held, place) = b_holders[&(column / ROWS * ROWS, step)];
                    let at = (place * ROWS + column % 2 * QUAD) * bits as usize / 8;
                    let quad = self
                        .load(self.vector(self.int(bits), QUAD), self.offset(b_elements[held], at));
                    let b = self.pick(quad, (0..WARP_SIZE).map(|lane| lane % QUAD));
                    *sum = self.add_term(product.term, dot, [a, b, *sum]);
                }
            }
        }
        if product.saturates {
            sums.iter_mut()
                .zip(addends)
                .for_each(|(sum, addend)| *sum = self.call("sadd.sat", &[*sum, addend]));
        }
        for (&home, sums) in d.iter().zip(sums.chunks(result.in_register() as usize)) {
            let half = |sum| self.apply(Operator::ToHalf, Type::F32, &[sum]);
            self.store(
                home,
                if let [low, high] = *sums {
                    self.or(half(low), self.shl(half(high), 16))
                } else {
                    sums[0]
                },
            );
        }
    }

    fn add_term(&self, term: Term, dot: Option<Dot>, args @ [a, b, sum]: [Val<'c>; 3]) -> Val<'c> {
        match (term, dot) {
            (_, Some(dot)) => self.apply(Operator::Dot(dot), Type::U32, &args),
            (Term::Single, _) => self.apply(Operator::Fma, Type::F32, &args),
            (Term::Double(_), _) => self.apply(Operator::Fma, Type::F64, &args),
            (Term::Integer, _) => self.add(sum, self.mul(a, b)),
            (Term::DifferingBits, _) => self.add(sum, self.call("ctpop", &[self.xor(a, b)])),
            (Term::CommonBits, _) => self.add(sum, self.call("ctpop", &[self.and(a, b)])),
        }
    }

    /// A register's elements, each in the type that it is summed in. `order` gives each place's lane.
    fn unpack(&self, element: Element, home: Val<'c>, order: fn(usize) -> usize) -> Vec<Val<'c>> {
        let (bits, count) = (element.bits(), element.in_register() as usize);
        let lanes = || (0..WARP_SIZE).map(order);
        let widen = |halves| self.as_int(self.cast(FPExt, self.as_float(halves), self.float(32)));
        if element == Element::Narrow(Narrow::Half) {
            let halves = self.load(self.vector(self.int(16), 2 * WARP_SIZE), home);
            return Vec::from_iter(
                (0..2).map(|half| widen(self.pick(halves, lanes().map(|lane| 2 * lane + half)))),
            );
        }
        let words = self.pick(
            self.load(self.vector(self.int(element.class().bits()), WARP_SIZE), home),
            lanes(),
        );
        let part = |index: usize| {
            let raised =
                self.shl(words, u64::from(32u32.saturating_sub(bits * (index as u32 + 1))));
            match element {
                Element::Integer { signed: true, .. } => self.ashr(raised, u64::from(32 - bits)),
                Element::Integer { .. } => self.lshr(raised, u64::from(32 - bits)),
                Element::Narrow(_) => self.and(raised, 0xffff_0000),
                Element::Tensor => self.and(words, u64::MAX << Element::TF32_DROPPED_BITS),
                Element::Tiny(format) => {
                    let ((scale, shift), magnitude) =
                        (format.as_half(), self.and(self.lshr(raised, 24), 0x7f));
                    let scaled = widen(self.resize(self.shl(magnitude, shift), 16, false));
                    let factor =
                        self.constant_like(scaled, ((1.0 / scale) as f32).to_bits().into());
                    let value = self.or(
                        self.apply(Operator::Mul, Type::F32, &[scaled, factor]),
                        self.and(raised, 1 << 31),
                    );
                    self.select(
                        self.compare(IntPredicate::NE, magnitude, 0x7f),
                        value,
                        u64::from(Type::NAN_32),
                    )
                }
                Element::Bits | Element::Single | Element::Double => words,
            }
        };
        (0..count).map(part).collect()
    }
}

/// For the first row of each tile and each column, the element that holds it, and the place in a quad.
fn holders(fragment: Fragment) -> HashMap<(usize, usize), (usize, usize)> {
    let of_element = |element| {
        let (row, column) = fragment.origin(element);
        (0..QUAD).map(move |place| ((row, column + place * fragment.run), (element, place)))
    };
    (0..fragment.elements()).flat_map(of_element).collect()
}
