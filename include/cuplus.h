/*
 * libcuplus: GPU memory, copies and reproducible random fills.
 *
 * The `cuplus_` calls return a status and give any result through their first argument. One that
 * fails leaves a message for `cuplus_error_message` and changes nothing, except that a driver that
 * fails midway may leave the destination partly written. The `cuda` calls are the original
 * library's: they work on stream 0 and report through `cuda_last_error`.
 *
 * Every call is safe from any thread. Device ranges are checked; a range of ordinary host memory
 * must be valid. Complex arrays are `void *`, so that every complex type passes without a cast.
 *
 * Made by cbindgen from the Rust source. To change it, edit that and run `make header`.
 */

#ifndef CUPLUS_H
#define CUPLUS_H

#include <stddef.h>
#include <stdint.h>

/**
 * The version of this header: major * 10000 + minor * 100 + patch. See `cuplus_version`.
 */
#define CUPLUS_VERSION 10200

/**
 * In place of a device's ordinal: the thread's current CUDA context, else the default device.
 */
#define CUPLUS_CURRENT_DEVICE -1

/**
 * The most bytes that a module's image or source may have: 256 MiB.
 */
#define CUPLUS_MAX_IMAGE_BYTES 268435456

/**
 * The result of a checked call: `CUPLUS_OK` or a `CUPLUS_ERROR_` number.
 * A later release may add numbers, and never changes one.
 */
typedef int32_t cuplus_status;

/**
 * What runs the work: `CUPLUS_BACKEND_CUDA` or `CUPLUS_BACKEND_HOST`.
 */
typedef int32_t cuplus_backend_kind;

/**
 * A family of random values: a `CUPLUS_DIST_` number. Each says which fields of
 * `cuplus_distribution` it reads, and which types it gives.
 */
typedef int32_t cuplus_dist_kind;

/**
 * The type of a fill's elements: a `CUPLUS_TYPE_` number.
 */
typedef int32_t cuplus_type;

/**
 * The weights of a categorical distribution, prepared for many fills. 0 is never a handle.
 */
typedef uint64_t cuplus_weights;

/**
 * What a fill draws. Fields that `kind` does not read must be 0, as an initialiser leaves them:
 * `{.kind = CUPLUS_DIST_NORMAL, .type = CUPLUS_TYPE_F32, .real = {0, 0.02}}`.
 */
typedef struct cuplus_distribution {
    /**
     * The family.
     */
    cuplus_dist_kind kind;
    /**
     * The type of the values.
     */
    cuplus_type type;
    /**
     * Real parameters. For F32 and the 16-bit types they are first rounded to `float`.
     */
    double real[4];
    /**
     * Integer parameters.
     */
    int64_t integer[2];
    /**
     * For `CUPLUS_DIST_CATEGORICAL`.
     */
    cuplus_weights weights;
    /**
     * Must be 0. Later releases may give these a meaning.
     */
    uint64_t spare[4];
} cuplus_distribution;

/**
 * A random generator. It belongs to the caller, who may write it, copy it and save it: the same
 * fields give the same values in every release. Fills of one generator must not run at once.
 */
typedef struct cuplus_rng {
    /**
     * Any value.
     */
    uint64_t seed;
    /**
     * The index of the next real scalar. A successful fill adds the number that it wrote.
     */
    uint64_t position;
    /**
     * Selects one of the seed's independent sequences.
     */
    uint32_t substream;
    /**
     * Must be 0.
     */
    uint32_t reserved;
} cuplus_rng;

/**
 * A queue of work on one device. 0 is the legacy default stream: that of the memory a call
 * works on, else of the thread's current CUDA context, else of the default device.
 */
typedef uint64_t cuplus_stream;

/**
 * A view of memory with the fields of a DLPack tensor. It owns nothing.
 */
typedef struct cuplus_array {
    /**
     * The element whose indices are all 0.
     */
    void *data;
    /**
     * The type of the elements.
     */
    cuplus_type type;
    /**
     * The number of axes, from 0 to 8.
     */
    int32_t rank;
    /**
     * The length of each axis, in host memory.
     */
    const int64_t *shape;
    /**
     * The elements from one index of each axis to the next, in host memory. They may be negative.
     * NULL means row-major without gaps.
     */
    const int64_t *strides;
} cuplus_array;

/**
 * What `cuplus_fill_array` takes beside a distribution. All of it is optional.
 */
typedef struct cuplus_fill_options {
    /**
     * Arrays of any float type. Each takes the place of that real parameter of the distribution.
     */
    const struct cuplus_array *real[4];
    /**
     * The same for its integer parameters, as arrays of I32 or I64.
     */
    const struct cuplus_array *integer[2];
    /**
     * The shape of a larger array, of the same rank, that the destination is a part of.
     */
    const int64_t *whole;
    /**
     * The indices in that array of the destination's first element. NULL means all 0.
     */
    const int64_t *start;
    /**
     * Must be 0. Later releases may give these a meaning.
     */
    uint64_t spare[4];
} cuplus_fill_options;

/**
 * What the allocator holds on one device, and what it has done.
 */
typedef struct cuplus_memory_counters {
    /**
     * Bytes asked for and not yet freed.
     */
    uint64_t live_bytes;
    /**
     * Bytes of freed blocks that are kept for reuse.
     */
    uint64_t cached_bytes;
    /**
     * Bytes held from the driver: live, cached, and the padding of live blocks.
     */
    uint64_t reserved_bytes;
    /**
     * The highest `live_bytes` so far.
     */
    uint64_t peak_live_bytes;
    /**
     * The highest `reserved_bytes` so far.
     */
    uint64_t peak_reserved_bytes;
    /**
     * Successful allocations, not counting those of 0 bytes.
     */
    uint64_t allocations;
    /**
     * Allocations that have been freed.
     */
    uint64_t frees;
    /**
     * Times that the driver gave memory.
     */
    uint64_t driver_allocations;
    /**
     * Times that memory went back to the driver.
     */
    uint64_t driver_frees;
    /**
     * Pinned host bytes held for staged copies.
     */
    uint64_t staging_bytes;
    /**
     * Set to 0. Later releases may give these a meaning.
     */
    uint64_t spare[6];
} cuplus_memory_counters;

