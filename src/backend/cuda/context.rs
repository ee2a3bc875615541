//! The primitives of one CUDA context.

use super::driver::{CONTEXT_IS_DESTROYED, DEINITIALIZED, call, code, get};
use super::launch::Start;
use super::stack::{self, Pushed};
use super::{Cuda, choose, copy, fill, set};
use crate::backend::choose::{Choice, Resources};
use crate::backend::fill::{Advance, Fill, Recording};
use crate::backend::graph::Capturer;
use crate::backend::loader::Loader;
use crate::backend::set::Set;
use crate::backend::{
    Backend, Context, Direction, RawContext, RawEvent, RawStream, Rect, needs_gpu,
};
use crate::base::error::Result;
use crate::base::sync::lock;
use cudarc::driver::sys::{
    CU_MEMHOSTREGISTER_DEVICEMAP, CU_MEMHOSTREGISTER_PORTABLE, CUevent_flags, CUpointer_attribute,
    CUresult, CUstream_flags,
};
use std::any::Any;

/// The first version of the driver that can record `Start::Early` in a graph.
const CAPTURES_EARLY_STARTS: i32 = 12030;

pub struct CudaContext {
    pub cuda: &'static Cuda,
    raw: RawContext,
    id: u64,
    device: usize,
    stays_current: bool,
    /// For a context that the caller made: the address and id of a byte allocated in it. Its handle
    /// dangles once it is destroyed, so the driver is asked about that byte instead.
    sentinel: Option<(usize, u64)>,
    kernels: fill::Kernels,
}

/// Makes one driver call with the context current.
macro_rules! within {
    ($context:ident, $how:ident, $($call:tt)*) => {
        $context.enter().and_then(|_entered| {
            // SAFETY: the driver checks the addresses that it frees or pins. Ranges and launches
            // come only from unsafe methods. Each raw stream, event and module has one owner in
            // the policy, which lends it out only until it destroys it.
            unsafe { $how!($context.cuda.driver, $($call)*) }
        })
    };
}

pub(super) use within;

impl CudaContext {
    pub fn open(cuda: &'static Cuda, raw: RawContext, default_device: usize) -> Result<Self> {
        let id = cuda.context_id(raw)?;
        let mut context = Self {
            cuda,
            raw,
            id,
            device: 0,
            stays_current: false,
            sentinel: None,
            kernels: fill::Kernels::new(),
        };
        context.device = within!(context, get, cuCtxGetDevice())? as usize;
        if cuda.is_primary(raw, context.device)? {
            context.stays_current = context.device == default_device;
            context.enter()?;
        } else {
            let spare = lock(&cuda.spare_sentinels).remove(&id);
            let address = spare.map_or_else(|| context.allocate(1), Ok)?;
            let found = cuda.locate(address).inspect_err(|_| {
                lock(&cuda.spare_sentinels).insert(id, address);
            })?;
            context.sentinel = found.map(|region| (address, region.id));
        }
        Ok(context)
    }

    /// For `what`, which only this back end can do.
    pub fn of<'a>(context: &'a dyn Context, what: &str) -> Result<&'a Self> {
        (context as &dyn Any)
            .downcast_ref()
            .ok_or_else(|| needs_gpu(what))
    }

    /// Makes the context current until the result is dropped.
    #[inline(always)]
    pub fn enter(&self) -> Result<Option<Pushed<'static>>> {
        let driver = &self.cuda.driver;
        let current = stack::top(driver)?;
        if current as usize == self.raw.0 {
            Ok(None)
        } else if current.is_null() && self.stays_current {
            self.make_current().map(|()| None)
        } else {
            // SAFETY: the policy checks `is_alive` before it works in a context.
            unsafe { stack::push(driver, self.raw) }.map(Some)
        }
    }
}

/// A release during process exit has succeeded: the driver has let go of everything.
pub fn released(result: Result) -> Result {
    result.or_else(|error| {
        if error.cuda_code() == DEINITIALIZED {
            Ok(())
        } else {
            Err(error)
        }
    })
}

