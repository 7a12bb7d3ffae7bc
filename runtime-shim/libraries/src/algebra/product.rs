//! Matrix products. The result is cut into tiles for the processors, and `gemm` multiplies each.

use std::ops::Range;

use super::matrix::Matrix;
use super::number::{Number, Scalar};
use super::view::View;
use crate::device::Turn;

/// The most rows, columns and depth of what is converted or summed in a buffer: it stays in the cache.
const BUFFERED_SIDE: usize = 512;
/// A multiple of every kernel's height, and of the bits in a byte.
const TILE_UNIT: usize = 64;
/// Fewer multiplications than this are done before another processor wakes.
const LEAST_SHARE: usize = 1 << 18;

/// `c = alpha * a * b + beta * c`, in the band that `c` uses. With a `beta` of zero, `c` is not read.
pub fn update<T: Number>(turn: &Turn, alpha: T, a: View, b: View, beta: T, c: View) {
    if c.steps[0] != 1 && c.steps[1] == 1 {
        return update(turn, alpha, b.transposed(), a.transposed(), beta, c.transposed());
    }
    let is_plain = !T::TYPE.is_complex && c.is_whole() && c.steps[0] == 1 && a.columns > 0;
    if is_plain && [a, b, c].iter().all(is_usable::<T>) {
        return each_tile(turn, &c, a.columns, usize::MAX, |rows, columns| {
            let (a, b) = (a.block(rows.clone(), 0..a.columns), b.block(0..b.rows, columns.clone()));
            let scales = [beta, alpha].map(|scale| scale.wide().re);
            real_product(&c.block(rows, columns), &a, &b, scales);
        });
    }
    multiply(turn, a, b, &c, &|row, column, sums: &mut [T]| {
        sums.iter_mut().for_each(|sum| *sum *= alpha);
        if !beta.is_zero() {
            let old = c.part::<T>(row..row + sums.len(), column);
            sums.iter_mut().zip(old).for_each(|(sum, old)| *sum += beta * old);
        }
        c.write(row, column, sums);
    });
}

/// Takes a part of a column of a product, with its first row and its column.
type Finish<'a, T> = &'a (dyn Fn(usize, usize, &mut [T]) + Sync);

/// Hands `finish` the band of `a * b` that `wanted` uses. In a whole matrix, each part starts at a
/// multiple of eight.
pub fn multiply<T: Number>(turn: &Turn, a: View, b: View, wanted: &Matrix, finish: Finish<T>) {
    each_tile(turn, wanted, a.columns, BUFFERED_SIDE, |rows, columns| {
        let tile = wanted.block(rows.clone(), columns.clone());
        if (0..tile.columns).all(|column| tile.rows_of(column).is_empty()) {
            return;
        }
        let (mut sums, mut left, mut right) =
            (vec![T::zero(); tile.rows * tile.columns], vec![], vec![]);
        let target = dense(&mut sums, tile.rows, tile.columns);
        for start in (0..a.columns).step_by(BUFFERED_SIDE) {
            let depth = start..a.columns.min(start + BUFFERED_SIDE);
            let a = usable::<T>(a.block(rows.clone(), depth.clone()), &mut left);
            add_product(&target, &a, &usable::<T>(b.block(depth, columns.clone()), &mut right));
        }
        for (column, sums) in sums.chunks_mut(tile.rows).enumerate() {
            let used = tile.rows_of(column);
            finish(rows.start + used.start, columns.start + column, &mut sums[used]);
        }
    });
}

/// Halves the longer side until the tiles are small enough, and each processor has one.
fn each_tile(
    turn: &Turn,
    result: &Matrix,
    depth: usize,
    longest: usize,
    work: impl Fn(Range<usize>, Range<usize>) + Sync,
) {
    let whole = [result.rows, result.columns];
    let mut tile = whole.map(|side| side.max(1));
    let counts = |tile: [usize; 2]| [0, 1].map(|axis| whole[axis].div_ceil(tile[axis]));
    loop {
        let axis = usize::from(tile[1] >= tile[0]);
        let is_shared = counts(tile).iter().product::<usize>() >= turn.processors()
            || (tile[0] * tile[1]).saturating_mul(depth) < 2 * LEAST_SHARE;
        if tile[axis] <= TILE_UNIT || (is_shared && tile[axis] <= longest) {
            break;
        }
        tile[axis] = tile[axis].div_ceil(2).next_multiple_of(TILE_UNIT);
    }
    let [down, across] = counts(tile);
    let range =
        |axis: usize, index: usize| index * tile[axis]..whole[axis].min((index + 1) * tile[axis]);
    let _ = turn.each(down * across, |index| {
        work(range(0, index % down), range(1, index / down));
        Ok(())
    });
}

