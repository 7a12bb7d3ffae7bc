//! The product of matrices that are spread over a warp.

use cleave_ptx::ir::{Arithmetic, Fragment, Product, Reg, Rounding, Term, Type};

use super::compute::Canonical;
use super::{Executor, rounding};
use crate::lanes::{Lanes, Value, each};

impl Executor<'_> {
    pub(super) fn multiply_matrices(
        &mut self,
        product: Product,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) {
        let results = match product.term {
            // The factors are short enough for their product to be exact.
            Term::Single => multiply(product, args, |sum: f32, a, b| sum + a * b, f32::canonical),
            Term::Double(Rounding::Nearest) => {
                multiply(product, args, |sum: f64, a, b| a.mul_add(b, sum), f64::canonical)
            }
            Term::Double(mode) => {
                let add =
                    |sum, a, b| rounding::directed(Arithmetic::Fma, Type::F64, mode, [a, b, sum]);
                multiply(product, args, add, |sum| f64::from_raw(sum).canonical().raw())
            }
            Term::Integer => sum_words(product, args, u32::wrapping_mul),
            Term::DifferingBits => sum_words(product, args, |a, b| (a ^ b).count_ones()),
            Term::CommonBits => sum_words(product, args, |a, b| (a & b).count_ones()),
        };
        for (&dst, values) in dsts.iter().zip(results) {
            self.registers.write_raw(dst, self.written, values);
        }
    }
}

fn sum_words(
    product: Product,
    args: &[Lanes<u64>],
    term: impl Fn(u32, u32) -> u32,
) -> Vec<Lanes<u64>> {
    multiply(product, args, |sum: u32, a, b| sum.wrapping_add(term(a, b)), |sum| sum)
}

/// Starts each element from C's and adds its terms in the order of `k`.
fn multiply<T: Value>(
    product: Product,
    args: &[Lanes<u64>],
    add: impl Fn(T, T, T) -> T,
    finish: impl Fn(T) -> T,
) -> Vec<Lanes<u64>> {
    /// Every matrix is a whole number of tiles this wide. A fixed width is vectorised.
    const STRIP: usize = 8;
    let [left, right, sums] = product.fragments();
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
