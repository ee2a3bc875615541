//! State that a forked child can go on using. Only the forking thread lives on in the child, so it
//! must inherit no lock that another thread holds, and no pool of threads.
//!
//! The program's own `pthread_atfork` handlers may call the library. Those that were registered before
//! ours run while this thread holds the gate, and in the child before our handler has run.

use crate::base::error::Result;
use crate::base::sync::lock;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

static GATE: Mutex<()> = Mutex::new(());
/// The high half is the depth. During a fork, the low half is the parent's process id, else 0.
static STATE: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// `GATE`, while this thread forks. It has no destructor, so a thread can fork as it ends.
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>> = const { Cell::new(None) };
}

/// False in a process that is no fork of one that used the library, and is not forking now.
#[inline]
pub fn may_be_child() -> bool {
    STATE.load(Ordering::Relaxed) != 0
}

/// How many forks since the first `watch` lie between the first process and this one.
#[inline]
pub fn depth() -> u32 {
    let state = STATE.load(Ordering::Relaxed);
    let (depth, parent) = ((state >> 32) as u32, state as u32);
    depth + u32::from(parent != 0 && parent != std::process::id())
}

pub fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(lock(&GATE))));
        STATE.fetch_or(std::process::id().into(), Ordering::Relaxed);
    }
    extern "C" fn after() {
        STATE.store(u64::from(depth()) << 32, Ordering::Relaxed);
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    if !WATCHING.load(Ordering::Relaxed) && !WATCHING.swap(true, Ordering::Relaxed) {
        // SAFETY: the handlers do not unwind, and the library is never unmapped.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
    }
}

fn is_this_thread_forking() -> bool {
    STATE.load(Ordering::Relaxed) as u32 != 0 && {
        let held = HELD.take();
        let is_held = held.is_some();
        HELD.set(held);
        is_held
    }
}

/// Runs `work` while no other thread can fork, so that the locks it takes are free in any child.
/// `work` must be brief, and must not call this again.
pub fn excluded<T>(work: impl FnOnce() -> T) -> T {
    watch();
    let _gate = (!is_this_thread_forking()).then(|| lock(&GATE));
    work()
}

/// A value that is made on first use, and again in each forked child. It is never dropped.
pub struct PerProcess<T>(AtomicPtr<(u32, T)>);

impl<T: Send + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// The value, if this process has made it.
    #[inline]
    pub fn existing(&self) -> Option<&T> {
        // SAFETY: only leaked boxes are stored.
        let (made_at, value) = unsafe { self.0.load(Ordering::Acquire).as_ref() }?;
        (*made_at == depth()).then_some(value)
    }

    /// Threads that race may each call `make`, and all but one result is dropped.
    #[inline]
    pub fn get(&self, make: impl Fn() -> Result<T>) -> Result<&T> {
        loop {
            let found = self.0.load(Ordering::Acquire);
            if let Some(value) = self.existing() {
                return Ok(value);
            }
            watch();
            let made = Box::into_raw(Box::new((depth(), make()?)));
            let stored = self
                .0
                .compare_exchange(found, made, Ordering::Release, Ordering::Relaxed);
            if stored.is_err() {
                // SAFETY: the box was never shared.
                drop(unsafe { Box::from_raw(made) });
            }
        }
    }
}
