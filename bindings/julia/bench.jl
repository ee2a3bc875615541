# Prints the tables of the manual's section on speed. The two sides of each row take turns in one process.
# Usage: julia --project bench.jl TIMING [calls | generators | draws]
# TIMING is ../c/timing.c built as a shared library.

using CuPlus, Libdl, Random

const LARGE_BYTES = 256 << 20
const SMALL_COUNT = 1024
const SECONDS_A_CASE = 0.7
const LEAST_ROUNDS = 5

# Each of these mirrors its namesake in timing.c, and gives the seconds that one call takes.

function time_randn_f32(d::DeviceArray{Float32}, calls::Int)::Float64
    rng, start = CuPlus.RNG(1), time_ns()
    for _ in 1:calls
        randn!(rng, d)
    end
    CuPlus.synchronize()
    return (time_ns() - start) / 1e9 / calls
end

function time_memcpy(dst::AbstractArray, src::AbstractArray)::Float64
    start = time_ns()
    copyto!(dst, src)
    return (time_ns() - start) / 1e9
end

function time_stream_query(stream::CuPlus.Stream, calls::Int)::Float64
    start = time_ns()
    for _ in 1:calls
        CuPlus.isdone(stream)
    end
    return (time_ns() - start) / 1e9 / calls
end

function time_malloc_free(bytes::Int, calls::Int)::Float64
    start = time_ns()
    for _ in 1:calls
        CuPlus.free!(DeviceArray{UInt8}(undef, bytes))
    end
    return (time_ns() - start) / 1e9 / calls
end

function time_launch_n(kernel::CuPlus.Kernel, dst::DeviceArray, src::DeviceArray, calls::Int)::Float64
    start = time_ns()
    for _ in 1:calls
        CuPlus.launch(kernel, dst, src, 32; n=32)
    end
    CuPlus.synchronize()
    return (time_ns() - start) / 1e9 / calls
end

function c_launch_n(timing::Ptr{Cvoid}, kernel::CuPlus.Kernel, dst, src, calls::Int)::Float64
    entry, args = dlsym(timing, :time_launch_n), CuPlus.describe.(Any[dst, src, UInt64(32)])
    return GC.@preserve dst src @ccall $entry(
        kernel::UInt64, 32::Csize_t, args::Ptr{CuPlus.C.cuplus_arg}, 3::Csize_t, calls::Cint)::Float64
end

function c_malloc_free(timing::Ptr{Cvoid}, bytes::Int, calls::Int)::Float64
    entry = dlsym(timing, :time_malloc_free)
    return @ccall $entry(bytes::Csize_t, calls::Cint)::Float64
end

function c_randn_f32(timing::Ptr{Cvoid}, d::DeviceArray{Float32}, calls::Int)::Float64
    entry = dlsym(timing, :time_randn_f32)
    return @ccall $entry(d::Ptr{Float32}, length(d)::Csize_t, calls::Cint)::Float64
end

function c_memcpy(timing::Ptr{Cvoid}, dst::AbstractArray, src::AbstractArray)::Float64
    entry = dlsym(timing, :time_memcpy)
    return @ccall $entry(dst::Ptr{Cvoid}, src::Ptr{Cvoid}, sizeof(src)::Csize_t, 1::Cint)::Float64
end

function c_stream_query(timing::Ptr{Cvoid}, stream::CuPlus.Stream, calls::Int)::Float64
    entry = dlsym(timing, :time_stream_query)
    return @ccall $entry(stream::UInt64, calls::Cint)::Float64
end

# Gives both times of the round whose difference is the median. A GPU's launches vary by more than
# the binding adds, so each side's own best or middle round would not compare.
function race(@nospecialize(c), @nospecialize(julia))::Vector{Float64}
    sides, rounds = Any[c, julia], Vector{Float64}[]
    foreach(side -> side(), sides)
    stop = time() + SECONDS_A_CASE
    while length(rounds) < LEAST_ROUNDS || time() < stop
        seconds = zeros(2)
        for index in (iseven(length(rounds)) ? (1, 2) : (2, 1))
            seconds[index] = sides[index]()
            seconds[index] >= 0 || error("the C side failed: ", CuPlus.last_message())
        end
        push!(rounds, seconds)
    end
    return partialsort!(rounds, cld(length(rounds), 2); by=seconds -> seconds[2] - seconds[1])
end

function print_small(name::String, (c, julia)::Vector{Float64})
    println("| $name | $(round(Int, (julia - c) * 1e9)) ns |")
end

function print_large(name::String, (c, julia)::Vector{Float64})
    println("| $name | $(round(100 * (julia / c - 1); digits=1) + 0.0)% |")
end

function calls(timing::Ptr{Cvoid})
    small = DeviceArray{Float32}(undef, SMALL_COUNT)
    large = DeviceArray{Float32}(undef, LARGE_BYTES ÷ sizeof(Float32))
    host, stream = ones(Float32, length(large)), CuPlus.Stream()

    println("| Call | More than from C |\n|---|---|")
    print_small("4 KiB normal fill",
        race(() -> c_randn_f32(timing, small, 200), () -> time_randn_f32(small, 200)))
    print_small("stream query",
        race(() -> c_stream_query(timing, stream, 1000), () -> time_stream_query(stream, 1000)))
    print_small("make and free an array",
        race(() -> c_malloc_free(timing, 4096, 1000), () -> time_malloc_free(4096, 1000)))
    if CuPlus.backend() == :cuda
        kernel = CuPlus.Kernel(CuPlus.load_module_file(joinpath(@__DIR__, "test/kernels.ptx")), :copy_bytes)
        print_small("launch with three arguments", race(
            () -> c_launch_n(timing, kernel, small, large, 200),
            () -> time_launch_n(kernel, small, large, 200)))
    end
    print_large("256 MiB normal fill",
        race(() -> c_randn_f32(timing, large, 1), () -> time_randn_f32(large, 1)))
    print_large("256 MiB upload",
        race(() -> c_memcpy(timing, large, host), () -> time_memcpy(large, host)))
    print_large("256 MiB download",
        race(() -> c_memcpy(timing, host, large), () -> time_memcpy(host, large)))
