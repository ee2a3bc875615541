#include "quick_gamma.hpp"

#ifdef INSTRUCTION_SET
template <> constexpr int DERIVED_BLOCKS<method_gamma_f64> = 1;
template <> constexpr int DERIVED_BLOCKS<method_boosted_gamma_f64> = 2;
#endif

template <class Plain, class Boosted> struct QuickGamma : QuickTries {
    using Gamma = AnyGamma<Plain, Boosted>;
    using Given = typename Plain::Given;
    using Real = typename Plain::Real;
    static constexpr bool IS_SHORT = false, RETRIES = true;

    static INLINE u32 first_tries(Real *out, const Given *given, const ItemBits &bits) {
        u32 doubtful = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < Plain::WIDTH; i++) doubtful |= Gamma::first_try(out + i, given[i], bits, i) ? 0 : 1 << i;
        return doubtful;
    }

    static INLINE bool retry(Real *out, const Given &given, const cuplus_rng &at, const cuplus_tables &tables, u32 n) {
        return Gamma::retry(out, given, at, tables, n, [](const auto &p, Real gamma, const cuplus_source &s) { return boost(p, gamma, s); });
    }
};

template <> struct Quick<family_gamma_f32> : QuickGamma<method_gamma_f32, method_boosted_gamma_f32> {};
template <> struct Quick<family_gamma_f64> : QuickGamma<method_gamma_f64, method_boosted_gamma_f64> {};
