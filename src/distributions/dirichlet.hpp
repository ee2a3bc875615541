// A Dirichlet fill first writes the gammas of <cuplus/random/dirichlet.h>, as any fill with arrays writes its
// elements. The steps here then divide each vector by its sum.
#include "quick_gamma.hpp"
#include "vectors.hpp"
#include <cuplus/random/power.h>

#ifdef INSTRUCTION_SET
template <> constexpr int DERIVED_BLOCKS<method_dirichlet_f64> = 1;
template <> constexpr int DERIVED_BLOCKS<method_small_dirichlet_f64> = 2;
#endif

#define DIRICHLET_STEPS(T, Real)                                                                        \
    INLINE Real times_exp2(Real x, Real power) { return cuplus_times_exp2_##T(x, power); }              \
    INLINE bool is_plain(Real gamma) { return cuplus_is_plain_gamma_##T(gamma); }                       \
    INLINE Real between_0_and_1(Real x) {                                                               \
        return cuplus_clamp_##T(x, cuplus_next_up_##T(0), cuplus_greatest_below_##T(1, CUPLUS_AS_F32)); \
    }                                                                                                   \
    INLINE Real boost_or_logarithm(const cuplus_gamma_##T &p, Real gamma, const cuplus_source &s) {     \
        return cuplus_boost_or_logarithm_##T(p, gamma, cuplus_boost_exponential_##T(&s));               \
    }

DIRICHLET_STEPS(f32, float)
DIRICHLET_STEPS(f64, double)
#undef DIRICHLET_STEPS

template <class Flat, class Plain, class Small> struct QuickDirichlet : QuickTries {
    using Gamma = AnyGamma<Plain, Small>;
    using Given = typename Plain::Given;
    using Real = typename Plain::Real;
    static constexpr u32 N = Plain::WIDTH;
    static constexpr bool IS_SHORT = false, RETRIES = true;

    static INLINE u32 first_tries(Real *out, const Given *given, const ItemBits &bits) {
        u32 flat = 0, doubtful = 0;
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) flat |= given[i].real[0] == 1 ? 1 << i : 0;
        if (flat != (1 << N) - 1) {
            CUPLUS_UNROLL
            for (u32 i = 0; i < N; i++) {
                const bool is_done = Gamma::first_try(out + i, given[i], bits, i);
                doubtful |= is_done & is_plain(out[i]) ? 0 : 1 << i;
            }
        }
        if (!flat) return doubtful;
        cuplus_share shares[N];
        bits.shares<Flat>(shares);
        doubtful &= ~flat;
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++)
            if (flat >> i & 1) doubtful |= try_share<Flat>(out + i, Flat::prepare(given[i]), shares[i], bits.tables) ? 0 : 1 << i;
        return doubtful;
    }

    static INLINE bool retry(Real *out, const Given &given, const cuplus_rng &at, const cuplus_tables &tables, u32 n) {
        if (given.real[0] != 1)
            return Gamma::retry(out, given, at, tables, n, [](const auto &p, Real gamma, const cuplus_source &s) { return boost_or_logarithm(p, gamma, s); });
        const auto p = Flat::prepare(given);
        const cuplus_source source = source_at<Flat>(at, tables);
        return Flat::retry(out, &p, &source, n);
    }
};

template <> struct Quick<family_dirichlet_f32> : QuickDirichlet<method_flat_dirichlet_f32, method_dirichlet_f32, method_small_dirichlet_f32> {};
template <> struct Quick<family_dirichlet_f64> : QuickDirichlet<method_flat_dirichlet_f64, method_dirichlet_f64, method_small_dirichlet_f64> {};

template <class F> struct Dirichlet {
    using Real = typename F::Real;
    static constexpr bool DESCENDS = false;
    // A lane takes 16 bytes of elements at a time.
    static constexpr u32 GROUP = 16 / sizeof(Real);
    // sum * 2^power. The sum is 0 for no elements, and NaN if one is marked.
    struct Summary {
        double sum;
        Real power;
    };
    // A group of gammas. A lane keeps its first, and reads any others again when it writes them.
    struct Kept {
        Real gammas[GROUP];

        INLINE bool has_logarithms() const {
            bool has = false;
            CUPLUS_UNROLL
            for (u32 i = 0; i < GROUP; i++) has |= gammas[i] < 0;
            return has;
        }
    };

    static INLINE u32 lanes(u32 length) { return lanes_for(length, GROUP); }

    static INLINE Summary merge_unlike(Summary a, Summary b) {
        if (a.sum == 0 || b.sum == 0) return a.sum == 0 ? b : a;
        const Summary high = a.power < b.power ? b : a, low = a.power < b.power ? a : b;
        return {high.sum + times_exp2(low.sum, (double)low.power - high.power), high.power};
    }

    static INLINE Summary merge(Summary a, Summary b) { return a.power == b.power ? Summary{a.sum + b.sum, a.power} : merge_unlike(a, b); }

    static INLINE Summary sum_of(const Kept &group) {
        const Real *const g = group.gammas;
        if (!group.has_logarithms()) return {GROUP == 2 ? g[0] + g[1] : (g[0] + g[1]) + (g[GROUP - 2] + g[GROUP - 1]), 0};
        Summary all = {0, 0};
        CUPLUS_NO_UNROLL
        for (u32 i = 0; i < GROUP; i++) {
            const Real gamma = i == 0 ? g[0] : i == 1 ? g[1] : i == 2 ? g[GROUP - 2] : g[GROUP - 1];
            all = merge(all, gamma < 0 ? Summary{1, gamma} : Summary{gamma, 0});
        }
        return all;
    }

    template <class Row> static INLINE Summary summarize(Row &row, u32 lane, u32 lanes, Kept &kept) {
        row.get(kept.gammas, lane * GROUP);
        Summary all = sum_of(kept);
        CUPLUS_NO_UNROLL
        for (u32 j = (lane + lanes) * GROUP; j < row.length; j += lanes * GROUP) {
            Kept group;
            row.get(group.gammas, j);
            all = merge(all, sum_of(group));
        }
        return all;
    }

    // From here on, the root has the reciprocal of the sum.
    template <class Row> static INLINE u32 start(Row &, Summary &root) {
        root.sum = cuplus_div_f64(1, root.sum);
        return 0;
    }

    template <class Row> static INLINE void finish(Row &row, u32 lane, u32 lanes, Summary root, Kept group) {
        const Real inverse = (Real)root.sum;
        const bool is_marked = inverse != inverse, is_special = is_marked || row.length == 1;
        CUPLUS_NO_UNROLL
        for (u32 j = lane * GROUP; j < row.length; j += lanes * GROUP) {
            if (j != lane * GROUP) row.get(group.gammas, j);
            Real values[GROUP];
            CUPLUS_UNROLL
            for (u32 i = 0; i < GROUP; i++) values[i] = group.gammas[i] * inverse;
            if (group.has_logarithms()) {
                CUPLUS_UNROLL
                for (u32 i = 0; i < GROUP; i++)
                    if (group.gammas[i] < 0) values[i] = times_exp2(inverse, group.gammas[i] - root.power);
            }
            CUPLUS_UNROLL
            for (u32 i = 0; i < GROUP; i++) values[i] = !is_special ? between_0_and_1(values[i]) : is_marked ? F::mark() : 1;
            row.set(j, values);
        }
    }
};

template <> struct Vectors<family_dirichlet_f32> : Dirichlet<family_dirichlet_f32> {};
template <> struct Vectors<family_dirichlet_f64> : Dirichlet<family_dirichlet_f64> {};
