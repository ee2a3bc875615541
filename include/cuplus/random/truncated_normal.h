/*
 * Normal values within the open interval (low, high). docs/methods/truncated_normal.md has the definition.
 *
 * An interval that holds much of the normal is called central. There, floats invert the CDF, and
 * doubles take the first normal that falls inside. All other intervals go to robert.h.
 */
#ifndef CUPLUS_RANDOM_TRUNCATED_NORMAL_H
#define CUPLUS_RANDOM_TRUNCATED_NORMAL_H

#include <cuplus/random/normal.h>
#include <cuplus/random/robert.h>

/*
 * A value that rounds onto a bound is drawn again, since the nearest one inside may be far too near:
 * next to 0 it is 10^-45. Where nearly all values do, that ends at this retry, which takes the nearest.
 */
#define CUPLUS_LAST_REDRAW 8

/* Whether the values that the normal reaches within the interval are at most `limit` in size. */
CUPLUS_INLINE int cuplus_truncated_is_within(double mean, double reach, double low, double high, double limit) {
    const double top = cuplus_add_f64(cuplus_less_f64(mean, low) ? low : mean, reach);
    const double bottom = cuplus_sub_f64(cuplus_less_f64(high, mean) ? high : mean, reach);
    const double least = cuplus_negate_f64(limit);
    return !((cuplus_less_f64(limit, top) & cuplus_less_f64(limit, high)) |
             (cuplus_less_f64(bottom, least) & cuplus_less_f64(low, least)));
}

CUPLUS_INLINE int cuplus_truncated_fits_f32(float mean, float sigma, float low, float high, cuplus_element type) {
    return cuplus_truncated_is_within(cuplus_f32_to_f64(mean), cuplus_normal_reach_f32(sigma), cuplus_f32_to_f64(low),
                                      cuplus_f32_to_f64(high), cuplus_largest_f32(type));
}

CUPLUS_INLINE int cuplus_truncated_fits_f64(double mean, double sigma, double low, double high, cuplus_element type) {
    return cuplus_truncated_is_within(mean, cuplus_normal_reach_f64(sigma), low, high, cuplus_largest_f64(type));
}

CUPLUS_INLINE int cuplus_is_central_f32(cuplus_interval v) {
    return cuplus_less_f64(v.a, 3) & cuplus_less_f64(0.25, v.width);
}

CUPLUS_INLINE int cuplus_is_central_f64(cuplus_interval v) {
    return cuplus_less_f64(v.a, 0.5) & !cuplus_is_flat(v);
}

/* The probability above z, for z from 0 to 13, to about f32's precision. `x` is 4 / (z + 4). */
CUPLUS_INLINE double cuplus_normal_tail_from(double z, double x) {
    double sum;
#include <cuplus/random/tables/normal_tail_f64.inc>
    return cuplus_mul_f64(
        sum, cuplus_exp2_f64(cuplus_mul_f64(cuplus_mul_f64(z, z), cuplus_mul_f64(cuplus_log2_e_f64(), -0.5))));
}

/* The same for any z >= 0. From 13 on, no f32 shows it. */
CUPLUS_INLINE double cuplus_normal_tail(double z) {
    const double tail = cuplus_normal_tail_from(z, cuplus_div_f64(4, cuplus_add_f64(z, 4)));
    return cuplus_less_f64(z, 13) ? tail : 0;
}

/* Probabilities are in units of 2^-33, as the quantile's table takes them. */
typedef struct {
    float mean, sigma;
    /* The probability of one word, and that beyond the lower and the upper bound. */
    float step, beyond[2];
    /* `beyond` plus half a step, and the tail probability below which further bits are taken. */
    float first[2], cut;
    /* The bounds, and the outermost values of the result's type inside them. */
    float low, high, least, greatest;
} cuplus_central_f32;

CUPLUS_INLINE cuplus_central_f32 cuplus_prepare_central_f32(float mean, float sigma, float low, float high,
                                                            cuplus_element type) {
    const cuplus_interval v = cuplus_interval_f32(mean, sigma, low, high);
    const int holds_mean = cuplus_less_f64(v.a, 0);
    const double near_tail = cuplus_normal_tail(holds_mean ? cuplus_negate_f64(v.a) : v.a);
    double beyond[2], inside;
    cuplus_central_f32 p;
    beyond[0] = holds_mean ? near_tail : cuplus_sub_f64(1, near_tail), beyond[1] = cuplus_normal_tail(v.b);
    inside = cuplus_sub_f64(cuplus_sub_f64(1, beyond[0]), beyond[1]);
    p.mean = mean, p.sigma = cuplus_f64_to_f32(v.sigma);
    p.step = cuplus_f64_to_f32(cuplus_add_f64(inside, inside)),
    p.cut = cuplus_mul_f32(p.step, CUPLUS_TAIL_WORDS);
    CUPLUS_UNROLL
    for (int i = 0; i < 2; i++) {
        p.beyond[i] = cuplus_f64_to_f32(cuplus_mul_f64(beyond[i], cuplus_two_to_f64(33)));
        p.first[i] = cuplus_f64_to_f32(cuplus_fma_f64(beyond[i], cuplus_two_to_f64(33), inside));
    }
    p.low = low, p.high = high;
    p.least = cuplus_least_above_f32(low, type), p.greatest = cuplus_greatest_below_f32(high, type);
    return p;
}

