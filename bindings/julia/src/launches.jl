"""
    CuPlus.launch(kernel, arguments...; n, shared_bytes = 0, stream)
    CuPlus.launch(kernel, arguments...; grid, block, shared_bytes = 0, stream)

Queue a kernel. With `n`, it gets at least that many threads and must ignore the rest. Otherwise
`grid` and `block` are each a number or a tuple of up to three.

An argument is a [`DeviceArray`](@ref), a [`PinnedArray`](@ref), a contiguous view of one, a `Ptr` into
one, or any `isbits` value, which is passed by value. Its size must be the parameter's: a C `int` takes
an `Int32`, not an `Int`. The default `stream` is that of the device arrays, or else the module's.
"""
function launch(
    kernel::Kernel, arguments::Vararg{Any,N};
    n::Union{Integer,Nothing}=nothing,
    grid::Union{Extent,Nothing}=nothing,
    block::Union{Extent,Nothing}=nothing,
    shared_bytes::Integer=0,
    stream::Stream=@something(common_stream(arguments...), unless_freed(kernel.stream)),
) where {N}
    shared = in_range(Csize_t, shared_bytes, "shared_bytes")
    held = map(hold, arguments)
    list = Ref(map(describe, held))
    GC.@preserve held list begin
        start = Ptr{C.cuplus_arg}(pointer_from_objref(list))
        if n !== nothing && grid === block === nothing
            threads = in_range(Csize_t, n, "n")
            check(C.cuplus_kernel_launch_n(kernel, threads, shared, start, N, stream))
        elseif n === nothing && grid !== nothing && block !== nothing
            shape = Ref(C.cuplus_launch_shape(triple(grid), triple(block), shared))
            check(C.cuplus_kernel_launch(kernel, shape, start, N, stream))
        else
            throw(ArgumentError("a launch takes either `n`, or both `grid` and `block`"))
        end
    end
end

function triple(extent::Extent)::NTuple{3,UInt32}
    1 <= length(extent) <= 3 || throw(ArgumentError("$extent must have 1 to 3 dimensions"))
    return ntuple(axis -> in_range(UInt32, get(extent, axis, 1), "a launch's dimension"), Val(3))
end

# Gives what must stay alive during the call. A struct is passed by its address.
hold(argument::Union{Ptr,Float32,Float64,Base.BitInteger64}) = argument

function hold(argument::Union{OnDevice,Strided{PinnedArray}})
    iscontiguous(argument) || throw(ArgumentError(
        "a kernel takes no view with gaps; pass `pointer(view)` and its strides, or a `copy`"))
    return argument
end

function hold(argument::T) where {T}
    isbitstype(T) || throw(ArgumentError(
        "a kernel takes device arrays, pinned arrays, pointers and isbits values, and not $T"))
    return Ref(argument)
end

describe(x::Ptr) = C.cuplus_arg(C.CUPLUS_ARG_POINTER, UInt(x), 0)
describe(x::AbstractArray) = describe(isempty(x) ? C_NULL : pointer(x))

function describe(x::Base.RefValue{T}) where {T}
    return C.cuplus_arg(C.CUPLUS_ARG_STRUCT, UInt(pointer_from_objref(x)), sizeof(T))
end
