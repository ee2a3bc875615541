const Extent = Union{Integer,Tuple{Vararg{Integer}}}

# The distance between elements, which for a type such as a 24-bit integer is more than its size.
element_bytes(::Type{T}) where {T} = Base.elsize(Vector{T})

function byte_count(::Type{T}, dims::Tuple{Vararg{Integer}})::Int where {T}
    isbitstype(T) || throw(ArgumentError("the element type must be plain data, and is $T"))
    lengths = map(n -> in_range(Int, n, "a count or dimension"), dims)
    prod(float, lengths; init=element_bytes(T)) < typemax(Int) ||
        throw(ArgumentError("the size of $(join(dims, '×')) of $T overflows"))
    return prod(lengths; init=element_bytes(T))
end

# After a failure for lack of memory, collects young garbage and retries, and then all garbage.
function allocate(call::F, bytes::Int, stream::Stream)::Ptr{Cvoid} where {F}
    out = Ref(C_NULL)
    status = call(out, bytes, stream)
    for full in (false, true)
        status == C.CUPLUS_ERROR_OUT_OF_MEMORY || break
        GC.gc(full)
        status = call(out, bytes, stream)
    end
    check(status)
    return out[]
end

# The collector sees only an array's small header. Where the data is in host memory, the kernel may
# kill the process before any allocation fails, so growth must bring on collections too.
const ARRAY_BYTES = Threads.Atomic{Int}(0)
const COLLECT_AT = Threads.Atomic{Int}(0)

function allocate_array(call::F, bytes::Int, stream::Stream)::Ptr{Cvoid} where {F}
    ARRAY_BYTES[] > COLLECT_AT[] && collect_after_growth()
    address = allocate(call, bytes, stream)
    Threads.atomic_add!(ARRAY_BYTES, bytes)
    return address
end

function free_array(call::F, address::Ptr, bytes::Int)::C.cuplus_status where {F}
    Threads.atomic_sub!(ARRAY_BYTES, bytes)
    return call(address)
end

@noinline function collect_after_growth()
    step = Int(Sys.total_memory() ÷ 8)
    for full in (false, true)
        ARRAY_BYTES[] > max(step, COLLECT_AT[] - step ÷ 2) && GC.gc(full)
    end
    COLLECT_AT[] = ARRAY_BYTES[] + step
    return nothing
end
