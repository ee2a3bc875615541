//! What the test binaries share. They reach the library only through the built `libcuplus.so`.

// Each test binary compiles this module and uses a part of it.
#![allow(dead_code, unused_imports, unused_macros)]

pub mod arrays;
mod calls;
mod child;
mod environment;
mod graphs;
mod kernels;
mod marks;
mod resources;
mod runner;

pub(crate) use calls::{call, fails, ok};
pub use calls::{expect_failure, expect_success, library, library_path, memory_stats};
pub use child::{Child, Output, finishes_in_fork, note, skip};
pub use environment::{on_gpu, on_host, quick, shrunk, simulated};
pub use graphs::{DeviceRng, Graph};
pub use kernels::{Kernel, Module, ONE_THREAD, arg, shape};
pub use marks::{MarkingFill, assert_reported};
pub use resources::{DeviceBuffer, Event, PinnedBuffer, Stream, expect_released};
pub(crate) use runner::register;
pub use runner::{Test, main};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const GIB: usize = 1 << 30;

/// Bytes that depend only on `seed`, and in which a shifted or repeated piece shows.
pub fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Like `assert_eq!`, but names the first difference instead of printing megabytes.
#[track_caller]
pub fn assert_same_bytes(actual: &[u8], expected: &[u8], what: impl std::fmt::Display) {
    assert_eq!(actual.len(), expected.len(), "{what}: lengths differ");
    if actual != expected {
        let at = (0..).find(|&i| actual[i] != expected[i]).unwrap();
        let window = at..actual.len().min(at + 16);
        panic!(
            "{what}: from byte {at} of {}, got {:02x?}, expected {:02x?}",
            actual.len(),
            &actual[window.clone()],
            &expected[window],
        );
    }
}
