// Sobol's points, as docs/methods/sobol.md defines them. Each point has a code: the Gray code of its
// number if the points are plain, and a scramble of its number otherwise. A coordinate is the
// exclusive or of its dimension's direction numbers, one for each set bit of the code. So a fill
// follows a coordinate from point to point by the bits in which their codes differ.
#include "data.hpp"

// random/sobol.rs lays out the table.
struct SobolParameters {
    // The elements in a row of `fill_columns`.
    u32 width;
    // The dimensions in the table.
    u32 capacity;
    u32 dimensions;
    // A row is 2^fold points.
    u32 fold;
};

INLINE u32 reversed(u32 x) {
#ifdef __CUDA_ARCH__
    return __brev(x);
#else
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1;
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2;
    x = (x >> 4 & 0x0f0f0f0f) | (x & 0x0f0f0f0f) << 4;
    return __builtin_bswap32(x);
#endif
}

INLINE u64 reversed(u64 x) { return cuplus_join(reversed((u32)(x >> 32)), reversed((u32)x)); }

INLINE u32 leading_zeros(u32 x) {
#ifdef __CUDA_ARCH__
    return __clz(x);
#else
    return __builtin_clz(x);
#endif
}

INLINE u32 trailing_zeros(u64 x) {
#ifdef __CUDA_ARCH__
    return __ffsll(x) - 1;
#else
    return __builtin_ctzll(x);
#endif
}

// Owen's nested scramble, by a hash. It takes and gives bits in reverse order: carries run only
// upward, so whether a digit flips depends only on the digits before it.
template <class Word> struct Scramble {
    Word term, factor;

    INLINE Word operator()(Word x) const {
        x ^= x * (Word)0x9e3779b93d20adea;
        x = (x + term) * factor;
        x ^= x * (Word)0xbb67ae8505526c56;
        return x ^ x * (Word)0x3c6ef37253a22864;
    }
};

// The codes of 2^32 scrambled points whose numbers have the same upper half.
struct ScrambledOrder {
    static constexpr u32 TAG = CUPLUS_TAG_SOBOL_ORDER;
    u32 upper;
    cuplus_block key;

    INLINE ScrambledOrder(const cuplus_rng &rng, u32 dimensions, u64 point)
        : upper((u32)(point >> 32)), key(cuplus_block_at(&rng, TAG, cuplus_join(upper, dimensions))) {
        key.w[0] |= 1, key.w[2] |= 1;
    }

    // As `Scramble`, with twice the key. A small number meets only a few bits of each word, and with two
    // words about one pair of seeds in 10^5 would have related orders.
    INLINE u32 scramble(u32 x) const {
        x = x * key.w[0] + key.w[1];
        x ^= x * 0x3d20adea;
        x = x * key.w[2] + key.w[3];
        x ^= x * 0x05526c56;
        return x ^ x * 0x53a22864;
    }

    // The lower half of a code. A number's leading zeros stay, since each set bit of a code costs a
    // look-up. The lowest byte is always scrambled.
    INLINE u32 lower(u32 point) const {
        const u32 mask = 0x7fffffff >> leading_zeros(point | 256);
        return point ^ ((point ^ reversed(scramble(reversed(point)))) & mask);
    }
};

INLINE double horner(double, double sum) { return sum; }

template <class... Rest> INLINE double horner(double x, double sum, double next, Rest... rest) {
    return horner(x, cuplus_fma_f64(sum, x, next), rest...);
}

