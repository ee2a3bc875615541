/* The native methods, each of which stands for one function of the library. Shim.java describes those that
 * are written here, and the rest are generated. */

#include <cuplus.h>
#include <jni.h>

/* Throws the library's message. */
static void report(JNIEnv *env, cuplus_status status) {
    jclass shim = status ? (*env)->FindClass(env, "cuplus/Shim") : NULL;
    jmethodID fail = shim ? (*env)->GetStaticMethodID(env, shim, "fail", "(I)V") : NULL;
    if (fail) (*env)->CallStaticVoidMethod(env, shim, fail, status);
}

/* A generator comes as these four words, or as null for the process-wide one. */
typedef struct {
    cuplus_rng on_host;
    cuplus_rng *on_device;
} generator;

static cuplus_rng *open_rng(JNIEnv *env, jlongArray words, generator *copy) {
    if (!words) return NULL;
    (*env)->GetLongArrayRegion(env, words, 0, 4, (jlong *)copy);
    return copy->on_device ? copy->on_device : &copy->on_host;
}

static void close_rng(JNIEnv *env, jlongArray words, generator *copy) {
    if (words) (*env)->SetLongArrayRegion(env, words, 0, 4, (jlong *)copy);
}

/* Keeps the collector from moving an array, which may be null. JNI allows no other call meanwhile. */
static void *hold(JNIEnv *env, jarray array, int *ready) {
    void *start = *ready && array ? (*env)->GetPrimitiveArrayCritical(env, array, NULL) : NULL;
    *ready &= !array || start;
    return start;
}

static void let_go(JNIEnv *env, jarray array, void *start, int is_written) {
    if (start) (*env)->ReleasePrimitiveArrayCritical(env, array, start, is_written ? 0 : JNI_ABORT);
}

static void *past(void *start, jlong offset) { return (void *)((uintptr_t)start + offset); }

#include "../generated/c/api.h"

JNIEXPORT void JNICALL Java_cuplus_Shim_link(JNIEnv *env, jclass owner, jlongArray functions) {
    (void)owner;
    (*env)->GetLongArrayRegion(env, functions, 0, sizeof library / sizeof(jlong), (jlong *)&library);
}

JNIEXPORT jlong JNICALL Java_cuplus_Shim_fill(JNIEnv *env, jclass owner, jarray array, jlong offset, jlong count,
                                              jint kind, jint type, jdouble real0, jdouble real1, jdouble real2,
                                              jdouble real3, jlong integer0, jlong integer1, jlong weights,
                                              jlong seed, jlong position, jint substream) {
    (void)owner;
    cuplus_rng rng = {seed, position, substream, 0};
    cuplus_distribution distribution = {kind, type, {real0, real1, real2, real3}, {integer0, integer1}, weights, {0}};
    union { jlong wide; jint narrow; } value = {0};
    int ready = 1;
    void *start = hold(env, array, &ready), *dst = array ? past(start, offset) : &value;
    cuplus_status status = ready ? library.cuplus_fill_host(dst, count, &distribution, &rng) : CUPLUS_OK;
    let_go(env, array, start, 1);
    report(env, status);
    /* A load that is wider than the store before it would stall. */
    return type == CUPLUS_TYPE_I32 || type == CUPLUS_TYPE_F32 ? *(volatile jint *)&value : value.wide;
}

/* The destination, and then the weights or the six parameters. */
enum { PLACES = 7 };

JNIEXPORT void JNICALL Java_cuplus_Shim_generate(JNIEnv *env, jclass owner, jboolean chooses, jboolean on_host,
                                                 jobjectArray storage, jlongArray layouts, jbyteArray struct_bytes,
                                                 jlongArray words, jlong stream) {
    (void)owner;
    union { cuplus_distribution distribution; cuplus_choose_options options; } given;
    (*env)->GetByteArrayRegion(env, struct_bytes, 0, (*env)->GetArrayLength(env, struct_bytes), (jbyte *)&given);
    generator copy;
    cuplus_rng *rng = open_rng(env, words, &copy);
    const int count = (*env)->GetArrayLength(env, storage), length = (*env)->GetArrayLength(env, layouts);
    jarray held[PLACES];
    for (int i = 0; i < count; i++) held[i] = (*env)->GetObjectArrayElement(env, storage, i);
    jlong *all = (*env)->GetLongArrayElements(env, layouts, NULL), *next = all;
    if (!all) return;

    int ready = 1;
    void *starts[PLACES];
    cuplus_array arrays[PLACES];
    const cuplus_array *at[PLACES] = {0};
    for (int i = 0; i < count; i++) {
        const jlong place = next[0], offset = next[1], type = next[2], rank = next[3];
        starts[i] = hold(env, held[i], &ready);
        arrays[i] = (cuplus_array){past(starts[i], offset), type, rank, next + 4, next + 4 + rank};
        at[place] = &arrays[i];
        next += 4 + 2 * rank;
    }
    cuplus_fill_options options = {{at[1], at[2], at[3], at[4]}, {at[5], at[6]}, NULL, NULL, {0}};
    if (next < all + length) options.whole = next, options.start = next + at[0]->rank;
    cuplus_status status = CUPLUS_OK;
    if (ready && chooses)
        status = on_host ? library.cuplus_choose_host(at[0], at[1], &given.options, rng)
                         : library.cuplus_choose(at[0], at[1], &given.options, rng, stream);
    else if (ready)
        status = on_host ? library.cuplus_fill_array_host(at[0], &given.distribution, &options, rng)
                         : library.cuplus_fill_array(at[0], &given.distribution, &options, rng, stream);
    for (int i = count - 1; i >= 0; i--) let_go(env, held[i], starts[i], i == 0);
    (*env)->ReleaseLongArrayElements(env, layouts, all, JNI_ABORT);
    if (ready) close_rng(env, words, &copy);
    report(env, status);
}