/*
 * The word gives the probabilities below and above the value. The lesser one is precise, and gives
 * its size. False if that needs further bits.
 */
CUPLUS_INLINE int cuplus_invert_central(float *out, const cuplus_central_f32 *p, cuplus_u32 w, cuplus_table quantile) {
    /* Positive floats are in the order of their bits. */
    const cuplus_u32 below = cuplus_bits_f32(cuplus_fma_f32(cuplus_u32_to_f32(w), p->step, p->first[0]));
    const cuplus_u32 above = cuplus_bits_f32(cuplus_fma_f32(cuplus_u32_to_f32(~w), p->step, p->first[1]));
    const cuplus_u32 tail = below < above ? below : above, cut = cuplus_bits_f32(p->cut);
    const float size = cuplus_tail_quantile_f32(cuplus_f32_from_bits(tail < cut ? cut : tail), quantile);
    *out = cuplus_fma_f32(cuplus_f32_from_bits(cuplus_bits_f32(size) ^ ((below - above) & 0x80000000)),
                          p->sigma, p->mean);
    return tail >= cut;
}

CUPLUS_INLINE float cuplus_invert_central_tail(const cuplus_central_f32 *p, cuplus_u32 w, float further) {
    const int is_upper = (cuplus_i32)w < 0;
    const float words = cuplus_add_f32(cuplus_u32_to_f32(is_upper ? ~w : w), further);
    const float tail = cuplus_fma_f32(words, p->step, is_upper ? p->beyond[1] : p->beyond[0]);
    const float size = cuplus_far_quantile_f32(cuplus_mul_f32(tail, cuplus_two_to_f32(-33)));
    return cuplus_fma_f32(is_upper ? size : cuplus_negate_f32(size), p->sigma, p->mean);
}

CUPLUS_INLINE int cuplus_is_inside_central(float x, const cuplus_central_f32 *p) {
    return cuplus_less_f32(p->low, x) & cuplus_less_f32(x, p->high);
}

CUPLUS_INLINE int cuplus_try_central_f32(float *out, const cuplus_central_f32 *p, const cuplus_source *s) {
    float x;
    const int is_plain = cuplus_invert_central(&x, p, cuplus_word(s), s->tables.quantile);
    *out = cuplus_clamp_f32(x, p->least, p->greatest);
    return is_plain & cuplus_is_inside_central(x, p);
}

/* Retry n inverts the share, or from n = 2 on the first word of attempt 2n - 2, with further bits. */
CUPLUS_INLINE int cuplus_retry_central_f32(float *out, const cuplus_central_f32 *p, const cuplus_source *s,
                                           cuplus_u32 n) {
    const cuplus_u32 w = n > 1 ? cuplus_more(s, 2 * n - 2).w[0] : cuplus_word(s);
    float x;
    if (!cuplus_invert_central(&x, p, w, s->tables.quantile))
        x = cuplus_invert_central_tail(p, w, cuplus_further_f32(s, 2 * n - 1));
    *out = cuplus_clamp_f32(x, p->least, p->greatest);
    return cuplus_is_inside_central(x, p) | (n > CUPLUS_LAST_REDRAW);
}

typedef struct {
    double mean, sigma, a, b;
    /* The bits of a normal that count: without the sign, where the interval is on one side. */
    cuplus_u64 mask;
    double least, greatest;
} cuplus_central_f64;

CUPLUS_INLINE cuplus_central_f64 cuplus_prepare_central_f64(double mean, double sigma, double low, double high,
                                                            cuplus_element type) {
    const cuplus_interval v = cuplus_interval_f64(mean, sigma, low, high);
    cuplus_central_f64 p;
    p.mean = mean, p.sigma = v.sigma, p.a = v.a, p.b = v.b;
    p.mask = ~0ull >> !cuplus_less_f64(v.a, 0);
    p.least = cuplus_least_above_f64(low, type), p.greatest = cuplus_greatest_below_f64(high, type);
    return p;
}

