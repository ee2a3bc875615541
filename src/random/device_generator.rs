//! Fills from a generator in device memory, whose position only the device knows.

use super::{Extent, Plan, marks};
use crate::abi::cuplus_rng;
use crate::backend::fill::{Advance, Fill, Recording};
use crate::base::error::{Result, fail};
use crate::base::os;
use crate::device::queue::Queue;
use crate::memory::{self, Access, DeviceRange, Location, Reach};
use std::ops::Range;

/// Gives the generator at `address` if it lies in device memory.
#[inline]
pub fn find(address: usize, access: &Access) -> Result<Option<DeviceRange>> {
    // Asking the driver would add a twentieth to the time that a fill takes to queue.
    if address == 0 || os::is_on_this_stack(address) {
        return Ok(None);
    }
    let location = access.classify(address, size_of::<cuplus_rng>());
    match location.map_err(|cause| cause.about(format_args!("the generator")))? {
        Location::Device(range) if range.reach != Reach::Managed => Ok(Some(range)),
        _ => Ok(None),
    }
}

/// Checks a fill from the generator at `rng`, and queues it.
pub fn fill(rng: DeviceRange, extent: Extent, plan: Plan, access: Access) -> Result {
    let (address, positions) = (rng.address, extent.positions);
    check_aligned(address)?;
    let advance = |stream: &Queue, advance| {
        memory::with_room(stream.context, || {
            // SAFETY: the generator is aligned device memory, which is kept for this stream, and
            // any record is the queue's.
            stream.submit(|context, raw| unsafe { context.advance(advance, raw) })
        })
    };
    let mut ranges = super::find_ranges(&extent, &access)?;
    ranges.push(rng);
    let is_spanned =
        |dst: &Range<usize>| address < dst.end && dst.start < address + size_of::<cuplus_rng>();
    if extent
        .spans
        .first()
        .is_some_and(|dst| is_spanned(&dst.bytes))
    {
        fail!(
            INVALID_ARGUMENT,
            "the generator lies in the memory that the fill spans"
        );
    }
    if let (Some(unit), Some(layout)) = (plan.unit, &extent.layout) {
        unit.check_on_device(layout, positions)?;
    }
    access.run_kernel(&ranges, |queue| {
        if let Some(unit) = plan.unit.filter(|_| positions > 0) {
            let mut align = Advance {
                multiple: unit.length(),
                ..Advance::by(address, positions)
            };
            // The sampler marks the elements, and only this move learns the position to report them.
            if let Some(layout) = &extent.layout
                && unit.excludes(layout.first)
            {
                align.mark = marks::of_point_0(layout.first);
                align.record = queue.mark_address()?;
            }
            advance(queue, align)?;
        }
        match extent.layout {
            Some(layout) => {
                let mut fill = Fill::new(plan.values, layout, positions);
                fill.device_rng = address;
                fill.recording = match queue.capture() {
                    None => Recording::None,
                    Some(capture) if capture.is_ours => Recording::Ours,
                    Some(_) => Recording::Callers,
                };
                super::submit(queue, &mut fill, plan.table.as_deref())
            }
            None if positions > 0 => advance(queue, Advance::by(address, positions)),
            None => Ok(()),
        }
    })
}

pub fn check_aligned(address: usize) -> Result {
    if !address.is_multiple_of(align_of::<cuplus_rng>()) {
        fail!(
            INVALID_ARGUMENT,
            "the generator at {address:#x} is device memory, and not aligned to 8 bytes"
        );
    }
    Ok(())
}
