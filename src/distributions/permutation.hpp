// Knows in which shuffle the last index lay, so that most need no division.
struct Shuffles {
    cuplus_rng start;
    bool started = false;

    // Returns whether `index` is in another shuffle.
    INLINE bool seek(u64 index, u64 n) {
        const u64 past = index - start.position;
        if (started && past < n) return false;
        start.position = started && past - n < n ? start.position + n : index - index % n;
        return started = true;
    }
};

#ifdef INSTRUCTION_SET
// Calls `write(dst, start, first, count)` for each shuffle's part of a fill. `start` is at that shuffle's beginning.
template <class Element, class Write> INLINE void for_each_shuffle(Element *dst, u64 count, cuplus_rng start, u64 n, Write write) {
    u64 first = start.position % n;
    for (start.position -= first; count > 0; start.position += n, first = 0) {
        const u64 part = count < n - first ? count : n - first;
        write(dst, start, first, part);
        dst += part, count -= part;
    }
}

// Both types of element share this copy.
[[maybe_unused]] OUTLINED void short_shuffle(u64 *words, const cuplus_rng &start, u32 n) { cuplus_short_shuffle(words, &start, n); }
#endif

template <class Stored> struct PermutationShort : Sampler {
    using Element = Stored;
    using Value = u32;
    using Parameters = u32;
    static constexpr bool INDEXED = true, LIGHT = false;

    static INLINE bool suits(const Arguments &given) { return given.integer[0] <= CUPLUS_LONGEST_SHORT_SHUFFLE; }

    static INLINE Parameters prepare(const Arguments &given) { return (u32)given.integer[0]; }

#ifdef INSTRUCTION_SET
    // The CPU makes each shuffle whole.
    static INLINE void generate(Stored *dst, u64 count, const cuplus_rng &at, u32 n, const Tables &) {
        for_each_shuffle(dst, count, at, n, [n](Stored *out, const cuplus_rng &start, u64 first, u64 part) {
            u64 words[8] = {};
            short_shuffle(words, start, n);
            for (u64 i = 0; i < part; i++) out[i] = ((const u8 *)words)[first + i];
        });
    }
#else
    struct Cursor {
        const u32 n;
        Shuffles shuffles;

        INLINE Cursor(u32 n, const Tables &, const cuplus_rng &at) : n(n), shuffles{at} {}

        // A GPU's thread decodes only the N elements that it needs, as the bytes of one word. Going back
        // through the digits, it shifts each one in until it has those of the N, and the rest only move them, as
        // in `cuplus_lehmer_decode`.
        template <u32 N> INLINE void values(u32 *out, u64 index) {
            static_assert(N <= 4);
            for (u32 done = 0; done < N;) {
                shuffles.seek(index + done, n);
                const u32 first = (u32)(index + done - shuffles.start.position), last = min(first + N - done, n) - 1;
                u32 bytes = 0;
                for (u32 number = last / 16 + 1; number-- > 0;) {
                    u64 words[2];
                    cuplus_lehmer_digits(words, &shuffles.start, n, number);
                    CUPLUS_UNROLL
                    for (int four = 12; four >= 0; four -= 4) {
                        if (16 * number + four >= n) continue;
                        CUPLUS_UNROLL
                        for (int i = four + 3; i >= four; i--) {
                            const u32 digit = words[i / 8] >> 8 * (i % 8) & 255;
                            bytes += ((bytes + (128 - digit) * 0x01010101) & 0x80808080) >> 7;
                            if (16 * number + i >= first) bytes = bytes << 8 | digit;
                        }
                    }
                }
                for (u32 v = 0; v < N; v++)
                    if (v >= done) out[v] = bytes >> 8 * (v - done) & 255;
                done += n - first;
            }
        }
    };
#endif
};

template <class Unsigned> struct PermutationLong : Sampler {
    using Element = Unsigned;
    using Value = Unsigned;
    using Parameters = cuplus_feistel;
    static constexpr u32 RUN = 64;
    static constexpr bool INDEXED = true, LIGHT = false;

    static INLINE Parameters prepare(const Arguments &given) { return cuplus_prepare_feistel(given.integer[0]); }

#ifdef INSTRUCTION_SET
    // A batch goes through the network together. The few cells that come out past n walk on alone.
    static INLINE void generate(Value *dst, u64 count, const cuplus_rng &at, const Parameters &shape, const Tables &) {
        for_each_shuffle(dst, count, at, shape.n, [p = shape](Value *out, const cuplus_rng &start, u64 first, u64 part) {
            constexpr u32 BATCH = 256;
            const cuplus_block key = cuplus_feistel_key(&start, p.n);
            for (u64 done = 0; done < part; done += BATCH, out += BATCH) {
                const u32 size = part - done < BATCH ? (u32)(part - done) : BATCH;
                const Value index = (Value)(first + done);
                alignas(64) u32 row[BATCH], column[BATCH], is_outside[BATCH], listed[BATCH];
                for (u32 i = 0; i < (u32)padded(size); i++)
                    row[i] = (u32)((index + i) >> p.bits), column[i] = (u32)(index + i) & ((1u << p.bits) - 1);
                cuplus_feistel_rounds(row, column, (u32)padded(size), p, key);
                for (u32 i = 0; i < size; i++) is_outside[i] = (out[i] = (Value)row[i] << p.bits | column[i]) >= (Value)p.n;
                for (u32 k = 0, outside = list_where(listed, is_outside, 1, size); k < outside; k++)
                    out[listed[k]] = (Value)cuplus_feistel_walk(out[listed[k]], p, key);
            }
        });
    }
#else
    struct Cursor {
        const Parameters &p;
        Shuffles shuffles;
        cuplus_block key = {};

        INLINE Cursor(const Parameters &p, const Tables &, const cuplus_rng &at) : p(p), shuffles{at} {}

        // All N go through the network together. Where a shuffle ends among them, they go again
        // with the next one's key.
        template <u32 N> INLINE void values(Value *out, u64 index) {
            const Value n = (Value)p.n;
            for (Value done = 0; done < N;) {
                if (shuffles.seek(index + done, p.n)) key = cuplus_feistel_key(&shuffles.start, p.n);
                const Value first = (Value)(index - shuffles.start.position);
                u32 row[N], column[N], outside = 0;
                for (u32 v = 0; v < N; v++)
                    row[v] = (u32)((first + v) >> p.bits), column[v] = (u32)(first + v) & ((1u << p.bits) - 1);
                cuplus_feistel_rounds(row, column, N, p, key);
                for (u32 v = 0; v < N; v++) {
                    const Value x = (Value)row[v] << p.bits | column[v];
                    out[v] = first + v < n ? x : done ? out[v] : 0;
                    outside |= out[v] >= n;
                }
                if (__builtin_expect(outside, 0)) {
                    CUPLUS_UNROLL
                    for (u32 v = 0; v < N; v++)
                        if (out[v] >= n) out[v] = (Value)cuplus_feistel_walk(out[v], p, key);
                }
                done = n - first;
            }
        }
    };
#endif
};

using tuned_permutation_short_i32 = PermutationShort<u32>;
using tuned_permutation_short_i64 = PermutationShort<u64>;
using tuned_permutation_long_i32 = PermutationLong<u32>;
using tuned_permutation_long_i64 = PermutationLong<u64>;
