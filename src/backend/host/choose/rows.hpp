// What the methods share on the CPU: walking a piece's rows, reading weights, and making points.
#pragma once

#include "../../../choose/inversion.hpp"
#include "../random/philox.hpp"

using namespace choose;

// One thread's share of a call: a range of the indices, counted row of weights by row of weights.
// Mirrors `Piece` in mod.rs.
struct Piece {
    u64 first, count;
    char *scratch;
    Philox philox;
    // A `Mark`, which is set for the first row with a fault.
    u64 marked_row;
    u32 source, rule;
};

// How many elements, or indices, are worked on at a time.
const u32 CHUNK = 256, BATCH = 64;

// Keeps GCC from unrolling a short loop before it has vectorised it.
#define VECTOR_LOOP _Pragma("GCC unroll 1")

u64 groups_in(u64 elements) { return (elements + GROUP - 1) / GROUP; }
u64 power_of_two_from(u64 x) { return x <= 1 ? 1 : 2ull << (63 - __builtin_clzll(x - 1)); }

void put_value(const Choice &c, u64 row, u64 j, i64 value) {
    const u64 address = row + j * c.dst_step;
    if (c.index_bytes == 4) *(i32 *)address = (i32)value;
    else *(i64 *)address = value;
}

// `index` counts from 0.
void put(const Choice &c, u64 row, u64 j, i64 index) { put_value(c, row, j, c.first + index); }

void mark(const Choice &c, Piece &piece, Place place, u64 first, u64 end, Fault fault) {
    if (!piece.source) piece.marked_row = place.offset / c.k, piece.source = MARK_SOURCE, piece.rule = fault;
    for (u64 j = first; j < end; j++) put_value(c, place.dst, j, -1);
}

// Calls `prepare(row)` for each row of weights in the piece, and then `draw(place, first, end)` for
// each row of indices that it serves.
template <class Prepare, class Draw>
void for_each_row(const Choice &c, const Piece &piece, Prepare prepare, Draw draw) {
    u64 row = piece.first / c.k / c.repeats, repeat = piece.first / c.k % c.repeats, j = piece.first % c.k;
    for (u64 left = piece.count; left > 0; row++, repeat = 0) {
        const Place place = row_at(c, row);
        prepare(place.weights);
        for (; repeat < c.repeats && left > 0; repeat++, j = 0) {
            const u64 count = lesser(left, c.k - j);
            draw(repeat_at(c, place, repeat), j, j + count);
            left -= count;
        }
    }
}

void make_blocks(cuplus_block *blocks, const Piece &piece, const cuplus_rng &rng, u32 tag, u64 first, u32 count) {
    // A few are quicker without vectors, and the vector code does not wrap around.
    if (count >= 4 && first + count > first) return piece.philox(blocks, &rng, tag, first, count, Output::WORDS);
    for (u32 i = 0; i < count; i++) blocks[i] = cuplus_block_at(&rng, tag, first + i);
}

// Calls `use(points, count, dst)` for a row's indices from `first` up to `end`, a batch at a time.
template <class Use>
INLINE void for_each_batch(const Choice &c, const Piece &piece, Place place, u64 first, u64 end, Use use) {
    cuplus_block blocks[BATCH];
    u128 points[BATCH];
    const bool is_systematic = c.method == SYSTEMATIC;
    const u128 shared = is_systematic ? random_part(c, block_at(c, c.rng, place.offset)) : u128{};
    for (u64 j = first; j < end; j += BATCH) {
        const u32 count = (u32)lesser<u64>(BATCH, end - j);
        if (!is_systematic) make_blocks(blocks, piece, c.rng, tag_of(c), c.rng.position + place.offset + j, count);
        for (u32 i = 0; i < count; i++)
            points[i] = point_of(c, j + i, is_systematic ? shared : random_part(c, blocks[i]));
        use(points, count, place.dst + j * c.dst_step);
    }
}

