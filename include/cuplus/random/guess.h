/*
 * What a first try may use to guess a count in f32. Results differ between a GPU and a CPU, so a guess
 * must be in doubt wherever that could change the count.
 */
#ifndef CUPLUS_RANDOM_GUESS_H
#define CUPLUS_RANDOM_GUESS_H

#include <cuplus/random/tails.h>

#ifdef __CUDA_ARCH__
#define CUPLUS_ROUGH(name, instruction, exact)                 \
    CUPLUS_INLINE float cuplus_rough_##name(float x) {         \
        asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(x));  \
        return x;                                              \
    }
#else
#define CUPLUS_ROUGH(name, instruction, exact) \
    CUPLUS_INLINE float cuplus_rough_##name(float x) { return exact; }
#endif

CUPLUS_ROUGH(exp2, "ex2", cuplus_exp2_f32(x))
CUPLUS_ROUGH(rsqrt, "rsqrt", cuplus_div_f32(1, cuplus_sqrt_f32(x)))
CUPLUS_ROUGH(reciprocal, "rcp", cuplus_div_f32(1, x))
CUPLUS_ROUGH(log2, "lg2", cuplus_mul_f32(cuplus_minus_log_f32(x), -cuplus_log2_e_f32()))
#undef CUPLUS_ROUGH

/* As an operand this is free on a GPU, unlike a mask on the bits. */
CUPLUS_INLINE float cuplus_rough_abs(float x) {
#ifdef __CUDA_ARCH__
    return fabsf(x);
#else
    return __builtin_fabsf(x);
#endif
}

/* Adding 1.5 * 2^23 rounds a float to an integer, which the sum's lower bits then hold. */
#define CUPLUS_ROUNDER_F32 12582912.0f

#endif
