//! The driver's functions, and its codes as errors.
//!
//! cudarc declares them, and the compiler checks each signature here against its declaration. The
//! calls do not go through cudarc's wrappers, for three reasons: those panic on a missing symbol;
//! they return a Rust enum, so a code from a newer driver is undefined behaviour; and they prefer
//! `libcuda.so`, which may be the toolkit's stub, to the `libcuda.so.1` that the caller uses.

use crate::base::error::{Error, Result, error, status};
use cudarc::driver::sys::{self, *};
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

pub const DEINITIALIZED: u32 = CUresult::CUDA_ERROR_DEINITIALIZED as u32;
const NOT_READY: u32 = CUresult::CUDA_ERROR_NOT_READY as u32;
pub const CONTEXT_IS_DESTROYED: u32 = CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED as u32;

macro_rules! functions {
    (checked { $($name:ident($($arg:ty),*);)* } unchecked { $($other:ident($($other_arg:ty),*);)* }) => {
        $(const _: unsafe fn($($arg),*) -> CUresult = sys::$name;)*
        functions!($($name($($arg),*);)* $($other($($other_arg),*);)*);
    };
    ($($name:ident($($arg:ty),*);)*) => {
        /// Each function is `None` where the driver lacks it.
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct Driver {
            $(pub $name: Option<unsafe extern "C" fn($($arg),*) -> u32>,)*
        }

        impl Driver {
            fn resolve(library: Library) -> Self {
                let library = std::mem::ManuallyDrop::new(library);
                // One type for all look-ups keeps them to one copy of the code.
                // SAFETY: any symbol is an address.
                let find = |name: &str| unsafe { library.get::<*const ()>(name) }.ok().map(|it| *it);
                // SAFETY: these are the driver's signatures, and the library is never unloaded.
                Self { $($name: find(stringify!($name)).map(|it| unsafe { std::mem::transmute_copy(&it) }),)* }
            }
        }
    };
}

