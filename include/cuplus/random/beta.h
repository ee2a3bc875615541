/*
 * Beta values: x / (x + y) of two gammas or, for small shapes, of two powers of uniforms. Both can
 * underflow, so they stay logarithms until they are compared. docs/methods/beta.md has the definition.
 */
#ifndef CUPLUS_RANDOM_BETA_H
#define CUPLUS_RANDOM_BETA_H

#include <cuplus/random/fine_uniform.h>
#include <cuplus/random/gamma.h>
#include <cuplus/random/scaling.h>

/*
 * The candidates of both gammas, from one block. A retry passes the first of two attempts that are free
 * for further bits, and a first try passes 0.
 */
CUPLUS_INLINE void cuplus_two_candidates_f32(cuplus_candidate_f32 c[2], cuplus_block bits, const cuplus_source *s,
                                             cuplus_u32 attempt) {
    CUPLUS_UNROLL
    for (cuplus_u32 i = 0; i < 2; i++) {
        const cuplus_u32 w = bits.w[2 * i];
        c[i].z = attempt ? cuplus_full_normal_f32(w, s, attempt + i) : cuplus_standard_normal_f32(w, s->tables.quantile);
        c[i].u = cuplus_standard_uniform_f32(bits.w[2 * i + 1]), c[i].is_final = cuplus_is_plain_normal(w);
    }
}

CUPLUS_INLINE void cuplus_two_candidates_f64(cuplus_candidate_f64 c[2], cuplus_block bits, const cuplus_source *s,
                                             cuplus_u32 attempt) {
    const cuplus_block tests = cuplus_derived(bits, 1);
    double z[2];
    (void)attempt;
    cuplus_standard_normal_f64(z, bits, s->tables.logarithms, s->tables.circle);
    CUPLUS_UNROLL
    for (cuplus_u32 i = 0; i < 2; i++)
        c[i].z = z[i], c[i].u = cuplus_standard_uniform_f64(cuplus_block_half(tests, i)), c[i].is_final = 1;
}

/* The exponential for a boost, from one half of a block. */
CUPLUS_INLINE float cuplus_exponential_of_half_f32(cuplus_block bits, int i, const cuplus_source *s) {
    (void)s;
    return cuplus_standard_exponential_f32(bits.w[2 * i + 1], cuplus_fraction_f32(bits.w[2 * i]));
}

CUPLUS_INLINE double cuplus_exponential_of_half_f64(cuplus_block bits, int i, const cuplus_source *s) {
    return cuplus_standard_exponential_f64(cuplus_block_half(bits, (cuplus_u64)i), 0x80000000, s->tables.logarithms);
}

#define CUPLUS_GENERIC <cuplus/random/beta.h>
#include <cuplus/random/both_types.h>

#include <cuplus/random/generated/beta.h>

#elif defined(CUPLUS_REAL)

/* x / sum, from the smaller of x and y. So a value near 1 is rounded once, from its distance. */
CUPLUS_INLINE CUPLUS_REAL CUPLUS_(beta_part)(CUPLUS_REAL smaller, CUPLUS_REAL sum, int is_x) {
    const CUPLUS_REAL part = CUPLUS_(mul)(smaller, CUPLUS_(reciprocal)(sum));
    const CUPLUS_REAL near_0 = CUPLUS_(max)(part, CUPLUS_(least_positive)());
    const CUPLUS_REAL near_1 = CUPLUS_(min)(CUPLUS_(sub)(1, part), CUPLUS_(greatest_below)(1, CUPLUS_AS_F32));
    return is_x ? near_0 : near_1;
}

/* Johnk's method: x = u^(1 / a) and y = v^(1 / b) are accepted if x + y < 1. For these shapes, over 70% are. */

CUPLUS_INLINE int CUPLUS_(is_small_beta)(CUPLUS_REAL a, CUPLUS_REAL b) { return CUPLUS_(less)(CUPLUS_(add)(a, b), 1.25f); }

/* log2(e) over each shape. */
typedef struct {
    CUPLUS_REAL a, b;
} CUPLUS_(small_beta);

CUPLUS_INLINE CUPLUS_(small_beta) CUPLUS_(prepare_small_beta)(CUPLUS_REAL a, CUPLUS_REAL b) {
    CUPLUS_(small_beta) p;
    p.a = CUPLUS_(mul)(CUPLUS_(reciprocal)(a), CUPLUS_(log2_e)()), p.b = CUPLUS_(mul)(CUPLUS_(reciprocal)(b), CUPLUS_(log2_e)());
    return p;
}

/* Here x is 2^-i and y is 2^-j. The sum is that of both over the larger. */
CUPLUS_INLINE int CUPLUS_(small_beta_accepts)(CUPLUS_REAL *out, const CUPLUS_(small_beta) *p, const CUPLUS_(uniforms) *r,
                                              const cuplus_source *s) {
    const CUPLUS_REAL e = CUPLUS_(fine_exponential)(r->first, s), i = CUPLUS_(mul)(e, p->a);
    const CUPLUS_REAL j = CUPLUS_(mul)(CUPLUS_(fine_exponential)(r->second, s), p->b), power = CUPLUS_(fma)(e, -p->a, j);
    const CUPLUS_REAL ratio = CUPLUS_(times_exp2)(1, -CUPLUS_(abs)(power)), sum = CUPLUS_(add)(ratio, 1);
    *out = CUPLUS_(beta_part)(ratio, sum, CUPLUS_(less)(power, 0));
    return CUPLUS_(less)(sum, CUPLUS_(exp2)(CUPLUS_(cut)(CUPLUS_(min)(i, j), 2)));
}

