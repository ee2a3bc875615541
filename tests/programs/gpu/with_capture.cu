// The library beside a stream capture that the caller began in CUDA's strictest mode.
#include <chrono>
#include <cstring>
#include <cuda.h>
#include <thread>
#include <vector>

#include "status.h"

constexpr size_t MIB = 1 << 20;

__global__ void nothing() {}

// Runs `body` while a new stream is captured, and checks that the capture is intact afterwards.
template <class Body> static cudaGraph_t capturing(const char *what, unsigned flags, Body body) {
    cudaStream_t native = nullptr;
    cudaGraph_t graph = nullptr;
    CHECK_CUDA(cudaStreamCreateWithFlags(&native, flags));
    CHECK_CUDA(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
    nothing<<<1, 1, 0, native>>>();
    body(native);
    check_at(succeeded(cudaStreamEndCapture(native, &graph)), what, __FILE__, __LINE__);
    cudaGetLastError();
    return graph;
}

template <class Calls> static void from_another_thread(const char *what, Calls calls) {
    capturing(what, cudaStreamNonBlocking, [&](cudaStream_t) { std::thread(calls).join(); });
}

static void ordinary_calls_leave_a_capture_intact() {
    const char ptx[] = ".version 7.0\n.target sm_60\n.address_size 64\n.entry idle() { ret; }";
    std::vector<char> host(8 * MIB);
    cuplus_stream stream = 0;
    cuplus_event event = 0;
    cuplus_module module = 0;
    cuplus_kernel kernel = 0;
    void *block = nullptr, *pinned = nullptr;
    int32_t answer = 0;
    from_another_thread("allocating", [&] {
        CHECK_CUPLUS(cuplus_stream_create(&stream, 0));
        CHECK_CUPLUS(cuplus_malloc(&block, host.size(), stream));
        CHECK_CUPLUS(cuplus_pinned_malloc(&pinned, MIB, stream));
    });
    from_another_thread("a first fill", [&] {
        CHECK_CUPLUS(cuplus_randn_f32((float *)block, MIB, nullptr, stream));
    });
    from_another_thread("queries and waits", [&] {
        CHECK_CUPLUS(cuplus_event_create(&event));
        CHECK_CUPLUS(cuplus_event_record(event, stream));
        CHECK_CUPLUS(cuplus_event_query(&answer, event));
        CHECK_CUPLUS(cuplus_stream_query(&answer, stream));
        CHECK_CUPLUS(cuplus_event_synchronize(event));
        CHECK_CUPLUS(cuplus_event_destroy(event));
    });
    from_another_thread("copies", [&] {
        for (size_t bytes : {size_t{4096}, MIB / 2, host.size()}) {
            for (cuplus_stream on : {stream, cuplus_stream{0}}) {
                CHECK_CUPLUS(cuplus_memcpy(block, host.data(), bytes, on));
                CHECK_CUPLUS(cuplus_memcpy(host.data(), block, bytes, on));
            }
        }
    });
    from_another_thread("loading and launching", [&] {
        CHECK_CUPLUS(cuplus_module_load(&module, ptx, sizeof ptx, stream));
        CHECK_CUPLUS(cuplus_kernel_find(&kernel, module, "idle"));
        CHECK_CUPLUS(cuplus_kernel_launch_n(kernel, 1, 0, nullptr, 0, stream));
    });
    from_another_thread("unloading", [&] {
        CHECK_CUPLUS(cuplus_kernel_release(kernel));
        CHECK_CUPLUS(cuplus_module_release(module));
    });
    from_another_thread("a lease", [&] {
        CHECK_CUPLUS(cuplus_device_acquire(&answer, 0));
        CHECK_CUPLUS(cuplus_device_release(answer));
    });
    from_another_thread("freeing", [&] {
        CHECK_CUPLUS(cuplus_pinned_free(pinned));
        CHECK_CUPLUS(cuplus_free(block));
        CHECK_CUPLUS(cuplus_stream_destroy(stream));
    });
    from_another_thread("a trim", [&] { CHECK_CUPLUS(cuplus_memory_trim(0)); });
}

static void stream_0_is_refused_beside_a_blocking_stream() {
    capturing("stream 0", cudaStreamDefault, [](cudaStream_t) {
        int32_t device = 0;
        CHECK_STATUS(cuplus_stream_synchronize(0), CUPLUS_ERROR_UNSUPPORTED);
        CHECK_CUPLUS(cuplus_device_acquire(&device, 0));
        CHECK_CUPLUS(cuplus_device_release(device));
    });
}

static void a_captured_stream_allocates_but_is_not_waited_for_or_destroyed() {
    cuplus_stream stream = 0;
    void *block = nullptr;
    capturing("refusals", cudaStreamNonBlocking, [&](cudaStream_t native) {
        CHECK_CUPLUS(cuplus_stream_wrap(&stream, native));
        CHECK_CUPLUS(cuplus_malloc(&block, 32 * MIB, stream));
        CHECK_STATUS(cuplus_rand_f32((float *)block, 4, nullptr, stream), CUPLUS_ERROR_UNSUPPORTED);
        CHECK_CUPLUS(cuplus_free(block));
        // The allocator would like to ask the captured stream whether it is done with that block.
        CHECK_CUPLUS(cuplus_malloc(&block, 32 * MIB, 0));
        CHECK_STATUS(cuplus_stream_destroy(stream), CUPLUS_ERROR_UNSUPPORTED);
        CHECK_STATUS(cuplus_device_synchronize(0), CUPLUS_ERROR_UNSUPPORTED);
    });
    CHECK_CUPLUS(cuplus_stream_destroy(stream));
}

static uint64_t reserved_after_a_trim() {
    cuplus_memory_counters stats = {};
    CHECK_CUPLUS(cuplus_memory_trim(0));
    CHECK_CUPLUS(cuplus_memory_stats(&stats, 0));
    return stats.reserved_bytes;
}

static void the_callers_graph_replays_a_fill_and_keeps_its_memory() {
    const size_t count = MIB;
    const uint64_t before = reserved_after_a_trim();
    cuplus_distribution uniform = {};
    uniform.kind = CUPLUS_DIST_UNIFORM, uniform.type = CUPLUS_TYPE_F64, uniform.real[1] = 1;
    cuplus_rng host = {42, 0, 0, 0};
    std::vector<double> expected(count);
    cuplus_stream stream = 0;
    void *rng = nullptr, *scratch = nullptr, *out = nullptr;
    CHECK_CUDA(cudaMallocHost(&out, 8 * count));
    CHECK_CUPLUS(cuplus_malloc(&rng, sizeof host, 0));
    CHECK_CUPLUS(cuplus_memcpy(rng, &host, sizeof host, 0));
    cudaGraph_t graph = capturing("a fill", cudaStreamNonBlocking, [&](cudaStream_t native) {
        CHECK_CUPLUS(cuplus_stream_wrap(&stream, native));
        CHECK_CUPLUS(cuplus_malloc(&scratch, 8 * count, stream));
        CHECK_CUPLUS(cuplus_fill(scratch, count, &uniform, (cuplus_rng *)rng, stream));
        CHECK_CUPLUS(cuplus_memcpy_async(out, scratch, 8 * count, stream));
        CHECK_CUPLUS(cuplus_free(scratch));
        CHECK_CUPLUS(cuplus_free(rng));
    });
    // This query fails on an edge that lets a kernel start early.
    cudaGraphNode_t from[8], to[8];
    size_t edges = 8;
#if CUDA_VERSION >= 13000
    CHECK_CUDA(cudaGraphGetEdges(graph, from, to, nullptr, &edges));
#else
    CHECK_CUDA(cudaGraphGetEdges(graph, from, to, &edges));
#endif
    cudaGraphExec_t executable = nullptr;
    CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    CHECK_CUDA(cudaGraphDestroy(graph));
    for (int replay = 0; replay < 3; replay++) {
        CHECK(reserved_after_a_trim() >= before + 8 * count);
        CHECK_CUDA(cudaGraphLaunch(executable, 0));
        CHECK_CUDA(cudaDeviceSynchronize());
        CHECK_CUPLUS(cuplus_fill_host(expected.data(), count, &uniform, &host));
        CHECK(memcmp(out, expected.data(), 8 * count) == 0);
    }
    CHECK_CUDA(cudaGraphExecDestroy(executable));
    // The driver reports the end of the graph from a thread of its own.
    for (int tries = 0; tries < 200 && reserved_after_a_trim() > before; tries++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    CHECK(reserved_after_a_trim() <= before);
}

static void run_once(cudaGraph_t graph) {
    cudaGraphExec_t executable = nullptr;
    CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    CHECK_CUDA(cudaGraphLaunch(executable, 0));
    CHECK_CUDA(cudaDeviceSynchronize());
    CHECK_CUDA(cudaGraphExecDestroy(executable));
    CHECK_CUDA(cudaGraphDestroy(graph));
}

static void memory_from_the_captures_own_allocations_is_recorded_and_checked() {
    const char ptx[] = ".version 7.0\n.target sm_60\n.address_size 64\n"
                       ".entry take(.param .u64 p) { ret; }";
    const size_t count = MIB, bytes = 4 * count;
    cuplus_distribution uniform = {};
    uniform.kind = CUPLUS_DIST_UNIFORM, uniform.type = CUPLUS_TYPE_F32, uniform.real[1] = 1;
    cuplus_rng *seeded = nullptr;
    char *out = nullptr;
    cuplus_module module = 0;
    cuplus_kernel kernel = 0;
    CHECK_CUDA(cudaMallocHost(&seeded, sizeof *seeded));
    CHECK_CUDA(cudaMallocHost(&out, bytes));
    CHECK_CUPLUS(cuplus_module_load(&module, ptx, sizeof ptx, 0));
    CHECK_CUPLUS(cuplus_kernel_find(&kernel, module, "take"));
    *seeded = {42, 0, 0, 0};
    run_once(capturing("graph memory", cudaStreamNonBlocking, [&](cudaStream_t native) {
        cuplus_stream stream = 0;
        cuplus_rng *rng = nullptr;
        char *values = nullptr;
        CHECK_CUPLUS(cuplus_stream_wrap(&stream, native));
        CHECK_CUDA(cudaMallocAsync(&rng, sizeof *rng, native));
        CHECK_CUDA(cudaMallocAsync(&values, bytes, native));
        CHECK_CUPLUS(cuplus_memcpy_async(rng, seeded, sizeof *rng, stream));
        CHECK_CUPLUS(cuplus_fill(values, count, &uniform, rng, stream));
        CHECK_CUPLUS(cuplus_memset(values + 101, 7, 3, stream));
        cuplus_arg argument = {};
        argument.kind = CUPLUS_ARG_POINTER, argument.value.pointer = values;
        CHECK_CUPLUS(cuplus_kernel_launch_n(kernel, 1, 0, &argument, 1, stream));
        CHECK_CUPLUS(cuplus_memcpy_async(out, values, bytes, stream));
        CHECK_STATUS(cuplus_memset(values + 8, 0, bytes, stream), CUPLUS_ERROR_OUT_OF_BOUNDS);
        CHECK_CUDA(cudaFreeAsync(values, native));
        CHECK_CUDA(cudaFreeAsync(rng, native));
        CHECK_STATUS(cuplus_memset(values, 0, 1, stream), CUPLUS_ERROR_INVALID_POINTER);
    }));
    std::vector<char> expected(bytes);
    CHECK_CUPLUS(cuplus_fill_host(expected.data(), count, &uniform, seeded));
    memset(&expected[101], 7, 3);
    CHECK(memcmp(out, expected.data(), bytes) == 0);
}

static void a_copy_between_contexts_is_recorded() {
    CUcontext second = nullptr;
    char *near = nullptr, *far = nullptr, read[192] = {};
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&second, nullptr, 0, 0) == CUDA_SUCCESS);
#else
    CHECK(cuCtxCreate(&second, 0, 0) == CUDA_SUCCESS);
#endif
    CHECK_CUPLUS(cuplus_malloc((void **)&far, 128, 0));
    CHECK_CUPLUS(cuplus_memset(far, 7, 128, 0));
    CHECK_CUPLUS(cuplus_stream_synchronize(0));
    CHECK(cuCtxPopCurrent(&second) == CUDA_SUCCESS);
    CHECK_CUPLUS(cuplus_malloc((void **)&near, sizeof read, 0));
    CHECK_CUPLUS(cuplus_memcpy(near, read, sizeof read, 0));
    run_once(capturing("two contexts", cudaStreamNonBlocking, [&](cudaStream_t native) {
        cuplus_stream stream = 0;
        CHECK_CUPLUS(cuplus_stream_wrap(&stream, native));
        CHECK_CUPLUS(cuplus_memcpy_async(near, far, 64, stream));
        CHECK_CUPLUS(cuplus_memcpy_2d_async(near + 64, 64, far, 64, 32, 2, stream));
    }));
    CHECK_CUPLUS(cuplus_memcpy(read, near, sizeof read, 0));
    for (size_t at = 0; at < sizeof read; at++) {
        CHECK(read[at] == (at < 64 || at % 64 < 32 ? 7 : 0));
    }
}

