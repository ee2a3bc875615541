"""
    randperm!(rng::CuPlus.RNG, array) -> array

The library's next whole permutation, plus 1. A permutation of `n` starts at a multiple of `n`, so the
position is first rounded up to one. `randperm`, `shuffle` and `shuffle!` go through this.
"""
function Random.randperm!(rng::RNG, array::Array{<:Integer})
    n = length(array)
    n == 0 && return array
    start = in_range(UInt64, cld(UInt128(rng.position), n) * n, "the position of the permutation")
    rounded = RNG(rng.seed; rng.substream, position=start)
    Random.rand!(rounded, array, permutation(n; first=1))
    copy!(rng, rounded)
    return array
end

function Random.randperm!(rng::AbstractRNG, d::OnDevice{<:Integer})
    return copyto!(d, Random.randperm!(rng, Array{eltype(d)}(undef, size(d))))
end

# The second settles an ambiguity with a method of Random.
for A in (AbstractArray, AbstractArray{Bool})
    @eval function Random.shuffle!(rng::RNG, array::$A)
        values = vec(collect(array))
        return copyto!(array, values[Random.randperm(rng, length(values))])
    end
end
