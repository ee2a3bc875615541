//! A division that a kernel does with a multiplication. `kernels/common.cuh` mirrors the struct.

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Divisor {
    pub by: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// By Granlund and Montgomery's method. `by` is from 1 to 2^31.
    #[inline]
    pub fn new(by: usize) -> Self {
        let shift = by.next_power_of_two().ilog2();
        let multiplier = ((((1 << shift) - by) << 32) / by + 1) as u32;
        Self {
            by: by as u32,
            multiplier,
            shift,
        }
    }
}
