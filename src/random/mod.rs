//! Random fills: checks a request, takes its place in the sequence, and has a back end run it.

pub mod array;
pub mod array_fill;
pub mod child;
pub mod device_generator;
pub mod generator;
pub mod host;
mod layout;
pub mod marks;
mod plan;
mod sobol;
pub mod standard;
mod table;
mod unit;
pub mod weights;

pub use layout::{Extent, Matrix};
pub use plan::Plan;

use crate::abi::cuplus_rng;
use crate::backend::fill::Fill;
use crate::base::error::{Error, Result, error};
use crate::device::queue::Queue;
use crate::device::runtime;
use crate::memory::{self, Access, DeviceRange};
use generator::Generator;
use smallvec::SmallVec;
use table::Table;

/// Where a fill of device memory draws from.
pub enum Source<'a> {
    /// `None` for the process-wide generator.
    Host(Option<&'a mut cuplus_rng>),
    Device(DeviceRange),
}

/// The memory that a fill works on.
type Ranges = SmallVec<[DeviceRange; 2]>;

/// Queues a fill of device memory.
pub fn fill(extent: Extent, plan: Plan, source: Source, access: Access) -> Result {
    let (seed, positions) = (runtime::get()?.config.seed, extent.positions);
    let generator = match source {
        Source::Device(rng) => return device_generator::fill(rng, extent, plan, access),
        Source::Host(_) if access.is_captured() && positions > 0 => return Err(would_repeat()),
        Source::Host(rng) => Generator::new(rng, seed, positions)?,
    };
    let ranges = find_ranges(&extent, &access)?;
    let Some(layout) = extent.layout else {
        return generator.draw(|_| Ok(()));
    };
    let mut fill = Fill::new(plan.values, layout, positions);
    access.run_kernel(&ranges, |queue| {
        generator.draw(|rng| {
            if let Some(unit) = &plan.unit {
                unit.check_layout(rng.position, &fill.layout)?;
            }
            fill.rng = rng;
            submit(queue, &mut fill, plan.table.as_deref())
        })
    })
}

/// The refusal of a generator in host memory, under capture.
#[cold]
pub fn would_repeat() -> Error {
    error!(
        UNSUPPORTED,
        "the stream is being captured, and each replay would repeat the numbers of a generator in host memory; copy the generator into device memory from cuplus_malloc, and pass that"
    )
}

#[inline(always)]
fn find_ranges(extent: &Extent, access: &Access) -> Result<Ranges> {
    let mut ranges = Ranges::new();
    for span in &extent.spans {
        let range = access.device_range(span.bytes.start, span.bytes.len());
        ranges.push(range.map_err(|cause| match span.name {
            Some(name) => cause.about(format_args!("{name}")),
            None => cause,
        })?);
    }
    Ok(ranges)
}

/// Hands a fill to the back end. The caller holds its arrays and its generator for the queue.
#[inline]
fn submit(queue: &Queue, fill: &mut Fill, table: Option<&Table>) -> Result {
    let table = table.map(|it| it.on_device(queue.context)).transpose()?;
    fill.data = table.map_or(0, |table| table.address);
    if fill.values.sampler.is_none() {
        fill.mark = queue.mark_address()?;
    }
    let fill = &*fill;
    // A sampler's first fill loads its kernels, which takes device memory.
    let launch = || {
        memory::with_room(queue.context, || {
            // SAFETY: the arrays, the table and the generator are aligned device memory, which is
            // kept for this stream.
            queue.submit(|context, raw| unsafe { context.fill(fill, raw) })
        })
    };
    match table {
        Some(table) => memory::use_on(queue, &[table], launch),
        None => launch(),
    }
}
