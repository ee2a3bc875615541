//! What `backend/host/random/loop.cpp` compiles a distribution into, and the structs that go to it.
//! Each mirrors the C++ struct of its name.

use crate::abi::{cuplus_distribution, cuplus_rng};
use crate::base::element::ElementType;

/// A call's parameters.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arguments {
    pub real: [f64; 4],
    pub integer: [i64; 2],
    /// The entries in the table of a distribution that has weights.
    pub table_length: u64,
    pub r#type: ElementType,
}

/// What a sampler asks of the code around it.
#[repr(C)]
pub struct Needs {
    /// If not 0, a GPU writes a flat fill by columns, folded into rows of this many elements.
    pub fold: u32,
    /// For Sobol's points: the dimensions in the table of direction numbers.
    pub dimensions: u32,
}

#[repr(C)]
pub struct CompiledSampler {
    /// The type that `generate` stores, which may be wider than a fill's.
    pub writes: ElementType,
    pub(super) parameter_bytes: u32,
    /// The values that one Philox block serves.
    pub per_block: u32,
    /// For a tuned sampler's large fills: the threads of a block, and the 16-byte vectors that each writes.
    pub threads: u32,
    pub run: u32,
    pub(super) prepare: Option<unsafe extern "C" fn(&Arguments, *mut u64) -> Needs>,
    pub generate: Option<unsafe extern "C" fn(&Run)>,
    pub retry: Option<Retry>,
}

/// What runs once a fill is only in the portable code, and what works on one value only in the builds
/// without vectors. A family with only tuned samplers has no `draw_few`, `vary` or `finish`, and one of
/// vectors has `make_vector` instead.
#[repr(C)]
pub struct CompiledFamily {
    /// The types in which real parameters and values are computed.
    pub real_type: ElementType,
    pub value_type: ElementType,
    /// The values that a thread of the general kernel makes at a time.
    pub width: u32,
    /// Gives a sampler's place, or else the number of the rule that is broken, negated.
    pub(super) choose: Option<extern "C" fn(&Arguments) -> i32>,
    /// Gives a bit for each rule on a single parameter that is broken.
    pub(super) broken_constraints: Option<extern "C" fn(&Arguments) -> u32>,
    pub draw_few: Option<DrawFew>,
    pub vary: Option<unsafe extern "C" fn(&mut VaryingRun)>,
    pub finish: Option<Finish>,
    pub make_vector: Option<unsafe extern "C" fn(&mut VectorRun)>,
    /// The threads that make a vector of that length.
    pub lanes: Option<extern "C" fn(u32) -> u32>,
    pub(super) samplers: *const CompiledSampler,
}

// SAFETY: the pointer leads to constants.
unsafe impl Sync for CompiledFamily {}

/// A whole `cuplus_fill_host` of at least one value, whose type is one of the family's. If anything is
/// wrong with the call, it changes nothing and is false.
pub type DrawFew =
    unsafe extern "C" fn(usize, usize, *const cuplus_distribution, *mut cuplus_rng) -> bool;

/// The loops call these two for the values that their first tries leave in doubt. Rust only passes them on.
pub type Retry = unsafe extern "C" fn(&Run, usize);
pub type Finish = unsafe extern "C" fn(&mut VaryingRun, *const u32, u32, bool);

/// What is written for each of Philox's blocks.
#[derive(Clone, Copy)]
#[repr(u32)]
#[allow(dead_code, reason = "C++ makes them")]
pub enum Output {
    Words,
    /// The block that `cuplus_derived` makes of it, with the key 1 or 2.
    Derived1,
    Derived2,
    /// Its standard normals.
    NormalsF32,
    NormalsF64,
}

/// Runs Philox on vectors. It takes a destination, a generator, a tag, the first block and a count.
pub type Philox = unsafe extern "C" fn(usize, &cuplus_rng, u32, u64, usize, Output);

/// Consecutive values of a sampler, for one thread to write.
#[repr(C)]
pub struct Run {
    pub dst: usize,
    pub count: usize,
    pub rng: cuplus_rng,
    pub parameters: *const u64,
    pub data: usize,
    pub philox: Philox,
    /// `None` for a sampler that is never in doubt.
    pub retry: Option<Retry>,
}

/// The most values in a `VaryingRun`, as in `runs.hpp`.
pub const CHUNK: usize = 384;

/// Consecutive values that each have their own parameters.
#[repr(C)]
pub struct VaryingRun {
    /// These are arrays of `CHUNK` elements of the family's own types. The reals come first.
    pub dst: usize,
    pub parameters: [usize; 4],
    pub count: u32,
    pub r#type: ElementType,
    pub rng: cuplus_rng,
    pub philox: Philox,
    pub finish: Finish,
    /// If an element is bad, these are set to the first one and its rule.
    pub marked: u32,
    pub rule: u32,
}

/// One vector. The arrays are the destination, the real parameter and the integer one.
#[repr(C)]
pub struct VectorRun<'a> {
    pub addresses: [usize; 3],
    pub strides: [isize; 3],
    /// 0 for a parameter that is fixed.
    pub types: [u32; 3],
    pub length: u32,
    pub arguments: &'a Arguments,
    pub rng: cuplus_rng,
    /// If the vector is bad, these are set to one of its bad elements and that one's rule.
    pub marked: u32,
    pub rule: u32,
}

/// A family's code for each instruction set, in the order of build.rs.
macro_rules! compiled {
    ($family:literal) => {{
        // SAFETY: `loop.cpp` defines these as constant pointers to that struct.
        unsafe extern "C" {
            #[link_name = concat!("cuplus_", $family, "_portable")]
            safe static PORTABLE: &'static CompiledFamily;
            #[cfg(target_arch = "x86_64")]
            #[link_name = concat!("cuplus_", $family, "_avx2")]
            safe static AVX2: &'static CompiledFamily;
            #[cfg(target_arch = "x86_64")]
            #[link_name = concat!("cuplus_", $family, "_avx512")]
            safe static AVX512: &'static CompiledFamily;
            #[link_name = concat!("cuplus_", $family, "_scalar")]
            safe static SCALAR: &'static CompiledFamily;
        }
        &[
            &PORTABLE,
            #[cfg(target_arch = "x86_64")]
            &AVX2,
            #[cfg(target_arch = "x86_64")]
            &AVX512,
            &SCALAR,
        ]
    }};
}

pub(super) use compiled;
