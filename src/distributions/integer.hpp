// With fixed parameters the surplus is worked out once, so only a rejected product is in doubt.

template <class Unsigned> struct IntegerNarrow : FromMethod<method_narrow_range, Unsigned, decltype(Unsigned() + 0u)> {
    static constexpr u32 RUN = 32;
    static constexpr bool LIGHT = sizeof(Unsigned) > 1;

    static INLINE cuplus_narrow_range prepare(const Arguments &given) {
        cuplus_narrow_range p = cuplus_prepare_narrow_range(given.integer[0], given.integer[1]);
        p.bound = cuplus_surplus_32(p.size);
        return p;
    }

    // The method's own retry would divide, to find the surplus again.
    template <class Value, class Tables> static INLINE void retry(Value *out, u32, const cuplus_rng &at, const cuplus_narrow_range &p, const Tables &tables) {
        for (u32 n = 1; !IntegerNarrow::draw(out, cuplus_attempt(&at, IntegerNarrow::TAG, n).w[0], p, tables); n++) {}
    }
};

// The upper half of bits * size, whose lower half is known.
INLINE u64 upper_half(u64 bits, u64 size, [[maybe_unused]] u64 lower) {
#ifdef __AVX512DQ__
    // Vectors have no instruction for it. But it is the whole number (bits * size - lower) / 2^64, which
    // doubles miss by about size / 2^52 at most. Adding `shift` rounds that away, and leaves it in the low bits.
    const double shift = 0x1.8p52;
    if (size <= 1ull << 50)
        return cuplus_bits_f64(cuplus_fma_f64((double)bits, (double)size * 0x1p-64, (double)lower * -0x1p-64) + shift) -
               cuplus_bits_f64(shift);
#endif
    return cuplus_upper_product(bits, size);
}

// For the ranges that seldom reject, as all up to 2^59 do.
template <class Unsigned> struct IntegerWide : FromMethod<method_wide_range, Unsigned> {
    using Base = FromMethod<method_wide_range, Unsigned>;
    static constexpr u32 RUN = 32, UNROLL = 4;
    static constexpr bool RETRY_IS_RARE = true;

    static INLINE bool suits(const Arguments &given) { return Base::suits(given) && prepare(given).bound <= 1ull << 59; }

    static INLINE cuplus_wide_range prepare(const Arguments &given) {
        cuplus_wide_range p = Base::prepare(given);
        p.bound = cuplus_surplus_64(p.size);
        return p;
    }

    static INLINE bool draw(Unsigned *out, u64 bits, const cuplus_wide_range &p, const typename Base::Tables &) {
        if constexpr (sizeof(Unsigned) == 4) {
            // The same product in two multiplications of words, which vectors have.
            const u64 lower = (u64)(u32)bits * (u32)p.size, upper = (bits >> 32) * (u32)p.size + (lower >> 32);
            *out = (u32)p.low + (u32)(upper >> 32);
            return cuplus_join((u32)lower, (u32)upper) >= (u32)p.bound;
        } else {
            const u64 lower = bits * p.size;
            *out = p.low + upper_half(bits, p.size, lower);
            return lower >= p.bound;
        }
    }

    // The method's own retry can also divide, and so needs more registers.
    static INLINE void retry(Unsigned *out, u64, const cuplus_rng &at, const cuplus_wide_range &p, const typename Base::Tables &tables) {
        for (u32 n = 1;; n++) {
            const cuplus_block block = cuplus_attempt(&at, Base::TAG, n);
            if (draw(out, cuplus_block_half(block, cuplus_block_half(block, 0) * p.size < p.bound), p, tables)) return;
        }
    }
};

using tuned_integer_narrow_u8 = IntegerNarrow<u8>;
using tuned_integer_narrow_i32 = IntegerNarrow<u32>;
using tuned_integer_narrow_i64 = IntegerNarrow<u64>;
using tuned_integer_wide_i32 = IntegerWide<u32>;
using tuned_integer_wide_i64 = IntegerWide<u64>;
using tuned_integer_whole_u8 = FromMethod<method_bits_8, u8>;
using tuned_integer_whole_i64 = FromMethod<method_bits_64, u64>;

// Philox's own words, which are also those of `cuplus_rand_u32`.
struct tuned_words : FromMethod<method_bits_32, u32> {
    static constexpr u32 UNROLL = 4;
};

// Arrays mostly hold short ranges, and those need neither a choice of method nor a wide product.
template <> struct Quick<family_integer> : QuickTries {
    using F = family_integer;
    static constexpr bool IS_PARTIAL = true;

    // Whether all ranges are good, and have from 1 to 2^24 values. The whole of U8 has a method of its own.
    static INLINE bool takes(const F::Given *given) {
        u64 spans = 0;
        bool are_good = given->type != CUPLUS_AS_U8;
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) {
            const i64 low = given[i].integer[0], high = given[i].integer[1];
            spans |= (u64)high - (u64)low;
            are_good &= given->type == CUPLUS_AS_I32 ? ((i32)low == low) & ((i32)high == high) : low <= high;
        }
        return are_good & (spans >> 24 == 0);
    }

    static INLINE u32 first_tries(i64 *out, const F::Given *given, const ItemBits &bits) {
        cuplus_share shares[F::WIDTH];
        u32 doubtful = 0;
        bits.shares<method_narrow_range>(shares);
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) {
            const u32 size = (u32)cuplus_range_size(given[i].integer[0], given[i].integer[1]);
            const cuplus_narrow_range range = {(u64)given[i].integer[0], size, size};
            doubtful |= try_share<method_narrow_range>(out + i, range, shares[i], bits.tables) ? 0 : 1 << i;
        }
        return doubtful;
    }
};
