//! Launches. No PTX runs: a kernel's name says what it does.
//!
//! | Name | Effect |
//! |---|---|
//! | `cuplus_set` | the library's set with a pattern |
//! | any other of the library's | its own source runs, in the emulator |
//! | `echo*` | writes to its first argument the grid, block and shared bytes, each number a `u32`, then its other arguments with no padding |
//! | `copy_bytes` | takes a destination, a source and a 64-bit count |
//! | `write_null` | faults |
//! | any other | nothing |
//!
//! A launch accepts any pointer. A bad one faults when the kernel runs.

use crate::code::*;
use crate::driver::{Driver, Handle, call};
use crate::emulator;
use crate::function::Function;
use crate::rows::SetParameters;
use crate::work::{Place, Work};
use std::ffi::c_void;

#[repr(C)]
#[derive(Clone, Copy)]
struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
}

impl Shape {
    fn fits(&self, function: &Function) -> bool {
        let within = |sizes: [u32; 3], limits: [u32; 3]| {
            (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]))
        };
        within(self.grid, [i32::MAX as u32, 65535, 65535])
            && within(self.block, [1024, 1024, 64])
            && self.block.iter().product::<u32>() <= function.entry.max_threads
            && function
                .entry
                .required_block
                .is_none_or(|it| it == self.block)
            && (0..3)
                .all(|axis| self.grid[axis].is_multiple_of(function.entry.cluster[axis].max(1)))
            && self.shared_bytes as usize <= function.dynamic_shared_limit
    }

    fn to_bytes(self) -> Vec<u8> {
        let numbers = [&self.grid[..], &self.block, &[self.shared_bytes]].concat();
        numbers.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

fn word(argument: &[u8]) -> usize {
    usize::from_le_bytes(argument.try_into().expect("a 64-bit parameter"))
}

impl Driver {
    fn work_of(&mut self, function: &Function, shape: &Shape, arguments: &[&[u8]]) -> Work {
        let (context, name) = (function.context, function.entry.name.as_str());
        if let Some(kernel) = emulator::find(name) {
            let shape = [shape.grid[0], shape.block[0]];
            return Work::Emulated(self.emulated(context, kernel, shape, arguments));
        }
        let (src, bytes) = match name {
            "cuplus_set" => {
                let fields = &arguments[0][..size_of::<SetParameters>()];
                // SAFETY: the slice has the struct's size, and any bits are valid for it.
                let set = unsafe { fields.as_ptr().cast::<SetParameters>().read_unaligned() };
                return self.set_kernel_work(context, &set);
            }
            "write_null" => return Work::Fault(ILLEGAL_ADDRESS),
            "copy_bytes" => {
                let bytes = word(arguments[2]);
                (self.reachable(context, word(arguments[1]), bytes), bytes)
            }
            _ if name.starts_with("echo") => {
                let record = [shape.to_bytes(), arguments[1..].concat()].concat();
                let bytes = record.len();
                (Some(Place::Snapshot(record)), bytes)
            }
            _ => return Work::Nothing,
        };
        match (self.reachable(context, word(arguments[0]), bytes), src) {
            _ if bytes == 0 => Work::Nothing,
            (Some(dst), Some(src)) => Work::Copy { dst, src, bytes },
            _ => Work::Fault(ILLEGAL_ADDRESS),
        }
    }

    /// # Safety
    /// As for `cuLaunchKernel`.
    unsafe fn launch(
        &mut self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        values: *const *const u8,
        extra: *const *const c_void,
    ) -> Result {
        let (context, stream) = (self.current()?, self.resolve_stream(stream)?);
        let function = self.current_function(function)?.clone();
        if self.streams[&stream].context != context {
            return Err(INVALID_HANDLE);
        }
        if !extra.is_null() {
            return Err(NOT_SUPPORTED);
        }
        let parameters = &function.entry.parameters;
        if !shape.fits(&function) || (values.is_null() && !parameters.is_empty()) {
            return Err(INVALID_VALUE);
        }
        let arguments: Vec<&[u8]> = (parameters.iter().enumerate())
            // SAFETY: the caller passes a value of the right size for each parameter.
            .map(|(index, it)| unsafe { std::slice::from_raw_parts(*values.add(index), it.bytes) })
            .collect();
        let work = self.work_of(&function, &shape, &arguments);
        let ticket = self.enqueue(stream, work, None);
        self.note_launch(function.module, stream, ticket);
        Ok(())
    }

    /// A range, if kernels of `context` may touch it.
    pub fn reachable(&self, context: Handle, start: usize, bytes: usize) -> Option<Place> {
        match self.device_range(start, bytes) {
            Ok(range) => self.reaches(context, range).then_some(Place::Device(range)),
            Err(_) if crate::memory::is_device_address(start) => None,
            Err(_) => self.pinned_range(start, bytes).ok()?.map(Place::Pinned),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    values: *const *const u8,
    extra: *const *const c_void,
) -> Code {
    let shape = Shape {
        grid: [grid_x, grid_y, grid_z],
        block: [block_x, block_y, block_z],
        shared_bytes,
    };
    call("cuLaunchKernel", |driver| {
        // SAFETY: the driver call has the same contract.
        unsafe { driver.launch(function, shape, stream, values, extra) }
    })
}

#[repr(C)]
struct Config {
    shape: Shape,
    stream: Handle,
    /// The start of the first: its id, padding, and an `int` as its value.
    attributes: *const [u32; 3],
    attribute_count: u32,
}

/// Takes only the attribute that lets a kernel start early.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    config: &Config,
    function: Handle,
    values: *const *const u8,
    extra: *const *const c_void,
) -> Code {
    const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
    call("cuLaunchKernelEx", |driver| {
        if config.attribute_count > 0 {
            // SAFETY: there is an attribute.
            let [id, _, value] = unsafe { *config.attributes };
            let stream = driver.resolve_stream(config.stream)?;
            // Drivers before 12.3 cannot capture it.
            if (config.attribute_count, id, value) != (1, PROGRAMMATIC_STREAM_SERIALIZATION, 1)
                || driver.streams[&stream].captured.is_some() && crate::device::version() < 12030
            {
                return Err(NOT_SUPPORTED);
            }
            if driver.current_function(function)?.entry.architecture < 90 {
                driver.misuse("a kernel that cannot wait for the one before it may start early");
            }
        }
        // SAFETY: the driver call has the same contract.
        unsafe { driver.launch(function, config.shape, config.stream, values, extra) }
    })
}
