//! Random fills.

use super::boundary::{checked, checked_into, quick, slice};
use crate::abi::*;
use crate::base::error::{Result, fail};
use crate::legacy::curand;
use crate::memory::{self, Access};
use crate::random::standard::{self, Distribution, Element};
use crate::random::{
    self, Extent, Matrix, Plan, Source, array_fill, device_generator, generator, host, weights,
};
use num_complex::{Complex32, Complex64};
use std::ffi::c_void;

/// Runs a fill on a copy of the caller's generator, which so needs no alignment, and stores the copy
/// if the fill succeeds.
///
/// # Safety
/// `rng` must be NULL, or a generator in host memory that no other call is using.
unsafe fn on_copy<T>(
    rng: *mut cuplus_rng,
    fill: impl FnOnce(Option<&mut cuplus_rng>) -> Result<T>,
) -> Result<T> {
    // SAFETY: the caller's promise.
    let mut copy = (!rng.is_null()).then(|| unsafe { rng.read_unaligned() });
    let result = fill(copy.as_mut())?;
    // SAFETY: the same.
    copy.inspect(|&advanced| unsafe { rng.write_unaligned(advanced) });
    Ok(result)
}

/// Runs a call on host memory. Its inner result is that of its marks, after which the generator is
/// still stored.
///
/// # Safety
/// `rng` must be NULL, or a generator that no other call is using.
pub(super) unsafe fn with_generator(
    name: &str,
    rng: *mut cuplus_rng,
    call: impl FnOnce(Option<&mut cuplus_rng>) -> Result<Result>,
) -> cuplus_status {
    checked(name, || {
        if !rng.is_null() {
            memory::check_for_cpu("the generator", rng as usize, size_of::<cuplus_rng>())?;
        }
        // SAFETY: the caller's promise.
        unsafe { on_copy(rng, call)? }
    })
}

/// Runs the fill of host memory that `request` checks.
///
/// # Safety
/// `rng` must be NULL, or a generator that no other call is using. The arrays must be valid.
unsafe fn fill_host(
    name: &str,
    rng: *mut cuplus_rng,
    request: impl FnOnce() -> Result<(Extent, Plan)>,
) -> cuplus_status {
    // SAFETY: the caller's promises.
    unsafe {
        with_generator(name, rng, |rng| {
            let (extent, plan) = request()?;
            host::fill(extent, plan, rng)
        })
    }
}

/// Runs a fill of device memory.
///
/// # Safety
/// `rng` must be NULL, or a generator that no other call is using.
pub(super) unsafe fn with_source(
    name: &str,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
    fill: impl FnOnce(Source, Access) -> Result,
) -> cuplus_status {
    checked(name, || {
        let access = Access::on(stream)?;
        match device_generator::find(rng as usize, &access)? {
            Some(range) => fill(Source::Device(range), access),
            // SAFETY: the caller's promise.
            None => unsafe { on_copy(rng, |rng| fill(Source::Host(rng), access)) },
        }
    })
}

/// # Safety
/// `rng` must be NULL, or a generator that no other call is using.
unsafe fn fill<T: Element>(
    name: &str,
    dst: *mut T,
    count: usize,
    distribution: Distribution,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    let fill = |rng: Source, access| standard::fill(dst, count, distribution, rng, access);
    // SAFETY: the caller's promise.
    unsafe { with_source(name, rng, stream, fill) }
}

/// # Safety
/// `distribution` must be NULL or readable.
unsafe fn read(distribution: *const cuplus_distribution) -> Result<cuplus_distribution> {
    if distribution.is_null() {
        fail!(INVALID_ARGUMENT, "the distribution is NULL");
    }
    // SAFETY: the caller's promise, and it is not NULL.
    Ok(unsafe { distribution.read_unaligned() })
}

/// # Safety
/// As for `read`.
#[inline(always)]
unsafe fn check_matrix(
    matrix: Matrix,
    distribution: *const cuplus_distribution,
) -> Result<(Extent, Plan)> {
    // SAFETY: the caller's promise.
    let plan = Plan::of(&unsafe { read(distribution)? })?;
    Ok((matrix.check(plan.element_bytes())?, plan))
}

/// # Safety
/// Each pointer must be NULL or readable, and so must all that they point to but the elements.
unsafe fn check_array(
    dst: *const cuplus_array,
    distribution: *const cuplus_distribution,
    options: *const cuplus_fill_options,
) -> Result<(Extent, Plan)> {
    // SAFETY: the caller's promise.
    unsafe {
        let options = (!options.is_null()).then(|| options.read_unaligned());
        array_fill::check(dst, &read(distribution)?, &options.unwrap_or_default())
    }
}

/// Queues a fill of `count` elements of device memory from a distribution, and adds `count` to the
/// position of `rng`. NULL means the process-wide generator. `dst` may point into the middle of an
/// allocation, also of one that the library did not make, and needs only the alignment of its
/// element. `distribution` is read during the call, and not after it. `rng` may point into device
/// memory, where the fill reads and advances it in stream order. Under capture it must.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_fill(
    dst: *mut c_void,
    count: usize,
    distribution: *const cuplus_distribution,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    let matrix = Matrix::flat(dst as usize, count);
    // SAFETY: the header asks for a distribution, and NULL or a generator of the caller's.
    unsafe {
        with_source("cuplus_fill", rng, stream, |rng, access| {
            let (extent, plan) = check_matrix(matrix, distribution)?;
            random::fill(extent, plan, rng, access)
        })
    }
}

