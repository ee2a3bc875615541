// The tuned kernels: four ways to spread a fill with fixed parameters over threads. ../grid.rs chooses
// the kernel and its grid.
//
// A fill is rows of elements that follow each other both in memory and in the random sequence. A vector
// is the 16 bytes that one thread makes at a time. A span is a piece of a row that one warp writes from
// start to end, 32 vectors (512 bytes) in each step. S is the sampler, as in sampler.hpp.
#pragma once

#include "span.cuh"

// An axis beyond the first two. After every `rows` rows, the address moves on by a further `bytes`, and
// the position in the sequence by a further `positions`.
struct Outer {
    u64 bytes, positions;
    Divisor rows;
};

// Mirrors the struct in ../tuned.rs. A flat fill is one row.
struct Request {
    u64 dst, pitch;
    u64 columns, rows, stride;
    cuplus_rng rng;
    // The address of a generator in device memory, or 0. See `generator_of`.
    u64 device_rng;
    // How far the fill advances that generator. Every element lies within this distance of the start.
    u64 positions;
    const void *data;
    // A row is cut into this many parts: vectors for the small kernel, and spans for the bulk one.
    Divisor parts;
    // The groups of `spans_a_warp` rows, from one step of an outer axis to the next.
    Divisor groups;
    // The steps in a span. For the small kernel, the rows that the grid covers at a time.
    u32 run;
    u32 spans_a_warp;
    // Whether the rows are whole, aligned vectors. With a device generator, only the kernel can tell
    // whether the position is aligned too.
    u32 is_aligned;
    // How many of `outer` are used. If any is, there are fewer than 2^31 rows.
    u32 outer_axes;
    Outer outer[7];
};

// A row's address, and its distance in the sequence from the fill's start.
struct RowStart {
    u64 address, distance;
};

INLINE RowStart start_of(const Request &request, u32 row) {
    RowStart start = {request.dst + row * request.pitch, row * request.stride};
#pragma unroll 1
    for (u32 axis = 0; __builtin_expect(axis < request.outer_axes, 0); axis++) {
        const Outer &outer = request.outer[axis];
        const u32 steps = outer.rows.divide(row);
        start.address += steps * outer.bytes, start.distance += steps * outer.positions;
    }
    return start;
}

// The small kernel, for fills that take less time than their launch, and for narrow rows. It does
// little set-up: tables stay in global memory, and a thread writes one vector in each of its rows.
// A thread takes every `request.run`-th row, and `apart` has the bytes and positions from one to the next.
template <class S> INLINE void fill_small(const Request &request, const typename S::Parameters &parameters, const RowStart &apart) {
    constexpr u32 BYTES = sizeof(typename S::Element), N = PER_VECTOR<S>;
    u32 part = blockIdx.x * blockDim.x + threadIdx.x;
    u64 row = 0;
    if (request.rows > 1) row = request.parts.take_from(part);
    if (row >= request.run) return;

    InPlace in_place;
    const cuplus_rng rng = generator_of(request.rng, request.device_rng);
    auto [address, distance] = start_of(request, (u32)row);
    const cuplus_keys keys = cuplus_keys_of(rng.seed);
    const Inputs<S> inputs = {parameters, S::tables(in_place, parameters, request.data), keys};
    u64 start = rng.position + distance;
#pragma unroll 1
    do {
        const i32 first = (i32)(part * N - (u32)start % N);
        if (first < (i32)request.columns) {
            cuplus_rng at = rng;
            at.position = start + first;
            const Vector vector = Source<S>(inputs, at, at.position).next();
            store_within<BYTES>(address + (i64)first * BYTES, vector, first, (u32)request.columns);
        }
        address += apart.address, start += apart.distance;
    } while ((row += request.run) < request.rows);
}

// Copies the sampler's tables into shared memory. The whole block must call it.
template <class S>
INLINE typename S::Tables staged_tables(const typename S::Parameters &parameters, const void *data) {
    __shared__ Vector shared[S::SHARED_ROWS ? S::SHARED_ROWS : 1];
    ToShared to_shared = {S::SHARED_ROWS ? held(shared) : shared};
    const typename S::Tables tables = S::tables(to_shared, parameters, data);
    if (S::SHARED_ROWS) __syncthreads();
    return tables;
}

// The shuffle tells the compiler that all lanes have the same number, so that it can keep what is
// computed from it in uniform registers.
INLINE u32 warp_number() { return blockIdx.x * (blockDim.x / 32) + __shfl_sync(~0u, threadIdx.x / 32, 0); }

