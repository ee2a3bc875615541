# The functions of julia-CuMatrix's wrapper. They use the checked calls, whose sizes have 64 bits, on
# the legacy default stream as the original did.

const OriginalElement = Union{Float32,Float64,ComplexF32,ComplexF64}

"""
    cuda_info()

Print the CUDA version and a line for each device to the process's standard output.
"""
function cuda_info()
    # This fails where `cuda_info` would, and has a status to throw.
    backend()
    flush(stdout)
    C.cuda_last_error()
    C.cuda_info()
    C.cuda_last_error() == 0 || fail(C.cuplus_status(C.CUPLUS_ERROR_DRIVER))
    Libc.flush_cstdio()
    return nothing
end

"""
    cuda_malloc(T, count) -> Ptr{T}
    cuda_malloc(T, rows, cols)
    cuda_malloc(T, dims)

Allocate device memory, which the caller must give to [`cuda_free`](@ref). If there is none, this
collects garbage and retries before it throws a [`CuPlusError`](@ref).
"""
function cuda_malloc(::Type{T}, dims::Tuple{Vararg{Integer}})::Ptr{T} where {T}
    return allocate(C.cuplus_malloc, byte_count(T, dims), LEGACY_STREAM)
end

cuda_malloc(T::Type, dims::Integer...) = cuda_malloc(T, dims)

"""
    cuda_free(ptr)

Free memory from [`cuda_malloc`](@ref). `C_NULL` is fine, and a second free throws.
"""
cuda_free(ptr::Ptr) = check(C.cuplus_free(ptr))

"""
    mem_device(ptr, matrix)

Copy all of a host array to device memory.
"""
function mem_device(dst::Union{Ptr{T},Ptr{Cvoid}}, src::AbstractArray{T}) where {T}
    copyto!(unsafe_wrap(DeviceArray{T}, dst, size(src); stream=LEGACY_STREAM), src)
    return nothing
end

"""
    mem_host(matrix, ptr)

Fill all of a host array from device memory. The bytes are not converted, whatever `ptr` points to.
"""
function mem_host(dst::AbstractArray{T}, src::Ptr) where {T}
    copyto!(dst, unsafe_wrap(DeviceArray{T}, src, size(dst); stream=LEGACY_STREAM))
    return nothing
end

"""
    mem_copy(dst, src, bytes)

Copy `bytes`, not elements, from device memory to device memory.
"""
function mem_copy(dst::Ptr, src::Ptr, bytes::Integer)
    return check(C.cuplus_memcpy(dst, src, in_range(Int, bytes, "a size"), LEGACY_STREAM))
end

"""
    cuda_rand(ptr, count)

Fill `count` elements of `Float32`, `Float64`, `ComplexF32` or `ComplexF64` from the process-wide
generator, each part uniform in (0, 1).
"""
cuda_rand(ptr::Ptr{<:OriginalElement}, count::Integer) =
    fill_parts(C.cuplus_rand_f32, C.cuplus_rand_f64, ptr, count)

"""
    cuda_randn(ptr, count)

As [`cuda_rand`](@ref), with standard normals. Each part of a complex value has variance 1, as in the
original and unlike in `randn!`.
"""
cuda_randn(ptr::Ptr{<:OriginalElement}, count::Integer) =
    fill_parts(C.cuplus_randn_f32, C.cuplus_randn_f64, ptr, count)

# The original's complex values are pairs of real ones, with no scaling.
function fill_parts(single::F, double::G, ptr::Ptr{T}, count::Integer) where {F,G,T}
    parts = byte_count(T, (count,)) ÷ sizeof(real(T))
    return check((real(T) === Float32 ? single : double)(ptr, parts, C_NULL, LEGACY_STREAM))
end

"""
    cuda_seed(seed)

Restart the process-wide generator of [`cuda_rand`](@ref) and [`cuda_randn`](@ref). It starts from
`CUPLUS_SEED` or 0, so an unseeded script repeats itself, as with the original.
"""
cuda_seed(seed::Integer) = check(C.cuplus_seed(in_range(UInt64, seed, "a seed")))
