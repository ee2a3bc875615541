//! Picks the stream for work on device memory, records the use, and keeps the work in order with
//! the default streams of the other contexts that are involved.

use super::pointer::{self, DeviceRange, Location, Origin, not_allocated};
use super::{graph_memory, pool, unpooled, unpooled_holds};
use crate::abi::cuplus_stream;
use crate::base::error::{Result, fail, status};
use crate::device::capture::Capture;
use crate::device::context::Context;
use crate::device::queue::Queue;
use smallvec::SmallVec;

/// Where a caller asked for work to be queued. It is made before the call takes any lock.
pub struct Access {
    /// `None` for stream 0, which is the default stream of the memory's context.
    pub named: Option<Queue>,
    /// The original calls worked on the default stream of this, the thread's context.
    caller: Option<&'static Context>,
}

impl Access {
    #[inline(always)]
    pub fn on(handle: cuplus_stream) -> Result<Self> {
        Ok(Self {
            named: Queue::named(handle)?,
            caller: None,
        })
    }

    pub fn original() -> Result<Self> {
        Ok(Self {
            named: None,
            caller: Context::current_if_any()?,
        })
    }

    /// Whether the work is recorded into a graph instead of run.
    #[inline]
    pub fn is_captured(&self) -> bool {
        self.named.as_ref().is_some_and(Queue::is_captured)
    }

    /// What a range that is not empty lies in, for work on this stream.
    #[inline]
    pub fn classify(&self, address: usize, bytes: usize) -> Result<Location> {
        classify_on(self.named.as_ref(), address, bytes)
    }

    /// As `classify`, for a range that must be device memory.
    #[inline]
    pub fn device_range(&self, address: usize, bytes: usize) -> Result<DeviceRange> {
        self.classify(address, bytes)?.device_range(address)
    }

    /// Has `work` queue something that uses `ranges`, of which there is at least one.
    pub fn run(&self, ranges: &[DeviceRange], work: impl FnOnce(&Queue) -> Result) -> Result {
        let default;
        let queue = match &self.named {
            Some(named) => named,
            None => {
                default = Queue::default_of(ranges[0].context)?;
                &default
            }
        };
        let device = queue.context.device();
        if !ranges.iter().any(|range| range.context.device() == device) {
            let other = ranges[0].context.device();
            fail!(
                INVALID_ARGUMENT,
                "the memory is on device {other}, and the stream on device {device}"
            );
        }
        // Stream 0 stands for the default stream of every context that is involved.
        let others = (ranges.iter().map(|range| range.context))
            .chain(self.caller)
            .filter(|&context| self.named.is_none() && context != queue.context);
        if others.clone().next().is_none() {
            return use_on(queue, ranges, || work(queue));
        }
        let others = others.map(Queue::default_of).collect::<Result<Vec<_>>>()?;
        for other in &others {
            // Refused before any work is queued, if a capture forbids the use of that stream.
            other.submit(|_, _| Ok(()))?;
            queue.follow(other)?;
        }
        use_on(queue, ranges, || work(queue))?;
        others.iter().try_for_each(|other| other.follow(queue))
    }

    /// As `run`, for work that may be a kernel, which must be able to reach the ranges.
    #[inline]
    pub fn run_kernel(
        &self,
        ranges: &[DeviceRange],
        work: impl FnOnce(&Queue) -> Result,
    ) -> Result {
        self.run(ranges, |queue| {
            ranges
                .iter()
                .try_for_each(|range| range.check_reached_by(queue))?;
            work(queue)
        })
    }
}

/// As `classify`, for work on `queue`. That is `None` for stream 0.
#[inline]
pub fn classify_on(queue: Option<&Queue>, address: usize, bytes: usize) -> Result<Location> {
    match queue.filter(|queue| queue.is_captured()) {
        None => pointer::classify(address, bytes),
        Some(queue) => graph_memory::classify(queue.context, address, bytes),
    }
}

/// Has `work` queue something on `queue`, and keeps `ranges` from being reused until it is done.
#[inline]
pub fn use_on(queue: &Queue, ranges: &[DeviceRange], work: impl FnOnce() -> Result) -> Result {
    let mut holds = Holds::default();
    for range in ranges {
        holds.add(range, queue)?;
    }
    let queued = work();
    if holds.unpooled.is_empty() {
        return queued;
    }
    order_frees_after(queue, ranges, queued)
}

/// The driver's free waits only for the memory's own context, so that must come after the work,
/// even if only a part of it was queued.
#[inline(never)]
fn order_frees_after(queue: &Queue, ranges: &[DeviceRange], queued: Result) -> Result {
    let mut foreign = (ranges.iter())
        .filter(|range| matches!(range.origin, Origin::Driver(_)) && range.context != queue.context)
        .peekable();
    if foreign.peek().is_none() {
        return queued;
    }
    queued.inspect_err(|_| unpooled::free_after(queue))?;
    let ordered = foreign.try_for_each(|range| Queue::default_of(range.context)?.follow(queue));
    match ordered.inspect_err(|_| unpooled::free_after(queue)) {
        // A capture in the memory's context forbids the use of its default stream.
        Err(error) if error.status() == status::UNSUPPORTED => Ok(()),
        ordered => ordered,
    }
}

/// Keeps the allocations that a call works on from being reused, until it is dropped.
#[derive(Default)]
struct Holds {
    pooled: SmallVec<[pool::Hold; 4]>,
    unpooled: SmallVec<[unpooled_holds::Hold; 4]>,
}

impl Holds {
    /// Fails if the range's allocation has been freed since it was looked up. So the look-up and
    /// the record of the use are one step to any other thread.
    #[inline]
    fn add(&mut self, range: &DeviceRange, queue: &Queue) -> Result {
        if let Some(capture) = queue.capture() {
            return keep_for_graph(range, queue, capture);
        }
        let freed = || not_allocated(range.address);
        match range.origin {
            Origin::Pool(block) => self.pooled.push(block.hold_for(queue)?.ok_or_else(freed)?),
            Origin::Driver(located) => self.unpooled.push(located.hold()?.ok_or_else(freed)?),
            Origin::Graph => {}
        }
        Ok(())
    }
}

/// Keeps an allocation from being reused while a graph can run the capture's work.
#[cold]
fn keep_for_graph(range: &DeviceRange, queue: &Queue, capture: &Capture) -> Result {
    let freed = || not_allocated(range.address);
    match range.origin {
        Origin::Pool(block) => capture.keep(
            range.address,
            block.hold_for_graph(queue)?.ok_or_else(freed)?,
        ),
        Origin::Driver(located) => {
            let hold = located.hold()?.ok_or_else(freed)?;
            capture.keep(located.region.start, hold.for_graph());
        }
        Origin::Graph => {}
    }
    Ok(())
}

/// Keeps a pooled block from being reused before `queue` is done with it.
pub fn record_use(range: &DeviceRange, queue: &Queue) -> Result {
    Holds::default().add(range, queue)
}
