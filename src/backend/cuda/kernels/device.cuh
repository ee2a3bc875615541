// How the library's kernels are declared, and how they reach global memory. The simulated driver runs
// their source on the CPU, and has its own version of all that is behind `__CUDA_ARCH__` here.
#pragma once

#include "types.hpp"

struct __align__(16) Vector {
    u32 w[4];
};

// A bad element, for the stream's next wait to report. Mirrors `Mark` in backend/mod.rs.
struct __align__(16) Mark {
    u64 index;
    u32 source, rule;
};

#ifdef __CUDA_ARCH__
// `bounds` is BOUNDS(threads), BOUNDS(threads, blocks) or UNBOUNDED. The parameters follow.
#define KERNEL(name, bounds, ...) extern "C" __global__ void bounds name(__VA_ARGS__)
#define BOUNDS(...) __launch_bounds__(__VA_ARGS__)
#define UNBOUNDED

// A pointer to one T, for an atomic. Do no arithmetic on it.
template <class T> INLINE T *global(u64 address) { return (T *)address; }

// As assembly, these are sure to be accesses of global memory, in the width that they name.
#define ACCESS(Word, type, constraint)                                                                      \
    INLINE void load_word(u64 at, Word &x) { asm volatile("ld.global." type " %0, [%1];" : "=" constraint(x) : "l"(at)); } \
    INLINE void store_word(u64 at, Word x) { asm volatile("st.global." type " [%0], %1;" ::"l"(at), constraint(x)); }
ACCESS(u16, "u16", "h")
ACCESS(u32, "u32", "r")
ACCESS(u64, "u64", "l")
#undef ACCESS

INLINE void store_word(u64 at, u8 x) { asm volatile("st.global.u8 [%0], %1;" ::"l"(at), "r"((u32)x)); }

INLINE void load_word(u64 at, Vector &x) {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(x.w[0]), "=r"(x.w[1]), "=r"(x.w[2]), "=r"(x.w[3]) : "l"(at));
}

INLINE void store_word(u64 at, Vector x) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(x.w[0]), "r"(x.w[1]), "r"(x.w[2]), "r"(x.w[3]));
}

// A T, and the same bytes as words that are as wide as its alignment.
template <class T> union Words {
    using Word = If<alignof(T) == 1, u8, If<alignof(T) == 2, u16, If<alignof(T) == 4, u32, If<alignof(T) == 8, u64, Vector>>>>;
    T value;
    Word words[sizeof(T) / sizeof(Word)];
};

template <class T> INLINE T load(u64 address) {
    Words<T> loaded;
    CUPLUS_UNROLL
    for (u32 i = 0; i < sizeof(T) / alignof(T); i++) load_word(address + i * alignof(T), loaded.words[i]);
    return loaded.value;
}

template <class T> INLINE void store(u64 address, const T &value) {
    const Words<T> stored = {value};
    CUPLUS_UNROLL
    for (u32 i = 0; i < sizeof(T) / alignof(T); i++) store_word(address + i * alignof(T), stored.words[i]);
}

// The same pointer to shared memory, which all lanes must have. From sm_90 on, its address is no constant, and the
// compiler would work it out again within loops. As the result of a reduction, it stays in a register of the whole warp.
template <class T> INLINE T *held(T *shared) {
#if __CUDA_ARCH__ >= 900
    return (T *)__cvta_shared_to_generic(__reduce_max_sync(~0u, threadIdx.x % 32 ? 0 : (u32)__cvta_generic_to_shared(shared)));
#else
    return shared;
#endif
}

// As assembly, these two stay in their loops.
INLINE u32 lane_number() {
    u32 lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

INLINE Vector load_shared(const Vector *from) {
    Vector x;
    asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.w[0]), "=r"(x.w[1]), "=r"(x.w[2]), "=r"(x.w[3])
                 : "r"((u32)__cvta_generic_to_shared(from)));
    return x;
}

INLINE void prefetch(u64 address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }
#else
template <class T> INLINE T *held(T *shared) { return shared; }
INLINE u32 lane_number() { return threadIdx.x % 32; }
INLINE Vector load_shared(const Vector *from) { return *from; }
INLINE void prefetch(u64) {}
template <class T> INLINE T load(u64 address) { return *global<const T>(address); }
template <class T> INLINE void store(u64 address, const T &value) { *global<T>(address) = value; }
#endif

// From sm_90 on, a kernel may be launched to start before the one ahead of it in the stream has ended,
// which makes the launch cheaper. Each thread then waits here, before it touches memory.
INLINE void wait_for_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Every thread calls this last, to move a generator in device memory on: a kernel of its own would double
// the time of a small fill. The blocks count themselves in `reserved`, and the last to finish clears that
// and adds `count`. They count in large odd steps, which tells their counts from what a caller left there.
INLINE void advance_when_done(u64 rng, u64 count) {
    constexpr u32 STEP = 0x9E3779B1, INVERSE = 0x0E8B2F51;
    __syncthreads();
    if (threadIdx.x != 0) return;
    const u32 last = gridDim.x - 1;
    cuplus_rng *const stored = global<cuplus_rng>(rng);
    if (last > 0) {
        u32 seen;
        while ((seen = atomicAdd(&stored->reserved, STEP)) * INVERSE > last) {
            // It is no count. Clear it, unless another block has, and count again.
            for (u32 found = seen + STEP; found * INVERSE > last;) found = atomicCAS(&stored->reserved, found, 0);
        }
        if (seen * INVERSE != last) return;
        stored->reserved = 0;
    }
    atomicAdd(&stored->position, count);
}
