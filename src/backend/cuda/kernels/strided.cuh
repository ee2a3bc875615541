// Finds, reads and writes the elements of arrays with any strides, for general.cuh.
//
// A fill is made of rows, whose elements follow each other in the sequence. Rows are cut into items of
// a few elements, and a thread makes one item at a time. Items are numbered in the order of the
// destination's addresses, so a warp's stores lie together also in a transposed array.
#pragma once

#include "common.cuh"

// ../general.rs launches blocks of this size. A thread's items lie that far apart.
constexpr u32 THREADS = 256;

// These three mirror the structs in ../general.rs. Arrays are counted with the destination first.

// A digit of an item's number.
struct Axis {
    Divisor length;
    // If so, the digit counts the items within a row, and the rest is 0.
    u32 is_within_row;
    u64 positions, bytes[5];
};

struct Array {
    // Element j of a row is j * step + (j / Request::short_row) * jump bytes into it.
    u64 address, step, jump;
    // 0 for a parameter that is not an array.
    u32 type;
    // Whether the elements of a row lie side by side.
    u32 is_dense;
};

struct Request {
    cuplus_rng rng;
    // As `generator_of` takes it, and what to add to its position.
    u64 device_rng, positions;
    // The address of the `Mark` to write, and the first element's index to count from.
    u64 mark, first_index;
    // A block makes `steps` times THREADS of the items.
    u32 items, steps;
    // In a fill of one row whose arrays are all dense and aligned, the items that are whole. Otherwise 0.
    u32 flat_items;
    u32 columns;
    // A last axis that is no whole number of items is joined with the one before it. This is its length.
    Divisor short_row;
    // Whether a parameter is the destination itself.
    u32 is_in_place;
    // 0 if there is one row.
    u32 rank;
    Array arrays[5];
    Axis axes[8];
};

// N elements of a row, from column `first` on. Those before its start or past its end do not exist.
template <u32 N, u32 ARRAYS> struct Place {
    static constexpr u32 ALL = (1 << N) - 1;
    const Request &request;
    u64 rows[ARRAYS];
    // The distance in the sequence from the fill's first element.
    u64 offset;
    i32 first;
    // A bit for each element.
    u32 exists;

    // For an item that is flat.
    INLINE Place(const Request &request, u32 item) : request(request), offset(item * N), first(item * N), exists(ALL) {
        CUPLUS_UNROLL
        for (u32 a = 0; a < ARRAYS; a++) rows[a] = request.arrays[a].address;
    }

    // `element_bytes` is the destination's.
    INLINE Place(const Request &request, u32 item, u32 element_bytes) : Place(request, item) {
        if (item < request.flat_items) return;
        offset = 0;
        u32 part = item;
        if (request.rank) {
            part = 0;
#pragma unroll 1
            for (u32 k = 0, rest = item; k < request.rank; k++) {
                const Axis &axis = request.axes[k];
                u32 digit = rest;
                rest = axis.length.take_from(digit), offset += digit * axis.positions, part += digit * axis.is_within_row;
                CUPLUS_UNROLL
                for (u32 a = 0; a < ARRAYS; a++) rows[a] += digit * axis.bytes[a];
            }
        }
        // Items start where a dense destination is aligned, so the first of a row may be short.
        first = part * N - (request.arrays[0].is_dense ? ((u32)rows[0] >> __popc(element_bytes - 1)) % N : 0);
        offset += first, exists = ALL;
        if (first < 0 || first + N > request.columns || item >= request.items) {
            exists = 0;
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) exists |= (first + i < request.columns && item < request.items) << i;
        }
    }

    INLINE u64 address(u32 a, u32 i) const {
        const u32 column = first + i;
        const u64 along = rows[a] + column * request.arrays[a].step;
        return a ? along + request.short_row.divide(column) * request.arrays[a].jump : along;
    }
};

template <class T, u32 N> struct __align__(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Adjacent {
    T elements[N];
};

// For the types of parameter that are not worth code of their own.
INLINE double load_any_real(u64 address, u32 type) {
    if (type == CUPLUS_AS_F64) return load<double>(address);
    if (type == CUPLUS_AS_F32) return load<float>(address);
    return type == CUPLUS_AS_F16 ? cuplus_f16_to_f32(load<u16>(address)) : cuplus_bf16_to_f32(load<u16>(address));
}

template <class Stored, class T, u32 N> INLINE void read_adjacent(T (&out)[N], u64 address) {
    const Adjacent<Stored, N> all = load<Adjacent<Stored, N>>(address);
    CUPLUS_UNROLL
    for (u32 i = 0; i < N; i++) out[i] = all.elements[i];
}

// Reads an item of a flat fill, whose parameters have the type T or that of 4 bytes. Leaves `out` as it
// is if the parameter is not an array. With `has_next`, the thread's next item is fetched into the cache.
template <class T, u32 N> INLINE void read_flat(T (&out)[N], const Array &array, u32 item, bool has_next) {
    using Narrow = If<IS_SAME<T, i64>, i32, float>;
    const auto read_and_prefetch = [&](auto stored) {
        const u64 address = array.address + (u64)item * (N * sizeof stored);
        read_adjacent<decltype(stored)>(out, address);
        if (has_next) prefetch(address + THREADS * N * sizeof stored);
    };
    if (array.type == TYPE_OF<Narrow>) read_and_prefetch(Narrow());
    else if (sizeof(T) == 8 && array.type) read_and_prefetch(T());
}

// Reads the elements that exist of array `a`, whose type is Stored.
template <class Stored, class T, u32 N, u32 ARRAYS> INLINE void read_as(T (&out)[N], const Place<N, ARRAYS> &place, u32 a) {
    const u64 address = place.rows[a] + (u32)place.first * sizeof(Stored);
    if (N > 1 && place.request.arrays[a].is_dense && place.exists == place.ALL && address % alignof(Adjacent<Stored, N>) == 0) {
        read_adjacent<Stored>(out, address);
    } else {
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++)
            if (place.exists >> i & 1) out[i] = load<Stored>(place.address(a, i));
    }
}

