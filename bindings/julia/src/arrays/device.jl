"""
    DeviceArray{T}(undef, dims...; stream = CuPlus.default_stream())
    DeviceArray(array; stream)
    DeviceArray{T}(array; stream)

A dense array in device memory, uninitialised or copied from `array`. Work on it goes to `stream`
unless a call names another. It is freed when it is collected, or by [`CuPlus.free!`](@ref).

It has no indexing or arithmetic: use `Array(d)`, `copyto!`, `fill!`, `rand!`, `randn!` and
[`CuPlus.launch`](@ref). In a `ccall` it passes as a `Ptr{T}` or a `Ptr{Cvoid}`. `reshape` and a
contiguous `view` give a `DeviceArray` that shares the memory, and keeps it from being collected.
"""
mutable struct DeviceArray{T,N} <: AbstractArray{T,N}
    const handle::Ptr{T}
    const dims::Dims{N}
    const stream::Stream
    # What the memory is borrowed from, in a `Ref` if that is not ours, or `nothing` if this array allocated it.
    const lender::Any
    @atomic live::Bool
end

function DeviceArray{T,N}(
    ::UndefInitializer, dims::NTuple{N,Integer}; stream::Stream=default_stream(),
) where {T,N}
    address = allocate_array(C.cuplus_malloc, byte_count(T, dims), stream)
    return own(DeviceArray{T,N}(address, dims, stream, nothing, true))
end

# An empty array's address could lie past the end of the lender's memory, so it gets none.
function borrow(lender, address::Ptr{T}, dims::NTuple{N,Integer}, stream::Stream) where {T,N}
    return DeviceArray{T,N}(byte_count(T, dims) == 0 ? C_NULL : address, dims, stream, lender, true)
end

function release(d::DeviceArray)
    return d.lender === nothing ? free_array(C.cuplus_free, d.handle, sizeof(d)) : C.CUPLUS_OK
end

default_stream(d::DeviceArray)::Stream = unless_freed(d.stream)

"""
    unsafe_wrap(DeviceArray, array::DenseArray; stream = CuPlus.default_stream())
    unsafe_wrap(DeviceArray, pointer, dims; owner, stream)
    unsafe_wrap(DeviceArray{T}, pointer, dims; owner, stream)

Use device memory that something else owns, such as a `CuArray`, a `CuPtr` or a `Ptr`. The result
never frees it. It keeps `array` or `owner` alive; with no owner, that is the caller's job. Work is in order
with the owner's only if `stream` wraps the owner's stream.
"""
function Base.unsafe_wrap(::Type{DeviceArray}, array::DenseArray{T}; options...) where {T}
    array isa Array && throw(ArgumentError("an Array is host memory; `DeviceArray(array)` copies it"))
    return unsafe_wrap(DeviceArray{T}, pointer(array), size(array); owner=array, options...)
end

function Base.unsafe_wrap(
    A::Type{<:DeviceArray}, pointer, dims::Extent; owner=nothing, stream::Stream=default_stream(),
)
    T = eltype(A === DeviceArray ? pointer : A)
    T === Cvoid && throw(ArgumentError("name the element type, as in `DeviceArray{Float32}`"))
    return borrow(Ref{Any}(owner), reinterpret(Ptr{T}, pointer), Tuple(dims), stream)
end

Base.getindex(::DeviceArray, ::Int) = no_indexing()
Base.setindex!(::DeviceArray, _, ::Int) = no_indexing()

function no_indexing()
    throw(ArgumentError("a DeviceArray cannot be indexed, which this operation needs; " *
                        "use `Array(d)`, or `copyto!` to or from an `Array`"))
end

function Base.similar(d::DeviceArray, ::Type{T}, dims::Dims) where {T}
    return DeviceArray{T}(undef, dims; stream=default_stream(d))
end
