# Tasks wait here and not in the library. A wait there would block the thread, which the holder of
# the lease may need, and before Julia 1.12 it would block every thread's garbage collection.
const WAITERS = Base.Event[]
const WAITERS_LOCK = ReentrantLock()

# Nothing tells us when other code in the process ends a lease.
const POLL_SECONDS = 0.05

"""
    with_device(f; timeout = Inf)

Lease a device of the pool, call `f(device)` or `f()`, wait for the device's stream and end the lease.
Returns what `f` returns.

Within `f`, the device's stream is the task's [`default_stream`](@ref), so new arrays, streams and
modules are on that device, whichever thread runs the task. Tasks that `f` starts do not inherit this:
give them `stream = CuPlus.default_stream(device)`.

Tasks are served in order, and other tasks run while one waits. After `timeout` seconds, a
[`CuPlusError`](@ref) with the status `:timeout` is thrown. A nested call needs a second device.
"""
function with_device(f; timeout::Real=Inf)
    timeout >= 0 || throw(ArgumentError("the timeout must be 0 or more seconds, and is $timeout"))
    device = acquire(Float64(timeout))
    try
        stream = default_stream(device)
        value = task_local_storage(LEASED_STREAM_KEY, stream) do
            applicable(f, device) || !applicable(f) ? f(device) : f()
        end
        synchronize(stream)
        return value
    finally
        check(C.cuplus_device_release(device))
        wake_first_waiter()
    end
end

wake_first_waiter() = @lock WAITERS_LOCK isempty(WAITERS) || notify(first(WAITERS))

function try_acquire()::Union{Device,Nothing}
    ordinal = Ref{Int32}()
    status = C.cuplus_device_acquire(ordinal, 0)
    status == C.CUPLUS_ERROR_TIMEOUT && return nothing
    check(status)
    return Device(ordinal[])
end

function acquire(timeout::Float64)::Device
    start, turn = time_ns(), Base.Event(true)
    # One step under the lock, so that a task which finds a device at once is never in another's way.
    @lock WAITERS_LOCK begin
        device = isempty(WAITERS) ? try_acquire() : nothing
        device === nothing || return device
        push!(WAITERS, turn)
    end
    alarm = Timer(_ -> notify(turn), min(timeout, POLL_SECONDS); interval=POLL_SECONDS)
    try
        while (time_ns() - start) / 1e9 < timeout
            wait(turn)
            device = @lock WAITERS_LOCK first(WAITERS) === turn ? try_acquire() : nothing
            device === nothing || return device
        end
        throw(CuPlusError(:timeout, "no device became free in $timeout s"))
    finally
        close(alarm)
        @lock WAITERS_LOCK filter!(waiter -> waiter !== turn, WAITERS)
        wake_first_waiter()
    end
end
