"""
    CuPlusError

A call that the library refused or could not finish. `status` is the C name without its prefix, in
lower case, such as `:out_of_memory` or `:timeout`, and `message` is the library's text.
"""
struct CuPlusError <: Exception
    status::Symbol
    message::String
end

Base.showerror(io::IO, e::CuPlusError) = print(io, "CuPlusError (", e.status, "): ", e.message)

"""
    CuPlus.check(status)

Throw a [`CuPlusError`](@ref) unless `status`, from a function of [`CuPlus.C`](@ref), is success.
The message belongs to the thread, so the task must not yield between that call and this one.
"""
@inline check(status::C.cuplus_status) = status == C.CUPLUS_OK ? nothing : fail(status)

@noinline function fail(status::C.cuplus_status)
    message = last_message()
    name = chopprefix(unsafe_string(C.cuplus_status_name(status)), "CUPLUS_ERROR_")
    throw(CuPlusError(Symbol(lowercase(name)), message))
end

function last_message()::String
    # Allocating can run a finalizer on this thread, whose own failure would replace the message.
    GC.enable_finalizers(false)
    try
        buffer = Vector{UInt8}(undef, C.cuplus_error_message(C_NULL, 0) + 1)
        GC.@preserve buffer C.cuplus_error_message(Ptr{Cchar}(pointer(buffer)), length(buffer))
        return String(resize!(buffer, length(buffer) - 1))
    finally
        GC.enable_finalizers(true)
    end
end

# Makes a call that gives a `T` through its first argument.
@inline function result(::Type{T}, call::F, arguments::Vararg{Any,N}) where {T,F,N}
    out = Ref{T}()
    check(call(out, arguments...))
    return out[]
end

@inline function in_range(::Type{T}, value::Integer, what) where {T<:Integer}
    0 <= value <= typemax(T) || out_of_range(what, value, typemax(T))
    return value % T
end

@noinline function out_of_range(what, value::Integer, most::Integer)
    throw(ArgumentError("$what must be from 0 to $most, and is $value"))
end
