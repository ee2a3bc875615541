//! Choosing indices from weights: takes the call's positions and scratch memory, and has a back end
//! run it. The headers in this folder hold the arithmetic, which both back ends compile.

mod request;

pub use request::Request;

use crate::abi::cuplus_rng;
use crate::backend::choose::{Choice, Resources};
use crate::base::error::{Result, fail};
use crate::device::queue::Queue;
use crate::device::runtime;
use crate::memory::{self, Access, DeviceRange};
use crate::random::array::Array;
use crate::random::generator::Generator;
use crate::random::{self, Source, device_generator};
use smallvec::SmallVec;

/// Queues a choice in device memory.
pub fn choose(request: Request, source: Source, access: Access) -> Result {
    if let Some((extent, plan)) = request.as_fill()? {
        return random::fill(extent, plan, source, access);
    }
    let seed = runtime::get()?.config.seed;
    let Some(choice) = request.choice else {
        return match source {
            Source::Host(rng) => Generator::new(rng, seed, 0).map(drop),
            Source::Device(_) => Ok(()),
        };
    };
    let mut ranges = SmallVec::<[DeviceRange; 3]>::new();
    for (what, array) in request.arrays() {
        let range = access.device_range(array.span.start, array.span.len());
        ranges.push(range.map_err(|cause| cause.about(format_args!("{what}")))?);
    }
    let (generator, device_rng) = match source {
        Source::Device(rng) => {
            device_generator::check_aligned(rng.address)?;
            check_apart(rng.address, &request)?;
            ranges.push(rng);
            (None, rng.address)
        }
        Source::Host(_) if access.is_captured() => return Err(random::would_repeat()),
        Source::Host(rng) => (Some(Generator::new(rng, seed, choice.indices() as u64)?), 0),
    };
    access.run_kernel(&ranges, |queue| {
        let submit = |rng| submit(Choice { rng, ..choice }, device_rng, queue);
        match generator {
            Some(generator) => generator.draw(submit),
            None => submit(cuplus_rng::default()),
        }
    })
}

fn check_apart(rng: usize, request: &Request) -> Result {
    for (what, Array { span, .. }) in request.arrays() {
        if rng < span.end && span.start < rng + size_of::<cuplus_rng>() {
            fail!(INVALID_ARGUMENT, "the generator lies within {what}");
        }
    }
    Ok(())
}

fn submit(choice: Choice, device_rng: usize, queue: &Queue) -> Result {
    let mark = queue.mark_address()?;
    let run = |scratch| {
        let resources = Resources {
            scratch,
            device_rng,
            mark,
        };
        // The first call loads the kernels, which takes device memory. Work that is queued twice
        // gives the same indices, since a generator in device memory advances last.
        memory::with_room(queue.context, || {
            // SAFETY: the arrays and the generator are checked device memory, and they, the scratch
            // memory and the mark are kept for this stream.
            queue.submit(|context, raw| unsafe { context.choose(&choice, resources, raw) })
        })
    };
    match queue.context.choose_scratch_bytes(&choice)? {
        0 => run(0),
        bytes => memory::with_scratch(queue, bytes, run),
    }
}

/// Chooses on this thread and the workers, whether or not the library has started. A bad row makes
/// the inner result an error, and leaves the other rows written and the generator advanced.
///
/// # Safety
/// The weights must be readable, and the destination writable.
pub unsafe fn choose_host(request: Request, rng: Option<&mut cuplus_rng>) -> Result<Result> {
    if let Some((extent, plan)) = request.as_fill()? {
        // SAFETY: the caller's promise.
        return unsafe { random::host::fill(extent, plan, rng) };
    }
    let (cpu, seed) = random::host::cpu()?;
    let generator = Generator::new(rng, *seed, request.dst.elements() as u64)?;
    let Some(choice) = request.choice else {
        return Ok(Ok(()));
    };
    for (what, array) in request.arrays() {
        memory::check_for_cpu(what, array.span.start, array.span.len())?;
    }
    let (bytes, mut scratch) = (cpu.choose_scratch_bytes(&choice), Vec::<u128>::new());
    if scratch
        .try_reserve_exact(bytes.div_ceil(size_of::<u128>()))
        .is_err()
    {
        fail!(
            OUT_OF_MEMORY,
            "there are not {bytes} bytes of host memory to work in"
        );
    }
    let mut mark = None;
    generator.draw(|rng| {
        // SAFETY: the caller's promise, and the vector has room for what the call asked.
        mark = unsafe { cpu.choose(Choice { rng, ..choice }, scratch.as_mut_ptr() as usize) };
        Ok(())
    })?;
    Ok(mark.map_or(Ok(()), |mark| Err(random::marks::error(mark))))
}
