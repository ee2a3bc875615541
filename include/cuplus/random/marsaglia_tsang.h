/*
 * The arithmetic of gamma.h that is the same for both types. See both_types.h.
 *
 * A candidate is t = c z for a normal z. It gives d (1 + t)^3, and is accepted with the
 * probability exp(-cost), where cost = 3 d (t - t^2 / 2 + t^3 / 3 - ln(1 + t)).
 */

typedef struct {
    CUPLUS_REAL c, half_d, squeeze, scaled_d;
    /* Times an exponential, this is half the base-2 logarithm of the boost. */
    CUPLUS_REAL power;
    /* The bits of the least value: 0 if the scale is, and otherwise 1. */
    cuplus_u32 least;
} CUPLUS_(gamma);

/* A shape below 1 is drawn as shape + 1, and then boosted. */
CUPLUS_INLINE int CUPLUS_(is_boosted)(CUPLUS_REAL shape) { return CUPLUS_(less)(shape, 1); }

CUPLUS_INLINE CUPLUS_(gamma) CUPLUS_(prepare_gamma)(CUPLUS_REAL shape, CUPLUS_REAL scale) {
    const CUPLUS_REAL d = CUPLUS_(add)(shape, (CUPLUS_REAL)(CUPLUS_(is_boosted)(shape) ? 0.66666666666666663 : -0.33333333333333331));
    CUPLUS_(gamma) p;
    p.c = CUPLUS_(div)(1, CUPLUS_(mul)(CUPLUS_(sqrt)(d), 3));
    p.half_d = CUPLUS_(mul)(d, 0.5f), p.squeeze = CUPLUS_(mul)(d, (CUPLUS_REAL)0.15);
    p.scaled_d = CUPLUS_(mul)(d, CUPLUS_(abs)(scale)), p.least = !CUPLUS_(is_zero)(scale);
    p.power = CUPLUS_(div)(CUPLUS_(mul)(CUPLUS_(log2_e)(), -0.5f), shape);
    return p;
}

/*
 * Accepts nearly all that the full test does, without a logarithm. It rests on 1 - exp(-cost) <=
 * cost <= (3/20) d t^4 (5 + t) / (1 + t). For t from -5 to -1, which is as low as it gets, it is false.
 */
CUPLUS_INLINE int CUPLUS_(gamma_squeeze)(CUPLUS_(gamma) p, CUPLUS_REAL t, CUPLUS_REAL u) {
    const CUPLUS_REAL square = CUPLUS_(mul)(t, t),
                      fourth = CUPLUS_(mul)(CUPLUS_(mul)(p.squeeze, square), square);
    return CUPLUS_(less)(CUPLUS_(mul)(fourth, CUPLUS_(add)(t, 5)), CUPLUS_(fma)(u, t, u));
}

CUPLUS_INLINE int CUPLUS_(gamma_accepts)(CUPLUS_(gamma) p, CUPLUS_REAL t, CUPLUS_REAL u) {
    const CUPLUS_REAL square = CUPLUS_(mul)(t, t);
    CUPLUS_REAL sum;
    if (CUPLUS_(gamma_squeeze)(p, t, u)) return 1;
    if (!CUPLUS_(less)(-1, t)) return 0;
    /* For a small t the terms of the cost cancel, and a large d would magnify what is left. */
    if (CUPLUS_(less)(square, 0.0625f)) {
        sum = CUPLUS_(mul)(CUPLUS_(mul)(CUPLUS_(gamma_cost)(t), square), square);
    } else {
        const CUPLUS_REAL cubic = CUPLUS_(mul)(CUPLUS_(fma)(CUPLUS_(fma)(2, t, -3), t, 6), t);
        sum = CUPLUS_(fma)(CUPLUS_(minus_log)(CUPLUS_(add)(t, 1)), 6, cubic);
    }
    return CUPLUS_(less)(CUPLUS_(mul)(sum, p.half_d), CUPLUS_(minus_log)(CUPLUS_(sub)(1, u)));
}

/* scale * d (1 + t)^3, without rounding 1 + t. */
CUPLUS_INLINE CUPLUS_REAL CUPLUS_(gamma_value)(CUPLUS_(gamma) p, CUPLUS_REAL t) {
    CUPLUS_REAL value = p.scaled_d;
    CUPLUS_UNROLL
    for (int i = 0; i < 3; i++) value = CUPLUS_(fma)(value, t, value);
    return value;
}

/* value * exp(-exponential / shape). As two equal factors, the boost can reach subnormal results. */
CUPLUS_INLINE CUPLUS_REAL CUPLUS_(gamma_boost)(CUPLUS_(gamma) p, CUPLUS_REAL value,
                                               CUPLUS_REAL exponential) {
    const CUPLUS_REAL y = CUPLUS_(mul)(exponential, p.power), power = CUPLUS_(exp2)(y);
    const CUPLUS_REAL root = CUPLUS_(less)(y, CUPLUS_(least_power)()) ? 0 : power;
    return CUPLUS_(above_zero)(CUPLUS_(mul)(CUPLUS_(mul)(value, root), root), p.least);
}

/* A first try is false where the squeeze alone does not accept the first candidate. */
CUPLUS_INLINE int CUPLUS_(try_gamma)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, const cuplus_source *s) {
    const CUPLUS_(candidate) c = CUPLUS_(first_candidate)(s);
    const CUPLUS_REAL t = CUPLUS_(mul)(c.z, p->c);
    *out = CUPLUS_(above_zero)(CUPLUS_(gamma_value)(*p, t), p->least);
    return c.is_final & CUPLUS_(gamma_squeeze)(*p, t, c.u);
}

/* Retry n gives candidate n - 1 the full test, which over 95% pass. */
CUPLUS_INLINE int CUPLUS_(judge_gamma)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, CUPLUS_(candidate) c) {
    const CUPLUS_REAL t = CUPLUS_(mul)(c.z, p->c);
    *out = CUPLUS_(above_zero)(CUPLUS_(gamma_value)(*p, t), p->least);
    return CUPLUS_(gamma_accepts)(*p, t, c.u);
}

CUPLUS_ALWAYS_INLINE CUPLUS_(candidate) CUPLUS_(candidate_of_retry)(const cuplus_source *s, cuplus_u32 n, int is_boosted) {
    if (CUPLUS_SHORTCUT(n == 1 && CUPLUS_(first_candidate)(s).is_final)) return CUPLUS_(first_candidate)(s);
    return CUPLUS_(candidate_number)(s, n - 1, is_boosted);
}

CUPLUS_INLINE int CUPLUS_(retry_gamma)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, const cuplus_source *s,
                                       cuplus_u32 n) {
    return CUPLUS_(judge_gamma)(out, p, CUPLUS_(candidate_of_retry)(s, n, 0));
}

/* The same two for a shape below 1. */

CUPLUS_INLINE int CUPLUS_(try_boosted_gamma)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, const cuplus_source *s) {
    const int is_done = CUPLUS_(try_gamma)(out, p, s);
    *out = CUPLUS_(gamma_boost)(*p, *out, CUPLUS_(boost_exponential)(s));
    return is_done;
}

CUPLUS_INLINE int CUPLUS_(retry_boosted_gamma)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, const cuplus_source *s,
                                               cuplus_u32 n) {
    const int is_done = CUPLUS_(judge_gamma)(out, p, CUPLUS_(candidate_of_retry)(s, n, 1));
    *out = CUPLUS_(gamma_boost)(*p, *out, CUPLUS_(boost_exponential)(s));
    return is_done;
}
