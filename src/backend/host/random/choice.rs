//! Chooses the instructions for a fill on the CPU.
//!
//! The widest vectors are not always the fastest: AVX-512's gathers are slow on AMD processors, for
//! one. So `auto` times the candidates on each sampler's first large fill.

use super::philox;
use super::transform::Transform;
use crate::abi::cuplus_rng;
use crate::base::config::Simd;
use crate::base::error::{Result, fail};
use crate::distributions::{self, compiled::Output, compiled::Philox};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// In the order in which build.rs compiles the samplers.
#[derive(Clone, Copy)]
pub enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl InstructionSet {
    /// Those that this processor has, widest first.
    fn available() -> Vec<(Simd, Self)> {
        let mut found = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "fma" "avx512f" "avx512vl" "avx512dq" "avx512bw") {
                found.push((Simd::Avx512, Self::Avx512));
            }
            if has!("avx2" "fma") {
                found.push((Simd::Avx2, Self::Avx2));
            }
        }
        #[cfg(target_arch = "aarch64")]
        found.push((Simd::Neon, Self::Neon));
        found.push((Simd::Portable, Self::Portable));
        found
    }

    /// # Safety
    /// The processor must have these instructions, and `dst` room for `count` values.
    pub unsafe fn generate(self, transform: Transform, dst: usize, count: usize, rng: cuplus_rng) {
        let work = philox::Work::values(transform, dst, count, rng);
        // SAFETY: the caller's promises.
        unsafe {
            match self {
                Self::Portable => philox::portable(work),
                #[cfg(target_arch = "x86_64")]
                Self::Avx2 => philox::avx2(work),
                #[cfg(target_arch = "x86_64")]
                Self::Avx512 => philox::avx512(work),
                #[cfg(target_arch = "aarch64")]
                Self::Neon => philox::neon(work),
            }
        }
    }

    /// The place in build.rs of the C++ that is compiled for these instructions.
    #[inline]
    pub fn place(self) -> usize {
        match self {
            // NEON is part of AArch64, so the compiler has vectorised the portable code with it.
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Self::Portable as usize,
            _ => self as usize,
        }
    }

    /// The same for the code that works on one value, which gains nothing from wider vectors.
    #[inline]
    pub fn scalar_place(self) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Portable => 0,
            #[cfg(target_arch = "x86_64")]
            _ => 3,
            #[cfg(target_arch = "aarch64")]
            _ => 1,
        }
    }

    /// What the samplers in C++ call for their blocks.
    pub fn philox(self) -> Philox {
        macro_rules! callback {
            ($run:path) => {{
                unsafe extern "C" fn blocks(dst: usize, rng: &cuplus_rng, tag: u32, first: u64, count: usize, output: Output) {
                    // SAFETY: only code for the same instruction set calls this, and gives the room.
                    unsafe { $run(philox::Work::blocks(dst, rng, tag, first, count, output)) }
                }
                blocks
            }};
        }
        match self {
            Self::Portable => callback!(philox::portable),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => callback!(philox::avx2),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => callback!(philox::avx512),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => callback!(philox::neon),
        }
    }
}

pub struct Choice {
    /// Widest first.
    candidates: Vec<InstructionSet>,
    /// By the number of a sampler or a family: an index into `candidates`, or `UNTIMED`.
    fastest: [AtomicUsize; distributions::NUMBERS],
}

const UNTIMED: usize = usize::MAX;
const ROUNDS: usize = 8;
/// A fill of this many pieces is at least eight times the work of timing two candidates.
const PIECES_WORTH_TIMING: usize = 16;

impl Choice {
    pub fn new(simd: Simd) -> Result<Self> {
        let mut available = InstructionSet::available();
        // Portable code is never faster than vectors, so `auto` takes it only for want of those.
        let has_vectors = available.len() > 1;
        available.retain(|&(name, _)| match simd {
            Simd::Auto => name != Simd::Portable || !has_vectors,
            _ => name == simd,
        });
        if available.is_empty() {
            let name = format!("{simd:?}").to_lowercase();
            fail!(
                INVALID_SETTING,
                "CUPLUS_HOST_SIMD is {name}, which this processor lacks"
            );
        }
        let first = if available.len() > 1 { UNTIMED } else { 0 };
        Ok(Self {
            candidates: available.into_iter().map(|(_, set)| set).collect(),
            fastest: std::array::from_fn(|_| first.into()),
        })
    }

    #[inline]
    pub fn widest(&self) -> InstructionSet {
        self.candidates[0]
    }

    /// For a fill of that many pieces, by the sampler or the family with that number.
    /// `trial` does an eighth of a piece.
    pub fn best(
        &self,
        number: usize,
        pieces: usize,
        trial: impl Fn(InstructionSet),
    ) -> InstructionSet {
        let known = &self.fastest[number];
        let index = match known.load(Relaxed) {
            UNTIMED if pieces < PIECES_WORTH_TIMING => 0,
            UNTIMED => {
                let index = fastest(self.candidates.len(), |index| {
                    let start = Instant::now();
                    trial(self.candidates[index]);
                    start.elapsed()
                });
                known.store(index, Relaxed);
                index
            }
            index => index,
        };
        self.candidates[index]
    }
}

/// The candidate with the best time in any round, which discounts page faults and interruptions.
fn fastest(candidates: usize, mut time: impl FnMut(usize) -> Duration) -> usize {
    let turns = (0..ROUNDS).flat_map(|_| 0..candidates);
    turns.min_by_key(|&index| time(index)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_start_or_an_interruption_does_not_decide() {
        for faster in [0, 1] {
            let mut rounds = 0;
            let chosen = fastest(2, |index| {
                rounds += usize::from(index == faster);
                Duration::from_micros(match rounds {
                    _ if index != faster => 18,
                    1 | 2 | ROUNDS => 500,
                    _ => 10,
                })
            });
            assert_eq!(chosen, faster);
        }
    }
}
