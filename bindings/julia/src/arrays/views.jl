const Ranges = Tuple{Vararg{Union{Int,AbstractRange{Int}}}}

# A view whose type allows gaps. Any other is itself a `DeviceArray`.
const DeviceView{T,N} = SubArray{T,N,<:DeviceArray,<:Ranges}
const OnDevice{T,N} = Union{DeviceArray{T,N},DeviceView{T,N}}

# Arrays with strides that are known to be in host memory. `StridedArray` also holds a `CuArray`.
const Flat{A} = Union{A,Base.FastContiguousSubArray{<:Any,<:Any,<:A}}
const Dense{A} = Union{A,Base.ReshapedArray{<:Any,<:Any,<:Flat{A}}}
const Strided{A} = Union{Dense{A},SubArray{<:Any,<:Any,<:Dense{A},<:Ranges}}
const OnHost = Strided{Union{Array,PinnedArray}}

# Random fills take strides in any order. An adjoint of complex numbers is more than an order.
const Permuted{A} = Union{
    PermutedDimsArray{<:Any,<:Any,<:Any,<:Any,<:A},Transpose{<:Number,<:A},Adjoint{<:Real,<:A},
}
const StridedOnDevice = Union{OnDevice,Permuted{OnDevice}}
const StridedOnHost = Union{OnHost,Permuted{OnHost}}

# `array` with its dimensions in the order that `model` has those of its parent.
permuted_as(model::PermutedDimsArray{T,N,order}, array) where {T,N,order} = PermutedDimsArray(array, order)
permuted_as(model::Union{Adjoint,Transpose}, array) = transpose(array)

iscontiguous(::Union{Array,OwnedArray}) = true

function iscontiguous(array::AbstractArray)
    agrees(n, stride, dense) = n == 1 || stride == dense
    return isempty(array) || all(map(agrees, size(array), strides(array), dense_strides(size(array))))
end

islive(v::DeviceView) = islive(parent(v))
default_stream(v::Union{DeviceView,Permuted{OnDevice}}) = default_stream(parent(v))

# The stream of the device arrays among `arguments`, or `nothing` if there is none.
@inline function common_stream(arguments::Vararg{Any,N}) where {N}
    streams = map(default_stream, filter(argument -> argument isa StridedOnDevice, arguments))
    isempty(streams) && return nothing
    all(==(first(streams)), streams) ||
        throw(ArgumentError("the arguments were made on different streams, so name a `stream`"))
    return first(streams)
end

function Base.view(d::DeviceArray, indices::Vararg{Any,N}) where {N}
    v = invoke(view, Tuple{AbstractArray,Vararg{Any,N}}, d, map(as_int, indices)...)
    return v isa Base.FastContiguousSubArray ? reshape(v, size(v)) : v
end

as_int(index) = index isa AbstractRange{<:Base.BitInteger} ? map(Int, index) : index

function Base.reshape(array::OnDevice, dims::Dims)
    prod(dims) == length(array) ||
        throw(DimensionMismatch("cannot reshape $(length(array)) elements to $dims"))
    iscontiguous(array) || throw(ArgumentError("a view with gaps cannot be reshaped; `copy` it first"))
    whole = parent(array)
    return borrow(something(whole.lender, whole), pointer(array), dims, whole.stream)
end
