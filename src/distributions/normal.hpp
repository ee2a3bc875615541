#ifdef INSTRUCTION_SET
template <> constexpr int DERIVED_BLOCKS<method_normal_f64> = 0;
#endif

template <class Stored> struct NormalF32 : FromMethod<method_normal_f32, Stored> {
    static constexpr u32 RUN = 96, UNROLL = sizeof(Stored) == 4 ? 4 : 1;
    static constexpr bool FROM_NORMAL = true;

    static INLINE bool from_normal(float *out, float z, const cuplus_normal_f32 &p) {
        *out = cuplus_fma_f32(z, p.sigma, p.mean);
        return true;
    }
};

using tuned_normal_f16 = NormalF32<F16>;
using tuned_normal_bf16 = NormalF32<BF16>;
using tuned_normal_f32 = NormalF32<float>;

struct tuned_normal_f64 : FromMethod<method_normal_f64, double> {
    static constexpr u32 RUN = 48, UNROLL = 2;
};
