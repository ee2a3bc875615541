# Holds `count` values of `distribution`, from the position `start` on, which were made ahead for scalar draws.
mutable struct Window
    distribution::C.cuplus_distribution
    start::UInt64
    count::UInt64
    const values::Vector{UInt64}
end

const Windows = Vector{Union{Window,Nothing}}
const Seed = Union{Integer,AbstractString,AbstractVector{<:Integer}}

"""
    CuPlus.RNG([seed]; substream = 0, position = 0) <: AbstractRNG

The library's random sequence, for scalars, ordinary arrays and [`DeviceArray`](@ref)s. With no `seed`
it takes one from the system. A negative seed stands for its 64 bits, and a string, a vector or a larger
integer is hashed. Its values depend only on the properties `seed`, `substream` and `position`, so they are
the same on every GPU and CPU, and from C. Using it on the host starts no GPU.

Each value adds 1 to `position`, which can also be set, to jump anywhere. A complex number, a 16-bit
integer and a 128-bit one are two values each.

To save it, use `copy`, `serialize`, or `write(io, rng)` and `read(io, CuPlus.RNG)`, which store the
library's 24 bytes. Tasks that run at once each need their own, from [`child`](@ref).
"""
mutable struct RNG <: AbstractRNG
    # These four are a `cuplus_rng`, which the library reads and advances through the object's address.
    seed::UInt64
    position::UInt64
    substream::UInt32
    reserved::UInt32
    windows::Union{Windows,Nothing}
    draws_anew::Int

    RNG(state::C.cuplus_rng) = new(state.seed, state.position, state.substream, 0, nothing, 0)
end

function RNG(seed::Seed=system_seed(); substream::Integer=0, position::Integer=0)
    start, stream = in_range(UInt64, position, "a position"), in_range(UInt32, substream, "a substream")
    return RNG(C.cuplus_rng(key(seed), start, stream, 0))
end

system_seed()::UInt64 = rand(Random.RandomDevice(), UInt64)

# The 64 bits of a seed or of a child's key. A name has the same ones in every language.
key(number::Integer)::UInt64 = typemin(Int64) <= number <= typemax(UInt64) ? number % UInt64 : key(string(number))
key(name::Union{AbstractString,Symbol})::UInt64 = ltoh(first(reinterpret(UInt64, SHA.sha256(String(name)))))
key(numbers::AbstractVector{<:Integer})::UInt64 = key("[$(join(BigInt.(numbers), ','))]")

"""
    CuPlus.child(rng::CuPlus.RNG, key) -> RNG

A generator of its own for a task or an item, by an integer or a name. It is independent of `rng` and of
every other child, and is the one that C and the JVM get. It depends on the position of `rng`, which stays.
"""
function child(rng::RNG, name::Union{Integer,AbstractString,Symbol})
    return GC.@preserve rng RNG(result(C.cuplus_rng, C.cuplus_rng_child_of, pointer_from_objref(rng), key(name)))
end

state(rng::RNG)::C.cuplus_rng = C.cuplus_rng(rng.seed, rng.position, rng.substream, 0)

Base.propertynames(::RNG, ::Bool=false) = (:seed, :substream, :position)
Base.copy(rng::RNG) = RNG(state(rng))
Base.:(==)(a::RNG, b::RNG) = state(a) == state(b)
Base.hash(rng::RNG, salt::UInt) = hash(state(rng), salt)

@inline function Base.setproperty!(rng::RNG, name::Symbol, value::Integer)
    # The windows hold values of one seed and substream.
    name in (:seed, :substream) && getfield(rng, name) != value && forget_windows!(rng)
    return setfield!(rng, name, name === :seed ? key(value) : in_range(fieldtype(RNG, name), value, name))
end

function Base.copy!(rng::RNG, source::RNG)
    rng.seed, rng.substream, rng.position = source.seed, source.substream, source.position
    return rng
end

forget_windows!(rng::RNG) = (rng.windows = nothing; rng.draws_anew = 0; rng)

# A user's `ccall` may change the seed.
Base.cconvert(::Type{Ptr{C.cuplus_rng}}, rng::RNG) = forget_windows!(rng)
Base.unsafe_convert(P::Type{Ptr{C.cuplus_rng}}, rng::RNG) = P(pointer_from_objref(rng))

function Base.show(io::IO, rng::RNG)
    print(io, RNG, "(", rng.seed, "; substream=", rng.substream, ", position=", rng.position, ")")
end

Base.write(io::IO, rng::RNG) = write(io, Ref(state(rng)))

function Base.read(io::IO, ::Type{RNG})
    saved = read!(io, Ref{C.cuplus_rng}())[]
    saved.reserved == 0 || throw(ArgumentError("not a saved generator: its last 4 bytes are not zero"))
    return RNG(saved)
end

"""
    Random.seed!(rng::CuPlus.RNG, [seed]) -> rng

Restart at position 0 of `seed`, or of one from the system. The substream stays.
"""
Random.seed!(rng::RNG, seed::Seed=system_seed()) = copy!(rng, RNG(seed; rng.substream))
