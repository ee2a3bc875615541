# The library counts indices from 0, and Julia from 1.

# Stands in a `Dist` whose values get 1 added, and holds what would stand there otherwise.
struct FromOne{Extra}
    extra::Extra
end

const IndexDist{T} = Dist{T,<:Any,<:FromOne}

with_extra(d::Dist{T,Types}, extra) where {T,Types} = Dist{T,Types,typeof(extra)}(d.kind, d.real, d.integer, extra)
from_zero(d::IndexDist) = with_extra(d, d.extra.extra)

@inline function counted_from(first, d::Dist)
    first === nothing && throw(ArgumentError(
        "CuPlus.$(kind_name(d.kind)) needs the keyword `first=1` for indices of Julia's arrays, " *
        "or `first=0` for the values of CuPlus 1.1 and of C"))
    return is_one(first) ? with_extra(d, FromOne(d.extra)) : d
end

@inline is_one(first::Integer) = first in (0, 1) ? first == 1 : throw(ArgumentError("`first` must be 0 or 1"))

# A mark stays -1.
plus_one(index::Integer) = index < 0 ? index : Base.checked_add(index, one(index))

# Has `fill` write indices from 0, and adds 1 to them. The library has no kernel for that, so those of a
# device array pass through the host.
function fill_from_one!(fill, rng::LibraryRNG, array::AbstractArray, queue::Tuple)
    rng isa RNG || throw(ArgumentError("a DeviceRNG gives indices only with `first=0`"))
    isempty(queue) && return after_writing(() -> map!(plus_one, array, array), fill, rng)
    stream, own = only(queue), array isa OnDevice ? array : parent(array)
    fill()
    dense = Array{eltype(own)}(undef, size(own))
    store() = copyto!(own, map!(plus_one, dense, dense); stream)
    try
        copyto!(dense, own; stream)
    catch cause
        # A copy that reports a mark has done its work.
        cause isa CuPlusError && cause.status == :invalid_argument && store()
        rethrow()
    end
    store()
end

const METHODS = (
    independent=C.CUPLUS_CHOOSE_INDEPENDENT, distinct=C.CUPLUS_CHOOSE_DISTINCT,
    systematic=C.CUPLUS_CHOOSE_SYSTEMATIC, stratified=C.CUPLUS_CHOOSE_STRATIFIED,
)

"""
    CuPlus.choose!(rng, indices, weights; method = :independent, logits = false, temperature, first = 1, stream)

Fill each column of `indices`, of `Int32` or `Int64`, with indices into the same column of `weights`. One
column of weights may serve all, and an integer stands for that many equal weights. With `logits`, an
element `x` stands for the weight `exp(x / temperature)`, and the temperature is 1 by default.

`method` is `:independent`, `:distinct` for sampling without replacement, or a particle filter's
`:systematic` or `:stratified`. A column with a bad weight gets -1, and a [`CuPlusError`](@ref) reports it.

Indices count from `first`, which is 1 or 0. On a device, only those from 0 are queued with no wait.
"""
function choose!(
    rng::AbstractRNG, indices::Union{StridedOnDevice,StridedOnHost}, weights::Union{AbstractArray{<:Real},Integer};
    method::Symbol=:independent, logits::Bool=false, temperature::Real=logits, first::Integer=1, stream=nothing,
)
    haskey(METHODS, method) || throw(ArgumentError("the method must be one of $(keys(METHODS))"))
    gives(Signed, eltype(indices)) || throw(ArgumentError("indices are Int32 or Int64, not $(eltype(indices))"))
    own, (array, population) = library_rng(rng), weights isa Integer ? (nothing, weights) : (weights, 0)
    options = Ref(C.cuplus_choose_options(METHODS[method], logits, temperature, population, 0, (0, 0, 0)))
    queue = queue_for(own, indices, stream, weights)
    call = isempty(queue) ? C.cuplus_choose_host : C.cuplus_choose
    fill() = with_inputs(((it,),) -> call(Layout(indices), it, options, own, queue...), (array,), (0.0,), queue)
    is_one(first) ? fill_from_one!(fill, own, indices, queue) : fill()
    return indices
end

"""
    CuPlus.choose(rng, weights, [k]; options...)

As [`choose!`](@ref), into a new array with `k` indices for each column of `weights`, which lies where they
do. With a vector of weights and no `k`, the result is one `Int`.
"""
function choose(rng::AbstractRNG, weights, k::Integer; stream=nothing, options...)
    indices = result_array(Int, (Int(k), size(weights)[2:end]...), weights; stream)
    return choose!(rng, indices, weights; stream, options...)
end

choose(rng::AbstractRNG, weights::Union{AbstractVector,Integer}; options...) =
    only(on_host(choose(rng, weights, 1; options...)))
