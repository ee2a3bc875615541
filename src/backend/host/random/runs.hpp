// What the CPU's loops are given, and what they share with the scalar code that finishes their doubtful values.
// distributions/compiled.rs mirrors these types, and describes their fields.
#pragma once

#include "method.hpp"
#include "philox.hpp"

// The draws of a chunk that a first try left in doubt.
struct Doubts {
    // The chunk's values, its blocks or else its `Shares`, and the position of its first value.
    void *values;
    const void *bits;
    u64 position;
    const u32 *listed;
    u32 count;
};

struct Run {
    void *dst;
    u64 count;
    cuplus_rng rng;
    const void *parameters, *data;
    Philox philox;
    void (*retry)(const Run *, const Doubts *);
};

// A chunk is this many blocks with fixed parameters, and this many values with varying ones. Both are multiples of
// what Philox on vectors makes in a step, and of the 64 elements that a vectorised loop takes at most.
constexpr u32 CHUNK_BLOCKS = 192, CHUNK = 384;

struct VaryingRun {
    void *dst;
    const void *parameters[4];
    u32 count;
    cuplus_element type;
    cuplus_rng rng;
    Philox philox;
    void (*finish)(VaryingRun *, const u32 *listed, u32 count, bool were_tried);
    u32 marked, rule;
};

// The parameters of a `VaryingRun`. TYPES has a bit for each type that its elements may have.
template <class F, u32 TYPES = F::TYPES> struct Columns {
    const void *columns[4];
    cuplus_element type;

    explicit INLINE Columns(const VaryingRun &run)
        : columns{run.parameters[0], run.parameters[1], run.parameters[2], run.parameters[3]}, type(run.type) {}

    INLINE typename F::Given operator[](u64 i) const {
        typename F::Given given = {{}, {}, type};
        if constexpr (!(TYPES & (TYPES - 1))) given.type = (cuplus_element)__builtin_ctz(TYPES);
        CUPLUS_UNROLL
        for (u32 k = 0; k != F::REALS; k++) given.real[k] = ((const typename F::Real *)columns[k])[i];
        CUPLUS_UNROLL
        for (u32 k = 0; k != F::INTEGERS; k++) given.integer[k] = ((const i64 *)columns[F::REALS + k])[i];
        return given;
    }
};

// Whether a sampler is a method that splits each block into two shares. Its doubts are then listed by value.
template <class S, class = void> constexpr bool SPLITS = false;
template <class S> constexpr bool SPLITS<S, decltype(void(S::Method::SPLITS))> = S::Method::SPLITS;

// The shares that a method splits up to BLOCKS blocks into. They are kept field by field, since vectors load and
// store whole arrays best.
template <class M, u32 BLOCKS> struct Shares {
    alignas(64) u64 halves[2][2 * BLOCKS];
    alignas(64) double normals[2 * BLOCKS];

    // Splits the blocks from number `first` on, up to the padded count.
    INLINE Shares(Philox philox, const cuplus_rng &rng, u64 first, u32 count) {
        const auto make = [&](void *out, Output output) { philox(out, &rng, M::TAG, first, padded(count), output); };
        if constexpr (VECTOR_BYTES && DERIVED_BLOCKS<M> >= 0) {
            make(normals, Output::NORMALS_F64);
            if (DERIVED_BLOCKS<M> >= 1) make(halves[0], Output::DERIVED_1);
            if (DERIVED_BLOCKS<M> >= 2) make(halves[1], Output::DERIVED_2);
        } else {
            const cuplus_tables tables = cuplus_tables_in_place();
            alignas(64) cuplus_block blocks[BLOCKS];
            make(blocks, Output::WORDS);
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
    }

    INLINE cuplus_share operator[](u64 i) const {
        const u64 low = DERIVED_BLOCKS<M> == 0 ? 0 : halves[0][i], high = DERIVED_BLOCKS<M> == 0 || DERIVED_BLOCKS<M> == 1 ? 0 : halves[1][i];
        return {{{(u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32)}}, normals[i]};
    }
};