impl Context for CudaContext {
    fn raw(&self) -> RawContext {
        self.raw
    }

    fn device(&self) -> usize {
        self.device
    }

    fn adopt_thread(&self) -> Result {
        self.enter().map(drop)
    }

    fn make_current(&self) -> Result {
        stack::repair(&self.cuda.driver)?;
        // SAFETY: as in `enter`.
        unsafe { call!(self.cuda.driver, cuCtxSetCurrent(self.raw.0 as _)) }
    }

    fn synchronize(&self) -> Result {
        within!(self, call, cuCtxSynchronize())
    }

    fn enable_peer(&self, peer: RawContext) -> Result<bool> {
        match within!(self, code, cuCtxEnablePeerAccess(peer.0 as _, 0))? {
            code if code == CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED as u32 => Ok(true),
            code if code == CUresult::CUDA_ERROR_TOO_MANY_PEERS as u32 => Ok(false),
            code => self
                .cuda
                .driver
                .check("cuCtxEnablePeerAccess", code)
                .map(|()| true),
        }
    }

    fn capturer(&self) -> &dyn Capturer {
        self
    }

    fn loader(&self) -> Result<&dyn Loader> {
        Ok(self)
    }

    fn is_alive(&self) -> bool {
        // Any other failure says nothing about the context, and the next call reports it.
        match self.sentinel {
            None => {
                let mut id = self.id;
                // SAFETY: a primary context's handle outlives a reset.
                let code = unsafe { code!(self.cuda.driver, cuCtxGetId(self.raw.0 as _, &mut id)) };
                code.map_or(true, |code| {
                    if code == 0 {
                        id == self.id
                    } else {
                        code != CONTEXT_IS_DESTROYED
                    }
                })
            }
            Some((address, id)) => {
                self.cuda.current_context_id() == Some(self.id)
                    || self
                        .cuda
                        .locate(address)
                        .map_or(true, |found| found.is_some_and(|now| now.id == id))
            }
        }
    }

    fn allocate(&self, bytes: usize) -> Result<usize> {
        within!(self, get, cuMemAlloc_v2(bytes)).map(|address| address as usize)
    }

    fn free(&self, address: usize) -> Result {
        released(within!(self, call, cuMemFree_v2(address as u64)))
    }

    fn free_bytes(&self) -> Result<usize> {
        within!(self, get, cuMemGetInfo_v2(&mut 0))
    }

    fn pin(&self, address: usize, bytes: usize) -> Result {
        let flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
        within!(self, call, cuMemHostRegister_v2(address as _, bytes, flags))
    }

    fn unpin(&self, address: usize) -> Result {
        released(within!(self, call, cuMemHostUnregister(address as _)))
    }

    fn pinned_alias(&self, address: usize) -> Result<Option<usize>> {
        let _entered = self.enter()?;
        let name = CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
        Ok(Some(self.cuda.pointer_attribute(address, name)?).filter(|&alias| alias != 0))
    }

    fn gains_from_staging(&self) -> bool {
        true
    }