// The normal quantile of u, by Wichura's rational functions (AS 241).
INLINE double quantile_f64(double u) {
    const double q = cuplus_sub_f64(u, 0.5);
    if (-0.425 <= q && q <= 0.425) {
        const double r = cuplus_fma_f64(-q, q, 0.180625);
        const double above = horner(r, 2509.0809287301227, 33430.57558358813, 67265.7709270087,
                                    45921.95393154987, 13731.69376550946, 1971.5909503065513,
                                    133.14166789178438, 3.3871328727963665);
        const double below = horner(r, 5226.495278852854, 28729.085735721943, 39307.89580009271,
                                    21213.794301586597, 5394.196021424751, 687.1870074920579,
                                    42.31333070160091, 1.0);
        return cuplus_div_f64(cuplus_mul_f64(above, q), below);
    }
    const double tail = q < 0 ? u : cuplus_sub_f64(1, u);
    double r = cuplus_sqrt_f64(cuplus_mul_f64(cuplus_minus_2_log_f64(tail, cuplus_log_table()), 0.5));
    double above, below;
    if (r <= 5) {
        r = cuplus_sub_f64(r, 1.6);
        above = horner(r, 0.0007745450142783414, 0.022723844989269184, 0.2417807251774506,
                       1.2704582524523684, 3.6478483247632045, 5.769497221460691,
                       4.630337846156546, 1.4234371107496835);
        below = horner(r, 1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457,
                       0.14810397642748008, 0.6897673349851, 1.6763848301838038,
                       2.053191626637759, 1.0);
    } else {
        r = cuplus_sub_f64(r, 5);
        above = horner(r, 2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784,
                       0.026532189526576124, 0.29656057182850487, 1.7848265399172913,
                       5.463784911164114, 6.657904643501103);
        below = horner(r, 2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05,
                       0.0007868691311456133, 0.014875361290850615, 0.1369298809227358,
                       0.599832206555888, 1.0);
    }
    return cuplus_div_f64(q < 0 ? -above : above, below);
}

