// The CPU's loop for a sampler, whose parameters are fixed.
#pragma once

#include "runs.hpp"

// Works a chunk at a time, in passes that are each simple enough to be vectorised.
template <class S>
INLINE void draw_all(const Run &run, const typename S::Parameters &parameters, const typename S::Tables &tables) {
    using Bits = typename S::Bits;
    using Value = typename S::Value;
    using Element = typename S::Element;
    constexpr u32 SHARES = 16 / sizeof(Bits), PER_BLOCK = per_block<S>(), MOST_DOUBTS = CHUNK_BLOCKS * (SPLITS<S> ? 2 : SHARES);
    alignas(64) Value values[CHUNK_BLOCKS * PER_BLOCK];
    alignas(64) u32 is_doubtful[MOST_DOUBTS], listed[MOST_DOUBTS];
    Element *dst = (Element *)run.dst;

    for (u64 index = run.rng.position, left = run.count; left > 0;) {
        const u32 skip = index % PER_BLOCK, room = CHUNK_BLOCKS * PER_BLOCK - skip;
        const u32 count = left < room ? (u32)left : room, needed = (skip + count + S::GROUP - 1) / S::GROUP;
        const u64 draws = padded<If<sizeof(Value) < sizeof(Bits), Value, Bits>>(needed);
        // Whole vectors that need no conversion go straight to their place.
        const bool is_direct = IS_SAME<Value, Element> && skip == 0 && count == draws * S::GROUP;
        Value *const out = is_direct ? (Value *)dst : values;
        u32 any = 0;
        const auto finish = [&](const void *bits, u32 tries) __attribute__((always_inline)) {
            if (!S::REJECTS || !any) return;
            const Doubts doubts = {out, bits, index - skip, listed, list_where(listed, is_doubtful, 1, tries)};
            run.retry(&run, &doubts);
        };

        // The destination arrives in the cache while Philox runs.
        for (u32 byte = 0; byte < count * sizeof *dst; byte += 64) __builtin_prefetch((char *)dst + byte, 1, 2);
        if constexpr (SPLITS<S>) {
            const Shares<typename S::Method, CHUNK_BLOCKS> shares(run.philox, run.rng, index / 2, needed);
            NO_OVERLAP
            for (u64 i = 0; i < 2 * draws; i++)
                any |= is_doubtful[i] = !try_share<typename S::Method>(out + i, parameters, shares[i], tables.all());
            finish(&shares, skip + count);
        } else {
            alignas(64) cuplus_block blocks[CHUNK_BLOCKS];
            const Bits *const bits = (const Bits *)blocks;
            if (VECTOR_BYTES || draws > SHARES) {
                run.philox(blocks, &run.rng, S::TAG, index / PER_BLOCK, (draws + SHARES - 1) / SHARES, S::FROM_NORMAL ? Output::NORMALS_F32 : Output::WORDS);
            } else {
                // One block is quicker without the set-up of a loop.
                blocks[0] = cuplus_block_at(&run.rng, S::TAG, index / PER_BLOCK);
                for (u32 i = 0; S::FROM_NORMAL && i < draws; i++)
                    blocks[0].w[i] = cuplus_bits_f32(cuplus_standard_normal_f32(blocks[0].w[i], cuplus_quantile_table()));
            }
            NO_OVERLAP
            for (u64 i = 0; i < draws; i++) {
                bool is_done;
                if constexpr (S::FROM_NORMAL) is_done = S::from_normal(out + i, cuplus_f32_from_bits(bits[i]), parameters);
                else is_done = S::draw(out + i * S::GROUP, bits[i], parameters, tables);
                any |= is_doubtful[i] = !is_done;
            }
            finish(blocks, needed);
        }
        if constexpr (!IS_SAME<Value, Element>) for (u32 i = 0; i < count; i++) dst[i] = to_element<Element>(values[skip + i]);
        else if (!is_direct) __builtin_memcpy(dst, values + skip, count * sizeof *dst);
        dst += count, index += count, left -= count;
    }
}

// Parameters may have a flag `is_simple`, with which a first try can skip work.
template <class P, class = void> constexpr bool CAN_BE_SIMPLE = false;
template <class P> constexpr bool CAN_BE_SIMPLE<P, decltype(void(P::is_simple))> = VECTOR_BYTES > 0;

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
    if constexpr (S::INDEXED) S::generate((typename S::Element *)run->dst, run->count, run->rng, parameters, tables);
    else draw_all<S>(*run, parameters, tables);
}
