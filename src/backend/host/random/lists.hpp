// Passes over a chunk that do not depend on the distribution. They are in a namespace that is named for the
// instruction set, so the linker keeps one copy for each.
#pragma once

#include "types.hpp"

// Goes before a loop in which no step reads what another one stores.
#ifdef __clang__
#define NO_OVERLAP
#else
#define NO_OVERLAP _Pragma("GCC ivdep")
#endif

inline namespace INSTRUCTION_SET {

// A count of elements that is whole vectors of the type T. A loop over so many needs no second version for the rest.
template <class T = u32> INLINE u64 padded(u32 count) {
    constexpr u64 LANES = VECTOR_BYTES ? VECTOR_BYTES / (sizeof(T) < 4 ? sizeof(T) : 4) : 1;
    return (count + LANES - 1) / LANES * LANES;
}

// Lists where the first `count` keys equal `key`, and gives the length of that list. It reads up to 31 keys more.
inline OUTLINED u32 list_where(u32 *listed, const u32 *keys, u32 key, u32 count) {
    u32 found = 0;
    for (u32 first = 0; first < count; first += 32, keys += 32) {
        // Gathering the comparisons into a word spares a branch on each, which could not be predicted.
        u32 bits = 0;
#pragma GCC unroll 1
        for (u32 i = 0; i < 32; i++) bits |= (u32)(keys[i] == key) << i;
        if (count - first < 32) bits &= (1u << (count - first)) - 1;
        for (; bits; bits &= bits - 1) listed[found++] = first + __builtin_ctz(bits);
    }
    return found;
}

// Sets `out[i]` to `in[i]` where `keys[i]` is `key`.
template <class T> OUTLINED void take_where(T *__restrict out, const T *in, const u32 *keys, u32 key, u32 count) {
    for (u64 i = 0; i < padded(count); i++) out[i] = keys[i] == key ? in[i] : out[i];
}

// A copy of `in` in which element `model` stands in for each that has another key.
template <class T> OUTLINED const void *only_like(void *room, const void *in, const u32 *keys, u32 model, u32 count) {
    T *const out = (T *)room, usable = ((const T *)in)[model];
    for (u64 i = 0; i < padded(count); i++) out[i] = usable;
    take_where(out, (const T *)in, keys, keys[model], count);
    return out;
}

} // namespace INSTRUCTION_SET
