# How arrays are given to the library's calls that take a `cuplus_array`.

# 0 is none of the library's types.
library_type(::Type) = 0

# Julia 1.10 has no BFloat16 of its own, so a package's is known by its name.
function library_type(::Type{T}) where {T<:AbstractFloat}
    return isprimitivetype(T) && nameof(T) === :BFloat16 ? C.CUPLUS_TYPE_BF16 : 0
end

gives(::Type{Types}, ::Type{T}) where {Types,T} = T <: Types && library_type(T) != 0

# A `cuplus_array` with what it points to. The library's last axis is Julia's first dimension. An element
# that is wider than `T` is several values along one more axis.
mutable struct Layout{N}
    described::C.cuplus_array
    const shape::Dims{N}
    const strides::Dims{N}
    const array::AbstractArray
end

function Layout(array::AbstractArray, ::Type{T}=eltype(array)) where {T}
    parts = sizeof(eltype(array)) ÷ sizeof(T)
    shape, steps = c_order(size(array), parts, parts), c_order(parts .* strides(array), parts, 1)
    layout = Layout(C.cuplus_array(C_NULL, 0, 0, C_NULL, C_NULL), shape, steps, array)
    field(i) = pointer_from_objref(layout) + fieldoffset(typeof(layout), i)
    layout.described = C.cuplus_array(pointer(array), library_type(T), length(shape), field(2), field(3))
    return layout
end

@inline c_order(dims::Tuple, parts::Int, innermost::Int) = reverse(parts == 1 ? dims : (innermost, dims...))

Base.unsafe_convert(P::Type{Ptr{C.cuplus_array}}, layout::Layout) = P(pointer_from_objref(layout))

# The last argument of a call that fills `dst`: its stream on a device, and none on the host.
@inline function queue_for(rng::LibraryRNG, dst::AbstractArray, stream::Union{Stream,Nothing}, inputs...)
    dst isa StridedOnDevice || return rng isa RNG ? () : device_only()
    return (@something(stream, common_stream(dst, rng isa DeviceRNG ? rng.state : nothing, inputs...)),)
end

# Makes the call that suits `queue`, with `arguments` and then the generator.
@inline function submit(on_host::H, on_device::D, rng::LibraryRNG, queue::Tuple, arguments::Vararg{Any,N}) where {H,D,N}
    rng isa DeviceRNG && return check(on_device(arguments..., rng, queue...))
    isempty(queue) && return GC.@preserve rng check(on_host(arguments..., pointer_from_objref(rng)))
    # Of any address but one on the stack, the library asks the driver whether it is device memory.
    copy = Ref(state(rng))
    check(on_device(arguments..., copy, queue...))
    rng.position = copy[].position
end

# An input as the library takes it: where the destination lies, and in a type of the same sort as `Widest`.
# Any other is copied.
function placed(array::AbstractArray{T}, ::Type{Widest}, queue::Tuple) where {T,Widest}
    E = gives(supertype(Widest), T) ? T : Widest
    E === T && array isa (isempty(queue) ? StridedOnHost : StridedOnDevice) && return array
    dense = convert(Array{E}, on_host(array))
    return isempty(queue) ? dense : DeviceArray(dense; stream=only(queue))
end

placed(::Nothing, ::Type, ::Tuple) = nothing

# Runs `call(pointers)`, which has a `cuplus_array` or NULL for each of `inputs`. `widest` has a
# `Float64` for each input of reals, and an `Int64` for each of integers.
function with_inputs(call, inputs::Tuple, widest::Tuple, queue::Tuple)
    arrays = map((array, x) -> placed(array, typeof(x), queue), inputs, widest)
    layouts = map(array -> array === nothing ? C_NULL : Layout(array), arrays)
    try
        GC.@preserve layouts call(map(it -> Base.unsafe_convert(Ptr{C.cuplus_array}, it), layouts))
    finally
        foreach((array, input) -> array isa DeviceArray && array !== input && free!(array), arrays, inputs)
    end
end

# A new array, on the device if one of `inputs` is.
function result_array(::Type{T}, dims::Dims, inputs...; stream=nothing) where {T}
    any(input -> input isa StridedOnDevice, inputs) || return Array{T}(undef, dims)
    return DeviceArray{T}(undef, dims; stream=@something stream common_stream(inputs...))
end
