/*
 * Shuffles of 0 to n - 1. Position k * n + i holds element i of the k-th shuffle.
 *
 * Up to 64 elements, each is chosen evenly from the numbers that are left, so every order is equally
 * likely. The choices are the shuffle's Lehmer code. Longer shuffles come from a keyed Feistel network
 * on a rectangle just above n, with cycle walking (Black and Rogaway, 2002).
 */
#ifndef CUPLUS_RANDOM_PERMUTATION_H
#define CUPLUS_RANDOM_PERMUTATION_H

#include <cuplus/random/integer.h>

#define CUPLUS_LONGEST_SHORT_SHUFFLE 64
/* Up to here, the sum of two of the network's row numbers fits 32 bits. */
#define CUPLUS_LONGEST_SHUFFLE ((cuplus_i64)1 << 62)

/* Multiplies a 64-bit fraction by `size`. Returns the whole part, and keeps the rest. */
CUPLUS_INLINE cuplus_u32 cuplus_next_digit(cuplus_u64 *fraction, cuplus_u32 size) {
#ifdef __CUDA_ARCH__
    cuplus_u32 carry, low, high, whole;
    cuplus_multiply((cuplus_u32)*fraction, size, &carry, &low);
    asm("{ .reg .b64 t; mad.wide.u32 t, %2, %3, %4; mov.b64 {%0, %1}, t; }"
        : "=r"(high), "=r"(whole)
        : "r"((cuplus_u32)(*fraction >> 32)), "r"(size), "l"((cuplus_u64)carry));
    *fraction = cuplus_join(low, high);
#else
    const cuplus_u32 whole = (cuplus_u32)cuplus_upper_product(*fraction, size);
    *fraction *= size;
#endif
    return whole;
}

/*
 * Makes eight digits from 64 random bits, a byte each. Digit i is under `left - i`, or else 0. This
 * is the integers' method for the product of those sizes, a factor at a time (Brackett-Rozinsky and
 * Lemire, 2024). Returns whether they are accepted, as all but 1 in 2^16 are.
 */
CUPLUS_INLINE int cuplus_lehmer_word(cuplus_u64 *digits, cuplus_u64 bits, cuplus_u32 left) {
    cuplus_u64 product = 1;
    cuplus_u32 halves[2] = {0, 0};
    CUPLUS_UNROLL
    for (cuplus_u32 i = 0; i < 8; i++) {
        if (left <= i + 1) break;
        halves[i / 4] += cuplus_next_digit(&bits, left - i) << i % 4 * 8;
    }
    *digits = cuplus_join(halves[0], halves[1]);
    /* The product is under 2^48. */
    if (__builtin_expect(bits >> 48 != 0, 1)) return 1;
#ifdef __CUDA_ARCH__
    /* Otherwise the compiler takes the product out of the caller's loops, and out of this rare branch. */
    asm("" : "+r"(left) : "l"(bits));
#endif
    for (cuplus_u32 i = 0; i < 8; i++) product *= left > i ? left - i : 1;
    return bits >= cuplus_surplus_64(product);
}

/* Digits 16 * `number` to 16 * `number` + 15 of the short shuffle that starts at the generator's position. */
CUPLUS_INLINE void cuplus_lehmer_digits(cuplus_u64 *words, const cuplus_rng *start, cuplus_u32 n, cuplus_u32 number) {
    const cuplus_u32 left = n - 16 * number;
    for (cuplus_u32 attempt = 64 * number + n;; attempt += 256) {
        const cuplus_block block = cuplus_attempt(start, CUPLUS_TAG_PERMUTATION_SHORT, attempt);
        int accepted = cuplus_lehmer_word(&words[0], cuplus_block_half(block, 0), left);
        words[1] = 0;
        if (left > 8) accepted &= cuplus_lehmer_word(&words[1], cuplus_block_half(block, 1), left - 8);
        if (accepted) return;
    }
}

/*
 * Turns digits into elements, a byte each, in place. An element is its own digit, moved up by 1 for
 * each earlier digit, from the nearest back, that it has reached.
 */
