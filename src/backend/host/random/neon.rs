//! `Vector` on NEON, which every AArch64 processor has.

use super::tables::{QUANTILE, Table};
use super::vector::{Vector, operations};
use std::arch::aarch64::*;
use std::mem::transmute;

/// Four lanes in two registers, and their low halves again in a third.
///
/// NEON's widening multiplication reads packed words, so Philox is fastest on `low`, while the
/// transforms need whole lanes. Each operation gives both forms, and the compiler drops the one
/// that nothing reads.
#[derive(Clone, Copy)]
pub struct Neon {
    lanes: [Register; 2],
    low: uint32x4_t,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Register {
    i: uint64x2_t,
    w: uint32x4_t,
    s: float32x4_t,
    d: float64x2_t,
}

impl Neon {
    #[inline(always)]
    fn new(lanes: [Register; 2]) -> Self {
        // SAFETY: NEON is part of the target, and any bits are valid in each of a register's types.
        let low = unsafe { vuzp1q_u32(lanes[0].w, lanes[1].w) };
        Self { lanes, low }
    }
}

/// Applies an intrinsic to both registers of the operands. A letter names a field of `Register`:
/// the operands', and then the result's.
macro_rules! both {
    ($from:ident $intrinsic:ident($($operand:expr),*) $to:ident) => {
        Neon::new([
            Register { $to: $intrinsic($($operand.lanes[0].$from),*) },
            Register { $to: $intrinsic($($operand.lanes[1].$from),*) },
        ])
    };
}

/// # Safety
/// The index must be under `ROWS`.
#[inline(always)]
unsafe fn row<const ROWS: usize>(table: &Table<ROWS>, index: u64) -> Register {
    // SAFETY: the caller's promise, and a row is as large as a register.
    unsafe { transmute(*table.0.get_unchecked(index as usize)) }
}

/// The four columns of the rows of `QUANTILE` that a register's words name.
///
/// # Safety
/// Every word must be a row's number.
#[inline(always)]
unsafe fn quantile_columns(indices: Register) -> [Register; 4] {
    // SAFETY: NEON is part of the target, and the caller bounds the indices.
    unsafe {
        let [first, second] = transmute::<Register, [u64; 2]>(indices);
        let at = [
            first & 0xffff_ffff,
            first >> 32,
            second & 0xffff_ffff,
            second >> 32,
        ];
        let (r0, r1) = (row(&QUANTILE, at[0]).w, row(&QUANTILE, at[1]).w);
        let (r2, r3) = (row(&QUANTILE, at[2]).w, row(&QUANTILE, at[3]).w);
        let (a, b) = (vzip1q_u32(r0, r2), vzip1q_u32(r1, r3));
        let (c, d) = (vzip2q_u32(r0, r2), vzip2q_u32(r1, r3));
        transmute([
            vzip1q_u32(a, b),
            vzip2q_u32(a, b),
            vzip1q_u32(c, d),
            vzip2q_u32(c, d),
        ])
    }
}

impl Vector for Neon {
    const LANES: usize = 4;

    #[inline(always)]
    unsafe fn splat(value: u64) -> Self {
        // SAFETY: NEON is part of the target.
        unsafe {
            Self {
                lanes: [Register {
                    i: vdupq_n_u64(value),
                }; 2],
                low: vdupq_n_u32(value as u32),
            }
        }
    }

