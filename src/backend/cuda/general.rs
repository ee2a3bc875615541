//! Launches a family's general kernels, which `kernels/general.cu` has. `kernels/strided.cuh` explains
//! the structs and their terms.

use super::divisor::Divisor;
use super::driver::Driver;
use super::embedded::Modules;
use super::grid::Card;
use super::launch::{Start, launch};
use crate::abi::cuplus_rng;
use crate::backend::RawStream;
use crate::backend::fill::Fill;
use crate::backend::layout::{self, ARRAYS, Layout};
use crate::base::element::ElementType;
use crate::base::error::Result;
use crate::distributions::Kernels;
use smallvec::SmallVec;
use std::ffi::c_void;

const THREADS: usize = 256;
/// The kernel counts items and columns in 31 bits.
const MOST_ELEMENTS: usize = 1 << 30;
/// Of a multiprocessor. They limit the blocks that it runs at a time.
const REGISTERS: usize = 65536;
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Axis {
    length: Divisor,
    is_within_row: u32,
    positions: u64,
    bytes: [isize; ARRAYS],
}

#[repr(C)]
struct Array {
    address: usize,
    step: isize,
    jump: isize,
    r#type: u32,
    is_dense: u32,
}

#[repr(C)]
struct Request {
    rng: cuplus_rng,
    device_rng: usize,
    positions: u64,
    mark: usize,
    first_index: u64,
    items: u32,
    steps: u32,
    flat_items: u32,
    columns: u32,
    short_row: Divisor,
    is_in_place: u32,
    rank: u32,
    arrays: [Array; ARRAYS],
    axes: [Axis; 8],
}

impl Request {
    /// For a part of `fill`, after which a generator in device memory moves on by `positions`.
    fn of_elements(fill: &Fill, layout: &Layout, positions: u64, blocks_at_once: usize) -> Self {
        let family = fill.values.family;
        let width = family.compiled(0).width as usize;
        let mut request = Self::new(fill, layout, positions, width);
        // A block's last retries are made by warps that are not full, so it should have many steps. With
        // fewer, the blocks that run together read nearer addresses, which counts where the tries are short.
        let most_steps = match fill.values.sampler {
            Some(_) => 64,
            None if family.methods > 1 => 32,
            None => 32 / width,
        };
        // Where blocks are long there are few, so they should make whole waves.
        let (items, wave) = (request.items as usize, THREADS * blocks_at_once);
        request.steps = items.div_ceil(items.div_ceil(wave * most_steps) * wave) as u32;
        request
    }

    /// The same for `kernels/vectors.cu`, where an item is a row, and `steps` the rows of a block.
    fn of_vectors(fill: &Fill, layout: &Layout, positions: u64, lanes: u32) -> Self {
        let request = Self::new(fill, layout, positions, 1);
        Self {
            items: request.items / request.columns,
            steps: THREADS as u32 / lanes,
            flat_items: 0,
            axes: digits(layout.outer(), 1, 0),
            ..request
        }
    }

