"""
    rand!([rng], array, [S]; stream, within, at) -> array
    randn!([rng], array; stream, within, at) -> array
    randexp!([rng], array; stream, within, at) -> array

Fill an ordinary array, or queue a fill of a [`DeviceArray`](@ref) or of a view of one. With a
[`CuPlus.RNG`](@ref), either gets the values that as many scalar draws would. Uniform floats lie in the
open interval (0, 1), and each part of a complex normal has variance 1/2, as elsewhere in Julia.

`S` is the element type, a range of `UInt8`, `Int32` or `Int64`, or a [`CuPlus.Dist`](@ref). Anything else
that `rand` takes is drawn on the host and copied, and so are the values of another type of generator.
With no `rng`, a device array is filled from a `CuPlus.RNG` that Julia's default generator seeds.

For a shard, `within` is the size of the whole array and `at` is the index in it of the shard's first
element. The shard gets its part of one whole fill, and `rng` moves to the end of that fill.
"""
Random.rand!(rng::AbstractRNG, array::AbstractArray, d::Dist; options...) = fill_from!(rng, array, d; options...)

@inline function fill_from!(rng::AbstractRNG, array::AbstractArray, d::Dist; options...)
    own, direct = generator_for(rng, d), retyped(d, eltype(array))
    in_place = direct !== nothing && array isa Union{StridedOnDevice,StridedOnHost}
    return (in_place ? generate! : generate_on_host!)(own, array, something(direct, d); options...)
end

@inline function fill_from!(rng::AbstractRNG, array::AbstractArray, source; options...)
    source === eltype(array) && return Random.rand!(rng, array; options...)
    return Random.rand!(rng, array, Random.Sampler(rng, source); options...)
end

function through_host!(fill, array::AbstractArray{T}; stream=nothing, shard...) where {T}
    store!(array, fill(Array{T}(undef, size(array)), shard), stream)
    return array
end

function fill_standard!(draw, fill, rng::AbstractRNG, array::AbstractArray{T}; options...) where {T}
    d = rng isa LibraryRNG ? standard(draw, T) : nothing
    d === nothing || return generate!(rng, array, d; options...)
    if array isa StridedOnDevice
        draw === rand || T <: Union{AbstractFloat,Complex} ||
            throw(ArgumentError("$fill takes floating-point elements, and not $T"))
        return through_host!((dense, shard) -> fill(rng, dense; shard...), array; options...)
    end
    isempty(options) || throw(ArgumentError("$fill of $T takes no $(first(keys(options)))"))
    return map!(_ -> draw(rng, T), array, LinearIndices(array))
end

for (draw, fill) in ((:rand, :rand!), (:randn, :randn!), (:randexp, :randexp!))
    for (Generator, Filled) in ((RNG, StridedOnHost), (AbstractRNG, StridedOnDevice))
        @eval function Random.$fill(rng::$Generator, array::$Filled; options...)
            return fill_standard!(Random.$draw, Random.$fill, rng, array; options...)
        end
    end
    @eval Random.$fill(d::StridedOnDevice; options...) = Random.$fill(seeded_rng(), d; options...)
end

seeded_rng() = library_rng(Random.default_rng())

# Random's own methods for a type or a collection pass no keywords on.
for S in (Type, Any)
    @eval function Random.rand!(d::StridedOnDevice, s::$S; options...)
        return Random.rand!(s isa Dist ? Random.default_rng() : seeded_rng(), d, s; options...)
    end
    @eval Random.rand!(rng::AbstractRNG, d::StridedOnDevice, s::$S; options...) = fill_from!(rng, d, s; options...)
end

Random.rand!(rng::RNG, array::StridedOnHost, ::Type{S}; options...) where {S} = fill_from!(rng, array, S; options...)
Random.rand!(rng::RNG, array::StridedOnHost, s::IntegerRange; options...) = fill_from!(rng, array, s; options...)

function Random.rand!(rng::AbstractRNG, d::StridedOnDevice, s::Random.Sampler; options...)
    return through_host!((dense, shard) -> Random.rand!(rng, dense, s; shard...), d; options...)
end

# The methods from here on only settle ambiguities.

for name in (:MersenneTwister, :_GLOBAL_RNG)
    isdefined(Random, name) && getfield(Random, name) isa Type || continue
    Doubles = typeintersect(StridedOnDevice, AbstractArray{Float64})
    @eval function Random.rand!(rng::Random.$name, d::$Doubles, s::Random.SamplerTrivial{<:Random.FloatInterval_64})
        return invoke(Random.rand!, Tuple{AbstractRNG,StridedOnDevice,Random.Sampler}, rng, d, s)
    end
end

Random.rand!(rng::AbstractRNG, d::StridedOnDevice, s::Dist; options...) = fill_from!(rng, d, s; options...)
