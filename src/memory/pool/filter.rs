//! Tells without a lock that an address is in none of the pool's segments. This is a counting Bloom
//! filter whose one hash is the number of the address's granule.

use std::ops::Range;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// The driver's own granularity, so host memory seldom shares a granule with a segment.
const GRANULE: usize = 2 << 20;
/// Addresses collide only when they are 2 TiB apart. A page of counters takes no memory until it is used.
const COUNTERS: usize = 1 << 20;

/// The segments that touch each granule. A caller who has an address from the pool has also seen its
/// count, so the order can be relaxed.
static SEGMENTS: [AtomicU16; COUNTERS] = [const { AtomicU16::new(0) }; COUNTERS];

#[inline]
pub fn may_contain(address: usize) -> bool {
    SEGMENTS[address / GRANULE % COUNTERS].load(Relaxed) != 0
}

pub fn add(segment: Range<usize>) {
    for counter in counters(segment) {
        counter.fetch_add(1, Relaxed);
    }
}

pub fn remove(segment: Range<usize>) {
    for counter in counters(segment) {
        counter.fetch_sub(1, Relaxed);
    }
}

fn counters(segment: Range<usize>) -> impl Iterator<Item = &'static AtomicU16> {
    (segment.start / GRANULE..segment.end.div_ceil(GRANULE)).map(|it| &SEGMENTS[it % COUNTERS])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_granule_counts_until_its_last_segment_is_gone() {
        // These two share a granule, and the first runs past the last counter.
        let wrap = 3 * GRANULE * COUNTERS;
        let (first, second) = (wrap - 100..wrap + 100, wrap + 100..wrap + GRANULE + 1);
        let found = || [wrap - 1, wrap, wrap + GRANULE, wrap + 2 * GRANULE].map(may_contain);
        add(first.clone());
        add(second.clone());
        assert_eq!(found(), [true, true, true, false]);
        remove(first);
        assert_eq!(found(), [false, true, true, false]);
        remove(second);
        assert_eq!(found(), [false; 4]);
    }
}
