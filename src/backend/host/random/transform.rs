//! The uniform and normal transforms of `include/cuplus/random`, written again for vectors, with
//! the letters of `docs/random.md`.
//!
//! Nothing here is a closure, which would not inherit the caller's instruction set.

use super::tables::{CIRCLE, LOG};
use super::vector::Vector;
use crate::backend::fill::Values;
use crate::distributions::{self as sampler, tag};
use std::f64::consts::LN_2;

const ONE: u64 = 1f64.to_bits();
const MANTISSA: u64 = (1 << 52) - 1;
const LEAST_M: u64 = 0x3fe7_f800 << 32;
const S1: f64 = f64::from_bits(0x3f89_21fb_5444_2d18);
const S3: f64 = f64::from_bits(0xbe94_abbc_e625_be53);
const S5: f64 = f64::from_bits(0x3d84_66bc_6775_aae2);
const C2: f64 = f64::from_bits(0xbf13_bd3c_c9be_210e);
const C4: f64 = f64::from_bits(0x3e10_3c1d_2c2e_5c2a);

/// The samplers that have vector code. Each has the bits of its `Parameters`, repeated to fill a
/// lane, or `None` where they would leave the standard values as they are.
#[derive(Clone, Copy)]
pub enum Transform {
    Words,
    /// The words of a second block, under this key, whose counter is the first.
    Derived(u64),
    /// Width, low, least and greatest.
    UniformF32(Option<[u64; 4]>),
    UniformF64(Option<[u64; 4]>),
    /// Mean and sigma.
    NormalF32(Option<[u64; 2]>),
    NormalF64(Option<[u64; 2]>),
}

impl Transform {
    pub fn of(values: &Values) -> Option<Self> {
        const ONE_F32: u64 = 1f32.to_bits() as u64 * 0x1_0000_0001;
        let f64s = &values.parameters[..];
        let f32s = |n: usize| (f64s[n / 2] >> (n % 2 * 32) & 0xffff_ffff) * 0x1_0000_0001;
        fn unless<const N: usize>(
            standard: [u64; 2],
            field: impl Fn(usize) -> u64,
        ) -> Option<[u64; N]> {
            Some(std::array::from_fn(field)).filter(|fields| fields[..2] != standard)
        }
        Some(match values.sampler? {
            it if *it == sampler::WORDS => Self::Words,
            it if [&sampler::UNIFORM_F32, &sampler::UNIFORM_UNCLAMPED_F32].contains(&it) => {
                Self::UniformF32(unless([ONE_F32, 0], f32s))
            }
            it if [&sampler::UNIFORM_F64, &sampler::UNIFORM_UNCLAMPED_F64].contains(&it) => {
                Self::UniformF64(unless([ONE, 0], |n| f64s[n]))
            }
            it if *it == sampler::NORMAL_F32 => Self::NormalF32(unless([0, ONE_F32], f32s)),
            it if *it == sampler::NORMAL_F64 => Self::NormalF64(unless([0, ONE], |n| f64s[n])),
            _ => return None,
        })
    }

    pub fn tag(self) -> u32 {
        match self {
            Self::Words | Self::Derived(_) => tag::BITS_32,
            Self::UniformF32(_) => tag::UNIFORM_F32,
            Self::UniformF64(_) => tag::UNIFORM_F64,
            Self::NormalF32(_) => tag::NORMAL_F32,
            Self::NormalF64(_) => tag::NORMAL_F64,
        }
    }

    pub fn value_bytes(self) -> usize {
        match self {
            Self::Words | Self::Derived(_) | Self::UniformF32(_) | Self::NormalF32(_) => 4,
            Self::UniformF64(_) | Self::NormalF64(_) => 8,
        }
    }

    /// What `finish` needs of each block's `x0` and `x1`. For f64 normals that is `g`, `x1`, and the
    /// numbers of their rows in the two tables.
    #[inline(always)]
    pub fn stage<V: Vector>(self, [x0, x1]: [V; 2]) -> [V; 3] {
        let Self::NormalF64(_) = self else {
            return [x0, x1, x1];
        };
        // The exponent's bias keeps `g` positive, because AVX2 has no signed 64-bit shift.
        let g = uniform_f64(x0).add(x0.constant(ONE - LEAST_M));
        [g, x1, g.shr(44).and(g.constant(255)).pack(x1.shr(55))]
    }