/**
 * A point in a stream, to wait for or to time. 0 is never an event.
 */
typedef uint64_t cuplus_event;

/**
 * What never changes about a device.
 */
typedef struct cuplus_device_info {
    /**
     * The model's name, with a NUL at its end.
     */
    char name[256];
    /**
     * All zero on the host back end.
     */
    uint8_t uuid[16];
    /**
     * Such as "0000:3b:00.0", with a NUL at its end. Empty on the host back end.
     */
    char pci_address[32];
    /**
     * All the device's memory.
     */
    uint64_t total_bytes;
    /**
     * The compute capability's first number. 0 on the host back end.
     */
    int32_t compute_major;
    /**
     * The compute capability's second number.
     */
    int32_t compute_minor;
    /**
     * On the host back end, the CPUs that the process may use.
     */
    int32_t multiprocessors;
    /**
     * Set to 0. Later releases may give these a meaning.
     */
    int32_t spare[15];
} cuplus_device_info;

/**
 * Device code that is loaded in one context. 0 is never a module.
 */
typedef uint64_t cuplus_module;

/**
 * One entry point of a module. 0 is never a kernel.
 */
typedef uint64_t cuplus_kernel;

/**
 * The shape of a launch. Every dimension is at least 1.
 */
typedef struct cuplus_launch_shape {
    /**
     * Blocks in x, y and z.
     */
    uint32_t grid[3];
    /**
     * Threads a block in x, y and z.
     */
    uint32_t block[3];
    /**
     * Dynamic shared memory a block.
     */
    size_t shared_bytes;
} cuplus_launch_shape;

/**
 * The type of a kernel's argument: a `CUPLUS_ARG_` number. An unsigned integer is passed as the
 * signed one of its size.
 */
typedef int32_t cuplus_arg_kind;

/**
 * The value of a kernel's argument.
 */
typedef union cuplus_arg_value {
    /**
     * For `CUPLUS_ARG_I8`.
     */
    int8_t i8;
    /**
     * For `CUPLUS_ARG_I16`.
     */
    int16_t i16;
    /**
     * For `CUPLUS_ARG_I32`.
     */
    int32_t i32;
    /**
     * For `CUPLUS_ARG_I64`.
     */
    int64_t i64;
    /**
     * For `CUPLUS_ARG_F32`.
     */
    float f32;
    /**
     * For `CUPLUS_ARG_F64`.
     */
    double f64;
    /**
     * For `CUPLUS_ARG_POINTER` and `CUPLUS_ARG_STRUCT`.
     */
    const void *pointer;
} cuplus_arg_value;

/**
 * One argument of a kernel. In C, for example, `{CUPLUS_ARG_F32, {.f32 = 2.5f}, 0}`.
 */
typedef struct cuplus_arg {
    /**
     * Says which member of `value` is meant.
     */
    cuplus_arg_kind kind;
    /**
     * Read during the launch call, and not after it.
     */
    union cuplus_arg_value value;
    /**
     * A pointer's offset or a struct's size. 0 for the other types.
     */
    size_t bytes;
} cuplus_arg;

/**
 * How `cuplus_choose` draws the indices of one row: a `CUPLUS_CHOOSE_` number.
 */
typedef int32_t cuplus_choose_method;

/**
 * What `cuplus_choose` takes beside its arrays. All of it is optional.
 */
typedef struct cuplus_choose_options {
    /**
     * How the indices of a row are drawn.
     */
    cuplus_choose_method method;
    /**
     * If 1, an element x stands for the weight exp(x / temperature).
     */
    int32_t logits;
    /**
     * Above 0 with logits, and otherwise 0.
     */
    double temperature;
    /**
     * With NULL for the weights: the number of equal ones, up to 2^62. Otherwise 0.
     */
    int64_t population;
    /**
     * What is added to each index, such as 1 to count from 1. It is not negative, and a mark
     * stays -1.
     */
    int64_t first;
    /**
     * Must be 0. Later releases may give these a meaning.
     */
    uint64_t spare[3];
} cuplus_choose_options;

/**
 * Captured work that can be launched any number of times.
 */
typedef uint64_t cuplus_graph;

/**
 * The call succeeded.
 */
#define CUPLUS_OK 0

/**
 * An argument is NULL, misaligned, too large or otherwise unusable.
 */
#define CUPLUS_ERROR_INVALID_ARGUMENT 1

/**
 * Device, pinned or host memory ran out, or `CUPLUS_MEMORY_LIMIT` was reached.
 */
#define CUPLUS_ERROR_OUT_OF_MEMORY 2

/**
 * A pointer is freed, unknown or of the wrong kind, or is freed by its interior.
 */
#define CUPLUS_ERROR_INVALID_POINTER 3

/**
 * A range runs past the end of its allocation.
 */
#define CUPLUS_ERROR_OUT_OF_BOUNDS 4

/**
 * A handle is destroyed, made up or of another type.
 */
#define CUPLUS_ERROR_INVALID_HANDLE 5

/**
 * A `CUPLUS_` environment variable has a value that it does not take.
 */
#define CUPLUS_ERROR_INVALID_SETTING 6

/**
 * The CUDA back end was asked for, and no NVIDIA driver is installed.
 */
#define CUPLUS_ERROR_NO_DRIVER 7

/**
 * There is no device, or none with that ordinal.
 */
#define CUPLUS_ERROR_NO_DEVICE 8

/**
 * The call needs a newer driver.
 */
#define CUPLUS_ERROR_DRIVER_TOO_OLD 9

/**
 * The driver failed in a way that no other status names. The message has its code.
 */
#define CUPLUS_ERROR_DRIVER 10

/**
 * A kernel faulted. All later work in its context fails, and the process must be restarted.
 */
#define CUPLUS_ERROR_DEVICE_FAULT 11

/**
 * The caller destroyed or reset the context that a handle belonged to.
 */
#define CUPLUS_ERROR_CONTEXT_LOST 12

/**
 * This back end or this machine cannot do what was asked.
 */
#define CUPLUS_ERROR_UNSUPPORTED 13

