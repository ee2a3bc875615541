//! The host back end: the CPU as one device with one context. Work is finished before the call
//! that queues it returns, so a stream is always done.

mod capacity;
mod choose;
mod graph;
pub mod random;
mod set;

use super::Mark;
use super::choose::{Choice, Resources};
use super::fill::{Advance, Fill};
use super::graph::Capturer;
use super::loader::Loader;
use super::memmove::move_bytes;
use super::set::Set;
use super::{
    Backend, Context, DeviceInfo, Direction, Memory, RawContext, RawEvent, RawStream, Rect, Region,
    needs_gpu,
};
use crate::abi::{CUPLUS_BACKEND_HOST, cuplus_backend_kind, cuplus_rng};
use crate::base::config::Simd;
use crate::base::error::{Result, fail};
use crate::base::os::{self, Mapping};
use crate::base::sync::lock;
use crate::base::workers::Workers;
use slab::Slab;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

const CONTEXT: RawContext = RawContext(1);

/// A region's size, id and pages. A pinned range's pages are its caller's.
type Known = (usize, u64, Option<Mapping>);

pub struct Host {
    workers: Arc<Workers>,
    cpu: random::Cpu,
    /// By address.
    regions: Mutex<BTreeMap<usize, Known>>,
    events: Mutex<Slab<Instant>>,
    total_bytes: usize,
    allocated_bytes: AtomicUsize,
    last_stream: AtomicUsize,
    recorder: graph::Recorder,
}

impl Host {
    pub fn start(simd: Simd, workers: Arc<Workers>) -> Result<Self> {
        Ok(Self {
            cpu: random::Cpu::new(simd, workers.clone())?,
            workers,
            regions: Mutex::default(),
            events: Mutex::default(),
            total_bytes: capacity::total_bytes(),
            allocated_bytes: AtomicUsize::new(0),
            last_stream: AtomicUsize::new(0),
            recorder: Default::default(),
        })
    }

    fn add_region(&self, address: usize, bytes: usize, mapping: Option<Mapping>) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        lock(&self.regions).insert(address, (bytes, id, mapping));
    }
}

/// The position after a move.
fn advanced(position: u64, advance: &Advance) -> u64 {
    match advance.multiple {
        0 => position.wrapping_add(advance.count),
        multiple => (position.checked_next_multiple_of(multiple))
            .filter(|start| start.checked_add(advance.count - 1).is_some())
            .unwrap_or(0),
    }
}

impl Backend for Host {
    fn kind(&self) -> cuplus_backend_kind {
        CUPLUS_BACKEND_HOST
    }

    fn driver_version(&self) -> i32 {
        0
    }

    fn device_count(&self) -> usize {
        1
    }

    fn device_info(&self, _: usize) -> Result<DeviceInfo> {
        let model = os::proc_field("/proc/cpuinfo", "model name")
            .unwrap_or_else(|| std::env::consts::ARCH.into());
        Ok(DeviceInfo {
            name: format!("Host ({model})"),
            compute: (0, 0),
            multiprocessors: os::usable_cpus() as i32,
            uuid: [0; 16],
            pci_address: String::new(),
            total_bytes: self.total_bytes,
        })
    }

    fn is_started(&self, _: usize) -> bool {
        true
    }

    fn check_working(&self, _: usize) -> Result {
        Ok(())
    }

    fn can_access_peer(&self, _: usize, _: usize) -> Result<bool> {
        Ok(false)
    }

    fn current_context_id(&self) -> Option<u64> {
        Some(1)
    }

    fn current_context(&self) -> Result<Option<RawContext>> {
        Ok(Some(CONTEXT))
    }

    fn primary_context(&self, _: usize) -> Result<RawContext> {
        Ok(CONTEXT)
    }

    unsafe fn stream_context(&self, _: RawStream) -> Result<RawContext> {
        Err(needs_gpu("a CUstream"))
    }

    fn context_id(&self, _: RawContext) -> Result<u64> {
        Ok(1)
    }

