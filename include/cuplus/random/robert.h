/*
 * Truncated normals on a narrow or far interval, by Robert's rejection from a uniform or an
 * exponential. The normal CDF is not needed, and values are measured from the nearer bound, so
 * nothing is lost however narrow or far the interval is.
 */
#ifndef CUPLUS_RANDOM_ROBERT_H
#define CUPLUS_RANDOM_ROBERT_H

#include <cuplus/random/exponential.h>

/* An interval, mirrored if need be so that its bound nearer to the mean is the lower one. */
typedef struct {
    /* In sigmas: the bounds' offsets from the mean, and the distance between them. */
    double a, b, width;
    /* In the caller's units: the bound at a, the way from there to the other, and the step of one sigma. */
    double start, span, sigma;
} cuplus_interval;

/* (to - from) / sigma, which is 0 for equal ones also if sigma is. */
CUPLUS_INLINE double cuplus_in_sigmas(double to, double from, double sigma) {
    const double distance = cuplus_sub_f64(to, from), quotient = cuplus_div_f64(distance, sigma);
    return cuplus_is_zero_f64(distance) ? distance : quotient;
}

CUPLUS_INLINE cuplus_interval cuplus_interval_f64(double mean, double given_sigma, double low, double high) {
    const double sigma = cuplus_abs_f64(given_sigma);
    const double a = cuplus_in_sigmas(low, mean, sigma), minus_b = cuplus_in_sigmas(mean, high, sigma);
    const int mirrored = cuplus_less_f64(a, minus_b);
    cuplus_interval v;
    v.a = mirrored ? minus_b : a, v.b = cuplus_negate_f64(mirrored ? a : minus_b);
    v.start = mirrored ? high : low, v.span = cuplus_sub_f64(mirrored ? low : high, v.start);
    v.sigma = mirrored ? cuplus_negate_f64(sigma) : sigma, v.width = cuplus_div_f64(v.span, v.sigma);
    return v;
}

CUPLUS_INLINE cuplus_interval cuplus_interval_f32(float mean, float sigma, float low, float high) {
    return cuplus_interval_f64(cuplus_f32_to_f64(mean), cuplus_f32_to_f64(sigma), cuplus_f32_to_f64(low),
                               cuplus_f32_to_f64(high));
}

/* Whether the density falls by less than a factor of e within the interval. */
CUPLUS_INLINE int cuplus_is_flat(cuplus_interval v) {
    const int holds_mean = cuplus_less_f64(v.a, 0);
    return cuplus_less_f64(
        holds_mean ? cuplus_mul_f64(v.b, v.b) : cuplus_mul_f64(v.width, cuplus_add_f64(v.a, v.b)), 2);
}

/*
 * A candidate x, uniform or exponential, gives start + x * step. If it is below `limit`, it is
 * accepted with the probability exp(-cost), where `cost` holds a quadratic in x.
 */
typedef struct {
    double start, step, limit, cost[3];
    int is_uniform;
} cuplus_robert_f64;

typedef struct {
    float start, step, limit, cost[3];
    int is_uniform;
} cuplus_robert_f32;

/* The interval must be flat, or lie above the mean. */
CUPLUS_INLINE cuplus_robert_f64 cuplus_robert_constants_f64(cuplus_interval v) {
    cuplus_robert_f64 p;
    p.start = v.start, p.is_uniform = cuplus_is_flat(v);
    if (p.is_uniform) {
        p.step = v.span, p.limit = 2;
        p.cost[0] = cuplus_less_f64(v.a, 0) ? cuplus_mul_f64(cuplus_mul_f64(v.a, v.a), 0.5) : 0;
        p.cost[1] = cuplus_mul_f64(v.a, v.width);
        p.cost[2] = cuplus_mul_f64(cuplus_mul_f64(v.width, v.width), 0.5);
    } else {
        /* The rate that accepts most. From 2^30 on the root is a, whose square could overflow. */
        const double root =
            cuplus_less_f64(v.a, 1 << 30) ? cuplus_sqrt_f64(cuplus_fma_f64(v.a, v.a, 4)) : v.a;
        const double rate = cuplus_fma_f64(root, 0.5, cuplus_mul_f64(v.a, 0.5));
        p.step = cuplus_div_f64(v.sigma, rate), p.limit = cuplus_mul_f64(v.width, rate);
        p.cost[0] = p.cost[2] = cuplus_div_f64(0.5, cuplus_mul_f64(rate, rate));
        p.cost[1] = cuplus_mul_f64(p.cost[0], -2);
    }
    return p;
}

CUPLUS_INLINE cuplus_robert_f32 cuplus_robert_constants_f32(cuplus_interval v) {
    const cuplus_robert_f64 wide = cuplus_robert_constants_f64(v);
    cuplus_robert_f32 p;
    p.start = cuplus_f64_to_f32(wide.start), p.step = cuplus_f64_to_f32(wide.step);
    p.limit = cuplus_f64_to_f32(wide.limit), p.is_uniform = wide.is_uniform;
    CUPLUS_UNROLL
    for (int i = 0; i < 3; i++) p.cost[i] = cuplus_f64_to_f32(wide.cost[i]);
    return p;
}

/* The block's first half gives the candidate, and its second the test. False if it is rejected. */

CUPLUS_INLINE int cuplus_robert_candidate_f32(float *out, cuplus_robert_f32 p, cuplus_block block,
                                              const cuplus_tables *tables) {
    const float fraction = cuplus_fraction_f32(block.w[0]),
                uniform = cuplus_prepend_f32(block.w[1], fraction);
    const float exponential = CUPLUS_SKIP(p.is_uniform) ? 0 : cuplus_standard_exponential_f32(block.w[1], fraction);
    const float x = p.is_uniform ? uniform : exponential;
    const float cost = cuplus_fma_f32(cuplus_fma_f32(p.cost[2], x, p.cost[1]), x, p.cost[0]);
    (void)tables;
    *out = cuplus_fma_f32(x, p.step, p.start);
    return cuplus_less_f32(x, p.limit) &
           cuplus_less_f32(cost, cuplus_minus_log_f32(cuplus_fraction_f32(block.w[3])));
}

CUPLUS_INLINE int cuplus_robert_candidate_f64(double *out, cuplus_robert_f64 p, cuplus_block block,
                                              const cuplus_tables *tables) {
    const cuplus_u64 bits = cuplus_block_half(block, 0);
    const double uniform = cuplus_standard_uniform_f64(bits);
    const double exponential = CUPLUS_SKIP(p.is_uniform) ? 0 : cuplus_standard_exponential_f64(bits, 0x80000000, tables->logarithms);
    const double x = p.is_uniform ? uniform : exponential;
    const double cost = cuplus_fma_f64(cuplus_fma_f64(p.cost[2], x, p.cost[1]), x, p.cost[0]);
    const double test =
        cuplus_minus_2_log_f64(cuplus_standard_uniform_f64(cuplus_block_half(block, 1)), tables->logarithms);
    *out = cuplus_fma_f64(x, p.step, p.start);
    return cuplus_less_f64(x, p.limit) & cuplus_less_f64(cuplus_add_f64(cost, cost), test);
}

#endif
