//! `Vector` on AVX2 with FMA, and on AVX-512F.

use super::tables::{COMMON_COLUMNS, FIRST_COMMON_ROW, QUANTILE, Table};
use super::vector::{Vector, operations};
use std::arch::x86_64::*;
use std::hint::black_box;
use std::mem::transmute;

#[derive(Clone, Copy)]
#[repr(C)]
pub union Avx2 {
    i: __m256i,
    s: __m256,
    d: __m256d,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union Avx512 {
    i: __m512i,
    s: __m512,
    d: __m512d,
}

/// Two table rows in one vector. Rows are loaded whole and transposed, because gather
/// instructions are slow on AMD processors.
///
/// # Safety
/// The processor must have AVX2, and both indices must be under `ROWS`.
#[inline(always)]
unsafe fn two_rows<const ROWS: usize>(table: &Table<ROWS>, low: usize, high: usize) -> __m256i {
    let rows = table.0.as_ptr();
    // SAFETY: the caller's promise.
    unsafe { _mm256_loadu2_m128i(rows.add(high).cast(), rows.add(low).cast()) }
}

/// Four table rows in one vector.
///
/// # Safety
/// The processor must have AVX-512F, and every index must be under `ROWS`.
#[inline(always)]
unsafe fn four_rows<const ROWS: usize>(table: &Table<ROWS>, at: [u32; 4]) -> __m512i {
    // SAFETY: the caller's promises.
    unsafe {
        let low = two_rows(table, at[0] as usize, at[1] as usize);
        let high = two_rows(table, at[2] as usize, at[3] as usize);
        _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
    }
}

impl Vector for Avx2 {
    const LANES: usize = 4;

    #[inline(always)]
    unsafe fn splat(value: u64) -> Self {
        // SAFETY: the caller checked the processor.
        unsafe {
            Self {
                i: _mm256_set1_epi64x(value as i64),
            }
        }
    }

    #[inline(always)]
    unsafe fn lane_order() -> Self {
        // SAFETY: the caller checked the processor.
        unsafe {
            Self {
                i: _mm256_setr_epi64x(0, 2, 1, 3),
            }
        }
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: `self` exists, so the instruction does.
        unsafe {
            Self {
                i: _mm256_srlv_epi64(self.i, self.constant(bits.into()).i),
            }
        }
    }

    operations! {
        unsafe:
        and(a, b) = Self { i: _mm256_and_si256(a.i, b.i) };
        or(a, b) = Self { i: _mm256_or_si256(a.i, b.i) };
        xor(a, b) = Self { i: _mm256_xor_si256(a.i, b.i) };
        add(a, b) = Self { i: _mm256_add_epi64(a.i, b.i) };
        sub(a, b) = Self { i: _mm256_sub_epi64(a.i, b.i) };
        high_half(a) = Self { i: _mm256_shuffle_epi32::<0xb1>(a.i) };
        widening_mul(a, b) = Self { i: _mm256_mul_epu32(a.i, b.i) };
        pack(a, b) = Self { i: _mm256_blend_epi32::<0xaa>(a.i, _mm256_slli_epi64::<32>(b.i)) };
        // AVX2 converts only signed integers. Each 16 bits convert exactly, and the fma rounds once.
        u32_to_f32(a) = Self {
            s: _mm256_fmadd_ps(
                _mm256_cvtepi32_ps(_mm256_srli_epi32::<16>(a.i)),
                _mm256_set1_ps(65536.0),
                _mm256_cvtepi32_ps(_mm256_and_si256(a.i, _mm256_set1_epi32(0xffff))),
            ),
        };
        sub_f32(a, b) = Self { s: _mm256_sub_ps(a.s, b.s) };
        clamp_f32(a, low, high) = Self { s: _mm256_min_ps(high.s, _mm256_max_ps(low.s, a.s)) };
        clamp_f64(a, low, high) = Self { d: _mm256_min_pd(high.d, _mm256_max_pd(low.d, a.d)) };
        fma_f32(a, b, c) = Self { s: _mm256_fmadd_ps(a.s, b.s, c.s) };
        sub_f64(a, b) = Self { d: _mm256_sub_pd(a.d, b.d) };
        mul_f64(a, b) = Self { d: _mm256_mul_pd(a.d, b.d) };
        fma_f64(a, b, c) = Self { d: _mm256_fmadd_pd(a.d, b.d, c.d) };
        sqrt_f64(a) = Self { d: _mm256_sqrt_pd(a.d) };
    }

