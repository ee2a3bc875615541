/*
 * What the tests of parameters are made of, and the marks that bad ones give.
 *
 * The tests compare bits. So they hold under -ffast-math and in any floating-point mode, and the
 * compiler removes them where a parameter is a constant.
 */
#ifndef CUPLUS_RANDOM_CHECKS_H
#define CUPLUS_RANDOM_CHECKS_H

#include <cuplus/random/half.h>

/* The type that a value will be stored as. These are the CUPLUS_TYPE_ numbers, which NVRTC lacks. */
typedef enum {
    CUPLUS_AS_F16 = 1,
    CUPLUS_AS_BF16,
    CUPLUS_AS_F32,
    CUPLUS_AS_F64,
    CUPLUS_AS_U8,
    CUPLUS_AS_I32,
    CUPLUS_AS_I64
} cuplus_element;

/* A compiler that was told that there is no NaN must not see where the bits of one come from. */
#if __FINITE_MATH_ONLY__ && !defined(__CUDA_ARCH__)
#define CUPLUS_HIDE_NAN(bits) __asm__("" : "+r"(bits))
#else
#define CUPLUS_HIDE_NAN(bits) (void)0
#endif

/*
 * A test of bits that spares ordinary parameters the arithmetic of a limit. The library's own loops
 * leave it out, since there a branch costs more.
 */
#if defined(CUPLUS_LIBRARY_BUILD) && !defined(CUPLUS_SCALAR_BUILD)
#define CUPLUS_QUICK_PASS(condition) (0 && (condition))
#else
#define CUPLUS_QUICK_PASS(condition) (condition)
#endif

/* `size` is the bits without the sign, which are in the order of |x|, with NaN above infinity. */
#define CUPLUS_BITS(T, real, word, sign, mark)                                                      \
    CUPLUS_INLINE word cuplus_size_##T(real x) { return cuplus_bits_##T(x) & ~sign; }               \
    CUPLUS_INLINE real cuplus_abs_##T(real x) { return cuplus_##T##_from_bits(cuplus_size_##T(x)); } \
    CUPLUS_INLINE int cuplus_is_zero_##T(real x) { return cuplus_size_##T(x) == 0; }                \
    /* The NaN that a bad parameter gives. That of f32 stays one in both 16-bit types. */           \
    CUPLUS_INLINE real cuplus_mark_##T(void) {                                                      \
        word bits = mark;                                                                           \
        CUPLUS_HIDE_NAN(bits);                                                                      \
        return cuplus_##T##_from_bits(bits);                                                        \
    }

CUPLUS_BITS(f32, float, cuplus_u32, 0x80000000u, 0x7fff0000u)
CUPLUS_BITS(f64, double, cuplus_u64, (1ull << 63), (0xfffull << 51))
#undef CUPLUS_BITS

/*
 * `is_within` is whether |x| is at most a limit, and `is_from` whether x is at least one. Only the first
 * is sure to be false for NaN. A limit is not negative. The library chooses its own flags and mode, so it can compare floats,
 * which on a GPU takes half the instructions.
 */
#if defined(CUPLUS_LIBRARY_BUILD) && defined(__CUDA_ARCH__)
#define CUPLUS_COMPARISONS(T, real, word)                                                           \
    CUPLUS_INLINE int cuplus_is_within_##T(real x, real limit) { return fabs(x) <= limit; }         \
    CUPLUS_INLINE int cuplus_is_from_##T(real x, real limit) { return x >= limit; }
#else
#define CUPLUS_COMPARISONS(T, real, word)                                                           \
    CUPLUS_INLINE int cuplus_is_within_##T(real x, real limit) {                                    \
        word bits = cuplus_bits_##T(x);                                                             \
        CUPLUS_HIDE_NAN(bits);                                                                      \
        return (word)(bits << 1) <= (word)(cuplus_bits_##T(limit) << 1);                            \
    }                                                                                               \
    CUPLUS_INLINE int cuplus_is_from_##T(real x, real limit) {                                      \
        const word size = cuplus_size_##T(x);                                                       \
        return (size >= cuplus_bits_##T(limit)) & (size == cuplus_bits_##T(x) || size == 0);        \
    }
#endif

