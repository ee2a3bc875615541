"""
    PinnedArray{T}(undef, dims...; stream = CuPlus.default_stream())
    PinnedArray(array; stream)
    PinnedArray{T}(array; stream)

A dense array in pinned host memory, uninitialised or copied from `array`. Devices copy it at full
speed and without making the caller wait, and kernels can reach it. `stream` names the device that
pins it. Freeing it waits for the work that uses it.
"""
mutable struct PinnedArray{T,N} <: DenseArray{T,N}
    const handle::Ptr{T}
    const dims::Dims{N}
    # The array whose memory this is, or `nothing` if it is the library's.
    const source::Union{Array,Nothing}
    @atomic live::Bool
end

function PinnedArray{T,N}(
    ::UndefInitializer, dims::NTuple{N,Integer}; stream::Stream=default_stream(),
) where {T,N}
    address = allocate_array(C.cuplus_pinned_malloc, byte_count(T, dims), stream)
    return own(PinnedArray{T,N}(address, dims, nothing, true))
end

"""
    CuPlus.pin(array::Array; stream = CuPlus.default_stream()) -> PinnedArray

Pin the memory of `array` in place, until the result, which shares it, is freed or collected. A
vector must not be resized afterwards.
"""
function pin(array::Array{T,N}; stream::Stream=default_stream()) where {T,N}
    bytes = byte_count(T, size(array))
    # A second array holds on to the memory even if the first is resized.
    source = reshape(array, size(array)..., 1)
    check(C.cuplus_pinned_register(source, bytes, stream))
    return own(PinnedArray{T,N}(bytes == 0 ? C_NULL : pointer(source), size(array), source, true))
end

function release(p::PinnedArray)
    p.source === nothing && return free_array(C.cuplus_pinned_free, p.handle, sizeof(p))
    return GC.@preserve p C.cuplus_pinned_unregister(p.handle)
end

@inline function Base.getindex(p::PinnedArray, index::Int)
    @boundscheck checkbounds(p, index)
    return GC.@preserve p unsafe_load(handle(p), index)
end

@inline function Base.setindex!(p::PinnedArray, value, index::Int)
    @boundscheck checkbounds(p, index)
    GC.@preserve p unsafe_store!(handle(p), value, index)
    return p
end

Base.dataids(p::PinnedArray) = (UInt(p.handle),)
