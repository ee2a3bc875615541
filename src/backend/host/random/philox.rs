//! Runs Philox and a transform over a range, on one kind of vector.

use super::transform::Transform;
use super::vector::Vector;
use crate::abi::cuplus_rng;
use crate::backend::fill::round_keys;
use crate::distributions::compiled::Output;
use std::mem::MaybeUninit;

/// The most bytes that one batch writes: four steps of four vectors of eight blocks.
const LONGEST_BATCH: usize = 4 * 4 * 8 * 16;

/// How far ahead the destination is fetched. Otherwise stores wait for memory, and stall the rest.
const PREFETCH_BYTES: usize = 2048;

/// `bytes` of output, which start `skip` bytes into that of the block `first`.
#[derive(Clone, Copy)]
pub struct Work {
    transform: Transform,
    tag: u32,
    dst: usize,
    bytes: usize,
    seed: u64,
    substream: u32,
    first: u64,
    skip: usize,
}

impl Work {
    pub fn values(transform: Transform, dst: usize, count: usize, rng: cuplus_rng) -> Self {
        let size = transform.value_bytes();
        let per_block = 16 / size as u64;
        Self {
            transform,
            bytes: count * size,
            skip: (rng.position % per_block) as usize * size,
            ..Self::blocks(
                dst,
                &rng,
                transform.tag(),
                rng.position / per_block,
                0,
                Output::Words,
            )
        }
    }

    /// The arguments are those of [`crate::distributions::compiled::Philox`].
    pub fn blocks(
        dst: usize,
        rng: &cuplus_rng,
        tag: u32,
        first: u64,
        count: usize,
        output: Output,
    ) -> Self {
        Self {
            transform: match output {
                Output::Words => Transform::Words,
                Output::Derived1 => Transform::Derived(1),
                Output::Derived2 => Transform::Derived(2),
                Output::NormalsF32 => Transform::NormalF32(None),
                Output::NormalsF64 => Transform::NormalF64(None),
            },
            tag,
            dst,
            bytes: count * 16,
            seed: rng.seed,
            substream: rng.substream,
            first,
            skip: 0,
        }
    }
}

/// The words of the block with that number. The generator's position is not read.
pub fn block(rng: &cuplus_rng, tag: u32, number: u64) -> [u32; 4] {
    let mut counters = [[number, number >> 32, rng.substream.into(), tag.into()]];
    philox::<u64, 1>(&mut counters, &keys_of(0, rng.seed));
    counters[0].map(|word| word as u32)
}

