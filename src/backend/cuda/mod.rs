//! The CUDA back end: the only code that names cudarc. A device's ordinal is its `CUdevice`.

mod choose;
mod context;
mod copy;
pub mod cufft;
pub mod curand;
mod diagnosis;
mod divisor;
mod driver;
mod embedded;
mod fill;
mod general;
mod graph;
mod grid;
mod jit;
mod launch;
mod loader;
mod nvrtc;
mod relaxed;
mod rows;
mod set;
mod stack;
mod toolkit;
mod tuned;

use super::{Backend, Context, DeviceInfo, Memory, RawContext, RawStream, Region};
use crate::abi::{CUPLUS_BACKEND_CUDA, cuplus_backend_kind};
use crate::base::error::{Result, fail};
use crate::base::sync::lock;
use cudarc::driver::sys::{
    CUcontext, CUdevice_attribute, CUmemorytype, CUpointer_attribute, CUresult,
};
use driver::{CONTEXT_IS_DESTROYED, Driver, call, code, get};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::Mutex;

pub struct Cuda {
    driver: Driver,
    version: i32,
    /// Each device's primary context, once retained. They are never released.
    primaries: Vec<Mutex<Option<RawContext>>>,
    /// By context id: the byte that an attempt to open a caller's context allocated before it failed.
    spare_sentinels: Mutex<BTreeMap<u64, usize>>,
}

impl Cuda {
    pub fn start() -> Result<Self> {
        let driver = Driver::load()?;
        // SAFETY: these calls take no pointer but their results.
        let (version, count) = unsafe {
            call!(driver, cuInit(0)).map_err(|failure| diagnosis::explain(&driver, failure))?;
            (
                get!(driver, cuDriverGetVersion())?,
                get!(driver, cuDeviceGetCount())?,
            )
        };
        if count <= 0 {
            fail!(NO_DEVICE, "the NVIDIA driver reports no device");
        }
        Ok(Self {
            driver,
            version,
            primaries: (0..count).map(|_| Mutex::default()).collect(),
            spare_sentinels: Mutex::default(),
        })
    }

    fn attribute(&self, device: usize, attribute: CUdevice_attribute) -> Result<i32> {
        // SAFETY: the only pointer is the result's.
        unsafe {
            get!(
                self.driver,
                cuDeviceGetAttribute(attribute, device as c_int)
            )
        }
    }

    /// Whether `context` is the device's primary one, found out without starting that.
    fn is_primary(&self, context: RawContext, device: usize) -> Result<bool> {
        Ok(self.primary_is_active(device)? && self.retain_if_primary(context, device)?)
    }

    fn primary_is_active(&self, device: usize) -> Result<bool> {
        let mut active = 0;
        // SAFETY: the only pointers are the results'.
        unsafe {
            call!(
                self.driver,
                cuDevicePrimaryCtxGetState(device as c_int, &mut 0, &mut active)
            )?
        };
        Ok(active != 0)
    }

    /// Retains the device's primary context, and keeps it only if it is `context`.
    fn retain_if_primary(&self, context: RawContext, device: usize) -> Result<bool> {
        // SAFETY: the release balances the retain.
        unsafe {
            let primary = get!(self.driver, cuDevicePrimaryCtxRetain(device as c_int))?;
            if primary as usize == context.0 {
                *lock(&self.primaries[device]) = Some(context);
            } else {
                call!(self.driver, cuDevicePrimaryCtxRelease_v2(device as c_int))?;
            }
            Ok(primary as usize == context.0)
        }
    }

    /// Whether a use of the stream would touch a capture. That holds for the current context's
    /// default stream while any stream that waits for it is being captured.
    ///
    /// # Safety
    /// The stream must be live.
    unsafe fn is_captured(&self, stream: RawStream) -> Result<bool> {
        let mut status = 0;
        // SAFETY: the caller's promise.
        match unsafe { code!(self.driver, cuStreamIsCapturing(stream.0 as _, &mut status))? } {
            code if code == CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT as u32 => Ok(true),
            code => self
                .driver
                .check("cuStreamIsCapturing", code)
                .map(|()| status != 0),
        }
    }

    /// One attribute of at most 8 bytes, or 0 for an address that the driver does not know.
    fn pointer_attribute(&self, address: usize, mut name: CUpointer_attribute) -> Result<usize> {
        let mut value = 0usize;
        let mut place = (&raw mut value).cast::<c_void>();
        // SAFETY: the value is large enough, and little-endian as on every machine that CUDA runs on.
        unsafe {
            call!(
                self.driver,
                cuPointerGetAttributes(1, &mut name, &mut place, address as u64)
            )?
        };
        Ok(value)
    }
}

impl Backend for Cuda {
    fn kind(&self) -> cuplus_backend_kind {
        CUPLUS_BACKEND_CUDA
    }

    fn driver_version(&self) -> i32 {
        self.version
    }

    fn device_count(&self) -> usize {
        self.primaries.len()
    }