// `Word` is u32 for floats, which need only a coordinate's upper half, and u64 for doubles.
template <class Real, class Word, bool NORMAL, bool SCRAMBLED> struct Sobol : Sampler {
    using Element = Real;
    using Value = Real;
    using Parameters = SobolParameters;
    struct Tables {
        const u32 *directions;
        cuplus_table quantile;
    };
    static constexpr bool INDEXED = true, BY_COLUMNS = true, LIGHT = false, IS_F32 = sizeof(Real) == 4;
    static constexpr u32 SCRAMBLE_TAG = CUPLUS_TAG_SOBOL_DIGITS, RUN = SCRAMBLED ? 128 : 32, UNROLL = IS_F32 || !NORMAL ? 4 : 1;
    static constexpr u32 SHARED_ROWS = NORMAL && IS_F32 ? CUPLUS_QUANTILE_ROWS * 8 : 0;
    static constexpr u32 THREADS = SHARED_ROWS ? 512 : 256;

    static INLINE bool suits(const Arguments &given) { return given.integer[1] == SCRAMBLED; }

    static INLINE Needs needs(const Parameters &p) { return {p.width, p.capacity}; }

    static INLINE Parameters prepare(const Arguments &given) {
        const u32 dimensions = (u32)given.integer[0];
        // Four points are whole vectors in any number of dimensions. Long rows keep a block's stores
        // together. Scrambled points gain more from many rows in 256 points, so theirs are only
        // whole cache lines.
        u32 fold = 2;
        while (SCRAMBLED ? (dimensions << fold) * sizeof(Real) % 128 != 0 : dimensions << fold < 4096) fold++;
        // There are three sizes of table, so that a process keeps few.
        const u32 capacity = dimensions <= 64 ? 64 : dimensions <= 1024 ? 1024 : 21201;
        return {dimensions << fold, capacity, dimensions, fold};
    }

    template <class Stage> static INLINE Tables tables(Stage &stage, const Parameters &, const void *data) {
        if constexpr (SHARED_ROWS > 0)
            return {(const u32 *)data, stage(cuplus_quantile_table(), CUPLUS_QUANTILE_ROWS, 8)};
        else return {(const u32 *)data, {}};
    }

    static INLINE Word direction(const Parameters &p, const Tables &t, u32 bit, u32 dimension) {
        const u32 *high = t.directions + bit * p.capacity + dimension;
        if constexpr (IS_F32) return read_only(high);
        else return cuplus_join(read_only(high + 64 * p.capacity), read_only(high));
    }

    // The scramble works on reversed bits, so coordinates and their steps are kept that way.
    static INLINE Word kept(Word x) { return SCRAMBLED ? reversed(x) : x; }

    // Gives the codes of points, and keeps the key of their order for as long as it holds.
    struct Codes {
        const cuplus_rng rng;
        const u32 dimensions;
        ScrambledOrder order;

        INLINE Codes(const Parameters &p, const cuplus_rng &rng, u64 point)
            : rng(rng), dimensions(p.dimensions), order(rng, dimensions, point) {}

        INLINE u64 operator()(u64 point) {
            if constexpr (!SCRAMBLED) return point ^ point >> 1;
            if (point >> 32 != order.upper) order = ScrambledOrder(rng, dimensions, point);
            return cuplus_join(order.lower((u32)point), order.upper);
        }
    };

    static INLINE Word coordinate(const Parameters &p, const Tables &t, u64 code, u32 dimension) {
        Word x = 0;
        for (; code; code &= code - 1) x ^= direction(p, t, trailing_zeros(code), dimension);
        return x;
    }

    static INLINE Scramble<Word> scramble_of(const Parameters &p, const cuplus_rng &rng, u32 dimension) {
        if constexpr (!SCRAMBLED) return {};
        const cuplus_block key = cuplus_block_at(&rng, SCRAMBLE_TAG, cuplus_join(dimension, p.dimensions));
        return {(Word)cuplus_block_half(key, 0), (Word)cuplus_block_half(key, 1) | 1};
    }

    // Takes a coordinate as it is kept.
    static INLINE Word scrambled(Word x, Scramble<Word> scramble) { return SCRAMBLED ? reversed(scramble(x)) : x; }

    static INLINE Real value(Word x, const Tables &t) {
        if constexpr (NORMAL && IS_F32) {
            // The lower half is mirrored onto the upper, which leaves a sign and a tail probability.
            const u32 tail = x ^ (u32)((i32)x >> 31);
            const float size = cuplus_tail_quantile_f32(cuplus_u32_to_f32(2 * tail + 1), t.quantile);
            return cuplus_f32_from_bits(cuplus_bits_f32(size) ^ (~x & 0x80000000));
        } else if constexpr (NORMAL) {
            return quantile_f64(cuplus_standard_uniform_f64(x));
        } else if constexpr (IS_F32) {
            return SCRAMBLED ? cuplus_standard_uniform_f32(x) : (float)(i32)(x >> 8) * 0x1p-24f;
        } else {
            return SCRAMBLED ? cuplus_standard_uniform_f64(x) : cuplus_u64_to_f64(x >> 11) * 0x1p-53;
        }
    }

    // Plain point 0 has no normals. Only a generator in device memory can ask for them.
    static constexpr bool MARKS_FIRST = NORMAL && !SCRAMBLED;

    static INLINE Real mark() {
        if constexpr (IS_F32) return cuplus_mark_f32();
        else return cuplus_mark_f64();
    }

    // Makes each value from nothing. It serves a GPU's small and 2-D fills.
    struct Cursor {
        const Parameters &p;
        const Tables &t;
        Codes codes;

        INLINE Cursor(const Parameters &p, const Tables &t, const cuplus_rng &at)
            : p(p), t(t), codes(p, at, at.position / p.dimensions) {}

        template <u32 N> INLINE void values(Real *out, u64 index) {
            u64 point = index / p.dimensions, code = codes(point);
            u32 dimension = (u32)(index - point * p.dimensions);
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++, dimension++) {
                if (i > 0 && dimension == p.dimensions) dimension = 0, code = codes(++point);
                const Word x = kept(coordinate(p, t, code, dimension));
                out[i] = MARKS_FIRST && code == 0 ? mark() : value(scrambled(x, scramble_of(p, codes.rng, dimension)), t);
            }
        }
    };

    static constexpr u32 PER_VECTOR = 16 / sizeof(Real);

    // One thread's column of `fill_columns`, for plain points. A row further down, each element is
    // 2^fold points further on, which changes two bits of its Gray code.
    struct PlainColumn {
        static constexpr u32 N = PER_VECTOR, ROW_BITS = 5;
        const Tables &t;
        // The steps go by the lowest bit of the row's number that the step sets.
        Word x[N], steps[ROW_BITS][N];

        INLINE PlainColumn(const Parameters &p, const Tables &t, const cuplus_rng &, u64 row, u32 place) : t(t) {
            static_assert(RUN == 1 << ROW_BITS);
            u64 point = (row << p.fold) + place / p.dimensions;
            u32 dimension = place % p.dimensions;
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) {
                x[i] = coordinate(p, t, point ^ point >> 1, dimension);
                const Word always = direction(p, t, p.fold - 1, dimension);
                CUPLUS_UNROLL
                for (u32 bit = 0; bit < ROW_BITS; bit++)
                    steps[bit][i] = always ^ direction(p, t, p.fold + bit, dimension);
                if (++dimension == p.dimensions) dimension = 0, point++;
            }
        }

        INLINE void next(Real *out, u32 n) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) {
                out[i] = value(x[i], t);
                Word step = steps[ROW_BITS - 1][i];
                CUPLUS_UNROLL
                for (int bit = ROW_BITS - 2; bit >= 0; bit--) step = n >> bit & 1 ? step : steps[bit][i];
                x[i] ^= step;
            }
        }
    };

    // The same for scrambled points, whose codes change at random from row to row.
    //
    // Within an aligned run of 256 points only a code's lowest byte changes. That byte reaches only a
    // coordinate's highest byte, through an 8 by 8 triangular matrix of bits. So each element gets one
    // byte of a word, and seven shifts multiply all of them by their matrices, diagonal by diagonal.
    // The other bits of the code are looked up once for each run.
    //
    // A vector lies in at most two aligned pairs of points, and the codes of a pair differ only in bit
    // 0. So two hashes serve a vector: those of its first and its last point.
    struct ScrambledColumn {
        static constexpr u32 N = PER_VECTOR;
        const Parameters &p;
        const Tables &t;
        // The lower half of the first point's number, and where the last one's differs, reversed.
        u32 point, to_last;
        const ScrambledOrder order;
        // A 1 in the byte of each element that goes by the first point, or by the last.
        u32 of_first = 0, of_last = 0;
        u32 diagonals[8] = {}, dimensions[N];
        Scramble<Word> scrambles[N];
        // The coordinates, reversed, of `code` without its lowest byte.
        Word x[N];
        u32 code = 0;

        INLINE ScrambledColumn(const Parameters &p, const Tables &t, const cuplus_rng &rng, u64 row, u32 place)
            : p(p), t(t), point((u32)(row << p.fold) + place / p.dimensions), order(rng, p.dimensions, row << p.fold) {
            u32 points[N], columns[8] = {};
            u32 own = point, dimension = place % p.dimensions;
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) {
                points[i] = own, dimensions[i] = dimension, scrambles[i] = scramble_of(p, rng, dimension);
                CUPLUS_UNROLL
                for (u32 bit = 0; bit < 8; bit++)
                    columns[bit] |= read_only(t.directions + bit * p.capacity + dimension) >> 8 * i;
                if (++dimension == p.dimensions) dimension = 0, own++;
            }
            CUPLUS_UNROLL
            for (u32 bit = 0; bit < 8; bit++) {
                CUPLUS_UNROLL
                for (u32 digit = 0; digit <= bit; digit++) diagonals[bit - digit] |= columns[bit] & 0x80808080 >> digit;
            }
            to_last = reversed(point ^ points[N - 1]);
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) {
                const bool is_first = (points[i] ^ point) < 2;
                of_first |= is_first ? 1 << 24 >> 8 * i : 0, of_last |= is_first ? 0 : 1 << 24 >> 8 * i;
                // Every dimension's first direction number is 1/2.
                x[i] = points[i] ^ (is_first ? point : points[N - 1]);
            }
            flip(order.upper, 32);
        }

        // Flips these bits of the code, which are counted from bit `first`.
        INLINE void flip(u32 bits, u32 first) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
            while (bits) {
                const u32 bit = 31 - leading_zeros(bits);
                bits ^= 1u << bit;
                CUPLUS_UNROLL
                for (u32 i = 0; i < N; i++) x[i] ^= reversed(direction(p, t, first + bit, dimensions[i]));
            }
        }

        INLINE void next(Real *out, u32 n) {
            if (n % UNROLL == 0 && (n << p.fold) % 256 == 0) {
                const u32 now = order.lower(point) & ~255u;
                flip(code ^ now, 0);
                code = now;
            }
            const u32 number = reversed(point);
            const u32 bytes = (order.scramble(number) >> 24) * of_first + (order.scramble(number ^ to_last) >> 24) * of_last;
            u32 products = bytes;
            CUPLUS_UNROLL
            for (u32 k = 1; k < 8; k++) products ^= bytes << k & diagonals[k];
            products = reversed(products);
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) out[i] = value(scrambled(x[i] ^ (products >> 8 * i & 255), scrambles[i]), t);
            point += 1 << p.fold;
        }
    };

    static INLINE auto column(const Parameters &p, const Tables &t, const cuplus_rng &rng, u64 row, u32 place) {
        if constexpr (SCRAMBLED) return ScrambledColumn(p, t, rng, row, place);
        else return PlainColumn(p, t, rng, row, place);
    }

