// The kernels of one tuned sampler. This is compiled once for each, with NAME as its name and
// DISTRIBUTION as its distribution's generated file.

#include DISTRIBUTION
#include "fill.cuh"

using Chosen = JOIN(tuned_, NAME, );
using Parameters = Chosen::Parameters;

// These bounds leave 64 registers a thread.
#define BULK_KERNEL(entry, ...) \
    KERNEL(JOIN(cuplus_fill_, NAME, entry), BOUNDS(Chosen::THREADS, 1024 / Chosen::THREADS), __VA_ARGS__)

// Each cache line of parameters that a kernel reads costs about 0.1 microseconds. So `request` comes last,
// which puts its outer axes, unread by a flat fill, after all else.
KERNEL(JOIN(cuplus_fill_, NAME, _small), UNBOUNDED, const RowStart apart, const Parameters parameters, const Request request) {
    wait_for_earlier_kernel();
    fill_small<Chosen>(request, parameters, apart);
    if (request.device_rng) advance_when_done(request.device_rng, request.positions);
}

// As parameters, Philox's keys are operands that take no register.
BULK_KERNEL(_bulk, const Request request, const Parameters parameters, const cuplus_keys keys) {
    wait_for_earlier_kernel();
    fill_bulk<Chosen, false>(request, parameters, keys);
}

BULK_KERNEL(_aligned, const Request request, const Parameters parameters, const cuplus_keys keys) {
    wait_for_earlier_kernel();
    fill_bulk<Chosen, true>(request, parameters, keys);
}

// advance.cu follows this one.
BULK_KERNEL(_indirect, const Request request, const Parameters parameters) { fill_indirect<Chosen>(request, parameters); }
