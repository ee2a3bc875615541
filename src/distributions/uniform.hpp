template <class Stored> struct UniformF32 : FromMethod<method_uniform_f32, Stored> {
    static constexpr u32 UNROLL = sizeof(Stored) == 4 ? 4 : 1, RUN = sizeof(Stored) == 4 ? 12 : 32;
};

// A GPU has no instruction to clamp a double, so this clamps only the values that need it.
struct UniformF64 : FromMethod<method_uniform_f64, double> {
    static constexpr u32 UNROLL = 4, RUN = 12;
    static constexpr bool REJECTS = true;

    static INLINE bool draw(double *out, u64 bits, const Parameters &p, const Tables &) {
        *out = cuplus_unclamped_uniform_f64(p, bits);
        return (p.least <= *out) & (*out <= p.greatest);
    }

    static INLINE void retry(double *out, u64 bits, const cuplus_rng &, const Parameters &p, const Tables &tables) {
        FromMethod::draw(out, bits, p, tables);
    }
};

// For bounds that no value can round onto, such as 0 and 1. Not clamping saves a GPU a seventh.
template <class Clamped> struct Unclamped : Clamped {
    using typename Clamped::Bits;
    using typename Clamped::Parameters;
    using typename Clamped::Value;
    static constexpr u32 RUN = sizeof(Value) == 4 ? 8 : 12;
    static constexpr bool REJECTS = false;

    static INLINE Value value(const Parameters &p, Bits bits) {
        if constexpr (sizeof bits == 4) return cuplus_unclamped_uniform_f32(p, bits);
        else return cuplus_unclamped_uniform_f64(p, bits);
    }

    // Values rise with their bits, so the two extremes tell.
    static INLINE bool suits(const Arguments &given) {
        const Parameters p = Clamped::prepare(given);
        return p.least <= value(p, 0) && value(p, ~(Bits)0) <= p.greatest;
    }

    static INLINE bool draw(Value *out, Bits bits, const Parameters &p, const typename Clamped::Tables &) {
        *out = value(p, bits);
        return true;
    }
};

using tuned_uniform_unclamped_f32 = Unclamped<UniformF32<float>>;
using tuned_uniform_unclamped_f64 = Unclamped<UniformF64>;
using tuned_uniform_f16 = UniformF32<F16>;
using tuned_uniform_bf16 = UniformF32<BF16>;
using tuned_uniform_f32 = UniformF32<float>;
using tuned_uniform_f64 = UniformF64;

// A value that is inside its bounds as an element needs no clamp, and shows that the bounds are good.
template <class M> struct QuickUniform : QuickTries {
    using Real = typename M::Real;
    static constexpr bool LEAVES_UNTRIED = true;

    static INLINE u32 first_tries(Real *out, const typename M::Given *given, const ItemBits &bits) {
        cuplus_share shares[M::WIDTH];
        bits.shares<M>(shares);
        CUPLUS_UNROLL
        for (u32 i = 0; i < M::WIDTH; i++) {
            const Real low = given[i].real[0], high = given[i].real[1];
            if constexpr (M::BITS == 32) out[i] = cuplus_unclamped_uniform_f32({high - low, low, 0, 0}, shares[i].bits.w[0]);
            else out[i] = cuplus_unclamped_uniform_f64({high - low, low, 0, 0}, cuplus_block_half(shares[i].bits, 0));
        }
        bool all = true;
        with_type<M::TYPES>(given->type, [&](auto type) {
            using Element = typename decltype(type)::Type;
            CUPLUS_UNROLL
            for (u32 i = 0; i < M::WIDTH; i++) {
                const Real low = given[i].real[0], high = given[i].real[1], stored = from_element<Real>(to_element<Element>(out[i]));
                if constexpr (sizeof(Element) == 2) all &= cuplus_uniform_fits_f32(low, high, TYPE_OF<Element>);
                all &= (low < stored) & (stored < high);
            }
        });
        return all ? 0 : untried<M::WIDTH>();
    }
};

template <> struct Quick<family_uniform_f32> : QuickUniform<method_uniform_f32> {};
template <> struct Quick<family_uniform_f64> : QuickUniform<method_uniform_f64> {};