    #[inline(always)]
    unsafe fn lane_order() -> Self {
        // SAFETY: any bits are valid in a register.
        Self::new(unsafe { transmute::<[u64; 4], [Register; 2]>([0, 1, 2, 3]) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: NEON is part of the target.
        unsafe {
            let by = Self::splat(u64::from(bits).wrapping_neg()).lanes[0].i;
            let by = vreinterpretq_s64_u64(by);
            let [first, second] = self.lanes;
            let mut shifted = Self::new([
                Register {
                    i: vshlq_u64(first.i, by),
                },
                Register {
                    i: vshlq_u64(second.i, by),
                },
            ]);
            if bits == 32 {
                shifted.low = vuzp2q_u32(first.w, second.w);
            }
            shifted
        }
    }

    operations! {
        unsafe:
        and(a, b) = both!(i vandq_u64(a, b) i);
        or(a, b) = both!(i vorrq_u64(a, b) i);
        xor(a, b) = Self { low: veorq_u32(a.low, b.low), ..both!(i veorq_u64(a, b) i) };
        add(a, b) = Self { low: vaddq_u32(a.low, b.low), ..both!(i vaddq_u64(a, b) i) };
        sub(a, b) = both!(i vsubq_u64(a, b) i);
        widening_mul(a, b) = Self::new([
            Register { i: vmull_u32(vget_low_u32(a.low), vget_low_u32(b.low)) },
            Register { i: vmull_high_u32(a.low, b.low) },
        ]);
        pack(a, b) = Self::new([
            Register { w: vzip1q_u32(a.low, b.low) },
            Register { w: vzip2q_u32(a.low, b.low) },
        ]);
        u32_to_f32(a) = both!(w vcvtq_f32_u32(a) s);
        sub_f32(a, b) = both!(s vsubq_f32(a, b) s);
        fma_f32(a, b, c) = both!(s vfmaq_f32(c, a, b) s);
        // These take -0 as less than +0. A bound of zero is -0 for `low` and +0 for `high`, so
        // either zero stays as it is.
        clamp_f32(a, low, high) = {
            let raised = both!(s vmaxq_f32(a, low) s);
            both!(s vminq_f32(raised, high) s)
        };
        clamp_f64(a, low, high) = {
            let raised = both!(d vmaxq_f64(a, low) d);
            both!(d vminq_f64(raised, high) d)
        };
        sub_f64(a, b) = both!(d vsubq_f64(a, b) d);
        mul_f64(a, b) = both!(d vmulq_f64(a, b) d);
        fma_f64(a, b, c) = both!(d vfmaq_f64(c, a, b) d);
        sqrt_f64(a) = both!(d vsqrtq_f64(a) d);
    }

    // NEON has no gather, so rows are loaded whole and transposed.
    #[inline(always)]
    unsafe fn quantile_rows(self) -> [Self; 4] {
        // SAFETY: the caller's promise.
        let (a, b) = unsafe {
            (
                quantile_columns(self.lanes[0]),
                quantile_columns(self.lanes[1]),
            )
        };
        [
            Self::new([a[0], b[0]]),
            Self::new([a[1], b[1]]),
            Self::new([a[2], b[2]]),
            Self::new([a[3], b[3]]),
        ]
    }

    #[inline(always)]
    unsafe fn rows_f64<const ROWS: usize>(&self, half: usize, table: &Table<ROWS>) -> [Self; 2] {
        // SAFETY: NEON is part of the target, and the caller bounds the indices.
        unsafe {
            let [a, b, c, d] = transmute::<&[Register; 2], &[[u32; 2]; 4]>(&self.lanes);
            let even = Self::new([row(table, a[half].into()), row(table, c[half].into())]);
            let odd = Self::new([row(table, b[half].into()), row(table, d[half].into())]);
            [
                both!(i vzip1q_u64(even, odd) i),
                both!(i vzip2q_u64(even, odd) i),
            ]
        }
    }

    #[inline(always)]
    unsafe fn store(dst: *mut u8, first: Self, second: Self) {
        // SAFETY: NEON is part of the target, and the caller gives the room.
        unsafe {
            let even = both!(i vzip1q_u64(first, second) i).lanes;
            let odd = both!(i vzip2q_u64(first, second) i).lanes;
            dst.cast::<[Register; 4]>()
                .write_unaligned([even[0], odd[0], even[1], odd[1]]);
        }
    }
}
