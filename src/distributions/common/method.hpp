// The header's methods, as C++ types that kernels and CPU loops can take as template arguments.
//
// A family is a distribution for the types that are computed in one way: as floats, as doubles or as
// integers. ../generated/NAME.hpp has a struct for each family, with its test and its choice of
// method, and one for each method, with the functions that <cuplus/random/method.h> describes.
#pragma once

#include "sampler.hpp"

// Bits for a method's `TABLES`, which are those that a GPU copies into shared memory for it.
enum : u32 { QUANTILE = 1, LOGARITHMS = 2, CIRCLE = 4 };

template <class RealType, class ValueType, u32 REAL_COUNT, u32 INTEGER_COUNT> struct Family {
    using Real = RealType;
    using Value = ValueType;
    static constexpr u32 REALS = REAL_COUNT, INTEGERS = INTEGER_COUNT;

    // One element's parameters, rounded to the family's type.
    struct Given {
        Real real[4];
        i64 integer[2];
        cuplus_element type;
    };

    static INLINE Given rounded(const Arguments &a) {
        return {{(Real)a.real[0], (Real)a.real[1], (Real)a.real[2], (Real)a.real[3]}, {a.integer[0], a.integer[1]}, a.type};
    }

    static INLINE Value mark() {
        if constexpr (IS_SAME<Value, float>) return cuplus_mark_f32();
        else if constexpr (IS_SAME<Value, double>) return cuplus_mark_f64();
        else return -1;
    }
};

template <class M> using ParametersOf = decltype(M::prepare(typename M::Given()));

template <class M> constexpr u32 SHARES_IN_BLOCK = M::SPLITS ? 2 : 128 / M::BITS;

// The shares of the N values from the generator's position on.
template <class M, u32 N> INLINE void next_shares(cuplus_share *shares, const cuplus_rng &rng, const cuplus_tables &tables) {
    if constexpr (M::SPLITS) CUPLUS_NEXT_PAIRS(shares, N, &rng, M::TAG, M::split, &tables);
    else cuplus_next_shares(shares, N, &rng, M::TAG, M::BITS);
}

// All the shares of one block.
template <class M> INLINE void shares_in(cuplus_share *shares, const cuplus_block &block, [[maybe_unused]] const cuplus_tables &tables) {
    if constexpr (M::SPLITS) {
        M::split(shares, block, &tables);
    } else {
        CUPLUS_UNROLL
        for (u32 i = 0; i < 128 / M::BITS; i++) shares[i] = cuplus_share_of(block, M::BITS, i);
    }
}

template <class M> INLINE cuplus_source source_at(const cuplus_rng &at, const cuplus_tables &tables) {
    cuplus_share share;
    next_shares<M, 1>(&share, at, tables);
    return cuplus_source_of(share, &tables, &at, 0, M::TAG);
}

// A first try needs no generator.
template <class M, class P>
INLINE bool try_share(typename M::Value *out, const P &p, const cuplus_share &share, const cuplus_tables &tables) {
    const cuplus_source source = {share, tables, {}, 0};
    return M::first_try(out, &p, &source);
}

template <class M, class P> INLINE void retry_until_done(typename M::Value *out, const P &p, const cuplus_source &source) {
    if constexpr (M::RETRIES)
        for (u32 n = 1; !M::retry(out, &p, &source, n); n++) {}
}

// Where a thread of the general kernel gets the bits for an item, which is WIDTH values in a row.
struct ItemBits {
    // At the item's first value.
    cuplus_rng rng;
    const cuplus_keys &keys;
    const cuplus_tables &tables;
    // If so, the item is number `offset` from the position `start`, which is a multiple of the width and has the same
    // high word. The compiler then moves part of Philox's first rounds out of the kernel's loop.
    bool is_aligned;
    u64 start;
    u32 offset;

    INLINE cuplus_block block(u64 number, u32 tag) const {
        return cuplus_philox(&keys, (u32)number, (u32)(number >> 32), rng.substream, tag);
    }

    template <class M, u32 N> INLINE void shares(cuplus_share (&out)[N]) const {
        constexpr u32 BLOCKS = N / SHARES_IN_BLOCK<M>;
        if (BLOCKS == 0 || !is_aligned) return next_shares<M, N>(out, rng, tables);
        const u64 first = start / SHARES_IN_BLOCK<M>;
        CUPLUS_UNROLL
        for (u32 b = 0; b != BLOCKS; b++)
            shares_in<M>(out + b * SHARES_IN_BLOCK<M>, block(cuplus_join((u32)first + offset * BLOCKS + b, first >> 32), M::TAG), tables);
    }
};

// Set beside the bits of an item's doubtful values, if any of them has not had its first try.
constexpr u32 UNTRIED = 1u << 31;

template <u32 N> INLINE constexpr u32 untried() { return UNTRIED | ((1 << N) - 1); }

// A family's NAME.hpp may have quicker code for arrays on a GPU, as a `Quick` that derives from this. It defines
//
//   static u32 first_tries(Value *out, const Given *, const ItemBits &)
//       Makes an item from any parameters, and gives a bit for each value that is in doubt or bad.
struct QuickTries {
    static constexpr bool EXISTS = true;
    // Whether it is short enough to gain from the kernel's loop for aligned items.
    static constexpr bool IS_SHORT = true;
    // If so, it also defines `bool takes(const Given *)`, and serves only the aligned items that it takes.
    static constexpr bool IS_PARTIAL = false;
    // Whether it may set UNTRIED.
    static constexpr bool LEAVES_UNTRIED = false;
    // If so, it also defines `bool retry(Value *, const Given &, const cuplus_rng &at, const cuplus_tables &, u32 n)`.
    static constexpr bool RETRIES = false;

