"""
GPU memory, copies, reproducible random fills and PTX kernels, through libcuplus. With no GPU, all
but kernels run on the CPU and give the same random bits.

```julia
using CuPlus, Random
d = DeviceArray{Float32}(undef, 1000, 1000)
randn!(CuPlus.RNG(42), d)
Array(d)
```
"""
module CuPlus

import Random, SHA, Serialization
using LinearAlgebra: Adjoint, Transpose
using Random: AbstractRNG
using Serialization: AbstractSerializer

export CuPlusError, DeviceArray, PinnedArray, with_device
export cuda_free, cuda_info, cuda_malloc, cuda_rand, cuda_randn, cuda_seed
export mem_copy, mem_device, mem_host

include("C/C.jl")
include("errors.jl")
include("ownership.jl")
include("devices.jl")
include("streams.jl")
include("leases.jl")
include("memory.jl")
include("arrays/device.jl")
include("arrays/pinned.jl")
include("arrays/common.jl")
include("arrays/views.jl")
include("arrays/blocks.jl")
include("arrays/copies.jl")
include("arrays/fill.jl")
include("arrays/show.jl")
include("generated.jl")
include("random/generator.jl")
include("random/device_generator.jl")
include("random/layouts.jl")
include("random/distributions.jl")
include("random/generated.jl")
include("random/indices.jl")
include("random/units.jl")
include("random/scalars.jl")
include("random/generate.jl")
include("random/fills.jl")
include("random/shuffles.jl")
include("modules.jl")
include("launches.jl")
include("graphs.jl")
include("serialization.jl")
include("original.jl")

# Each name with a docstring is public. Julia 1.10 has no such keyword.
for name in [:C; [binding.var for binding in keys(Docs.meta(CuPlus)) if binding.mod === CuPlus]]
    VERSION < v"1.11" || Base.isexported(CuPlus, name) || eval(Expr(:public, name))
end

end