/* Takes the first of a block's two normals that is inside, which over half of all blocks have. */
CUPLUS_INLINE int cuplus_central_from_block(double *out, const cuplus_central_f64 *p, cuplus_block block,
                                            const cuplus_tables *tables, cuplus_u32 n) {
    double z[2], x;
    int inside[2];
    cuplus_standard_normal_f64(z, block, tables->logarithms, tables->circle);
    CUPLUS_UNROLL
    for (int i = 0; i < 2; i++) {
        z[i] = cuplus_f64_from_bits(cuplus_bits_f64(z[i]) & p->mask);
        inside[i] = cuplus_less_f64(p->a, z[i]) & cuplus_less_f64(z[i], p->b);
    }
    x = cuplus_fma_f64(inside[0] ? z[0] : z[1], p->sigma, p->mean);
    *out = cuplus_clamp_f64(x, p->least, p->greatest);
    return (inside[0] | inside[1]) & ((cuplus_bits_f64(*out) == cuplus_bits_f64(x)) | (n >= CUPLUS_LAST_REDRAW));
}

CUPLUS_INLINE int cuplus_try_central_f64(double *out, const cuplus_central_f64 *p, const cuplus_source *s) {
    return cuplus_central_from_block(out, p, s->share.bits, &s->tables, 0);
}

CUPLUS_INLINE int cuplus_retry_central_f64(double *out, const cuplus_central_f64 *p, const cuplus_source *s,
                                           cuplus_u32 n) {
    return cuplus_central_from_block(out, p, cuplus_more(s, n), &s->tables, n);
}

/*
 * Robert's method for either type. It measures from the nearer bound, and there the nearest value
 * inside is right. It is also right at the other bound, unless that is much nearer to 0. Then that
 * one is `end`, and a value that rounds onto it is drawn again. Otherwise `end` is infinite.
 */
#define CUPLUS_BOUNDED_ROBERT(T, real)                                                                          \
    typedef struct {                                                                                            \
        cuplus_robert_##T method;                                                                               \
        real least, greatest, end;                                                                              \
        int is_mirrored;                                                                                        \
    } cuplus_bounded_robert_##T;                                                                                \
    CUPLUS_INLINE cuplus_bounded_robert_##T cuplus_prepare_robert_##T(real mean, real sigma, real low, real high, \
                                                                      cuplus_element type) {                    \
        cuplus_bounded_robert_##T p;                                                                            \
        p.method = cuplus_robert_constants_##T(cuplus_interval_##T(mean, sigma, low, high));                    \
        p.least = cuplus_least_above_##T(low, type), p.greatest = cuplus_greatest_below_##T(high, type);        \
        p.is_mirrored = cuplus_less_##T(low, p.method.start), p.end = p.is_mirrored ? low : high;               \
        if (cuplus_is_within_##T(p.method.start, cuplus_abs_##T(cuplus_add_##T(p.end, p.end))))                 \
            p.end = cuplus_mul_##T(p.is_mirrored ? -2 : 2, cuplus_largest_##T(CUPLUS_AS_F32));                  \
        return p;                                                                                               \
    }                                                                                                           \
    CUPLUS_INLINE int cuplus_robert_from_block_##T(real *out, const cuplus_bounded_robert_##T *p, cuplus_block block, \
                                                   const cuplus_tables *tables, cuplus_u32 n) {                 \
        real x;                                                                                                 \
        const int is_accepted = cuplus_robert_candidate_##T(&x, p->method, block, tables);                      \
        const int is_short = cuplus_less_##T(p->is_mirrored ? p->end : x, p->is_mirrored ? x : p->end);         \
        *out = cuplus_clamp_##T(x, p->least, p->greatest);                                                      \
        return is_accepted & (is_short | (n >= CUPLUS_LAST_REDRAW));                                            \
    }                                                                                                           \
    CUPLUS_INLINE int cuplus_try_robert_##T(real *out, const cuplus_bounded_robert_##T *p, const cuplus_source *s) { \
        return cuplus_robert_from_block_##T(out, p, s->share.bits, &s->tables, 0);                              \
    }                                                                                                           \
    CUPLUS_INLINE int cuplus_retry_robert_##T(real *out, const cuplus_bounded_robert_##T *p, const cuplus_source *s, \
                                              cuplus_u32 n) {                                                   \
        return cuplus_robert_from_block_##T(out, p, cuplus_more(s, n), &s->tables, n);                          \
    }

CUPLUS_BOUNDED_ROBERT(f32, float)
CUPLUS_BOUNDED_ROBERT(f64, double)
#undef CUPLUS_BOUNDED_ROBERT

#include <cuplus/random/generated/truncated_normal.h>

#endif
