// The two kinds of work that general.cuh does: a fill with fixed parameters, and one with arrays of them.
// Each makes the first tries of an item, and one retry of a single element.
#pragma once

#include "method.hpp"
#include "strided.cuh"

// What a retry came to.
struct Outcome {
    bool is_done;
    // The rule that the element's parameters break, or 0.
    u32 rule;
};

// A fill with fixed parameters, by the method M.
template <class M> struct Fixed {
    using Family = M;
    static constexpr u32 ARRAYS = 1, TABLES = M::TABLES;
    static constexpr bool HAS_DOUBTS = M::RETRIES, HAS_ALIGNED_LOOP = IS_FAST_CARD && M::WIDTH >= SHARES_IN_BLOCK<M>;
    const ParametersOf<M> &p;

    // It has no arrays to read.
    struct Inputs {};
    template <class Read> INLINE Inputs inputs(Read) const { return {}; }
    static INLINE bool suits_aligned_loop(Inputs) { return true; }

    // Gives a bit for each value that is in doubt.
    template <bool, u32 N> INLINE u32 first_tries(typename M::Value (&out)[N], Inputs, const ItemBits &bits) const {
        cuplus_share shares[N];
        u32 doubtful = 0;
        bits.shares<M>(shares);
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) doubtful |= try_share<M>(out + i, p, shares[i], bits.tables) ? 0 : 1 << i;
        return doubtful;
    }

    template <u32 N>
    INLINE Outcome retry(typename M::Value *out, const Place<N, 1> &, u32, const cuplus_rng &at, const cuplus_tables &tables, u32 n) const {
        const cuplus_source source = source_at<M>(at, tables);
        return {M::retry(out, &p, &source, n), 0};
    }
};

// A fill in which each element has its own parameters, and so its own method. An element with bad
// parameters counts as doubtful, which keeps its mark out of the main loop.
template <class F, class Methods> struct Varying;

