//! A fill as the kernels of a tuned sampler see it: rows whose elements lie side by side.

use super::divisor::Divisor;
use crate::backend::fill::Fill;
use crate::base::error::{Result, fail};
use crate::distributions::Sampler;

/// What one thread makes at a time.
pub const VECTOR_BYTES: usize = 16;

/// After each run of `rows` rows, the address and the position jump by these. Mirrors the struct in
/// `kernels/fill.cuh`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Outer {
    bytes: isize,
    positions: u64,
    rows: Divisor,
}

pub struct Rows {
    pub sampler: &'static Sampler,
    pub element_bytes: usize,
    /// Of the first element. For a generator in device memory, the position is added to that one's.
    pub dst: usize,
    pub position: u64,
    pub columns: usize,
    pub count: usize,
    /// The bytes and the positions from one row to the next. The first wraps if it is negative.
    pub pitch: usize,
    pub stride: u64,
    /// For more than two axes. The innermost comes first.
    pub outer: Vec<Outer>,
}

impl Rows {
    #[inline]
    pub fn of(fill: &Fill, sampler: &'static Sampler) -> Result<Self> {
        let (layout, element_bytes) = (&fill.layout, fill.values.arguments.r#type.bytes());
        // Elements with gaps between them are each a row.
        let (columns, axes) = match layout.row() {
            row if row.strides[0] == element_bytes as isize => (row.length, layout.outer()),
            _ => (1, &layout.axes[..]),
        };
        let mut rows = Self {
            sampler,
            element_bytes,
            dst: layout.addresses[0],
            position: fill.rng.position + layout.first,
            columns,
            count: axes.last().map_or(1, |axis| axis.length),
            pitch: axes.last().map_or(0, |axis| axis.strides[0] as usize),
            stride: axes.last().map_or(columns as u64, |axis| axis.step),
            outer: Vec::new(),
        };
        for pair in axes.windows(2).rev() {
            let (outer, inner) = (&pair[0], &pair[1]);
            rows.outer.push(Outer {
                bytes: inner.gap(outer, 0),
                positions: outer.step - inner.step * inner.length as u64,
                rows: Divisor::new(rows.count),
            });
            rows.count *= outer.length;
            if rows.count > i32::MAX as usize {
                fail!(
                    INVALID_ARGUMENT,
                    "over 2^31 rows are too many for one fill of more than two axes"
                );
            }
        }
        Ok(rows)
    }

    /// The rows from one step of an outer axis to the next.
    pub fn even_rows(&self) -> usize {
        self.outer
            .first()
            .map_or(self.count, |it| it.rows.by as usize)
    }

    /// The rows in one step of the outermost axis. Moving on by a multiple of this many rows adds the
    /// same bytes and positions, whichever row it starts from.
    pub fn period(&self) -> usize {
        self.outer.last().map_or(1, |it| it.rows.by as usize)
    }

    /// The bytes and the positions from the first row to this one. Both may wrap.
    pub fn offset_of(&self, row: usize) -> [u64; 2] {
        let inner = (self.pitch as u64, self.stride, row);
        let outer = (self.outer.iter())
            .map(|it| (it.bytes as u64, it.positions, row / it.rows.by as usize));
        outer.chain([inner]).fold([0; 2], |sum, axis| {
            let (bytes, positions, steps) = axis;
            let on = |sum: u64, each: u64| sum.wrapping_add(each.wrapping_mul(steps as u64));
            [on(sum[0], bytes), on(sum[1], positions)]
        })
    }

    /// Whether each row is whole vectors, at an address that suits the aligned kernel.
    pub fn are_aligned(&self) -> bool {
        // A flat fill that starts inside a cache line gains more from the bulk kernel's aligning.
        const CACHE_LINE: usize = 128;
        let bytes = |positions: u64| (positions as usize).wrapping_mul(self.element_bytes);
        let jumps = self
            .outer
            .iter()
            .map(|it| it.bytes as usize | bytes(it.positions));
        let apart = match self.count {
            1 => 0,
            _ => jumps.fold(self.pitch | bytes(self.stride), |all, jump| all | jump),
        };
        let row_bytes = self.columns * self.element_bytes;
        (self.dst | apart | row_bytes).is_multiple_of(VECTOR_BYTES)
            && (self.count > 1 || self.dst.is_multiple_of(CACHE_LINE))
            && row_bytes / VECTOR_BYTES <= i32::MAX as usize
    }
}
