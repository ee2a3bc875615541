// Makes one vector on the CPU, by the steps that distributions/common/vectors.hpp describes.
#pragma once

#include "vectors.hpp"

// Mirrors the struct in distributions/compiled.rs.
struct VectorRun {
    // The destination, the real parameter and the integer one. A type is 0 for a fixed parameter.
    char *addresses[3];
    i64 strides[3];
    u32 types[3];
    u32 length;
    const Arguments *arguments;
    cuplus_rng rng;
    // If the vector is bad, these are set to one of its bad elements and that one's rule.
    u32 marked, rule;
};

template <class F> struct HostRow : RowBase<F> {
    const VectorRun &run;

    template <u32 TYPES, class T> INLINE T read(u32 a, u32 j, T fixed) const {
        if (run.types[a])
            with_type<TYPES>(run.types[a], [&](auto item) {
                fixed = from_element<T>(*(const typename decltype(item)::Type *)(run.addresses[a] + j * run.strides[a]));
            });
        return fixed;
    }

    static constexpr u32 FLOATS = 1 << CUPLUS_AS_F16 | 1 << CUPLUS_AS_BF16 | 1 << CUPLUS_AS_F32 | 1 << CUPLUS_AS_F64;
    static constexpr u32 INTEGERS = 1 << CUPLUS_AS_I32 | 1 << CUPLUS_AS_I64;
    INLINE typename F::Real real(u32 j) const { return read<FLOATS>(1, j, (typename F::Real)run.arguments->real[0]); }
    INLINE i64 integer() const { return read<INTEGERS>(2, 0, run.arguments->integer[0]); }
    INLINE typename F::Value get(u32 j) const { return read<F::TYPES>(0, j, typename F::Value()); }

    INLINE void set(u32 j, typename F::Value value) const {
        with_type<F::TYPES>(run.types[0], [&](auto item) {
            using Element = typename decltype(item)::Type;
            *(Element *)(run.addresses[0] + j * run.strides[0]) = to_element<Element>(value);
        });
    }

    // With the type's switch outside them, these loops are short.
    template <u32 TYPES, class T, u32 N> INLINE void read(T (&values)[N], u32 a, u32 j) const {
        const u32 count = j < this->length ? this->length - j : 0;
        with_type<TYPES>(run.types[a], [&](auto item) {
            using Element = typename decltype(item)::Type;
            const char *const first = run.addresses[a] + j * run.strides[a];
            if (count >= N && run.strides[a] == sizeof(Element)) {
                CUPLUS_UNROLL
                for (u32 i = 0; i < N; i++) values[i] = from_element<T>(((const Element *)first)[i]);
            } else {
                for (u32 i = 0; i < N; i++) values[i] = i < count ? from_element<T>(*(const Element *)(first + i * run.strides[a])) : 0;
            }
        });
    }

    template <u32 N> INLINE void reals(double (&values)[N], u32 j) const {
        if (run.types[1]) return read<FLOATS>(values, 1, j);
        for (u32 i = 0; i < N; i++) values[i] = j + i < this->length ? run.arguments->real[0] : 0;
    }

    template <u32 N> INLINE void get(typename F::Value (&values)[N], u32 j) const { read<F::TYPES>(values, 0, j); }

    template <u32 N> INLINE void set(u32 j, const typename F::Value (&values)[N]) const {
        const i64 stride = run.strides[0];
        char *const first = run.addresses[0] + j * stride;
        with_type<F::TYPES>(run.types[0], [&](auto item) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++)
                if (j + i < this->length) *(typename decltype(item)::Type *)(first + i * stride) = values[i];
        });
    }
};

template <class F> void make_vector(VectorRun *run) {
    using Steps = Vectors<F>;
    HostRow<F> row = {{run->length, run->rng, run->arguments->type, 0, 0}, *run};
    const u32 lanes = Steps::lanes(row.length);
    // A heap: node n has the children 2n and 2n + 1, and the lanes are its leaves.
    typename Steps::Summary tree[2 * MOST_LANES];
    typename Steps::Kept kept[MOST_LANES];
    for (u32 lane = 0; lane < lanes; lane++) tree[lanes + lane] = Steps::summarize(row, lane, lanes, kept[lane] = {});
    for (u32 node = lanes - 1; node > 0; node--) tree[node] = Steps::merge(tree[2 * node], tree[2 * node + 1]);
    if (row.rule || (row.rule = Steps::start(row, tree[1]))) {
        for (u32 j = 0; j < row.length; j++) row.set(j, F::mark());
        run->marked = row.bad, run->rule = row.rule;
        return;
    }
    if constexpr (Steps::DESCENDS)
        for (u32 nodes = 1; nodes < lanes; nodes *= 2)
            for (u32 n = 0, node = nodes; n < nodes; n++, node++)
                Steps::descend(row, tree[node], tree[2 * node], tree[2 * node + 1], (2 * n + 1) * (lanes / nodes / 2), lanes);
    for (u32 lane = 0; lane < lanes; lane++) Steps::finish(row, lane, lanes, tree[Steps::DESCENDS ? lanes + lane : 1], kept[lane]);
}
