"""
    CuPlus.Dist{T}
    CuPlus.Dist{T}(kind; real = (), integer = ())

One of the library's distributions with its parameters, such as `CuPlus.gamma(2, 0.5)`, for `rand` and
`rand!`. Its values have the type `T`. An array of another type that the distribution gives is filled
with values of its own type, and any other array with converted ones, if that changes none of them.
Bad parameters are refused at the first draw.

A parameter that is an array broadcasts against the array that is filled, and is read anew by each
fill. With such parameters `rand(rng, d)` gives an array of their size, on the device if one is there.

The second form takes any `CuPlus.C.CUPLUS_DIST_` constant, and the fields of `cuplus_distribution`.
"""
struct Dist{T,Types,Extra} <: Random.Sampler{T}
    # Users have saved these fields with `serialize`, so their number and order are permanent.
    # `Types` bounds the element types that the library gives for `kind`.
    kind::C.cuplus_dist_kind
    real::NTuple{4,Float64}
    integer::NTuple{2,Int64}
    # `nothing`, `Weights`, `FromOne`, or a tuple with an array or `nothing` for each parameter.
    extra::Extra
end

const OneOrMany{T} = Union{T,AbstractArray{<:T}}
const ArrayDist{T} = Dist{T,<:Any,<:Tuple}
const NO_ARRAYS = ntuple(_ -> nothing, 6)

@inline function dist(
    kind::Int, ::Type{T}, ::Type{Types}; real::Tuple=(), integer::Tuple=(), extra=nothing,
) where {T,Types}
    gives(Types, T) || wrong_type(kind, T)
    reals, integers = ntuple(i -> get(real, i, 0), Val(4)), ntuple(i -> get(integer, i, 0), Val(2))
    fixed(x) = x isa AbstractArray ? 0 : x
    arrays = map(x -> x isa AbstractArray ? x : nothing, (reals..., integers...))
    kept = arrays isa typeof(NO_ARRAYS) ? extra : arrays
    return Dist{T,Types,typeof(kept)}(kind, map(fixed, reals), map(fixed, integers), kept)
end

function Dist{T}(kind::Integer; real::Tuple=(), integer::Tuple=()) where {T}
    haskey(KINDS, kind) || throw(ArgumentError("the library has no kind $kind of distribution"))
    length(real) <= 4 && length(integer) <= 2 ||
        throw(ArgumentError("a distribution has at most 4 real parameters and 2 integers"))
    return dist(Int(kind), T, T; real, integer)
end

kind_name(kind::Integer) = KINDS[kind][1]

@noinline wrong_type(kind, T) = throw(ArgumentError("CuPlus.$(kind_name(kind)) gives no $T values"))

@inline function float_type(::Type{Types}, parameters...) where {Types}
    T = float(promote_type(map(eltype, parameters)...))
    return gives(Types, T) ? T : Float64
end

# The same distribution with values of the type `E`, or `nothing` if the library has none.
function retyped(d::Dist{T,Types,Extra}, ::Type{E}) where {T,Types,Extra,E}
    return gives(Types, E) ? Dist{E,Types,Extra}(d.kind, d.real, d.integer, d.extra) : nothing
end

@inline function to_c(d::Dist{T}) where {T}
    return C.cuplus_distribution(d.kind, library_type(T), d.real, d.integer, UInt(table(d)), (0, 0, 0, 0))
end

Base.eltype(::Type{<:Dist{T}}) where {T} = T
Base.broadcastable(d::Dist) = Ref(d)

function Base.show(io::IO, d::Dist{T}) where {T}
    name, places = KINDS[d.kind]
    print(io, Dist, "{", T, "}(", name)
    for (parameter, place) in pairs(places)
        array = d isa ArrayDist ? d.extra[place] : nothing
        print(io, ", ", parameter, "=", array === nothing ? (d.real..., d.integer...)[place] : summary(array))
    end
    weights = d.extra isa FromOne ? d.extra.extra : d.extra
    weights isa Weights && print(IOContext(io, :limit => true), ", weights=", weights.values)
    print(io, d.extra isa FromOne ? ", first=1)" : ")")
end

# A categorical's weights. The handle of their table is kept as a pointer, which precompilation sets to
# NULL, so that a package's constant makes its table again in each process.
mutable struct Weights
    const values::Vector{Float64}
    @atomic table::Ptr{Cvoid}

    Weights(values::Vector{Float64}) = (weights = new(values, C_NULL); make_table!(weights); weights)
end

@noinline function make_table!(weights::Weights)
    made = result(C.cuplus_weights, C.cuplus_weights_create, weights.values, length(weights.values))
    # Where two tasks race, both tables are equal, and both are destroyed with the weights.
    finalizer(_ -> C.cuplus_weights_destroy(made), weights)
    return @atomic weights.table = Ptr{Cvoid}(made)
end

table(::Dist) = C_NULL
table(d::Dist{<:Any,<:Any,Weights}) = d.extra.table == C_NULL ? make_table!(d.extra) : d.extra.table

Base.deepcopy_internal(weights::Weights, ::IdDict) = weights

# The distributions of `rand`, `randn` and `randexp` for the type `T`, or `nothing` where the library
# has none. A type that is wider than the distribution's is two or more of its values, in memory order.

standard(::typeof(rand), ::Type{Bool}) = bernoulli(0.5)
standard(::typeof(rand), ::Type{Complex{T}}) where {T} = standard(rand, T)
standard(::typeof(rand), ::Type{<:Union{Int8,UInt8,Int16,UInt16}}) = every(UInt8)
standard(::typeof(rand), ::Type{<:Union{Int32,UInt32}}) = every(Int32)
standard(::typeof(rand), ::Type{<:Union{Int64,UInt64,Int128,UInt128}}) = every(Int64)

every(::Type{T}) where {T} = integer(T, typemin(T), typemax(T))

function standard(::typeof(randn), ::Type{Complex{T}}) where {T}
    return gives(AbstractFloat, T) ? normal(T, 0, sqrt(0.5)) : nothing
end

standard(::typeof(rand), ::Type{T}) where {T} = gives(AbstractFloat, T) ? uniform(T, 0, 1) : nothing
standard(::typeof(randn), ::Type{T}) where {T} = gives(AbstractFloat, T) ? normal(T, 0, 1) : nothing
standard(::typeof(Random.randexp), ::Type{T}) where {T} = T <: Union{Float32,Float64} ? exponential(T, 1) : nothing