__global__ void write_late(int *flag) {
    for (long long start = clock64(); clock64() - start < 200000000;) {
    }
    *flag = 1;
}

// The library relies on the driver's free to wait for work that it cannot wait for itself.
static void work_from_before_the_capture_is_waited_for() {
    cudaStream_t native = nullptr;
    cudaGraph_t graph = nullptr;
    cuplus_stream stream = 0;
    int *flag = nullptr, read = 0;
    CHECK_CUDA(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking));
    CHECK_CUPLUS(cuplus_stream_wrap(&stream, native));
    CHECK_CUPLUS(cuplus_pinned_malloc((void **)&flag, sizeof *flag, stream));
    *flag = 0;
    CHECK_CUPLUS(cuplus_memory_record_use(flag, stream));
    write_late<<<1, 1, 0, native>>>(flag);
    CHECK_CUDA(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
    CHECK_CUPLUS(cuplus_memcpy(&read, flag, sizeof read, 0));
    CHECK(read == 1);
    CHECK_CUPLUS(cuplus_pinned_free(flag));
    CHECK_CUDA(cudaStreamEndCapture(native, &graph));
}

int main() {
    nothing<<<1, 1>>>();
    CHECK_CUDA(cudaDeviceSynchronize());
    ordinary_calls_leave_a_capture_intact();
    the_callers_graph_replays_a_fill_and_keeps_its_memory();
    stream_0_is_refused_beside_a_blocking_stream();
    a_captured_stream_allocates_but_is_not_waited_for_or_destroyed();
    memory_from_the_captures_own_allocations_is_recorded_and_checked();
    a_copy_between_contexts_is_recorded();
    work_from_before_the_capture_is_waited_for();
    return failures != 0;
}
