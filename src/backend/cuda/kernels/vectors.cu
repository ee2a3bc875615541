// The kernel of a family whose values are vectors, which distributions/common/vectors.hpp describes. This is
// compiled once for each, with NAME as its name and DISTRIBUTION as its distribution's generated file.

#include DISTRIBUTION
#include "strided.cuh"

using F = JOIN(family_, NAME, );
using V = Vectors<F>;
constexpr u32 ARRAYS = 1 + F::REALS + F::INTEGERS;

struct Row : RowBase<F> {
    const Place<1, ARRAYS> &place;
    const Arguments &arguments;

    INLINE u64 address(u32 a, u32 j) const { return place.rows[a] + j * place.request.arrays[a].step; }

    INLINE F::Real real(u32 j) const {
        const u32 its_type = place.request.arrays[1].type;
        return (F::Real)(its_type ? load_any_real(address(1, j), its_type) : arguments.real[0]);
    }

    template <u32 N> INLINE void reals(double (&values)[N], u32 j) const {
        const Array &array = place.request.arrays[1];
        const u32 count = length - j;
        const auto read_as = [&](auto stored) {
            CUPLUS_UNROLL
            for (u64 i = 0, at = address(1, j); i < N; i++, at += array.step) values[i] = i < count ? load<decltype(stored)>(at) : 0;
        };
        if (array.type == CUPLUS_AS_F32) return read_as(float());
        if (array.type == CUPLUS_AS_F64) return read_as(double());
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) values[i] = i < count ? arguments.real[0] : 0;
        CUPLUS_NO_UNROLL
        for (u32 i = 0; array.type && i < min(count, N); i++) {
            const double value = real(j + i);
            CUPLUS_UNROLL
            for (u32 k = 0; k < N; k++) values[k] = k == i ? value : values[k];
        }
    }

    INLINE i64 integer() const {
        i64 value = arguments.integer[0];
        if constexpr (F::INTEGERS > 0) read_one(value, place, ARRAYS - 1, 0);
        return value;
    }

    INLINE F::Value get(u32 j) const {
        F::Value value = 0;
        with_type<F::TYPES>(type, [&](auto item) { value = load<typename decltype(item)::Type>(address(0, j)); });
        return value;
    }

    INLINE void set(u32 j, F::Value value) const {
        with_type<F::TYPES>(type, [&](auto item) { store(address(0, j), to_element<typename decltype(item)::Type>(value)); });
    }

    // Whether `count` elements from j on can be moved as whole vectors.
    INLINE bool are_adjacent(u32 j, u32 count) const {
        return place.request.arrays[0].is_dense && j + count <= length && address(0, j) % 16 == 0;
    }

    template <u32 N> INLINE void get(F::Value (&values)[N], u32 j) const {
        if (are_adjacent(j, N)) return read_adjacent<F::Value>(values, address(0, j));
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++) values[i] = j + i < length ? get(j + i) : 0;
    }

    template <u32 N> INLINE void set(u32 j, const F::Value (&values)[N]) const {
        if (are_adjacent(j, N)) return write_adjacent<F::TYPES>(values, type, address(0, j), 0);
        CUPLUS_UNROLL
        for (u32 i = 0; i < N; i++)
            if (j + i < length) set(j + i, values[i]);
    }
};

// The lanes that make one vector.
struct Team {
    u32 lanes, lane;

    // One that lies within a warp need not wait for the block.
    INLINE void meet() const { lanes > 32 ? __syncthreads() : __syncwarp(); }
};

