// The C++ side of philox.rs. distributions/compiled.rs mirrors and describes both types.
#pragma once

#include <cuplus/random/philox.h>

enum class Output : cuplus_u32 { WORDS, DERIVED_1, DERIVED_2, NORMALS_F32, NORMALS_F64 };

using Philox = void (*)(void *out, const cuplus_rng *rng, cuplus_u32 tag, cuplus_u64 first, cuplus_u64 count, Output);
