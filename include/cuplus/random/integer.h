/*
 * Integers from low to high, both included, with no bias: multiply random bits by the number of
 * values, keep the upper half, and reject the few products that would make some values likelier
 * (Lemire, 2019). The whole range of a type is Philox's own bits.
 */
#ifndef CUPLUS_RANDOM_INTEGER_H
#define CUPLUS_RANDOM_INTEGER_H

#include <cuplus/random/method.h>

/*
 * A product is rejected if its lower half is under 2^32 mod size, or 2^64 mod size. That is less
 * than the size, so most draws need not divide.
 */
CUPLUS_INLINE cuplus_u32 cuplus_surplus_32(cuplus_u32 size) { return (0 - size) % size; }
CUPLUS_INLINE cuplus_u64 cuplus_surplus_64(cuplus_u64 size) { return (0 - size) % size; }

/* Whether a draw takes 32 bits, which it does if that rejects under 1 in 256. Otherwise it takes 64. */
CUPLUS_INLINE int cuplus_is_narrow(cuplus_u64 size) {
    return size <= 1u << 24 || (size >> 32 == 0 && cuplus_surplus_32((cuplus_u32)size) < 1u << 24);
}

/* Scales a word to a number under `size`. Returns whether it is accepted. */
CUPLUS_INLINE int cuplus_scale_32(cuplus_u32 *value, cuplus_u32 w, cuplus_u32 size) {
    cuplus_u32 lower;
    cuplus_multiply(w, size, value, &lower);
    return lower >= size || lower >= cuplus_surplus_32(size);
}

CUPLUS_INLINE cuplus_u64 cuplus_upper_product(cuplus_u64 a, cuplus_u64 b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return (cuplus_u64)(__extension__(unsigned __int128) a * b >> 64);
#endif
}

CUPLUS_INLINE int cuplus_scale_64(cuplus_u64 *value, cuplus_u64 x, cuplus_u64 size) {
    *value = cuplus_upper_product(x, size);
    return x * size >= size || x * size >= cuplus_surplus_64(size);
}

/* The number of values, or 0 for 2^64. */
CUPLUS_INLINE cuplus_u64 cuplus_range_size(cuplus_i64 low, cuplus_i64 high) {
    return (cuplus_u64)high - (cuplus_u64)low + 1;
}

CUPLUS_INLINE int cuplus_is_whole_range(cuplus_i64 low, cuplus_i64 high, cuplus_element type) {
    return low == cuplus_least_integer(type) && high == cuplus_largest_integer(type);
}

/* A product whose lower half is at least `bound` is surely accepted. */
typedef struct {
    cuplus_u64 low;
    cuplus_u32 size, bound;
} cuplus_narrow_range;

typedef struct {
    cuplus_u64 low, size, bound;
} cuplus_wide_range;

CUPLUS_INLINE cuplus_narrow_range cuplus_prepare_narrow_range(cuplus_i64 low, cuplus_i64 high) {
    cuplus_narrow_range p;
    p.low = (cuplus_u64)low, p.size = (cuplus_u32)cuplus_range_size(low, high);
    /* The surplus of a narrow range is under 2^24. */
    p.bound = p.size < 1u << 24 ? p.size : 1u << 24;
    return p;
}

CUPLUS_INLINE cuplus_wide_range cuplus_prepare_wide_range(cuplus_i64 low, cuplus_i64 high) {
    cuplus_wide_range p;
    p.low = (cuplus_u64)low, p.size = cuplus_range_size(low, high);
    /* This divides only where the size as a bound would leave over 1 value in 256 in doubt. */
    p.bound = p.size >> 56 ? cuplus_surplus_64(p.size) : p.size;
    return p;
}

CUPLUS_INLINE int cuplus_try_narrow_range(cuplus_i64 *out, const cuplus_narrow_range *p, const cuplus_source *s) {
    cuplus_u32 upper, lower;
    cuplus_multiply(cuplus_word(s), p->size, &upper, &lower);
    *out = (cuplus_i64)(p->low + upper);
    return lower >= p->bound;
}

CUPLUS_INLINE int cuplus_try_wide_range(cuplus_i64 *out, const cuplus_wide_range *p, const cuplus_source *s) {
    *out = (cuplus_i64)(p->low + cuplus_upper_product(cuplus_half(s, 0), p->size));
    return cuplus_half(s, 0) * p->size >= p->bound;
}

/* A retry takes the share if the exact test accepts it, and else the bits of attempt n. */

CUPLUS_INLINE int cuplus_retry_narrow_range(cuplus_i64 *out, const cuplus_narrow_range *p, const cuplus_source *s,
                                            cuplus_u32 n) {
    const cuplus_u32 surplus = cuplus_surplus_32(p->size);
    cuplus_u32 w = cuplus_word(s), upper, lower;
    if (w * p->size < surplus) w = cuplus_more(s, n).w[0];
    cuplus_multiply(w, p->size, &upper, &lower);
    *out = (cuplus_i64)(p->low + upper);
    return lower >= surplus;
}

CUPLUS_INLINE int cuplus_retry_wide_range(cuplus_i64 *out, const cuplus_wide_range *p, const cuplus_source *s,
                                          cuplus_u32 n) {
    cuplus_u64 x = 0, surplus = p->bound;
    /* With the surplus as its bound, the first try was the exact test. Only otherwise is the share made again. */
    if (surplus == p->size) {
        surplus = cuplus_surplus_64(p->size);
        x = cuplus_block_half(cuplus_block_at(&s->at, s->tag, s->at.position / 2), s->at.position);
    }
    if (x * p->size < surplus) {
        const cuplus_block block = cuplus_more(s, n);
        x = cuplus_block_half(block, cuplus_block_half(block, 0) * p->size < surplus);
    }
    *out = (cuplus_i64)(p->low + cuplus_upper_product(x, p->size));
    return x * p->size >= surplus;
}

/* A type's whole range needs no constants. That of I32 gives the words of `cuplus_rand_u32`. */
CUPLUS_INLINE int cuplus_try_whole_range(cuplus_i64 *out, const int *unused, const cuplus_source *s) {
    (void)unused;
    *out = (cuplus_i64)cuplus_half(s, 0);
    return 1;
}

#include <cuplus/random/generated/integer.h>

#endif