/**
 * The process was forked after the library had started.
 */
#define CUPLUS_ERROR_FORKED 14

/**
 * A bug in the library.
 */
#define CUPLUS_ERROR_INTERNAL 15

/**
 * The work whose result was asked for has not finished.
 */
#define CUPLUS_ERROR_NOT_READY 16

/**
 * No device became free in the time given.
 */
#define CUPLUS_ERROR_TIMEOUT 17

/**
 * A module's image or source is empty, truncated or too large, or does not compile.
 */
#define CUPLUS_ERROR_INVALID_IMAGE 18

/**
 * A module has no kernel of that name, or a file cannot be read.
 */
#define CUPLUS_ERROR_NOT_FOUND 19

/**
 * NVIDIA GPUs, through the driver.
 */
#define CUPLUS_BACKEND_CUDA 1

/**
 * The CPU, standing in for one device.
 */
#define CUPLUS_BACKEND_HOST 2

/**
 * Evenly spread between two bounds, neither of which is ever drawn. `real`: low, high. F16, BF16,
 * F32, F64.
 */
#define CUPLUS_DIST_UNIFORM 1

/**
 * The normal distribution, with the standard deviation sigma. `real`: mean, sigma. F16, BF16,
 * F32, F64.
 */
#define CUPLUS_DIST_NORMAL 2

/**
 * A normal with this mean and sigma, given that it lies between two bounds, which may be
 * infinite. `real`: mean, sigma, low, high. F16, BF16, F32, F64.
 */
#define CUPLUS_DIST_TRUNCATED_NORMAL 3

/**
 * The exponential of a normal with this mean and sigma. `real`: mean, sigma. F32, F64.
 */
#define CUPLUS_DIST_LOG_NORMAL 4

/**
 * Waiting times with this mean. `real`: mean. F32, F64.
 */
#define CUPLUS_DIST_EXPONENTIAL 5

/**
 * Positive values with a density in proportion to x^(shape - 1) exp(-x / scale). `real`: shape,
 * scale. F32, F64.
 */
#define CUPLUS_DIST_GAMMA 6

/**
 * Each integer between two included bounds alike. The whole range of I32 gives the bits of
 * `cuplus_rand_u32`. `integer`: low, high. U8, I32, I64.
 */
#define CUPLUS_DIST_INTEGER 7

/**
 * 1 with this probability, and otherwise 0. `real`: probability. U8.
 */
#define CUPLUS_DIST_BERNOULLI 8

/**
 * Counts of independent events, with this mean. `real`: mean. I32, I64.
 */
#define CUPLUS_DIST_POISSON 9

/**
 * The index of a weight, from 0, with a probability in proportion to it. `weights`. I32, I64.
 */
#define CUPLUS_DIST_CATEGORICAL 10

/**
 * Positions k * n to k * n + n - 1 hold the k-th shuffle of 0 to n - 1. A fill is a slice of one
 * shuffle, or whole ones. `integer`: n. I32, I64.
 */
#define CUPLUS_DIST_PERMUTATION 11

/**
 * Quasi-random points in the unit cube, plain if `scrambled` is 0. Position p * dimensions + j
 * holds coordinate j of point p. A fill of whole points starts at a multiple of the dimensions.
 * `integer`: dimensions, scrambled. F32, F64.
 */
#define CUPLUS_DIST_SOBOL 12

/**
 * Sobol points with each coordinate turned into a standard normal. Plain point 0 has none, and is
 * refused. `integer`: dimensions, scrambled. F32, F64.
 */
#define CUPLUS_DIST_SOBOL_NORMAL 13

/**
 * The successes in this many independent trials, each of which succeeds with the probability p.
 * `real`: p; `integer`: trials. I32, I64.
 */
#define CUPLUS_DIST_BINOMIAL 14

/**
 * The failures before the first success, in independent trials that each succeed with the
 * probability p. `real`: p. I32, I64.
 */
#define CUPLUS_DIST_GEOMETRIC 15

/**
 * The failures before this many successes, which need not be whole, in trials that each succeed
 * with the probability p. `real`: successes, p. I32, I64.
 */
#define CUPLUS_DIST_NEGATIVE_BINOMIAL 16

/**
 * The integers k from 1 to n, with probabilities in proportion to k^-exponent. `real`: exponent;
 * `integer`: n. I32, I64.
 */
#define CUPLUS_DIST_ZIPF 17

/**
 * Values between 0 and 1, with a density in proportion to x^(a - 1) (1 - x)^(b - 1). `real`: a,
 * b. F32, F64.
 */
#define CUPLUS_DIST_BETA 18

/**
 * The location, plus the scale times Student's t with these degrees of freedom. `real`: freedom,
 * location, scale. F32, F64.
 */
#define CUPLUS_DIST_STUDENT_T 19

/**
 * The Cauchy distribution, whose quartiles are the location plus and minus the scale. `real`:
 * location, scale. F32, F64.
 */
#define CUPLUS_DIST_CAUCHY 20

/**
 * The location, plus or minus an exponential whose mean is the scale. `real`: location, scale.
 * F32, F64.
 */
#define CUPLUS_DIST_LAPLACE 21

/**
 * Values that are below x with the probability 1 / (1 + exp((location - x) / scale)). `real`:
 * location, scale. F32, F64.
 */
#define CUPLUS_DIST_LOGISTIC 22

/**
 * Maxima, which are below x with the probability exp(-exp((location - x) / scale)). `real`:
 * location, scale. F32, F64.
 */
#define CUPLUS_DIST_GUMBEL 23

/**
 * Positive values that are above x with the probability exp(-(x / scale)^shape). `real`: shape,
 * scale. F32, F64.
 */
#define CUPLUS_DIST_WEIBULL 24

/**
 * Values from the scale on, which are above x with the probability (scale / x)^shape. `real`:
 * shape, scale. F32, F64.
 */
#define CUPLUS_DIST_PARETO 25

/**
 * Angles from -pi to pi, with a density in proportion to exp(concentration cos(x - mean)).
 * `real`: mean, concentration. F32, F64.
 */
#define CUPLUS_DIST_VON_MISES 26