    /// Writes the blocks' output.
    ///
    /// # Safety
    /// The vectors must come from this transform's `stage`, and `out` have room for 16 bytes a lane.
    #[inline(always)]
    pub unsafe fn finish<V: Vector>(self, &[x0, x1, ref rows]: &[V; 3], out: *mut u8) {
        let [first, second] = match self {
            Self::Words | Self::Derived(_) => [x0, x1],
            Self::UniformF32(_) => [uniform_f32(x0), uniform_f32(x1)],
            Self::UniformF64(_) => [uniform_f64(x0), uniform_f64(x1)],
            Self::NormalF32(_) => [normal_f32(x0), normal_f32(x1)],
            // SAFETY: `stage` has kept 8 bits for the first row and 9 for the second.
            Self::NormalF64(_) => unsafe {
                normal_f64(x0, x1, rows.rows_f64(0, &LOG), rows.rows_f64(1, &CIRCLE))
            },
        };
        // SAFETY: the caller gives the room.
        unsafe { V::store(out, self.scale(first), self.scale(second)) }
    }

    #[inline(always)]
    fn scale<V: Vector>(self, x: V) -> V {
        match self {
            Self::UniformF32(Some([width, low, least, greatest])) => x
                .fma_f32(x.constant(width), x.constant(low))
                .clamp_f32(x.constant(least), x.constant(greatest)),
            Self::UniformF64(Some([width, low, least, greatest])) => x
                .fma_f64(x.constant(width), x.constant(low))
                .clamp_f64(x.constant(least), x.constant(greatest)),
            Self::NormalF32(Some([mean, sigma])) => x.fma_f32(x.constant(sigma), x.constant(mean)),
            Self::NormalF64(Some([mean, sigma])) => x.fma_f64(x.constant(sigma), x.constant(mean)),
            _ => x,
        }
    }
}

/// `bits` in both halves of every lane.
#[inline(always)]
fn twice<V: Vector>(like: V, bits: u32) -> V {
    like.constant(u64::from(bits) * 0x1_0000_0001)
}

#[inline(always)]
fn float<V: Vector>(like: V, value: f64) -> V {
    like.constant(value.to_bits())
}

#[inline(always)]
fn uniform_f32<V: Vector>(w: V) -> V {
    let one = 1f32.to_bits();
    w.shr(9)
        .and(twice(w, 0x7f_ffff))
        .or(twice(w, one))
        .sub_f32(twice(w, one - 1))
}

#[inline(always)]
fn uniform_f64<V: Vector>(x: V) -> V {
    x.shr(12).or(x.constant(ONE)).sub_f64(x.constant(ONE - 1))
}

#[inline(always)]
fn normal_f32<V: Vector>(w: V) -> V {
    // Setting the low bit also hides the carry from a lane's lower half into its upper one.
    let v = w.add(w).or(twice(w, 1)).u32_to_f32();
    let base = v.and(twice(w, 0xfff0_0000));
    let t = v.sub_f32(base);
    // SAFETY: `v` is from 1 to 2^32, so the row is from 0 to 256.
    let [c0, c1, c2, c3] = unsafe { base.shr(20).sub(twice(w, 1016)).quantile_rows() };
    c3.fma_f32(t, c2)
        .fma_f32(t, c1)
        .fma_f32(t, c0)
        .xor(w.and(twice(w, 1 << 31)))
}

#[inline(always)]
fn normal_f64<V: Vector>(g: V, x1: V, [i, l]: [V; 2], [c, s]: [V; 2]) -> [V; 2] {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let k = g
        .shr(52)
        .or(float(g, TWO_TO_52))
        .sub_f64(float(g, TWO_TO_52 + 1023.0));
    let m = g.and(g.constant(MANTISSA)).add(g.constant(LEAST_M));
    let r = m.fma_f64(i, float(g, -1.0));
    let q = float(g, -0.4)
        .fma_f64(r, float(g, 0.5))
        .fma_f64(r, float(g, -2.0 / 3.0));
    let q = q.fma_f64(r, float(g, 1.0)).fma_f64(r, float(g, -2.0));
    let radius = k.fma_f64(float(g, -2.0 * LN_2), q.fma_f64(r, l)).sqrt_f64();

    let d = x1
        .and(g.constant(MANTISSA))
        .or(g.constant(ONE))
        .sub_f64(float(g, 1.5));
    let e = d.mul_f64(d);
    let a = radius.fma_f64(float(g, C4).fma_f64(e, float(g, C2)).mul_f64(e), radius);
    let b = radius.mul_f64(
        float(g, S5)
            .fma_f64(e, float(g, S3))
            .fma_f64(e, float(g, S1))
            .mul_f64(d),
    );
    [
        a.fma_f64(c, b.mul_f64(s).xor(float(g, -0.0))),
        a.fma_f64(s, b.mul_f64(c)),
    ]
}