    template <class Given> static INLINE bool takes(const Given *) { return true; }
};

template <class F> struct Quick {
    static constexpr bool EXISTS = false, IS_SHORT = false, IS_PARTIAL = false, LEAVES_UNTRIED = false, RETRIES = false;
};

#ifdef INSTRUCTION_SET
// For a method whose shares are the standard normals of a block, and halves of the first few blocks that
// `cuplus_derived` makes of it: how many those are. The CPU then makes them far faster than `split` would.
template <class M> constexpr int DERIVED_BLOCKS = -1;
#endif

// The tables that `WHICH` names, from wherever a `Stage` puts them. The others stay in place.
template <u32 WHICH, u32 QUANTILE_COPIES> struct SomeTables {
    static constexpr u32 HAS_QUANTILE = WHICH & 1, HAS_LOGARITHMS = WHICH >> 1 & 1, HAS_CIRCLE = WHICH >> 2 & 1;
    static constexpr u32 ROWS = HAS_QUANTILE * CUPLUS_QUANTILE_ROWS * QUANTILE_COPIES +
                                HAS_LOGARITHMS * CUPLUS_LOG_ROWS + HAS_CIRCLE * CUPLUS_CIRCLE_ROWS;
    cuplus_table staged[WHICH ? HAS_QUANTILE + HAS_LOGARITHMS + HAS_CIRCLE : 1];

    template <class Stage> static INLINE SomeTables from([[maybe_unused]] Stage &stage) {
        SomeTables t = {};
        if constexpr (HAS_QUANTILE) t.staged[0] = stage(cuplus_quantile_table(), CUPLUS_QUANTILE_ROWS, QUANTILE_COPIES);
        if constexpr (HAS_LOGARITHMS) t.staged[HAS_QUANTILE] = stage(cuplus_log_table(), CUPLUS_LOG_ROWS, 1);
        if constexpr (HAS_CIRCLE) t.staged[HAS_QUANTILE + HAS_LOGARITHMS] = stage(cuplus_circle_table(), CUPLUS_CIRCLE_ROWS, 1);
        return t;
    }

    INLINE cuplus_tables all() const {
        cuplus_tables t = cuplus_tables_in_place();
        if constexpr (HAS_QUANTILE) t.quantile = staged[0];
        if constexpr (HAS_LOGARITHMS) t.logarithms = staged[HAS_QUANTILE];
        if constexpr (HAS_CIRCLE) t.circle = staged[HAS_QUANTILE + HAS_LOGARITHMS];
        return t;
    }
};

// A method as a sampler. A tuned sampler derives from this, names the one type that it stores, and
// replaces what it does better. Its integers are cut to the type `Integer` as soon as they are made.
template <class M, class Stored = void, class Integer = Stored> struct FromMethod : Sampler {
    using Method = M;
    using Element = If<IS_SAME<Stored, void>, typename M::Value, Stored>;
    using Value = If<IS_SAME<typename M::Value, i64> && !IS_SAME<Stored, void>, Integer, typename M::Value>;
    using Bits = If<M::BITS == 8, u8, If<M::BITS == 16, u16, If<M::BITS == 32, u32, If<M::BITS == 64, u64, cuplus_block>>>>;
    using Parameters = ParametersOf<M>;
    // 8 copies of a table rule out bank conflicts.
    using Tables = SomeTables<M::TABLES, 8>;
    static constexpr u32 TAG = M::TAG, GROUP = M::SPLITS ? 2 : 1, SHARED_ROWS = Tables::ROWS;
    static constexpr u32 THREADS = M::TABLES & QUANTILE ? 512 : 256;
    static constexpr bool REJECTS = M::RETRIES, TAKES_ANY_TYPE = IS_SAME<Stored, void>;

    static INLINE bool suits(const Arguments &given) { return M::method(M::rounded(given)) == M::NUMBER; }

    static INLINE Parameters prepare(const Arguments &given) { return M::prepare(M::rounded(given)); }

    template <class Stage, class P> static INLINE Tables tables(Stage &stage, const P &, const void *) {
        return Tables::from(stage);
    }

    static INLINE void shares_of(cuplus_share *shares, const Bits &bits, [[maybe_unused]] const cuplus_tables &tables) {
        if constexpr (M::SPLITS) M::split(shares, bits, &tables);
        else if constexpr (M::BITS == 128) *shares = {bits, 0};
        else *shares = {{{(u32)bits, (u32)((u64)bits >> 32), 0, 0}}, 0};
    }

    static INLINE bool draw(Value *out, const Bits &bits, const Parameters &p, const Tables &tables) {
        cuplus_share shares[GROUP];
        bool is_done = true;
        shares_of(shares, bits, tables.all());
        CUPLUS_UNROLL
        for (u32 i = 0; i < GROUP; i++) {
            typename M::Value value;
            is_done &= try_share<M>(&value, p, shares[i], tables.all());
            out[i] = (Value)value;
        }
        return is_done;
    }

    static INLINE void retry(Value *out, const Bits &bits, const cuplus_rng &at, const Parameters &p, const Tables &staged) {
        const cuplus_tables tables = staged.all();
        cuplus_share shares[GROUP];
        shares_of(shares, bits, tables);
        for (u32 i = 0; i < GROUP; i++) {
            typename M::Value value;
            // Only one of a pair may be in doubt.
            if (GROUP == 1 || !try_share<M>(&value, p, shares[i], tables))
                retry_until_done<M>(&value, p, cuplus_source_of(shares[i], &tables, &at, i, TAG));
            out[i] = (Value)value;
        }
    }
};