/**
 * Times of first passage, with this mean and the variance mean^3 / shape. `real`: mean, shape.
 * F32, F64.
 */
#define CUPLUS_DIST_INVERSE_GAUSSIAN 27

/**
 * A density that rises in a line from low to the mode, and falls in one to high. `real`: low,
 * mode, high. F32, F64.
 */
#define CUPLUS_DIST_TRIANGULAR 28

/**
 * Vectors of positive values that add up to 1, along an array's last axis. `real`: concentration.
 * F32, F64.
 */
#define CUPLUS_DIST_DIRICHLET 29

/**
 * Vectors of counts that add up to the trials, along an array's last axis, in proportion to the
 * weights. `real`: weights; `integer`: trials. I32, I64.
 */
#define CUPLUS_DIST_MULTINOMIAL 30

/**
 * IEEE half precision.
 */
#define CUPLUS_TYPE_F16 1

/**
 * bfloat16: the upper half of a `float`.
 */
#define CUPLUS_TYPE_BF16 2

/**
 * `float`.
 */
#define CUPLUS_TYPE_F32 3

/**
 * `double`.
 */
#define CUPLUS_TYPE_F64 4

/**
 * `uint8_t`.
 */
#define CUPLUS_TYPE_U8 5

/**
 * `int32_t`.
 */
#define CUPLUS_TYPE_I32 6

/**
 * `int64_t`.
 */
#define CUPLUS_TYPE_I64 7

/**
 * Each index on its own, so that they may repeat.
 */
#define CUPLUS_CHOOSE_INDEPENDENT 0

/**
 * Without replacement, in the order drawn.
 */
#define CUPLUS_CHOOSE_DISTINCT 1

/**
 * Systematic resampling: evenly spaced points with one random offset. The indices rise.
 */
#define CUPLUS_CHOOSE_SYSTEMATIC 2

/**
 * Stratified resampling: one random point in each equal part of the weight. The indices rise.
 */
#define CUPLUS_CHOOSE_STRATIFIED 3

/**
 * `value.i8`.
 */
#define CUPLUS_ARG_I8 1

/**
 * `value.i16`.
 */
#define CUPLUS_ARG_I16 2

/**
 * `value.i32`.
 */
#define CUPLUS_ARG_I32 3

/**
 * `value.i64`.
 */
#define CUPLUS_ARG_I64 4

/**
 * `value.f32`.
 */
#define CUPLUS_ARG_F32 5

/**
 * `value.f64`.
 */
#define CUPLUS_ARG_F64 6

/**
 * `value.pointer` plus `bytes`: NULL, device memory or pinned memory. It counts as a use of the
 * allocation that holds `value.pointer`. `bytes` may reach that allocation's end, but not pass it.
 */
#define CUPLUS_ARG_POINTER 7

/**
 * The `bytes` of host memory at `value.pointer`, by value. Pointers within it are not looked at.
 */
#define CUPLUS_ARG_STRUCT 8

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The version of the loaded library, in the form of `CUPLUS_VERSION`. Starts nothing.
 */
uint32_t cuplus_version(void);

/**
 * The name of a status, such as "CUPLUS_ERROR_OUT_OF_MEMORY", or "unknown status". The string is
 * static.
 */
const char *cuplus_status_name(cuplus_status status);

/**
 * Copies the message of this thread's last failure into `buffer`, as `snprintf` would: at most
 * `capacity` bytes with the NUL. Returns the whole message's length, or 0 if nothing has failed.
 * `buffer` may be NULL. A successful call leaves the message alone.
 */
size_t cuplus_error_message(char *buffer, size_t capacity);

/**
 * Says which back end runs.
 */
cuplus_status cuplus_backend(cuplus_backend_kind *backend);

/**
 * Gives the newest CUDA version that the driver runs, as major * 1000 + minor * 10. 0 on the host
 * back end.
 */
cuplus_status cuplus_driver_version(int32_t *version);

/**
 * Queues a fill of `count` elements of device memory from a distribution, and adds `count` to the
 * position of `rng`. NULL means the process-wide generator. `dst` may point into the middle of an
 * allocation, also of one that the library did not make, and needs only the alignment of its
 * element. `distribution` is read during the call, and not after it. `rng` may point into device
 * memory, where the fill reads and advances it in stream order. Under capture it must.
 */
cuplus_status cuplus_fill(void *dst,
                          size_t count,
                          const struct cuplus_distribution *distribution,
                          struct cuplus_rng *rng,
                          cuplus_stream stream);

/**
 * As `cuplus_fill`, for `rows` rows of `columns` elements that start `pitch` bytes apart. Column c
 * of row r gets the value at position + r * `stride` + c, and the position grows by `rows` *
 * `stride`. With a whole matrix's width as the stride, this fills any shard or tile of it.
 * The stride is at least `columns`. With several rows, the pitch is a multiple of an element's size.
 */
cuplus_status cuplus_fill_2d(void *dst,
                             size_t pitch,
                             size_t columns,
                             size_t rows,
                             uint64_t stride,
                             const struct cuplus_distribution *distribution,
                             struct cuplus_rng *rng,
                             cuplus_stream stream);

/**
 * Writes the same values as `cuplus_fill` into ordinary or pinned memory, on the CPU, and is done
 * on return. It never loads the driver, and it works in a forked child.
 */
cuplus_status cuplus_fill_host(void *dst,
                               size_t count,
                               const struct cuplus_distribution *distribution,
                               struct cuplus_rng *rng);

/**
 * As `cuplus_fill_host`, with the rows of `cuplus_fill_2d`.
 */
cuplus_status cuplus_fill_host_2d(void *dst,
                                  size_t pitch,
                                  size_t columns,
                                  size_t rows,
                                  uint64_t stride,
                                  const struct cuplus_distribution *distribution,
                                  struct cuplus_rng *rng);

