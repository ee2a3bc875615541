// What the CPU's loops for fixed and for varying parameters share.
#pragma once

#include "runs.hpp"

// Goes before a loop whose stores overlap nothing that it reads.
#ifdef __clang__
#define NO_OVERLAP
#else
#define NO_OVERLAP _Pragma("GCC ivdep")
#endif

// A count of elements that is whole vectors of the type T. A loop over so many needs no second version for the rest.
template <class T = u32> INLINE u64 padded(u32 count) {
    constexpr u64 LANES = VECTOR_BYTES ? VECTOR_BYTES / (sizeof(T) < 4 ? sizeof(T) : 4) : 1;
    return (count + LANES - 1) / LANES * LANES;
}

// Lists the flags that are 1 among the first `count`, and gives their number. It reads up to 31 flags more.
[[maybe_unused]] OUTLINED u32 list_doubts(u32 *listed, const u32 *is_doubtful, u32 count) {
    u32 found = 0;
    for (u32 first = 0; first < count; first += 32, is_doubtful += 32) {
        // Gathering the flags into a word spares a branch on each, which could not be predicted.
        u32 bits = 0;
#pragma GCC unroll 1
        for (u32 i = 0; i < 32; i++) bits |= is_doubtful[i] << i;
        if (count - first < 32) bits &= (1u << (count - first)) - 1;
        for (; bits; bits &= bits - 1) listed[found++] = first + __builtin_ctz(bits);
    }
    return found;
}

// The shares that a method splits up to BLOCKS blocks into. They are kept field by field, since vectors load and
// store whole arrays best.
template <class M, u32 BLOCKS> struct Shares {
    alignas(64) u64 halves[2][2 * BLOCKS];
    alignas(64) double normals[2 * BLOCKS];

    // Reads the blocks up to the padded count.
    INLINE Shares(const cuplus_block *blocks, u32 count) {
        const cuplus_tables tables = cuplus_tables_in_place();
        for (u64 b = 0; b < padded(count); b++) {
            cuplus_share pair[2];
            M::split(pair, blocks[b], &tables);
            CUPLUS_UNROLL
            for (u32 i = 0; i < 2; i++) {
                halves[0][2 * b + i] = cuplus_block_half(pair[i].bits, 0), halves[1][2 * b + i] = cuplus_block_half(pair[i].bits, 1);
                normals[2 * b + i] = pair[i].normal;
            }
        }
    }

    INLINE cuplus_share operator[](u64 i) const {
        const u64 low = halves[0][i], high = halves[1][i];
        return {{{(u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32)}}, normals[i]};
    }
};