#ifdef INSTRUCTION_SET
    // On a CPU: a strip of neighbouring dimensions, which is taken from point to point.
    struct Strip {
        static constexpr u32 WIDEST = 256;
        const Parameters &p;
        const Tables &t;
        const u32 first, width;
        // The coordinates of `code`, as they are kept.
        u64 code = 0;
        alignas(64) Word x[WIDEST];

        INLINE Strip(const Parameters &p, const Tables &t, u32 first, u32 width) : p(p), t(t), first(first), width(width) {
            __builtin_memset(x, 0, width * sizeof *x);
        }

        // What the lowest of these bits of a code changes in coordinate i.
        INLINE Word step(u64 bits, u64 i) const {
            const u32 *const high = t.directions + trailing_zeros(bits) * p.capacity + first;
            return kept(IS_F32 ? high[i] : (Word)cuplus_join(high[i + 64 * p.capacity], high[i]));
        }

        INLINE void move_to(u64 next) {
            for (u64 changed = code ^ next; changed; changed &= changed - 1) {
                NO_OVERLAP
                for (u64 i = 0; i < width; i++) x[i] ^= step(changed, i);
            }
            code = next;
        }

        // These two write the strip's part of the points that lie in `count` values, from `point` on.
        INLINE void write_plain(Real *dst, u64 count, u64 point, Codes &codes) {
            move_to(codes(point));
            for (u64 at = 0; at < count; at += p.dimensions) {
                const u64 changed = ++point | 1ull << 63, n = count - at < width ? count - at : width;
                NO_OVERLAP
                for (u64 i = 0; i < n; i++) dst[at + i] = value(x[i], t), x[i] ^= step(changed, i);
            }
        }

        // Within an aligned run of 256 points only a code's lowest byte changes. So `x` leaves that byte out, and
        // two tables give what each of its halves adds. A strip that is whole points takes several at a time.
        INLINE void write_scrambled(Real *dst, u64 count, u64 point, Codes &codes) {
            alignas(64) Word words[WIDEST], terms[WIDEST], factors[WIDEST];
            // The byte is reversed here, so its top bit is bit 0 of the code.
            alignas(64) u32 bytes[256], halves[2][16][WIDEST];
            const u32 most = width == p.dimensions ? WIDEST / width : 1;
            for (u32 i = 0; i < most * width && i < count; i++) {
                const auto key = i < width ? scramble_of(p, codes.rng, first + i) : Scramble<Word>{terms[i - width], factors[i - width]};
                terms[i] = key.term, factors[i] = key.factor;
            }
#pragma GCC unroll 1
            for (u32 half = 0; half < 2; half++) tabulate(halves[half], 128 >> 4 * half);

            for (u64 at = 0; at < count;) {
                move_to(codes(point) & ~255ull);
                const u64 left = (count - at - 1) / p.dimensions + 1;
                const u32 run = left < 256 - point % 256 ? (u32)left : 256 - point % 256;
                for (u32 k = 0; k < run; k++) bytes[k] = codes.order.scramble(reversed((u32)point + k)) >> 24;
                for (u32 done = 0, points; done < run; done += points, at += points * p.dimensions) {
                    points = run - done < most ? run - done : most;
                    for (u64 k = 0; k < points; k++) {
                        const u32 *const low = halves[0][bytes[done + k] % 16], *const high = halves[1][bytes[done + k] / 16];
                        for (u64 i = 0; i < width; i++) words[k * width + i] = x[i] ^ low[i] ^ high[i];
                    }
                    const u64 n = count - at < points * width ? count - at : points * width;
                    for (u64 i = 0; i < n; i++) words[i] = scrambled(words[i], {terms[i], factors[i]});
                    NO_OVERLAP
                    for (u64 i = 0; i < n; i++) dst[at + i] = value(words[i], t);
                }
                point += run;
            }
        }

        // Row n is the sum of the steps of the code's bits `top`, `top / 2` and so on, for bits 0 to 3 of n.
        INLINE void tabulate(u32 (*rows)[WIDEST], u32 top) const {
            __builtin_memset(rows[0], 0, width * sizeof(u32));
#pragma GCC unroll 1
            for (u32 n = 1; n < 16; n++) {
                const u32 lowest = n & -n;
                NO_OVERLAP
                for (u64 i = 0; i < width; i++) rows[n][i] = n == lowest ? (u32)step(top / n, i) : rows[lowest][i] ^ rows[n - lowest][i];
            }
        }
    };

    static INLINE void generate(Real *dst, u64 count, const cuplus_rng &rng, const Parameters &p, const Tables &t) {
        u64 point = rng.position / p.dimensions;
        Codes codes(p, rng, point);
        // First the rest of a point that is already begun, and then all the others.
        for (u32 begun = rng.position % p.dimensions; count > 0; begun = 0, point++) {
            const u32 rest = count < p.dimensions - begun ? (u32)count : p.dimensions - begun;
            const u64 part = begun ? rest : count;
            for (u32 start = 0; start < rest; start += Strip::WIDEST) {
                Strip strip(p, t, begun + start, rest - start < Strip::WIDEST ? rest - start : Strip::WIDEST);
                if constexpr (SCRAMBLED) strip.write_scrambled(dst + start, part - start, point, codes);
                else strip.write_plain(dst + start, part - start, point, codes);
            }
            for (u32 i = 0; MARKS_FIRST && point == 0 && i < rest; i++) dst[i] = mark();
            dst += part, count -= part;
        }
    }
#endif
};

using tuned_sobol_f32 = Sobol<float, u32, false, false>;
using tuned_sobol_f64 = Sobol<double, u64, false, false>;
using tuned_sobol_scrambled_f32 = Sobol<float, u32, false, true>;
using tuned_sobol_scrambled_f64 = Sobol<double, u64, false, true>;