/**
 * Queues a fill of an array in device memory, of up to 8 axes and with any strides. The element with
 * the row-major index i gets the value that `cuplus_fill` gives at position + i with that element's
 * parameters, and the position grows by the number of elements. If `options` makes `dst` a part of a
 * larger array, both count that one's elements. `options` may be NULL. Dirichlet and multinomial
 * values are the exception: each is a vector along the last axis, and `cuplus_fill` makes none.
 *
 * Parameters that are arrays lie in device memory too, and broadcast against `dst` as in NumPy. The
 * distribution's own field for each is 0. One may be `dst` itself, unless it is a multinomial's,
 * but not overlap it otherwise. An element whose parameters are bad gets NaN, or an integer with all
 * bits set. The next `cuplus_stream_synchronize` or blocking copy on the stream then returns
 * `CUPLUS_ERROR_INVALID_ARGUMENT`, once. The structs, shapes and strides are read during the call.
 */
cuplus_status cuplus_fill_array(const struct cuplus_array *dst,
                                const struct cuplus_distribution *distribution,
                                const struct cuplus_fill_options *options,
                                struct cuplus_rng *rng,
                                cuplus_stream stream);

/**
 * As `cuplus_fill_array`, for arrays in host memory, and as `cuplus_fill_host` in all else. If it marks
 * an element, it still writes all the others and advances the generator, and then returns
 * `CUPLUS_ERROR_INVALID_ARGUMENT`.
 */
cuplus_status cuplus_fill_array_host(const struct cuplus_array *dst,
                                     const struct cuplus_distribution *distribution,
                                     const struct cuplus_fill_options *options,
                                     struct cuplus_rng *rng);

/**
 * Gives the generator that `cuplus_rng_child` in <cuplus/random.h> gives: the child of `parent`
 * with this key, at position 0. Its values are independent of the parent's, and of those of any
 * other key. It depends on the parent's seed, substream and position, and leaves the parent as it
 * was, unless `child` is `parent`. Both are in host memory. This needs no driver.
 */
cuplus_status cuplus_rng_child_of(struct cuplus_rng *child,
                                  const struct cuplus_rng *parent,
                                  uint64_t key);

/**
 * Prepares `count` weights for `CUPLUS_DIST_CATEGORICAL`, which draws index i with a probability in
 * proportion to `values[i]`. They are finite, not negative, and not all 0. The array is in host
 * memory, and is read during the call. The handle serves every device and the host, and needs no
 * driver.
 */
cuplus_status cuplus_weights_create(cuplus_weights *weights, const double *values, size_t count);

/**
 * Releases the weights. Fills that are queued or captured keep what they need.
 */
cuplus_status cuplus_weights_destroy(cuplus_weights weights);

/**
 * Restarts the process-wide generator at position 0 of `seed`. The original fills draw from it,
 * and so do checked fills that are given a NULL generator.
 */
cuplus_status cuplus_seed(uint64_t seed);

/**
 * Queues a fill of `count` elements of device memory with random words, and advances `rng`. NULL
 * means the process-wide generator. `dst` may point into the middle of an allocation, also of one
 * that the library did not make, and needs only the alignment of its real scalar. `rng` is in
 * host memory or in device memory.
 * The other `rand` and `randn` fills work the same way.
 */
cuplus_status cuplus_rand_u32(uint32_t *dst,
                              size_t count,
                              struct cuplus_rng *rng,
                              cuplus_stream stream);

/**
 * Fills with floats that are uniform in the open interval (0, 1).
 */
cuplus_status cuplus_rand_f32(float *dst,
                              size_t count,
                              struct cuplus_rng *rng,
                              cuplus_stream stream);

/**
 * Fills with doubles that are uniform in the open interval (0, 1).
 */
cuplus_status cuplus_rand_f64(double *dst,
                              size_t count,
                              struct cuplus_rng *rng,
                              cuplus_stream stream);

/**
 * Fills `count` pairs of floats (real, imaginary), each part uniform in (0, 1).
 */
cuplus_status cuplus_rand_c32(void *dst,
                              size_t count,
                              struct cuplus_rng *rng,
                              cuplus_stream stream);

/**
 * Fills `count` pairs of doubles (real, imaginary), each part uniform in (0, 1).
 */
cuplus_status cuplus_rand_c64(void *dst,
                              size_t count,
                              struct cuplus_rng *rng,
                              cuplus_stream stream);

/**
 * Fills with standard normal floats.
 */
cuplus_status cuplus_randn_f32(float *dst,
                               size_t count,
                               struct cuplus_rng *rng,
                               cuplus_stream stream);

/**
 * Fills with standard normal doubles.
 */
cuplus_status cuplus_randn_f64(double *dst,
                               size_t count,
                               struct cuplus_rng *rng,
                               cuplus_stream stream);

/**
 * Fills `count` pairs of floats (real, imaginary), each part normal with variance 1/2.
 */
cuplus_status cuplus_randn_c32(void *dst,
                               size_t count,
                               struct cuplus_rng *rng,
                               cuplus_stream stream);

/**
 * Fills `count` pairs of doubles (real, imaginary), each part normal with variance 1/2.
 */
cuplus_status cuplus_randn_c64(void *dst,
                               size_t count,
                               struct cuplus_rng *rng,
                               cuplus_stream stream);

/**
 * Allocates device memory, 256-byte aligned and not cleared, on the device of `stream`. 0 bytes
 * give NULL. The library's own calls may use it on any stream; other work may use it on `stream`,
 * and on streams given to `cuplus_memory_record_use`. The caller owns it until `cuplus_free`.
 * The call may wait for the device if the cache is over its budget, or memory is short.
 */
cuplus_status cuplus_malloc(void **ptr, size_t bytes, cuplus_stream stream);

/**
 * Frees device memory, from any thread. NULL is fine. It never waits: the block is not reused
 * before the work already queued on it is done. Memory from `cudaMalloc`, and all memory under
 * `CUPLUS_POOL=off`, goes back to the driver, which does wait.
 */
cuplus_status cuplus_free(void *ptr);

/**
 * Declares that work which the library does not see, such as cuBLAS, uses the allocation that
 * holds `ptr` on `stream`. Call it once, before queueing that work. NULL is fine.
 */
cuplus_status cuplus_memory_record_use(const void *ptr, cuplus_stream stream);

/**
 * Reports the allocator's statistics for a device, without starting it.
 */
