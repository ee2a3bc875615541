//! Devices and the device pool.

use super::boundary::{checked, checked_into};
use crate::abi::*;
use crate::device::context::Context;
use crate::device::{self, lease, peer, runtime, stream};
use std::time::Duration;

/// Counts the devices. Their ordinals are the driver's, from 0. The host back end has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_count(count: *mut i32) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_count", count, || {
            Ok(runtime::get()?.backend.device_count() as i32)
        })
    }
}

/// Describes a device, without starting it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_properties(
    info: *mut cuplus_device_info,
    device: i32,
) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_properties", info, || {
            device::properties(device::resolve(device)?)
        })
    }
}

/// Gives the memory that the driver has free on a device, which it starts. The library's cache is
/// not counted as free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_free_bytes(bytes: *mut u64, device: i32) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_free_bytes", bytes, || {
            Ok(device::context(device)?.free_bytes()? as u64)
        })
    }
}

/// Makes the device's primary context this thread's current one, as `cudaSetDevice` does, so that
/// stream 0 and the original calls work there. `device` is an ordinal.
#[unsafe(no_mangle)]
pub extern "C" fn cuplus_device_select(device: i32) -> cuplus_status {
    checked("cuplus_device_select", || {
        Context::primary(device::ordinal(device)?)?.make_current()
    })
}

/// Gives the device of this thread's context, else the default device. Starts no device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_current(device: *mut i32) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_current", device, || {
            Ok(device::current()? as i32)
        })
    }
}

/// Waits for all work in the device's primary context. `CUPLUS_CURRENT_DEVICE` stands for the
/// thread's context. CUDA forbids the wait during a capture in the context: the call is refused if
/// the captured stream has a handle, and otherwise spoils the capture.
#[unsafe(no_mangle)]
pub extern "C" fn cuplus_device_synchronize(device: i32) -> cuplus_status {
    checked("cuplus_device_synchronize", || {
        stream::synchronize_all(device::context(device)?)
    })
}

/// Gives the device's own non-blocking stream, the same one every time. The library owns it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_stream(
    stream: *mut cuplus_stream,
    device: i32,
) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_stream", stream, || {
            stream::cached(device::context(device)?)
        })
    }
}

/// Gives 1 if `device` can reach the memory of `peer` directly, else 0, as for a device and itself.
/// Starts no device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_can_access_peer(
    can: *mut i32,
    device: i32,
    peer: i32,
) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_can_access_peer", can, || {
            peer::is_possible(device::resolve(device)?, device::resolve(peer)?).map(i32::from)
        })
    }
}

/// Turns on peer access for every pair of the pool that allows it, which starts those devices.
/// Otherwise a pair gets it when a copy or a launch first uses the two together.
#[unsafe(no_mangle)]
pub extern "C" fn cuplus_device_enable_peers() -> cuplus_status {
    checked("cuplus_device_enable_peers", peer::connect_all)
}

/// Leases one device of the pool, exclusively within this process, and starts it. One that does not
/// start or has faulted is skipped. Waiters are served in order. A negative timeout waits for ever,
/// and 0 does not wait for a release. The thread's context stays as it is: work on the device
/// through `cuplus_device_stream`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_device_acquire(device: *mut i32, timeout_ms: i64) -> cuplus_status {
    // SAFETY: the header asks for a writable result.
    unsafe {
        checked_into("cuplus_device_acquire", device, || {
            let timeout = u64::try_from(timeout_ms).ok().map(Duration::from_millis);
            Ok(lease::acquire(timeout)? as i32)
        })
    }
}

/// Ends the lease of an ordinal, from any thread. It does not wait for the device's work.
#[unsafe(no_mangle)]
pub extern "C" fn cuplus_device_release(device: i32) -> cuplus_status {
    checked("cuplus_device_release", || {
        lease::release(device::ordinal(device)?)
    })
}
