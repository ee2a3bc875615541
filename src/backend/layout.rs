//! Where a fill's elements lie, in memory and in the sequence.

use crate::distributions::MAX_PARAMETERS;
use smallvec::{SmallVec, smallvec};

/// The destination, and then the parameters: the real ones first.
pub const ARRAYS: usize = 1 + MAX_PARAMETERS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub length: usize,
    /// The positions from one element to the next.
    pub step: u64,
    /// The same in bytes, for each array.
    pub strides: [isize; ARRAYS],
}

impl Axis {
    /// For a fill whose only array is its destination.
    #[inline]
    pub fn of_destination(length: usize, step: u64, stride: isize) -> Self {
        let strides = [stride, 0, 0, 0, 0];
        Self {
            length,
            step,
            strides,
        }
    }

    /// Whether `outer` goes on in the sequence where this axis ends.
    pub fn runs_into(&self, outer: &Self) -> bool {
        self.step.checked_mul(self.length as u64) == Some(outer.step)
    }

    /// How far array `a` jumps in memory between the end of this axis and the next step of `outer`.
    pub fn gap(&self, outer: &Self, a: usize) -> isize {
        outer.strides[a].wrapping_sub(self.strides[a].wrapping_mul(self.length as isize))
    }
}

/// The elements of a fill that is not empty.
#[derive(Clone, Debug)]
pub struct Layout {
    /// How far into the call's positions the first element lies. It is above 0 for a shard.
    pub first: u64,
    /// Of the first element of each array.
    pub addresses: [usize; ARRAYS],
    /// The outermost first. The last is a row: its step is 1, and it alone may have the length 1.
    pub axes: SmallVec<[Axis; 2]>,
}

impl Layout {
    #[inline]
    pub fn flat(dst: usize, count: usize, element_bytes: usize) -> Self {
        Self {
            first: 0,
            addresses: [dst, 0, 0, 0, 0],
            axes: smallvec![Axis::of_destination(count, 1, element_bytes as isize)],
        }
    }

    /// Joins the axes that go on from each other, in the sequence and in all arrays.
    pub fn new(
        first: u64,
        addresses: [usize; ARRAYS],
        given: impl Iterator<Item = Axis>,
        element_bytes: usize,
    ) -> Self {
        let mut axes = SmallVec::<[Axis; 2]>::new();
        for axis in given.filter(|axis| axis.length > 1) {
            match axes.last_mut() {
                Some(outer)
                    if axis.runs_into(outer) && (0..ARRAYS).all(|a| axis.gap(outer, a) == 0) =>
                {
                    let length = outer.length * axis.length;
                    *outer = Axis { length, ..axis };
                }
                _ => axes.push(axis),
            }
        }
        if axes.last().is_none_or(|last| last.step != 1) {
            axes.push(Axis::of_destination(1, 1, element_bytes as isize));
        }
        Self {
            first,
            addresses,
            axes,
        }
    }

    /// As `new`, for a fill whose rows are vectors. The last axis stays as it is.
    pub fn of_vectors(
        first: u64,
        addresses: [usize; ARRAYS],
        given: impl Iterator<Item = Axis>,
    ) -> Self {
        let mut axes: SmallVec<[Axis; 2]> = given.collect();
        let row = axes.pop().expect("a vector has an axis");
        axes.retain(|axis| axis.length > 1);
        axes.push(row);
        Self {
            first,
            addresses,
            axes,
        }
    }

    /// The elements of a layout of vectors, in the same order, with as few axes as they allow.
    pub fn joined(&self, element_bytes: usize) -> Self {
        let axes = self.axes.iter().copied();
        Self::new(self.first, self.addresses, axes, element_bytes)
    }

    #[inline]
    pub fn row(&self) -> &Axis {
        self.axes.last().expect("there is always a row")
    }

    /// The axes before the last.
    #[inline]
    pub fn outer(&self) -> &[Axis] {
        &self.axes[..self.axes.len() - 1]
    }

    #[inline]
    pub fn elements(&self) -> usize {
        self.axes.iter().map(|axis| axis.length).product()
    }

    /// The same elements in parts of at most `most`, for a kernel that counts in 32 bits.
    pub fn parts(&self, most: usize) -> Vec<Self> {
        let axis = self.axes.iter().position(|axis| axis.length > 1);
        let Some(k) = axis.filter(|_| self.elements() > most) else {
            return vec![self.clone()];
        };
        let (mut front, mut back, axis) = (self.clone(), self.clone(), self.axes[k]);
        // A power of two keeps the second part as well aligned as the first.
        let cut = axis.length.next_power_of_two() / 2;
        (front.axes[k].length, back.axes[k].length) = (cut, axis.length - cut);
        back.first += cut as u64 * axis.step;
        for (address, stride) in back.addresses.iter_mut().zip(axis.strides) {
            *address = address.wrapping_add_signed(cut as isize * stride);
        }
        [front.parts(most), back.parts(most)].concat()
    }
}