template <class F, class... M> struct Varying<F, List<M...>> {
    using Family = F;
    using Given = typename F::Given;
    using Value = typename F::Value;
    using Q = Quick<F>;
    static constexpr u32 N = F::WIDTH, ARRAYS = 1 + F::REALS + F::INTEGERS, TABLES = (M::TABLES | ...), NO_METHOD = sizeof...(M);
    // The loop for aligned items is a second copy of the first tries, which pays only where they are short.
    static constexpr bool HAS_DOUBTS = true, HAS_ALIGNED_LOOP = IS_FAST_CARD && (Q::EXISTS ? Q::IS_SHORT : sizeof...(M) == 1);
    const Arguments &arguments;

    // The parameters that all elements share. Where the family has one type, the compiler knows it.
    INLINE Given shared() const {
        Given given = F::rounded(arguments);
        with_type<F::TYPES>(arguments.type, [&](auto type) { given.type = TYPE_OF<typename decltype(type)::Type>; });
        return given;
    }

    // An item's parameters.
    struct Inputs {
        Given given[N];
    };

    // `read(out, a)` replaces the fixed value of parameter `a`, if that is an array.
    template <class Read> INLINE Inputs inputs(Read read) const {
        const Given fixed = shared();
        typename F::Real reals[4][N];
        i64 integers[2][N];
        CUPLUS_UNROLL
        for (u32 i = 0; i < 4 * N; i++) reals[i / N][i % N] = fixed.real[i / N], integers[i / N % 2][i % N] = fixed.integer[i / N % 2];
        CUPLUS_UNROLL
        for (u32 k = 0; k != F::REALS; k++) read(reals[k], 1 + k);
        CUPLUS_UNROLL
        for (u32 k = 0; k != F::INTEGERS; k++) read(integers[k], 1 + F::REALS + k);
        Inputs in;
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) in.given[i] = {{reals[0][i], reals[1][i], reals[2][i], reals[3][i]}, {integers[0][i], integers[1][i]}, fixed.type};
        return in;
    }

    // Whether the aligned loop can take the items that the warp has. All lanes must call it.
    static INLINE bool suits_aligned_loop([[maybe_unused]] const Inputs &in) {
        if constexpr (Q::IS_PARTIAL) return __ballot_sync(~0u, !Q::takes(in.given)) == 0;
        else return true;
    }

    // Gives a bit for each value that is in doubt or bad, and UNTRIED unless all good ones have had a first try.
    template <bool IS_ALIGNED> INLINE u32 first_tries(Value (&out)[N], const Inputs &in, const ItemBits &bits) const {
        const Given *const given = in.given;
        if constexpr (Q::EXISTS && (IS_ALIGNED || !Q::IS_PARTIAL)) {
            return Q::first_tries(out, given, bits);
        } else if constexpr (sizeof...(M) == 1) {
            return tries_by_only<M...>(out, given, bits);
        } else {
            u32 methods[N], done = 0;
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) methods[i] = F::is_good(given[i]) ? F::method(given[i]) : NO_METHOD;
            ((done |= tries_by<M>(out, given, methods, bits)), ...);
            return done ^ ((1 << N) - 1);
        }
    }

    // For a family with one method. An item with any bad element is left untried.
    template <class One> static INLINE u32 tries_by_only(Value *out, const Given *given, const ItemBits &bits) {
        // Philox runs while the parameters are on their way.
        cuplus_share shares[N];
        bits.shares<One>(shares);
        bool all = true;
        u32 doubtful = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) all &= F::is_good(given[i]);
        if (!all) return untried<N>();
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) doubtful |= try_share<One>(out + i, One::prepare(given[i]), shares[i], bits.tables) ? 0 : 1 << i;
        return doubtful;
    }

    static INLINE Given either(bool takes_first, Given first, const Given &second) {
        CUPLUS_UNROLL
        for (u32 k = 0; k < 4; k++) first.real[k] = takes_first ? first.real[k] : second.real[k];
        CUPLUS_UNROLL
        for (u32 k = 0; k < 2; k++) first.integer[k] = takes_first ? first.integer[k] : second.integer[k];
        return first;
    }

    // Tries the elements whose method is One, and gives a bit for each that is then done. So that the tries
    // need no branches, the other elements make one too, with the parameters of one of those.
    template <class One> static INLINE u32 tries_by(Value *out, const Given *given, const u32 *methods, const ItemBits &bits) {
        Given usable = given[0];
        bool is_needed = false;
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) usable = either(methods[i] == One::NUMBER, given[i], usable), is_needed |= methods[i] == One::NUMBER;
        if (!is_needed) return 0;
        cuplus_share shares[N];
        bits.shares<One>(shares);
        u32 done = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) {
            const bool is_own = methods[i] == One::NUMBER;
            Value value;
            done |= try_share<One>(&value, One::prepare(either(is_own, given[i], usable)), shares[i], bits.tables) & is_own ? 1 << i : 0;
            out[i] = is_own || One::NUMBER == 0 ? value : out[i];
        }
        return done;
    }

    // Retry 0 is a first try.
    INLINE Outcome retry(Value *out, const Place<N, ARRAYS> &place, u32 i, const cuplus_rng &at, const cuplus_tables &tables, u32 n) const {
        Given given = shared();
        CUPLUS_UNROLL
        for (u32 k = 0; k != F::REALS; k++) read_one(given.real[k], place, 1 + k, i);
        CUPLUS_UNROLL
        for (u32 k = 0; k != F::INTEGERS; k++) read_one(given.integer[k], place, 1 + F::REALS + k, i);
        *out = F::mark();
        if (const u32 rule = F::check(given)) return {true, rule};
        if constexpr (Q::RETRIES) {
            return {Q::retry(out, given, at, tables, n), 0};
        } else {
            const u32 method = F::method(given);
            return {((method == M::NUMBER && retry_by<M>(out, given, at, tables, n)) || ...), 0};
        }
    }

    template <class One> static INLINE bool retry_by(Value *out, const Given &given, const cuplus_rng &at, const cuplus_tables &tables, u32 n) {
        const auto p = One::prepare(given);
        const cuplus_source source = source_at<One>(at, tables);
        if constexpr (One::RETRIES) {
            constexpr bool MAY_BE_UNTRIED = Q::EXISTS ? Q::LEAVES_UNTRIED : sizeof...(M) == 1;
            return MAY_BE_UNTRIED && n == 0 ? One::first_try(out, &p, &source) : One::retry(out, &p, &source, n);
        } else {
            // Its first try is never in doubt, so the element cannot have had one.
            return One::first_try(out, &p, &source);
        }
    }
};