/* The constraints that a declaration can name. */
#define CUPLUS_CONSTRAINTS(T, real, word, infinity, least_normal)                                   \
    CUPLUS_COMPARISONS(T, real, word)                                                               \
    CUPLUS_INLINE int cuplus_is_finite_##T(real x) { return cuplus_is_within_##T(x, cuplus_##T##_from_bits(infinity - 1)); } \
    CUPLUS_INLINE int cuplus_is_number_##T(real x) {                                                \
        word bits = cuplus_bits_##T(x);                                                             \
        CUPLUS_HIDE_NAN(bits);                                                                      \
        return (word)(bits << 1) <= infinity << 1;                                                  \
    }                                                                                               \
    CUPLUS_INLINE int cuplus_is_not_negative_##T(real x) { return cuplus_is_finite_##T(x) & cuplus_is_from_##T(x, 0); } \
    CUPLUS_INLINE int cuplus_is_probability_##T(real x) { return cuplus_is_within_##T(x, 1) & cuplus_is_from_##T(x, 0); } \
    CUPLUS_INLINE int cuplus_is_positive_##T(real x) {                                              \
        return cuplus_is_finite_##T(x) & cuplus_is_from_##T(x, cuplus_##T##_from_bits(least_normal)); \
    }

CUPLUS_CONSTRAINTS(f32, float, cuplus_u32, 0x7f800000u, 0x800000u)
CUPLUS_CONSTRAINTS(f64, double, cuplus_u64, (0x7ffull << 52), (1ull << 52))
#undef CUPLUS_COMPARISONS
#undef CUPLUS_CONSTRAINTS

/* The largest finite value of a type. */
CUPLUS_INLINE float cuplus_largest_f32(cuplus_element type) {
    return cuplus_f32_from_bits(type == CUPLUS_AS_F16 ? 0x477fe000 : type == CUPLUS_AS_BF16 ? 0x7f7f0000 : 0x7f7fffff);
}

CUPLUS_INLINE double cuplus_largest_f64(cuplus_element type) {
    (void)type;
    return cuplus_f64_from_bits(0x7fefffffffffffffull);
}

CUPLUS_INLINE cuplus_i64 cuplus_largest_integer(cuplus_element type) {
    return type == CUPLUS_AS_U8 ? 255 : type == CUPLUS_AS_I32 ? 0x7fffffff : 0x7fffffffffffffff;
}

CUPLUS_INLINE cuplus_i64 cuplus_least_integer(cuplus_element type) {
    return type == CUPLUS_AS_U8 ? 0 : -cuplus_largest_integer(type) - 1;
}

/* The least value of a type that is above `x`. */
CUPLUS_INLINE float cuplus_least_above_f32(float x, cuplus_element type) {
    const int is_f16 = type == CUPLUS_AS_F16;
    cuplus_u16 half;
    if (type == CUPLUS_AS_F32) return cuplus_next_up_f32(x);
    half = is_f16 ? cuplus_f32_to_f16(x) : cuplus_f32_to_bf16(x);
    if (!cuplus_less_f32(x, is_f16 ? cuplus_f16_to_f32(half) : cuplus_bf16_to_f32(half)))
        half = (cuplus_u16)cuplus_bits_above(half, 0x8000);
    return is_f16 ? cuplus_f16_to_f32(half) : cuplus_bf16_to_f32(half);
}

CUPLUS_INLINE double cuplus_least_above_f64(double x, cuplus_element type) {
    (void)type;
    return cuplus_next_up_f64(x);
}

/* The greatest value of a type that is below `x`. */
CUPLUS_INLINE float cuplus_greatest_below_f32(float x, cuplus_element type) {
    return cuplus_negate_f32(cuplus_least_above_f32(cuplus_negate_f32(x), type));
}

CUPLUS_INLINE double cuplus_greatest_below_f64(double x, cuplus_element type) {
    return cuplus_negate_f64(cuplus_least_above_f64(cuplus_negate_f64(x), type));
}

/* Whether a finite value of a type lies above `low` and below `high`, neither of which is NaN. */
CUPLUS_INLINE int cuplus_holds_a_value_f32(float low, float high, cuplus_element type) {
    return cuplus_less_f32(low, high) & cuplus_less_f32(cuplus_least_above_f32(low, type), high);
}

CUPLUS_INLINE int cuplus_holds_a_value_f64(double low, double high, cuplus_element type) {
    return cuplus_less_f64(low, high) & cuplus_less_f64(cuplus_least_above_f64(low, type), high);
}

#endif
