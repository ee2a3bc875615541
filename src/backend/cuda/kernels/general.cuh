// The kernel that serves any method, with fixed parameters or arrays of them, in any layout.
//
// Each thread makes first tries for an item at a time. If it then retried its own doubtful values, its
// whole warp would wait for the unluckiest lane. So the warp lists them in shared memory, and once it
// has 32, every lane takes one and makes one retry. What is still in doubt goes back on the list.
#pragma once

#include "tries.cuh"


// A warp's doubtful values. All lanes call its functions together.
struct Doubts {
    struct __align__(8) Entry {
        u32 item;
        // The element's place in its item, plus 8 times the number of its next retry. Retry 0 is a first try.
        u32 state;
    };
    // It holds under 32 before an `add`.
    static constexpr u32 CAPACITY = 64;
    Entry *entries;
    u32 count;

    // `lanes` has a bit for each lane that adds its entry.
    INLINE void add(u32 lanes, Entry entry) {
        const u32 lane = 1u << threadIdx.x % 32;
        if (lanes & lane) entries[count + __popc(lanes & (lane - 1))] = entry;
        count += __popc(lanes);
    }

    // Gives each lane an entry, while they last. The barrier also puts the first tries' stores ahead of the retries'.
    INLINE bool take(Entry &entry) {
        const u32 taken = min(count, 32u), lane = threadIdx.x % 32;
        __syncwarp();
        count -= taken;
        if (lane < taken) entry = entries[count + lane];
        __syncwarp();
        return lane < taken;
    }
};

// Philox's round keys. A seed may lie in device memory, so they cannot be the kernel's parameters. Reading them from
// shared memory for each item takes fewer instructions than working them out, and fewer registers than keeping them.
struct SharedKeys {
    Vector *vectors;

    // The block must then meet at a barrier.
    INLINE void write(u64 seed) const {
        const u32 half = threadIdx.x % 2, round = threadIdx.x / 2;
        const cuplus_keys steps = cuplus_keys_of(0);
        if (round < 10) ((u32 *)vectors)[threadIdx.x] = (u32)(seed >> 32 * half) + round * (half ? steps.round[1][1] : steps.round[1][0]);
    }

    // The first two rounds' keys come from the seed, so that the compiler can move work with them out of a loop.
    INLINE cuplus_keys read(u64 seed) const {
        cuplus_keys keys = cuplus_keys_of(seed);
        CUPLUS_UNROLL
        for (u32 i = 1; i < 5; i++) {
            const Vector four = load_shared(vectors + i);
            CUPLUS_UNROLL
            for (u32 j = 0; j < 4; j++) keys.round[2 * i + j / 2][j % 2] = four.w[j];
        }
        return keys;
    }
};

