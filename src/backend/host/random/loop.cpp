// One distribution on the CPU. build.rs compiles this once for each INSTRUCTION_SET and each
// DISTRIBUTION, which names its generated file. VECTOR_BYTES is 0 for code without vectors.

// These have the tables, which all object files share.
#include <cuplus/random/counts.h>
#include <cuplus/random/tails.h>

#include "lists.hpp"

// Every other function is local or inlined. Otherwise the linker could keep one instruction set's copy for all.
namespace {

#include DISTRIBUTION
#include "fixed.hpp"
#include "scalar.hpp"
#include "varying.hpp"
#include "vectors_loop.hpp"

// These two mirror the structs in distributions/compiled.rs, which describes the fields.
struct CompiledSampler {
    cuplus_element writes;
    u32 parameter_bytes, per_block, threads, run;
    Needs (*prepare)(const Arguments *, void *parameters);
    void (*generate)(const Run *);
    void (*retry)(const Run *, const Doubts *);
};

struct CompiledFamily {
    cuplus_element real_type, value_type;
    u32 width;
    i32 (*choose)(const Arguments *);
    u32 (*broken_constraints)(const Arguments *);
    bool (*draw_few)(void *, u64, const Request *, Generator *);
    void (*vary)(VaryingRun *);
    void (*finish)(VaryingRun *, const u32 *, u32, bool);
    void (*make_vector)(VectorRun *);
    u32 (*lanes)(u32 length);
    const CompiledSampler *samplers;
};

// What runs once a fill is compiled only as portable code, and what works on one value only without vectors.
#ifdef CUPLUS_SCALAR_BUILD
constexpr bool HAS_LOOPS = false;
#else
constexpr bool HAS_LOOPS = true;
#endif
constexpr bool IS_PORTABLE = INSTRUCTION_SET_NUMBER == 0, HAS_SCALAR_CODE = VECTOR_BYTES == 0;

template <class S> Needs prepare(const Arguments *given, void *parameters) {
    return S::needs(*(typename S::Parameters *)parameters = S::prepare(*given));
}

template <class S> constexpr CompiledSampler compile_sampler() {
    using Parameters = typename S::Parameters;
    static_assert(sizeof(Parameters) <= 3072 && alignof(Parameters) <= 8, "must fit a kernel's parameters");
    CompiledSampler compiled = {TYPE_OF<typename S::Element>, sizeof(Parameters), per_block<S>(), S::THREADS, S::RUN, nullptr, nullptr, nullptr};
    if constexpr (HAS_LOOPS) compiled.generate = generate<S>;
    if constexpr (HAS_SCALAR_CODE && S::REJECTS) compiled.retry = retry<S>;
    if constexpr (IS_PORTABLE) compiled.prepare = prepare<S>;
    return compiled;
}

template <class... S> constexpr CompiledSampler SAMPLERS[] = {compile_sampler<S>()...};

template <class F, class... S> i32 choose(const Arguments *given) {
    if (const u32 rule = F::check(F::rounded(*given))) return -(i32)rule;
    i32 place = sizeof...(S) ? -1 : 0;
    (void)((place++, (S::TAKES_ANY_TYPE || TYPE_OF<typename S::Element> == given->type) && S::suits(*given)) || ...);
    return place;
}

template <class F> u32 broken_constraints(const Arguments *given) { return F::broken_constraints(F::rounded(*given)); }

template <class F, class... M, class... S> constexpr CompiledFamily compile_family(List<M...>, List<S...>) {
    CompiledFamily compiled = {};
    compiled.real_type = TYPE_OF<typename F::Real>, compiled.value_type = TYPE_OF<typename F::Value>, compiled.width = F::WIDTH;
    if constexpr (IS_PORTABLE) compiled.choose = choose<F, S...>, compiled.broken_constraints = broken_constraints<F>;
    if constexpr (sizeof...(S) > 0) {
        compiled.samplers = SAMPLERS<S...>;
    } else {
        compiled.lanes = Vectors<F>::lanes;
        if constexpr (HAS_SCALAR_CODE) compiled.make_vector = make_vector<F>;
    }
    // The methods of a vector give only what its elements are made from.
    if constexpr (sizeof...(M) > 0 && sizeof...(S) > 0 && HAS_SCALAR_CODE) compiled.draw_few = draw_few<F, M...>;
    if constexpr (sizeof...(M) > 0 && HAS_SCALAR_CODE) compiled.vary = vary_singly, compiled.finish = finish<F, M...>;
    else if constexpr (sizeof...(M) > 0) compiled.vary = vary<F, F::TYPES, M...>;
    return compiled;
}

} // namespace

#define EXPORT(name) \
    static constexpr CompiledFamily compiled_##name = compile_family<family_##name>(methods_##name(), samplers_##name()); \
    extern "C" const void *const JOIN(cuplus_##name, _, INSTRUCTION_SET) = &compiled_##name;

FAMILIES(EXPORT)
