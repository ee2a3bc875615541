//! The allocator's two upper levels.
//!
//! A `DevicePool` has what is counted per device: the statistics, the limit and the cache's budget.
//! Memory belongs to a context and is lost with it, so the pool has one `Arena` for each context. An
//! arena lists that context's segments, and assigns shards to its streams.

use super::board::Board;
use super::budget::Budget;
use super::filter;
use super::ledger::Ledger;
use super::shard::{Common, DIRECTORY, Shard};
use crate::base::config::Log;
use crate::base::error::{Error, Result, error};
use crate::base::os;
use crate::base::sync::{read, write};
use crate::device::context::Context;
use crate::device::runtime;
use crate::device::stream::Stream;
use crate::memory::freed_ranges;
use crate::memory::heap::{Segment, Span};
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, RwLock};

pub struct DevicePool {
    pub common: &'static Common,
    pub ledger: Ledger,
    /// Shared by every allocation on the slow path. One that is about to fail takes it exclusively
    /// for its last attempt.
    pub gate: RwLock<()>,
    /// Held while segments are returned to the driver, so that a thread that needs their memory waits
    /// for it. The driver's free waits for the device, which is why `growing` is a separate lock.
    pub shrinking: Mutex<()>,
    /// Held from the check of the limit until the driver's allocation has been counted.
    pub growing: Mutex<()>,
    pub budget: Mutex<Budget>,
    /// An arena is removed when its context is found to have been destroyed.
    arenas: RwLock<Vec<&'static Arena>>,
}

pub struct Arena {
    pub context: &'static Context,
    pub pool: &'static DevicePool,
    /// Which shards have free blocks that another shard could take.
    pub board: &'static Board<&'static Shard>,
    members: RwLock<Members>,
}

#[derive(Default)]
struct Members {
    /// Set when the context has been destroyed or reset.
    is_dead: bool,
    /// Every shard that was ever made here. The index is its heap's id.
    shards: Vec<&'static Shard>,
    /// By start address.
    segments: BTreeMap<usize, Segment>,
    /// By stream id.
    of_stream: BTreeMap<u64, StreamShards>,
    /// The shards of destroyed streams. As in mimalloc, a new stream adopts one with all its blocks.
    abandoned: Vec<&'static Shard>,
}

#[derive(Default)]
struct StreamShards {
    shards: Vec<&'static Shard>,
    /// How many times a thread has asked to move to another shard.
    moves: usize,
}

static POOLS: OnceLock<Vec<DevicePool>> = OnceLock::new();

/// Empty before the allocator's first use.
pub fn pools() -> &'static [DevicePool] {
    POOLS.get().map_or(&[], Vec::as_slice)
}

pub fn device_pool(device: usize) -> Result<&'static DevicePool> {
    let runtime = runtime::get()?;
    let new = |_| {
        let common = Box::leak(Box::default());
        DevicePool {
            common,
            ledger: Ledger::new(common, runtime.config.memory_limit.unwrap_or(usize::MAX)),
            gate: RwLock::default(),
            shrinking: Mutex::default(),
            growing: Mutex::default(),
            budget: Mutex::default(),
            arenas: RwLock::default(),
        }
    };
    let pools = POOLS.get_or_init(|| {
        if runtime.config.log >= Log::Debug {
            // SAFETY: the handler makes no driver call, and the library is never unmapped.
            unsafe { libc::atexit(report_leaks) };
        }
        (0..runtime.backend.device_count()).map(new).collect()
    });
    Ok(&pools[device])
}

impl DevicePool {
    pub fn arenas(&self) -> Vec<&'static Arena> {
        read(&self.arenas).clone()
    }
}

pub fn context_lost() -> Error {
    error!(
        CONTEXT_LOST,
        "the context was destroyed or reset during the call"
    )
}