// One thread's part of a fill.
template <class Work> struct Filler {
    using F = typename Work::Family;
    static constexpr u32 N = F::WIDTH, ALL = (1 << N) - 1;

    const Request &request;
    const Work &work;
    const cuplus_tables &tables;
    const cuplus_rng &rng;
    const SharedKeys shared_keys;
    // The item after the run.
    u32 item;
    // A bit for each of the run's values that is in doubt, with the last item's in the lowest.
    u32 doubtful;
    // Has UNTRIED if those must start with a first try.
    u32 untried;

    // Stores the first tries of one item, wherever it lies.
    INLINE void try_anywhere(bool has_next) {
        const cuplus_keys keys = shared_keys.read(rng.seed);
        const u32 bytes = element_bytes<F::TYPES>(request);
        const bool is_flat = item < request.flat_items;
        ItemBits bits = {rng, keys, tables, false, 0, 0};
        typename Work::Inputs inputs;
        u32 exists = ALL;
        if (is_flat) {
            bits.rng.position += item * N;
            inputs = work.inputs([&](auto &out, u32 a) { read_flat(out, request.arrays[a], item, has_next); });
        } else {
            const Place<N, Work::ARRAYS> place(request, item, bytes);
            bits.rng.position += place.offset, exists = place.exists;
            inputs = work.inputs([&](auto &out, u32 a) { read(out, place, a); });
        }
        typename F::Value values[N] = {};
        const u32 result = work.template first_tries<false>(values, inputs, bits);
        doubtful = doubtful << N | (result & exists), untried |= result;
        // In place, a doubtful element must keep its parameter.
        const u32 ready = Work::ARRAYS > 1 && request.is_in_place ? exists & ~result : exists;
        if (is_flat && ready == ALL) write_adjacent<F::TYPES>(values, request.arrays[0].type, request.arrays[0].address, item * N);
        else write<F::TYPES>(values, Place<N, 1>(request, item, bytes), ready);
        item += THREADS;
    }

    // The same for a run of the usual fill, whose items are flat and start at Philox's blocks. The block's first item
    // is at the position `start`, and a thread has `steps` items left. Gives how many of them it has made.
    INLINE u32 try_aligned(u32 count, u32 steps, u64 start) {
#pragma unroll 1
        for (u32 i = 0, offset = threadIdx.x; i == 0 || i < count; i++, item += THREADS, offset += THREADS) {
            const cuplus_keys keys = shared_keys.read(rng.seed);
            ItemBits bits = {rng, keys, tables, true, start, offset};
            bits.rng.position = start + offset * N;
            const auto inputs = work.inputs([&](auto &out, u32 a) { read_flat(out, request.arrays[a], item, i + 1 < steps); });
            if (!work.suits_aligned_loop(inputs)) return i;
            typename F::Value values[N] = {};
            const u32 result = work.template first_tries<true>(values, inputs, bits);
            doubtful = doubtful << N | (result & ALL), untried |= result;
            if (Work::ARRAYS == 1 || !request.is_in_place) write_flat<F::TYPES>(values, request.arrays[0], item);
            else write<F::TYPES>(values, Place<N, 1>(request, item), ~result & ALL);
        }
        return count;
    }

    // Lists the run's doubtful values, and makes retries until at most `most_left` are on the list.
    INLINE void settle(Doubts &doubts, u32 most_left, bool &has_reported) {
#pragma unroll 1
        for (;;) {
            const u32 lanes = __ballot_sync(~0u, doubtful);
            if (lanes && doubts.count < 32) {
                const u32 last = (31u - __clz(doubtful)) % 32;
                doubts.add(lanes, {item - THREADS - last / N * THREADS, (untried & UNTRIED ? 0 : 8) + last % N});
                doubtful &= ~(1u << last);
                if (doubts.count < 32) continue;
            }
            if (doubts.count <= most_left) return;

            Doubts::Entry entry = {};
            Outcome outcome = {true, 0};
            if (doubts.take(entry)) {
                const Place<N, Work::ARRAYS> place(request, entry.item, element_bytes<F::TYPES>(request));
                const u32 i = entry.state % N;
                cuplus_rng at = rng;
                at.position += place.offset + i;
                typename F::Value value;
                outcome = work.retry(&value, place, i, at, tables, entry.state / 8);
                if (outcome.is_done) write_one<F::TYPES>(value, place, i);
                // The record is in host memory, so a thread writes it only once.
                if (outcome.rule && !has_reported)
                    store(request.mark, Mark{request.first_index + place.offset + i, F::KIND | request.arrays[0].type << 16, outcome.rule});
                has_reported |= outcome.rule != 0;
            }
            doubts.add(__ballot_sync(~0u, !outcome.is_done), {entry.item, entry.state + 8});
        }
    }
};

template <class Work> INLINE void fill_general(const Request &request, const Work &work) {
    using Tables = SomeTables<Work::TABLES, 1>;
    constexpr u32 N = Filler<Work>::N;
    __shared__ Vector shared_tables[Tables::ROWS ? Tables::ROWS : 1];
    __shared__ Doubts::Entry entries[Work::HAS_DOUBTS ? THREADS / 32 * Doubts::CAPACITY : 1];
    __shared__ Vector key_vectors[5];
    ToShared to_shared = {Tables::ROWS ? held(shared_tables) : shared_tables};
    const cuplus_tables tables = Tables::from(to_shared).all();
    wait_for_earlier_kernel();
    const cuplus_rng rng = generator_of(request.rng, request.device_rng);
    const SharedKeys shared_keys = {held(key_vectors)};
    shared_keys.write(rng.seed);
    __syncthreads();

    u32 first = blockIdx.x * request.steps * THREADS;
    Filler<Work> filler = {request, work, tables, rng, shared_keys, first + threadIdx.x, 0, 0};
    Doubts doubts = {held(entries + threadIdx.x / 32 * Doubts::CAPACITY), 0};
    bool has_reported = false;
    // A run is the items whose first tries a thread makes in one go: as many as `doubtful` has bits for. Wide elements
    // have shorter runs, so that a retry still finds the line that it writes to in the cache.
    const u32 longest_run = element_bytes<Work::Family::TYPES>(request) * N > 16 ? 2 : 32 / N;
#pragma unroll 1
    for (u32 steps = request.steps; steps > 0;) {
        const u32 count = min(steps, longest_run), items = count * THREADS;
        const u64 start = rng.position + first * N;
        filler.untried = 0;
        u32 made = 0;
        if constexpr (Work::HAS_ALIGNED_LOOP)
            if (first + items <= request.flat_items && start % N == 0 && (u32)start <= -(items * N)) made = filler.try_aligned(count, steps, start);
#pragma unroll 1
        while (made++ < count) filler.try_anywhere(made < steps);
        steps -= count, first += items;
        if constexpr (Work::HAS_DOUBTS) filler.settle(doubts, steps ? 31 : 0, has_reported);
    }
    if (request.device_rng) advance_when_done(request.device_rng, request.positions);
}
