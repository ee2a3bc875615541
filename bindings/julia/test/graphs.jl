using CuPlus: DeviceRNG, capture, launch

@testset "replays continue the sequence" begin
    stream, twin = Stream(), RNG(3; position=5)
    rng, d = DeviceRNG(twin; stream), DeviceArray(zeros(4, 6); stream)
    dice, host = DeviceArray{Int}(undef, 7; stream), PinnedArray(zeros(4, 6))
    graph = capture(stream) do
        fill!(d, 9)
        randn!(rng, view(d, 2:3, :))
        rand!(rng, dice, 1:6)
        copyto!(host, d; async=true)
    end
    @test iszero(Array(d)) && RNG(rng) == twin
    for _ in 1:3
        launch(graph)
        synchronize(stream)
        @test host == [fill(9, 1, 6); randn(twin, 2, 6); fill(9, 1, 6)]
        @test dice == rand(twin, 1:6, 7)
    end
    @test RNG(rng) == RNG(copy(rng)) == twin
    copy!(rng, RNG(8))
    launch(graph)
    @test view(d, 2:3, :) == randn(RNG(8), 2, 6)
    @test_throws "belongs to one process" serialize(IOBuffer(), graph)
    free!(graph)
    @test_throws "the Graph was freed" launch(graph)
end

@testset "a graph records a fill with a long element" begin
    stream = Stream()
    d = DeviceArray(fill((0, 0, 0), 5); stream)
    launch(capture(() -> fill!(d, (1, 2, 3)), stream))
    @test d == fill((1, 2, 3), 5)
end

@testset "a capture that throws is discarded" begin
    stream = Stream()
    d = DeviceArray([1.0]; stream)
    @test status_of(() -> capture(() -> rand!(RNG(1), fill!(d, 2)), stream)) == :unsupported
    @test d == [1] && default_stream() != stream
end

@testset "a generator on the device serves only device arrays" begin
    rng, d = DeviceRNG(RNG(1)), DeviceArray{Float32}(undef, 4)
    for use in (
        () -> rand(rng), () -> randn(rng, 2), () -> rand(rng, 1:6), () -> rand(rng, UInt8),
        () -> rand!(rng, d, CuPlus.poisson(1)),
    )
        @test_throws "only fills device arrays" use()
    end
    @test_throws "different streams" rand!(rng, DeviceArray{Float32}(undef, 4; stream=Stream()))
    @test rand!(rng, d) == rand(RNG(1), Float32, 4)
end