    // `black_box` sends the indices through memory, which is quicker than extracting each.
    #[inline(always)]
    unsafe fn quantile_rows(self) -> [Self; 4] {
        let table = &QUANTILE;
        // SAFETY: `self` exists, so the instructions do, and the caller bounds the indices.
        unsafe {
            let at = black_box(transmute::<Self, [u32; 8]>(self));
            let r0 = two_rows(table, at[0] as usize, at[4] as usize);
            let r1 = two_rows(table, at[1] as usize, at[5] as usize);
            let r2 = two_rows(table, at[2] as usize, at[6] as usize);
            let r3 = two_rows(table, at[3] as usize, at[7] as usize);
            let (a, b) = (_mm256_unpacklo_epi32(r0, r1), _mm256_unpacklo_epi32(r2, r3));
            let (c, d) = (_mm256_unpackhi_epi32(r0, r1), _mm256_unpackhi_epi32(r2, r3));
            transmute([
                _mm256_unpacklo_epi64(a, b),
                _mm256_unpackhi_epi64(a, b),
                _mm256_unpacklo_epi64(c, d),
                _mm256_unpackhi_epi64(c, d),
            ])
        }
    }

    #[inline(always)]
    unsafe fn rows_f64<const ROWS: usize>(&self, half: usize, table: &Table<ROWS>) -> [Self; 2] {
        // SAFETY: as in `quantile_rows`.
        unsafe {
            let [a, b, c, d] = transmute::<&Self, &[[u32; 2]; 4]>(self);
            let even = two_rows(table, a[half] as usize, c[half] as usize);
            let odd = two_rows(table, b[half] as usize, d[half] as usize);
            transmute([
                _mm256_unpacklo_epi64(even, odd),
                _mm256_unpackhi_epi64(even, odd),
            ])
        }
    }

    #[inline(always)]
    unsafe fn store(dst: *mut u8, first: Self, second: Self) {
        // SAFETY: the operands exist, so the instructions do, and the caller gives the room.
        unsafe {
            _mm256_storeu_si256(dst.cast(), _mm256_unpacklo_epi64(first.i, second.i));
            _mm256_storeu_si256(dst.add(32).cast(), _mm256_unpackhi_epi64(first.i, second.i));
        }
    }
}

impl Vector for Avx512 {
    const LANES: usize = 8;

    #[inline(always)]
    unsafe fn splat(value: u64) -> Self {
        // SAFETY: the caller checked the processor.
        unsafe {
            Self {
                i: _mm512_set1_epi64(value as i64),
            }
        }
    }

    #[inline(always)]
    unsafe fn lane_order() -> Self {
        // SAFETY: the caller checked the processor.
        unsafe {
            Self {
                i: _mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7),
            }
        }
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: `self` exists, so the instruction does.
        unsafe {
            Self {
                i: _mm512_srlv_epi64(self.i, self.constant(bits.into()).i),
            }
        }
    }

