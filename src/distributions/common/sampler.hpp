// A sampler makes one distribution's values with fixed parameters, by one method. The CPU's loop
// (backend/host/random/loop.cpp) runs any sampler. On a GPU a tuned one has kernels of its own
// (backend/cuda/kernels/fill.cuh), and all others share their family's (general.cuh).
//
// Most samplers are a method of the header, wrapped by `FromMethod` in method.hpp. The tuned ones are
// in ../NAME.hpp, as `tuned_` and the name that the declaration gives them.
#pragma once

#include "types.hpp"
#include <cuplus/random/method.h>

// A call's parameters. Mirrors the struct in ../mod.rs, as `Needs` does.
struct Arguments {
    double real[4];
    i64 integer[2];
    // The entries in the table of a distribution that has weights.
    u64 table_length;
    cuplus_element type;
};

// What a sampler asks of the code around it.
struct Needs {
    // For BY_COLUMNS: the elements in a row.
    u32 fold;
    // For Sobol's points: the dimensions in the table of direction numbers.
    u32 dimensions;
};

// A sampler must define:
//
//   Element     the type in memory
//   Value       the type that is computed; `to_element` converts it
//   Parameters  at most 3840 bytes, made once for each fill from checked arguments, on the CPU, by
//   static Parameters prepare(const Arguments &)
//
// One that turns Philox's output into values also defines:
//
//   TAG         the last word of its counter
//   Bits        the share of a block that one draw takes: u8, u16, u32, u64 or cuplus_block
//   static bool draw(Value out[GROUP], Bits, const Parameters &, const Tables &)
//               False if it rejects. Without branches, the CPU's loop can be vectorised.
//   static void retry(Value out[GROUP], Bits, const cuplus_rng &at, const Parameters &, const Tables &)
//               If REJECTS: finishes a rejected draw, whose first value is at `at.position`.
//
// One that works from a value's index sets INDEXED, and defines instead a struct that is made once
// for a run of values, and is then asked for rising indices that are multiples of N:
//
//   Cursor(const Parameters &, const Tables &, const cuplus_rng &at)
//   template <u32 N> void Cursor::values(Value out[N], u64 index)
//
// That serves a GPU. For the CPU it brings its own loop:
//
//   static void generate(Element *dst, u64 count, const cuplus_rng &at, const Parameters &, const Tables &)
//
// It may replace these defaults.
struct Sampler {
    // A fill takes the first of its family's samplers that has its type and suits its parameters.
    static INLINE bool suits(const Arguments &) { return true; }
    // If so, its elements are converted to the fill's type afterwards.
    static constexpr bool TAKES_ANY_TYPE = false;
    template <class Parameters> static INLINE Needs needs(const Parameters &) { return {}; }

    // The values that one draw gives.
    static constexpr u32 GROUP = 1;
    static constexpr bool REJECTS = false;
    // At most about one draw in 2^12 is rejected. On a GPU that makes the others cheaper.
    static constexpr bool RETRY_IS_RARE = false;
    // For one whose draw starts with the standard normal z of its word, which the CPU makes far faster
    // in bulk. It defines `bool from_normal(float *out, float z, const Parameters &)`, which is false
    // wherever `draw` may reject.
    static constexpr bool FROM_NORMAL = false;
    static constexpr bool INDEXED = false;
    // For an indexed sampler whose flat fills a GPU writes by columns, as `fill_columns` describes.
    static constexpr bool BY_COLUMNS = false;

    // `stage(table, rows, copies)` gives a table where it is fastest to read: in large fills on a
    // GPU, in that many interleaved copies in shared memory. 8 copies rule out bank conflicts.
    // `data` is what the distribution prepared in Rust, in the memory of whoever runs this.
    struct Tables {};
    template <class Stage, class Parameters>
    static INLINE Tables tables(Stage &, const Parameters &, const void * /* data */) {
        return {};
    }
    // The sum of rows * copies over all that is staged: at most 3072.
    static constexpr u32 SHARED_ROWS = 0;

    // In large fills on a GPU, the threads of a block, and how many 16-byte vectors each writes.
    // Short runs keep the whole card's writes close together, which memory likes. Long ones pay for
    // staging tables.
    static constexpr u32 THREADS = 256;
    static constexpr u32 RUN = 8;
    // A light sampler is bound by memory, and gets a loop for each way in which its vectors can lie
    // off alignment. A heavy one gets one loop, which stores such vectors an element at a time.
    static constexpr bool LIGHT = true;
    // For the lightest, whose loop's own instructions count. It divides RUN.
    static constexpr u32 UNROLL = 1;
};

// The values that one Philox block serves. An indexed sampler has no such limit on its runs.
template <class S> INLINE constexpr u32 per_block() {
    if constexpr (S::INDEXED) return 1u << 31;
    else return 16 / sizeof(typename S::Bits) * S::GROUP;
}

// The `Stage` that leaves tables where they are.
struct InPlace {
    INLINE cuplus_table operator()(cuplus_table table, u32, u32) const { return table; }
};

// The n-th share of a block.
template <class Bits> INLINE Bits share_of(const cuplus_block &block, u32 n) {
    constexpr u32 BYTES = sizeof(Bits);
    if constexpr (BYTES == 16) return block;
    else if constexpr (BYTES == 8) return cuplus_block_half(block, n);
    else return (Bits)(cuplus_block_word(block, n * BYTES / 4) >> n * BYTES % 4 * 8);
}