// Calls `step` that many times, in a loop that is unrolled as the sampler asks.
template <class S, class Step> INLINE void repeat(u32 steps, Step step) {
#pragma unroll 1
    for (; IS_FAST_CARD && S::UNROLL > 1 && steps >= S::UNROLL; steps -= S::UNROLL) {
        CUPLUS_UNROLL
        for (u32 i = 0; i < S::UNROLL; i++) step();
    }
#pragma unroll 1
    for (; steps > 0; steps--) step();
}

// Stores one lane's vectors of an aligned span.
template <class S> INLINE void store_steps(Source<S> &source, u64 address, u32 steps) {
    if constexpr (S::RETRY_IS_RARE) {
        // To keep branches out of the inner loop, it stores every first try, and shifts one bit a step
        // into `unfinished`. The rare vectors with a rejected value are then finished and stored again.
#pragma unroll 1
        for (; steps > 0; steps -= min(steps, 32u)) {
            u32 unfinished = 0;
            repeat<S>(min(steps, 32u), [&] {
                bool is_final;
                store(address, source.template first_try<false>(is_final));
                address += 512, unfinished += unfinished + !is_final;
            });
            for (u32 ago; unfinished; unfinished ^= 1u << (ago - 1)) {
                ago = 32 - __clz(unfinished);
                store(address - 512 * ago, source.finished(ago));
            }
        }
    } else {
        repeat<S>(steps, [&] { store(address, source.next()), address += 512; });
    }
}

// The aligned kernel, which serves most large fills. Rows must be whole vectors that are aligned both in
// memory and in the sequence, and the high word of Philox's counter must not change within the fill.
template <class S> INLINE void fill_aligned_spans(const Request &request, const cuplus_rng &rng, const Inputs<S> &inputs) {
    constexpr u32 N = PER_VECTOR<S>;
    // A warp writes the same span of each of its rows, which all lie between two steps of any outer axis.
    u32 span = warp_number(), rows = 1;
    RowStart start = {request.dst, 0};
    if (request.rows > 1) {
        const u32 even = request.outer_axes ? request.outer[0].rows.by : (u32)request.rows;
        u32 group = request.parts.take_from(span);
        const u32 earlier = request.groups.take_from(group) * even, before = group * request.spans_a_warp;
        if (earlier >= request.rows) return;
        rows = min(request.spans_a_warp, even - before), start = start_of(request, earlier + before);
    }
    // Each start of a `Source` has a cost, which counts for the lightest samplers. They go down short rows.
    const bool goes_down = S::UNROLL > 1 && !S::REJECTS && N % per_block<S>() == 0 && request.run < min(request.spans_a_warp, 8u);
    // Only what all lanes have in common lasts from one turn to the next, and that takes none of their registers.
#pragma unroll 1
    for (u32 turns = goes_down ? request.run : rows, vector = span * request.run * 32; turns > 0; turns--) {
        const u32 vectors = (u32)(request.columns / N), first = vector + lane_number();
        const u64 address = start.address + (u64)first * 16;
        cuplus_rng at = rng;
        at.position += start.distance + (u64)first * N;
        if (goes_down) {
            Source<S> source(inputs, at, rng.position, request.stride);
#pragma unroll 1
            for (u32 row = 0; first < vectors && row < rows; row++) store(address + row * request.pitch, source.next());
            vector += 32;
        } else {
            Source<S> source(inputs, at, rng.position);
            store_steps(source, address, first < vectors ? min((vectors - first + 31) / 32, request.run) : 0);
            start.address += request.pitch, start.distance += request.stride;
        }
    }
}