/// # Safety
/// The destination must be writable. The functions below also need their instructions.
pub unsafe fn portable(work: Work) {
    // SAFETY: the caller's promise.
    unsafe { generate::<u64>(work) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
pub unsafe fn avx2(work: Work) {
    // SAFETY: the caller's promises.
    unsafe { generate::<super::x86::Avx2>(work) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
pub unsafe fn avx512(work: Work) {
    // SAFETY: the caller's promises.
    unsafe { generate::<super::x86::Avx512>(work) }
}

#[cfg(target_arch = "aarch64")]
pub unsafe fn neon(work: Work) {
    // SAFETY: the caller's promise.
    unsafe { generate::<super::neon::Neon>(work) }
}

#[inline(always)]
unsafe fn generate<V: Vector>(mut work: Work) {
    while work.bytes > 0 {
        // The counter's high word is fixed within a part, which ends at a multiple of 2^32 blocks.
        let blocks = (1 << 32) - (work.first & 0xffff_ffff);
        let bytes = work.bytes.min(blocks as usize * 16 - work.skip);
        let part = Work { bytes, ..work };
        // SAFETY: a part of the range vouched for. Each arm gets a loop of its own.
        unsafe {
            match work.transform {
                one @ Transform::Words => generate_part::<V, 3, 1>(part, one),
                one @ Transform::Derived(_) => generate_part::<V, 3, 1>(part, one),
                one @ Transform::UniformF32(_) => generate_part::<V, 4, 1>(part, one),
                one @ Transform::UniformF64(_) => generate_part::<V, 4, 1>(part, one),
                one @ Transform::NormalF32(_) => generate_part::<V, 3, 1>(part, one),
                one @ Transform::NormalF64(_) => generate_part::<V, 4, 4>(part, one),
            }
        }
        (work.dst, work.bytes) = (work.dst + bytes, work.bytes - bytes);
        (work.first, work.skip) = (work.first.wrapping_add(blocks), 0);
    }
}

/// Each step interleaves `WAYS` independent vectors of Philox blocks, to hide the multiplier's latency.
/// Four are faster than three for uniforms, but not for f32 normals.
///
/// Philox runs for a batch of up to `STEPS` steps before the transform does. With several, the transform
/// finds its table indices in memory, and the two chains of latency do not add up.
#[inline(always)]
unsafe fn generate_part<V: Vector, const WAYS: usize, const STEPS: usize>(
    work: Work,
    transform: Transform,
) {
    const { assert!(STEPS * WAYS * V::LANES * 16 <= LONGEST_BATCH) };
    // SAFETY: the caller checked the processor.
    let order = unsafe { V::lane_order() };
    let keys = keys_of(order, work.seed);
    let second_keys = match transform {
        Transform::Derived(key) => Some(keys_of(order, key)),
        _ => None,
    };
    let fixed = [
        order.constant(work.first >> 32),
        order.constant(work.substream.into()),
        order.constant(work.tag.into()),
    ];
    let mut blocks = order.add(order.constant(work.first));

    let (vector, step) = (V::LANES * 16, WAYS * V::LANES * 16);
    let (mut dst, mut left, mut skip) = (work.dst as *mut u8, work.bytes, work.skip);
    // The first and last batches may be partial. They are made here, and copied.
    let mut spare = MaybeUninit::<[u8; LONGEST_BATCH]>::uninit();
    let mut staged = [[[order; 3]; WAYS]; STEPS];
    while left > 0 {
        let bytes = left.min(STEPS * step - skip);
        let batch = &mut staged[..(skip + bytes).div_ceil(step).clamp(1, STEPS)];
        let is_whole = bytes == batch.len() * step;
        let out = if is_whole {
            dst
        } else {
            spare.as_mut_ptr().cast()
        };
        // Each pass fetches a share of the lines, so that memory is busy throughout.
        let ahead = dst.wrapping_add(PREFETCH_BYTES);
        // SAFETY: `out` has room for the batch, and `dst` for the `bytes` that are left at least. The
        // vectors come from `stage`, and the bytes that are copied have been written.
        unsafe {
            for (n, ways) in batch.iter_mut().enumerate() {
                for line in (0..step).step_by(if STEPS == 1 { 64 } else { 128 }) {
                    order.prefetch(ahead.wrapping_add(n * step + line));
                }
                let mut counters = [[order; 4]; WAYS];
                for counter in &mut counters {
                    *counter = [blocks, fixed[0], fixed[1], fixed[2]];
                    blocks = blocks.add(order.constant(V::LANES as u64));
                }
                philox(&mut counters, &keys);
                if let Some(keys) = &second_keys {
                    philox(&mut counters, keys);
                }
                for (way, [w0, w1, w2, w3]) in counters.into_iter().enumerate() {
                    ways[way] = transform.stage([w0.pack(w1), w2.pack(w3)]);
                    if STEPS == 1 {
                        transform.finish(&ways[way], out.add(way * vector));
                    }
                }
            }
            if STEPS > 1 {
                for (n, staged) in batch.as_flattened().iter().enumerate() {
                    order.prefetch(ahead.wrapping_add(n * vector + 64));
                    transform.finish(staged, out.add(n * vector));
                }
            }
            if !is_whole {
                dst.copy_from_nonoverlapping(out.add(skip), bytes);
            }
            dst = dst.add(bytes);
        }
        (left, skip) = (left - bytes, 0);
    }
}

#[inline(always)]
fn keys_of<V: Vector>(like: V, seed: u64) -> [[V; 2]; 10] {
    let mut keys = [[like; 2]; 10];
    for (vectors, key) in keys.iter_mut().zip(round_keys(seed)) {
        *vectors = [like.constant(key[0].into()), like.constant(key[1].into())];
    }
    keys
}

/// Philox4x32-10. A word is the low half of its lane, and the high half is ignored.
#[inline(always)]
fn philox<V: Vector, const WAYS: usize>(counters: &mut [[V; 4]; WAYS], keys: &[[V; 2]; 10]) {
    // Unrolled, so that what the early rounds do with the fixed words leaves the caller's loop.
    macro_rules! rounds {
        ($($round:literal)*) => {
            $(for counter in &mut *counters {
                *counter = round(*counter, keys[$round]);
            })*
        };
    }
    rounds!(0 1 2 3 4 5 6 7 8 9);
}

#[inline(always)]
fn round<V: Vector>([c0, c1, c2, c3]: [V; 4], [k0, k1]: [V; 2]) -> [V; 4] {
    let p0 = c0.widening_mul(c0.constant(0xD251_1F53));
    let p1 = c2.widening_mul(c0.constant(0xCD9E_8D57));
    [
        p1.high_half().xor(c1.xor(k0)),
        p1,
        p0.high_half().xor(c3.xor(k1)),
        p0,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_known_answers_of_random123() {
        let ones = 0xffff_ffff;
        for (counter, seed, answer) in [
            ([0; 4], 0, [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
            (
                [ones; 4],
                u64::MAX,
                [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
            ),
            (
                [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
                0x299f31d0_a4093822,
                [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1u32],
            ),
        ] {
            let mut counters = [counter];
            philox::<u64, 1>(&mut counters, &keys_of(0, seed));
            assert_eq!(counters[0].map(|word| word as u32), answer);
        }
    }
}