// For steps that only need the root. Lanes exchange their sums, until each has it.
template <class Steps> INLINE void sum_and_finish(Row &row, Team team) {
    using Summary = typename Steps::Summary;
    __shared__ Summary of_warps[MOST_LANES / 32];
    const auto merge_among = [](Summary own, u32 lanes) {
        CUPLUS_NO_UNROLL
        for (u32 bit = 1; bit < lanes; bit *= 2) own = Steps::merge(own, {__shfl_xor_sync(~0u, own.sum, bit), __shfl_xor_sync(~0u, own.power, bit)});
        return own;
    };
    typename Steps::Kept kept;
    Summary sum = merge_among(Steps::summarize(row, team.lane, team.lanes, kept), min(team.lanes, 32u));
    if (team.lanes > 32) {
        if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
        __syncthreads();
        sum = merge_among(of_warps[(threadIdx.x - team.lane) / 32 + (threadIdx.x & (team.lanes / 32 - 1))], team.lanes / 32);
    }
    Steps::start(row, sum);
    Steps::finish(row, team.lane, team.lanes, sum, kept);
}

// For steps that descend, and so need the whole tree.
template <class Steps> INLINE void descend_and_finish(Row &row, Team team, const Request &request) {
    // Each team's tree is a heap: node n has the children 2n and 2n + 1, and the lanes are its leaves.
    __shared__ typename Steps::Summary trees[2 * MOST_LANES];
    __shared__ u32 are_bad[MOST_LANES];
    const u32 lanes = team.lanes, lane = team.lane, first = threadIdx.x - lane;
    typename Steps::Summary *const tree = trees + 2 * first;
    const bool exists = row.place.exists;
    typename Steps::Kept kept = {};
    are_bad[threadIdx.x] = false;
    team.meet();
    tree[lanes + lane] = exists ? Steps::summarize(row, lane, lanes, kept) : typename Steps::Summary();
    if (row.rule) are_bad[first] = true;
    for (u32 nodes = lanes / 2; team.meet(), nodes > 0; nodes /= 2)
        if (lane < nodes) tree[nodes + lane] = Steps::merge(tree[2 * (nodes + lane)], tree[2 * (nodes + lane) + 1]);
    if (lane == 0 && exists && !are_bad[first]) are_bad[first] = row.rule = Steps::start(row, tree[1]);
    team.meet();

    const bool is_good = exists && !are_bad[first];
    for (u32 nodes = 1; nodes < lanes; nodes *= 2, team.meet()) {
        const u32 node = nodes + lane, right_lane = (2 * lane + 1) * (lanes / nodes / 2);
        if (is_good && lane < nodes) Steps::descend(row, tree[node], tree[2 * node], tree[2 * node + 1], right_lane, lanes);
    }
    if (is_good) {
        Steps::finish(row, lane, lanes, tree[lanes + lane], kept);
    } else if (exists) {
        for (u32 j = lane; j < row.length; j += lanes) row.set(j, F::mark());
        if (row.rule) store(request.mark, Mark{request.first_index + row.place.offset + row.bad, F::KIND | row.type << 16, row.rule});
    }
}

template <class Steps> INLINE void fill_vectors(const Request &request, const Arguments &arguments) {
    const u32 lanes = Steps::lanes(request.columns);
    const Team team = {lanes, threadIdx.x & (lanes - 1)};
    const Place<1, ARRAYS> place(request, blockIdx.x * request.steps + (threadIdx.x >> __popc(lanes - 1)), 1);
    wait_for_earlier_kernel();
    // A row past the last is empty.
    Row row = {{place.exists ? request.columns : 0, {}, arguments.type, 0, 0}, place, arguments};
    if constexpr (Steps::DESCENDS) {
        row.rng = generator_of(request.rng, request.device_rng), row.rng.position += place.offset;
        descend_and_finish<Steps>(row, team, request);
    } else {
        sum_and_finish<Steps>(row, team);
    }
    if (request.device_rng) advance_when_done(request.device_rng, request.positions);
}

// A kernel that only divides waits for memory, and needs warps. One that draws needs registers.
KERNEL(JOIN(cuplus_fill_, NAME, _vectors), BOUNDS(MOST_LANES, V::DESCENDS ? 2 : 4), const Request request, const Arguments arguments) {
    fill_vectors<V>(request, arguments);
}
