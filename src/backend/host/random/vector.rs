//! The operations that the generator is written in, and their portable form.

use super::tables::{QUANTILE, Table};

/// Lanes of 64 bits, one for each Philox block. A method named for 32 bits treats a lane as two.
///
/// A value exists only where the processor has the type's instructions, which is why the two
/// constructors are unsafe and the arithmetic is not.
pub trait Vector: Copy {
    const LANES: usize;

    /// # Safety
    /// The processor must have the type's instructions.
    unsafe fn splat(value: u64) -> Self;
    /// Which of `LANES` consecutive blocks each lane holds, in the order that suits `store`.
    ///
    /// # Safety
    /// As for `splat`.
    unsafe fn lane_order() -> Self;
    /// Writes `LANES` blocks, each made of a lane of `first` and then that of `second`.
    ///
    /// # Safety
    /// `dst` must have room for `16 * LANES` bytes.
    unsafe fn store(dst: *mut u8, first: Self, second: Self);

    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        // SAFETY: `self` exists, so the processor has the instructions.
        unsafe { Self::splat(value) }
    }

    /// Asks for a cache line, which need not exist. Arm's cores need no such hint: once they see a
    /// stream of stores, they write its lines without reading them.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(_address.cast());
        }
    }

    /// Moves each lane's high 32 bits into its low 32, and leaves the high ones unspecified.
    ///
    /// On x86 this is a shuffle. With a shift, LLVM may compile the next `widening_mul` as a full
    /// 64-bit multiplication, which takes several instructions instead of one.
    #[inline(always)]
    fn high_half(self) -> Self {
        self.shr(32)
    }

    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn shr(self, bits: u32) -> Self;
    /// The 64-bit product of the low halves.
    fn widening_mul(self, other: Self) -> Self;
    /// The low half of `self` under the low half of `high`.
    fn pack(self, high: Self) -> Self;

    fn u32_to_f32(self) -> Self;
    fn sub_f32(self, other: Self) -> Self;
    fn fma_f32(self, factor: Self, term: Self) -> Self;
    fn clamp_f32(self, low: Self, high: Self) -> Self;

    fn sub_f64(self, other: Self) -> Self;
    fn mul_f64(self, other: Self) -> Self;
    fn fma_f64(self, factor: Self, term: Self) -> Self;
    fn sqrt_f64(self) -> Self;
    fn clamp_f64(self, low: Self, high: Self) -> Self;

    /// The four columns of the row of `QUANTILE` that each half-lane names.
    ///
    /// # Safety
    /// Every half-lane must be a row's number.
    #[inline(always)]
    unsafe fn quantile_rows(self) -> [Self; 4] {
        // SAFETY: the caller's promise.
        let ([low01, low23], [high01, high23]) =
            unsafe { (self.rows_f64(0, &QUANTILE), self.rows_f64(1, &QUANTILE)) };
        [
            low01.pack(high01),
            low01.shr(32).pack(high01.shr(32)),
            low23.pack(high23),
            low23.shr(32).pack(high23.shr(32)),
        ]
    }

    /// The two 64-bit columns of the row that each lane names, in its low or its high `half`. The
    /// numbers are read from memory one by one.
    ///
    /// # Safety
    /// Each must be under `ROWS`.
    unsafe fn rows_f64<const ROWS: usize>(&self, half: usize, table: &Table<ROWS>) -> [Self; 2];
}

/// Implements `Vector`'s arithmetic, a line each. After `unsafe:` the bodies may use the type's
/// intrinsics.
macro_rules! operations {
    (unsafe: $($name:ident($first:ident $(, $rest:ident)*) = $body:expr;)*) => {
        // SAFETY: an operand exists, so the processor has the type's instructions.
        operations!($($name($first $(, $rest)*) = unsafe { $body };)*);
    };
    ($($name:ident($first:ident $(, $rest:ident)*) = $body:expr;)*) => {
        $(#[inline(always)]
        fn $name(self $(, $rest: Self)*) -> Self {
            let $first = self;
            $body
        })*
    };
}
pub(super) use operations;

#[inline(always)]
fn halves_f32<const N: usize>(lanes: [u64; N], operation: impl Fn([f32; N]) -> f32) -> u64 {
    let half = |shift: u32| {
        u64::from(operation(lanes.map(|lane| f32::from_bits((lane >> shift) as u32))).to_bits())
    };
    half(0).pack(half(32))
}

impl Vector for u64 {
    const LANES: usize = 1;

    #[inline(always)]
    unsafe fn splat(value: u64) -> Self {
        value
    }

    #[inline(always)]
    unsafe fn lane_order() -> Self {
        0
    }

    #[inline(always)]
    unsafe fn store(dst: *mut u8, first: Self, second: Self) {
        const { assert!(cfg!(target_endian = "little")) };
        // SAFETY: the caller gives room for 16 bytes.
        unsafe { dst.cast::<[u64; 2]>().write_unaligned([first, second]) }
    }

    operations! {
        and(a, b) = a & b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        add(a, b) = a.wrapping_add(b);
        sub(a, b) = a.wrapping_sub(b);
        widening_mul(a, b) = (a & 0xffff_ffff) * (b & 0xffff_ffff);
        pack(a, b) = a & 0xffff_ffff | b << 32;
        u32_to_f32(a) = halves_f32([a], |[half]| half.to_bits() as f32);
        sub_f32(a, b) = halves_f32([a, b], |[a, b]| a - b);
        clamp_f32(a, low, high) = halves_f32([a, low, high], |[a, low, high]| a.clamp(low, high));
        fma_f32(a, b, c) = halves_f32([a, b, c], |[a, b, c]| a.mul_add(b, c));
        sub_f64(a, b) = (f64::from_bits(a) - f64::from_bits(b)).to_bits();
        mul_f64(a, b) = (f64::from_bits(a) * f64::from_bits(b)).to_bits();
        fma_f64(a, b, c) = f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits();
        clamp_f64(a, low, high) = f64::from_bits(a).clamp(f64::from_bits(low), f64::from_bits(high)).to_bits();
        sqrt_f64(a) = f64::from_bits(a).sqrt().to_bits();
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        self >> bits
    }

    #[inline(always)]
    unsafe fn rows_f64<const ROWS: usize>(&self, half: usize, table: &Table<ROWS>) -> [Self; 2] {
        table.0[(self >> (32 * half)) as u32 as usize]
    }
}