cuplus_status cuplus_memory_stats(struct cuplus_memory_counters *stats, int32_t device);

/**
 * Gives a device's cached memory back to the driver, as far as no live block shares its segment.
 * Waits for the streams that may still be using it.
 */
cuplus_status cuplus_memory_trim(int32_t device);

/**
 * Allocates page-aligned pinned host memory, which every device copies at full speed. `stream`
 * names the context that pins it. 0 bytes give NULL. The caller owns it until
 * `cuplus_pinned_free`.
 */
cuplus_status cuplus_pinned_malloc(void **ptr, size_t bytes, cuplus_stream stream);

/**
 * Frees memory from `cuplus_pinned_malloc`, after waiting for the copies that use it. NULL is
 * fine.
 */
cuplus_status cuplus_pinned_free(void *ptr);

/**
 * Pins the caller's own writable memory, which must stay valid until it is unregistered. `stream`
 * names the context that pins it. A range within one that is already pinned is counted; a partial
 * overlap is an error. 0 bytes register nothing.
 */
cuplus_status cuplus_pinned_register(void *ptr, size_t bytes, cuplus_stream stream);

/**
 * Ends one registration, named by the pointer that it was given. The last one waits for the copies
 * that use the range, and unpins it. NULL is fine.
 */
cuplus_status cuplus_pinned_unregister(void *ptr);

/**
 * Copies between any two of device, pinned and ordinary host memory, after the earlier work of
 * `stream`. The copy is done on return. Overlapping ranges behave as in `memmove`.
 */
cuplus_status cuplus_memcpy(void *dst, const void *src, size_t bytes, cuplus_stream stream);

/**
 * Queues the same copy. Pinned memory must stay unchanged until the stream has reached it. With
 * ordinary host memory the call returns only when that memory is no longer needed.
 */
cuplus_status cuplus_memcpy_async(void *dst, const void *src, size_t bytes, cuplus_stream stream);

/**
 * Copies `rows` rows of `row_bytes` each, between the same kinds of memory as `cuplus_memcpy`, and
 * is done on return. A pitch is the bytes from the start of one row to that of the next. It must be
 * at least `row_bytes`, unless there is only one row. The bytes between rows are left alone, and
 * the last row needs none after it. Ends that overlap behave as if the source were read first.
 */
cuplus_status cuplus_memcpy_2d(void *dst,
                               size_t dst_pitch,
                               const void *src,
                               size_t src_pitch,
                               size_t row_bytes,
                               size_t rows,
                               cuplus_stream stream);

/**
 * Queues the same 2-D copy. Host memory is needed for as long as by `cuplus_memcpy_async`.
 */
cuplus_status cuplus_memcpy_2d_async(void *dst,
                                     size_t dst_pitch,
                                     const void *src,
                                     size_t src_pitch,
                                     size_t row_bytes,
                                     size_t rows,
                                     cuplus_stream stream);

/**
 * Queues setting `bytes` of device memory to `value`.
 */
cuplus_status cuplus_memset(void *dst, uint8_t value, size_t bytes, cuplus_stream stream);

/**
 * Queues setting device memory to `count` copies of a pattern of 1 to 16 bytes. `dst` needs no
 * alignment. The pattern is in host memory, and is no longer needed on return.
 */
cuplus_status cuplus_memset_pattern(void *dst,
                                    const void *pattern,
                                    size_t pattern_bytes,
                                    size_t count,
                                    cuplus_stream stream);

/**
 * As `cuplus_memset_pattern`, for `rows` rows of `columns` copies each. `pitch` is in bytes, as for
 * `cuplus_memcpy_2d`, and need not be a multiple of the pattern's length.
 */
cuplus_status cuplus_memset_pattern_2d(void *dst,
                                       size_t pitch,
                                       const void *pattern,
                                       size_t pattern_bytes,
                                       size_t columns,
                                       size_t rows,
                                       cuplus_stream stream);

/**
 * Makes a stream that does not wait for the default stream, in the primary context of `device`.
 * `CUPLUS_CURRENT_DEVICE` makes it where stream 0 works. The caller owns it until
 * `cuplus_stream_destroy`.
 */
cuplus_status cuplus_stream_create(cuplus_stream *stream, int32_t device);

/**
 * Makes a handle for the caller's own `CUstream` or `cudaStream_t`. The caller keeps that stream,
 * and must destroy the handle before it.
 */
cuplus_status cuplus_stream_wrap(cuplus_stream *stream, void *native);

/**
 * Waits for the stream's work, then destroys the handle. Memory allocated on it stays valid. A
 * stream that is being captured is refused, and keeps its handle.
 */
cuplus_status cuplus_stream_destroy(cuplus_stream stream);

/**
 * Gives the `CUstream`, which is also a `cudaStream_t`, for use with cuBLAS or PyTorch. It is
 * valid as long as the handle. NULL for stream 0 and on the host back end.
 */
cuplus_status cuplus_stream_native(void **native, cuplus_stream stream);

/**
 * Gives the ordinal of the stream's device.
 */
cuplus_status cuplus_stream_device(int32_t *device, cuplus_stream stream);

/**
 * Gives 1 if all the stream's work is done, else 0. Never waits.
 */
cuplus_status cuplus_stream_query(int32_t *done, cuplus_stream stream);

/**
 * Waits for all the stream's work, and reports a fault in it. If that work has marked a bad element,
 * this or a blocking copy gives `CUPLUS_ERROR_INVALID_ARGUMENT`, once. Stream 0 here is that of the
 * thread's context, else of the default device.
 */
cuplus_status cuplus_stream_synchronize(cuplus_stream stream);

/**
 * Makes later work on `stream` wait for the event. The caller does not wait.
 */
cuplus_status cuplus_stream_wait_event(cuplus_stream stream, cuplus_event event);

/**
 * Makes an event, which any device's streams may record. Until then it counts as done. The caller
 * owns it until `cuplus_event_destroy`.
 */
cuplus_status cuplus_event_create(cuplus_event *event);

/**
 * Destroys an event. Waits that are already queued still hold.
 */
cuplus_status cuplus_event_destroy(cuplus_event event);