// The same for any type. Leaves `out` as it is if parameter `a` is not an array.
template <class T, u32 N, u32 ARRAYS> INLINE void read(T (&out)[N], const Place<N, ARRAYS> &place, u32 a) {
    using Narrow = If<IS_SAME<T, i64>, i32, float>;
    const u32 type = place.request.arrays[a].type;
    if (type == TYPE_OF<Narrow>) {
        read_as<Narrow>(out, place, a);
    } else if (sizeof(T) == 8 && type == TYPE_OF<T>) {
        read_as<T>(out, place, a);
    } else if (!IS_SAME<T, i64> && type) {
#pragma unroll 1
        for (u32 i = 0; i < N; i++) {
            const T value = place.exists >> i & 1 ? (T)load_any_real(place.address(a, i), type) : 0;
            CUPLUS_UNROLL
            for (u32 j = 0; j < N; j++) out[j] = j == i ? value : out[j];
        }
    }
}

// The same for element `i` alone.
template <class T, u32 N, u32 ARRAYS> INLINE void read_one(T &out, const Place<N, ARRAYS> &place, u32 a, u32 i) {
    const u32 type = place.request.arrays[a].type;
    if (!type) return;
    const u64 address = place.address(a, i);
    if constexpr (IS_SAME<T, i64>) out = type == CUPLUS_AS_I32 ? load<i32>(address) : load<i64>(address);
    else out = (T)load_any_real(address, type);
}

// Writes a whole item, `offset` elements after `address`. TYPES has a bit for each type that the destination may have.
template <u32 TYPES, class Value, u32 N> INLINE void write_adjacent(const Value (&values)[N], u32 type, u64 address, u32 offset) {
    with_type<TYPES>(type, [&](auto item) {
        using Element = typename decltype(item)::Type;
        constexpr u32 BYTES = sizeof(Element) * N, WORDS = BYTES < 16 ? BYTES / 4 : 4;
        address += offset * sizeof(Element);
        CUPLUS_UNROLL
        for (u32 byte = 0; byte < BYTES; byte += 16) {
            const Vector vector = pack<Element, WORDS>(values + byte / sizeof(Element));
            if constexpr (WORDS == 4) store(address + byte, vector);
            else if constexpr (WORDS == 2) store(address, cuplus_join(vector.w[0], vector.w[1]));
            else store(address, vector.w[0]);
        }
    });
}

// The same for an item of a flat fill. All lanes must call it, with items in a row.
template <u32 TYPES, class Value, u32 N> INLINE void write_flat(const Value (&values)[N], const Array &dst, u32 item) {
    constexpr u32 WIDE = sizeof(Value) * N == 32 ? TYPES & (1 << CUPLUS_AS_F64 | 1 << CUPLUS_AS_I64) : 0;
    if constexpr (WIDE != 0) {
        if (WIDE == TYPES || WIDE >> dst.type & 1) {
            // A store of half a sector is slow, so two lanes write the first one's item together, and then the second's.
            const u32 is_second = threadIdx.x % 2;
            const Vector front = pack<Value>(values), back = pack<Value>(values + N / 2);
            Vector earlier, later;
            CUPLUS_UNROLL
            for (u32 i = 0; i < 4; i++) {
                const u32 received = __shfl_xor_sync(~0u, is_second ? front.w[i] : back.w[i], 1);
                earlier.w[i] = is_second ? received : front.w[i], later.w[i] = is_second ? back.w[i] : received;
            }
            const u64 address = dst.address + (u64)(2 * item - is_second) * 16;
            store(address, earlier), store(address + 32, later);
            return;
        }
    }
    write_adjacent<TYPES & ~WIDE>(values, dst.type, dst.address, item * N);
}

// Writes the values for which `which` has a bit.
template <u32 TYPES, class Value, u32 N> INLINE void write(const Value (&values)[N], const Place<N, 1> &place, u32 which) {
    const Array &dst = place.request.arrays[0];
    if (N > 1 && dst.is_dense && which == place.ALL) return write_adjacent<TYPES>(values, dst.type, place.rows[0], place.first);
    with_type<TYPES>(dst.type, [&](auto type) {
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++)
            if (which >> i & 1) store(place.address(0, i), to_element<typename decltype(type)::Type>(values[i]));
    });
}

template <u32 TYPES, class Value, u32 N, u32 ARRAYS> INLINE void write_one(Value value, const Place<N, ARRAYS> &place, u32 i) {
    with_type<TYPES>(place.request.arrays[0].type, [&](auto type) {
        store(place.address(0, i), to_element<typename decltype(type)::Type>(value));
    });
}

template <u32 TYPES> INLINE u32 element_bytes(const Request &request) {
    u32 bytes = 0;
    with_type<TYPES>(request.arrays[0].type, [&](auto type) { bytes = sizeof(typename decltype(type)::Type); });
    return bytes;
}
