// The CPU's code for one value at a time: single draws, and the values that a loop's first tries left in doubt.
#pragma once

#include "runs.hpp"

// A method's retries are most of its code, so all of its users share this copy.
template <class M> OUTLINED typename M::Value retried(const ParametersOf<M> &p, const cuplus_share &share, const cuplus_rng &at) {
    const cuplus_tables tables = cuplus_tables_in_place();
    typename M::Value value = 0;
    if constexpr (M::REALS > 0) {
        retry_until_done<M>(&value, p, cuplus_source_of(share, &tables, &at, 0, M::TAG));
        return value;
    }
    for (u32 n = 1;; n++) {
        // For integers, the compiler would do the work of a rare branch ahead of this loop, which seldom repeats.
        __asm__ __volatile__("" : : : "memory");
        const cuplus_source source = cuplus_source_of(share, &tables, &at, 0, M::TAG);
        if (M::retry(&value, &p, &source, n)) return value;
    }
}

template <class M> INLINE typename M::Value value_at(const ParametersOf<M> &p, const cuplus_rng &at, bool was_tried) {
    const cuplus_source source = source_at<M>(at, cuplus_tables_in_place());
    typename M::Value value = 0;
    if ((!M::RETRIES || !was_tried) && CUPLUS_LIKELY(M::first_try(&value, &p, &source))) return value;
    // With copies that are made here, the first try can keep its own in registers.
    if constexpr (M::RETRIES) value = retried<M>(ParametersOf<M>(p), cuplus_share(source.share), at);
    return value;
}

// Finishes the doubtful draws of a fill with fixed parameters.
template <class S> void retry(const Run *run, const Doubts *doubts) {
    const auto &parameters = *(const typename S::Parameters *)run->parameters;
    InPlace in_place;
    const typename S::Tables tables = S::tables(in_place, parameters, run->data);
    cuplus_rng at = run->rng;
    for (u32 n = 0; n < doubts->count; n++) {
        const u32 i = doubts->listed[n], first = SPLITS<S> ? i : i * S::GROUP;
        typename S::Value *const out = (typename S::Value *)doubts->values + first;
        at.position = doubts->position + first;
        [[maybe_unused]] const auto *const bits = (const typename S::Bits *)doubts->bits;
        if constexpr (S::FROM_NORMAL) {
            // The blocks hold normals by now, and the sampler's doubt is wider than its method's.
            *out = value_at<typename S::Method>(parameters, at, false);
        } else if constexpr (SPLITS<S>) {
            using M = typename S::Method;
            *out = retried<M>(parameters, (*(const Shares<M, CHUNK_BLOCKS> *)doubts->bits)[i], at);
        } else if constexpr (S::TAKES_ANY_TYPE) {
            cuplus_share share;
            S::shares_of(&share, bits[i], tables.all());
            *out = retried<typename S::Method>(parameters, share, at);
        } else {
            S::retry(out, bits[i], at, parameters, tables);
        }
    }
}

template <class Value> struct Drawn {
    Value value;
    // The rule that the parameters break, or 0.
    u32 rule;
};

// The value at the generator's position, or the mark.
template <class F, class... M> OUTLINED Drawn<typename F::Value> draw(const typename F::Given &given, const cuplus_rng &at, bool was_tried) {
    if (const u32 rule = F::check(given)) return {F::mark(), rule};
    const u32 method = F::method(given);
    typename F::Value value = 0;
    (void)((method == M::NUMBER && (value = value_at<M>(M::prepare(given), at, was_tried), true)) || ...);
    return {value, 0};
}

// Makes the listed elements of a chunk with varying parameters, and marks those that are bad.
template <class F, class... M> void finish(VaryingRun *run, const u32 *listed, u32 count, bool were_tried) {
    const Columns<F> given(*run);
    cuplus_rng at = run->rng;
    while (count-- > 0) {
        const u32 i = listed[count];
        at.position = run->rng.position + i;
        const auto [value, rule] = draw<F, M...>(given[i], at, were_tried);
        ((typename F::Value *)run->dst)[i] = value;
        if (rule) run->marked = i, run->rule = rule;
    }
}

// A caller's `cuplus_distribution` and `cuplus_rng`, which need not be aligned.
struct __attribute__((packed)) Request {
    u32 kind;
    cuplus_element type;
    u64 real[4], integer[2], others[5];
};

struct __attribute__((packed)) Generator {
    u64 seed, position;
    u32 substream, reserved;
};

// A whole `cuplus_fill_host` of at least one value, whose type is one of the family's. If anything is wrong with
// the call, this changes nothing and is false.
template <class F, class... M> bool draw_few(void *dst, u64 count, const Request *request, Generator *rng) {
    cuplus_rng at = {rng->seed, rng->position, rng->substream, 0};
    const u64 end = at.position + count;
    u64 unused = rng->reserved;
    CUPLUS_UNROLL
    for (u32 k = F::REALS; k < 4; k++) unused |= request->real[k];
    CUPLUS_UNROLL
    for (u32 k = F::INTEGERS; k < 2; k++) unused |= request->integer[k];
    CUPLUS_UNROLL
    for (u32 k = 0; k < 5; k++) unused |= request->others[k];
    if (unused || end < count) return false;

    const u64 mode = F::REALS ? cuplus_mode_enter() : 0;
    typename F::Given given = {{}, {}, request->type};
    CUPLUS_UNROLL
    for (u32 k = 0; k != F::REALS; k++) given.real[k] = (typename F::Real)cuplus_f64_from_bits(request->real[k]);
    CUPLUS_UNROLL
    for (u32 k = 0; k != F::INTEGERS; k++) given.integer[k] = (i64)request->integer[k];
    with_type<F::TYPES>(given.type, [&](auto item) __attribute__((always_inline)) {
        using Element = typename decltype(item)::Type;
        if ((u64)dst % sizeof(Element)) return;
        for (Element *out = (Element *)dst; at.position != end; at.position++) {
            const auto [value, rule] = draw<F, M...>(given, at, false);
            if (rule) return;
            *out++ = to_element<Element>(value);
        }
    });
    cuplus_mode_leave(mode);
    if (at.position != end) return false;
    rng->position = end;
    return true;
}