/**
 * Makes the event stand for the work queued on `stream` so far.
 */
cuplus_status cuplus_event_record(cuplus_event event, cuplus_stream stream);

/**
 * Gives 1 if the event's work is done, else 0. Never waits.
 */
cuplus_status cuplus_event_query(int32_t *done, cuplus_event event);

/**
 * Waits for the event's work.
 */
cuplus_status cuplus_event_synchronize(cuplus_event event);

/**
 * Gives the time between two events that were recorded in one context. Fails with
 * `CUPLUS_ERROR_NOT_READY` until both are done.
 */
cuplus_status cuplus_event_elapsed_ms(double *milliseconds, cuplus_event start, cuplus_event end);

/**
 * Counts the devices. Their ordinals are the driver's, from 0. The host back end has one.
 */
cuplus_status cuplus_device_count(int32_t *count);

/**
 * Describes a device, without starting it.
 */
cuplus_status cuplus_device_properties(struct cuplus_device_info *info, int32_t device);

/**
 * Gives the memory that the driver has free on a device, which it starts. The library's cache is
 * not counted as free.
 */
cuplus_status cuplus_device_free_bytes(uint64_t *bytes, int32_t device);

/**
 * Makes the device's primary context this thread's current one, as `cudaSetDevice` does, so that
 * stream 0 and the original calls work there. `device` is an ordinal.
 */
cuplus_status cuplus_device_select(int32_t device);

/**
 * Gives the device of this thread's context, else the default device. Starts no device.
 */
cuplus_status cuplus_device_current(int32_t *device);

/**
 * Waits for all work in the device's primary context. `CUPLUS_CURRENT_DEVICE` stands for the
 * thread's context. CUDA forbids the wait during a capture in the context: the call is refused if
 * the captured stream has a handle, and otherwise spoils the capture.
 */
cuplus_status cuplus_device_synchronize(int32_t device);

/**
 * Gives the device's own non-blocking stream, the same one every time. The library owns it.
 */
cuplus_status cuplus_device_stream(cuplus_stream *stream, int32_t device);

/**
 * Gives 1 if `device` can reach the memory of `peer` directly, else 0, as for a device and itself.
 * Starts no device.
 */
cuplus_status cuplus_device_can_access_peer(int32_t *can, int32_t device, int32_t peer);

/**
 * Turns on peer access for every pair of the pool that allows it, which starts those devices.
 * Otherwise a pair gets it when a copy or a launch first uses the two together.
 */
cuplus_status cuplus_device_enable_peers(void);

/**
 * Leases one device of the pool, exclusively within this process, and starts it. One that does not
 * start or has faulted is skipped. Waiters are served in order. A negative timeout waits for ever,
 * and 0 does not wait for a release. The thread's context stays as it is: work on the device
 * through `cuplus_device_stream`.
 */
cuplus_status cuplus_device_acquire(int32_t *device, int64_t timeout_ms);

/**
 * Ends the lease of an ordinal, from any thread. It does not wait for the device's work.
 */
cuplus_status cuplus_device_release(int32_t device);

/**
 * Loads PTX, a cubin or a fatbin into the context of `stream`. PTX needs no NUL, and the image is
 * not needed after the call. Content that is loaded there already is shared. The caller owns each
 * handle until `cuplus_module_release`.
 */
cuplus_status cuplus_module_load(cuplus_module *module,
                                 const void *image,
                                 size_t bytes,
                                 cuplus_stream stream);

/**
 * Loads a file as `cuplus_module_load` does.
 */
cuplus_status cuplus_module_load_file(cuplus_module *module,
                                      const char *path,
                                      cuplus_stream stream);

/**
 * Compiles CUDA C++ with NVRTC for the device of `stream`, and loads it as `cuplus_module_load`
 * does. `source` and the options are C strings; `options` may be NULL if there are none. The
 * message of a failure has the compiler's log. The library's own headers and the CUDA toolkit's
 * need no option.
 */
cuplus_status cuplus_module_compile(cuplus_module *module,
                                    const char *source,
                                    const char *const *options,
                                    size_t option_count,
                                    cuplus_stream stream);

/**
 * Destroys the handle. When no handle and no kernel holds the module any more, it is unloaded,
 * after a wait for the streams on which its kernels were launched. If one of those is being
 * captured, or the driver refuses, the next load or `cuplus_memory_trim` on that device unloads it.
 */
cuplus_status cuplus_module_release(cuplus_module module);

/**
 * Gives the device address of a `__device__`, `__constant__` or `__managed__` variable, for copies,
 * fills and launches, and its size unless `bytes` is NULL. The memory is the module's: do not free
 * it, and keep a module or kernel handle until the work on it has run. Loads of the same content
 * into one context share their variables.
 */
cuplus_status cuplus_module_variable(void **address,
                                     size_t *bytes,
                                     cuplus_module module,
                                     const char *name);

/**
 * Finds a kernel by its name in the module, which for C++ is mangled unless it is `extern "C"`.
 * The kernel keeps its module loaded. The caller owns the handle until `cuplus_kernel_release`.
 */
cuplus_status cuplus_kernel_find(cuplus_kernel *kernel, cuplus_module module, const char *name);

/**
 * Destroys the handle. Launches that are queued still run.
 */
cuplus_status cuplus_kernel_release(cuplus_kernel kernel);

/**
 * Queues a launch, after checking the shape and the number, sizes and pointers of the arguments.
 * `stream` is 0 or a stream of the kernel's context.
 */
cuplus_status cuplus_kernel_launch(cuplus_kernel kernel,
                                   const struct cuplus_launch_shape *shape,
                                   const struct cuplus_arg *args,
                                   size_t arg_count,
                                   cuplus_stream stream);

/**
 * Queues a launch of at least `n` threads in x, in blocks of the size that occupies the device
 * best, or that the kernel requires, and in whole clusters if it has those. The kernel must ignore
 * the threads past `n`. 0 launches nothing.
 */
cuplus_status cuplus_kernel_launch_n(cuplus_kernel kernel,
                                     size_t n,
                                     size_t shared_bytes,
                                     const struct cuplus_arg *args,
                                     size_t arg_count,
                                     cuplus_stream stream);

