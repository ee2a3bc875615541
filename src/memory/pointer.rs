//! Finds out what a caller's range is, and checks it.

use super::pool::{self, Found, PooledBlock};
use super::unpooled_holds::{self, Located};
use super::{freed_ranges, pinned_ranges};
use crate::backend::Memory;
use crate::base::error::{Error, Result, error, fail};
use crate::base::os;
use crate::device::context::Context;
use crate::device::runtime;
use crate::device::stream::Stream;

/// From this size a system call is cheap beside the copy, so every pageable range is looked at.
const ALWAYS_PROBE_BYTES: usize = 1 << 20;
/// The same beside the work of a fill on the CPU.
const PROBE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Location {
    Device(DeviceRange),
    /// The first `pinned` bytes are pinned, and the rest may not be.
    Host {
        pinned: usize,
    },
}

impl Location {
    /// Fails unless the range at `address` is device memory.
    #[inline]
    pub(super) fn device_range(self, address: usize) -> Result<DeviceRange> {
        match self {
            Self::Device(range) => Ok(range),
            Self::Host { .. } => Err(not_device_memory(address)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct DeviceRange {
    pub address: usize,
    pub context: &'static Context,
    pub reach: Reach,
    pub(super) origin: Origin,
}

impl DeviceRange {
    /// Fails where a kernel on `stream` would fault on the range.
    pub(super) fn check_reached_by(&self, stream: &Stream) -> Result {
        if self.reach == Reach::Context && self.context != stream.context {
            fail!(
                INVALID_ARGUMENT,
                "the memory and the stream belong to different contexts"
            );
        }
        Ok(())
    }
}

/// The allocation that a range was found in.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Pool(PooledBlock),
    Driver(Located),
    /// An allocation node of a graph, which owns the memory.
    Graph,
}

/// Whose kernels may touch device memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Those of its context and of that context's peers.
    Context,
    /// Stream-ordered and mapped memory: those of the devices that its owner has allowed.
    Granted,
    /// All, and the CPU too.
    Managed,
}

/// What a range that is not empty lies in.
pub fn classify(address: usize, bytes: usize) -> Result<Location> {
    if address == 0 {
        fail!(INVALID_ARGUMENT, "a pointer to {bytes} bytes is NULL");
    }
    let within = |start: usize, size: usize| match (start + size).saturating_sub(address) {
        left if bytes > left => Err(error!(
            OUT_OF_BOUNDS,
            "{bytes} bytes into an allocation with {left} left"
        )),
        _ => Ok(()),
    };
    runtime::get()?;
    match pool::find(address) {
        Found::Live {
            start,
            asked,
            block,
        } => {
            return within(start, asked).map(|()| {
                Location::Device(DeviceRange {
                    address,
                    context: block.context(),
                    origin: Origin::Pool(block),
                    reach: Reach::Context,
                })
            });
        }
        Found::Unallocated => return Err(not_allocated(address)),
        Found::Outside => {}
    }
    let located = unpooled_holds::locate(address)?;
    let pinned = match located {
        Some(Located { region, .. }) if region.memory == Memory::Pinned => {
            if pinned_ranges::is_allocation(region.start)? {
                within(region.start, region.bytes)?;
            }
            bytes.min((region.start + region.bytes).saturating_sub(address))
        }
        Some(located @ Located { region, .. }) => {
            within(region.start, region.bytes)?;
            let reach = match (region.memory, region.context) {
                (Memory::Managed, _) => Reach::Managed,
                (_, Some(_)) => Reach::Context,
                (_, None) => check_mapped(address, bytes).map(|()| Reach::Granted)?,
            };
            return Ok(Location::Device(DeviceRange {
                address,
                context: Context::of_region(&region)?,
                origin: Origin::Driver(located),
                reach,
            }));
        }
        None => 0,
    };
    if pinned < bytes
        && (pinned > 0 || bytes >= ALWAYS_PROBE_BYTES || freed_ranges::contains(address))
    {
        check_host(address, bytes)?;
    }
    Ok(Location::Host { pinned })
}

/// Fails unless both ends of a range lie in the mapped part of their reservation.
fn check_mapped(address: usize, bytes: usize) -> Result {
    for end in [address, address + (bytes - 1)] {
        if !runtime::get()?.backend.is_mapped(end)? {
            fail!(
                OUT_OF_BOUNDS,
                "the {bytes} bytes at {address:#x} reach addresses that are reserved, but not mapped"
            );
        }
    }
    Ok(())
}

/// Fails unless both ends of a range are memory that the CPU can read.
pub fn check_host(address: usize, bytes: usize) -> Result {
    if address.checked_add(bytes).is_none() || !os::is_readable(address, bytes) {
        fail!(
            INVALID_POINTER,
            "the {bytes} bytes at {address:#x} are neither host memory nor a live allocation; were they freed?"
        );
    }
    Ok(())
}

/// Without the pool, the library does not know its allocations by their addresses.
#[inline]
fn is_unpooled() -> bool {
    runtime::running().is_some_and(|runtime| !runtime.config.pool)
}

/// True only if `check_for_cpu` would pass small ranges at these addresses, and nearly always then.
/// Takes no lock.
#[inline]
pub fn are_plainly_host<const N: usize>(addresses: [usize; N]) -> bool {
    let is_plain = |&address: &usize| address != 0 && !pool::may_contain(address);
    addresses.iter().all(is_plain) && !is_unpooled()
}

/// Refuses a range that the CPU must not touch, as far as that can be told without the driver.
/// Starts nothing.
#[inline]
pub fn check_for_cpu(what: &str, address: usize, bytes: usize) -> Result {
    if bytes < PROBE_BYTES && are_plainly_host([address]) {
        return Ok(());
    }
    check_closely(what, address, bytes)
}

#[inline(never)]
fn check_closely(what: &str, address: usize, bytes: usize) -> Result {
    if address == 0 {
        fail!(INVALID_ARGUMENT, "a pointer to {bytes} bytes is NULL");
    }
    if runtime::is_running() && pool::contains(address) {
        fail!(
            INVALID_POINTER,
            "{what} must be in host memory, and {address:#x} is device memory"
        );
    }
    if (bytes >= PROBE_BYTES || is_unpooled()) && check_host(address, bytes).is_err() {
        fail!(
            INVALID_POINTER,
            "{what} must be in host memory, and the CPU cannot read the {bytes} bytes at {address:#x}"
        );
    }
    Ok(())
}

pub fn not_allocated(address: usize) -> Error {
    error!(
        INVALID_POINTER,
        "{address:#x} is in no live allocation: it was freed, or lies past the end of one"
    )
}

pub fn not_device_memory(address: usize) -> Error {
    error!(
        INVALID_POINTER,
        "{address:#x} is not device memory: it is a host pointer, or was freed"
    )
}

/// As `classify`, for a range that must be device memory.
pub fn device_range(address: usize, bytes: usize) -> Result<DeviceRange> {
    classify(address, bytes)?.device_range(address)
}
