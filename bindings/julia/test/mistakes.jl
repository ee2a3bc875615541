# Ordinary calls that would give wrong values unless they were refused.

@testset "a permutation and Sobol points have no single draws" begin
    rng = RNG(1)
    randn(rng, 500)
    for d in (CuPlus.Dist{Int}(C.CUPLUS_DIST_PERMUTATION; integer=(1000,)), CuPlus.sobol(2), CuPlus.sobol_normal(2))
        @test_throws "no single draws" rand(rng, d)
    end
    @test rng.position == 500
end

@testset "no indices count from 0 unless the caller says so" begin
    @test_throws "`first=1`" CuPlus.categorical([1, 2, 3])
    @test_throws "`first=1`" CuPlus.categorical(Int32, [1, 2, 3])
    @test_throws "`first=1`" CuPlus.permutation(3)
end

@testset "a column holds one Sobol point or one shuffle" begin
    @test_throws "needs 2 rows" rand(RNG(1), CuPlus.sobol_normal(2), 1024, 2)
    @test_throws "needs 1 rows" rand(RNG(1), CuPlus.sobol(1), 1024, 2)
    @test_throws "needs 2 rows" rand!(RNG(1), DeviceArray{Float32}(undef, 1024, 2), CuPlus.sobol(2))
    @test_throws "needs 2 rows" rand!(RNG(1), zeros(2, 2), CuPlus.sobol(2); within=(4, 2), at=(1, 1))
    shuffles = CuPlus.Dist{Int}(C.CUPLUS_DIST_PERMUTATION; integer=(10,))
    @test_throws "needs 10 rows" rand(RNG(1), shuffles, 5, 10)
    @test all(isperm, eachcol(rand(RNG(1), shuffles, 10, 5) .+ 1))
    @test vec(rand(RNG(1), CuPlus.sobol(6), 2, 3, 4)) == vec(rand(RNG(1), CuPlus.sobol(6), 6, 4))
end

@testset "Sobol points need the library's generator" begin
    for d in (CuPlus.sobol(2), CuPlus.sobol(2; scrambled=false), CuPlus.sobol_normal(2))
        @test_throws "CuPlus.RNG(" rand(d, 2)
        @test_throws "CuPlus.RNG(" rand(Xoshiro(1), d, 2)
        @test_throws "CuPlus.RNG(" rand!(DeviceArray(zeros(2)), d)
    end
end

@testset "no value is rounded out of its distribution's support" begin
    rng = RNG(1)
    for d in (CuPlus.exponential(20000), CuPlus.gamma(0.2, 1), CuPlus.sobol(2), CuPlus.poisson(10^5), 1:10^5)
        for array in (zeros(Float16, 2, 4096), DeviceArray(zeros(Float16, 2, 4096)))
            @test_throws "Float16 cannot hold" rand!(rng, array, d)
            @test iszero(Array(array))
        end
    end
    @test_throws "Int8 cannot hold" rand!(rng, zeros(Int8, 3), 1000:2000)
    @test_throws "Int64 cannot hold" rand!(rng, zeros(Int, 3), CuPlus.normal(0, 1))
    @test rng.position == 0
    # A Float32 exponential that is too small for Float16.
    values = zeros(Float32, 1 << 20)
    while (randexp!(rng, values); minimum(values) >= 2f0^-25) end
    rng.position -= length(values) - argmin(values) + 1
    @test randexp(copy(rng), Float16) > 0
    @test only(randexp(rng, Float16, 1)) > 0
end

@testset "a generator takes each seed that Xoshiro takes" begin
    seeds = Any[1, -1, -2, big(2)^64, "one", "two", UInt32[1, 2], UInt32[2, 1], UInt64[1, 2, 3, 4]]
    seeded = [Random.seed!(RNG(9; substream=3, position=5), seed) for seed in seeds]
    @test allunique(seeded) && seeded == [RNG(seed; substream=3) for seed in seeds]
    @test RNG(-1).seed == typemax(UInt64)
end

@testset "a generator on the device can be seeded" begin
    rng = CuPlus.DeviceRNG(RNG(9; substream=3, position=5))
    @test Random.seed!(rng, 4) === rng && RNG(rng) == RNG(4; substream=3)
    @test RNG(Random.seed!(rng)) != RNG(Random.seed!(rng, nothing))
end
