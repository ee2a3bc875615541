// The CPU's loop for a sampler, whose parameters are fixed.
#pragma once

#include "tries.hpp"

template <class S> INLINE void copy_out(typename S::Element *dst, const typename S::Value *values, u32 count) {
    if constexpr (IS_SAME<typename S::Element, typename S::Value>) __builtin_memcpy(dst, values, count * sizeof *dst);
    else for (u32 i = 0; i < count; i++) dst[i] = to_element<typename S::Element>(values[i]);
}

// Works a chunk at a time, in passes that are each simple enough to be vectorised.
template <class S>
INLINE void draw_all(const Run &run, const typename S::Parameters &parameters, const typename S::Tables &tables) {
    using Bits = typename S::Bits;
    using Value = typename S::Value;
    // The chunk is a multiple of what Philox on vectors makes in one step.
    constexpr u32 BLOCKS = 96, SHARES = 16 / sizeof(Bits), PER_BLOCK = per_block<S>();
    alignas(64) cuplus_block blocks[BLOCKS];
    alignas(64) Value values[BLOCKS * PER_BLOCK];
    alignas(64) u32 is_doubtful[BLOCKS * (SPLITS<S> ? 2 : SHARES)], listed[sizeof is_doubtful / 4];
    const Bits *const bits = (const Bits *)blocks;
    auto *dst = (typename S::Element *)run.dst;

    for (u64 index = run.rng.position, left = run.count; left > 0;) {
        const u32 skip = index % PER_BLOCK, room = BLOCKS * PER_BLOCK - skip;
        const u32 count = left < room ? (u32)left : room, needed = (skip + count + S::GROUP - 1) / S::GROUP;
        const u64 draws = padded<If<sizeof(Value) < sizeof(Bits), Value, Bits>>(needed);
        // The destination arrives in the cache while Philox runs.
        for (u32 byte = 0; byte < count * sizeof *dst; byte += 64) __builtin_prefetch((char *)dst + byte, 1, 2);
        if (!VECTOR_BYTES && !S::FROM_NORMAL && draws <= SHARES) blocks[0] = cuplus_block_at(&run.rng, S::TAG, index / PER_BLOCK);
        else run.philox(blocks, &run.rng, S::TAG, index / PER_BLOCK, (draws + SHARES - 1) / SHARES, S::FROM_NORMAL);

        // Whole vectors that need no conversion go straight to their place.
        const bool is_direct = IS_SAME<Value, typename S::Element> && skip == 0 && count == draws * S::GROUP;
        Value *const out = is_direct ? (Value *)dst : values;
        u32 any = 0;
        if constexpr (SPLITS<S>) {
            const Shares<typename S::Method, BLOCKS> shares(blocks, needed);
            NO_OVERLAP
            for (u64 i = 0; i < 2 * draws; i++)
                any |= is_doubtful[i] = !try_share<typename S::Method>(out + i, parameters, shares[i], tables.all());
        } else {
            NO_OVERLAP
            for (u64 i = 0; i < draws; i++) {
                bool is_done;
                if constexpr (S::FROM_NORMAL) is_done = S::from_normal(out + i, cuplus_f32_from_bits(bits[i]), parameters);
                else is_done = S::draw(out + i * S::GROUP, bits[i], parameters, tables);
                any |= is_doubtful[i] = !is_done;
            }
        }
        if (S::REJECTS && any) {
            const Doubts doubts = {out, blocks, index - skip, listed, list_doubts(listed, is_doubtful, SPLITS<S> ? skip + count : needed)};
            run.retry(&run, &doubts);
        }
        if (!is_direct) copy_out<S>(dst, values + skip, count);
        dst += count, index += count, left -= count;
    }
}

template <class S>
INLINE void index_all(const Run &run, const typename S::Parameters &parameters, const typename S::Tables &tables) {
    constexpr u32 N = VECTOR_BYTES ? 64 : 8, FEW = 8;
    alignas(64) typename S::Value values[N];
    typename S::Cursor cursor(parameters, tables, run.rng);
    auto *dst = (typename S::Element *)run.dst;
    for (u64 index = run.rng.position, left = run.count; left > 0;) {
        const u32 count = index % N == 0 && left >= N ? N : index % FEW == 0 && left >= FEW ? FEW : 1;
        if (count == N) cursor.template values<N>(values, index), copy_out<S>(dst, values, N);
        else if (count == FEW) cursor.template values<FEW>(values, index), copy_out<S>(dst, values, FEW);
        else cursor.template values<1>(values, index), copy_out<S>(dst, values, 1);
        dst += count, index += count, left -= count;
    }
}

// Parameters may have a flag `is_simple`, with which a first try can skip work.
template <class P, class = void> constexpr bool CAN_BE_SIMPLE = false;
template <class P> constexpr bool CAN_BE_SIMPLE<P, decltype(void(P::is_simple))> = VECTOR_BYTES > 0;

// A sampler may bring its own loop.
template <class S, class = void> constexpr bool HAS_OWN_LOOP = false;
template <class S> constexpr bool HAS_OWN_LOOP<S, decltype(void(&S::generate))> = true;

template <class S> void generate(const Run *run) {
    // As a local copy, the parameters are known not to change when values are stored.
    const typename S::Parameters parameters = *(const typename S::Parameters *)run->parameters;
    InPlace in_place;
    const typename S::Tables tables = S::tables(in_place, parameters, run->data);
    if constexpr (CAN_BE_SIMPLE<typename S::Parameters>) {
        // In this copy of the loop the flag is a constant.
        typename S::Parameters simple = parameters;
        simple.is_simple = 1;
        if (parameters.is_simple) return draw_all<S>(*run, simple, tables);
    }
    if constexpr (HAS_OWN_LOOP<S>) S::generate((typename S::Element *)run->dst, run->count, run->rng, parameters, tables);
    else if constexpr (S::INDEXED) index_all<S>(*run, parameters, tables);
    else draw_all<S>(*run, parameters, tables);
}
