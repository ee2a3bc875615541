#include <cuplus/random/power.h>

template <class Stored> struct Central : FromMethod<method_central_f32, Stored> {
    static constexpr u32 RUN = 64;
    static constexpr bool RETRY_IS_RARE = true, LIGHT = sizeof(Stored) == 4;
};

using tuned_truncated_central_f16 = Central<F16>;
using tuned_truncated_central_bf16 = Central<BF16>;

// A float that is inside the bounds needs no clamp.
struct tuned_truncated_central_f32 : Central<float> {
    static INLINE bool draw(float *out, u32 word, const Parameters &p, const Tables &tables) {
        const bool is_plain = cuplus_invert_central(out, &p, word, tables.all().quantile);
        return is_plain & cuplus_is_inside_central(*out, &p);
    }
};

// With arrays, each value needs the constants of `cuplus_prepare_central_f32`, whose five divisions are slow. This
// works them out from two reciprocals, to 40 bits or more. Where that settles how they round to f32, they are the same.
template <> struct Quick<family_truncated_normal_f32> : QuickTries {
    using F = family_truncated_normal_f32;
    static constexpr bool IS_SHORT = false, LEAVES_UNTRIED = true;

    // Within a few steps, for a number that is far from the ends of the range.
    static INLINE double reciprocal(double x) {
#ifdef __CUDA_ARCH__
        double r;
        asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
        const double e = cuplus_fma_f64(-x, r, 1);
        return cuplus_fma_f64(r, cuplus_fma_f64(e, e, e), r);
#else
        return cuplus_reciprocal_f64(x);
#endif
    }

    // Whether x lies within 2^15 of its steps from a tie between two floats.
    static INLINE bool is_near_tie(double x) { return ((u32)cuplus_bits_f64(x) + 0x10008000) << 3 < 1u << 19; }

    // |z|, but not much over 13. The tail there stands in for 0, and is lost in the sums.
    static INLINE double size_up_to_13(double z) {
        const u32 high = (u32)(cuplus_bits_f64(z) >> 32) & 0x7fffffff, most = (u32)(cuplus_bits_f64(13) >> 32);
        return cuplus_f64_from_bits(cuplus_join((u32)cuplus_bits_f64(z), high < most ? high : most));
    }

    // False where it is not sure of the constants, or the interval may not be central.
    static INLINE bool prepare(cuplus_central_f32 &p, float mean, float sigma, float low, float high) {
        const double inverse = reciprocal(sigma), to_low = (double)low - mean, from_high = (double)mean - high;
        const bool is_mirrored = to_low < from_high;
        const double a = (is_mirrored ? from_high : to_low) * inverse, b = (is_mirrored ? to_low : from_high) * -inverse;
        const double near = size_up_to_13(a), far = size_up_to_13(b);
        const double sums[2] = {cuplus_fma_f64(near, 0.25, 1), cuplus_fma_f64(far, 0.25, 1)}, both = reciprocal(sums[0] * sums[1]);
        const double near_tail = cuplus_normal_tail_from(near, both * sums[1]), above = cuplus_normal_tail_from(far, both * sums[0]);
        const double below = a < 0 ? near_tail : 1 - near_tail, inside = 1 - below - above;
        const double first[2] = {cuplus_fma_f64(below, 0x1p33, inside), cuplus_fma_f64(above, 0x1p33, inside)};
        p.mean = mean, p.sigma = is_mirrored ? -sigma : sigma;
        p.step = 2 * (float)inside, p.cut = p.step * CUPLUS_TAIL_WORDS, p.first[0] = (float)first[0], p.first[1] = (float)first[1];
        // Two distances that differ only in their last bits may give equal quotients, and then there is no mirror.
        const bool is_mirror_sure = cuplus_bits_f64(from_high) - cuplus_bits_f64(to_low) + 4 > 8 || !is_mirrored;
        return (a < 2.999) & (high - low > 0.251f * sigma) & is_mirror_sure & !(is_near_tie(inside) | is_near_tie(first[0]) | is_near_tie(first[1]));
    }

    static INLINE u32 first_tries(float *out, const F::Given *given, const ItemBits &bits) {
        cuplus_share shares[F::WIDTH];
        bits.shares<method_central_f32>(shares);
        u32 doubtful = 0;
        // No value of a mean and a sigma up to these sizes overflows.
        const float most = given->type == CUPLUS_AS_F16 ? 4096 : 1e35f;
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) {
            const auto [mean, sigma, low, high] = given[i].real;
            cuplus_central_f32 p;
            const bool is_good = (cuplus_abs_f32(mean) <= most) & (sigma >= 1e-30f) & (sigma <= most);
            const bool is_sure = is_good & prepare(p, mean, sigma, low, high);
            // This keeps the table's index in range, whatever the parameters.
            if (!is_sure) p.step = 0, p.first[0] = p.first[1] = p.cut = 1;
            doubtful |= is_sure & cuplus_invert_central(out + i, &p, shares[i].bits.w[0], bits.tables.quantile) ? 0 : 1 << i;
        }
        // A value that is inside its bounds as an element needs no clamp.
        with_type<F::TYPES>(given->type, [&](auto type) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < F::WIDTH; i++) {
                const float stored = from_element<float>(to_element<typename decltype(type)::Type>(out[i]));
                const float low = given[i].real[2], high = given[i].real[3];
                doubtful |= (low < stored) & (stored < high) & (low < out[i]) & (out[i] < high) ? 0 : 1 << i;
            }
        });
        return doubtful | UNTRIED;
    }
};
