// Gammas with an array of shapes, on a GPU. Shapes on both sides of 1 take one path here, where the
// general kernel would run both methods for each.
#pragma once

#include "method.hpp"
#include <cuplus/random/gamma.h>

#define GAMMA_STEPS(T, Real)                                                                                    \
    INLINE bool judge(Real *out, const cuplus_gamma_##T &p, const cuplus_source &s, u32 n, bool is_boosted) {   \
        return cuplus_judge_gamma_##T(out, &p, cuplus_candidate_number_##T(&s, n - 1, is_boosted));             \
    }                                                                                                           \
    INLINE Real boost(const cuplus_gamma_##T &p, Real gamma, const cuplus_source &s) {                          \
        return cuplus_gamma_boost_##T(p, gamma, cuplus_boost_exponential_##T(&s));                              \
    }

GAMMA_STEPS(f32, float)
GAMMA_STEPS(f64, double)
#undef GAMMA_STEPS

// The methods are those of gamma.h for shapes from 1 on and under 1, with any tags.
template <class Plain, class Boosted> struct AnyGamma {
    using Given = typename Plain::Given;
    using Real = typename Plain::Real;

    // For the element `i` places into an item.
    static INLINE bool first_try(Real *out, const Given &given, const ItemBits &bits, u32 i) {
        const bool is_boosted = given.real[0] < 1, is_in_pair = Plain::SPLITS || !is_boosted;
        const u64 position = bits.rng.position + i;
        const cuplus_block block = bits.block(position >> is_in_pair, is_boosted ? Boosted::TAG : Plain::TAG);
        cuplus_share pair[2] = {{block, 0}, {{{block.w[2], block.w[3], 0, 0}}, 0}};
        if constexpr (Plain::SPLITS) {
            Plain::split(pair, block, &bits.tables);
            if (is_boosted) cuplus_share_derived(pair, block, 2);
        }
        const cuplus_source s = {cuplus_either(is_in_pair & position, pair[1], pair[0]), bits.tables, {}, 0};
        const auto p = Plain::prepare(given);
        const bool is_done = Plain::first_try(out, &p, &s) & Plain::is_good(given);
        if (is_boosted) *out = boost(p, *out, s);
        return is_done;
    }

    // `boosts(p, gamma, source)` does the boost, where there is one.
    template <class Boosts>
    static INLINE bool retry(Real *out, const Given &given, const cuplus_rng &at, const cuplus_tables &tables, u32 n, Boosts boosts) {
        const bool is_boosted = given.real[0] < 1;
        const auto p = Plain::prepare(given);
        if (!judge(out, p, cuplus_source_of({}, &tables, &at, 0, is_boosted ? Boosted::TAG : Plain::TAG), n, is_boosted)) return false;
        if (is_boosted) *out = boosts(p, *out, source_at<Boosted>(at, tables));
        return true;
    }
};