    unsafe fn copy(&self, direction: Direction, rect: Rect, stream: RawStream) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { copy::queue(&self.cuda.driver, direction, rect, stream) }
    }

    unsafe fn copy_pageable(&self, direction: Direction, rect: Rect, stream: RawStream) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { copy::pageable(&self.cuda.driver, direction, rect, stream) }
    }

    unsafe fn copy_between(
        &self,
        to: RawContext,
        from: RawContext,
        rect: Rect,
        stream: RawStream,
    ) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { copy::between(&self.cuda.driver, to, from, rect, stream) }
    }

    unsafe fn set(&self, set: &Set, stream: RawStream) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the caller's promise, and this context, which owns the kernel, is current.
        unsafe { set::queue(&self.cuda.driver, &self.kernels.modules, set, stream) }
    }

    unsafe fn fill(&self, fill: &Fill, stream: RawStream) -> Result {
        let _entered = self.enter()?;
        let start = match fill.recording {
            Recording::None => Start::Early,
            Recording::Ours if self.cuda.version >= CAPTURES_EARLY_STARTS => Start::Early,
            // An early start is recorded as an edge with data. In the caller's graph, that would make
            // `cuGraphGetEdges` fail unless it asks for the data.
            Recording::Ours | Recording::Callers => Start::InTurn,
        };
        // SAFETY: the caller's promise, and this context, which owns the kernels, is current.
        unsafe { self.kernels.fill(&self.cuda.driver, fill, start, stream) }
    }

    fn choose_scratch_bytes(&self, choice: &Choice) -> Result<usize> {
        choose::scratch_bytes(choice)
    }

    unsafe fn choose(&self, choice: &Choice, resources: Resources, stream: RawStream) -> Result {
        let (_entered, driver) = (self.enter()?, &self.cuda.driver);
        // SAFETY: as in `fill`.
        unsafe {
            choose::queue(driver, &self.kernels.modules, choice, resources, stream)?;
            match resources.device_rng {
                0 => Ok(()),
                rng => {
                    self.kernels
                        .advance(driver, Advance::by(rng, choice.indices() as u64), stream)
                }
            }
        }
    }

    unsafe fn advance(&self, advance: Advance, stream: RawStream) -> Result {
        let _entered = self.enter()?;
        // SAFETY: as in `fill`.
        unsafe { self.kernels.advance(&self.cuda.driver, advance, stream) }
    }

    fn stream_create(&self) -> Result<RawStream> {
        within!(
            self,
            get,
            cuStreamCreate(CUstream_flags::CU_STREAM_NON_BLOCKING as u32)
        )
        .map(|raw| RawStream(raw as usize))
    }

    fn stream_native(&self, stream: RawStream) -> usize {
        stream.0
    }

    fn stream_destroy(&self, stream: RawStream) -> Result {
        released(within!(self, call, cuStreamDestroy_v2(stream.0 as _)))
    }

    fn stream_is_done(&self, stream: RawStream) -> Result<bool> {
        self.cuda.driver.is_done(
            "cuStreamQuery",
            within!(self, code, cuStreamQuery(stream.0 as _))?,
        )
    }

    fn stream_is_captured(&self, stream: RawStream) -> Result<bool> {
        let _entered = self.enter()?;
        // SAFETY: streams that are passed in are live.
        unsafe { self.cuda.is_captured(stream) }
    }

    fn stream_synchronize(&self, stream: RawStream) -> Result {
        released(within!(self, call, cuStreamSynchronize(stream.0 as _)))
    }

    fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Result {
        within!(
            self,
            call,
            cuStreamWaitEvent(stream.0 as _, event.0 as _, 0)
        )
    }

    fn event_create(&self, timed: bool) -> Result<RawEvent> {
        let flags = if timed {
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        within!(self, get, cuEventCreate(flags as u32)).map(|raw| RawEvent(raw as usize))
    }

    fn event_destroy(&self, event: RawEvent) -> Result {
        released(within!(self, call, cuEventDestroy_v2(event.0 as _)))
    }

    fn event_record(&self, event: RawEvent, stream: RawStream) -> Result {
        within!(self, call, cuEventRecord(event.0 as _, stream.0 as _))
    }

    fn event_is_done(&self, event: RawEvent) -> Result<bool> {
        self.cuda.driver.is_done(
            "cuEventQuery",
            within!(self, code, cuEventQuery(event.0 as _))?,
        )
    }

    fn event_synchronize(&self, event: RawEvent) -> Result {
        within!(self, call, cuEventSynchronize(event.0 as _))
    }

    fn event_elapsed_ms(&self, start: RawEvent, end: RawEvent) -> Result<f64> {
        within!(self, get, cuEventElapsedTime(start.0 as _, end.0 as _)).map(f64::from)
    }
}
