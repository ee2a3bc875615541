# Where a strided array lies in memory, and how the library's 2-D calls cover it.

byte_strides(array::AbstractArray) = strides(array) .* element_bytes(eltype(array))

address(array::AbstractArray, index::Int) = pointer(array) + (index - 1) * element_bytes(eltype(array))

# The addresses from an array's lowest byte to its highest.
function span(array::AbstractArray)::UnitRange{Int}
    start, reach = Int(pointer(array)), (size(array) .- 1) .* byte_strides(array)
    return start+sum(min.(reach, 0); init=0):start+sum(max.(reach, 0); init=0)+element_bytes(eltype(array))-1
end

# The 2-D calls take rows of adjacent bytes, a fixed pitch apart. This covers two arrays of the size `dims`,
# whose elements have `width` bytes and whose strides in bytes are `a` and `b`, with few such blocks. It calls
# `f(offsets, row_bytes, rows, pitches)` for each, where the pairs are for `a` and `b`.
function foreach_block(f, width::Int, dims::Dims, a::Dims, b::Dims)
    0 in dims && return nothing
    merged = [(n=width, steps=(1, 1))]
    for (n, steps) in zip(dims, zip(a, b))
        inner = merged[end]
        if steps == inner.n .* inner.steps
            merged[end] = (n=inner.n * n, steps=inner.steps)
        elseif n > 1
            push!(merged, (; n, steps))
        end
    end
    row_bytes = popfirst!(merged).n
    push!(merged, (n=1, steps=(row_bytes, row_bytes)))
    rows, pitches = popat!(merged, argmax([all(it.steps .>= row_bytes) * it.n for it in merged]))
    for index in Iterators.product((0:it.n-1 for it in merged)...)
        offsets = reduce(.+, (i .* it.steps for (i, it) in zip(index, merged)); init=(0, 0))
        f(offsets::Dims{2}, row_bytes, rows, pitches)
    end
end
