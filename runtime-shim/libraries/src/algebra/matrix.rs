//! Where the elements of a matrix or a vector lie.

use std::ffi::CStr;
use std::ops::Range;

use super::number::DataType;

/// More diagonals than any matrix has.
const ALL: i64 = i64::MAX / 4;

/// The element in row `i` and column `j` lies `origin + i * steps[0] + j * steps[1]` elements past
/// `address`, and in packed storage `curve * j * (j - 1) / 2` more. Only a band of diagonals is used.
#[derive(Clone, Copy)]
pub struct Matrix {
    /// As the function's documents call it.
    pub name: &'static CStr,
    pub address: u64,
    pub kind: DataType,
    pub rows: usize,
    pub columns: usize,
    pub origin: i64,
    pub steps: [i64; 2],
    pub curve: i64,
    /// The diagonals below the main one, and above. With -1, the main one is left out too.
    pub band: [i64; 2],
    pub is_conjugated: bool,
    /// In the program's own memory. The call waits, so that stays valid.
    pub is_on_host: bool,
}

impl Matrix {
    pub fn new(
        name: &'static CStr,
        address: u64,
        kind: DataType,
        [rows, columns]: [usize; 2],
        steps: [i64; 2],
    ) -> Self {
        let (origin, curve, is_conjugated, is_on_host) = Default::default();
        let band = [ALL; 2];
        Self {
            name,
            address,
            kind,
            rows,
            columns,
            origin,
            steps,
            curve,
            band,
            is_conjugated,
            is_on_host,
        }
    }

    /// One column. With a negative step it runs backwards from the end, as BLAS has it.
    pub fn vector(
        name: &'static CStr,
        address: u64,
        kind: DataType,
        length: usize,
        step: i64,
    ) -> Self {
        let origin = (length.saturating_sub(1) as i64).saturating_mul(step.min(0).saturating_neg());
        Self { origin, ..Self::new(name, address, kind, [length, 1], [step, 0]) }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    pub fn is_whole(&self) -> bool {
        self.band[0] >= self.rows as i64 - 1 && self.band[1] >= self.columns as i64 - 1
    }

    pub fn transposed(self) -> Self {
        assert!(self.curve == 0, "packed storage is walked by columns");
        let ([down, across], [below, above]) = (self.steps, self.band);
        Self {
            rows: self.columns,
            columns: self.rows,
            steps: [across, down],
            band: [above, below],
            ..self
        }
    }

    pub fn conjugated_if(self, condition: bool) -> Self {
        Self { is_conjugated: self.is_conjugated != condition, ..self }
    }

    /// Only the diagonal and what lies on one side of it, or not even the diagonal.
    pub fn triangle(mut self, is_upper: bool, has_diagonal: bool) -> Self {
        self.band[usize::from(!is_upper)] = i64::from(has_diagonal) - 1;
        self
    }

    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(self.curve == 0 && rows.end <= self.rows && columns.end <= self.columns);
        let (origin, shift) =
            (self.offset(rows.start, columns.start), columns.start as i64 - rows.start as i64);
        let band = [self.band[0] + shift, self.band[1] - shift];
        Self { rows: rows.len(), columns: columns.len(), origin: origin as i64, band, ..self }
    }

    /// The rows that are used in a column.
    pub fn rows_of(&self, column: usize) -> Range<usize> {
        let row =
            |diagonal: i64| (column as i64).saturating_add(diagonal).clamp(0, self.rows as i64);
        let start = row(-self.band[1]);
        start as usize..row(self.band[0] + 1).max(start) as usize
    }

    fn offset(&self, row: usize, column: usize) -> i128 {
        let (row, column, [down, across]) =
            (row as i128, column as i128, self.steps.map(i128::from));
        i128::from(self.origin)
            + row * down
            + column * across
            + i128::from(self.curve) * (column * (column - 1) / 2)
    }

    /// An address that would overflow is clamped, to one that no memory has.
    pub fn address_of(&self, row: usize, column: usize) -> u64 {
        let distance = self.offset(row, column).saturating_mul(self.kind.size() as i128);
        distance.saturating_add(self.address.into()).clamp(0, i64::MAX.into()) as u64
    }

    /// The first byte's address and the one after the last, unless no element is used.
    pub fn extent(&self) -> Option<[u64; 2]> {
        let end = self.columns.min((self.rows as i64).saturating_add(self.band[1]).max(0) as usize);
        // A triangle without its diagonal has one empty column.
        let columns = [0, 1, end.wrapping_sub(2), end.wrapping_sub(1)].into_iter();
        let used = columns.filter(|&column| column < end && !self.rows_of(column).is_empty());
        let corners = used.flat_map(|column| {
            let rows = self.rows_of(column);
            [rows.start, rows.end - 1].map(|row| self.address_of(row, column))
        });
        Some([corners.clone().min()?, corners.max()? + self.kind.size() as u64])
    }

    /// The same for each run of neighbouring elements.
    pub fn runs(&self) -> Vec<[u64; 2]> {
        if self.steps[0].abs() != 1 && self.steps[1].abs() == 1 && self.curve == 0 {
            return self.transposed().runs();
        }
        let (mut runs, size) = (Vec::<[u64; 2]>::new(), self.kind.size() as u64);
        for column in 0..self.columns {
            let rows = self.rows_of(column);
            let length = if self.steps[0].abs() <= 1 { rows.len().max(1) } else { 1 };
            for row in rows.step_by(length) {
                let ends = [row, row + length - 1].map(|row| self.address_of(row, column));
                let (start, end) = (ends[0].min(ends[1]), ends[0].max(ends[1]) + size);
                match runs.last_mut() {
                    Some(last) if last[1] == start => last[1] = end,
                    _ => runs.push([start, end]),
                }
            }
        }
        runs
    }
}

/// Where the matrices of a batch lie.
#[derive(Clone, Copy)]
pub enum Batch {
    /// This many elements apart.
    Stride(i64),
    /// The address is that of an array of their addresses, on the device.
    Pointers,
}

/// A matrix for each problem of a batch.
#[derive(Clone, Copy)]
pub struct Operand {
    pub matrix: Matrix,
    pub batch: Batch,
}
