//! The caching allocator. This file has the fast paths, which lock one shard and nothing else.
//! `docs/memory.md` defines the terms, and `steps` has the slow path.

mod arena;
mod board;
mod budget;
mod directory;
mod filter;
mod grow;
mod hold;
mod ledger;
mod request;
mod shard;
mod shrink;
mod steps;

pub use arena::{device_pool, forget_dead_contexts, report_leak};
pub use filter::may_contain;
pub use grow::unless_out_of_memory;
pub use hold::{Hold, PooledBlock};
pub use steps::Caller;

use super::heap::Freed;
use crate::abi::cuplus_stream;
use crate::base::error::Result;
use crate::device::deferred;
use crate::device::runtime::Runtime;
use crate::device::stream::Stream;
use arena::Arena;
use request::Request;
use shard::{DIRECTORY, Shard};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How many streams a thread remembers its shard for.
const REMEMBERED: usize = 4;
/// A thread moves to another shard of its stream at this `crowding`.
const CROWDED: u32 = 16;

/// Has no destructor, so it still works in exit handlers and in threads' own destructors.
struct ThreadState {
    /// The shard that this thread uses for each of its recent streams, the latest first.
    streams: [Cell<Option<Choice>>; REMEMBERED],
    /// Where this thread last found or allocated a block, and so where the next most likely is.
    last: Cell<Option<&'static Shard>>,
    /// A measure of contention. It rises when this thread finds its shard locked by another, and
    /// falls when it does not.
    crowding: Cell<u32>,
}

#[derive(Clone, Copy)]
struct Choice {
    handle: cuplus_stream,
    stream_id: u64,
    shard: &'static Shard,
}

thread_local! {
    static THREAD: ThreadState = const {
        ThreadState {
            streams: [const { Cell::new(None) }; REMEMBERED],
            last: Cell::new(None),
            crowding: Cell::new(0),
        }
    };
}

#[inline(always)]
fn this_thread() -> &'static ThreadState {
    // SAFETY: the state lasts as long as its thread, and a reference to cells cannot leave that.
    unsafe { &*THREAD.with(std::ptr::from_ref) }
}

impl ThreadState {
    #[inline(always)]
    fn choice(&self, is_wanted: impl Fn(&Choice) -> bool) -> Option<Choice> {
        let mut choices = self.streams.iter();
        choices.find_map(|choice| choice.get().filter(&is_wanted))
    }

    /// Called when another thread made the shard's previous allocation. Updates `crowding`, and says
    /// whether this thread should move to another shard.
    #[cold]
    fn is_crowded(&self, had_to_wait: bool) -> bool {
        let change = if had_to_wait { 4 } else { -1 };
        let crowding = self.crowding.get().saturating_add_signed(change);
        self.crowding.set(crowding);
        crowding >= CROWDED
    }

    fn remember(&self, choice: Choice) {
        let mut moving = Some(choice);
        for slot in &self.streams {
            moving = slot.replace(moving).filter(|it| it.handle != choice.handle);
            if moving.is_none() {
                break;
            }
        }
    }
}

/// The fast path. It succeeds if this thread has recently allocated on the same stream, and that
/// stream's shard has a free block that fits.
#[inline(always)]
pub fn allocate_at_once(runtime: &Runtime, bytes: usize, handle: cuplus_stream) -> Option<usize> {
    let thread = this_thread();
    let Choice {
        stream_id, shard, ..
    } = thread.choice(|choice| choice.handle == handle)?;
    let is_usable = if handle == 0 {
        runtime.backend.current_context_id() == Some(shard.context.id)
    } else {
        shard.context.is_alive()
    };
    if !is_usable {
        return None;
    }
    let (mut locked, had_to_wait) = shard.lock_noting_contention()?;
    let (state, controls) = (locked.state(), &shard.common.controls);
    let thread_id = std::ptr::from_ref(thread).addr();
    if state.last_thread != thread_id {
        state.last_thread = thread_id;
        if thread.is_crowded(had_to_wait) {
            return None;
        }
    }
    // This also validates the handle, since destroying a stream detaches it from its shards.
    if state.heap.stream()?.id != stream_id || controls.frozen.load(Relaxed) {
        return None;
    }
    let address = state.heap.allocate(bytes, controls.close_fit())?;
    shard.mark_active(state);
    let is_overdrawn = state.heap.usage.live > state.allowance;
    drop(locked);
    if is_overdrawn {
        renew_allowance(shard);
    }
    thread.last.set(Some(shard));
    Some(address)
}