    operations! {
        unsafe:
        and(a, b) = Self { i: _mm512_and_si512(a.i, b.i) };
        or(a, b) = Self { i: _mm512_or_si512(a.i, b.i) };
        xor(a, b) = Self { i: _mm512_xor_si512(a.i, b.i) };
        add(a, b) = Self { i: _mm512_add_epi64(a.i, b.i) };
        sub(a, b) = Self { i: _mm512_sub_epi64(a.i, b.i) };
        high_half(a) = Self { i: _mm512_shuffle_epi32::<_MM_PERM_CDAB>(a.i) };
        widening_mul(a, b) = Self { i: _mm512_mul_epu32(a.i, b.i) };
        pack(a, b) = Self { i: _mm512_mask_shuffle_epi32::<_MM_PERM_CCAA>(a.i, 0xaaaa, b.i) };
        u32_to_f32(a) = Self { s: _mm512_cvtepu32_ps(a.i) };
        sub_f32(a, b) = Self { s: _mm512_sub_ps(a.s, b.s) };
        clamp_f32(a, low, high) = Self { s: _mm512_min_ps(high.s, _mm512_max_ps(low.s, a.s)) };
        clamp_f64(a, low, high) = Self { d: _mm512_min_pd(high.d, _mm512_max_pd(low.d, a.d)) };
        fma_f32(a, b, c) = Self { s: _mm512_fmadd_ps(a.s, b.s, c.s) };
        sub_f64(a, b) = Self { d: _mm512_sub_pd(a.d, b.d) };
        mul_f64(a, b) = Self { d: _mm512_mul_pd(a.d, b.d) };
        fma_f64(a, b, c) = Self { d: _mm512_fmadd_pd(a.d, b.d, c.d) };
        sqrt_f64(a) = Self { d: _mm512_sqrt_pd(a.d) };
    }

    // Gathers are slow, above all on AMD processors. The common rows fit two permutes a column
    // instead, and the rare lane that names another row is patched.
    #[inline(always)]
    unsafe fn quantile_rows(self) -> [Self; 4] {
        // SAFETY: `self` exists, so the instructions do, and the caller bounds the indices.
        unsafe {
            let at = _mm512_sub_epi32(self.i, _mm512_set1_epi32(FIRST_COMMON_ROW as i32));
            let upper = _mm512_test_epi32_mask(at, _mm512_set1_epi32(32));
            let mut columns = [at; 4];
            for (column, entries) in columns.iter_mut().zip(&COMMON_COLUMNS.0) {
                let [a, b, c, d] = transmute::<[u32; 64], [__m512i; 4]>(*entries);
                // Lanes outside a mask keep their index, which the second permute then uses.
                let lower = _mm512_mask2_permutex2var_epi32(a, at, !upper, b);
                *column = _mm512_mask2_permutex2var_epi32(c, lower, upper, d);
            }
            let mut rare = _mm512_cmpge_epu32_mask(at, _mm512_set1_epi32(64));
            while rare != 0 {
                let lane = rare & rare.wrapping_neg();
                let row = _mm512_cvtsi512_si32(_mm512_maskz_compress_epi32(lane, self.i));
                let row = transmute::<[u64; 2], [i32; 4]>(*QUANTILE.0.get_unchecked(row as usize));
                for (column, entry) in columns.iter_mut().zip(row) {
                    *column = _mm512_mask_set1_epi32(*column, lane, entry);
                }
                rare ^= lane;
            }
            transmute(columns)
        }
    }

    #[inline(always)]
    unsafe fn rows_f64<const ROWS: usize>(&self, half: usize, table: &Table<ROWS>) -> [Self; 2] {
        // SAFETY: `self` exists, so the instructions do, and the caller bounds the indices.
        unsafe {
            let [a, b, c, d, e, f, g, h] = transmute::<&Self, &[[u32; 2]; 8]>(self);
            let even = four_rows(table, [a[half], c[half], e[half], g[half]]);
            let odd = four_rows(table, [b[half], d[half], f[half], h[half]]);
            transmute([
                _mm512_unpacklo_epi64(even, odd),
                _mm512_unpackhi_epi64(even, odd),
            ])
        }
    }

    #[inline(always)]
    unsafe fn store(dst: *mut u8, first: Self, second: Self) {
        // SAFETY: the operands exist, so the instructions do, and the caller gives the room.
        unsafe {
            _mm512_storeu_si512(dst.cast(), _mm512_unpacklo_epi64(first.i, second.i));
            _mm512_storeu_si512(dst.add(64).cast(), _mm512_unpackhi_epi64(first.i, second.i));
        }
    }
}