template <class Stored, class Real, class Convert>
void gather(Real *x, u64 address, i64 step, u32 count, Convert convert) {
    if (step == sizeof(Stored))
        for (u32 i = 0; i < count; i++) x[i] = convert(((const Stored *)address)[i]);
    else
        for (u32 i = 0; i < count; i++) x[i] = convert(*(const Stored *)(address + i * step));
}

template <class Real> OUTLINED void copy_padded(Real *x, const Choice &c, u64 address, u32 count) {
    const Real padding = nothing(c);
    std::fill_n(x + (count - 1) / GROUP * GROUP, GROUP, padding);
    if (c.type == TYPE_F16) gather<u16>(x, address, c.weights_step, count, [](u16 h) { return from_f16(h); });
    else if (c.type == TYPE_BF16)
        gather<u16>(x, address, c.weights_step, count, [](u16 h) { return cuplus_bf16_to_f32(h); });
    else gather<Real>(x, address, c.weights_step, count, [](Real w) { return w; });
}

// A row's `count` elements from `first` on, as whole groups: in place if they can be, or in `buffer`.
template <class Real> INLINE const Real *elements(Real *buffer, const Choice &c, u64 row, u64 first, u32 count) {
    const u64 address = row + first * c.weights_step;
    const bool is_plain = c.type >= TYPE_F32 && c.weights_step == sizeof(Real);
    if (is_plain && count % GROUP == 0) return (const Real *)address;
    const u64 padded = groups_in(count) * GROUP;
    // It is quicker to read past the row than to stop, where that stays in the array and in the row's pages.
    const u64 row_end = address + count * sizeof(Real), end = address + padded * sizeof(Real);
    if (is_plain && end <= c.readable_end && (end - 1) / 4096 == (row_end - 1) / 4096) {
        const Real padding = nothing(c);
        VECTOR_LOOP for (u32 i = 0; i < padded; i++) {
            const Real x = ((const Real *)address)[i];
            buffer[i] = i < count ? x : padding;
        }
    } else {
        copy_padded(buffer, c, address, count);
    }
    return buffer;
}

// Floats as integers of the same order, with NaNs at both ends. Each is its own inverse.
INLINE i32 flipped(i32 bits) { return bits ^ (i32)((u32)(bits >> 31) >> 1); }
INLINE i64 flipped(i64 bits) { return bits ^ (i64)((u64)(bits >> 63) >> 1); }
INLINE i32 ordered(float x) { return flipped((i32)cuplus_bits_f32(x)); }
INLINE i64 ordered(double x) { return flipped((i64)cuplus_bits_f64(x)); }
INLINE float from_ordered(i32 key) { return cuplus_f32_from_bits((u32)flipped(key)); }
INLINE double from_ordered(i64 key) { return cuplus_f64_from_bits((u64)flipped(key)); }

// The largest of the elements that it has been shown, as `fault_of` takes it.
template <class Real> struct Largest {
    decltype(ordered(Real())) floor, least, most;

    explicit Largest(const Choice &c)
        : floor(ordered(has_logits(c) ? (Real)-infinity() : (Real)-0.0)), least(floor), most(floor) {}

    INLINE Largest &add(const Real *x, u64 groups) {
        auto low = least, high = most;
        for (u64 i = 0; i < groups * GROUP; i++)
            low = std::min(low, ordered(x[i])), high = std::max(high, ordered(x[i]));
        least = low, most = high;
        return *this;
    }

    Real get() const { return least < floor ? (Real)__builtin_nan("") : from_ordered(most); }
};

template <class Real> Real largest_in(const Choice &c, u64 row) {
    Real buffer[CHUNK];
    Largest<Real> largest(c);
    for (u64 first = 0; first < c.n; first += CHUNK) {
        const u32 count = (u32)lesser<u64>(CHUNK, c.n - first);
        largest.add(elements(buffer, c, row, first, count), groups_in(count));
    }
    return largest.get();
}
