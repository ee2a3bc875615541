// The general kernels of one family: one for each method with fixed parameters, and one for arrays of
// parameters. This is compiled once for each family, with NAME as its name and DISTRIBUTION as its
// distribution's generated file.

#include DISTRIBUTION
#include "general.cuh"

#define FIXED_KERNEL(name)                                                                 \
    KERNEL(cuplus_fill_##name##_fixed, BOUNDS(THREADS, 3), const Request request, \
           const ParametersOf<method_##name> parameters) {                                 \
        fill_general(request, Fixed<method_##name>{parameters});                           \
    }

JOIN(GENERAL_, NAME, )(FIXED_KERNEL)

// This one waits for memory, so it needs warps more than registers.
KERNEL(JOIN(cuplus_fill_, NAME, _varying), BOUNDS(THREADS, 4), const Request request, const Arguments arguments) {
    fill_general(request, Varying<JOIN(family_, NAME, ), JOIN(methods_, NAME, )>{arguments});
}
