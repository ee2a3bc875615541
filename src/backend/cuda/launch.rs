//! Launches one of the library's own kernels.

use super::driver::{Driver, call};
use super::embedded::Function;
use crate::backend::RawStream;
use crate::base::error::Result;
use cudarc::driver::sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
use cudarc::driver::sys::{CUlaunchAttribute, CUlaunchAttributeValue, CUlaunchConfig};
use std::ffi::c_void;
use std::ptr;

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    InTurn,
    /// A programmatic dependent launch: the kernel itself waits for the one ahead of it in the
    /// stream. That takes a fifth off the time that the driver needs for a launch. In a graph, it
    /// saves about 0.4 µs between one fill and the next.
    Early,
}

/// # Safety
/// The arguments must be the kernel's, and what it touches must be valid until it has run.
#[inline]
pub unsafe fn launch(
    driver: &Driver,
    function: Function,
    [blocks, threads]: [u32; 2],
    start: Start,
    arguments: &mut [*const c_void],
    stream: RawStream,
) -> Result {
    let mut early = CUlaunchAttribute {
        id: CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        pad: [0; 4],
        value: CUlaunchAttributeValue {
            programmaticStreamSerializationAllowed: 1,
        },
    };
    let config = CUlaunchConfig {
        gridDimX: blocks,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: threads,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: 0,
        hStream: stream.0 as _,
        attrs: &raw mut early,
        // Only code for sm_90 or later has the wait that an early start needs.
        numAttrs: (start == Start::Early && function.architecture >= 90).into(),
    };
    let arguments = arguments.as_mut_ptr().cast();
    // SAFETY: the caller's promise, and the configuration outlives the call.
    unsafe {
        call!(
            driver,
            cuLaunchKernelEx(&config, function.raw as _, arguments, ptr::null_mut())
        )
    }
}