#[cold]
fn renew_allowance(shard: &'static Shard) {
    let pool = &arena::pools()[shard.context.device()];
    pool.ledger.renew_allowance(shard);
}

/// `handle` is how the program named the stream. The library's own calls give none.
/// The result is `None` if the request does not fit.
pub fn allocate(
    bytes: usize,
    stream: &Arc<Stream>,
    handle: Option<cuplus_stream>,
) -> Result<Option<usize>> {
    let arena = Arena::of(stream.context)?;
    let thread = this_thread();
    let shard = match thread.choice(|choice| choice.stream_id == stream.id) {
        Some(_) if thread.crowding.get() >= CROWDED => {
            thread.crowding.set(0);
            arena.another_shard(stream)?
        }
        Some(choice) => choice.shard,
        None => arena.first_shard(stream)?,
    };
    if let Some(handle) = handle {
        thread.remember(Choice {
            handle,
            stream_id: stream.id,
            shard,
        });
    }
    thread.last.set(Some(shard));
    let request = Request {
        bytes,
        stream,
        arena,
        shard,
    };
    steps::allocate(
        &request,
        handle.map_or(Caller::Library, |_| Caller::Program),
    )
}

#[inline(never)]
fn remember_owner(address: usize) -> Option<&'static Shard> {
    let owner = DIRECTORY.owner(address)?;
    this_thread().last.set(Some(owner));
    Some(owner)
}

/// Frees the live block that starts at `address`, and says whether there was one.
#[inline(always)]
pub fn free(address: usize) -> bool {
    if let Some(shard) = this_thread().last.get()
        && free_in(shard, address).is_some()
    {
        return true;
    }
    free_in_owner(address)
}

#[inline(never)]
fn free_in_owner(address: usize) -> bool {
    remember_owner(address).is_some_and(|shard| free_in(shard, address).is_some())
}

#[inline(always)]
fn free_in(shard: &'static Shard, address: usize) -> Option<()> {
    let mut locked = shard.lock()?;
    let state = locked.state();
    if state.heap.free(address)? == Freed::WhenReleased {
        shard.common.freed_while_held.fetch_add(1, Relaxed);
    }
    shard.mark_active(state);
    Some(())
}

/// What an address is to the pool.
pub enum Found {
    Outside,
    /// In a segment, but in no live block.
    Unallocated,
    Live {
        start: usize,
        asked: usize,
        block: PooledBlock,
    },
}

/// The addresses of a context that has been destroyed count as outside the pool.
pub fn find(address: usize) -> Found {
    let find_in = |shard: &'static Shard| shard.with(|state| state.heap.find(address))?;
    let in_last = this_thread()
        .last
        .get()
        .and_then(|shard| Some((shard, Some(find_in(shard)?))));
    let in_owner = || remember_owner(address).map(|shard| (shard, find_in(shard)));
    let Some((shard, live)) = in_last.or_else(in_owner) else {
        return Found::Outside;
    };
    if !shard.context.is_alive() {
        forget_dead_contexts();
        return find(address);
    }
    live.map_or(Found::Unallocated, |live| Found::Live {
        start: live.start,
        asked: live.asked,
        block: PooledBlock {
            shard,
            allocation: live.allocation,
        },
    })
}

/// Whether an address is in one of the pool's segments.
pub fn contains(address: usize) -> bool {
    DIRECTORY.owner(address).is_some() && !matches!(find(address), Found::Outside)
}

/// Waits for the streams that hold a device's freed blocks, and gives back every idle segment.
pub fn trim(device: usize, caller: Caller) -> Result {
    deferred::retry(device);
    let pool = device_pool(device)?;
    if caller == Caller::Program {
        shrink::wait_for_calls(pool);
    }
    shrink::catch_up(pool, true)?;
    shrink::release_idle(pool)
}

/// Lets later streams take over the memory of one that has been destroyed.
pub fn forget_stream(stream: &Stream) {
    Arena::existing(stream.context).inspect(|arena| arena.abandon(stream));
}
