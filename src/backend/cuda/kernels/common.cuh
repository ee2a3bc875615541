// What the tuned and the general fill kernels share.
#pragma once

#include "device.cuh"
#include "sampler.hpp"

// Before sm_80, memory is too slow for a second, quicker copy of a loop to be worth its size.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool IS_FAST_CARD = false;
#else
constexpr bool IS_FAST_CARD = true;
#endif

// Divides numbers under 2^31 by `by`, without a division. Mirrors the struct in ../divisor.rs.
struct Divisor {
    u32 by, multiplier, shift;

    INLINE u32 divide(u32 n) const { return (__umulhi(n, multiplier) + n) >> shift; }

    // Gives the quotient, and leaves the remainder in `n`.
    INLINE u32 take_from(u32 &n) const {
        const u32 quotient = divide(n);
        n -= quotient * by;
        return quotient;
    }
};

// The generator of a fill: its own, or else the one at `device_rng`, `own.position` further on.
INLINE cuplus_rng generator_of(const cuplus_rng &own, u64 device_rng) {
    if (!device_rng) return own;
    cuplus_rng rng = load<cuplus_rng>(device_rng);
    rng.position += own.position;
    return rng;
}

// The `Stage` that copies tables into shared memory.
struct ToShared {
    Vector *next;

    INLINE cuplus_table operator()(cuplus_table table, u32 rows, u32 copies) {
        Vector *const start = next;
        next += rows * copies;
        for (u32 i = threadIdx.x; i < rows * copies; i += blockDim.x)
            start[i] = ((const Vector *)table.rows)[i / copies];
        return {start + threadIdx.x % copies, copies};
    }
};

template <class Element> INLINE u32 pack_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    u32 pair;
    if constexpr (IS_SAME<Element, F16>)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return to_element<Element>(low).bits | (u32)to_element<Element>(high).bits << 16;
#endif
}

INLINE u32 bits_of(float x) { return cuplus_bits_f32(x); }
INLINE u64 bits_of(double x) { return cuplus_bits_f64(x); }
template <class Integer> INLINE Integer bits_of(Integer x) { return x; }

// The values as elements, in the first WORDS words of a vector.
template <class Element, u32 WORDS = 4, class Value> INLINE Vector pack(const Value *values) {
    Vector vector = {};
    CUPLUS_UNROLL
    for (u32 i = 0; i < WORDS; i++) {
        if constexpr (sizeof(Element) == 8) {
            vector.w[i] = (u32)((u64)bits_of((Element)values[i / 2]) >> i % 2 * 32);
        } else if constexpr (sizeof(Element) == 4) {
            vector.w[i] = (u32)bits_of((Element)values[i]);
        } else if constexpr (sizeof(Element) == 2) {
            vector.w[i] = pack_pair<Element>(values[2 * i], values[2 * i + 1]);
        } else {
            const Value *bytes = values + 4 * i;
            vector.w[i] = (u8)bytes[0] | (u8)bytes[1] << 8 | (u8)bytes[2] << 16 | (u32)(u8)bytes[3] << 24;
        }
    }
    return vector;
}
