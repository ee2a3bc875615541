using CuPlus: DeviceRNG, capture, launch, normal, poisson

@testset "each element gets the draw of its own parameters, in $A from $P" for (A, P) in (
    (Array, Array), (DeviceArray, DeviceArray), (DeviceArray, Array), (Array, DeviceArray),
)
    image, sigmas = Float32[0 1 10; 100 1000 10000], [0.5 0 2]
    rng, twin = RNG(42; position=3), RNG(42; position=3)
    @test rand!(rng, A{Int32}(undef, 2, 3), poisson(P(image))) == [rand(twin, poisson(Int32, x)) for x in image]
    @test rand!(rng, A{Float64}(undef, 2, 3), normal(P([1, 2]), P(sigmas))) ==
          [rand(twin, normal(mean, sigma)) for mean in 1:2, sigma in vec(sigmas)]
    @test rand!(rng, A{Int}(undef, 3), CuPlus.binomial(P([0, 7, 10^12]), 0.25)) ==
          [rand(twin, CuPlus.binomial(trials, 0.25)) for trials in (0, 7, 10^12)]
    @test rng == twin
end

@testset "parameters give the result its size and its place" begin
    means = Float32[1 2; 3 4]
    expected = rand!(RNG(1), similar(means), normal(means, 1))
    @test rand(RNG(1), normal(means, 1))::Matrix{Float32} == expected
    @test rand(RNG(1), normal(DeviceArray(means), 1))::DeviceArray{Float32,2} == expected
    @test rand(RNG(1), normal(means', 0)) == means'
    @test rand(RNG(1), normal(1:3, [0 0])) == [1 1; 2 2; 3 3]
    @test repr(normal(means, 1)) == "CuPlus.Dist{Float32}(normal, mean=2×2 Matrix{Float32}, sigma=1.0)"
    @test status_of(() -> rand(RNG(1), normal(means, 1), 3)) == :invalid_argument
    @test_throws "different streams" rand!(RNG(1), DeviceArray(means), normal(DeviceArray(means; stream=Stream()), 1))
end

@testset "a permuted $A is a destination and a parameter" for A in (Array, DeviceArray)
    array, means = A(zeros(2, 3, 4)), reshape(1.0:24, 4, 2, 3)
    permuted = PermutedDimsArray(array, (3, 1, 2))
    rand!(RNG(1), permuted, normal(means, 0))
    @test permutedims(Array(array), (3, 1, 2)) == means == rand(RNG(1), normal(permuted, 0))
    @test rand!(RNG(1), zeros(4, 2, 3), normal(permuted, 0)) == means
    for source in (Float64, poisson(3), (1.0, 2.0))
        @test rand!(RNG(1), permuted, source) === permuted
        @test permutedims(Array(array), (3, 1, 2)) == rand(RNG(1), source, 4, 2, 3)
    end
end

@testset "the adjoint of $A is a destination, a shard, a parameter and weights" for A in (Array, DeviceArray)
    array, indices = A(zeros(2, 3)), A(zeros(Int, 2, 1))
    randn!(RNG(1), array'; within=(4, 2), at=(2, 1))
    @test Array(array)' == randn(RNG(1), 4, 2)[2:4, :] == rand(RNG(1), normal(array', 0))
    CuPlus.choose!(RNG(1), indices', A([0 0 1; 0 1 0])')
    @test vec(indices) == [3, 2]
end
@testset "a replay reads its parameters again, and a shard has its own" begin
    stream, twin, expected = Stream(), RNG(3), zeros(Float32, 5)
    rng, walk = DeviceRNG(twin; stream), DeviceArray(expected; stream)
    graph = capture(() -> rand!(rng, walk, normal(walk, 1); within=9, at=3), stream)
    for _ in 1:3
        launch(graph)
        expected = rand(twin, normal([0; 0; expected; 0; 0], 1))[3:7]
    end
    @test walk == expected && RNG(rng) == twin
end

@testset "a mark in $A of $T is an exception, and the other elements are written" for (A, T) in (
    (Array, Int), (DeviceArray, Int), (Array, Float32),
)
    rng, counts = RNG(5), A{T}(undef, 3)
    exception = thrown(() -> (rand!(rng, counts, poisson(A([3, NaN, 40]))); synchronize()))
    @test exception isa CuPlusError && occursin(r"Poisson.*mean", exception.message)
    @test counts == [rand(RNG(5), poisson(3)), -1, rand(RNG(5; position=2), poisson(40))]
    @test rng.position == 3
end

@testset "a mark in unsigned counts has all bits set" begin
    rng, counts = RNG(5), zeros(UInt16, 3)
    @test status_of(() -> rand!(rng, counts, poisson([3, NaN, 0]))) == :invalid_argument
    @test counts == [rand(RNG(5), poisson(3)), 0xffff, 0] && rng.position == 3
end

@testset "a column of $A is one vector" for A in (Array, DeviceArray)
    shares = Array(rand!(RNG(1), A{Float64}(undef, 3, 50), CuPlus.dirichlet(A([1.0, 2, 3]))))
    @test all(≈(1), sum(shares; dims=1))
    @test rand(RNG(1), CuPlus.dirichlet([1, 2, 3])) == shares[:, 1]
    @test sum(rand(RNG(1), CuPlus.dirichlet(0.5), 4)) ≈ 1
    @test rand(RNG(1), CuPlus.multinomial(A([7 1000]), A([0.0, 2, 0]))) == [0 0; 7 1000; 0 0]
    @test_throws "name their length" rand(RNG(1), CuPlus.dirichlet(1))
end