CUPLUS_BY_REJECTION(small_beta, CUPLUS_(small_beta))

/* The ratio of two gammas. At a small shape a gamma can underflow, so its boost is kept as a logarithm. */

/*
 * The constants for a scale of 1, and a shape from 10^-30 to 10^30, or in f64 from 10^-300 to 10^300.
 * Here `power` times an exponential is the whole base-2 logarithm of the boost, which is 0 if there is none.
 */
CUPLUS_INLINE CUPLUS_(gamma) CUPLUS_(prepare_log_gamma)(CUPLUS_REAL shape) {
    CUPLUS_(gamma) p = CUPLUS_(prepare_gamma)(shape, 1);
    p.power = CUPLUS_(is_boosted)(shape) ? CUPLUS_(mul)(CUPLUS_(reciprocal)(shape), -CUPLUS_(log2_e)()) : 0;
    return p;
}

typedef struct {
    CUPLUS_(gamma) a, b;
    /* Neither shape is boosted. */
    int is_simple;
} CUPLUS_(beta);

CUPLUS_INLINE CUPLUS_(beta) CUPLUS_(prepare_beta)(CUPLUS_REAL a, CUPLUS_REAL b) {
    CUPLUS_(beta) p;
    p.a = CUPLUS_(prepare_log_gamma)(a), p.b = CUPLUS_(prepare_log_gamma)(b);
    p.is_simple = !(CUPLUS_(is_boosted)(a) | CUPLUS_(is_boosted)(b));
    return p;
}

/* The value of a block's candidates `t`. Only the difference of the boosts counts, and it shrinks one of the gammas. */
CUPLUS_INLINE CUPLUS_REAL CUPLUS_(beta_value)(const CUPLUS_(beta) *p, const CUPLUS_REAL t[2], cuplus_block bits,
                                              const cuplus_source *s, int skips_boosts) {
    CUPLUS_REAL x = CUPLUS_(gamma_value)(p->a, t[0]), y = CUPLUS_(gamma_value)(p->b, t[1]);
    /* With no boost, this multiplies by 1. */
    if (!skips_boosts) {
        const cuplus_block boosts = cuplus_derived(bits, 2);
        const CUPLUS_REAL power = CUPLUS_(fma)(CUPLUS_(exponential_of_half)(boosts, 0, s), p->a.power,
                                               CUPLUS_(mul)(CUPLUS_(exponential_of_half)(boosts, 1, s), -p->b.power));
        const int shrinks_x = CUPLUS_(less)(power, 0);
        const CUPLUS_REAL shrunk = CUPLUS_(times_exp2)(shrinks_x ? x : y, -CUPLUS_(abs)(power));
        x = shrinks_x ? shrunk : x, y = shrinks_x ? y : shrunk;
    }
    return CUPLUS_(beta_part)(CUPLUS_(min)(x, y), CUPLUS_(add)(x, y), CUPLUS_(less)(x, y));
}

/* A first try is false unless the squeezes accept both candidates. */
CUPLUS_INLINE int CUPLUS_(try_beta)(CUPLUS_REAL *out, const CUPLUS_(beta) *p, const cuplus_source *s) {
    CUPLUS_(candidate) c[2];
    CUPLUS_REAL t[2];
    CUPLUS_(two_candidates)(c, s->share.bits, s, 0);
    t[0] = CUPLUS_(mul)(c[0].z, p->a.c), t[1] = CUPLUS_(mul)(c[1].z, p->b.c);
    *out = CUPLUS_(beta_value)(p, t, s->share.bits, s, CUPLUS_SKIP(p->is_simple));
    return c[0].is_final & c[1].is_final & CUPLUS_(gamma_squeeze)(p->a, t[0], c[0].u) & CUPLUS_(gamma_squeeze)(p->b, t[1], c[1].u);
}

/*
 * Retry n gives pair n - 1 the full tests, which over 90% pass. Attempt 0 is the share's own block, so
 * the lanes of a warp take one path whatever their numbers.
 */
CUPLUS_INLINE int CUPLUS_(retry_beta)(CUPLUS_REAL *out, const CUPLUS_(beta) *p, const cuplus_source *s, cuplus_u32 n) {
    const cuplus_block bits = CUPLUS_SHORTCUT(n == 1) ? s->share.bits : cuplus_more(s, 3 * n - 3);
    CUPLUS_(candidate) c[2];
    CUPLUS_REAL t[2];
    CUPLUS_(two_candidates)(c, bits, s, 3 * n - 2);
    t[0] = CUPLUS_(mul)(c[0].z, p->a.c), t[1] = CUPLUS_(mul)(c[1].z, p->b.c);
    if (!CUPLUS_(gamma_accepts)(p->a, t[0], c[0].u) || !CUPLUS_(gamma_accepts)(p->b, t[1], c[1].u)) return 0;
    *out = CUPLUS_(beta_value)(p, t, bits, s, p->is_simple);
    return 1;
}

#endif
