/*
 * The gammas of a Dirichlet vector, which the library then divides by their sum. There are no draws.
 * docs/methods/dirichlet.md has the definition.
 *
 * At a small concentration a gamma may be too small for its type, and still be the largest of its
 * vector. Such a one is given as its base-2 logarithm, which is negative and so cannot be mistaken.
 */
#ifndef CUPLUS_RANDOM_DIRICHLET_H
#define CUPLUS_RANDOM_DIRICHLET_H

#include <cuplus/random/gamma.h>

#define CUPLUS_GENERIC <cuplus/random/dirichlet.h>
#include <cuplus/random/both_types.h>

#include <cuplus/random/generated/dirichlet.h>

#elif defined(CUPLUS_REAL)

/* Whether a boosted gamma is large enough to stand for itself. */
CUPLUS_INLINE int CUPLUS_(is_plain_gamma)(CUPLUS_REAL gamma) {
    return CUPLUS_(less)(CUPLUS_(two_to)((int)CUPLUS_(least_power)() + 5), gamma);
}

/* Boosts an accepted gamma, or gives the logarithm of the result. */
CUPLUS_INLINE CUPLUS_REAL CUPLUS_(boost_or_logarithm)(CUPLUS_(gamma) p, CUPLUS_REAL gamma, CUPLUS_REAL exponential) {
    const CUPLUS_REAL boosted = CUPLUS_(gamma_boost)(p, gamma, exponential);
    if (CUPLUS_(is_plain_gamma)(boosted)) return boosted;
    return CUPLUS_(fma)(CUPLUS_(minus_log)(gamma), -CUPLUS_(log2_e)(), CUPLUS_(mul)(exponential, CUPLUS_(add)(p.power, p.power)));
}

CUPLUS_INLINE int CUPLUS_(try_small_dirichlet)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, const cuplus_source *s) {
    const int is_done = CUPLUS_(try_boosted_gamma)(out, p, s);
    return is_done & CUPLUS_(is_plain_gamma)(*out);
}

CUPLUS_INLINE int CUPLUS_(retry_small_dirichlet)(CUPLUS_REAL *out, const CUPLUS_(gamma) *p, const cuplus_source *s,
                                                 cuplus_u32 n) {
    if (!CUPLUS_(judge_gamma)(out, p, CUPLUS_(candidate_of_retry)(s, n, 1))) return 0;
    *out = CUPLUS_(boost_or_logarithm)(*p, *out, CUPLUS_(boost_exponential)(s));
    return 1;
}

#endif
