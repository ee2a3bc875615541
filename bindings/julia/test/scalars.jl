@testset "$one of $T is one sequence for scalars, arrays and device arrays" for (one, fill, T) in [
    [(rand, rand!, T) for T in (Bool, Int8, UInt16, UInt32, Int64, UInt128)]
    [(rand, rand!, T) for T in (Float16, Float32, Float64, ComplexF32)]
    [(randn, randn!, T) for T in (Float16, Float32, Float64, ComplexF64)]
    [(randexp, randexp!, T) for T in (Float16, Float32, Float64)]
]
    a, b, c = (RNG(5; position=3) for _ in 1:3)
    @test [one(a, T) for _ in 1:1500] == one(b, T, 1500) == draw(fill, c, T, 1500)
    @test a == b == c
    @test a.position == 3 + 1500 * (T <: Union{Complex,UInt16,UInt128} ? 2 : 1)
end

@testset "a draw from $S" for S in (1:6, Int32(-3):Int32(3), 0x05:0xff, Int16(1):Int16(9), 'a':'z', (1, 5, 7))
    a, b, c = (RNG(6) for _ in 1:3)
    values = [rand(a, S) for _ in 1:3000]
    @test values == rand(b, S, 3000) == rand!(c, DeviceArray{eltype(S)}(undef, 3000), S)
    @test a == b == c
    @test issetequal(values, S)
end

@testset "a draw depends only on its position, whatever came before" begin
    draws = Any[
        rand, randn, randexp, rng -> rand(rng, Bool), rng -> rand(rng, UInt64), rng -> rand(rng, 1:6),
        rng -> rand(rng, 1:1000), rng -> rand(rng, CuPlus.normal(5, 2)), rng -> randn(rng, Float32),
        rng -> randn(rng, 3), rng -> rand(rng, UInt8), rng -> rand(rng, CuPlus.bernoulli(0.1)),
    ]
    changes = Any[
        rng -> rng.position ÷= 2, rng -> rng.seed += 1, rng -> rng.substream += 1,
        rng -> Random.seed!(rng, 1), rng -> copy!(rng, RNG(2; rng.position)), identity, identity,
    ]
    choices, rng, differences = Xoshiro(1), RNG(1), 0
    for _ in 1:500
        rand(choices, changes)(rng)
        for next in rand(choices, rand(choices, draws, 2), rand(choices, 1:40))
            fresh = RNG(rng.seed; rng.substream, rng.position)
            differences += next(rng) != next(fresh) || rng != fresh
        end
    end
    @test differences == 0
    @test randn(deepcopy(rng)) == randn(copy(rng)) == randn(rng)
end

@testset "a generator that a C call has replaced draws from its new sequence" begin
    rng = RNG(1)
    foreach(_ -> randn(rng), 1:100)
    CuPlus.check(C.cuplus_rng_child_of(rng, rng, 7))
    rng.position = 99
    @test randn(copy(rng)) == randn(rng)
end

@testset "the last values of the sequence" begin
    rng = RNG(1; position=typemax(UInt64) - 10)
    expected = rand(copy(rng), 10)
    @test [rand(rng) for _ in 1:10] == expected
    @test status_of(() -> rand(rng)) == :invalid_argument
    @test_throws ArgumentError randperm(rng, 7)
    @test rng.position == typemax(UInt64)
end

@testset "shuffles are the library's permutations" begin
    rng = RNG(7; position=3)
    order = randperm(rng, 100)
    @test order == rand(RNG(7; position=100), CuPlus.permutation(100; first=0), 100) .+ 1
    @test isperm(order) && rng.position == 200
    words = reshape(string.(1:100), 10, 10)
    @test shuffle(RNG(7; position=100), words) == reshape(words[order], 10, 10)
    @test shuffle(RNG(7; position=1), isodd.(1:100)) == isodd.(order)
    @test shuffle!(RNG(7; position=1), DeviceArray(1:100)) == order
    @test randperm!(RNG(7; position=1), DeviceArray{Int}(undef, 100)) == order
    @test randperm(RNG(7; position=1), Int8(100)) == order
    @test shuffle(rng, []) == randperm(rng, 0) == []
end

@testset "Random's other functions take the generator" begin
    rng = RNG(8)
    @test 400 < count(bitrand(rng, 1000)) < 600
    @test 50 < length(randsubseq(rng, 1:1000, 0.1)) < 150
    @test allunique(randstring(rng) for _ in 1:10)
    @test isperm(randcycle(rng, 50))
    @test allunique(rand(rng, BigFloat, 3)) && allunique(rand(rng, big(1):big(10)^30, 3))
    @test rand(rng, typemax(UInt64)-1:typemax(UInt64)) >= typemax(UInt64) - 1
    @test rand!(copy(rng), zeros(2, 3)') == rand(copy(rng), 3, 2)
    @test rand!(copy(rng), zeros(3), Float32) == rand(copy(rng), Float32, 3)
    @test_throws ArgumentError rand(rng, 1:0)
    @test Random.seed!(rng).seed != Random.seed!(rng, nothing).seed
end

@testset "scalar draws allocate nothing" begin
    total(rng) = sum(_ -> randn(rng) + rand(rng, Float32) + rand(rng, 1:6), 1:10_000) +
                 sum(i -> rand(rng, CuPlus.gamma(i, 1)) + rand(rng, 1:i), 1:100)
    allocated(rng) = @allocated total(rng)
    rng = RNG(1)
    allocated(rng)
    @test allocated(rng) == 0
end

@testset "the host needs no back end" begin
    script = """
        using CuPlus, Random
        rng = CuPlus.RNG(1)
        print(randn(rng), rand(rng, 2), rand(rng, CuPlus.categorical([1, 2]; first=1)), randperm(rng, 3))
        print(occursin("libcuda", read("/proc/self/maps", String)))
        """
    rng = RNG(1)
    values = string(randn(rng), rand(rng, 2), rand(rng, CuPlus.categorical([1, 2]; first=1)), randperm(rng, 3))
    @test output_of(script, "CUPLUS_BACKEND" => "cuda") == values * "false"
end
