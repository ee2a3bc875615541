//! Chooses among a tuned sampler's kernels, and spreads the fill over threads. `kernels/fill.cuh` has the terms.

use super::rows::{Rows, VECTOR_BYTES};
use crate::backend::fill::Fill;
use crate::distributions::NORMAL_F32;

const WARP: usize = 32;
/// Smaller fills take the kernel that has no set-up.
const BULK_BYTES: usize = 1 << 20;
/// So do narrower rows, of which a warp would otherwise write only one at a time.
const BULK_ROW_BYTES: usize = 512;
/// Spans shorten until there are this many warps, to occupy the largest cards.
const WARPS_WANTED: usize = 8192;
/// What one multiprocessor runs at a time, under the kernels' launch bounds.
const RESIDENT_WARPS: usize = 32;
const LONG_SPAN: usize = 32;
/// The fewest rows that a thread of `fill_columns` goes down.
const SHORTEST_COLUMN: usize = 8;
const SMALL_THREADS: usize = 128;
/// In a large fill of narrow rows a thread writes this many, to spread its set-up.
const ROWS_A_THREAD: usize = 16;
/// The small kernel numbers its threads in 32 bits.
const MOST_SMALL_THREADS: usize = 1 << 31;
/// One block advances a generator in device memory without counting blocks. This one holds 4 KiB.
const LONE_BLOCK_THREADS: usize = 288;

#[derive(Clone, Copy)]
pub enum Entry {
    Small,
    Bulk,
    /// The bulk kernel for a generator in device memory.
    Indirect,
    /// The bulk kernel for whole and aligned vectors, or for columns where the fill has a `fold`.
    Aligned,
}

impl Entry {
    pub fn name(self) -> &'static str {
        ["small", "bulk", "indirect", "aligned"][self as usize]
    }
}

/// What a grid depends on in the device.
#[derive(Clone, Copy)]
pub struct Card {
    pub multiprocessors: usize,
    pub memory_bus_bits: usize,
}

impl Card {
    /// The most vectors that a lane should write in a span of the aligned kernel.
    ///
    /// Samplers are tuned on an H200, where f32 normals are bound by arithmetic and gain from long
    /// spans. With an H100's bus or a narrower one they are bound by memory, which likes short ones.
    fn aligned_run(self, rows: &Rows) -> u32 {
        const H100_BUS_BITS: usize = 5120;
        let is_flat_normal = rows.count == 1 && *rows.sampler == NORMAL_F32;
        if is_flat_normal && self.memory_bus_bits <= H100_BUS_BITS {
            16
        } else {
            rows.sampler.compiled(0).run
        }
    }
}

/// How a fill is spread over threads.
pub struct Grid {
    pub entry: Entry,
    pub parts: usize,
    pub run: usize,
    pub spans_a_warp: usize,
    pub threads: usize,
    pub block: usize,
}

impl Grid {
    pub fn of(fill: &Fill, all: &Rows, card: Card) -> Self {
        let (rows, element_bytes) = (all.count, all.element_bytes);
        let row_bytes = all.columns * element_bytes;
        let is_aligned = all.are_aligned() && has_aligned_position(fill, all);
        // Otherwise a row may start anywhere in its first vector.
        let vectors = if is_aligned && fill.device_rng == 0 {
            row_bytes / VECTOR_BYTES
        } else {
            (row_bytes + VECTOR_BYTES - element_bytes).div_ceil(VECTOR_BYTES)
        };
        let period = all.period();
        if (rows * row_bytes < BULK_BYTES || row_bytes < BULK_ROW_BYTES)
            && period * vectors <= MOST_SMALL_THREADS
        {
            let rows_a_thread = (rows * vectors / (WARPS_WANTED * WARP)).clamp(1, ROWS_A_THREAD);
            let run = (rows.div_ceil(rows_a_thread)).min(MOST_SMALL_THREADS / vectors);
            let run = (run / period).max(1) * period;
            return Self {
                entry: Entry::Small,
                parts: vectors,
                run,
                spans_a_warp: 1,
                threads: run * vectors,
                block: match run * vectors {
                    threads @ ..=LONE_BLOCK_THREADS if fill.device_rng != 0 => {
                        threads.next_multiple_of(WARP)
                    }
                    _ => SMALL_THREADS,
                },
            };
        }
        let tuning = all.sampler.compiled(0);
        if fill.values.fold != 0 && rows == 1 && fill.device_rng == 0 {
            // A thread for each vector of a folded row, in each tile of `run` rows that is touched.
            // Tiles are as tall as they can be while their threads still fill half the card.
            let wave = card.multiprocessors * RESIDENT_WARPS * WARP;
            let run = vectors.div_ceil(wave / 2).next_power_of_two();
            let run = run.clamp(SHORTEST_COLUMN, tuning.run as usize);
            let (first, tile) = (all.position, (fill.values.fold * run) as u64);
            let tiles = (first + all.columns as u64 - 1) / tile - first / tile + 1;
            let parts = fill.values.fold * element_bytes / VECTOR_BYTES;
            return Self {
                entry: Entry::Aligned,
                parts,
                run,
                spans_a_warp: 1,
                threads: tiles as usize * parts,
                block: tuning.threads as usize,
            };
        }
        // In a step, each lane of a warp stores a vector. A flat fill may start anywhere in a step.
        let steps = (vectors + if rows == 1 { WARP - 1 } else { 0 }).div_ceil(WARP);
        // The bulk kernel has more to set up for a span than the aligned one.
        let is_aligned = is_aligned && fill.values.fold == 0;
        let longest = if is_aligned {
            card.aligned_run(all)
        } else {
            tuning.run.max(12)
        } as usize;
        let wanted = (rows * steps).div_ceil(WARPS_WANTED).min(longest);
        let run = if rows == 1 {
            // With long spans there are few blocks, so they should make whole waves.
            let wave = card.multiprocessors * RESIDENT_WARPS;
            let fitted = steps.div_ceil(steps.div_ceil(wave * wanted) * wave);
            if wanted >= LONG_SPAN { fitted } else { wanted }
        } else {
            // A row is cut evenly, into spans that may be up to twice as long as is wanted.
            steps.div_ceil((steps / wanted).max(1))
        };
        // A warp has one span, unless whole rows are shorter than it should write.
        let run = if rows == 1 {
            run * wanted.div_ceil(run)
        } else {
            run
        };
        let parts = steps.div_ceil(run);
        let spans_a_warp = if rows > 1 && parts == 1 {
            wanted.div_ceil(run)
        } else {
            1
        };
        let even = all.even_rows();
        Self {
            entry: if fill.device_rng != 0 {
                Entry::Indirect
            } else if is_aligned {
                Entry::Aligned
            } else {
                Entry::Bulk
            },
            parts,
            run,
            spans_a_warp,
            threads: rows / even * even.div_ceil(spans_a_warp) * parts * WARP,
            block: tuning.threads as usize,
        }
    }
}

/// Whether the fill starts on a vector, and Philox's high word is the same throughout.
fn has_aligned_position(fill: &Fill, rows: &Rows) -> bool {
    let (first, last) = (rows.position, fill.rng.position + (fill.positions - 1));
    first.is_multiple_of((VECTOR_BYTES / rows.element_bytes) as u64)
        && ((first ^ last) / u64::from(rows.sampler.compiled(0).per_block)) >> 32 == 0
}
