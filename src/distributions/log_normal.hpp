#ifdef INSTRUCTION_SET
template <> constexpr int DERIVED_BLOCKS<method_log_normal_f64> = 0;
#endif

struct tuned_log_normal_f32 : FromMethod<method_log_normal_f32, float> {
    static constexpr u32 RUN = 96, UNROLL = 4;
    static constexpr bool RETRY_IS_RARE = true, FROM_NORMAL = true;

    // The words that take further bits have normals beyond 3.84.
    static INLINE bool from_normal(float *out, float z, const Parameters &p) {
        *out = cuplus_exp2_f32(cuplus_fma_f32(z, p.sigma, p.mean));
        return z * z < 14;
    }
};

struct tuned_log_normal_f64 : FromMethod<method_log_normal_f64, double> {
    static constexpr u32 RUN = 32;
    static constexpr bool LIGHT = false;
};
