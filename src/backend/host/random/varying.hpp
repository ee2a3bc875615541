// The CPU's loop for a family whose parameters differ from element to element. It works a chunk at a
// time, in passes that are each simple enough to be vectorised.
#pragma once

#include "runs.hpp"

// First tries for a chunk whose parameters all suit the method M.
template <class M, class Chunk>
OUTLINED void first_tries(typename M::Value *__restrict out, u32 *__restrict is_doubtful, const Chunk given, const VaryingRun &run) {
    using S = FromMethod<M>;
    constexpr u32 PER_BLOCK = per_block<S>(), BLOCKS = CHUNK / PER_BLOCK + 16;
    const cuplus_tables tables = cuplus_tables_in_place();
    const u64 skip = run.rng.position % PER_BLOCK, count = padded(run.count);
    const u32 block_count = (skip + count + PER_BLOCK - 1) / PER_BLOCK;
    const u64 first = run.rng.position / PER_BLOCK;
    if constexpr (M::SPLITS) {
        const Shares<M, BLOCKS> shares(run.philox, run.rng, first, block_count);
        for (u64 i = 0; i < count; i++) is_doubtful[i] = !try_share<M>(out + i, M::prepare(given[i]), shares[skip + i], tables);
    } else {
        alignas(64) cuplus_block blocks[BLOCKS];
        run.philox(blocks, &run.rng, M::TAG, first, block_count, Output::WORDS);
        for (u64 i = 0; i < count; i++) {
            cuplus_share share;
            S::shares_of(&share, ((const typename S::Bits *)blocks)[skip + i], tables);
            is_doubtful[i] = !try_share<M>(out + i, M::prepare(given[i]), share, tables);
        }
    }
}

// A single draw takes about as long as this many first tries on vectors.
constexpr u32 SINGLE_DRAW_COST = 16;

// The count is at most CHUNK. Parameters past it are good or bad like any others, and give unused values.
template <class F, u32 TYPES, class... M> void vary(VaryingRun *run) {
    // Rounding to a type that is known only at run time would keep the loops from being vectorised.
    constexpr u32 F32 = 1 << CUPLUS_AS_F32;
    if constexpr (TYPES & F32 && TYPES != F32) return (run->type == CUPLUS_AS_F32 ? vary<F, F32, M...> : vary<F, TYPES - F32, M...>)(run);
    using Chunk = Columns<F, TYPES>;
    using Value = typename F::Value;
    constexpr u32 BAD = sizeof...(M);
    const u32 count = run->count;
    const Chunk given(*run);
    Value *const dst = (Value *)run->dst;
    alignas(64) u32 methods[CHUNK], is_doubtful[CHUNK], listed[CHUNK];
    for (u64 i = 0; i < padded(count); i++) methods[i] = F::is_good(given[i]) ? F::method(given[i]) : BAD;
    u32 present = 0;
    for (u64 i = 0; i < padded(count); i++) present |= 1u << methods[i], is_doubtful[i] = methods[i] == BAD;

    using Tries = void (*)(Value *, u32 *, Chunk, const VaryingRun &);
    static constexpr Tries TRIES[] = {first_tries<M, Chunk>...};
    for (u32 method = 0; method < BAD; method++) {
        if (present == 1u << method) TRIES[method](dst, is_doubtful, given, *run);
        if (present == 1u << method || !(present >> method & 1)) continue;
        u32 own = 0;
        for (u64 i = 0; i < padded(count); i++) own += methods[i] == method;
        if (own * SINGLE_DRAW_COST >= count) {
            // The method runs on the whole chunk, and only its own elements are kept.
            alignas(64) u64 room[4][CHUNK];
            alignas(64) Value values[CHUNK];
            alignas(64) u32 were_doubtful[CHUNK];
            Chunk usable = given;
            u32 model = 0;
            while (methods[model] != method) model++;
            for (u32 k = 0; k < F::REALS + F::INTEGERS; k++)
                usable.columns[k] = (k < F::REALS ? only_like<typename F::Real> : only_like<i64>)(room[k], given.columns[k], methods, model, count);
            TRIES[method](values, were_doubtful, usable, *run);
            take_where(dst, values, methods, method, count), take_where(is_doubtful, were_doubtful, methods, method, count);
        } else {
            run->finish(run, listed, list_where(listed, methods, method, count), false);
        }
    }
    u32 any = 0;
    for (u64 i = 0; i < padded(count); i++) any |= is_doubtful[i];
    if (any) run->finish(run, listed, list_where(listed, is_doubtful, 1, count), true);
}

// Without vectors, passes would gain nothing over single draws.
[[maybe_unused]] void vary_singly(VaryingRun *run) {
    u32 all[CHUNK];
    for (u32 i = 0; i < run->count; i++) all[i] = i;
    run->finish(run, all, run->count, false);
}
