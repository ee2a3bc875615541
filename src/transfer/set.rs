//! Sets of device memory to a byte or a pattern.

use super::extent::extent;
use crate::backend::set::{LONGEST_PATTERN, Pattern, Set};
use crate::base::error::{Result, fail};
use crate::memory::{self, Access, Location, Reach};

/// Queues setting device memory to one byte.
pub fn set(dst: usize, value: u8, bytes: usize, access: Access) -> Result {
    if bytes == 0 {
        return Ok(());
    }
    let set = Set::flat(dst, bytes, Pattern::new(&[value]));
    let range = access.device_range(dst, bytes)?;
    access.run(&[range], |queue| {
        // SAFETY: the range is device memory, which is kept for this stream.
        queue.submit(|context, raw| unsafe { context.set(&set, raw) })
    })
}

/// Queues setting `rows` rows of device memory to `columns` copies each of a pattern.
///
/// # Safety
/// If `pattern` is host memory, it must be readable for `pattern_bytes`.
pub unsafe fn set_pattern(
    dst: usize,
    pitch: usize,
    (pattern, pattern_bytes): (usize, usize),
    columns: usize,
    rows: usize,
    access: Access,
) -> Result {
    if !(1..=LONGEST_PATTERN).contains(&pattern_bytes) {
        fail!(
            INVALID_ARGUMENT,
            "pattern_bytes is {pattern_bytes}, and must be from 1 to {LONGEST_PATTERN}"
        );
    }
    if columns == 0 || rows == 0 {
        return Ok(());
    }
    let Some(row_bytes) = columns.checked_mul(pattern_bytes) else {
        fail!(
            INVALID_ARGUMENT,
            "{columns} patterns of {pattern_bytes} bytes are more than any memory holds"
        );
    };
    let bytes = extent("pitch", pitch, row_bytes, rows)?;
    // SAFETY: the caller's promise.
    let pattern = unsafe { read_pattern(pattern, pattern_bytes)? };
    let range = access.device_range(dst, bytes)?;
    let set = if bytes == row_bytes * rows {
        Set::flat(dst, bytes, pattern)
    } else {
        Set {
            dst,
            pitch,
            row_bytes,
            rows,
            pattern,
        }
    };
    access.run_kernel(&[range], |queue| {
        // The first set that needs the kernel loads it, which takes device memory.
        memory::with_room(queue.context, || {
            // SAFETY: the rows are device memory, which is kept for this stream.
            queue.submit(|context, raw| unsafe { context.set(&set, raw) })
        })
    })
}

/// # Safety
/// As for `set_pattern`.
unsafe fn read_pattern(address: usize, bytes: usize) -> Result<Pattern> {
    let location = memory::classify(address, bytes);
    match location.map_err(|cause| cause.about(format_args!("the pattern")))? {
        Location::Device(range) if range.reach != Reach::Managed => fail!(
            INVALID_POINTER,
            "the pattern at {address:#x} is device memory, and must be host memory"
        ),
        // SAFETY: the caller's promise, and it is not NULL.
        _ => Ok(Pattern::new(unsafe {
            std::slice::from_raw_parts(address as *const u8, bytes)
        })),
    }
}
