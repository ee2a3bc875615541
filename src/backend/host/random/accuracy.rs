//! The normal transforms against their exact formulas, worked out in higher precision.

use super::transform::Transform;
use std::f64::consts::{PI, SQRT_2, TAU};
use std::ops::{Add, Mul};

/// The distance between floats of `bits` fraction bits at max(1, |z|).
fn ulp(z: f64, bits: i32) -> f64 {
    2f64.powi(z.abs().max(1.0).log2().floor() as i32 - bits)
}

fn apply(transform: Transform, halves: [u64; 2]) -> [u64; 2] {
    let mut out = [0; 2];
    // SAFETY: they come from its `stage`, and there is room for one lane.
    unsafe { transform.finish(&transform.stage(halves), out.as_mut_ptr().cast()) };
    out
}

fn normal_f32(word: u32) -> f32 {
    f32::from_bits(apply(Transform::NormalF32(None), [u64::from(word), 0])[0] as u32)
}

fn normal_f64(x0: u64, x1: u64) -> [f64; 2] {
    apply(Transform::NormalF64(None), [x0, x1]).map(f64::from_bits)
}

/// Tries every 61st value that the transform can give, or all with `CUPLUS_TEST_EXHAUSTIVE` set,
/// against the first and the last integer that round to it.
#[test]
fn normal_f32_is_within_4_ulp() {
    let stride = if std::env::var_os("CUPLUS_TEST_EXHAUSTIVE").is_some() {
        1
    } else {
        61
    };
    let exact = (1..1u64 << 24).step_by(2 * stride).map(|n| (n, n));
    let rounded = ((1u32 << 24) as f32).to_bits()..=(u32::MAX as f32).to_bits();
    let rounded = rounded.step_by(stride).map(|bits| {
        let [below, v, above] = [bits - 1, bits, bits + 1].map(|bits| f32::from_bits(bits) as u64);
        (
            ((below + v) / 2) | 1,
            (((v + above) / 2 - 1) | 1).min(u32::MAX.into()),
        )
    });
    let mut worst = 0f64;
    for (first, last) in exact
        .chain(rounded)
        .chain([(u32::MAX.into(), u32::MAX.into())])
    {
        for n in [first, last] {
            let word = (n / 2) as u32;
            let z = f64::from(normal_f32(word));
            // One step of Newton's method in f64 gives the distance to the exact quantile.
            let (tail, density) = (
                libm::erfc(z / SQRT_2) / 2.0,
                (-z * z / 2.0).exp() / TAU.sqrt(),
            );
            let error = (tail - n as f64 / 2f64.powi(33)) / density;
            worst = worst.max(error.abs() / ulp(z + error, 23));
            assert!(
                z > 0.0 && f64::from(normal_f32(word | 1 << 31)) == -z,
                "word {word:#x}"
            );
        }
    }
    println!("worst error: {worst:.2} ulp");
    assert!(worst <= 4.0, "{worst} ulp");
    assert!((6.33..6.34).contains(&normal_f32(0)));
}

/// A sum of two doubles, with about 104 bits.
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = self.0 + other.0;
        let part = sum - self.0;
        let low = (self.0 - (sum - part)) + (other.0 - part) + self.1 + other.1;
        let high = sum + low;
        Self(high, low - (high - sum))
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        Self(high, 0.0)
            + Self(
                self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0,
                0.0,
            )
    }
}

fn wide(value: f64) -> Wide {
    Wide(value, 0.0)
}

/// The first 44 terms of the series of e^x, summed apart by their index modulo 4.
fn series(x: Wide) -> [Wide; 4] {
    let (mut sums, mut term) = ([wide(0.0); 4], wide(1.0));
    for n in 0..44 {
        sums[n % 4] = sums[n % 4] + term;
        let divisor = (n + 1) as f64;
        term = term
            * x
            * Wide(
                1.0 / divisor,
                -(1.0 / divisor).mul_add(divisor, -1.0) / divisor,
            );
    }
    sums
}

fn exact_f64(x0: u64, x1: u64) -> [Wide; 2] {
    let u = (2 * (x0 >> 12) + 1) as f64 / 2f64.powi(53);
    // Newton's method refines the logarithm, and then the root.
    let guess = -u.ln();
    let exp = (0..4).fold(
        series(wide(guess / 16.0))
            .into_iter()
            .fold(wide(0.0), Add::add),
        |x, _| x * x,
    );
    let square = (wide(guess) + wide(1.0) + exp * wide(-u)) * wide(2.0);
    let root = square.0.sqrt();
    let radius = wide(root) + wide((square + wide(root) * wide(-root)).0 / (2.0 * root));
    // The angle less half a turn, which negates both parts.
    let half_turns = (wide((x1 >> 55) as f64 - 256.0)
        + wide((x1 % (1 << 52)) as f64 / 2f64.powi(52)))
        * wide(1.0 / 256.0);
    let [s0, s1, s2, s3] = series(half_turns * Wide(PI, 1.224_646_799_147_353_2e-16));
    [
        radius * (s2 + s0 * wide(-1.0)),
        radius * (s3 + s1 * wide(-1.0)),
    ]
}

/// Tries 2^18 pairs, or 2^26 with `CUPLUS_TEST_EXHAUSTIVE` set, with many near both ends of `u`.
#[test]
fn normal_f64_is_within_4_ulp() {
    let pairs = if std::env::var_os("CUPLUS_TEST_EXHAUSTIVE").is_some() {
        1 << 26
    } else {
        1 << 18
    };
    let mut rng = fastrand::Rng::with_seed(4);
    let mut worst = 0f64;
    for n in 0..pairs {
        let (any, shift) = (rng.u64(..), rng.u32(..64));
        let x0 = [any, any >> 2, any >> shift, !(any >> shift)][n % 4];
        let x1 = [
            rng.u64(..),
            rng.u64(..) >> 55 << 55,
            rng.u64(..) | (u64::MAX >> 9),
        ][n % 3];
        let values = normal_f64(x0, x1);
        for (z, exact) in values.into_iter().zip(exact_f64(x0, x1)) {
            assert!(z.is_finite());
            worst = worst.max((exact + wide(-z)).0.abs() / ulp(exact.0, 52));
        }
        assert_eq!(normal_f64(x0, x1 ^ 1 << 63), values.map(|z| -z));
    }
    println!("worst error: {worst:.2} ulp");
    assert!(worst <= 4.0, "{worst} ulp");
    assert!((8.57..8.58).contains(&normal_f64(0, 0)[0]));
}
