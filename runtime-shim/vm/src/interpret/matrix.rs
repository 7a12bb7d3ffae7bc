//! The product of matrices that are spread over a warp. This is its one reference.

use cleave_base::x86_64::vectorised;
use cleave_ptx::ir::{
    Arithmetic, Dimensions, Element, Field, Fragment, Product, Reg, Rounding, Term, Type,
};

use super::Executor;
use crate::compute::rounding;
use crate::lanes::{Canonical, Lanes, Value, each};

/// For each register or element that a lane holds, its bits in all lanes.
type Spread = Vec<Lanes<u64>>;

impl Executor<'_> {
    pub(super) fn multiply_matrices(
        &mut self,
        product: Product,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) {
        let results = vectorised(
            #[inline(always)]
            || product_of(product, args),
        );
        for (&dst, values) in dsts.iter().zip(results) {
            self.registers.write_raw(dst, self.written, values);
        }
    }
}

#[inline(always)]
fn product_of(product: Product, registers: &[Lanes<u64>]) -> Spread {
    let (mut args, mut rest) = (Spread::with_capacity(64), registers);
    for (element, count) in product.elements.into_iter().zip(product.registers()).take(3) {
        for register in rest.split_off(..count).expect("the product has its registers") {
            unpack(element, register, &mut args);
        }
    }
    let (dimensions, [.., addends]) = (product.dimensions, product.dimensions.fragments());
    // The products alone cannot overflow, so under saturation C is added to them afterwards.
    let late_addends = product.saturates.then(|| {
        let zeros = vec![Lanes::default(); addends.elements()];
        args.splice(args.len() - zeros.len().., zeros).collect::<Spread>()
    });
    let mut sums = match product.term {
        Term::Single => {
            multiply(dimensions, &args, |sum: f32, a, b| a.mul_add(b, sum), f32::canonical)
        }
        Term::Double(Rounding::Nearest) => {
            multiply(dimensions, &args, |sum: f64, a, b| a.mul_add(b, sum), f64::canonical)
        }
        Term::Double(mode) => {
            let add = |sum, a, b| rounding::directed(Arithmetic::Fma, Type::F64, mode, [a, b, sum]);
            multiply(dimensions, &args, add, |sum| f64::from_raw(sum).canonical().raw())
        }
        Term::Integer => sum_words(dimensions, &args, u32::wrapping_mul),
        Term::DifferingBits => sum_words(dimensions, &args, |a, b| (a ^ b).count_ones()),
        Term::CommonBits => sum_words(dimensions, &args, |a, b| (a & b).count_ones()),
    };
    for (sum, addend) in sums.iter_mut().zip(late_addends.unwrap_or_default()) {
        *sum =
            each(|lane| i32::from_raw(sum[lane]).saturating_add(i32::from_raw(addend[lane])).raw());
    }
    let Element::Narrow(format) = product.elements[3] else { return sums };
    let narrow = |bits| u64::from(rounding::narrow(format, f32::from_raw(bits)));
    sums.chunks(2)
        .map(|pair| each(|lane| narrow(pair[0][lane]) | narrow(pair[1][lane]) << 16))
        .collect()
}

/// Appends a register's elements, each in the type that it is summed in.
#[inline(always)]
fn unpack(element: Element, register: &Lanes<u64>, elements: &mut Spread) {
    for position in (0..element.in_register()).map(|index| index * element.bits()) {
        let shifted = |lane: usize| register[lane] as u32 >> position;
        elements.push(match element {
            Element::Integer { bits, signed } => {
                let field = Field { position, length: bits.into(), signed };
                each(|lane| field.of(register[lane] as u32).into())
            }
            Element::Tiny(format) => {
                each(|lane| rounding::widen_tiny(format, shifted(lane) as u8).raw())
            }
            Element::Narrow(format) => {
                each(|lane| rounding::widen(format, shifted(lane) as u16).raw())
            }
            Element::Tensor => each(|lane| register[lane] & u64::MAX << Element::TF32_DROPPED_BITS),
            Element::Bits | Element::Single | Element::Double => *register,
        });
    }
}

#[inline(always)]
fn sum_words(
    dimensions: Dimensions,
    args: &[Lanes<u64>],
    term: impl Fn(u32, u32) -> u32,
) -> Spread {
    multiply(dimensions, args, |sum: u32, a, b| sum.wrapping_add(term(a, b)), |sum| sum)
}

/// Starts each element from C's and adds its terms in the order of `k`.
#[inline(always)]
fn multiply<T: Value>(
    dimensions: Dimensions,
    args: &[Lanes<u64>],
    add: impl Fn(T, T, T) -> T,
    finish: impl Fn(T) -> T,
) -> Spread {
    /// Every matrix is a whole number of tiles this wide. A fixed width is vectorised.
    const STRIP: usize = 8;
    let [left, right, sums] = dimensions.fragments();
    let (n, k) = (sums.columns, left.columns);
    let (a, rest) = args.split_at(left.elements());
    let (b, c) = rest.split_at(right.elements());
    let (a, b) = (assemble::<T>(left, a, (k, 1)), assemble::<T>(right, b, (1, n)));
    let mut d = assemble::<T>(sums, c, (n, 1));
    let b_strips = b.as_chunks::<STRIP>().0;
    for (d_row, a_row) in d.chunks_exact_mut(n).zip(a.chunks_exact(k)) {
        for (strip, totals) in d_row.as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
            let mut running = *totals;
            for (step, &a) in a_row.iter().enumerate() {
                let b = &b_strips[step * (n / STRIP) + strip];
                running = std::array::from_fn(|column| add(running[column], a, b[column]));
            }
            *totals = running.map(&finish);
        }
    }
    let offsets = each(|lane| index(sums.displacement(lane), (n, 1)));
    let spread = |element| {
        let start = index(sums.origin(element), (n, 1));
        each(|lane| d[start + offsets[lane]].raw())
    };
    (0..sums.elements()).map(spread).collect()
}

/// Collects a matrix from the lanes, with the given distances between its rows and its columns.
#[inline(always)]
fn assemble<T: Value>(
    fragment: Fragment,
    elements: &[Lanes<u64>],
    strides: (usize, usize),
) -> Vec<T> {
    let mut matrix = vec![T::default(); fragment.rows * fragment.columns];
    let offsets = each(|lane| index(fragment.displacement(lane), strides));
    for (element, values) in elements.iter().enumerate() {
        let start = index(fragment.origin(element), strides);
        for (&offset, &bits) in offsets.iter().zip(values) {
            matrix[start + offset] = T::from_raw(bits);
        }
    }
    matrix
}

#[inline(always)]
fn index((row, column): (usize, usize), (row_stride, column_stride): (usize, usize)) -> usize {
    row * row_stride + column * column_stride
}