/// As `cuplus_fill`, for `rows` rows of `columns` elements that start `pitch` bytes apart. Column c
/// of row r gets the value at position + r * `stride` + c, and the position grows by `rows` *
/// `stride`. With a whole matrix's width as the stride, this fills any shard or tile of it.
/// The stride is at least `columns`. With several rows, the pitch is a multiple of an element's size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_fill_2d(
    dst: *mut c_void,
    pitch: usize,
    columns: usize,
    rows: usize,
    stride: u64,
    distribution: *const cuplus_distribution,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    let matrix = Matrix {
        dst: dst as usize,
        pitch,
        columns,
        rows,
        stride,
    };
    // SAFETY: the header asks for a distribution, and NULL or a generator of the caller's.
    unsafe {
        with_source("cuplus_fill_2d", rng, stream, |rng, access| {
            let (extent, plan) = check_matrix(matrix, distribution)?;
            random::fill(extent, plan, rng, access)
        })
    }
}

/// Writes the same values as `cuplus_fill` into ordinary or pinned memory, on the CPU, and is done
/// on return. It never loads the driver, and it works in a forked child.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_fill_host(
    dst: *mut c_void,
    count: usize,
    distribution: *const cuplus_distribution,
    rng: *mut cuplus_rng,
) -> cuplus_status {
    // Apart, so that a few values do not pay for its stack frame.
    #[inline(never)]
    unsafe fn in_general(
        dst: usize,
        count: usize,
        distribution: *const cuplus_distribution,
        rng: *mut cuplus_rng,
    ) -> cuplus_status {
        // SAFETY: as below.
        unsafe {
            fill_host("cuplus_fill_host", rng, || {
                check_matrix(Matrix::flat(dst, count), distribution)
            })
        }
    }
    // SAFETY: as in `cuplus_fill`, and the header asks for a valid range of host memory.
    unsafe {
        if host::draw_few(dst as usize, count, distribution, rng) {
            return CUPLUS_OK;
        }
        in_general(dst as usize, count, distribution, rng)
    }
}

/// As `cuplus_fill_host`, with the rows of `cuplus_fill_2d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_fill_host_2d(
    dst: *mut c_void,
    pitch: usize,
    columns: usize,
    rows: usize,
    stride: u64,
    distribution: *const cuplus_distribution,
    rng: *mut cuplus_rng,
) -> cuplus_status {
    let matrix = Matrix {
        dst: dst as usize,
        pitch,
        columns,
        rows,
        stride,
    };
    // SAFETY: as in `cuplus_fill`, and the header asks for valid ranges of host memory.
    unsafe {
        fill_host("cuplus_fill_host_2d", rng, || {
            check_matrix(matrix, distribution)
        })
    }
}

/// Queues a fill of an array in device memory, of up to 8 axes and with any strides. The element with
/// the row-major index i gets the value that `cuplus_fill` gives at position + i with that element's
/// parameters, and the position grows by the number of elements. If `options` makes `dst` a part of a
/// larger array, both count that one's elements. `options` may be NULL. Dirichlet and multinomial
/// values are the exception: each is a vector along the last axis, and `cuplus_fill` makes none.
///
/// Parameters that are arrays lie in device memory too, and broadcast against `dst` as in NumPy. The
/// distribution's own field for each is 0. One may be `dst` itself, unless it is a multinomial's,
/// but not overlap it otherwise. An element whose parameters are bad gets NaN, or an integer with all
/// bits set. The next `cuplus_stream_synchronize` or blocking copy on the stream then returns
/// `CUPLUS_ERROR_INVALID_ARGUMENT`, once. The structs, shapes and strides are read during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_fill_array(
    dst: *const cuplus_array,
    distribution: *const cuplus_distribution,
    options: *const cuplus_fill_options,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for those structs, and NULL or a generator of the caller's.
    unsafe {
        with_source("cuplus_fill_array", rng, stream, |rng, access| {
            let (extent, plan) = check_array(dst, distribution, options)?;
            random::fill(extent, plan, rng, access)
        })
    }
}

/// As `cuplus_fill_array`, for arrays in host memory, and as `cuplus_fill_host` in all else. If it marks
/// an element, it still writes all the others and advances the generator, and then returns
/// `CUPLUS_ERROR_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_fill_array_host(
    dst: *const cuplus_array,
    distribution: *const cuplus_distribution,
    options: *const cuplus_fill_options,
    rng: *mut cuplus_rng,
) -> cuplus_status {
    // SAFETY: as in `cuplus_fill_array`, and the header asks for valid arrays in host memory.
    unsafe {
        fill_host("cuplus_fill_array_host", rng, || {
            check_array(dst, distribution, options)
        })
    }
}