// The bulk kernel, for any large fill. Each warp writes a few spans. With SHUFFLES, lanes pass words to
// their neighbours so that all stores are aligned, as span.cuh describes.
template <bool SHUFFLES, class S>
INLINE void fill_spans(const Request &request, const cuplus_rng &rng, const Inputs<S> &inputs) {
    constexpr u32 BYTES = sizeof(typename S::Element), N = PER_VECTOR<S>;
    const u32 length = request.run * 32 * N, rows = (u32)request.rows;
    u32 row = 0, span = warp_number() * request.spans_a_warp;
    if (rows > 1) row = request.parts.take_from(span);
#pragma unroll 1
    for (u32 spans = request.spans_a_warp; spans > 0 && row < rows; spans--) {
        auto [address, distance] = start_of(request, row);
        cuplus_rng at = rng;
        at.position += distance;
        // The row's first span is shortened by `lead` elements, so that all later ones start at a vector
        // and none is made twice. In a flat fill they then also start at a multiple of 512 bytes.
        u32 lead = (u32)at.position % N;
        // `store_with_next` writes the chunk that starts a word after its vector.
        if (rows == 1) lead += ((u32)address - lead * BYTES + (SHUFFLES && BYTES == 4 ? 4 : 0)) / 16 % 32 * N;
        const u64 before = span ? (u64)span * length - lead : 0;
        u32 left = span ? length : length - lead;
        if (before + left > request.columns) left = before < request.columns ? (u32)(request.columns - before) : 0;
        address += before * BYTES, at.position += before;

        // A span is cut at multiples of 2^32 in the sequence, where Philox's high word may change.
#pragma unroll 1
        while (left > 0) {
            const u32 count = min(left - 1, ~(u32)at.position) + 1;
            fill_span<SHUFFLES>(address, at, count, inputs);
            left -= count, address += count * BYTES, at.position += count;
        }
        if (++span == request.parts.by) span = 0, row++;
    }
}

// Replaces the aligned kernel for Sobol points, where a coordinate is cheap to get from the same one of
// the previous point. The sequence is seen as a table whose rows are `request.parts` vectors wide, and
// each thread walks down one column for `request.run` rows. That number is a power of two from S::UNROLL
// to S::RUN, and the walk starts at a multiple of it. `column.next(values, n)` gives the n-th row's vector.
template <class S> INLINE void fill_columns(const Request &request, const Inputs<S> &inputs) {
    constexpr u32 BYTES = sizeof(typename S::Element), N = PER_VECTOR<S>;
    const u32 thread = blockIdx.x * blockDim.x + threadIdx.x, parts = request.parts.by, width = parts * N, run = request.run;
    const u64 start = request.rng.position, row = (start / width & ~(u64)(run - 1)) + (u64)(thread / parts) * run;
    const u32 place = thread % parts * N;
    i64 first = (i64)(row * width + place - start);
    if (first >= (i64)request.columns) return;
    auto column = S::column(inputs.parameters, inputs.tables, request.rng, row, place);
    u64 address = request.dst + first * BYTES;
    typename S::Value values[N];
    if (address % 16 == 0 && first >= 0 && first + (u64)(run - 1) * width + N <= request.columns) {
#pragma unroll 1
        for (u32 step = 0; step < run; step += S::UNROLL) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < S::UNROLL; i++, address += width * BYTES) {
                column.next(values, step | i);
                store(address, pack<typename S::Element>(values));
            }
        }
        return;
    }
#pragma unroll 1
    for (u32 step = 0; step < run && first < (i64)request.columns; step++, address += width * BYTES, first += width) {
        column.next(values, step);
        if (first <= -(i64)N) continue;
        const i32 near = first < 0 ? (i32)first : 0;
        store_within<BYTES>(address, pack<typename S::Element>(values), near,
                            (u32)min(request.columns - (first - near), (u64)N));
    }
}

template <class S, bool ALIGNED>
INLINE void fill_bulk(const Request &request, const typename S::Parameters &parameters, const cuplus_keys &keys) {
    const Inputs<S> inputs = {parameters, staged_tables<S>(parameters, request.data), keys};
    if constexpr (ALIGNED && S::BY_COLUMNS) fill_columns(request, inputs);
    else if constexpr (ALIGNED) fill_aligned_spans(request, request.rng, inputs);
    else fill_spans<S::LIGHT>(request, request.rng, inputs);
}

// The indirect kernel, for a generator in device memory. The host cannot know its keys or its position,
// so the kernel makes the keys and chooses between the aligned and the bulk path.
template <class S> INLINE void fill_indirect(const Request &request, const typename S::Parameters &parameters) {
    cuplus_rng rng = load<cuplus_rng>(request.device_rng);
    rng.position += request.rng.position;
    const cuplus_keys keys = cuplus_keys_of(rng.seed);
    const Inputs<S> inputs = {parameters, staged_tables<S>(parameters, request.data), keys};
    if constexpr (S::LIGHT) {
        const u64 last = rng.position - request.rng.position + request.positions - 1;
        // A huge stride can wrap all the way round to the same high word.
        const bool has_one_high_word = last >= rng.position && (rng.position ^ last) / per_block<S>() >> 32 == 0;
        if (request.is_aligned && rng.position % PER_VECTOR<S> == 0 && has_one_high_word)
            return fill_aligned_spans(request, rng, inputs);
    }
    fill_spans<false>(request, rng, inputs);
}
