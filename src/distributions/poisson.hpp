// The header's sums, rounded down to words, and a guide to where a word's search among them starts.
struct Thresholds {
    static constexpr u32 CELLS = 256, CELL_SHIFT = 24;

    cuplus_poisson_sum at_0;
    // The count that `words[0]` belongs to: the last whose threshold is 0, if there is one.
    u32 first;
    // These end with 2^32 - 1. Means near 256 have the most, which is 201.
    u32 words[208];
    // The index that `search` gives for the first word of each cell, and then the last index.
    u8 guide[CELLS + 1];

    INLINE Thresholds(double mean) : at_0(cuplus_poisson_at_0(mean)), first(0), words(), guide() {
        u32 last = 0;
        for (cuplus_poisson_sum s = at_0;; cuplus_poisson_step(&s)) {
            if (s.sum < 1) first = s.k;
            words[last = s.k - first] = s.sum < 0xffffffff ? (u32)s.sum : ~0u;
            if (words[last] == ~0u) break;
        }
        for (u32 i = 0; i < last; i++) guide[(words[i] >> CELL_SHIFT) + 1] = (u8)(i + 1);
        for (u32 cell = 1, most = 0; cell <= CELLS; cell++)
            guide[cell] = (u8)(most = guide[cell] > most ? guide[cell] : most);
    }

    // The first index whose threshold is at least `word`. Thresholds crowd at both ends, so this
    // starts on the side of the cell that is nearer the middle.
    INLINE u32 search(u32 word) const {
        u32 i = guide[(word >> CELL_SHIFT) + (word >> 31 ? 0 : 1)];
        while (words[i] < word) i++;
        while (i > 0 && words[i - 1] >= word) i--;
        return i;
    }
};

template <class Stored> struct PoissonSmall : Sampler {
    using Element = Stored;
    using Value = u32;
    using Bits = u32;
    using Parameters = Thresholds;
    // In large fills on a GPU, a finer guide in shared memory settles nearly every word with one
    // read. A word plus its cell's entry holds the count in the bits from FINE_SHIFT up. The bits below
    // are 0 if the word equals the cell's threshold, and the top bit is set if the cell has several.
    struct Tables {
        bool has_fine;
        const u32 *fine;
    };
    static constexpr u32 FINE_SHIFT = 20, FINE_WIDTH = 1 << FINE_SHIFT, FINE_CELLS = 1 << (32 - FINE_SHIFT);
    static constexpr u32 SEVERAL = 1u << 31, TAG = CUPLUS_TAG_SMALL_POISSON;
    static constexpr u32 SHARED_ROWS = FINE_CELLS / 4, THREADS = 512, RUN = 64;
    static constexpr bool REJECTS = true, LIGHT = false;

    static INLINE bool suits(const Arguments &given) { return cuplus_is_small_mean(given.real[0]); }

    static INLINE Parameters prepare(const Arguments &given) { return given.real[0]; }

    static INLINE Tables tables(InPlace &, const Parameters &, const void *) { return {false, nullptr}; }

#ifndef INSTRUCTION_SET
    template <class ToShared> static INLINE Tables tables(ToShared &shared, const Parameters &p, const void *) {
        u32 *const fine = (u32 *)shared.next;
        for (u32 cell = threadIdx.x; cell < FINE_CELLS; cell += blockDim.x) {
            const u32 start = cell << FINE_SHIFT, i = p.search(start), offset = min(p.words[i] - start, FINE_WIDTH);
            const bool several = p.words[i] != ~0u && p.words[i + 1] - start < FINE_WIDTH;
            fine[cell] = (several ? SEVERAL : ((p.first + i + 1) << FINE_SHIFT) - offset) - start;
        }
        return {true, fine};
    }
#endif

    static INLINE bool draw(u32 *out, u32 word, const Parameters &p, const Tables &tables) {
        if (tables.has_fine) {
            const u32 sum = word + tables.fine[word >> FINE_SHIFT];
            *out = sum >> FINE_SHIFT;
            return (i32)(sum & (SEVERAL | (FINE_WIDTH - 1))) > 0;
        }
        u32 i = p.guide[word >> Thresholds::CELL_SHIFT];
        i += p.words[i] < word;
        i += p.words[i] < word;
        *out = p.first + i;
        return word < p.words[i];
    }

    static INLINE void retry(u32 *out, u32 word, const cuplus_rng &at, const Parameters &p, const Tables &) {
        const u32 i = p.search(word);
        const cuplus_source source = {{{{word, 0, 0, 0}}, 0}, {}, at, TAG};
        *out = __builtin_expect(word < p.words[i], 1) ? p.first + i : cuplus_invert_poisson(p.at_0, &source);
    }
};

using tuned_poisson_small_i32 = PoissonSmall<u32>;
using tuned_poisson_small_i64 = PoissonSmall<u64>;

// Where all means are small, as in a dark image, an item needs no choice of method.
template <> struct Quick<family_poisson> : QuickTries {
    using F = family_poisson;
    static constexpr bool IS_PARTIAL = true;

    // As unsigned numbers, the bits of negative means and of NaN are greater.
    static INLINE bool takes(const F::Given *given) {
        bool are_small = true;
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) are_small &= cuplus_bits_f64(given[i].real[0]) >> 32 < cuplus_bits_f64(256) >> 32;
        return are_small;
    }

    static INLINE u32 first_tries(i64 *out, const F::Given *given, const ItemBits &bits) {
        cuplus_share shares[F::WIDTH];
        u32 doubtful = 0;
        bits.shares<method_small_poisson>(shares);
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) doubtful |= try_share<method_small_poisson>(out + i, given[i].real[0], shares[i], bits.tables) ? 0 : 1 << i;
        return doubtful;
    }
};
