#ifdef INSTRUCTION_SET
template <> constexpr int DERIVED_BLOCKS<method_gamma_f64> = 1;
template <> constexpr int DERIVED_BLOCKS<method_boosted_gamma_f64> = 2;
#endif

// Shapes on both sides of 1 take one path, where the general kernel would run both methods for each.
template <> struct Quick<family_gamma_f32> {
    using F = family_gamma_f32;
    static constexpr bool EXISTS = true;

    template <class> static INLINE u32 first_tries(float *out, const F::Given *given, const cuplus_rng &at, const cuplus_tables &tables) {
        u32 doubtful = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < F::WIDTH; i++) {
            const bool is_boosted = cuplus_is_boosted_f32(given[i].real[0]);
            const u64 position = at.position + i;
            cuplus_source s = {{}, tables, {}, 0};
            s.share.bits = cuplus_block_at(&at, is_boosted ? CUPLUS_TAG_BOOSTED_GAMMA_F32 : CUPLUS_TAG_GAMMA_F32, position >> !is_boosted);
            if (!is_boosted && position & 1) s.share.bits.w[0] = s.share.bits.w[2], s.share.bits.w[1] = s.share.bits.w[3];
            const cuplus_gamma_f32 p = method_gamma_f32::prepare(given[i]);
            doubtful |= cuplus_try_gamma_f32(out + i, &p, &s) & F::is_good(given[i]) ? 0 : 1 << i;
            if (is_boosted) out[i] = cuplus_gamma_boost_f32(p, out[i], cuplus_boost_exponential_f32(&s));
        }
        return doubtful;
    }
};
