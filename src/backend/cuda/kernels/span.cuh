// Writes a span, which is consecutive elements from one warp, at any address and any position.
//
// In a step, each lane makes a vector. Vectors are aligned in the sequence, so in memory they may
// lie some bytes off a multiple of 16. Lanes then pass words to a neighbour, so that each can store
// an aligned chunk of 16 bytes.
#pragma once

#include "vector.cuh"

// The 16 bytes that start `offset` bytes into `words`, where `offset` is under 4.
template <u32 BYTES> INLINE Vector chunk_of(const u32 *words, u32 offset) {
    Vector chunk;
    CUPLUS_UNROLL
    for (u32 i = 0; i < 4; i++)
        chunk.w[i] = BYTES < 4 ? __funnelshift_r(words[i], words[i + 1], 8 * offset) : words[i];
    return chunk;
}

// One lane's part of a span. `own` is the vector that is next to be stored, at `address`, and
// `first` is its place in the span, in elements.
template <class S> struct Lane {
    static constexpr u32 BYTES = sizeof(typename S::Element), N = PER_VECTOR<S>;
    static constexpr u32 UNROLL = IS_FAST_CARD && S::UNROLL > 1 ? 2 : 1;

    Source<S> &source;
    Vector own;
    u64 address;
    i32 first;
    u32 count;

    // For vectors that start `shift` bytes, or at most WORDS words, into a chunk. Those bytes come from
    // the lane before, which for lane 0 is lane 31 in the step before. There are `steps` + 1
    // steps, and only the first and the last can have chunks that are not inside the span.
    template <u32 WORDS> INLINE void store_with_previous(u32 steps, u32 shift) {
        const u32 lane = threadIdx.x % 32;
        u32 carried[WORDS + 1] = {};
        const auto next_chunk = [&] {
            u32 words[WORDS + 5] = {};
            CUPLUS_UNROLL
            for (u32 i = 0; i != WORDS; i++) {
                const u32 received = __shfl_sync(~0u, own.w[4 - WORDS + i], lane + 31);
                words[i] = lane == 0 ? carried[i] : received;
                carried[i] = received;
            }
            CUPLUS_UNROLL
            for (u32 i = 0; i < 4; i++) words[WORDS + i] = own.w[i];
            return chunk_of<BYTES>(words, 4 * WORDS - shift);
        };
        bool is_inside = first >= (i32)(shift / BYTES);
        address -= shift, first += steps * 32 * N;
#pragma unroll UNROLL
        for (; steps > 0; steps--, address += 512, is_inside = true) {
            const Vector chunk = next_chunk();
            if (is_inside) store(address, chunk);
            own = source.next();
        }
        store_within<BYTES>(address, next_chunk(), first - shift / BYTES, count);
        if (WORDS > 0 && lane == 31) store_some<BYTES>(address + shift, own, first, count);
    }

    // For vectors of 4-byte elements that start one element before a chunk. That takes three words
    // from the lane before, or, as here, one from the lane after. For lane 31 that is lane 0 in the
    // step after.
    INLINE void store_with_next(u32 steps) {
        const u32 lane = threadIdx.x % 32;
        bool is_inside = first + 1 >= 0;
        address += 4, first += steps * 32 * N;
#pragma unroll UNROLL
        for (; steps > 0; steps--, address += 512, is_inside = true) {
            const Vector next = source.next();
            const u32 received = __shfl_sync(~0u, lane == 0 ? next.w[0] : own.w[0], lane + 1);
            if (is_inside) store(address, Vector{{own.w[1], own.w[2], own.w[3], received}});
            own = next;
        }
        // In the last step lane 31 has no lane after it, and its word belongs to no element.
        const u32 received = __shfl_sync(~0u, own.w[0], lane + 1);
        store_within<BYTES>(address, Vector{{own.w[1], own.w[2], own.w[3], received}}, first + 1, count);
    }
};

// Writes `count` elements at `dst`, starting with the value at `at.position`. Without SHUFFLES the
// code is far shorter, and stores vectors that lie off alignment an element at a time.
template <bool SHUFFLES, class S>
INLINE void fill_span(u64 dst, cuplus_rng at, u32 count, const Inputs<S> &inputs) {
    constexpr u32 BYTES = sizeof(typename S::Element), N = PER_VECTOR<S>;
    const u32 number = threadIdx.x % 32, skip = (u32)at.position % N, steps = (skip + count - 1) / (32 * N);
    const u64 start = at.position;
    at.position = start - skip + number * N;
    Source<S> source(inputs, at, start);
    Lane<S> lane = {source, {}, dst - skip * BYTES + number * 16, (i32)(number * N - skip), count};

    if constexpr (!SHUFFLES) {
#pragma unroll 1
        for (u32 step = 0; step <= steps; step++, lane.address += 512, lane.first += 32 * N)
            store_within<BYTES>(lane.address, source.next(), lane.first, count);
    } else {
        const u32 shift = ((u32)dst - skip * BYTES) % 16;
        lane.own = source.next();
        // What lies before the first whole chunk is in the first two vectors.
        if ((skip | shift) && number < 2) store_some<BYTES>(lane.address, lane.own, lane.first, count);
        if (shift == 0) lane.template store_with_previous<0>(steps, 0);
        else if (BYTES < 8 && shift <= 4) lane.template store_with_previous<1>(steps, shift);
        else if (BYTES == 8 || shift <= 8) lane.template store_with_previous<2>(steps, shift);
        else if (BYTES == 4) lane.store_with_next(steps);
        else if (shift <= 12) lane.template store_with_previous<3>(steps, shift);
        else lane.template store_with_previous<4>(steps, shift);
    }
}
