const MOST_PATTERN_BYTES = 16

"""
    fill!(d::DeviceArray, value; stream) -> d

Queue work on the device that sets every element of an array, or of a view by ranges.
"""
function Base.fill!(d::OnDevice{T}, value; stream::Stream=default_stream(d)) where {T}
    element, bytes = T[value], element_bytes(T)
    if iscontiguous(d) && 0 < bytes <= MOST_PATTERN_BYTES
        check(C.cuplus_memset_pattern(d, element, bytes, length(d), stream))
        return d
    end
    # The order does not matter here, and rising addresses make few blocks.
    steps = abs.(byte_strides(d))
    # The library's patterns are short, so a longer element is set a piece at a time.
    GC.@preserve d element for piece in Iterators.partition(0:bytes-1, MOST_PATTERN_BYTES)
        start, pattern = C_NULL + first(span(d)) + first(piece), pointer(element) + first(piece)
        width = length(piece)
        foreach_block(width, size(d), steps, steps) do (at,), row_bytes, rows, (pitch,)
            check(C.cuplus_memset_pattern_2d(start + at, pitch, pattern, width, row_bytes ÷ width, rows, stream))
        end
    end
    return d
end
