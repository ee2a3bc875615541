# Has the library write `array`, each of whose elements is one or more values of `d`.
function generate!(
    rng::LibraryRNG, array::AbstractArray, d::Dist;
    stream::Union{Stream,Nothing}=nothing, within::Union{Extent,Nothing}=nothing,
    at::Union{Extent,CartesianIndex,Nothing}=nothing,
)
    (within === nothing) == (at === nothing) || throw(ArgumentError("a shard takes both `within` and `at`"))
    whole = Dims(Tuple(something(within, size(array))))
    check_columns(d, whole)
    queue = queue_for(rng, array, stream, parameter_arrays(d)...)
    if within === nothing && !(d isa ArrayDist) && iscontiguous(array)
        count = length(array) * (sizeof(eltype(array)) ÷ sizeof(eltype(d)))
        GC.@preserve array d submit(C.cuplus_fill_host, C.cuplus_fill, rng, queue, pointer(array), count, Ref(to_c(d)))
    else
        generate_strided!(rng, array, d, whole, Dims(Tuple(something(at, one.(whole)))), queue)
    end
    return array
end

parameter_arrays(d::Dist) = d isa ArrayDist ? d.extra : NO_ARRAYS

function generate_strided!(rng::LibraryRNG, array, d::Dist{T}, whole::Dims, at::Dims, queue::Tuple) where {T}
    ndims(array) == length(whole) == length(at) ||
        throw(DimensionMismatch("a shard of size $(size(array)) at $at does not fit within $whole"))
    parts = sizeof(eltype(array)) ÷ sizeof(T)
    shape, start = collect(Int64, c_order(whole, parts, parts)), collect(Int64, c_order(at .- 1, parts, 0))
    GC.@preserve d shape start with_inputs(parameter_arrays(d), (d.real..., d.integer...), queue) do arrays
        options = C.cuplus_fill_options(arrays[1:4], arrays[5:6], pointer(shape), pointer(start), (0, 0, 0, 0))
        submit(C.cuplus_fill_array_host, C.cuplus_fill_array, rng, queue, Layout(array, T), Ref(to_c(d)), Ref(options))
    end
end

# For an array that the library cannot write. If it cannot hold the values, `rng` stays where it was.
function generate_on_host!(rng::LibraryRNG, array::AbstractArray{E}, d::Dist{T}; stream=nothing, shard...) where {E,T}
    rng isa RNG || device_only()
    dense, ahead = Array{T}(undef, size(array)), copy(rng)
    function keep(values)
        converted = exactly(E, values, d)
        copy!(rng, ahead)
        store!(array, converted, stream)
    end
    try
        generate!(ahead, dense, d; shard...)
    catch
        # A fill that marks elements has written all of them. A mark has all bits set.
        ahead == rng || keep(E <: Base.BitUnsigned ? replace(dense, -1 => typemax(E)) : dense)
        rethrow()
    end
    keep(dense)
    return array
end

# Rounding could carry a value out of the distribution's support, as to 0 or Inf.
function exactly(::Type{E}, values::Array{T}, d::Dist) where {E,T}
    try
        converted = convert(Array{E}, values)
        (E === T || isequal(converted, values)) && return converted
    catch cause
        cause isa InexactError || rethrow()
    end
    throw(ArgumentError("$E cannot hold these values of CuPlus.$(kind_name(d.kind)) exactly; " *
                        "fill an array of $T, and round its values as suits their use"))
end

store!(array::AbstractArray, dense::Array, _) = copyto!(array, dense)
store!(d::OnDevice, dense::Array, stream) = copyto!(d, dense; stream=@something stream default_stream(d))

function store!(d::Permuted{OnDevice}, dense::Array, stream)
    twin = permuted_as(d, similar(dense, size(parent(d))))
    store!(parent(d), parent(copyto!(twin, dense)), stream)
end
