"""
    CuPlus.DeviceRNG(rng::CuPlus.RNG; stream = CuPlus.default_stream())

A copy of `rng` in device memory. A fill of a device array reads and advances it there, in stream order,
so each replay of a graph continues the sequence. It draws no scalars.
`CuPlus.RNG(device_rng)` reads it back, and `copy!(device_rng, rng)` or `Random.seed!` sets it.
"""
struct DeviceRNG <: AbstractRNG
    state::DeviceArray{C.cuplus_rng,1}

    DeviceRNG(rng::RNG; options...) = new(DeviceArray([state(rng)]; options...))
end

const LibraryRNG = Union{RNG,DeviceRNG}

RNG(rng::DeviceRNG) = RNG(only(Array(rng.state)))

Base.copy(rng::DeviceRNG) = DeviceRNG(RNG(rng); stream=default_stream(rng.state))
Base.copy!(rng::DeviceRNG, source::RNG) = (copyto!(rng.state, [state(source)]); rng)
Base.show(io::IO, rng::DeviceRNG) = print(io, DeviceRNG, "(", summary(rng.state), ")")
Base.cconvert(::Type{Ptr{C.cuplus_rng}}, rng::DeviceRNG) = rng.state

Random.seed!(rng::DeviceRNG, seed::Seed=system_seed()) = copy!(rng, Random.seed!(RNG(rng), seed))
Random.seed!(rng::LibraryRNG, ::Nothing) = Random.seed!(rng)

# The library's distributions need its generator, so any other gives only a seed.
library_rng(rng::LibraryRNG) = rng
library_rng(rng::AbstractRNG) = RNG(rand(rng, UInt64))

function device_only()
    throw(ArgumentError("a DeviceRNG only fills device arrays with the library's own types and distributions, " *
                        "and not with those of `first=1`; `CuPlus.RNG(rng)` gives a copy that does the rest"))
end

Random.rng_native_52(::DeviceRNG) = device_only()
Random.rand(::DeviceRNG, ::Random.SamplerType{<:Union{Bool,Base.BitInteger}}) = device_only()
