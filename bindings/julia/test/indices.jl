using CuPlus: DeviceRNG, categorical, child, choose, choose!, permutation

@testset "indices from 1 are C's plus 1" begin
    for make in (first -> categorical([1, 0, 2.5]; first), first -> permutation(Int32, 6; first))
        expected = rand(RNG(1), make(0), 6, 2) .+ 1
        @test rand(RNG(1), make(1), 6, 2) == expected
        @test rand!(RNG(1), DeviceArray{Int}(undef, 6, 2), make(1)) == expected
    end
    @test rand(RNG(1), categorical([0, 0, 1]; first=1)) == 3
    @test_throws "`first=1`" permutation(3; first=2)
    refused = fill(7, 5)
    @test status_of(() -> rand!(RNG(1; position=1), refused, permutation(5; first=1))) == :invalid_argument
    @test refused == fill(7, 5)
end

@testset "choose by the method $method" for method in (:independent, :distinct, :systematic, :stratified)
    weights = Float32[0 1; 5 0; 0 0; 2 3]
    rng = RNG(2)
    indices = choose(rng, weights, 2; method)::Matrix{Int}
    @test indices[:, 1] ⊆ [2, 4] && indices[:, 2] ⊆ [1, 4] && rng.position == 4
    @test choose(RNG(2), DeviceArray(weights), 2; method)::DeviceArray == indices
    @test choose(RNG(2), DeviceArray(weights), 2; method, first=0) == indices .- 1
    @test choose(RNG(2; position=2), [1, 0, 0, 3], 2; method) == indices[:, 2]
    method == :independent || @test sort(choose(rng, 9, 9; method)) == 1:9
end

@testset "choose from logits, a population, and into a view" begin
    @test choose(RNG(1), [10, 30, 20]; logits=true, temperature=1e-30) === 2
    @test choose(RNG(1), [-Inf, -5.0]; logits=true) === 2
    @test choose(RNG(1), 6, 100) == rand(RNG(1), 1:6, 100)
    d = DeviceArray(zeros(Int32, 2, 3))
    choose!(RNG(1), view(d, 2:2, :), [0, 0, 1])
    @test d == [0 0 0; 3 3 3]
    @test choose!(DeviceRNG(RNG(1)), d, DeviceArray([1.0, 2, 3])) == choose!(RNG(1), Array(d), 1:3)
end

@testset "a graph records a choice of indices from 1" begin
    stream = Stream()
    rng = DeviceRNG(RNG(1); stream)
    indices, weights = DeviceArray([0, 0]; stream), DeviceArray([0, 1.0]; stream)
    CuPlus.launch(CuPlus.capture(() -> choose!(rng, indices, weights), stream))
    @test indices == [2, 2]
    @test_throws "`first=1`" rand!(rng, indices, permutation(2; first=1))
end

@testset "a bad column of weights in $A is marked, and a bad call changes nothing" for A in (Array, DeviceArray)
    rng, indices = RNG(1), A(zeros(Int, 2, 2))
    @test status_of(() -> (choose!(rng, indices, A([NaN 0; 1 1])); synchronize())) == :invalid_argument
    @test indices == [-1 2; -1 2]
    @test status_of(() -> choose!(rng, indices, 1; method=:distinct)) == :invalid_argument
    @test_throws "must be one of" choose!(rng, indices, 1; method=:best)
    @test_throws "I32, I64" choose!(rng, A(zeros(UInt32, 2)), 1)
    @test indices == [-1 2; -1 2] && rng.position == 4
end

@testset "children and shuffles are the header's" begin
    with_checkout() do folder
        rng = RNG(42; position=5, substream=7)
        children = [child(rng, key) for key in (0, 3, -1, "abc")]
        lines = ["$(signed(it.seed)) $(signed(it.substream))" for it in children]
        @test all(it -> it.position == 0, children) && child(rng, :abc) == children[4]
        push!(lines, join([randperm(rng, 52) .- 1; rng.position], " "))
        @test lines == readlines(c_program("children", folder))
    end
end
