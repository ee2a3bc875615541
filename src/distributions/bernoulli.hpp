// Compares the two 16-bit heads in a word at once, and makes four values into one word.
struct tuned_bernoulli_u8 : Sampler {
    using Element = u8;
#ifdef __CUDA_ARCH__
    // A byte that stays in its word, which the compiler would otherwise take apart and put together.
    struct Value {
        u32 word, shift;
        INLINE operator u8() const { return (u8)(word >> shift); }
    };
    static INLINE Value byte_of(u32 word, u32 i) { return {word, 8 * i}; }
#else
    using Value = u8;
    static INLINE Value byte_of(u32 word, u32 i) { return (u8)(word >> 8 * i); }
#endif
    using Bits = u64;
    struct Parameters {
        cuplus_bernoulli exact;
        // The head of p in both halves. For p = 1 it is 2^16 - 1, which `retry` makes up for.
        u32 heads;
    };
    static constexpr u32 TAG = CUPLUS_TAG_BERNOULLI, GROUP = 4, RUN = 16;
    static constexpr bool REJECTS = true;

    static INLINE Parameters prepare(const Arguments &given) {
        const cuplus_bernoulli p = cuplus_prepare_bernoulli(given.real[0]);
        return {p, (p.head - (p.head >> 16)) * 0x10001};
    }

    // The upper byte of each half of two words.
    static INLINE u32 upper_bytes(u32 first, u32 second) {
#ifdef __CUDA_ARCH__
        return __byte_perm(first, second, 0x7531);
#else
        return (first >> 8 & 0xff) | (first >> 16 & 0xff00) | (second << 8 & 0xff0000) | (second & 0xff000000);
#endif
    }

    // Rejects if the lower 15 bits of any head equal those of p.
    static INLINE bool draw(Value *out, u64 bits, const Parameters &p, const Tables &) {
        constexpr u32 TOPS = 0x80008000;
        // In these, only the top bit of each half counts.
        u32 less[2], equal = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < 2; i++) {
            const u32 word = (u32)(bits >> 32 * i), not_less = (word | TOPS) - (p.heads & ~TOPS);
            less[i] = (~word & p.heads) | (~(word ^ p.heads) & ~not_less);
            equal |= not_less & ~(not_less - 0x10001);
        }
        const u32 values = upper_bytes(less[0], less[1]) >> 7 & 0x01010101;
        CUPLUS_UNROLL
        for (u32 i = 0; i < 4; i++) out[i] = byte_of(values, i);
        return !(equal & TOPS);
    }

    static INLINE void retry(Value *out, u64 bits, cuplus_rng at, const Parameters &p, const Tables &) {
        u32 values = 0;
        for (u32 shift = 0; shift < 32; shift += 8, bits >>= 16, at.position++) {
            const cuplus_source source = {{{{(u16)bits, 0, 0, 0}}, 0}, {}, at, TAG};
            i64 value;
            if (!cuplus_try_bernoulli(&value, &p.exact, &source)) retry_until_done<method_bernoulli>(&value, p.exact, source);
            values |= (u32)value << shift;
        }
        CUPLUS_UNROLL
        for (u32 i = 0; i < 4; i++) out[i] = byte_of(values, i);
    }
};

template <> struct Quick<family_bernoulli> : QuickTries {
    static constexpr bool LEAVES_UNTRIED = true;

    static INLINE u32 first_tries(i64 *out, const family_bernoulli::Given *given, const ItemBits &bits) {
        cuplus_share shares[8];
        bits.shares<method_bernoulli>(shares);
        u32 nearest = ~0u;
        bool are_good = true;
        CUPLUS_UNROLL
        for (u32 i = 0; i < 8; i++) {
            // The sum's low word is p * 2^16, rounded. A share that is neither that nor one less settles the value.
            const double p = given[i].real[0];
            const u32 margin = (u32)cuplus_bits_f64(cuplus_fma_f64(p, 65536, 0x1p52)) - shares[i].bits.w[0];
            out[i] = (0 - margin) >> 31, nearest = margin < nearest ? margin : nearest;
            are_good &= (p >= 0) & (p <= 1);
        }
        return are_good & (nearest > 1) ? 0 : untried<8>();
    }
};
