# A fill makes values several times as fast as single calls do, so a run of equal draws is read from a
# window of values that one host fill made. A value depends on its position and on no earlier draw. The
# windows are therefore only a cache, and the generator's position is always exact.
const WINDOW_VALUES = 512

# Each kind and type has two windows. The second is for the parameters of `rand`, `randn` and
# `randexp`, which then need no comparison.
const WINDOWS = 128

# A generator's first draws take one call each, so that a child which draws little allocates nothing.
const DRAWS_WITHOUT_WINDOWS = 32

@inline function draw(rng::RNG, d::Dist{T}, isstandard::Bool=false)::T where {T}
    has_units(d) && no_single_draws()
    slot = 1 + ((8 * d.kind + library_type(T)) & 63) + 64 * isstandard
    windows, position = rng.windows, rng.position
    window = windows === nothing ? nothing : @inbounds windows[slot]
    value = GC.@preserve d if window !== nothing && !isstandard && window.distribution !== to_c(d)
        window.distribution, window.start, window.count = to_c(d), position, 0
        @noinline draw_alone(T, rng, window)
    elseif window !== nothing && position - window.start < window.count
        GC.@preserve window unsafe_load(Ptr{T}(pointer(window.values)), (position - window.start) % Int + 1)
    else
        draw_anew(T, rng, to_c(d), slot)
    end
    # Setting this after a call too lets a loop keep the position in a register.
    rng.position = position + 1
    return value
end

draw(::DeviceRNG, ::Dist) = device_only()

# `given` is a window or a `Ref`, either of which starts with a `cuplus_distribution`.
@inline function draw_alone(::Type{T}, rng::RNG, given)::T where {T}
    return GC.@preserve rng given result(T, C.cuplus_fill_host, 1, pointer_from_objref(given), pointer_from_objref(rng))
end

# A window grows while it is being used up, and starts again from single calls otherwise. Little is then
# wasted on a distribution that is seldom drawn from, or whose parameters repeat by chance.
@noinline function draw_anew(::Type{T}, rng::RNG, distribution::C.cuplus_distribution, slot::Int)::T where {T}
    given = Ref(distribution)
    if (rng.draws_anew += 1) > DRAWS_WITHOUT_WINDOWS
        windows = @something rng.windows (rng.windows = Windows(nothing, WINDOWS))
        window = @something windows[slot] Window(distribution, rng.position, 0, zeros(UInt64, WINDOW_VALUES))
        windows[slot] = window
        past = rng.position - window.start - window.count
        if past >= 8
            window.start, window.count = rng.position, 0
        elseif window.count > 0 || past >= 4
            count = clamp(4 * window.count, 16, WINDOW_VALUES)
            status = C.cuplus_fill_host(window.values, count, given, Ref(state(rng)))
            # Reading ahead can pass the end of a sequence that still has the one value.
            window.start, window.count = rng.position, status == C.CUPLUS_OK ? count : 0
        end
    end
    return draw_alone(T, rng, given)
end

const IntegerRange = AbstractUnitRange{<:Union{UInt8,Int32,Int64}}

Random.Sampler(::Type{<:AbstractRNG}, d::Dist, ::Random.Repetition) = d

@inline function Random.Sampler(::Type{<:LibraryRNG}, range::IntegerRange, ::Random.Repetition)
    isempty(range) && throw(ArgumentError("the range must not be empty"))
    return integer(eltype(range), first(range), last(range))
end

@inline Random.rand(rng::RNG, range::IntegerRange) = draw(rng, Random.Sampler(rng, range))
@inline Random.rand(rng::AbstractRNG, d::Dist) = draw(library_rng(rng), d)

function Random.rand(rng::AbstractRNG, d::ArrayDist{T}) where {T}
    arrays = filter(!isnothing, d.extra)
    isempty(arrays) && throw(ArgumentError("CuPlus.$(kind_name(d.kind)) gives vectors, so name their length"))
    return Random.rand!(rng, result_array(T, length.(Broadcast.combine_axes(arrays...)), arrays...), d)
end

@inline function Random.rand(rng::RNG, ::Random.SamplerType{T}) where {T<:Union{Bool,Base.BitInteger}}
    part() = draw(rng, standard(rand, T), true)
    sizeof(T) == sizeof(eltype(standard(rand, T))) && return part() % T
    low, high = unsigned(part()) % T, part() % T
    return low | high << (4 * sizeof(T))
end

# Makes Random build its other samplers on `rand(rng, UInt64)`.
Random.rng_native_52(::RNG) = UInt64

@inline Random.randn(rng::RNG) = randn(rng, Float64)
@inline Random.randexp(rng::RNG) = Random.randexp(rng, Float64)

for T in (Float16, Float32, Float64)
    @eval @inline function Random.rand(rng::RNG, ::Random.SamplerTrivial{Random.CloseOpen01{$T}})
        return draw(rng, standard(rand, $T), true)
    end
    @eval @inline Random.randn(rng::RNG, ::Type{$T}) = draw(rng, standard(randn, $T), true)
    @eval function Random.randn(rng::RNG, ::Type{Complex{$T}})
        part = standard(randn, Complex{$T})
        return complex(draw(rng, part), draw(rng, part))
    end
end

for T in (Float32, Float64)
    @eval @inline Random.randexp(rng::RNG, ::Type{$T}) = draw(rng, standard(Random.randexp, $T), true)
end

Random.randexp(rng::RNG, ::Type{Float16}) = max(Float16(Random.randexp(rng, Float32)), nextfloat(Float16(0)))
