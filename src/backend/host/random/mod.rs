//! Random fills on the CPU. Philox runs on the widest vectors that help, and so do the transforms
//! in `transform.rs`. All other samplers are the header's code, compiled in `loop.cpp`.

#[cfg(test)]
mod accuracy;
mod buffered;
mod choice;
mod convert;
#[cfg(target_arch = "aarch64")]
mod neon;
mod philox;
mod segments;
mod tables;
mod transform;
mod vector;
mod vectors;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use philox::block as philox_block;

use crate::abi::{cuplus_dist_kind, cuplus_rng, cuplus_type};
use crate::backend::Mark;
use crate::backend::fill::Fill;
use crate::base::config::Simd;
use crate::base::element::ElementType;
use crate::base::error::Result;
use crate::base::float_mode;
use crate::base::sync::lock;
use crate::base::workers::Workers;
use crate::distributions::compiled::{DrawFew, Run};
use crate::distributions::{Distribution, KINDS, Sampler};
use choice::{Choice, InstructionSet};
use segments::Segments;
use std::sync::{Arc, Mutex};
use transform::Transform;

/// What one thread fills at a time: long beside a worker's wake-up, short enough to share evenly.
const PIECE_BYTES: usize = 256 << 10;
/// Fewer values are quicker without the set-up of vector code.
const FEWEST_FOR_VECTORS: usize = 5;

pub struct Cpu {
    pub(super) workers: Arc<Workers>,
    choice: Choice,
    /// By the numbers of a distribution and of a type.
    draws: [[Option<DrawFew>; 8]; KINDS],
}

impl Cpu {
    pub fn new(simd: Simd, workers: Arc<Workers>) -> Result<Self> {
        let (choice, mut draws) = (Choice::new(simd)?, [[None; 8]; KINDS]);
        for distribution in Distribution::all() {
            for &r#type in ElementType::ALL {
                draws[distribution.kind as usize][r#type as usize] = distribution
                    .family(r#type)
                    .and_then(|it| it.compiled(choice.widest().scalar_place()).draw_few);
            }
        }
        Ok(Self {
            workers,
            choice,
            draws,
        })
    }

    /// The widest instructions that the processor has and the settings allow.
    pub(super) fn widest(&self) -> InstructionSet {
        self.choice.widest()
    }

    /// The code for a few values, if the numbers are those of a distribution that has draws of that type.
    #[inline]
    pub fn draw_few(&self, kind: cuplus_dist_kind, r#type: cuplus_type) -> Option<DrawFew> {
        *self.draws.get(kind as usize)?.get(r#type as usize)?
    }

    /// Gives the first element whose parameters were bad, if there is one.
    ///
    /// # Safety
    /// The fill's arrays must be memory of the CPU, and its `data` what the sampler expects.
    pub unsafe fn fill(&self, fill: &Fill) -> Option<Mark> {
        let (values, total) = (&fill.values, fill.layout.elements());
        let is_vector = values.family.distribution.is_vector;
        let unit = if is_vector {
            fill.layout.row().length
        } else {
            1
        };
        let piece = (PIECE_BYTES / values.arguments.r#type.bytes()).next_multiple_of(unit);
        let number = values.sampler.map_or(values.family.number, |it| it.number);
        // A trial writes elements that the fill writes again, which would spoil a parameter in place.
        // It would also end inside a vector.
        let [dst, parameters @ ..] = fill.layout.addresses;
        let pieces_to_time = if is_vector || parameters.contains(&dst) {
            0
        } else {
            total / piece
        };
        // SAFETY: each call writes a part of the elements vouched for, with an instruction set that
        // `Choice` found. Parts that are written at the same time do not overlap.
        unsafe {
            let set = self.choice.best(number, pieces_to_time, |set| {
                write(fill, set, 0, piece / 8);
            });
            if total <= piece {
                return write(fill, set, 0, total);
            }
            let (fill, marks) = (fill.clone(), Arc::new(Mutex::new(Vec::new())));
            let found = marks.clone();
            self.workers.split(total, piece, move |start, count| {
                if let Some(mark) = write(&fill, set, start, count) {
                    lock(&found).push(mark);
                }
            });
            lock(&marks).drain(..).min_by_key(|mark| mark.index)
        }
    }
}

/// Writes `count` elements from `start` on, counted row by row.
///
/// # Safety
/// As for `Cpu::fill`, and the processor must have the instruction set.
unsafe fn write(fill: &Fill, set: InstructionSet, start: usize, count: usize) -> Option<Mark> {
    let (r#type, mut segments) = (
        fill.values.arguments.r#type,
        Segments::new(fill, start, count),
    );
    let is_dense = fill.layout.row().strides[0] == r#type.bytes() as isize;
    float_mode::with_default(|| match fill.values.sampler {
        Some(sampler) if is_dense && sampler.compiled(0).writes == r#type => {
            while let Some(part) = segments.next(usize::MAX) {
                // SAFETY: the caller's promises, and the segment is within one row.
                unsafe {
                    generate(
                        fill,
                        sampler,
                        set,
                        part.addresses[0],
                        part.position,
                        part.count,
                    )
                };
            }
            None
        }
        // SAFETY: the caller's promises, and a piece is whole rows.
        None if fill.values.family.distribution.is_vector => unsafe {
            vectors::write(fill, set, start, count)
        },
        // SAFETY: the caller's promises.
        _ => unsafe { buffered::write(fill, set, segments) },
    })
}

/// Writes a sampler's values from a position on, side by side, in the type that it stores.
///
/// # Safety
/// As for `write`, and `dst` must have room for them.
unsafe fn generate(
    fill: &Fill,
    sampler: &Sampler,
    set: InstructionSet,
    dst: usize,
    position: u64,
    count: usize,
) {
    let rng = cuplus_rng {
        position,
        ..fill.rng
    };
    let (is_long, scalar) = (count >= FEWEST_FOR_VECTORS, set.scalar_place());
    let set = if is_long {
        set
    } else {
        InstructionSet::Portable
    };
    // SAFETY: the caller's promises.
    unsafe {
        match is_long.then(|| Transform::of(&fill.values)).flatten() {
            Some(transform) => set.generate(transform, dst, count, rng),
            None => sampler
                .compiled(set.place())
                .generate
                .expect("it has loops")(&Run {
                dst,
                count,
                rng,
                parameters: fill.values.parameters.as_ptr(),
                data: fill.data,
                philox: set.philox(),
                retry: sampler.compiled(scalar).retry,
            }),
        }
    }
}
