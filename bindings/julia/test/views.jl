numbered(dims...) = collect(reshape(Int32(1):Int32(prod(dims)), dims))

@testset "contiguous views and reshapes share memory" begin
    d = DeviceArray(numbered(3, 4); stream=Stream())
    column, wide = view(d, :, 2), reshape(d, 2, :)
    @test column isa DeviceArray{Int32,1} && wide isa DeviceArray{Int32,2}
    @test default_stream(column) === default_stream(d)
    @test pointer(column) == pointer(d, 4)
    fill!(column, 0)
    copyto!(view(vec(wide), 11:12), [-1, -2])
    @test d == [1 0 7 10; 2 0 8 -1; 3 0 9 -2]
    @test Array(view(d, 2, 3)) == fill(8)
    @test Array(view(d, :, 5:4)) == zeros(3, 0)
    @test reshape(view(d, 1:3, 3:3), 1, 3) == [7 8 9]
    @test CuPlus.record_use(view(d, 1:2, 2:3), default_stream()) === nothing
    @test_throws BoundsError view(d, :, 5)
    @test_throws DimensionMismatch reshape(d, 5, 2)
    @test_throws "with gaps" vec(view(d, 1:2, :))
end

@testset "a view takes ranges of $T" for T in (Int32, UInt8, UInt64)
    d = DeviceArray(numbered(3, 4))
    fill!(view(d, :, T(2):T(3)), 0)
    @test view(d, T(2):T(2), T(1):T(2):T(3)) == [2 0]
    @test randn!(RNG(1), view(DeviceArray(zeros(2, 3)), T(1), T(1):T(2))) == randn(RNG(1), 2)
end

@testset "a reversed view is set and copied in few calls" begin
    # Allocations stand for calls, since `foreach_block` makes some for each.
    calls(n) = (v = view(DeviceArray(numbered(n)), n:-1:1); @allocations copyto!(fill!(v, 1), Array(v)))
    calls(10)
    @test calls(10_000) < 2 * calls(10)
end

@noinline view_of_dropped_array() = view(reshape(DeviceArray(numbered(250)), 10, 25), :, 2)

@testset "a view keeps its array, and ends with it" begin
    before = live_bytes()
    kept = view_of_dropped_array()
    @test live_bytes() == before + 1000
    @test kept == 11:20

    d = DeviceArray(numbered(4, 4))
    free!(view(d, :, 1))
    @test d == numbered(4, 4)
    views = (vec(view(d, :, 2:3)), view(d, 1:2, :))
    free!(d)
    for v in views
        @test_throws "the DeviceArray was freed" Array(v)
        @test endswith(repr(v), "(freed)")
    end
end

@testset "a view with gaps at $indices" for indices in (
    (2:4, 2:3, 2:2), (2:2, 1:4, 1:3), (1:5, 2:3, 1:3), (2:3, 1:2:3, 1:2:3), (1:2:5, 1:4, 2:3),
    (5:-2:1, 4:-1:3, 1:2), (2:1, 1:4, 1:3),
)
    indices = map(StepRange{Int,Int}, indices)
    host = numbered(5, 4, 3)
    d = DeviceArray(host)
    ours, theirs = view(d, indices...), view(host, indices...)
    @test Array(ours) == Array(copy(ours)) == theirs
    @test repr(ours) == "DeviceArray($(repr(collect(theirs))))"
    n = length(theirs)
    other = -numbered(n)
    for change in (
        v -> fill!(v, 77), v -> copyto!(v, other),
        v -> copyto!(v, 2, other, 1, max(n - 2, 0)),
    )
        change(ours)
        change(theirs)
        @test d == host
    end
    @test copyto!(zero(other), 1, ours, 2, max(n - 1, 0)) == copyto!(zero(other), 1, theirs, 2, max(n - 1, 0))
end

@testset "copies between blocks" begin
    host = numbered(6, 6)
    d, other = DeviceArray(host), DeviceArray(zero(host))
    copyto!(view(other, 1:2, 1:3), view(d, 4:5, 3:5))
    copyto!(view(other, 4:6, 5:6), view(d, 1:2, 1:3))
    copyto!(view(other, 5:6, 1:2), view(host, 3:4, 5:6))
    expected = zero(host)
    expected[1:2, 1:3], expected[5:6, 1:2] = host[4:5, 3:5], host[3:4, 5:6]
    expected[4:6, 5:6] = reshape(host[1:2, 1:3], 3, 2)
    @test other == expected

    # These overlap.
    copyto!(view(d, 2:5, 2:5), view(d, 1:4, 1:4))
    host[2:5, 2:5] = host[1:4, 1:4]
    @test d == host

    pinned = PinnedArray(zero(host))
    copyto!(view(pinned, 2:3, :), view(d, 5:6, :); async=true)
    synchronize()
    @test pinned[2:3, :] == host[5:6, :] && iszero(pinned[[1, 4, 5, 6], :])
end

# Stand-ins for CUDA.jl's `CuPtr` and `CuArray`.
primitive type ForeignPtr{T} 64 end
Base.eltype(::Type{ForeignPtr{T}}) where {T} = T

mutable struct ForeignMatrix <: DenseMatrix{Int32}
    memory::DeviceArray{Int32,2}
end

Base.size(matrix::ForeignMatrix) = size(matrix.memory)
Base.pointer(matrix::ForeignMatrix) = reinterpret(ForeignPtr{Int32}, pointer(matrix.memory))

@noinline wrap_dropped_matrix() = unsafe_wrap(DeviceArray, ForeignMatrix(DeviceArray(numbered(2, 3))))

@testset "unsafe_wrap" begin
    ptr = cuda_malloc(Int32, 6)
    wrapped = copyto!(unsafe_wrap(DeviceArray, ptr, (2, 3)), 1:6)
    @test unsafe_wrap(DeviceArray{Int32}, Ptr{Cvoid}(ptr), 4) == 1:4
    @test unsafe_wrap(DeviceArray, reinterpret(ForeignPtr{Int32}, ptr), 6) == 1:6
    @test status_of(() -> Array(unsafe_wrap(DeviceArray, ptr, 1 << 10))) == :out_of_bounds
    @test_throws "name the element type" unsafe_wrap(DeviceArray, Ptr{Cvoid}(ptr), 1)
    @test_throws "host memory" unsafe_wrap(DeviceArray, [1])
    free!(wrapped)
    @test cuda_free(ptr) === nothing

    before = live_bytes()
    wrapped = wrap_dropped_matrix()
    @test live_bytes() == before + 24
    @test wrapped == numbered(2, 3)
end
