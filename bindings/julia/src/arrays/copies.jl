for Dst in (OnDevice, AbstractArray), Src in (OnDevice, AbstractArray)
    OnDevice in (Dst, Src) || continue
    @eval begin
        function Base.copyto!(dst::$Dst, src::$Src; options...)
            return transfer!(dst, firstindex(dst), src, firstindex(src), length(src); options...)
        end
        function Base.copyto!(
            dst::$Dst, to::Integer, src::$Src, from::Integer, n::Integer; options...,
        )
            return transfer!(dst, Int(to), src, Int(from), Int(n); options...)
        end
        Base.:(==)(a::$Dst, b::$Src) = axes(a) == axes(b) && on_host(a) == on_host(b)
        Base.isequal(a::$Dst, b::$Src) = axes(a) == axes(b) && isequal(on_host(a), on_host(b))
    end
end

# Settles an ambiguity with a method of Base.
Base.copyto!(dst::PermutedDimsArray, src::OnDevice) = copyto!(dst, Array(src))
Base.copyto!(dst::PermutedDimsArray{T,N}, src::OnDevice{T,N}) where {T,N} = copyto!(dst, Array(src))

Base.Array{T,N}(d::OnDevice{<:Any,N}) where {T,N} = copyto!(Array{T,N}(undef, size(d)), d)
Base.collect(d::OnDevice) = Array(d)
Base.copy(d::OnDevice) = copyto!(similar(d), d)
Base.hash(d::OnDevice, salt::UInt) = hash(Array(d), salt)

on_host(array::AbstractArray) = array isa OnDevice ? Array(array) : array
on_host(array::Permuted{OnDevice}) = permuted_as(array, Array(parent(array)))

"""
    copyto!(dst, src; stream, async = false) -> dst
    copyto!(dst, to, src, from, n; stream, async = false) -> dst

Copy to, from or between [`DeviceArray`](@ref)s and their views by ranges, after the earlier work of
`stream`. Where none is named, the copy follows the work on each array's own stream. A host array of
another element type, or whose columns are not runs of memory, goes through a temporary one.

The copy is done on return. With `async = true` it is only queued if the memory is the device's or
pinned, which must then be left alone until the stream has reached it.
"""
Base.copyto!(::DeviceArray, ::AbstractArray)

function transfer!(
    dst::AbstractArray, to::Int, src::AbstractArray, from::Int, n::Int;
    stream::Stream=copy_stream(dst, src), async::Bool=false,
)
    in_range(Int, n, "the number of elements")
    checkbounds(dst, to:widen(to)+n-1)
    checkbounds(src, from:widen(from)+n-1)
    alike = eltype(dst) == eltype(src)
    if !(src isa OnDevice || alike && copies_directly(src, n))
        dense = copyto!(Vector{eltype(dst)}(undef, n), 1, src, from, n)
        transfer!(dst, to, dense, 1, n; stream)
    elseif !(dst isa OnDevice || alike && copies_directly(dst, n))
        dense = transfer!(Vector{eltype(src)}(undef, n), 1, src, from, n; stream)
        copyto!(dst, to, dense, 1, n)
    elseif !alike
        throw(ArgumentError("cannot convert $(eltype(src)) to $(eltype(dst)) on the device"))
    elseif iscontiguous(dst) && iscontiguous(src)
        call = async ? C.cuplus_memcpy_async : C.cuplus_memcpy
        bytes = n * element_bytes(eltype(src))
        GC.@preserve dst src check(call(address(dst, to), address(src, from), bytes, stream))
    else
        transfer_with_gaps!(dst, to, src, from, n, stream, async)
    end
    return dst
end

# Whether one call of the library can reach `n` elements of this host array.
function copies_directly(array::AbstractArray, n::Int)::Bool
    array isa StridedArray || return false
    iscontiguous(array) && return true
    return ndims(array) == 2 && n == length(array) && stride(array, 1) == 1 && stride(array, 2) > 0
end

# Blocks serve when each array with gaps is copied whole. Otherwise the elements pass through dense
# memory on the device, as they do where one block could overwrite the source of another.
function transfer_with_gaps!(dst, to::Int, src, from::Int, n::Int, stream::Stream, async::Bool)
    dims = size(iscontiguous(dst) ? src : dst)
    fits(array) = iscontiguous(array) || size(array) == dims && length(array) == n
    bytes = element_bytes(eltype(dst))
    steps(array) = iscontiguous(array) ? dense_strides(dims) .* bytes : byte_strides(array)
    whole = fits(dst) && fits(src)
    if whole && !async && (dst isa OnDevice) != (src isa OnDevice) && min(steps(dst)[1], steps(src)[1]) < 0
        # Each step backwards would be a block of its own, so the host does the reversing.
        shaped(array, first) = iscontiguous(array) ? reshape(view(array, first:first+n-1), dims) : array
        copyto!(selectdim(shaped(dst, to), 1, dims[1]:-1:1), selectdim(shaped(src, from), 1, dims[1]:-1:1); stream)
    elseif whole && isdisjoint(span(dst), span(src))
        call = async ? C.cuplus_memcpy_2d_async : C.cuplus_memcpy_2d
        GC.@preserve dst src foreach_block(bytes, dims, steps(dst), steps(src)) do at, row_bytes, rows, pitches
            target, source = address(dst, to) + at[1], address(src, from) + at[2]
            check(call(target, pitches[1], source, pitches[2], row_bytes, rows, stream))
        end
    else
        gappy = iscontiguous(src) ? dst : src
        dense = DeviceArray{eltype(gappy)}(undef, size(gappy); stream)
        transfer!(dense, 1, gappy, 1, length(gappy); stream, async)
        if gappy === src
            transfer!(dst, to, dense, from, n; stream, async)
        else
            transfer!(dense, to, src, from, n; stream, async)
            transfer!(dst, 1, dense, 1, length(dst); stream, async)
        end
        free!(dense)
    end
    return nothing
end

copy_stream(dst::OnDevice, ::AbstractArray) = default_stream(dst)
copy_stream(::AbstractArray, src::OnDevice) = default_stream(src)

function copy_stream(dst::OnDevice, src::OnDevice)
    default_stream(dst) == default_stream(src) || synchronize(default_stream(src))
    return default_stream(dst)
end