    /// For items of `width` elements.
    #[inline]
    fn new(fill: &Fill, layout: &Layout, positions: u64, width: usize) -> Self {
        let values = &fill.values;
        let compiled = values.family.compiled(0);
        let (row, mut outer) = (layout.row(), layout.outer());
        // Short rows would leave most of each item empty, so they are joined where the destination allows.
        let joined = outer.last().filter(|next| {
            !row.length.is_multiple_of(width) && row.runs_into(next) && row.gap(next, 0) == 0
        });
        if joined.is_some() {
            outer = &outer[..outer.len() - 1];
        }
        let columns = row.length * joined.map_or(1, |next| next.length);
        let arrays: [Array; ARRAYS] = std::array::from_fn(|a| {
            let r#type = match a {
                0 => Some(values.arguments.r#type),
                _ => values.arrays[a - 1],
            };
            let (step, jump) = (row.strides[a], joined.map_or(0, |next| row.gap(next, a)));
            Array {
                address: layout.addresses[a],
                step,
                jump,
                r#type: r#type.map_or(0, |it| it as u32),
                is_dense: r#type
                    .is_some_and(|it| it.bytes() as isize == step && jump == 0)
                    .into(),
            }
        });

        // A dense row that does not start on an item's alignment has one more item.
        let starts = outer.iter().fold(layout.addresses[0], |all, axis| {
            all | axis.strides[0] as usize
        });
        let is_skewed =
            arrays[0].is_dense == 1 && !starts.is_multiple_of(width * row.strides[0] as usize);
        let parts = (columns + if is_skewed { width - 1 } else { 0 }).div_ceil(width);
        let items = outer.iter().fold(parts, |items, axis| items * axis.length);
        let own = [
            ElementType::F32,
            ElementType::I32,
            ElementType::I64,
            compiled.real_type,
        ];
        let is_plain = |(a, array): (usize, &Array)| {
            let alignment = width.wrapping_mul(array.step as usize);
            let is_own = a == 0 || own.iter().any(|&it| it as u32 == array.r#type);
            array.r#type == 0
                || (array.is_dense == 1 && is_own && array.address.is_multiple_of(alignment))
        };
        let is_flat = outer.is_empty() && arrays.iter().enumerate().all(is_plain);
        Self {
            rng: cuplus_rng {
                position: fill.rng.position + layout.first,
                ..fill.rng
            },
            device_rng: fill.device_rng,
            positions,
            mark: fill.mark,
            first_index: layout.first,
            items: items as u32,
            steps: 0,
            flat_items: if is_flat { columns / width } else { 0 } as u32,
            columns: columns as u32,
            short_row: joined.map_or_else(Divisor::default, |_| Divisor::new(row.length)),
            is_in_place: layout.addresses[1..].contains(&layout.addresses[0]).into(),
            rank: if outer.is_empty() {
                0
            } else {
                outer.len() as u32 + 1
            },
            arrays,
            axes: digits(outer, parts, row.strides[0]),
        }
    }
}

/// The axes of the items, in the order of the destination's strides. `parts` are those of a row.
fn digits(outer: &[layout::Axis], parts: usize, element_stride: isize) -> [Axis; 8] {
    let mut digits = [Axis::default(); 8];
    if outer.is_empty() {
        return digits;
    }
    let within_row = Axis {
        length: Divisor::new(parts),
        is_within_row: 1,
        ..Default::default()
    };
    let across = outer.iter().map(|axis| Axis {
        length: Divisor::new(axis.length),
        is_within_row: 0,
        positions: axis.step,
        bytes: axis.strides,
    });
    let mut all: SmallVec<[_; 8]> = across.chain([within_row]).collect();
    all.sort_unstable_by_key(|axis| match axis.is_within_row {
        0 => axis.bytes[0].abs(),
        _ => element_stride.abs(),
    });
    digits[..all.len()].copy_from_slice(&all);
    digits
}

/// # Safety
/// As for `Context::fill`, with the context that owns `modules` current.
pub unsafe fn queue(
    driver: &Driver,
    modules: &Modules,
    fill: &Fill,
    card: Card,
    start: Start,
    stream: RawStream,
) -> Result {
    let (values, family) = (&fill.values, fill.values.family);
    let arguments: *const c_void = (&raw const values.arguments).cast();
    let find = |module, index, name: &str, kind: &str| {
        modules.function(driver, module, index, || {
            format!("cuplus_fill_{name}_{kind}")
        })
    };
    let run = |function, parameters, request: &Request, items_a_block: u32| {
        let shape = [request.items.div_ceil(items_a_block), THREADS as u32];
        let mut arguments = [std::ptr::from_ref(request).cast(), parameters];
        // SAFETY: these are the kernel's parameters, and it touches only the arrays, the generator and
        // the mark vouched for.
        unsafe { launch(driver, function, shape, start, &mut arguments, stream) }
    };

    if let Some(module) = family.module {
        // The kernel for arrays also serves a tuned sampler's strided fills.
        let (function, parameters) = match values.sampler.map(|it| (it.name, it.kernels)) {
            Some((name, Kernels::General(index))) => (
                find(module, index, name, "fixed")?,
                values.parameters.as_ptr().cast(),
            ),
            _ => (find(module, 0, family.name, "varying")?, arguments),
        };
        let resident = (REGISTERS / (THREADS * function.registers.next_multiple_of(8))).clamp(1, 8);
        let queue_elements = |layout: &Layout, positions| {
            let request =
                Request::of_elements(fill, layout, positions, card.multiprocessors * resident);
            let items_a_block = request.steps * THREADS as u32;
            run(function, parameters, &request, items_a_block)
        };
        if !family.distribution.is_vector {
            return in_parts(&fill.layout, fill.positions, queue_elements);
        }
        let elements = fill.layout.joined(values.arguments.r#type.bytes());
        in_parts(&elements, 0, queue_elements)?;
    }

    let module = family.vectors_module.expect("it has one or the other");
    let function = find(module, 0, family.name, "vectors")?;
    let lanes = family.compiled(0).lanes.expect("it makes vectors");
    in_parts(&fill.layout, fill.positions, |layout, positions| {
        let request =
            Request::of_vectors(fill, layout, positions, lanes(layout.row().length as u32));
        run(function, arguments, &request, request.steps)
    })
}

/// Calls `queue` for each part that a kernel can count. Only the last is given the `positions` by
/// which a generator in device memory moves on.
fn in_parts(layout: &Layout, positions: u64, queue: impl Fn(&Layout, u64) -> Result) -> Result {
    if layout.elements() <= MOST_ELEMENTS {
        return queue(layout, positions);
    }
    let parts = layout.parts(MOST_ELEMENTS);
    let (last, others) = parts.split_last().expect("it is not empty");
    others.iter().try_for_each(|part| queue(part, 0))?;
    queue(last, positions)
}
