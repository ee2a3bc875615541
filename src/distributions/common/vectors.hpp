// Distributions whose values are vectors. A vector is one row of a fill.
//
// A team of up to 256 lanes makes a vector, and the CPU takes their turns one after another. Each lane
// summarises some of the elements. The summaries are merged up a binary tree, whose shape depends only on
// the length, so no sum depends on the hardware. The root's result goes back down, and each lane then
// writes its elements. A family's NAME.hpp defines those steps, in `Vectors<family>`:
//
//   Summary, Kept                     what goes into the tree, and what a lane keeps for itself
//   u32 lanes(u32 length)             a power of two
//   Summary summarize(Row &, u32 lane, u32 lanes, Kept &)
//   Summary merge(Summary, Summary)
//   u32 start(Row &, Summary &root)   gives the rule that the vector as a whole breaks, or 0
//   void descend(Row &, Summary parent, Summary &left, Summary &right, u32 right_lane, u32 lanes)
//                                     if DESCENDS; otherwise each lane gets the root
//   void finish(Row &, u32 lane, u32 lanes, Summary, Kept)
//
// A Row derives from `RowBase`, and has the parameters as `real(j)` and `integer()`. Its elements are read by `get(j)`
// and written by `set(j, value)`. `reals(array, j)`, `get(array, j)` and `set(j, array)` take several at once,
// with 0 for those past the end.
//
// If the family also has methods, they fill the elements first, and test the parameters.
#pragma once

#include "method.hpp"

constexpr u32 MOST_LANES = 256;

template <class F> struct Vectors;

INLINE u32 power_of_two_from(u32 n) {
#ifdef __CUDA_ARCH__
    return 1u << (32 - __clz(n - 1));
#else
    return n > 1 ? 1u << (32 - __builtin_clz(n - 1)) : 1;
#endif
}

// The lanes for a vector, if each is to have `least` elements or more.
INLINE u32 lanes_for(u32 length, u32 least) {
    const u32 lanes = power_of_two_from((length - 1) / least + 1);
    return lanes < MOST_LANES ? lanes : MOST_LANES;
}

template <class F> struct RowBase {
    u32 length;
    // At the vector's first element.
    cuplus_rng rng;
    cuplus_element type;
    // The first bad element that this has met, and the rule that it breaks, or 0.
    u32 bad, rule;

    // Tests element j's parameters, each on its own.
    INLINE bool accepts(u32 j, typename F::Real real, i64 integer) {
        const u32 broken = F::broken_constraints({{real}, {integer}, type});
        if (broken && !rule) {
            for (bad = j, rule = 1; !(broken >> (rule - 1) & 1);) rule++;
        }
        return !broken;
    }
};
