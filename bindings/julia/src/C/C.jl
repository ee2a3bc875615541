"""
The declarations of `cuplus.h`: every function, type and constant under its C name. A `cuplus_`
function returns its status, which [`CuPlus.check`](@ref) turns into an exception. The package's
arrays, streams, events, modules, kernels and generators pass as the pointers and handles they hold.
"""
module C

import Libdl

include("loader.jl")
include("generated.jl")

end