#ifdef __CUDACC__

/* For four bytes that are all under 128, gives a 1 in each that has reached `digit`. */
CUPLUS_INLINE cuplus_u32 cuplus_bytes_reaching(cuplus_u32 bytes, cuplus_u32 digit) {
    return ((bytes + (128 - digit) * 0x01010101u) & 0x80808080u) >> 7;
}

/* Unrolled, so that the bytes stay in registers, and those that are never read cost nothing. */
CUPLUS_INLINE void cuplus_lehmer_decode(cuplus_u64 *words, cuplus_u32 n) {
    cuplus_u32 bytes[16];
    CUPLUS_UNROLL
    for (cuplus_u32 i = 0; i < 16; i++) bytes[i] = (cuplus_u32)(words[i / 2] >> i % 2 * 32);
    CUPLUS_UNROLL
    for (cuplus_u32 own = 16; own-- > 0;) {
        if (4 * own >= n) continue;
        const cuplus_u32 digits = bytes[own];
        CUPLUS_UNROLL
        for (cuplus_u32 i = 3; i-- > 0;)
            bytes[own] += cuplus_bytes_reaching(bytes[own], digits >> 8 * i & 255) & ~255u << 8 * i;
        CUPLUS_UNROLL
        for (cuplus_u32 later = own + 1; later < 16; later++) {
            if (4 * later >= n) break;
            CUPLUS_UNROLL
            for (cuplus_u32 i = 4; i-- > 0;) bytes[later] += cuplus_bytes_reaching(bytes[later], digits >> 8 * i & 255);
        }
    }
    CUPLUS_UNROLL
    for (cuplus_u32 i = 0; i < 8; i++) words[i] = cuplus_join(bytes[2 * i], bytes[2 * i + 1]);
}

#else

/* A comparison of these gives -1 in each byte where it holds. */
typedef signed char cuplus_byte_vector __attribute__((vector_size(16)));
typedef cuplus_u32 cuplus_word_vector __attribute__((vector_size(16)));

CUPLUS_INLINE void cuplus_lehmer_decode(cuplus_u64 *words, cuplus_u32 n) {
    const cuplus_byte_vector places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const cuplus_u8 *const digits = (const cuplus_u8 *)words;
    cuplus_byte_vector elements[4];
    __builtin_memcpy(elements, words, sizeof elements);
    CUPLUS_UNROLL
    for (cuplus_u32 own = 3; own < 4; own--) {
        const cuplus_u32 count = n <= 16 * own + 1 ? 0 : n > 16 * own + 16 ? 16 : n - 1 - 16 * own;
        cuplus_byte_vector after = places - (signed char)count;
        for (cuplus_u32 i = count; i-- > 0;) {
            const cuplus_word_vector zero = {0, 0, 0, 0};
            const cuplus_byte_vector below = (cuplus_byte_vector)(zero + digits[16 * own + i] * 0x01010101u) - 1;
            after += 1;
            elements[own] -= (elements[own] > below) & (after > 0);
            CUPLUS_UNROLL
            for (cuplus_u32 later = own + 1; later < 4; later++) elements[later] -= elements[later] > below;
        }
    }
    __builtin_memcpy(words, elements, sizeof elements);
}

#endif

/* Writes the short shuffle that starts at the generator's position into 8 words, a byte an element. */
CUPLUS_INLINE void cuplus_short_shuffle(cuplus_u64 *words, const cuplus_rng *start, cuplus_u32 n) {
#if defined(CUPLUS_LIBRARY_BUILD) && !defined(__CUDACC__)
    /* The library does not know n, so four copies would only take room. */
#pragma GCC unroll 1
#else
    CUPLUS_UNROLL
#endif
    for (cuplus_u32 number = 0; number < 4; number++)
        if (16 * number < n) cuplus_lehmer_digits(words + 2 * number, start, n, number);
    cuplus_lehmer_decode(words, n);
}

