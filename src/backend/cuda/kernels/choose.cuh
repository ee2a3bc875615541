// What the kernels of cuplus_choose share: their first argument, and how they read and write.
#pragma once

#include "../../../choose/inversion.hpp"
#include "device.cuh"

using namespace choose;

const u32 THREADS = 256, WARP = 32, WARPS = THREADS / WARP, ALL_LANES = ~0u;

// A block reads this many weights at a time, a group for each thread.
const u32 TILE = THREADS * GROUP;

// Some of a call's rows of weights, whose tables fit in its scratch memory. Mirrors `Batch` in
// ../choose/mod.rs.
struct Batch {
    Choice choice;
    u64 first_row, rows;
    u64 device_rng, mark;
};

INLINE u64 thread_number() { return (u64)blockIdx.x * THREADS + threadIdx.x; }

// Gives number % size, and leaves number / size in `number`.
INLINE u64 take_digit(u64 &number, u64 size) {
    const u64 whole = number;
    number = size == 1 ? whole : whole < size ? 0 : whole / size;
    return whole - number * size;
}

INLINE cuplus_rng generator(const Batch &b) {
    if (!b.device_rng) return b.choice.rng;
    return {load<u64>(b.device_rng), load<u64>(b.device_rng + 8), load<u32>(b.device_rng + 16), 0};
}

INLINE void put_value(const Choice &c, Place place, u64 j, i64 value) {
    const u64 address = place.dst + j * c.dst_step;
    if (c.index_bytes == 4) store(address, (u32)value);
    else store(address, (u64)value);
}

// `index` counts from 0.
INLINE void put(const Choice &c, Place place, u64 j, i64 index) { put_value(c, place, j, c.first + index); }

// Writes every `step`-th index from `first` on, of a row that has a fault.
INLINE void put_marks(const Batch &b, Place place, u64 first, u64 step, Fault fault) {
    if (first == 0) store(b.mark, Mark{place.offset / b.choice.k, MARK_SOURCE, fault});
#pragma unroll 1
    for (u64 j = first; j < b.choice.k; j += step) put_value(b.choice, place, j, -1);
}

INLINE float from_half(const Choice &c, u16 half) {
    return c.type == TYPE_F16 ? from_f16(half) : cuplus_bf16_to_f32(half);
}

INLINE float load_float(const Choice &c, u64 address) {
    return c.type == TYPE_F32 ? load<float>(address) : from_half(c, load<u16>(address));
}

// One element's integer, for loops that should be short and need not be fast.
template <class Real> INLINE u64 integer_at(const Choice &c, Scale<Real> scale, u64 row, u32 index) {
    const u64 address = row + index * c.weights_step;
    const Real x = sizeof(Real) == 8 ? load<Real>(address) : load_float(c, address);
    return has_logits(c) ? scale.of_logit(x) : scale.of_weight(x);
}

// The element that `rest` falls in, where that is counted from the start of element `index`.
template <class Real> INLINE u32 walk(const Choice &c, Scale<Real> scale, u64 row, u32 index, u64 rest) {
#pragma unroll 1
    while ((i64)(rest -= integer_at(c, scale, row, index)) >= 0) index++;
    return index;
}

// The bits of a group of elements, of which `count` are the row's. `Bits` is an integer of their size.
template <class Bits, u32 WORDS> INLINE void load_words(u32 (&words)[WORDS], const Choice &c, u64 address, u32 count) {
    const u32 skew = address % 16, bytes = sizeof(Bits);
    const u64 start = address - skew, end = address + WORDS * 4 + (0 - skew) % 16;
    // Adjacent elements come by aligned 16-byte loads, if those stay in the array, and are shifted into place.
    if (count > 0 && c.weights_step == bytes && start >= c.readable_start && end <= c.readable_end) {
#pragma unroll
        for (u32 i = 0; i < WORDS; i += 4) {
            const Vector v = load<Vector>(start + i * 4);
            words[i] = v.w[0], words[i + 1] = v.w[1], words[i + 2] = v.w[2], words[i + 3] = v.w[3];
        }
        if (skew == 0) return;
        const Vector v = load<Vector>(start + WORDS * 4);
        u32 raw[WORDS + 4];
#pragma unroll
        for (u32 i = 0; i < WORDS; i++) raw[i] = words[i];
        raw[WORDS] = v.w[0], raw[WORDS + 1] = v.w[1], raw[WORDS + 2] = v.w[2], raw[WORDS + 3] = v.w[3];
#pragma unroll
        for (u32 i = 0; i < WORDS + 2; i++) raw[i] = bytes == 8 || skew & 8 ? raw[i + 2] : raw[i];
#pragma unroll
        for (u32 i = 0; i <= WORDS; i++) raw[i] = bytes < 8 && skew & 4 ? raw[i + 1] : raw[i];
#pragma unroll
        for (u32 i = 0; i < WORDS; i++) words[i] = bytes < 4 && skew & 2 ? raw[i] >> 16 | raw[i + 1] << 16 : raw[i];
        return;
    }
#pragma unroll
    for (u32 i = 0; i < GROUP; i++, address += c.weights_step) {
#ifdef __CUDA_ARCH__
        // Otherwise the compiler keeps all sixteen offsets in registers.
        asm("" : "+l"(address));
#endif
        const u64 bits = i < count ? load<Bits>(address) : 0;
        if (bytes == 8) words[2 * i % WORDS] = (u32)bits, words[(2 * i + 1) % WORDS] = (u32)(bits >> 32);
        else if (bytes == 4) words[i % WORDS] = (u32)bits;
        else words[i / 2] = i % 2 ? words[i / 2] | (u32)bits << 16 : (u32)bits;
    }
}

INLINE void load_elements(double (&x)[GROUP], const Choice &c, u64 address, u32 count) {
    u32 words[GROUP * 2];
    load_words<u64>(words, c, address, count);
#pragma unroll
    for (u32 i = 0; i < GROUP; i++) x[i] = cuplus_f64_from_bits(cuplus_join(words[2 * i], words[2 * i + 1]));
}

INLINE void load_elements(float (&x)[GROUP], const Choice &c, u64 address, u32 count) {
    if (c.type == TYPE_F32) {
        u32 words[GROUP];
        load_words<u32>(words, c, address, count);
#pragma unroll
        for (u32 i = 0; i < GROUP; i++) x[i] = cuplus_f32_from_bits(words[i]);
        return;
    }
    u32 pairs[GROUP / 2];
    load_words<u16>(pairs, c, address, count);
#pragma unroll
    for (u32 i = 0; i < GROUP; i++) x[i] = from_half(c, (u16)(pairs[i / 2] >> i % 2 * 16));
}

// The group from element `first` on, of the row at `row`. What lies at or past `end` is padding.
template <class Real> INLINE void load_group(Real (&x)[GROUP], const Choice &c, u64 row, u32 first, u32 end) {
    const u32 count = first < end ? end - first : 0;
    load_elements(x, c, row + first * c.weights_step, count);
    if (count >= GROUP) return;
#pragma unroll
    for (u32 i = 0; i < GROUP; i++) x[i] = i < count ? x[i] : nothing(c);
}

// Declares a kernel that calls `work`. A multiprocessor must hold `blocks`, which limits their registers.
#define CHOOSE_KERNEL(name, blocks, Plan, work)                                                 \
    KERNEL(cuplus_choose_##name, BOUNDS(THREADS, blocks), const Batch batch, const Plan plan) { \
        wait_for_earlier_kernel();                                                              \
        work(batch, plan);                                                                      \
    }
