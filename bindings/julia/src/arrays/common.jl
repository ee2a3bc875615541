# What device and pinned arrays share.

const OwnedArray{T,N} = Union{DeviceArray{T,N},PinnedArray{T,N}}

for A in (:DeviceArray, :PinnedArray)
    @eval begin
        function $A{T,N}(::UndefInitializer, dims::Vararg{Integer,N}; options...) where {T,N}
            return $A{T,N}(undef, dims; options...)
        end
        function $A{T}(::UndefInitializer, dims::NTuple{N,Integer}; options...) where {T,N}
            return $A{T,N}(undef, dims; options...)
        end
        function $A{T}(::UndefInitializer, dims::Integer...; options...) where {T}
            return $A{T}(undef, dims; options...)
        end
        function $A{T,N}(source::AbstractArray{<:Any,N}; options...) where {T,N}
            dense = source isa Union{OnDevice,StridedArray} ? source : Array(source)
            return copyto!($A{T,N}(undef, size(source); options...), dense)
        end
        $A{T}(source::AbstractArray; options...) where {T} = $A{T,ndims(source)}(source; options...)
        $A(source::AbstractArray; options...) = $A{eltype(source)}(source; options...)

        Base.elsize(::Type{<:$A{T}}) where {T} = element_bytes(T)
        Base.IndexStyle(::Type{<:$A}) = IndexLinear()
        Base.unsafe_convert(::Type{Ptr{T}}, array::$A{T}) where {T} = handle(array)
    end
end

Base.size(array::OwnedArray) = array.dims
Base.sizeof(array::OwnedArray) = length(array) * element_bytes(eltype(array))
Base.strides(d::DeviceArray) = dense_strides(size(d))

dense_strides(dims::Tuple) = Base.front(cumprod((1, dims...)))

# Precompilation keeps an array, and sets its pointer to NULL.
has_memory(array::OwnedArray) = array.live && (array.handle != C_NULL || sizeof(array) == 0)

islive(p::PinnedArray) = has_memory(p)
islive(d::DeviceArray) = has_memory(d) && (d.lender isa Union{Nothing,Base.RefValue{Any}} || islive(d.lender)::Bool)

free!(array::OwnedArray) = check(dispose(array))

Base.copy(p::PinnedArray) = PinnedArray(p)

function Base.deepcopy_internal(array::OwnedArray, seen::IdDict)
    return get!(() -> copy(array), seen, array)::typeof(array)
end