/* A rectangle of `rows` by 2^`bits` columns that holds n, with less than one row to spare. */
typedef struct {
    cuplus_u64 n;
    cuplus_u32 rows, bits, rounds;
} cuplus_feistel;

CUPLUS_INLINE cuplus_feistel cuplus_prepare_feistel(cuplus_u64 n) {
    cuplus_feistel p;
#ifdef __CUDA_ARCH__
    p.bits = (cuplus_u32)(64 - __clzll((cuplus_i64)(n - 1))) / 2;
#else
    p.bits = (cuplus_u32)(64 - __builtin_clzll(n - 1)) / 2;
#endif
    p.n = n, p.rows = (cuplus_u32)((n - 1) >> p.bits) + 1;
    /* Two elements of a row stay in one row through a round with probability 2^-bits or so. */
    p.rounds = p.bits >= 8 ? 6 : (47 + p.bits) / p.bits;
    return p;
}

/*
 * The key of the long shuffle that starts at the generator's position. A counter has no room for both
 * n and the position, so the block of n is made first, and the position goes into that.
 */
CUPLUS_INLINE cuplus_block cuplus_feistel_key(const cuplus_rng *start, cuplus_u64 n) {
    const cuplus_block salt = cuplus_block_at(start, CUPLUS_TAG_PERMUTATION_LONG, n);
    const cuplus_keys keys = cuplus_keys_of(start->seed);
    return cuplus_philox(&keys, salt.w[0] ^ (cuplus_u32)start->position,
                         salt.w[1] ^ (cuplus_u32)(start->position >> 32), salt.w[2], salt.w[3]);
}

/* x mod size, for an x under twice the size. */
CUPLUS_INLINE cuplus_u32 cuplus_wrap(cuplus_u32 x, cuplus_u32 size) {
#ifdef __CUDA_ARCH__
    /* From C, the compiler would compare, select and subtract. */
    asm("min.u32 %0, %0, %1;" : "+r"(x) : "r"(x - size));
    return x;
#else
    return x >= size ? x - size : x;
#endif
}

/* Only the upper bits are used. */
CUPLUS_INLINE cuplus_u32 cuplus_feistel_hash(cuplus_u32 x, cuplus_block key) {
    x = x * 0x9E3779B1u + key.w[0];
    return (x ^ x >> 16 ^ key.w[1]) * 0x85EBCA6Bu;
}

CUPLUS_INLINE void cuplus_feistel_step_key(cuplus_block *key) {
    key->w[0] += key->w[2], key->w[1] += key->w[3], key->w[2] += key->w[1];
}

/*
 * Sends `count` cells of the rectangle through the network. A round rotates each column by a hash
 * of its number, and then each row. Rotations, unlike exclusive ors, give odd permutations too.
 */
CUPLUS_INLINE void cuplus_feistel_rounds(cuplus_u32 *row, cuplus_u32 *column, cuplus_u32 count,
                                         cuplus_feistel p, cuplus_block key) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (cuplus_u32 round = 0; round < p.rounds; round++) {
        for (cuplus_u32 v = 0; v < count; v++) {
            cuplus_u32 turn, unused;
            cuplus_multiply(cuplus_feistel_hash(column[v], key), p.rows, &turn, &unused);
            row[v] = cuplus_wrap(turn + row[v], p.rows);
        }
        cuplus_feistel_step_key(&key);
        for (cuplus_u32 v = 0; v < count; v++)
            column[v] = (column[v] + (cuplus_feistel_hash(row[v], key) >> (32 - p.bits))) & ((1u << p.bits) - 1);
        cuplus_feistel_step_key(&key);
    }
}

/* Sends x through the network until it comes out under n. */
CUPLUS_INLINE cuplus_u64 cuplus_feistel_walk(cuplus_u64 x, cuplus_feistel p, cuplus_block key) {
    cuplus_u32 row = (cuplus_u32)(x >> p.bits), column = (cuplus_u32)x & ((1u << p.bits) - 1);
    do {
        cuplus_feistel_rounds(&row, &column, 1, p, key);
        x = (cuplus_u64)row << p.bits | column;
    } while (x >= p.n);
    return x;
}

