function make_module(call, stream::Stream, arguments...)::DeviceModule
    return own(DeviceModule(result(C.cuplus_module, call, arguments..., stream), stream, true))
end

"""
    CuPlus.load_module(image; stream = CuPlus.default_stream()) -> DeviceModule

Load PTX, a cubin or a fatbin, given as text or as bytes, on the device of `stream`, which must be a GPU.
"""
function load_module(image::AbstractVector{UInt8}; stream::Stream=default_stream())
    return make_module(C.cuplus_module_load, stream, convert(Vector{UInt8}, image), length(image))
end

load_module(ptx::AbstractString; options...) = load_module(codeunits(String(ptx)); options...)

"""
    CuPlus.load_module_file(path; stream = CuPlus.default_stream()) -> DeviceModule

Load a file as [`load_module`](@ref) does.
"""
function load_module_file(path::AbstractString; stream::Stream=default_stream())
    return make_module(C.cuplus_module_load_file, stream, path)
end

"""
    CuPlus.compile_module(source; options = [], stream = CuPlus.default_stream()) -> DeviceModule

Compile CUDA C++ with NVRTC, and load it. The message of a failure has the compiler's log.
"""
function compile_module(
    source::AbstractString; options::Union{AbstractVector,Tuple}=(), stream::Stream=default_stream(),
)
    flags = collect(String, options)
    return make_module(C.cuplus_module_compile, stream, source, flags, length(flags))
end

"""
    CuPlus.Kernel(code::DeviceModule, name)

An entry point for [`launch`](@ref). A C++ name is mangled unless it is `extern "C"`. The kernel keeps
its module loaded.
"""
function Kernel(code::DeviceModule, name::Union{AbstractString,Symbol})
    return own(Kernel(result(C.cuplus_kernel, C.cuplus_kernel_find, code, name), code.stream, true))
end

"""
    CuPlus.variable(code::DeviceModule, name, T, [dims]) -> DeviceArray{T}

A `__device__` or `__constant__` variable, as an array that shares its memory and keeps `code` from being
collected. With no `dims` it is a vector of the variable's size.
"""
function variable(
    code::DeviceModule, name::Union{AbstractString,Symbol}, ::Type{T}, dims::Union{Extent,Nothing}=nothing,
) where {T}
    bytes = Ref{Csize_t}()
    start = result(Ptr{Cvoid}, C.cuplus_module_variable, bytes, code, name)
    shape = Tuple(@something dims bytes[] ÷ max(byte_count(T, ()), 1))
    byte_count(T, shape) == bytes[] ||
        throw(DimensionMismatch("$name has $(bytes[]) bytes, which $(join(shape, '×')) of $T do not"))
    return borrow(code, Ptr{T}(start), shape, code.stream)
end