functions! {
    checked {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGetName(*mut c_char, c_int, CUdevice);
        cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
        cuDeviceTotalMem_v2(*mut usize, CUdevice);
        cuDeviceGetUuid_v2(*mut CUuuid, CUdevice);
        cuDeviceGetPCIBusId(*mut c_char, c_int, CUdevice);
        cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);
        cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
        cuDevicePrimaryCtxRelease_v2(CUdevice);
        cuDevicePrimaryCtxGetState(CUdevice, *mut c_uint, *mut c_int);
        cuCtxGetCurrent(*mut CUcontext);
        cuCtxSetCurrent(CUcontext);
        cuCtxPushCurrent_v2(CUcontext);
        cuCtxPopCurrent_v2(*mut CUcontext);
        cuCtxGetId(CUcontext, *mut u64);
        cuCtxGetDevice(*mut CUdevice);
        cuCtxSynchronize();
        cuCtxEnablePeerAccess(CUcontext, c_uint);
        cuMemGetInfo_v2(*mut usize, *mut usize);
        cuMemAlloc_v2(*mut CUdeviceptr, usize);
        cuMemFree_v2(CUdeviceptr);
        cuMemHostRegister_v2(*mut c_void, usize, c_uint);
        cuMemHostUnregister(*mut c_void);
        cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, CUdeviceptr);
        cuMemcpyHtoD_v2(CUdeviceptr, *const c_void, usize);
        cuMemcpyDtoH_v2(*mut c_void, CUdeviceptr, usize);
        cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
        cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
        cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
        cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
        cuMemcpy3DAsync_v2(*const CUDA_MEMCPY3D, CUstream);
        cuMemcpy3DPeerAsync(*const CUDA_MEMCPY3D_PEER, CUstream);
        cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
        cuMemsetD16Async(CUdeviceptr, u16, usize, CUstream);
        cuMemsetD32Async(CUdeviceptr, u32, usize, CUstream);
        cuMemsetD2D8Async(CUdeviceptr, usize, u8, usize, usize, CUstream);
        cuMemsetD2D16Async(CUdeviceptr, usize, u16, usize, usize, CUstream);
        cuMemsetD2D32Async(CUdeviceptr, usize, u32, usize, usize, CUstream);
        cuStreamCreate(*mut CUstream, c_uint);
        cuStreamDestroy_v2(CUstream);
        cuStreamQuery(CUstream);
        cuStreamSynchronize(CUstream);
        cuStreamWaitEvent(CUstream, CUevent, c_uint);
        cuStreamGetCtx(CUstream, *mut CUcontext);
        cuStreamBeginCapture_v2(CUstream, CUstreamCaptureMode);
        cuStreamEndCapture(CUstream, *mut CUgraph);
        cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
        cuGraphLaunch(CUgraphExec, CUstream);
        cuGraphExecDestroy(CUgraphExec);
        cuGraphCreate(*mut CUgraph, c_uint);
        cuGraphAddMemsetNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_MEMSET_NODE_PARAMS, CUcontext);
        cuGraphDestroy(CUgraph);
        cuGraphRetainUserObject(CUgraph, CUuserObject, c_uint, c_uint);
        cuUserObjectCreate(*mut CUuserObject, *mut c_void, CUhostFn, c_uint, c_uint);
        cuUserObjectRelease(CUuserObject, c_uint);
        cuEventCreate(*mut CUevent, c_uint);
        cuEventDestroy_v2(CUevent);
        cuEventRecord(CUevent, CUstream);
        cuEventQuery(CUevent);
        cuEventSynchronize(CUevent);
        cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
        cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
        cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
        cuModuleUnload(CUmodule);
        cuModuleGetFunctionCount(*mut c_uint, CUmodule);
        cuModuleEnumerateFunctions(*mut CUfunction, c_uint, CUmodule);
        cuFuncGetName(*mut *const c_char, CUfunction);
        cuFuncGetParamInfo(CUfunction, usize, *mut usize, *mut usize);
        cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
        cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
        cuOccupancyMaxPotentialBlockSize(*mut c_int, *mut c_int, CUfunction, CUoccupancyB2DSize, usize, c_int);
        cuLaunchKernel(CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void);
        cuLaunchKernelEx(*const CUlaunchConfig, CUfunction, *mut *mut c_void, *mut *mut c_void);
    }
    unchecked {
        // cudarc takes the code as its enum.
        cuGetErrorName(u32, *mut *const c_char);
        cuGetErrorString(u32, *mut *const c_char);
        // cudarc gives the status as its enum.
        cuStreamIsCapturing(CUstream, *mut u32);
        cuStreamGetCaptureInfo_v2(CUstream, *mut u32, *mut u64, *mut CUgraph, *mut *const CUgraphNode, *mut usize);
        cuThreadExchangeStreamCaptureMode(*mut u32);
        // cudarc declares only `_v2`, which drivers before 12.8 lack.
        cuEventElapsedTime(*mut f32, CUevent, CUevent);
    }
}

/// Calls a driver function and gives its code, or an error if the driver lacks it. The call spoils
/// no capture that it can leave alone; see `relaxed`.
macro_rules! code {
    ($driver:expr, $name:ident($($arg:expr),*)) => {
        match $driver.$name {
            Some(function) => {
                use $crate::backend::cuda::relaxed::{Relaxed, is_needed};
                let _relaxed = const { is_needed(stringify!($name)) }.then(|| Relaxed::new(&$driver));
                Ok(function($($arg),*))
            }
            None => Err($crate::backend::cuda::driver::missing(stringify!($name))),
        }
    };
}

/// Calls a driver function, and makes any code but success an error.
macro_rules! call {
    ($driver:expr, $name:ident($($arg:expr),*)) => {
        $crate::backend::cuda::driver::code!($driver, $name($($arg),*))
            .and_then(|code| $driver.check(stringify!($name), code))
    };
}

/// As `call!`, for a function whose first parameter receives the result.
macro_rules! get {
    ($driver:expr, $name:ident($($arg:expr),*)) => {{
        let mut out = std::mem::zeroed();
        $crate::backend::cuda::driver::call!($driver, $name(&mut out $(, $arg)*)).map(|()| out)
    }};
}

pub(super) use {call, code, get};

pub fn missing(name: &str) -> Error {
    error!(
        DRIVER_TOO_OLD,
        "the driver is too old: it lacks {name}. Kernels of your own need one for CUDA 12.4, and all else one for 12.0"
    )
}

