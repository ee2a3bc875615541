// What the CPU's loops are given, and what they share with the scalar code that finishes their doubtful values.
// distributions/compiled.rs mirrors these types, and describes their fields.
#pragma once

#include "method.hpp"

using Philox = void (*)(cuplus_block *out, const cuplus_rng *rng, u32 tag, u64 first, u64 count, bool as_normals);

// The draws of a chunk that a first try left in doubt.
struct Doubts {
    // The chunk's values, its blocks, and the position of its first value.
    void *values;
    const cuplus_block *blocks;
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

constexpr u32 CHUNK = 384;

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
