"""
    CuPlus.Stream

A queue of work on one device. Freeing it waits for its work.
"""
mutable struct Stream <: Handle
    const handle::C.cuplus_stream
    const owned::Bool
    @atomic live::Bool
end

# The owners of wrapped streams, by the wrapper's handle. A field of the wrapper would not do: the two could
# then die in one collection, whose finalizers run in any order. A finalizer may take a spin lock.
const STREAM_OWNERS = Dict{C.cuplus_stream,Any}()
const STREAM_OWNERS_LOCK = Threads.SpinLock()

"""
    unsafe_wrap(CuPlus.Stream, owner)
    unsafe_wrap(CuPlus.Stream, native::Ptr; owner)

A stream for another package's, such as a `CuStream`, whose field `handle` is a `CUstream`, or for a bare
`CUstream` or `cudaStream_t`. It keeps `owner` alive. With no owner, free it before destroying `native`.
"""
function Base.unsafe_wrap(::Type{Stream}, native::Ptr; owner=nothing)
    wrapped = GC.@preserve owner result(C.cuplus_stream, C.cuplus_stream_wrap, native)
    @lock STREAM_OWNERS_LOCK STREAM_OWNERS[wrapped] = owner
    return own(Stream(wrapped, true, true))
end

Base.unsafe_wrap(::Type{Stream}, owner) = unsafe_wrap(Stream, owner.handle::Ptr; owner)

function release(stream::Stream)
    status = C.cuplus_stream_destroy(stream.handle)
    @lock STREAM_OWNERS_LOCK delete!(STREAM_OWNERS, stream.handle)
    return status
end

function free!(stream::Stream)
    stream.owned || throw(ArgumentError("a default stream belongs to the library"))
    return check(dispose(stream))
end

Base.:(==)(a::Stream, b::Stream) = a.handle == b.handle
Base.hash(stream::Stream, salt::UInt) = hash(stream.handle, hash(:CuPlusStream, salt))

const LEGACY_STREAM = Stream(0, false, true)
const LEASED_STREAM_KEY = :cuplus_leased_stream

"""
    CuPlus.default_stream()
    CuPlus.default_stream(array)

The stream that is used where none is named. For a task, that is the leased device's within
[`with_device`](@ref), and CUDA's legacy default stream elsewhere. For a [`DeviceArray`](@ref),
it is the stream that the array was made on.
"""
default_stream()::Stream = get(task_local_storage(), LEASED_STREAM_KEY, LEGACY_STREAM)

# A freed stream has finished its work, so what was made on it can go on with the legacy one.
unless_freed(stream::Stream)::Stream = stream.live ? stream : LEGACY_STREAM

"""
    CuPlus.device(stream = CuPlus.default_stream()) -> Device

The device that a stream works on.
"""
function device(stream::Stream=default_stream())::Device
    stream == LEGACY_STREAM && return Device(result(Int32, C.cuplus_device_current))
    return Device(result(Int32, C.cuplus_stream_device, stream))
end
