// Makes and stores vectors. A vector is 16 bytes of elements whose first index in the sequence is a
// multiple of their number. It is what one thread makes at a time.
#pragma once

#include "common.cuh"

template <class S> constexpr u32 PER_VECTOR = 16 / sizeof(typename S::Element);

// Stores, one at a time, the elements i of a vector for which 0 <= first + i < count.
template <u32 BYTES> INLINE void store_some(u64 address, const Vector &vector, i32 first, u32 count) {
    CUPLUS_UNROLL
    for (u32 i = 0; i < 16 / BYTES; i++) {
        if ((u32)first + i >= count) continue;
        const u32 word = i * BYTES / 4, bits = vector.w[word] >> i * BYTES % 4 * 8;
        if constexpr (BYTES == 8) store(address + i * BYTES, cuplus_join(bits, vector.w[word + 1]));
        else if constexpr (BYTES == 4) store(address + i * BYTES, bits);
        else if constexpr (BYTES == 2) store(address + i * BYTES, (u16)bits);
        else store(address + i * BYTES, (u8)bits);
    }
}

// The same, in one store where that is possible.
template <u32 BYTES> INLINE void store_within(u64 address, const Vector &vector, i32 first, u32 count) {
    if (address % 16 == 0 && first >= 0 && first + 16 / BYTES <= count) store(address, vector);
    else store_some<BYTES>(address, vector, first, count);
}

// What all vectors of a fill are made from.
template <class S> struct Inputs {
    const typename S::Parameters &parameters;
    typename S::Tables tables;
    const cuplus_keys &keys;
};

// Gives one thread's vectors: the one at `at.position`, and then one every `stride` positions. Along a row,
// that is every 32nd vector.
template <class S, bool INDEXED = S::INDEXED> struct Source;

template <class S> struct Source<S, true> {
    typename S::Cursor cursor;
    u64 index, stride;

    INLINE Source(const Inputs<S> &inputs, const cuplus_rng &at, u64 /* start */, u64 stride = 32 * PER_VECTOR<S>)
        : cursor(inputs.parameters, inputs.tables, at), index(at.position), stride(stride) {}

    INLINE Vector next() {
        typename S::Value values[PER_VECTOR<S>];
        cursor.template values<PER_VECTOR<S>>(values, index);
        index += stride;
        return pack<typename S::Element>(values);
    }
};

// The high word of the Philox counter is that of the index `start`, for all vectors. Part of the first
// rounds is then the same throughout, and the compiler takes it out of the loop.
template <class S> struct Source<S, false> {
    using Bits = typename S::Bits;
    using Value = typename S::Value;
    static constexpr u32 SHARES = 16 / sizeof(Bits), PER_BLOCK = per_block<S>();
    static constexpr u32 DRAWS = PER_VECTOR<S> / S::GROUP;

    const Inputs<S> &inputs;
    cuplus_rng at;
    u32 block, high;
    // A multiple of PER_BLOCK.
    u64 stride;

    INLINE Source(const Inputs<S> &inputs, const cuplus_rng &at, u64 start, u64 stride = 32 * PER_VECTOR<S>)
        : inputs(inputs), at(at), block((u32)(at.position / PER_BLOCK)), high((u32)(start / PER_BLOCK >> 32)), stride(stride) {}

    INLINE Vector next() {
        bool is_final;
        const Vector vector = first_try<!S::RETRY_IS_RARE>(is_final);
        if constexpr (S::RETRY_IS_RARE)
            if (__builtin_expect(!is_final, 0)) return finished(1);
        return vector;
    }

    // Without RETRIES, `is_final` is false if a draw was rejected, and `finished` must make the vector.
    template <bool RETRIES> INLINE Vector first_try(bool &is_final) {
        // A block that serves more than a vector is made by each thread that needs a part of it.
        const u32 first_share = DRAWS < SHARES ? (u32)at.position / S::GROUP % SHARES : 0;
        Value values[PER_VECTOR<S>];
        Bits bits[DRAWS];
        bool accepted[DRAWS], all = true;
        cuplus_block words = {};
        CUPLUS_UNROLL
        for (u32 i = 0; i < DRAWS; i++) {
            if (i % SHARES == 0)
                words = cuplus_philox(&inputs.keys, block + i / SHARES, high, at.substream, S::TAG);
            bits[i] = share_of<Bits>(words, first_share + i % SHARES);
            all &= accepted[i] = S::draw(values + i * S::GROUP, bits[i], inputs.parameters, inputs.tables);
        }
        if constexpr (S::REJECTS && RETRIES)
            if (__builtin_expect(!all, 0)) retry(values, bits, accepted);
        is_final = RETRIES || all;
        block += (u32)(stride / PER_BLOCK);
        at.position += stride;
        return pack<typename S::Element>(values);
    }

    // The vector of that many steps ago.
    INLINE Vector finished(u32 steps) const {
        return again(inputs.parameters, at.seed, at.substream, block - steps * (u32)(stride / PER_BLOCK), high);
    }

    // Makes a vector from the start, with its retries. As a call that needs nothing of the first try,
    // it leaves the caller a plain inner loop, out of which the compiler moves what does not change.
    // It reads the tables in place, so that the caller need not hold their addresses for it.
    static OUTLINED Vector again(typename S::Parameters parameters, u64 seed, u32 substream, u32 block, u32 high) {
        static_assert(DRAWS >= SHARES, "the block's number must tell the vector");
        InPlace in_place;
        const cuplus_keys keys = cuplus_keys_of(seed);
        const Inputs<S> own = {parameters, S::tables(in_place, parameters, nullptr), keys};
        const cuplus_rng first = {seed, cuplus_join(block, high) * PER_BLOCK, substream, 0};
        bool is_final;
        return Source(own, first, first.position).template first_try<true>(is_final);
    }

    // Each lane takes its own next rejected draw, so the warp runs `S::retry` only as often as its
    // unluckiest lane needs. The comparisons with `which` keep the arrays in registers.
    INLINE void retry(Value *values, const Bits *bits, const bool *accepted) const {
        u32 rejected = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < DRAWS; i++) rejected |= accepted[i] ? 0 : 1u << i;
        do {
            const u32 which = 31 - __clz(rejected);
            Bits its_bits = bits[0];
            CUPLUS_UNROLL
            for (u32 i = 1; i < DRAWS; i++)
                if (i == which) its_bits = bits[i];
            cuplus_rng its_place = at;
            its_place.position |= which * S::GROUP;
            Value group[S::GROUP];
            S::retry(group, its_bits, its_place, inputs.parameters, inputs.tables);
            CUPLUS_UNROLL
            for (u32 i = 0; i < PER_VECTOR<S>; i++)
                if (i / S::GROUP == which) values[i] = group[i % S::GROUP];
            rejected ^= 1u << which;
        } while (rejected);
    }
};