/// Gives the generator that `cuplus_rng_child` in <cuplus/random.h> gives: the child of `parent`
/// with this key, at position 0. Its values are independent of the parent's, and of those of any
/// other key. It depends on the parent's seed, substream and position, and leaves the parent as it
/// was, unless `child` is `parent`. Both are in host memory. This needs no driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_rng_child_of(
    child: *mut cuplus_rng,
    parent: *const cuplus_rng,
    key: u64,
) -> cuplus_status {
    // SAFETY: the header asks for two generators in host memory, and neither is NULL when it is used.
    unsafe {
        quick::checked_into("cuplus_rng_child_of", child, || {
            for (what, rng) in [("the child", child.cast_const()), ("the parent", parent)] {
                if rng.is_null() {
                    fail!(INVALID_ARGUMENT, "{what} is NULL");
                }
                memory::check_for_cpu(what, rng as usize, size_of::<cuplus_rng>())?;
            }
            random::child::child(&parent.read_unaligned(), key)
        })
    }
}

/// Prepares `count` weights for `CUPLUS_DIST_CATEGORICAL`, which draws index i with a probability in
/// proportion to `values[i]`. They are finite, not negative, and not all 0. The array is in host
/// memory, and is read during the call. The handle serves every device and the host, and needs no
/// driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_weights_create(
    weights: *mut cuplus_weights,
    values: *const f64,
    count: usize,
) -> cuplus_status {
    // SAFETY: the header asks for a result pointer, and for `count` values.
    unsafe {
        checked_into("cuplus_weights_create", weights, || {
            const WHAT: &str = "the array of weights";
            if count > 0 && !values.is_null() {
                // The first only, since `weights::create` judges the count.
                memory::check_for_cpu(WHAT, values as usize, size_of::<f64>())?;
            }
            weights::create(slice(WHAT, values, count)?)
        })
    }
}

/// Releases the weights. Fills that are queued or captured keep what they need.
#[unsafe(no_mangle)]
pub extern "C" fn cuplus_weights_destroy(weights: cuplus_weights) -> cuplus_status {
    checked("cuplus_weights_destroy", || weights::destroy(weights))
}

/// Restarts the process-wide generator at position 0 of `seed`. The original fills draw from it,
/// and so do checked fills that are given a NULL generator.
#[unsafe(no_mangle)]
pub extern "C" fn cuplus_seed(seed: u64) -> cuplus_status {
    checked("cuplus_seed", || {
        generator::seed(seed).map(|()| curand::seed(seed))
    })
}

/// Queues a fill of `count` elements of device memory with random words, and advances `rng`. NULL
/// means the process-wide generator. `dst` may point into the middle of an allocation, also of one
/// that the library did not make, and needs only the alignment of its real scalar. `rng` is in
/// host memory or in device memory.
/// The other `rand` and `randn` fills work the same way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_rand_u32(
    dst: *mut u32,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_rand_u32",
            dst,
            count,
            Distribution::Uniform,
            rng,
            stream,
        )
    }
}

/// Fills with floats that are uniform in the open interval (0, 1).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_rand_f32(
    dst: *mut f32,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_rand_f32",
            dst,
            count,
            Distribution::Uniform,
            rng,
            stream,
        )
    }
}

/// Fills with doubles that are uniform in the open interval (0, 1).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_rand_f64(
    dst: *mut f64,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_rand_f64",
            dst,
            count,
            Distribution::Uniform,
            rng,
            stream,
        )
    }
}

/// Fills `count` pairs of floats (real, imaginary), each part uniform in (0, 1).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_rand_c32(
    dst: *mut c_void,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_rand_c32",
            dst.cast::<Complex32>(),
            count,
            Distribution::Uniform,
            rng,
            stream,
        )
    }
}

/// Fills `count` pairs of doubles (real, imaginary), each part uniform in (0, 1).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_rand_c64(
    dst: *mut c_void,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_rand_c64",
            dst.cast::<Complex64>(),
            count,
            Distribution::Uniform,
            rng,
            stream,
        )
    }
}

/// Fills with standard normal floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_randn_f32(
    dst: *mut f32,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_randn_f32",
            dst,
            count,
            Distribution::Normal,
            rng,
            stream,
        )
    }
}

/// Fills with standard normal doubles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_randn_f64(
    dst: *mut f64,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_randn_f64",
            dst,
            count,
            Distribution::Normal,
            rng,
            stream,
        )
    }
}

/// Fills `count` pairs of floats (real, imaginary), each part normal with variance 1/2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_randn_c32(
    dst: *mut c_void,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_randn_c32",
            dst.cast::<Complex32>(),
            count,
            Distribution::Normal,
            rng,
            stream,
        )
    }
}

/// Fills `count` pairs of doubles (real, imaginary), each part normal with variance 1/2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuplus_randn_c64(
    dst: *mut c_void,
    count: usize,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    // SAFETY: the header asks for NULL or a generator of the caller's.
    unsafe {
        fill(
            "cuplus_randn_c64",
            dst.cast::<Complex64>(),
            count,
            Distribution::Normal,
            rng,
            stream,
        )
    }
}
