//! Launches the kernels of a tuned sampler, which `kernels/fill.cu` has.

use super::divisor::Divisor;
use super::driver::Driver;
use super::embedded::Function;
use super::grid::{Entry, Grid};
use super::launch::{Start, launch};
use super::rows::{Outer, Rows};
use crate::abi::cuplus_rng;
use crate::backend::RawStream;
use crate::backend::fill::{Fill, round_keys};
use crate::base::error::{Result, fail};
use std::ffi::c_void;
use std::ptr;

/// Mirrors the struct in `kernels/fill.cuh`, which explains the fields.
#[repr(C)]
struct Request {
    dst: usize,
    pitch: usize,
    columns: usize,
    rows: usize,
    stride: u64,
    rng: cuplus_rng,
    device_rng: usize,
    positions: u64,
    data: usize,
    parts: Divisor,
    groups: Divisor,
    run: u32,
    spans_a_warp: u32,
    is_aligned: u32,
    outer_axes: u32,
    outer: [Outer; 7],
}

/// # Safety
/// As for `Context::fill`, with its context current. `function` must be the grid's kernel.
#[inline]
pub unsafe fn queue(
    driver: &Driver,
    function: Function,
    fill: &Fill,
    rows: &Rows,
    grid: &Grid,
    start: Start,
    stream: RawStream,
) -> Result {
    let Ok(blocks) = i32::try_from(grid.threads.div_ceil(grid.block)) else {
        fail!(
            INVALID_ARGUMENT,
            "{} rows are too many for one fill",
            rows.count
        );
    };
    let request = Request {
        dst: rows.dst,
        pitch: rows.pitch,
        columns: rows.columns,
        rows: rows.count,
        stride: rows.stride,
        rng: cuplus_rng {
            position: rows.position,
            ..fill.rng
        },
        device_rng: fill.device_rng,
        positions: fill.positions,
        data: fill.data,
        parts: Divisor::new(grid.parts),
        groups: match grid.entry {
            Entry::Small => Divisor::default(),
            _ => Divisor::new(rows.even_rows().div_ceil(grid.spans_a_warp)),
        },
        run: grid.run as u32,
        spans_a_warp: grid.spans_a_warp as u32,
        is_aligned: rows.are_aligned().into(),
        outer_axes: rows.outer.len() as u32,
        outer: std::array::from_fn(|k| rows.outer.get(k).copied().unwrap_or_default()),
    };
    let request = (&raw const request).cast();
    let parameters = fill.values.parameters.as_ptr().cast();
    let (apart, keys);
    let mut arguments: [*const c_void; 3] = match grid.entry {
        Entry::Small => {
            apart = rows.offset_of(grid.run);
            [apart.as_ptr().cast(), parameters, request]
        }
        Entry::Bulk | Entry::Aligned => {
            keys = round_keys(fill.rng.seed);
            [request, parameters, keys.as_ptr().cast()]
        }
        Entry::Indirect => [request, parameters, ptr::null()],
    };
    // The indirect kernel does not wait for the one ahead of it.
    let start = match grid.entry {
        Entry::Indirect => Start::InTurn,
        _ => start,
    };
    let shape = [blocks as u32, grid.block as u32];
    // SAFETY: these are the kernel's parameters, and it writes only the rows and the generator
    // vouched for.
    unsafe { launch(driver, function, shape, start, &mut arguments, stream) }
}
