/* Types and compiler attributes that the rest of <cuplus/random.h> is written in. */
#ifndef CUPLUS_RANDOM_BASE_H
#define CUPLUS_RANDOM_BASE_H

/* NVRTC has no <stdint.h>, and its users often define those names themselves. */
typedef unsigned char cuplus_u8;
typedef unsigned short cuplus_u16;
typedef unsigned int cuplus_u32;
typedef unsigned long long cuplus_u64;
typedef int cuplus_i32;

/*
 * CUPLUS_LIBRARY_BUILD is defined only while libcuplus itself is compiled, and CUPLUS_SCALAR_BUILD beside it for
 * the CPU's code for single values. That takes the same shortcuts as a user's. CUPLUS_SMALL_BUILD is for code
 * that is never vectorised, and so need not have everything inlined.
 */
#if defined(__CUDACC_RTC__) || defined(CUPLUS_LIBRARY_BUILD)
typedef long long cuplus_i64;
/* The same struct as in <cuplus.h>, which needs the C library's headers. */
typedef struct cuplus_rng {
    cuplus_u64 seed;
    cuplus_u64 position;
    cuplus_u32 substream;
    cuplus_u32 reserved;
} cuplus_rng;
#else
#include <cuplus.h>
/* So that the wide draws take an array of int64_t, which on Linux is not one of long long. */
typedef int64_t cuplus_i64;
#endif

#if defined(__CUDACC_RTC__)
#define CUPLUS_INLINE static __device__ __forceinline__
#elif defined(__CUDACC__)
#define CUPLUS_INLINE static __host__ __device__ __forceinline__
#elif defined(CUPLUS_LIBRARY_BUILD) && !defined(CUPLUS_SMALL_BUILD)
#define CUPLUS_INLINE static inline __attribute__((always_inline))
#else
#define CUPLUS_INLINE static inline
#endif

#if defined(__CUDACC__) || defined(CUPLUS_LIBRARY_BUILD)
#define CUPLUS_ALWAYS_INLINE CUPLUS_INLINE
#else
#define CUPLUS_ALWAYS_INLINE static inline __attribute__((always_inline))
#endif

#define CUPLUS_LIKELY(condition) __builtin_expect(!!(condition), 1)

#ifdef __CUDACC__
#define CUPLUS_ALIGNED __align__(16)
#else
#define CUPLUS_ALIGNED __attribute__((aligned(16)))
#endif

/* Goes before a loop whose count is a small constant. */
#ifdef __CUDA_ARCH__
#define CUPLUS_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CUPLUS_UNROLL
#else
#define CUPLUS_UNROLL _Pragma("GCC unroll 32")
#endif

/* Goes before a loop that seldom runs, to keep a kernel small. */
#ifdef __CUDA_ARCH__
#define CUPLUS_NO_UNROLL _Pragma("unroll 1")
#else
#define CUPLUS_NO_UNROLL
#endif

/*
 * Whether to branch around work that is not needed. A CPU's fill does that work, so that its loop is vectorised,
 * unless the compiler knows the condition.
 */
#if defined(CUPLUS_LIBRARY_BUILD) && !defined(CUPLUS_SCALAR_BUILD) && !defined(__CUDA_ARCH__)
#define CUPLUS_SKIP(condition) (__builtin_constant_p(condition) && (condition))
#else
#define CUPLUS_SKIP(condition) (condition)
#endif

/* A branch that skips work pays in scalar code. It would split a warp, or keep a loop from being vectorised. */
#if defined(__CUDA_ARCH__) || (defined(CUPLUS_LIBRARY_BUILD) && !defined(CUPLUS_SCALAR_BUILD))
#define CUPLUS_SHORTCUT(condition) 0
#else
#define CUPLUS_SHORTCUT(condition) (condition)
#endif

#endif
