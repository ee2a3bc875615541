// Halves the categories again and again, and splits each half's trials by a binomial. A few trials among a few
// categories are drawn one by one instead. Weights are only ever added, so none is lost to cancellation.
// docs/methods/multinomial.md has the definition.
#include "vectors.hpp"
#include <cuplus/random/binomial.h>

template <> struct Vectors<family_multinomial> {
    static constexpr bool DESCENDS = true;
    // A lane takes at least this many categories.
    static constexpr u32 SHORTEST_CHUNK = 16;
    struct Summary {
        double weight;
        i64 trials;
    };
    struct Kept {};

    static INLINE u32 lanes(u32 length) { return lanes_for(length, SHORTEST_CHUNK); }

    static INLINE u32 chunk_of(u32 length, u32 lanes) { return power_of_two_from(length) / lanes; }

    // Of those among `count` categories from `first` on that exist, added from the left.
    template <class Row> static INLINE double weight_of(Row &row, u32 first, u32 count) {
        double sum = 0;
        CUPLUS_NO_UNROLL
        for (u32 j = first; j < first + count && j < row.length; j++) sum += row.real(j);
        return sum;
    }

    // The trials that go to the right half, which starts at category j.
    static OUTLINED i64 split(cuplus_rng rng, u32 j, i64 trials, double left, double right) {
        if (trials == 0 || right == 0 || left == 0) return right == 0 ? 0 : trials;
        const cuplus_tables tables = cuplus_tables_in_place();
        cuplus_source source = cuplus_source_of({}, &tables, &rng, j, CUPLUS_TAG_MULTINOMIAL);
        source.share.bits = cuplus_more(&source, 0);
        return cuplus_binomial_from(trials, cuplus_div_f64(right, left + right), cuplus_div_f64(left, left + right), &source);
    }

    template <class Row> static INLINE Summary summarize(Row &row, u32 lane, u32 lanes, Kept &) {
        const u32 chunk = chunk_of(row.length, lanes);
        const i64 trials = row.integer();
        double sum = 0;
        CUPLUS_NO_UNROLL
        for (u32 first = lane * chunk; first < (lane + 1) * chunk && first < row.length; first += SHORTEST_CHUNK) {
            double weights[SHORTEST_CHUNK];
            u32 broken = 0;
            row.reals(weights, first);
            CUPLUS_UNROLL
            for (u32 i = 0; i < SHORTEST_CHUNK; i++) sum += weights[i], broken |= family_multinomial::broken_constraints({{weights[i]}, {trials}, row.type});
            CUPLUS_NO_UNROLL
            for (u32 j = first; broken && !row.rule; j++) row.accepts(j, row.real(j), trials);
        }
        return {sum, trials};
    }

    static INLINE Summary merge(Summary a, Summary b) { return {a.weight + b.weight, a.trials}; }

    // The limit on one weight keeps the sum finite, and does not hold for it.
    template <class Row> static INLINE u32 start(Row &row, Summary &root) {
        return family_multinomial::check({{root.weight == 0 ? 0.0 : 1.0}, {root.trials}, row.type});
    }

    template <class Row> static INLINE void descend(Row &row, Summary parent, Summary &left, Summary &right, u32 right_lane, u32 lanes) {
        right.trials = split(row.rng, right_lane * chunk_of(row.length, lanes), parent.trials, left.weight, right.weight);
        left.trials = parent.trials - right.trials;
    }

    // Counts each x for the first category whose sum is above it.
    struct Tally {
        u32 counts[SHORTEST_CHUNK];

#ifdef __CUDA_ARCH__
        // Registers cannot be indexed, so an x also counts for all later categories.
        INLINE void add(double x, const double *sums) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < SHORTEST_CHUNK; i++) counts[i] += (u32)(cuplus_bits_f64(x - sums[i]) >> 63);
        }

        INLINE u32 of(u32 i) const { return counts[i] - (i ? counts[i - 1] : 0); }
#else
        INLINE void add(double x, const double *sums) {
            u64 i = 0;
            CUPLUS_UNROLL
            for (u32 step = SHORTEST_CHUNK / 2; step > 0; step /= 2) i += step * (u64)(sums[i + step - 1] <= x);
            counts[i]++;
        }

        INLINE u32 of(u32 i) const { return counts[i]; }
#endif
    };

    // Draws the trials of the shortest chunk at `first` one by one, unless there are too many.
    template <class Row> static INLINE bool draw_each(Row &row, u32 first, i64 trials) {
        const u32 categories = row.length - first < SHORTEST_CHUNK ? row.length - first : SHORTEST_CHUNK;
        if (trials > 8 * (categories - 1)) return false;
        double sums[SHORTEST_CHUNK], sum = 0;
        row.reals(sums, first);
        CUPLUS_UNROLL
        for (u32 i = 0; i < SHORTEST_CHUNK; i++) sums[i] = sum += sums[i];
        // The product of a tiny sum and a uniform would lose digits.
        if (trials && sum < 0x1p-900) return false;

        Tally tally = {};
        cuplus_rng at = row.rng;
        at.position += first;
        CUPLUS_NO_UNROLL
        for (u32 t = 0; t < (u32)trials; t += 2) {
            const cuplus_block block = cuplus_attempt(&at, CUPLUS_TAG_FEW_TRIALS, 1 + t / 2);
            CUPLUS_NO_UNROLL
            for (u32 half = 0; half < 2 && t + half < (u32)trials; half++)
                tally.add(cuplus_standard_uniform_f64(cuplus_block_half(block, half)) * sum, sums);
        }
        CUPLUS_UNROLL
        for (u32 i = 0; i < SHORTEST_CHUNK; i += 4) {
            const i64 counts[] = {tally.of(i), tally.of(i + 1), tally.of(i + 2), tally.of(i + 3)};
            row.set(first + i, counts);
        }
        return true;
    }

    // The trials of a right half wait in its first element, until the loop gets there.
    template <class Row> static INLINE void finish(Row &row, u32 lane, u32 lanes, Summary own, Kept) {
        const u32 chunk = chunk_of(row.length, lanes), first = lane * chunk, leaf = chunk < SHORTEST_CHUNK ? chunk : SHORTEST_CHUNK;
        for (u32 i = 0; i < chunk && first + i < row.length;) {
            const u32 j = first + i;
            i64 trials = i ? row.get(j) : own.trials;
            u32 size = i ? i & (0 - i) : chunk;
            for (; size > 1 && !(size == leaf && draw_each(row, j, trials)); size /= 2) {
                const u32 half = size / 2;
                if (j + half >= row.length) continue;
                const i64 right = trials ? split(row.rng, j + half, trials, weight_of(row, j, half), weight_of(row, j + half, half)) : 0;
                row.set(j + half, right), trials -= right;
            }
            if (size == 1) row.set(j, trials);
            i += size;
        }
    }
};