    fn open(&'static self, _: RawContext, _: usize) -> Result<Box<dyn Context>> {
        Ok(Box::new(self))
    }

    fn is_mapped(&self, address: usize) -> Result<bool> {
        Ok(self.locate(address)?.is_some())
    }

    fn locate(&self, address: usize) -> Result<Option<Region>> {
        let regions = lock(&self.regions);
        let found = regions
            .range(..=address)
            .next_back()
            .filter(|(start, (bytes, ..))| address - *start < *bytes);
        Ok(found.map(|(&start, (bytes, id, mapping))| {
            let memory = if mapping.is_some() {
                Memory::Device
            } else {
                Memory::Pinned
            };
            Region {
                start,
                bytes: *bytes,
                id: *id,
                memory,
                device: 0,
                context: Some(CONTEXT),
            }
        }))
    }
}

impl Context for &'static Host {
    fn raw(&self) -> RawContext {
        CONTEXT
    }

    fn device(&self) -> usize {
        0
    }

    fn adopt_thread(&self) -> Result {
        Ok(())
    }

    fn make_current(&self) -> Result {
        Ok(())
    }

    fn synchronize(&self) -> Result {
        Ok(())
    }

    fn enable_peer(&self, _: RawContext) -> Result<bool> {
        Ok(false)
    }

    fn capturer(&self) -> &dyn Capturer {
        &self.recorder
    }

    fn loader(&self) -> Result<&dyn Loader> {
        Err(needs_gpu("a module"))
    }

    fn is_alive(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: usize) -> Result<usize> {
        let (total, allocated) = (self.total_bytes, &self.allocated_bytes);
        let add = |before: usize| before.checked_add(bytes).filter(|&sum| sum <= total);
        if let Err(before) = allocated.fetch_update(Relaxed, Relaxed, add) {
            fail!(
                OUT_OF_MEMORY,
                "{bytes} bytes do not fit beside {before}: this process may have {total}"
            );
        }
        let mapping = Mapping::new(bytes).inspect_err(|_| {
            allocated.fetch_sub(bytes, Relaxed);
        })?;
        let address = mapping.address;
        self.add_region(address, bytes, Some(mapping));
        Ok(address)
    }

    fn free(&self, address: usize) -> Result {
        let Some((bytes, _, mapping)) = lock(&self.regions).remove(&address) else {
            fail!(INVALID_POINTER, "{address:#x} was already freed");
        };
        if mapping.map(drop).is_some() {
            self.allocated_bytes.fetch_sub(bytes, Relaxed);
        }
        Ok(())
    }

    fn free_bytes(&self) -> Result<usize> {
        let left = self.total_bytes - self.allocated_bytes.load(Relaxed);
        Ok(left.min(capacity::available_bytes()))
    }

    fn pin(&self, address: usize, bytes: usize) -> Result {
        self.add_region(address, bytes, None);
        Ok(())
    }

    fn unpin(&self, address: usize) -> Result {
        self.free(address)
    }

    fn pinned_alias(&self, address: usize) -> Result<Option<usize>> {
        Ok(Some(address))
    }

    fn gains_from_staging(&self) -> bool {
        false
    }

    unsafe fn copy(&self, _: Direction, rect: Rect, stream: RawStream) -> Result {
        let workers = &self.workers;
        // SAFETY: the caller's promise, and here all memory is host memory.
        self.recorder
            .run(stream, move || unsafe { move_bytes(workers, rect) });
        Ok(())
    }

    unsafe fn copy_pageable(&self, direction: Direction, rect: Rect, stream: RawStream) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.copy(direction, rect, stream) }
    }

    unsafe fn copy_between(
        &self,
        _: RawContext,
        _: RawContext,
        rect: Rect,
        stream: RawStream,
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.copy(Direction::OnDevice, rect, stream) }
    }

    unsafe fn set(&self, &set: &Set, stream: RawStream) -> Result {
        let workers = &self.workers;
        // SAFETY: the caller's promise, and here all memory is host memory.
        self.recorder
            .run(stream, move || unsafe { set::set(workers, set) });
        Ok(())
    }

    unsafe fn fill(&self, fill: &Fill, stream: RawStream) -> Result {
        let cpu = &self.cpu;
        // SAFETY: the caller's promise, and here all memory is host memory.
        self.recorder.run_with(stream, fill, move |fill| unsafe {
            let stored = (fill.device_rng as *mut cuplus_rng).as_mut();
            let mark = match stored.as_deref() {
                Some(&rng) => cpu.fill(&Fill {
                    rng,
                    ..fill.clone()
                }),
                None => cpu.fill(fill),
            };
            if let Some(mark) = mark {
                (fill.mark as *mut Mark).write_volatile(mark);
            }
            if let Some(stored) = stored {
                stored.position = stored.position.wrapping_add(fill.positions);
            }
        });
        Ok(())
    }

    fn choose_scratch_bytes(&self, choice: &Choice) -> Result<usize> {
        Ok(self.cpu.choose_scratch_bytes(choice))
    }

    unsafe fn choose(&self, choice: &Choice, resources: Resources, stream: RawStream) -> Result {
        let (cpu, choice) = (&self.cpu, *choice);
        // SAFETY: the caller's promise, and here all memory is host memory.
        self.recorder.run(stream, move || unsafe {
            let stored = (resources.device_rng as *mut cuplus_rng).as_mut();
            let rng = stored.as_deref().copied().unwrap_or(choice.rng);
            if let Some(mark) = cpu.choose(Choice { rng, ..choice }, resources.scratch) {
                (resources.mark as *mut Mark).write_volatile(mark);
            }
            if let Some(stored) = stored {
                stored.position = stored.position.wrapping_add(choice.indices() as u64);
            }
        });
        Ok(())
    }

    unsafe fn advance(&self, advance: Advance, stream: RawStream) -> Result {
        // SAFETY: the caller's promise, and here all memory is host memory.
        self.recorder.run(stream, move || unsafe {
            let position = &mut (*(advance.rng as *mut cuplus_rng)).position;
            *position = advanced(*position, &advance);
            if advance.record != 0 && *position == 0 {
                (advance.record as *mut Mark).write_volatile(advance.mark);
            }
        });
        Ok(())
    }

    fn stream_create(&self) -> Result<RawStream> {
        Ok(RawStream(self.last_stream.fetch_add(1, Relaxed) + 1))
    }

    fn stream_native(&self, _: RawStream) -> usize {
        0
    }

    fn stream_destroy(&self, _: RawStream) -> Result {
        Ok(())
    }

    fn stream_is_done(&self, _: RawStream) -> Result<bool> {
        Ok(true)
    }

    fn stream_is_captured(&self, stream: RawStream) -> Result<bool> {
        Ok(self.recorder.is_captured(stream))
    }

    fn stream_synchronize(&self, _: RawStream) -> Result {
        Ok(())
    }

    fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Result {
        self.recorder.wait_for_event(stream, event);
        Ok(())
    }

    fn event_create(&self, _: bool) -> Result<RawEvent> {
        Ok(RawEvent(lock(&self.events).insert(Instant::now())))
    }

    fn event_destroy(&self, event: RawEvent) -> Result {
        lock(&self.events).remove(event.0);
        Ok(())
    }

    fn event_record(&self, event: RawEvent, stream: RawStream) -> Result {
        self.recorder.record_event(event, stream);
        lock(&self.events)[event.0] = Instant::now();
        Ok(())
    }

    fn event_is_done(&self, _: RawEvent) -> Result<bool> {
        Ok(true)
    }

    fn event_synchronize(&self, _: RawEvent) -> Result {
        Ok(())
    }

    fn event_elapsed_ms(&self, start: RawEvent, end: RawEvent) -> Result<f64> {
        let events = lock(&self.events);
        let (start, end) = (events[start.0], events[end.0]);
        // The difference that would be negative saturates to zero.
        Ok(((end - start).as_secs_f64() - (start - end).as_secs_f64()) * 1e3)
    }
}
