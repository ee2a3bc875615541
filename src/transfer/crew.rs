//! Decides how many workers help a staged copy, and whether staging is worth trying at all.
//!
//! Both follow from one measurement: the time that threads spend moving pieces, set against the
//! time that passes. Their ratio is the number of threads that are really at work.

use crate::backend::Direction;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// With the caller, these saturate the host's memory or the bus. More only slow each other down.
/// An upload's threads read ordinary memory, which is slower than to write it.
const UPLOAD_HELPERS: usize = 7;
const DOWNLOAD_HELPERS: usize = 6;
/// A thread that moves less than this, in bytes a second, is bound by its processor: it faults new
/// pages in, or its rows are very short. Then more helpers still add speed.
const SLOW_RATE: f64 = 2e9;
const SLOW_HELPERS: usize = 12;
/// Threads that are kept for each one that is at work, so that a crew which is too small can grow.
const HEADROOM: f64 = 1.25;
/// A step of work that takes longer than this, and four times as long as the quickest piece, was
/// interrupted by the scheduler. The rest of its time is not work.
const LONGEST_STEP: Duration = Duration::from_millis(1);

/// The workers of one copy. Its counters are estimates, and order no memory.
pub struct Crew {
    /// The workers that there are.
    available: usize,
    most: AtomicUsize,
    wanted: AtomicUsize,
    /// Asked to join and not yet gone, whether or not they have arrived.
    enlisted: AtomicUsize,
    present: AtomicUsize,
    pieces_ns: AtomicU64,
    calls_ns: AtomicU64,
    quickest_ns: AtomicU64,
}

impl Crew {
    pub fn new(available: usize, direction: Direction) -> Self {
        let wanted = available.min(match direction {
            Direction::Upload => UPLOAD_HELPERS,
            _ => DOWNLOAD_HELPERS,
        });
        Self {
            available,
            most: wanted.into(),
            wanted: wanted.into(),
            enlisted: 0.into(),
            present: 0.into(),
            pieces_ns: 0.into(),
            calls_ns: 0.into(),
            quickest_ns: u64::MAX.into(),
        }
    }

    pub fn present(&self) -> usize {
        self.present.load(Relaxed)
    }

    /// Counts as enlisted the workers that are missing, up to `useful` in all, and says how many.
    pub fn recruit(&self, useful: usize) -> usize {
        let wanted = self.wanted.load(Relaxed).min(useful);
        let missing = wanted.saturating_sub(self.enlisted.load(Relaxed));
        if missing > 0 {
            self.enlisted.fetch_add(missing, Relaxed);
        }
        missing
    }

    /// Has a worker call `step` until that says false, or until the crew has too many.
    pub fn serve(&self, mut step: impl FnMut() -> bool) {
        self.present.fetch_add(1, Relaxed);
        let one_fewer = |enlisted| (enlisted > self.wanted.load(Relaxed)).then(|| enlisted - 1);
        while (self.enlisted.fetch_update(Relaxed, Relaxed, one_fewer)).is_err() {
            if !step() {
                self.enlisted.fetch_sub(1, Relaxed);
                break;
            }
        }
        self.present.fetch_sub(1, Relaxed);
    }

    /// Counts the time that the move of one piece took. The last piece, which may be short, says
    /// nothing about how quick a piece can be.
    pub fn add_piece(&self, time: Duration, is_last: bool) {
        let ns = time.as_nanos() as u64;
        let quickest = (self.quickest_ns).fetch_min(if is_last { u64::MAX } else { ns }, Relaxed);
        // Pages that are touched for the first time make every piece slow, which is work too.
        let usual = quickest.checked_mul(4).unwrap_or(0);
        let longest = usual.max(LONGEST_STEP.as_nanos() as u64);
        self.pieces_ns.fetch_add(ns.min(longest), Relaxed);
    }

    /// Counts the time that the caller took to queue or to retire a transfer.
    pub fn add_call(&self, time: Duration) {
        (self.calls_ns).fetch_add(time.min(LONGEST_STEP).as_nanos() as u64, Relaxed);
    }

    pub fn work(&self) -> Duration {
        Duration::from_nanos(self.pieces_ns.load(Relaxed) + self.calls_ns.load(Relaxed))
    }

    /// The work of a finished copy of `pieces`, had one thread done it. Threads slow each other down,
    /// so a piece counts for at most twice the quickest one.
    pub fn work_alone(&self, pieces: usize) -> Duration {
        let most = (self.quickest_ns.load(Relaxed)).saturating_mul(2 * pieces as u64);
        Duration::from_nanos(self.pieces_ns.load(Relaxed).min(most) + self.calls_ns.load(Relaxed))
    }

    /// Enlarges the crew if even the quickest of the first pieces, of `piece_bytes` each, was slow,
    /// and says whether it did.
    pub fn grow_if_slow(&self, piece_bytes: usize) -> bool {
        let quickest = Duration::from_nanos(self.quickest_ns.load(Relaxed));
        let is_slow = quickest.as_secs_f64() * SLOW_RATE > piece_bytes as f64;
        if is_slow {
            let most = self.available.min(SLOW_HELPERS);
            self.most.store(most, Relaxed);
            self.wanted.store(most, Relaxed);
        }
        is_slow
    }