/**
 * Queues a choice of indices. `weights` has the shape [..., n] and any float type. `dst` has the
 * shape [..., k], and gets I32 or I64 indices from 0 to n - 1. Both lie in device memory, and the
 * leading axes of `weights` broadcast. With NULL for `weights`, the options give a number of equal
 * ones. NULL for `options` is all zeros. Each index takes one position of `rng`, which is as for
 * `cuplus_fill`. A row with a NaN, +infinity, a negative weight or too few positive ones gets -1
 * for each index, and the stream's next wait or blocking copy reports it.
 */
cuplus_status cuplus_choose(const struct cuplus_array *dst,
                            const struct cuplus_array *weights,
                            const struct cuplus_choose_options *options,
                            struct cuplus_rng *rng,
                            cuplus_stream stream);

/**
 * As `cuplus_choose`, with the same indices, for arrays in host memory. It is done on return, and
 * needs no driver. After a bad row it still writes the others and advances `rng`, and then returns
 * `CUPLUS_ERROR_INVALID_ARGUMENT`.
 */
cuplus_status cuplus_choose_host(const struct cuplus_array *dst,
                                 const struct cuplus_array *weights,
                                 const struct cuplus_choose_options *options,
                                 struct cuplus_rng *rng);

/**
 * Waits for the stream's work, then starts to capture it: until `cuplus_graph_end`, its fills,
 * sets, queued copies, launches and events are recorded instead of run. A fill needs a generator in
 * device memory. A call that cannot be captured gives `CUPLUS_ERROR_UNSUPPORTED`, and leaves the
 * capture intact. `stream` is not 0.
 */
cuplus_status cuplus_graph_begin(cuplus_stream stream);

/**
 * Ends the capture that `cuplus_graph_begin` started on `stream`, from any thread. The caller owns
 * the graph until `cuplus_graph_destroy`. It keeps the library's memory and the modules that its
 * work uses, even if they are freed or released.
 */
cuplus_status cuplus_graph_end(cuplus_graph *graph, cuplus_stream stream);

/**
 * Queues the graph's work, with the addresses, sizes and arguments that were captured. `stream` is 0
 * or any stream of the graph's context. Launches of one graph run one after another.
 */
cuplus_status cuplus_graph_launch(cuplus_graph graph,
                                  cuplus_stream stream);

/**
 * Destroys the handle, waits for the streams that the graph was launched on, and lets go of what it
 * kept.
 */
cuplus_status cuplus_graph_destroy(cuplus_graph graph);

/**
 * Prints the CUDA version, then a line for each device, to `stdout`. If the driver fails, it
 * prints a line that starts with "CUDA error: ".
 */
void cuda_info(void);

/**
 * Returns and clears the `cudaError_t` of this thread's last failed `cuda` call, or 0. A
 * successful call does not clear it. `cuplus_error_message` has the text.
 */
int cuda_last_error(void);

/**
 * Allocates 256-byte aligned device memory. Returns NULL on failure, and for 0 bytes.
 */
void *cuda_malloc(int bytes);

/**
 * Frees memory from `cuda_malloc` or `cudaMalloc`, as `cuplus_free` does. NULL is fine.
 */
void cuda_free(void *ptr);

/**
 * Copies from the host to the device, as `cudaMemcpy` does.
 */
void cuda_memcpy_h2d(void *dst, const void *src, int bytes);

/**
 * Copies from the device to the host, as `cudaMemcpy` does.
 */
void cuda_memcpy_d2h(void *dst, const void *src, int bytes);

/**
 * Copies from device memory to device memory, as `cudaMemcpy` does.
 */
void cuda_memcpy_d2d(void *dst, const void *src, int bytes);

/**
 * Fills device memory with `count` floats, uniform in (0, 1). With `CUPLUS_LEGACY_RNG=curand`, this
 * and the next seven give the original library's values instead, which `cuplus_seed` restarts too.
 */
void cudaSrand(float *dst, int count);

/**
 * Fills device memory with `count` doubles, uniform in (0, 1).
 */
void cudaDrand(double *dst, int count);

/**
 * Fills device memory with `count` complex floats, each part uniform in (0, 1).
 */
void cudaCrand(void *dst, int count);

/**
 * Fills device memory with `count` complex doubles, each part uniform in (0, 1).
 */
void cudaZrand(void *dst, int count);

/**
 * Fills device memory with `count` floats, standard normal.
 */
void cudaSrandn(float *dst, int count);

/**
 * Fills device memory with `count` doubles, standard normal.
 */
void cudaDrandn(double *dst, int count);

/**
 * Fills device memory with `count` complex floats, each part normal with variance 1.
 */
void cudaCrandn(void *dst, int count);

/**
 * Fills device memory with `count` complex doubles, each part normal with variance 1.
 */
void cudaZrandn(void *dst, int count);

/**
 * Returns the plan of `cufftPlan1d`, or 0 on failure. `kind` is a `cufftType`. The caller runs and
 * destroys the plan with its own cuFFT.
 */
unsigned int cuda_cufftPlan1d(int nx, int kind, int batch);

/**
 * Returns the plan of `cufftPlan2d`, or 0 on failure. `kind` is a `cufftType`. The caller runs and
 * destroys the plan with its own cuFFT.
 */
unsigned int cuda_cufftPlan2d(int nx, int ny, int kind);

/**
 * Returns the plan of `cufftPlan3d`, or 0 on failure. `kind` is a `cufftType`. The caller runs and
 * destroys the plan with its own cuFFT.
 */
unsigned int cuda_cufftPlan3d(int nx, int ny, int nz, int kind);

/**
 * Returns the plan of `cufftPlanMany`, whose arguments these are, in the same way.
 */
unsigned int cuda_cufftPlanMany(int rank,
                                int *n,
                                int *inembed,
                                int istride,
                                int idist,
                                int *onembed,
                                int ostride,
                                int odist,
                                int kind,
                                int batch);

/**
 * Returns cuFFT's version, or 0 on failure.
 */
int cuda_cufftGetVersion(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CUPLUS_H */
