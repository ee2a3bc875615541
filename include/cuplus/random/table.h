/* How transforms read their tables, which have rows of 16 bytes. */
#ifndef CUPLUS_RANDOM_TABLE_H
#define CUPLUS_RANDOM_TABLE_H

#include <cuplus/random/arithmetic.h>

/*
 * Row i starts 16 * i * step bytes after `rows`. The step is above 1 only in the library's kernels,
 * which interleave copies of a table in shared memory so that lanes never meet in a bank.
 */
typedef struct {
    const void *rows;
    cuplus_u32 step;
} cuplus_table;

/* In the library's CPU code, a table is not local to its object file, so the linker keeps one copy. */
#if defined(CUPLUS_LIBRARY_BUILD) && !defined(__CUDACC__)
#define CUPLUS_TABLE_LINKAGE inline __attribute__((always_inline, visibility("hidden")))
#else
#define CUPLUS_TABLE_LINKAGE CUPLUS_INLINE
#endif

/*
 * A function that gives a table. The entries are a static inside it, so that a program holds only
 * the tables that it uses.
 */
#define CUPLUS_TABLE_BEGIN(name, type)             \
    CUPLUS_TABLE_LINKAGE cuplus_table name(void) { \
        static const CUPLUS_ALIGNED type entries[] =
#define CUPLUS_TABLE_END                     \
        ;                                    \
        cuplus_table table;                  \
        table.rows = entries, table.step = 1; \
        return table;                        \
    }

/* Reads a row of four floats, from a table of their bits. */
CUPLUS_INLINE void cuplus_row_f32(float row[4], cuplus_table table, cuplus_u32 index) {
#ifdef __CUDA_ARCH__
    const float4 whole = *(const float4 *)((const char *)table.rows + index * table.step * 16);
    row[0] = whole.x, row[1] = whole.y, row[2] = whole.z, row[3] = whole.w;
#else
    CUPLUS_UNROLL
    for (int i = 0; i < 4; i++)
        row[i] = cuplus_f32_from_bits(((const cuplus_u32 *)table.rows)[(int)(index * table.step) * 4 + i]);
#endif
}

/*
 * For a table of polynomials, with one row for each of the 2^`split` equal parts of each power of
 * two from 1 on: reads the row whose part holds `x`, and returns how far into that part `x` lies.
 */
CUPLUS_INLINE float cuplus_piece_f32(float row[4], cuplus_table table, int split, float x) {
    const int shift = 23 - split;
    cuplus_u32 start = cuplus_bits_f32(x) >> shift << shift;
#ifdef __CUDA_ARCH__
    /* With the mask hidden from the compiler, the address takes one instruction instead of three. */
    asm("" : "+r"(start));
    table.rows = (const char *)table.rows + start / ((1u << shift) / 16 / table.step) -
                 (127 << split) * 16 * (int)table.step;
    cuplus_row_f32(row, table, 0);
#else
    cuplus_row_f32(row, table, (start >> shift) - (127u << split));
#endif
    return cuplus_sub_f32(x, cuplus_f32_from_bits(start));
}

/* Reads a row of two doubles, from a table of their bits. */
CUPLUS_INLINE void cuplus_row_f64(double row[2], cuplus_table table, cuplus_u32 index) {
#ifdef __CUDA_ARCH__
    const double2 whole = *(const double2 *)((const char *)table.rows + index * table.step * 16);
    row[0] = whole.x, row[1] = whole.y;
#else
    CUPLUS_UNROLL
    for (int i = 0; i < 2; i++)
        row[i] = cuplus_f64_from_bits(((const cuplus_u64 *)table.rows)[(int)(index * table.step) * 2 + i]);
#endif
}

#endif
