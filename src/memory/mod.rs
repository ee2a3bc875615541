//! Device and pinned memory. `docs/memory.md` states the rules, and `heap` how they are kept.

mod access;
mod freed_ranges;
mod graph_memory;
mod heap;
mod other_copies;
pub mod pinned;
mod pinned_ranges;
mod pointer;
mod pool;
mod scratch;
mod unpooled;
mod unpooled_holds;

pub use access::{Access, classify_on, use_on};
pub use pointer::{
    DeviceRange, Location, Reach, are_plainly_host, check_for_cpu, check_host, classify,
    device_range, not_device_memory,
};
pub use scratch::with_scratch;

use crate::abi::{cuplus_memory_counters, cuplus_stream};
use crate::backend::Memory;
use crate::base::error::{Error, Result, error};
use crate::base::os::Uncancellable;
use crate::device::context::Context;
use crate::device::queue::Queue;
use crate::device::stream::{self, Stream};
use crate::device::{capture, deferred, runtime};
use heap::size::Tier;
use pool::{Caller, Found, unless_out_of_memory};
use std::sync::Arc;

/// More than any address space holds, and small enough that no size here overflows.
const LARGEST: usize = 1 << 47;

/// Gives 0 for no bytes.
#[inline(always)]
pub fn allocate(bytes: usize, handle: cuplus_stream) -> Result<usize> {
    let runtime = runtime::get()?;
    if (1..=LARGEST).contains(&bytes)
        && let Some(address) = pool::allocate_at_once(runtime, bytes, handle)
    {
        return Ok(address);
    }
    allocate_slowly(bytes, handle)
}

#[inline(never)]
fn allocate_slowly(bytes: usize, handle: cuplus_stream) -> Result<usize> {
    let _uncancellable = Uncancellable::new();
    if bytes == 0 {
        return stream::named(handle).map(|_| 0);
    }
    allocate_for(bytes, &stream::resolve(handle)?, Some(handle))
}

/// Allocates for the library's own use. `bytes` is not 0.
pub fn allocate_on(bytes: usize, stream: &Arc<Stream>) -> Result<usize> {
    allocate_for(bytes, stream, None)
}

fn allocate_for(
    bytes: usize,
    stream: &Arc<Stream>,
    handle: Option<cuplus_stream>,
) -> Result<usize> {
    let config = &runtime::get()?.config;
    if bytes > config.memory_limit.unwrap_or(LARGEST).min(LARGEST) {
        return Err(out_of_memory(bytes, stream.context)?);
    }
    capture::release_finished();
    loop {
        let address = if config.pool {
            pool::allocate(bytes, stream, handle)?
        } else {
            unpooled::allocate(bytes, stream.context)?
        };
        match address {
            Some(address) => return Ok(address),
            // The attempt's waits may have let the last launch of a destroyed graph finish.
            None if capture::release_finished() => {}
            None => return Err(out_of_memory(bytes, stream.context)?),
        }
    }
}

fn out_of_memory(bytes: usize, context: &Context) -> Result<Error> {
    let device = context.device();
    let cuplus_memory_counters {
        live_bytes,
        cached_bytes,
        ..
    } = stats(device)?;
    let free = context.free_bytes()?;
    let config = &runtime::get()?.config;
    let rounded = Some(Tier::of(bytes).round(bytes.min(LARGEST)))
        .filter(|&size| config.pool && size > bytes)
        .map_or(String::new(), |size| {
            format!(" (a block of {size} after rounding)")
        });
    let limit = config.memory_limit.map_or(String::new(), |limit| {
        format!("; CUPLUS_MEMORY_LIMIT is {limit}")
    });
    Ok(error!(
        OUT_OF_MEMORY,
        "out of memory on device {device}: {bytes} bytes asked{rounded}, {live_bytes} live, {cached_bytes} cached, {free} free{limit}"
    ))
}

/// Waits for whatever still uses a device's freed blocks, and gives back every idle segment.
pub fn trim(device: usize) -> Result {
    // A graph whose end was deferred lets go of its memory only after this.
    deferred::retry(device);
    capture::release_finished();
    pool::trim(device, Caller::Program)
}

/// Destroys a stream. A later one takes over its share of the cache.
pub fn destroy_stream(handle: cuplus_stream) -> Result {
    stream::destroy(handle).map(|stream| pool::forget_stream(&stream))
}

/// Runs work for which the driver needs device memory, and again without our cache if it ran out.
pub fn with_room<T>(context: &Context, work: impl Fn() -> Result<T>) -> Result<T> {
    let again = || {
        capture::release_finished();
        pool::trim(context.device(), Caller::Library).and_then(|()| work())
    };
    unless_out_of_memory(work())?.map_or_else(again, Ok)
}

/// Frees a pooled block with no driver call at all, which makes it safe in finalizers and at exit.
#[inline(always)]
pub fn free(address: usize) -> Result {
    runtime::get()?;
    if pool::free(address) {
        Ok(())
    } else {
        free_other(address)
    }
}

#[inline(never)]
fn free_other(address: usize) -> Result {
    /// `cudaErrorCudartUnloading`: the process is exiting, and the driver has freed everything.
    const UNLOADING: u32 = 4;
    let interior = |start: usize| {
        error!(
            INVALID_POINTER,
            "{address:#x} is {} bytes into an allocation, not its start",
            address - start
        )
    };
    if address == 0 {
        return Ok(());
    }
    let _uncancellable = Uncancellable::new();
    match pool::find(address) {
        Found::Live { start, .. } if start != address => Err(interior(start)),
        Found::Live { .. } | Found::Unallocated => Err(pointer::not_allocated(address)),
        Found::Outside => match unpooled_holds::locate(address) {
            Ok(Some(it)) if it.region.memory == Memory::Pinned => Err(not_device_memory(address)),
            Ok(Some(it)) if it.region.start != address => Err(interior(it.region.start)),
            Ok(Some(_)) if other_copies::have_pooled(address) => Err(error!(
                INVALID_POINTER,
                "{address:#x} belongs to another copy of this library in the process, which must free it"
            )),
            Ok(Some(located)) => unpooled::free(&located),
            Ok(None) => Err(not_device_memory(address)),
            Err(error) if error.cuda_code() == UNLOADING => Ok(()),
            Err(error) => Err(error),
        },
    }
}

/// Declares that work which the library did not queue uses the block at `address`.
pub fn record_use(address: usize, handle: cuplus_stream) -> Result {
    let named = Queue::named(handle)?;
    if address == 0 {
        return Ok(());
    }
    let _frozen = pinned::freeze([(address, 1)]);
    match classify_on(named.as_ref(), address, 1)? {
        Location::Device(range) => {
            let queue = named.map_or_else(|| Queue::default_of(range.context), Ok)?;
            access::record_use(&range, &queue)
        }
        Location::Host { pinned: 0 } => Err(not_device_memory(address)),
        Location::Host { .. } => {
            let queue = named.map_or_else(|| Queue::default_of(Context::current()?), Ok)?;
            pinned::record_use(address, 1, &queue);
            Ok(())
        }
    }
}

pub fn stats(device: usize) -> Result<cuplus_memory_counters> {
    let pool = pool::device_pool(device)?;
    capture::release_finished();
    pool::forget_dead_contexts();
    unpooled::forget_stale()?;
    Ok(pool.ledger.stats())
}