/*
 * Where `count` values, at least 1, start if they must start at a multiple of n: at the first from
 * `position` on, or at 0 if the sequence would end among them.
 */
CUPLUS_INLINE cuplus_u64 cuplus_next_multiple(cuplus_u64 position, cuplus_u64 n, cuplus_u64 count) {
    const cuplus_u64 past = position % n, start = past ? position - past + n : position;
    return start < position || start + (count - 1) < start ? 0 : start;
}

/* One shuffle. Its fields are private. It can be copied, also between a CPU and a GPU. */
typedef struct cuplus_shuffle {
    /* Its n is 0 if the one that was asked for is bad. */
    cuplus_feistel shape;
    /* A short shuffle's elements, or a long one's key in the first two. */
    cuplus_u64 words[8];
} cuplus_shuffle;

/*
 * Moves the generator up to the next whole shuffle of 0 to n - 1, and takes it. With an n that is not
 * from 1 to 2^62, the generator stays as it is, and every element is -1.
 */
CUPLUS_INLINE cuplus_shuffle cuplus_shuffle_from(cuplus_rng *rng, cuplus_i64 n) {
    cuplus_shuffle shuffle = {{0, 0, 0, 0}, {0}};
    cuplus_rng start = *rng;
    if (n < 1 || n > CUPLUS_LONGEST_SHUFFLE) return shuffle;
    shuffle.shape.n = (cuplus_u64)n;
    start.position = cuplus_next_multiple(rng->position, (cuplus_u64)n, (cuplus_u64)n);
    rng->position = start.position + (cuplus_u64)n;
    if (n <= CUPLUS_LONGEST_SHORT_SHUFFLE) {
        cuplus_short_shuffle(shuffle.words, &start, (cuplus_u32)n);
    } else {
        const cuplus_block key = cuplus_feistel_key(&start, (cuplus_u64)n);
        shuffle.shape = cuplus_prepare_feistel((cuplus_u64)n);
        shuffle.words[0] = cuplus_block_half(key, 0), shuffle.words[1] = cuplus_block_half(key, 1);
    }
    return shuffle;
}

/* The element at an index from 0 to n - 1. Any other index gives -1. */
CUPLUS_INLINE cuplus_i64 cuplus_shuffle_at(const cuplus_shuffle *shuffle, cuplus_i64 index) {
    const cuplus_u64 i = (cuplus_u64)index, *const words = shuffle->words;
    if (i >= shuffle->shape.n) return -1;
    if (shuffle->shape.n > CUPLUS_LONGEST_SHORT_SHUFFLE) {
        const cuplus_block key = {{(cuplus_u32)words[0], (cuplus_u32)(words[0] >> 32), (cuplus_u32)words[1],
                                   (cuplus_u32)(words[1] >> 32)}};
        return (cuplus_i64)cuplus_feistel_walk(i, shuffle->shape, key);
    }
#ifdef __CUDA_ARCH__
    /* An array with a variable index would lie in slow memory. */
    const cuplus_u64 word = i & 32 ? (i & 16 ? (i & 8 ? words[7] : words[6]) : (i & 8 ? words[5] : words[4]))
                                   : (i & 16 ? (i & 8 ? words[3] : words[2]) : (i & 8 ? words[1] : words[0]));
    return (cuplus_i64)(word >> 8 * (i % 8) & 255);
#else
    return ((const cuplus_u8 *)words)[i];
#endif
}

/* Without these, C would take a call of the draws of 1.1 for one of an undeclared function. */
#define cuplus_draw_permutation_i32(rng, n) replace_this_draw_with_cuplus_shuffle_from_and_cuplus_shuffle_at
#define cuplus_draw_permutation_i64(rng, n) replace_this_draw_with_cuplus_shuffle_from_and_cuplus_shuffle_at

#endif
