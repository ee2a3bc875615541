//! A simulated `libcuda.so.1`, so that the CUDA back end can be tested with no GPU.
//!
//! Wherever the driver's documentation leaves a choice, this one takes the least convenient:
//! the CPU cannot touch device memory, addresses and context handles are reused at once, and
//! queued work runs only when something waits for it. What would be undefined behaviour on a real
//! driver is printed and counted as a misuse. Tests steer it through the `sim_*` exports.
//!
//! | Setting | Meaning |
//! |---|---|
//! | `CUPLUS_SIM_DEVICES` | number of devices; default 1 |
//! | `CUPLUS_SIM_VERSION` | the driver's version; default 13000 |
//! | `CUPLUS_SIM_MEMORY_MIB` | memory of each device; default 8192 |
//! | `CUDA_DISABLE_PTX_JIT` | if set, the library's fatbins load only if they have code for sm_90 |
//! | `CUDA_FORCE_PTX_JIT` | if set, they load only if they have PTX |
//! | `CUDA_VISIBLE_DEVICES` | ordinals, read by `cuInit` |
//!
//! Each `cu*` export has the safety contract of the driver call of that name.

mod capture;
mod code;
mod context;
mod control;
mod copy;
mod curand;
mod device;
mod driver;
mod emulated;
mod emulator;
mod event;
mod faults;
mod function;
mod graph;
mod image;
mod kernel;
mod mapping;
mod memory;
mod module;
mod pinned;
mod pointer;
mod ptx;
mod queue;
mod rows;
mod stream;
mod toolkit;
mod work;
