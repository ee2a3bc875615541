// One call of cuplus_choose as both back ends see it, and what all of its methods share.
// docs/methods/choose.md defines the results.
#pragma once

#include <cuplus/random/elementary.h>
#include <cuplus/random/exponential.h>
#include <cuplus/random/half.h>
#include <cuplus/random/permutation.h>

#include "types.hpp"

namespace choose {

// The numbers of cuplus.h.
enum Method : i32 { INDEPENDENT, DISTINCT, SYSTEMATIC, STRATIFIED };
enum Type : i32 { TYPE_F16 = 1, TYPE_BF16, TYPE_F32, TYPE_F64 };

// Why a row is marked, as the source and the rules of src/random/marks.rs.
const u32 MARK_SOURCE = 0x100;
enum Fault : u32 { BAD_WEIGHT, BAD_LOGIT, TOO_FEW, NO_FAULT };

struct alignas(16) u128 {
    u64 low, high;
};

#ifdef __CUDA_ARCH__
INLINE u128 operator+(u128 a, u128 b) {
    const u64 low = a.low + b.low;
    return {low, a.high + b.high + (low < a.low)};
}

INLINE bool operator<(u128 a, u128 b) { return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low)); }
INLINE u128 product(u64 a, u64 b) { return {a * b, cuplus_upper_product(a, b)}; }
#else
// A CPU's compiler uses the carry flag only for its own type.
__extension__ typedef unsigned __int128 Native;
INLINE Native native(u128 a) { return (Native)a.high << 64 | a.low; }
INLINE u128 halves(Native a) { return {(u64)a, (u64)(a >> 64)}; }
INLINE u128 operator+(u128 a, u128 b) { return halves(native(a) + native(b)); }
INLINE bool operator<(u128 a, u128 b) { return native(a) < native(b); }
INLINE u128 product(u64 a, u64 b) { return halves((Native)a * b); }
#endif

// floor(fraction * size / 2^128), which is under `size`.
INLINE u128 part_of(u128 size, u128 fraction) {
    const u128 first = product(fraction.high, size.low) + u128{cuplus_upper_product(fraction.low, size.low), 0};
    const u128 second = product(fraction.low, size.high) + u128{first.low, 0};
    return product(fraction.high, size.high) + u128{first.high, 0} + u128{second.high, 0};
}

template <class T> INLINE T lesser(T a, T b) { return b < a ? b : a; }

// A leading axis: its length, and what a step along it adds to two addresses and to the position.
struct Axis {
    u64 length;
    i64 weights, dst;
    u64 positions;
};

// Mirrors `Choice` in src/backend/choose.rs, which describes the fields.
struct Choice {
    u128 stratum;
    u64 weights, dst;
    u64 n, k;
    i64 first;
    i64 weights_step, dst_step;
    u64 rows, repeats;
    u64 readable_start, readable_end;
    double temperature, log2_factor;
    cuplus_rng rng;
    Method method;
    Type type;
    u32 index_bytes, repeat_rank, rank;
    Axis outer_repeat, outer_row, inner[6];
};

// Where a row's weights and indices begin, and how many positions come before it in the call.
struct Place {
    u64 weights, dst, offset;
};

INLINE Place stepped(Place place, const Axis &axis, u64 steps) {
    return {place.weights + steps * axis.weights, place.dst + steps * axis.dst, place.offset + steps * axis.positions};
}

// Moves `place` along the inner axes from `first` up to `end`, by the digits of a row-major `number`.
// What is left of that is for the outermost axis, which so needs no division.
INLINE Place moved(Place place, const Choice &c, u32 first, u32 end, const Axis &outermost, u64 number) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (u32 i = first; i < end; i++) {
        const u64 rest = number / c.inner[i].length;
        place = stepped(place, c.inner[i], number - rest * c.inner[i].length), number = rest;
    }
    return stepped(place, outermost, number);
}

// A row of weights, with the first row of indices that it serves.
INLINE Place row_at(const Choice &c, u64 row) {
    return moved({c.weights, c.dst, 0}, c, c.repeat_rank, c.rank, c.outer_row, row);
}

INLINE Place repeat_at(const Choice &c, Place row, u64 repeat) {
    return moved(row, c, 0, c.repeat_rank, c.outer_repeat, repeat);
}

INLINE bool has_logits(const Choice &c) { return cuplus_bits_f64(c.temperature) != 0; }

INLINE float infinity() { return cuplus_f32_from_bits(0x7f800000); }

// The element that is never chosen, which also pads a row.
INLINE float nothing(const Choice &c) { return has_logits(c) ? -infinity() : 0; }

INLINE Fault bad_element(const Choice &c) { return has_logits(c) ? BAD_LOGIT : BAD_WEIGHT; }

INLINE float from_f16(u16 half) {
#ifdef __CUDA_ARCH__
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
    return x;
#else
    return cuplus_f16_to_f32(half);
#endif
}

// The methods' tags are in the order of their numbers.
INLINE u32 tag_of(const Choice &c) { return CUPLUS_TAG_CHOOSE_INDEPENDENT + c.method; }

// The block of the position that comes `offset` after the generator's.
INLINE cuplus_block block_at(const Choice &c, const cuplus_rng &rng, u64 offset) {
    return cuplus_block_at(&rng, tag_of(c), rng.position + offset);
}

} // namespace choose