/// Whether `gemm` can take it as it is.
fn is_usable<T: Number>(view: &View) -> bool {
    let is_forward = view.steps[0] > 0 && (view.steps[1] > 0 || view.columns == 1);
    let is_aligned = view.address.is_multiple_of(T::TYPE.scalar.size() as u64);
    view.kind == T::TYPE && is_forward && is_aligned && !(view.is_conjugated && T::TYPE.is_complex)
}

/// The view, or a converted copy that keeps the direction in which its elements are neighbours.
fn usable<T: Number>(view: View, buffer: &mut Vec<T>) -> View {
    if is_usable::<T>(&view) {
        return view;
    }
    if view.steps[0] != 1 && view.steps[1] == 1 {
        return usable(view.transposed(), buffer).transposed();
    }
    buffer.resize(view.rows * view.columns, T::zero());
    for (column, values) in buffer.chunks_mut(view.rows).enumerate() {
        view.read(0, column, values);
    }
    dense(buffer, view.rows, view.columns)
}

fn dense<T: Number>(elements: &mut [T], rows: usize, columns: usize) -> View {
    let address = elements[..rows * columns].as_mut_ptr() as u64;
    // SAFETY: this module uses the view only while the buffer lives.
    unsafe { View::on_host(Matrix::new(c"", address, T::TYPE, [rows, columns], [1, rows as i64])) }
}

/// A complex product is four real ones.
fn add_product(c: &View, a: &View, b: &View) {
    if !c.kind.is_complex {
        return real_product(c, a, b, [1.0, 1.0]);
    }
    let [c, a, b] = [c, a, b].map(|view| {
        [0, 1].map(|part| {
            let (origin, steps) = (2 * view.origin + part, view.steps.map(|step| 2 * step));
            // SAFETY: these are the halves of the view's own elements.
            unsafe { View::on_host(Matrix { kind: view.kind.real(), origin, steps, ..**view }) }
        })
    });
    for (to, left, right, sign) in [(0, 0, 0, 1.0), (0, 1, 1, -1.0), (1, 0, 1, 1.0), (1, 1, 0, 1.0)]
    {
        real_product(&c[to], &a[left], &b[right], [1.0, sign]);
    }
}

/// `c = keep * c + scale * a * b`, for whole matrices of one real type.
fn real_product(c: &View, a: &View, b: &View, [keep, scale]: [f64; 2]) {
    assert!(a.is_whole() && b.is_whole() && a.kind == c.kind && b.kind == c.kind);
    assert!((a.rows, a.columns, b.columns) == (c.rows, b.rows, c.columns));
    let [(to, c_down, c_across), (left, a_down, a_across), (right, b_down, b_across)] =
        [c, a, b].map(|it| (it.address_of(0, 0), it.steps[0] as isize, it.steps[1] as isize));
    macro_rules! call {
        ($gemm:expr) => {
            // SAFETY: the three have been located, and their shapes and types fit.
            unsafe {
                $gemm(
                    c.rows,
                    c.columns,
                    a.columns,
                    to as _,
                    c_across,
                    c_down,
                    keep != 0.0,
                    left as _,
                    a_across,
                    a_down,
                    right as _,
                    b_across,
                    b_down,
                    keep as _,
                    scale as _,
                    false,
                    false,
                    false,
                    gemm_common::Parallelism::None,
                )
            }
        };
    }
    match c.kind.scalar {
        Scalar::F32 => call!(gemm_f32::gemm::f32::get_gemm_fn()),
        _ => call!(gemm_f64::gemm::f64::get_gemm_fn()),
    }
}
