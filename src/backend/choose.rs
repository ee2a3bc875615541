//! A checked call of `cuplus_choose`, as the back ends take it.

use crate::abi::{CUPLUS_CHOOSE_DISTINCT, cuplus_choose_method, cuplus_rng};
use crate::base::element::ElementType;

/// The weights whose sum is kept as one number. Mirrors `GROUP` in src/choose/inversion.hpp.
pub const GROUP: usize = 16;

/// A leading axis: its length, and what a step along it adds to two addresses and to the position.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Axis {
    pub length: usize,
    pub weights: isize,
    pub dst: isize,
    pub positions: u64,
}

/// Mirrors `Choice` in src/choose/choice.hpp. The destination is not empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Choice {
    /// 2^128 / `k`, rounded up, modulo 2^128.
    pub stratum: u128,
    /// The address of the first weight, or 0 for `n` equal ones, whose method is not INDEPENDENT.
    pub weights: usize,
    pub dst: usize,
    /// The length of a row of weights, and of a row of indices.
    pub n: usize,
    pub k: usize,
    /// What is added to each index that is not a mark.
    pub first: i64,
    /// The bytes between neighbours in a row.
    pub weights_step: isize,
    pub dst_step: isize,
    /// There are `rows` rows of weights, and each is broadcast to `repeats` rows of indices.
    pub rows: usize,
    pub repeats: usize,
    /// All bytes from the start up to the end may be read, also those between the weights.
    pub readable_start: usize,
    pub readable_end: usize,
    /// Both are 0 for plain weights. The second is log2(e) / temperature.
    pub temperature: f64,
    pub log2_factor: f64,
    pub rng: cuplus_rng,
    pub method: cuplus_choose_method,
    pub r#type: ElementType,
    pub index_bytes: u32,
    /// The `inner` axes before `repeat_rank` count repeats, and those from there up to `rank` count
    /// rows, each from the innermost on. The outermost of each kind stands apart, or is all zeros.
    pub repeat_rank: u32,
    pub rank: u32,
    pub outer_repeat: Axis,
    pub outer_row: Axis,
    pub inner: [Axis; 6],
}

impl Choice {
    /// The number of indices, which is also that of the positions that they take.
    pub fn indices(&self) -> usize {
        self.rows * self.repeats * self.k
    }

    /// Whether the indices come from ranking every weight, anew for each row of indices.
    pub fn ranks_weights(&self) -> bool {
        self.weights != 0 && self.method == CUPLUS_CHOOSE_DISTINCT
    }
}

/// The addresses that a queued call needs beside its arrays.
#[derive(Clone, Copy)]
pub struct Resources {
    /// As many bytes as the back end asked for, aligned to 16.
    pub scratch: usize,
    /// A generator that is read in place of `Choice::rng` and then advanced, or 0.
    pub device_rng: usize,
    /// The `Mark` that a bad row is reported in.
    pub mark: usize,
}