impl Driver {
    pub fn load() -> Result<Self> {
        const NAME: &str = "libcuda.so.1";
        // SAFETY: loading the driver runs only its own initialisers.
        match unsafe { Library::new(NAME) } {
            Ok(library) => Ok(Self::resolve(library)),
            Err(failure) => {
                let cause = std::error::Error::source(&failure)
                    .unwrap_or(&failure)
                    .to_string();
                // SAFETY: the text of a known code is static. It is in the loader's own language.
                let not_found =
                    unsafe { CStr::from_ptr(libc::strerror(libc::ENOENT)) }.to_string_lossy();
                // A missing dependency gives the same text after another name.
                Err(
                    if cause.starts_with(&format!("{NAME}:")) && cause.ends_with(&*not_found) {
                        error!(NO_DRIVER, "no NVIDIA driver is installed ({cause})")
                    } else {
                        error!(DRIVER, "the NVIDIA driver {NAME} cannot be loaded: {cause}")
                    },
                )
            }
        }
    }

    #[inline]
    pub fn check(&self, function: &str, code: u32) -> Result {
        if code == 0 {
            Ok(())
        } else {
            Err(self.describe(function, code))
        }
    }

    /// What the code of a query says.
    pub fn is_done(&self, function: &str, code: u32) -> Result<bool> {
        if code == NOT_READY {
            Ok(false)
        } else {
            self.check(function, code).map(|()| true)
        }
    }

    #[cold]
    fn describe(&self, function: &str, code: u32) -> Error {
        let text = |lookup: Option<unsafe extern "C" fn(u32, *mut *const c_char) -> u32>| {
            let mut text = ptr::null();
            // SAFETY: both look-ups take any code, and on success give a static C string.
            unsafe {
                (lookup?(code, &mut text) == 0 && !text.is_null())
                    .then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        let name = text(self.cuGetErrorName).unwrap_or("an unknown error".into());
        let meaning = text(self.cuGetErrorString).map_or(String::new(), |text| format!(": {text}"));
        Error::new(
            status_of(code),
            format_args!("{function} failed with {name} ({code}){meaning}"),
        )
        .with_driver_code(code)
    }
}

fn status_of(code: u32) -> i32 {
    use CUresult::*;
    let is = |codes: &[CUresult]| codes.iter().any(|&known| known as u32 == code);
    let faults = [
        CUDA_ERROR_ECC_UNCORRECTABLE,
        CUDA_ERROR_ILLEGAL_ADDRESS,
        CUDA_ERROR_LAUNCH_TIMEOUT,
        CUDA_ERROR_ASSERT,
        CUDA_ERROR_HARDWARE_STACK_ERROR,
        CUDA_ERROR_ILLEGAL_INSTRUCTION,
        CUDA_ERROR_MISALIGNED_ADDRESS,
        CUDA_ERROR_INVALID_ADDRESS_SPACE,
        CUDA_ERROR_INVALID_PC,
        CUDA_ERROR_LAUNCH_FAILED,
        CUDA_ERROR_CONTAINED,
        CUDA_ERROR_TENSOR_MEMORY_LEAK,
        CUDA_ERROR_MPS_CLIENT_TERMINATED,
        CUDA_ERROR_EXTERNAL_DEVICE,
    ];
    let statuses: [(&[CUresult], i32); 9] = [
        (
            &[
                CUDA_ERROR_INVALID_IMAGE,
                CUDA_ERROR_NO_BINARY_FOR_GPU,
                CUDA_ERROR_INVALID_PTX,
                CUDA_ERROR_INVALID_SOURCE,
                CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
            ],
            status::INVALID_IMAGE,
        ),
        (&faults, status::DEVICE_FAULT),
        (
            &[CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED],
            status::INVALID_ARGUMENT,
        ),
        (&[CUDA_ERROR_OUT_OF_MEMORY], status::OUT_OF_MEMORY),
        (&[CUDA_ERROR_STUB_LIBRARY], status::NO_DRIVER),
        (&[CUDA_ERROR_NO_DEVICE], status::NO_DEVICE),
        (
            &[
                CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER,
            ],
            status::DRIVER_TOO_OLD,
        ),
        (&[CUDA_ERROR_CONTEXT_IS_DESTROYED], status::CONTEXT_LOST),
        (&[CUDA_ERROR_NOT_SUPPORTED], status::UNSUPPORTED),
    ];
    statuses
        .iter()
        .find(|(codes, _)| is(codes))
        .map_or(status::DRIVER, |&(_, status)| status)
}