impl Arena {
    pub fn existing(context: &Context) -> Option<&'static Self> {
        let arenas = read(&pools().get(context.device())?.arenas);
        arenas.iter().copied().find(|it| it.context == context)
    }

    pub fn of(context: &'static Context) -> Result<&'static Self> {
        if let Some(arena) = Self::existing(context) {
            return Ok(arena);
        }
        let pool = device_pool(context.device())?;
        let mut arenas = write(&pool.arenas);
        if let Some(arena) = arenas.iter().find(|it| it.context == context) {
            return Ok(arena);
        }
        let board = Box::leak(Box::new(Board::new()));
        let arena = Box::leak(Box::new(Self {
            context,
            pool,
            board,
            members: RwLock::default(),
        }));
        arenas.push(arena);
        Ok(arena)
    }

    /// The shard that a thread uses for a stream until it meets contention there.
    pub fn first_shard(&self, stream: &Arc<Stream>) -> Result<&'static Shard> {
        let members = read(&self.members);
        let known = members.of_stream.get(&stream.id).map(|it| it.shards[0]);
        drop(members);
        known.map_or_else(|| self.shard(stream, |_| 0), Ok)
    }

    /// Another shard of the stream, for a thread that keeps finding its present one locked. They are
    /// handed out round-robin, and a stream has at most one for each CPU.
    pub fn another_shard(&self, stream: &Arc<Stream>) -> Result<&'static Shard> {
        static MOST: LazyLock<usize> = LazyLock::new(os::usable_cpus);
        let most = *MOST;
        self.shard(stream, |moves| {
            *moves += 1;
            *moves % most
        })
    }

    /// The stream's shard with the index that `choose` gives. An index past the last adds a shard.
    fn shard(
        &self,
        stream: &Arc<Stream>,
        choose: impl FnOnce(&mut usize) -> usize,
    ) -> Result<&'static Shard> {
        let members = &mut *write(&self.members);
        if members.is_dead {
            return Err(context_lost());
        }
        // Checked under the lock. Otherwise a shard could be added after `abandon`, and never be reused.
        stream.check_open()?;
        let StreamShards { shards, moves } = members.of_stream.entry(stream.id).or_default();
        let index = choose(moves).min(shards.len());
        if index == shards.len() {
            let shard = members.abandoned.pop().unwrap_or_else(|| {
                let id = members.shards.len();
                let shard = Shard::new(id, self.context, self.pool.common, self.board);
                members.shards.push(shard);
                shard
            });
            shard.with(|state| state.heap.set_stream(Some(stream.clone())));
            shards.push(shard);
        }
        Ok(shards[index])
    }

    /// Makes a destroyed stream's shards available to new streams.
    pub fn abandon(&self, stream: &Stream) {
        let members = &mut *write(&self.members);
        for shard in members
            .of_stream
            .remove(&stream.id)
            .unwrap_or_default()
            .shards
        {
            shard.with(|state| state.heap.set_stream(None));
            members.abandoned.push(shard);
        }
    }

    /// Adds a segment that the ledger has already counted as reserved. If the context has been
    /// destroyed meanwhile, the memory is gone, and is counted as freed instead.
    pub fn add_segment(&self, segment: Segment) {
        let mut members = write(&self.members);
        if members.is_dead {
            self.pool.ledger.driver_took(segment.size);
        } else {
            members.segments.insert(segment.start, segment);
            DIRECTORY.add(segment.start);
            filter::add(segment.start..segment.start + segment.size);
        }
    }

    /// Removes a segment of which no shard owns a part. False if the context's end has removed it.
    pub fn remove_segment(&self, segment: Segment) -> bool {
        let mut members = write(&self.members);
        let was_listed = members.segments.remove(&segment.start).is_some();
        if was_listed {
            forget_addresses(segment);
        }
        was_listed
    }

    /// Returns a borrowed span to the shard that its segment belongs to, where it can merge.
    pub fn send_home(&self, span: Span) {
        let home = read(&self.members).shards.get(span.segment.home).copied();
        if let Some(home) = home {
            home.receive(span);
        }
    }

    /// Drops all records of a destroyed context's memory. Threads may race to do this, and none
    /// returns before it is done.
    fn end(&self) {
        let mut members = write(&self.members);
        for shard in &members.shards {
            self.pool.ledger.end_shard(shard);
        }
        for segment in std::mem::take(&mut *members).segments.into_values() {
            forget_addresses(segment);
            self.pool.ledger.driver_took(segment.size);
        }
        members.is_dead = true;
    }
}

fn forget_addresses(segment: Segment) {
    freed_ranges::remember(segment.start, segment.size);
    DIRECTORY.remove(segment.start);
    filter::remove(segment.start..segment.start + segment.size);
}

/// Forgets the memory of every context that the caller has destroyed or reset.
pub fn forget_dead_contexts() {
    for pool in pools() {
        for arena in pool.arenas() {
            if !arena.context.is_alive() {
                arena.end();
                write(&pool.arenas).retain(|other| !std::ptr::eq(*other, arena));
            }
        }
    }
}

pub fn report_leak(address: usize, bytes: usize, device: usize) {
    os::log(format_args!(
        "leaked {bytes} bytes at {address:#x} on device {device}"
    ));
}

extern "C" fn report_leaks() {
    if runtime::is_forked() {
        return;
    }
    for arena in pools().iter().flat_map(DevicePool::arenas) {
        let shards = read(&arena.members).shards.clone();
        for shard in shards {
            let live = shard.with(|state| Vec::from_iter(state.heap.live_blocks()));
            for (address, bytes) in live.into_iter().flatten() {
                report_leak(address, bytes, arena.context.device());
            }
        }
    }
}
