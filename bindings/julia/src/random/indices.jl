# The library counts indices from 0, and Julia from 1.

# Stands in a `Dist` whose values get 1 added, and holds what would stand there otherwise.
struct FromOne{Extra}
    extra::Extra
end

const IndexDist{T} = Dist{T,<:Any,<:FromOne}

with_extra(d::Dist{T,Types}, extra) where {T,Types} = Dist{T,Types,typeof(extra)}(d.kind, d.real, d.integer, extra)
from_zero(d::IndexDist) = with_extra(d, d.extra.extra)

@inline function counted_from(first, d::Dist)
    first in (0, 1) || throw(ArgumentError(
        "CuPlus.$(kind_name(d.kind)) needs the keyword `first=1` for indices of Julia's arrays, " *
        "or `first=0` for the values of CuPlus 1.1 and of C"))
    return first == 1 ? with_extra(d, FromOne(d.extra)) : d
end

plus_one(index::Integer) = Base.checked_add(index, one(index))

@inline Random.rand(rng::AbstractRNG, d::IndexDist) = plus_one(rand(rng, from_zero(d)))

function generate!(rng::LibraryRNG, array::AbstractArray, d::IndexDist; options...)
    # The library has no kernel that adds 1.
    array isa StridedOnDevice && return generate_on_host!(rng, array, d; options...)
    return map!(plus_one, array, generate!(rng, array, from_zero(d); options...))
end

"""
    CuPlus.choose!(rng, indices, weights; method = :independent, logits = false, temperature, first = 1, stream)

Fill each column of `indices`, of `Int32` or `Int64`, with indices into the same column of `weights`, which
count from `first`. One column of weights may serve all, and an integer stands for that many equal weights.
With `logits`, an element `x` stands for the weight `exp(x / temperature)`, and the temperature is 1 by default.

`method` is `:independent`, `:distinct` for sampling without replacement, or a particle filter's
`:systematic` or `:stratified`. A column with a bad weight gets -1, and a [`CuPlusError`](@ref) reports it.
"""
function choose!(
    rng::AbstractRNG, indices::Union{StridedOnDevice,StridedOnHost}, weights::Union{AbstractArray{<:Real},Integer};
    method::Symbol=:independent, logits::Bool=false, temperature::Real=logits, first::Integer=1, stream=nothing,
)
    haskey(CHOOSE_METHODS, method) || throw(ArgumentError("the method must be one of $(keys(CHOOSE_METHODS))"))
    own, (array, population) = library_rng(rng), weights isa Integer ? (nothing, weights) : (weights, 0)
    options = Ref(C.cuplus_choose_options(CHOOSE_METHODS[method], logits, temperature, population, first, (0, 0, 0)))
    queue = queue_for(own, indices, stream, weights)
    with_inputs((array,), (0.0,), queue) do (described,)
        submit(C.cuplus_choose_host, C.cuplus_choose, own, queue, Layout(indices), described, options)
    end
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