    fn device_info(&self, device: usize) -> Result<DeviceInfo> {
        use CUdevice_attribute::*;
        let (driver, ordinal) = (&self.driver, device as c_int);
        let (mut name, mut pci_address) = ([0u8; 256], [0u8; 32]);
        // SAFETY: each buffer is longer than the length passed, so it keeps a final NUL.
        let (total_bytes, uuid) = unsafe {
            call!(
                driver,
                cuDeviceGetName(name.as_mut_ptr().cast(), 255, ordinal)
            )?;
            call!(
                driver,
                cuDeviceGetPCIBusId(pci_address.as_mut_ptr().cast(), 31, ordinal)
            )?;
            (
                get!(driver, cuDeviceTotalMem_v2(ordinal))?,
                get!(driver, cuDeviceGetUuid_v2(ordinal))?,
            )
        };
        let text = |bytes: &[u8]| {
            CStr::from_bytes_until_nul(bytes)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        Ok(DeviceInfo {
            name: text(&name),
            compute: (
                self.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                self.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            total_bytes,
            multiprocessors: self.attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            uuid: uuid.bytes.map(|byte| byte as u8),
            pci_address: text(&pci_address),
        })
    }

    fn is_started(&self, device: usize) -> bool {
        self.primary_is_active(device).unwrap_or(false)
    }

    fn check_working(&self, device: usize) -> Result {
        // SAFETY: the context is a primary one, and NULL is its default stream.
        let code = unsafe {
            let _pushed = stack::push(&self.driver, self.primary_context(device)?)?;
            // A query would spoil the capture, and a context that is capturing works.
            if self.is_captured(RawStream::DEFAULT)? {
                return Ok(());
            }
            code!(self.driver, cuStreamQuery(ptr::null_mut()))?
        };
        self.driver.is_done("cuStreamQuery", code).map(drop)
    }

    fn can_access_peer(&self, device: usize, peer: usize) -> Result<bool> {
        // SAFETY: the only pointer is the result's.
        Ok(unsafe {
            get!(
                self.driver,
                cuDeviceCanAccessPeer(device as c_int, peer as c_int)
            )?
        } != 0)
    }

    fn current_context_id(&self) -> Option<u64> {
        stack::repair(&self.driver).ok()?;
        let mut id = 0;
        // SAFETY: NULL asks for the current context.
        (unsafe { self.driver.cuCtxGetId?(ptr::null_mut(), &mut id) } == 0).then_some(id)
    }

    fn current_context(&self) -> Result<Option<RawContext>> {
        // SAFETY: the only pointers are results, and a context that is current keeps its handle.
        unsafe {
            let current = stack::top(&self.driver)?;
            if current.is_null() {
                return Ok(None);
            }
            let context = RawContext(current as usize);
            // `cudaDeviceReset` leaves the dead primary context current. Start it again, as the
            // runtime's next call would.
            if code!(self.driver, cuCtxGetId(current, &mut 0))? == CONTEXT_IS_DESTROYED {
                let retained = self
                    .primaries
                    .iter()
                    .position(|primary| *lock(primary) == Some(context));
                let device = retained.map_or_else(
                    || get!(self.driver, cuCtxGetDevice()).map(|d| d as usize),
                    Ok,
                )?;
                if !self.retain_if_primary(context, device)? {
                    fail!(
                        CONTEXT_LOST,
                        "this thread's current context has been destroyed"
                    );
                }
            }
            Ok(Some(context))
        }
    }

    fn primary_context(&self, device: usize) -> Result<RawContext> {
        let mut primary = lock(&self.primaries[device]);
        if let Some(context) = primary.filter(|&context| self.context_id(context).is_ok()) {
            return Ok(context);
        }
        // SAFETY: the only pointer is the result's.
        let context = unsafe { get!(self.driver, cuDevicePrimaryCtxRetain(device as c_int))? };
        Ok(*primary.insert(RawContext(context as usize)))
    }

    unsafe fn stream_context(&self, stream: RawStream) -> Result<RawContext> {
        let mut context = ptr::null_mut();
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(self.driver, cuStreamGetCtx(stream.0 as _, &mut context))? };
        Ok(RawContext(context as usize))
    }

    fn context_id(&self, context: RawContext) -> Result<u64> {
        let mut id = 0;
        // SAFETY: a `RawContext` has just come from the driver, or is a primary one, whose handle
        // outlives a reset.
        unsafe { call!(self.driver, cuCtxGetId(context.0 as CUcontext, &mut id))? };
        Ok(id)
    }

    fn open(&'static self, context: RawContext, default_device: usize) -> Result<Box<dyn Context>> {
        Ok(Box::new(context::CudaContext::open(
            self,
            context,
            default_device,
        )?))
    }

    fn locate(&self, address: usize) -> Result<Option<Region>> {
        use CUpointer_attribute::*;
        let mut names = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_CONTEXT,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
            CU_POINTER_ATTRIBUTE_BUFFER_ID,
        ];
        let (mut kind, mut managed, mut device) = (0u32, 0u32, 0u32);
        let (mut context, mut start, mut bytes, mut id) = (0usize, 0usize, 0usize, 0u64);
        let mut values: [*mut c_void; 7] = [
            (&raw mut kind).cast(),
            (&raw mut managed).cast(),
            (&raw mut device).cast(),
            (&raw mut context).cast(),
            (&raw mut start).cast(),
            (&raw mut bytes).cast(),
            (&raw mut id).cast(),
        ];
        // SAFETY: each value has its attribute's size, and the driver takes any address.
        unsafe {
            call!(
                self.driver,
                cuPointerGetAttributes(7, names.as_mut_ptr(), values.as_mut_ptr(), address as u64)
            )?
        };
        let memory = match kind {
            0 => return Ok(None),
            _ if managed != 0 => Memory::Managed,
            _ if kind == CUmemorytype::CU_MEMORYTYPE_HOST as u32 => Memory::Pinned,
            _ => Memory::Device,
        };
        let context = (context != 0).then_some(RawContext(context));
        Ok(Some(Region {
            start,
            bytes,
            id,
            memory,
            device: device as usize,
            context,
        }))
    }

    fn is_mapped(&self, address: usize) -> Result<bool> {
        Ok(self.pointer_attribute(address, CUpointer_attribute::CU_POINTER_ATTRIBUTE_MAPPED)? != 0)
    }
}
