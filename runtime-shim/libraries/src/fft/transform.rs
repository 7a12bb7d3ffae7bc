//! A transform, as passes of `rustfft` along each axis. It computes in double precision.

use std::sync::{Arc, OnceLock};

use rustfft::{Fft, FftDirection, FftPlanner};

use crate::algebra::{DataType, Matrix, Scratch, View, Wide};
use crate::device::{Step, Turn, Use};

/// About how many elements a processor takes at a time.
const PART: usize = 1 << 14;

/// Where the elements lie, in units of one.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The sizes of the array in which each signal lies.
    pub room: [i64; 3],
    pub step: i64,
    /// From one signal to the next.
    pub distance: i64,
}

type Axes = [Arc<dyn Fft<f64>>; 3];

pub struct Transform {
    /// The last one's elements are neighbours.
    sizes: [usize; 3],
    /// Of the input and of the output, as are the types.
    layouts: Option<[Layout; 2]>,
    pub types: [DataType; 2],
    batch: usize,
    /// Forward and inverse. They wait until the arrays have been found, as they may be as large.
    axes: [OnceLock<Axes>; 2],
}

impl Transform {
    pub fn new(
        sizes: [usize; 3],
        layouts: Option<[Layout; 2]>,
        types: [DataType; 2],
        batch: usize,
    ) -> Self {
        Self { sizes, layouts, types, batch, axes: Default::default() }
    }

    /// The elements in a row of the input or of the output. A real signal's spectrum is symmetric,
    /// so only half of it is kept.
    fn width(&self, side: usize) -> usize {
        let is_halved = self.types[side].is_complex && !self.types[1 - side].is_complex;
        if is_halved { self.sizes[2] / 2 + 1 } else { self.sizes[2] }
    }

    pub fn fits_its_layouts(&self) -> bool {
        self.layouts.into_iter().flatten().enumerate().all(
            |(side, Layout { room, step, distance })| {
                let has_rows =
                    self.sizes[0] * self.sizes[1] == 1 || room[2] >= self.width(side) as i64;
                step > 0
                    && distance >= 0
                    && has_rows
                    && (self.sizes[0] == 1 || room[1] >= self.sizes[1] as i64)
            },
        )
    }

    /// In the basic layout, a real row that is transformed in place has the room of its spectrum.
    fn layout(&self, side: usize, is_in_place: bool) -> Layout {
        let is_padded = is_in_place && !self.types[side].is_complex;
        let width = if is_padded { 2 * self.width(1 - side) } else { self.width(side) };
        let room = [self.sizes[0], self.sizes[1], width].map(|size| size as i64);
        self.layouts
            .map_or(Layout { room, step: 1, distance: room.iter().product() }, |given| given[side])
    }

    /// The rows of a plane of one signal, as columns. For one dimension, those of all the signals.
    fn plane(&self, addresses: [u64; 2], side: usize, signal: usize, plane: usize) -> Matrix {
        let Layout { room, step, distance } = self.layout(side, addresses[0] == addresses[1]);
        let row = step.saturating_mul(room[2]);
        let (count, across) =
            if self.is_flat() { (self.batch, distance) } else { (self.sizes[1], row) };
        let origin = (signal as i64)
            .saturating_mul(distance)
            .saturating_add(row.saturating_mul(room[1]).saturating_mul(plane as i64));
        let name = [c"idata", c"odata"][side];
        Matrix {
            origin,
            ..Matrix::new(
                name,
                addresses[side],
                self.types[side],
                [self.width(side), count],
                [step, across],
            )
        }
    }

    fn is_flat(&self) -> bool {
        self.sizes[0] * self.sizes[1] == 1
    }

    fn axes(&self, is_inverse: bool) -> &Axes {
        self.axes[usize::from(is_inverse)].get_or_init(|| {
            let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
            let mut planner = FftPlanner::new();
            self.sizes.map(|size| planner.plan_fft(size, direction))
        })
    }

    pub fn run(&self, turn: &Turn, addresses: [u64; 2], is_inverse: bool) -> Step {
        let planes = |signal, side, usage| -> Step<Vec<View>> {
            (0..self.sizes[0])
                .map(|plane| self.plane(addresses, side, signal, plane).locate(turn, usage))
                .collect()
        };
        turn.each(if self.is_flat() { 1 } else { self.batch }, |signal| {
            let (input, output) = (planes(signal, 0, Use::Read)?, planes(signal, 1, Use::Write)?);
            let [depth, height, width] = self.axes(is_inverse).each_ref().map(|axis| Some(&**axis));
            if self.is_flat() {
                pass(turn, &input[0], &output[0], width);
                return Ok(());
            }
            // The rows go first where they are real, and last where they are to become real.
            let (first, last) =
                if self.types[1].is_complex { (width, None) } else { (None, width) };
            let (row, rows) = (self.width(0).min(self.width(1)), self.sizes[1]);
            let work = Scratch::<Wide>::new(row * rows, self.sizes[0]);
            let plane = |index: usize| work.reshaped(index * row * rows, row, rows);
            turn.each(self.sizes[0], |index| {
                pass(turn, &input[index], &plane(index), first);
                pass(turn, &plane(index).transposed(), &plane(index).transposed(), height);
                Ok(())
            })?;
            if self.sizes[0] > 1 {
                pass(turn, &work.view().transposed(), &work.view().transposed(), depth);
            }
            turn.each(self.sizes[0], |index| {
                pass(turn, &plane(index), &output[index], last);
                Ok(())
            })
        })
    }
}

/// Transforms each column, or only copies it. A short one is the half of a symmetric spectrum.
fn pass(turn: &Turn, from: &View, to: &View, transform: Option<&dyn Fft<f64>>) {
    let length = transform.map_or(from.rows, |it| it.len());
    turn.map_ranges(from.columns, PART.div_ceil(length), |columns| {
        let mut lines = vec![Wide::ZERO; length * columns.len()];
        for (line, column) in lines.chunks_mut(length).zip(columns.clone()) {
            from.read(0, column, &mut line[..from.rows]);
            (from.rows..length).for_each(|index| line[index] = line[length - index].conj());
        }
        transform.inspect(|it| it.process(&mut lines));
        lines
            .chunks(length)
            .zip(columns)
            .for_each(|(line, column)| to.write(0, column, &line[..to.rows]));
    });
}