end

# These give the seconds for one value.

time_array(fill::F, rng::AbstractRNG, array::Vector) where {F} = @elapsed(fill(rng, array)) / length(array)

const TOTAL = Ref(0.0)

function time_scalars(draw::F, rng::AbstractRNG)::Float64 where {F}
    total, calls = 0.0, 10^6
    seconds = @elapsed for _ in 1:calls
        total += draw(rng)
    end
    TOTAL[] = total
    return seconds / calls
end

function print_draws(time, name::String)
    theirs, ours = Xoshiro(1), CuPlus.RNG(1)
    seconds = race(() -> time(theirs), () -> time(ours))
    xoshiro, cuplus, ratio = round.([seconds .* 1e9; seconds[1] / seconds[2]]; sigdigits=3)
    println("| $name | $xoshiro ns | $cuplus ns | $(ratio)× |")
end

function generators(::Ptr{Cvoid})
    singles, doubles = zeros(Float32, 1 << 22), zeros(1 << 22)
    println("| One value, on one thread | `Xoshiro` | `CuPlus.RNG` | Speed |\n|---|---|---|---|")
    print_draws(rng -> time_array(randn!, rng, singles), "`randn!` of 2^22 `Float32`")
    print_draws(rng -> time_array(randn!, rng, doubles), "`randn!` of 2^22 `Float64`")
    print_draws(rng -> time_array(rand!, rng, singles), "`rand!` of 2^22 `Float32`")
    print_draws(rng -> time_scalars(randn, rng), "`randn(rng)` in a loop")
    print_draws(rng -> time_scalars(rand, rng), "`rand(rng)` in a loop")
    print_draws(rng -> time_scalars(rng -> rand(rng, 1:6), rng), "`rand(rng, 1:6)` in a loop")
end

# As `TIME_HEADER` in timing.c: the parameters may depend on the call's number, from 0.
function time_draws(draw::F, rng::CuPlus.RNG, calls::Int)::Float64 where {F}
    total = 0.0
    seconds = @elapsed for i in 0:calls-1
        total += draw(rng, i)
    end
    TOTAL[] = total
    return seconds / calls
end

function draws(timing::Ptr{Cvoid})
    rng, three, calls, missed = CuPlus.RNG(1), zeros(3), 2000, String[]
    println("| Draw | Time | More than the header's draws in C |\n|---|---|---|")
    # A normal and an integer may take 30 ns where the header takes 20.
    for (name, in_c, most_added, draw) in (
        ("a normal with a new mean", :normal, 10, (rng, i) -> rand(rng, CuPlus.normal(i, 1))),
        ("an integer of a new range", :integer, 10, (rng, i) -> rand(rng, Int32(0):i % Int32)),
        ("a gamma with a new shape", :gamma, 40, (rng, i) -> rand(rng, CuPlus.gamma(1 + i * 1e-3, 1))),
        ("a Poisson with a new mean", :poisson, 40, (rng, i) -> rand(rng, CuPlus.poisson(Int32, i * 1e-2))),
        ("`randn!` of 3", :three_normals, 40, (rng, _) -> randn!(rng, three)[1]),
        ("`child`", :child, 40, (rng, i) -> CuPlus.child(rng, i).seed),
    )
        entry = dlsym(timing, "time_header_$in_c")
        seconds = race(() -> @ccall($entry(calls::Cint)::Float64), () -> time_draws(draw, rng, calls))
        julia, added = round.(Int, (seconds[2], seconds[2] - seconds[1]) .* 1e9)
        println("| $name | $julia ns | $added ns |")
        added <= most_added || push!(missed, "$name may add $most_added ns")
    end
    println(stderr, isempty(missed) ? "The draws meet their targets." : "Missed: $(join(missed, "; ")).")
end

function load_timing(path::String)::Ptr{Cvoid}
    # With the library loaded first, the loader gives timing.c the same copy.
    library, timing = CuPlus.C.library(), dlopen(abspath(path))
    dlsym(timing, :cuplus_version) == dlsym(library, :cuplus_version) || error("$path uses another copy of libcuplus")
    return timing
end

const TABLES = (; calls, generators, draws)

if length(ARGS) == 1 && isfile(ARGS[1])
    device = CuPlus.properties(CuPlus.device()).name
    println("With Julia $VERSION on $device, and $(Sys.CPU_THREADS) cores of $(Sys.cpu_info()[1].model):")
    # The library reads its number of threads once, so each table gets a process.
    for name in keys(TABLES)
        println()
        flush(stdout)
        run(`$(Base.julia_cmd()) --project=$(Base.active_project()) $(@__FILE__) $(ARGS[1]) $name`)
    end
elseif length(ARGS) == 2 && isfile(ARGS[1]) && haskey(TABLES, Symbol(ARGS[2]))
    ARGS[2] == "generators" && (ENV["CUPLUS_THREADS"] = "1")
    TABLES[Symbol(ARGS[2])](load_timing(ARGS[1]))
else
    println(stderr, "usage: bench.jl TIMING [calls | generators | draws], where TIMING is timing.c as a shared library")
    exit(2)
end