    /// Sets the crew's size by the `work` that was done in the last `elapsed`. Workers that wait for
    /// the bus or for a processor add no work, so they go, one at a time.
    pub fn resize(&self, work: Duration, elapsed: Duration) {
        let most = self.most.load(Relaxed);
        let threads = (work.div_duration_f64(elapsed) * HEADROOM).ceil() as usize;
        let least = self.wanted.load(Relaxed).saturating_sub(1).max(1);
        (self.wanted).store(threads.saturating_sub(1).max(least).min(most), Relaxed);
    }
}

/// Notices that the processors are too busy for staging. There a short copy waits a whole time slice
/// for a worker that was interrupted, and takes longer than one thread would.
pub struct Contention {
    /// In seconds: how much sooner recent copies ended than one thread would have ended them.
    saved: f64,
    pause_until: Option<Instant>,
}

/// Savings count up to this, so that one hiccup on an idle machine starts no pause.
const MOST_SAVED: f64 = 4e-3;
/// A pause is this many times the loss that started it, which bounds the cost of trying again.
const PAUSE_PER_LOSS: f64 = 32.0;
const LONGEST_PAUSE: f64 = 0.25;
/// The driver's copy takes at least this many times the time of the work alone.
const DRIVER_OVERHEAD: f64 = 1.25;

impl Contention {
    pub const IDLE: Self = Self {
        saved: MOST_SAVED,
        pause_until: None,
    };

    /// Whether short copies are being left to the driver.
    pub fn is_paused(&self, now: Instant) -> bool {
        self.pause_until.is_some_and(|until| now < until)
    }

    /// Takes in a short staged copy that has just ended.
    pub fn observe(&mut self, work: Duration, elapsed: Duration, now: Instant) {
        let gain = DRIVER_OVERHEAD * work.as_secs_f64() - elapsed.as_secs_f64();
        self.saved = (self.saved + gain).min(MOST_SAVED);
        if self.saved < 0.0 {
            let pause = (-self.saved * PAUSE_PER_LOSS).min(LONGEST_PAUSE);
            self.pause_until = Some(now + Duration::from_secs_f64(pause));
            self.saved = 0.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Direction::Download;

    const US: Duration = Duration::from_micros(1);

    /// The crew's size once it has settled, if at most `useful` threads can be kept at work.
    fn settled(start: usize, useful: f64) -> usize {
        let crew = Crew::new(100, Download);
        crew.wanted.store(start, Relaxed);
        for _ in 0..10 {
            let threads = 0.9 * (crew.wanted.load(Relaxed) + 1) as f64;
            crew.resize(US.mul_f64(1e3 * threads.min(useful)), 1000 * US);
        }
        crew.recruit(usize::MAX)
    }

    #[test]
    fn a_crew_settles_at_the_size_that_has_work() {
        assert_eq!(settled(DOWNLOAD_HELPERS, 0.5), 1);
        assert_eq!(settled(DOWNLOAD_HELPERS, 3.0), 3);
        assert_eq!(settled(1, 3.0), 3);
        assert_eq!(settled(1, 100.0), DOWNLOAD_HELPERS);
    }

    #[test]
    fn only_slow_pieces_get_a_larger_crew() {
        for (microseconds, available, size) in [(100, 100, 6), (600, 100, 12), (600, 3, 3)] {
            let crew = Crew::new(available, Download);
            crew.add_piece(microseconds * US, false);
            crew.grow_if_slow(512 << 10);
            assert_eq!(crew.recruit(usize::MAX), size);
        }
    }

    #[test]
    fn a_surplus_worker_leaves_and_a_missing_one_is_replaced() {
        let crew = Crew::new(2, Download);
        assert_eq!((crew.recruit(9), crew.recruit(9)), (2, 0));
        crew.resize(Duration::ZERO, US);
        crew.serve(|| panic!("one of two must leave"));
        assert_eq!(crew.recruit(9), 0);
        crew.serve(|| false);
        assert_eq!((crew.present(), crew.recruit(9)), (0, 1));
    }

    #[test]
    fn an_interruption_is_not_work_but_slow_pages_are() {
        for (pieces, work) in [([50, 9000, 50], 1100), ([900, 3000, 2000], 5900)] {
            let crew = Crew::new(1, Download);
            pieces
                .iter()
                .for_each(|&time| crew.add_piece(time * US, false));
            assert_eq!(crew.work(), work * US);
        }
    }

    #[test]
    fn one_thread_would_not_be_slowed_by_others() {
        let crew = Crew::new(1, Download);
        for (time, is_last) in [(50, false), (400, false), (400, false), (1, true)] {
            crew.add_piece(time * US, is_last);
        }
        crew.add_call(7 * US);
        assert_eq!(crew.work_alone(4), 407 * US);
    }

    #[test]
    fn repeated_stalls_start_a_pause_that_ends_and_one_stall_does_not() {
        let (mut contention, now) = (Contention::IDLE, Instant::now());
        contention.observe(200 * US, 3000 * US, now);
        assert!(!contention.is_paused(now));
        contention.observe(200 * US, 3000 * US, now);
        assert!(contention.is_paused(now + 10_000 * US));
        assert!(!contention.is_paused(now + 250_000 * US));
    }
}
